"""Times `nirfuzz log --json` on logs of 10 MB and 100 MB, and reads its peak memory.

python benchmarks/log_scaling.py [MEGABYTES…]

CPU time for each megabyte, and peak memory, should stay level. Every shader is drawn from a seed
of its own, and several take turns. Their steps are those of the Python passes. With many inputs,
the peak is that of the costliest shader, so a run with few shows better whether anything piles up.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.passes.own import OWN_TARGETS
from nirfuzz.ir import print_shader
from nirfuzz.ir.traits import Trait

_PROFILES = ("default", "control", "duplicates", "copies", "variables", "peeling", "buffers")
_PASSES = [run for run in OWN_TARGETS["builtin"][1] if run.__name__.startswith("opt_")] * 2
_AT_ONCE = 3
_INPUTS = (16, 1024)
_START = "import sys; from nirfuzz.harness.cli import main; sys.exit(main(sys.argv[1:]))"


def compilation(seed: int) -> Iterator[str]:
    choices = SeededChoices(seed)
    limits = Limits(Trait.CALLS | Trait.CONTINUE_CONSTRUCTS | Trait.GOTOS)
    shader = generate(choices, choices.pick(_PROFILES), 40 + choices.choose(160), limits)
    digest = hashlib.sha256(str(seed).encode()).hexdigest()[:8]

    def dump() -> str:
        _, stage, rest = print_shader(shader).split("\n", 2)
        return f"{stage}\nsource_blake3: {{0x{digest}}}\n{rest}\n"

    yield f"Test case {seed}..\nnir_first_pass\n{dump()}"
    for run in _PASSES:
        yield f"nir_{run.__name__}\n" + (dump() if run(shader) else "")


def write_log(path: Path, size: int) -> None:
    seeds = count()
    running = deque(compilation(next(seeds)) for _ in range(_AT_ONCE))
    with path.open("w") as file:
        while file.tell() < size:
            running.rotate()
            if (text := next(running[0], None)) is None:
                running[0] = compilation(next(seeds))
            file.write(text or "")


def measure(path: Path, inputs: int) -> tuple[dict[str, int], float, float]:
    """The verdicts, CPU seconds and peak megabytes."""
    result = path.with_suffix(".json")
    command = [sys.executable, "-P", "-c", _START, "log", "--json", f"--inputs={inputs}", path.name]
    with result.open("w") as output:
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, cwd=path.parent)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    verdicts = json.loads(result.read_text())["verdicts"]
    return verdicts, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print(f"{'MB':>5}{'inputs':>8}{'steps':>8}{'CPU s':>8}{'s/MB':>7}{'peak MiB':>10}  verdicts")
    for megabytes in map(int, sys.argv[1:] or (10, 100)):
        with tempfile.TemporaryDirectory() as folder:
            write_log(path := Path(folder, "print.log"), megabytes * 10**6)
            for inputs in _INPUTS:
                verdicts, seconds, peak = measure(path, inputs)
                sizes = f"{megabytes:5}{inputs:8,}{sum(verdicts.values()):8,}"
                costs = f"{seconds:8.1f}{seconds / megabytes:7.2f}{peak:10.1f}"
                print(f"{sizes}{costs}  {verdicts}", flush=True)


if __name__ == "__main__":
    main()
