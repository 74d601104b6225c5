"""Times each Python pass at about 1,000 and 10,000 instructions.

python benchmarks/pass_scaling.py

Time for each instruction should stay level. A quadratic pass would show a growth near 10.
"""

import gc
import time
from collections.abc import Callable
from functools import partial

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import Builder, Function, Shader, clone, passes, validate
from nirfuzz.ir.flags import Mode, Semantics
from nirfuzz.ir.traits import Trait

_SIZES = (1_000, 10_000)
_SEEDS = 3
_REPEATS = 3
_NEST_DEPTH = 20


def generated(name: str, size: int, seed: int) -> Shader:
    limits = Limits(Trait.CALLS | Trait.CONTINUE_CONSTRUCTS)
    return generate(SeededChoices(seed), CATALOGUE[name].profile, size, limits)


def loop_nests(size: int, seed: int) -> Shader:
    """Deep loops around barriers and repeated values: the worst case of a repeated walk."""
    main = Function("main", is_entrypoint=True)
    builder = Builder(main)
    zero = builder.const(32, 0)

    def nest(depth: int) -> None:
        with builder.inside(builder.add_loop().body):
            value = builder.intrinsic("load_ssbo", zero, zero, align_mul=4)
            total = builder.alu("iadd", value, builder.const(32, seed))
            if depth:
                nest(depth - 1)
            builder.intrinsic(
                "barrier",
                memory_scope="DEVICE",
                memory_semantics=Semantics.MAKE_VISIBLE,
                memory_modes=Mode.SSBO,
            )
            with builder.inside(builder.add_if(builder.alu("ieq", total, zero)).then_body):
                builder.jump("break")

    while builder.count < size:
        nest(_NEST_DEPTH)
    shader = Shader(functions=[main])
    validate(shader)
    return shader


def microseconds_per_instruction(name: str, make: Callable[[int, int], Shader], size: int) -> float:
    seconds, instructions = 0.0, 0
    for seed in range(_SEEDS):
        source, times = make(size, seed), []
        for _ in range(_REPEATS):
            shader = clone(source)
            gc.collect()
            started = time.process_time()
            getattr(passes, name)(shader)
            times.append(time.process_time() - started)
        seconds += min(times)
        instructions += sum(1 for _ in source.instructions())
    return 1e6 * seconds / instructions


def main() -> None:
    print(f"{'microseconds an instruction':<32}{_SIZES[0]:>8,}{_SIZES[1]:>8,}  growth")
    for name in open_target("builtin").passes:
        for kind, make in (("generated", partial(generated, name)), ("loop nests", loop_nests)):
            small, large = (microseconds_per_instruction(name, make, size) for size in _SIZES)
            print(f"{name:<20}{kind:<12}{small:8.2f}{large:8.2f}{large / small:8.2f}")


if __name__ == "__main__":
    main()
