"""Which features of NIR, and which pairs of them, a campaign's shaders never have.

python benchmarks/features.py --target mesa-26.1 --count 4000

The features come from the tables of opcodes and intrinsics. A pair is wanted if the validator
accepts it: an operation with each size, with an operand of each origin, and inside each construct.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.stages import is_fuzzed_by_default
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.model.target import Target
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import ALU_OPS, Alu, Block, Const, If, Instr, Intrinsic, Phi, Shader
from nirfuzz.ir.flags import ATOMIC_OPS
from nirfuzz.ir.intrinsics import INTRINSICS, REDUCTION_OPS
from nirfuzz.ir.nodes import Node, bodies

Feature = tuple[str, str, object]
"""Its family, the operation, and the detail."""

_ORIGINS = ("constant", "phi", "arithmetic", "intrinsic")
_CONSTRUCTS = ("if", "loop")
_ENUMERATED = {"atomic_op": ATOMIC_OPS, "reduction_op": REDUCTION_OPS}
_MOST_SHOWN = 40


def wanted(target: Target) -> Iterator[Feature]:
    for op in (op for op in ALU_OPS.values() if target.knows(op.name)):
        if any(operand.kind == "b" and operand.bits > 1 for operand in (op.output, *op.inputs)):
            yield "opcodes of wide booleans, which passes make", op.name, ""
            continue
        yield "opcodes", op.name, ""
        yield from (("opcodes by size", op.name, size) for size in op.sizes)
        yield from [("opcodes on vectors", op.name, "")] * (not op.output.width)
        yield from (("opcodes by an operand's origin", op.name, origin) for origin in _ORIGINS)
        yield from (("operations by construct", op.name, around) for around in _CONSTRUCTS)
    for intrinsic in (each for each in INTRINSICS.values() if target.knows(each.name)):
        name = intrinsic.name
        yield "intrinsics", name, ""
        yield from (("indices that are not zero", name, index) for index in intrinsic.indices)
        yield from (("operations by construct", name, around) for around in _CONSTRUCTS)
    for index, values in _ENUMERATED.items():
        yield from (("atomic and reducing operations", index, value) for value in values)


def _origin(value: Instr) -> str:
    kinds = (Const, Phi, Alu, Intrinsic)
    return next((n for n, kind in zip(_ORIGINS, kinds, strict=True) if isinstance(value, kind)), "")


def _of_instruction(instr: Alu | Intrinsic) -> Iterator[Feature]:
    name = instr.op.name
    if isinstance(instr, Alu):
        sized_by = instr.op.sized_by
        size = instr.bits * (not instr.op.output.bits)
        yield "opcodes", name, ""
        yield "opcodes of wide booleans, which passes make", name, ""
        yield "opcodes by size", name, size if sized_by is None else instr.srcs[sized_by].bits
        yield from [("opcodes on vectors", name, "")] * (instr.width > 1)
        yield from (("opcodes by an operand's origin", name, _origin(src)) for src in instr.srcs)
    else:
        yield "intrinsics", name, ""
        for index, value in instr.indices.items():
            yield from [("indices that are not zero", name, index)] * bool(value)
            if index in _ENUMERATED:
                yield "atomic and reducing operations", index, instr.named(index)


def _in_list(body: list[Node], around: frozenset[str]) -> Iterator[Feature]:
    for node in body:
        if isinstance(node, Block):
            for instr in (i for i in node.instrs if isinstance(i, Alu | Intrinsic)):
                yield from _of_instruction(instr)
                yield from (("operations by construct", instr.op.name, kind) for kind in around)
        else:
            inner = around | {"if" if isinstance(node, If) else "loop"}
            yield from (found for part in bodies(node) for found in _in_list(part, inner))


def features_of(shader: Shader) -> Iterator[Feature]:
    for function in shader.functions:
        yield from _in_list(function.body, frozenset())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--count", type=int, default=4000)
    arguments = parser.parse_args()
    seen, families = set[Feature](), defaultdict[str, set[Feature]](set)
    with open_target(arguments.target) as target:
        names = (name for name, spec in target.passes.items() if is_fuzzed_by_default(spec, ()))
        trials = Trials(target, Settings(target.name, ",".join(names)))
        for number in range(arguments.count):
            seen.update(features_of(trials.numbered(number).shader))
        for feature in wanted(target):
            families[feature[0]].add(feature)
    for family, features in families.items():
        missing = defaultdict[str, list[str]](list)
        for _, name, detail in sorted(features - seen, key=str):
            missing[name].append(str(detail))
        print(f"{family}: {len(features & seen)} of {len(features)}")
        lines = [f"{name} {'/'.join(details)}".strip() for name, details in missing.items()]
        print(f"  never: {', '.join(lines[:_MOST_SHOWN])}\n" * bool(lines), end="")


if __name__ == "__main__":
    main()
