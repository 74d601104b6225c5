"""Makes opcodes and records of the tables that a build saved beside its numbering."""

from collections.abc import Mapping
from typing import Any

from ...ir.borrowed import Index, IntrinsicRecord
from ...ir.opcodes import ALU_OPS, AluOp, Folder, Operand

_SIZES = {"f": {16, 32, 64}, "b": {1, 8, 16, 32}}
_INTEGER_SIZES = {1, 8, 16, 32, 64}
_opcodes: dict[tuple[str, str], AluOp] = {}
"""Trees that agree on an opcode share it, so that a shader of one suits the other."""


def is_ours(name: str) -> bool:
    return (op := ALU_OPS.get(name)) is not None and op.folder is None


def borrowed_opcode(entry: Mapping[str, Any], helpers: Mapping[str, str]) -> AluOp | None:
    """`None` without a folder, or if the evaluators have no way to run its shape."""
    if (saved := entry.get("folder")) is None:
        return None
    if (key := (saved["digest"], saved["problem"])) in _opcodes:
        return _opcodes[key]
    *inputs, output = operands = [Operand(*operand) for operand in entry["operands"]]
    sized_by = next((number for number, part in enumerate(inputs) if not part.bits), None)
    is_mixed = len({bool(part.width) for part in inputs}) > 1
    if is_mixed or (not output.bits and (sized_by is None or output.kind == "b")):
        return None
    unsized = [_SIZES.get(part.kind, _INTEGER_SIZES) for part in operands if not part.bits]
    has_floats = saved["has_float_controls"] or any(part.kind == "f" for part in operands)
    folder = Folder(
        saved["digest"],
        tuple((int(size), text) for size, text in saved["bodies"].items()),
        tuple((name, helpers[name]) for name in saved["helpers"]),
        saved["problem"],
    )
    op = _opcodes[key] = AluOp(
        entry["name"],
        output,
        tuple(inputs),
        bool(entry["commutative"]),
        entry["float_flags"] * has_floats,
        tuple(sorted(set.intersection(*unsized))) if unsized else (0,),
        sized_by,
        folder,
    )
    return op


def intrinsic_record(name: str, saved: Mapping[str, Any]) -> IntrinsicRecord:
    return IntrinsicRecord(
        name,
        tuple(saved["source_widths"]),
        saved["result_width"],
        tuple(saved["result_sizes"]),
        saved["sized_by"],
        tuple(Index(*index) for index in saved["indices"]),
        tuple(saved["flags"]),
    )
