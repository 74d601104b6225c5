"""Opcodes and intrinsics that a campaign asks for by name, or that only its tree has."""

from collections.abc import Callable, Mapping

from ...ir.borrowed import BORROWED_INTRINSICS, Index, IntrinsicRecord
from ...ir.flags import Mode
from ...ir.foreign import EVENT, READING, foreign_op, raw_index_text
from ...ir.intrinsics import INTRINSICS, IntrinsicOp
from ...ir.nodes import Alu, Instr, Intrinsic
from ...ir.opcodes import AFTER_26_1, ALU_OPS, AluOp
from ..scope import Scope
from .expressions import Expressions, is_generated, is_risky

_CONSTANT_OPERANDS = (0, 0, 0.3, 0.6, 1)
"""For one instruction, the chance of each."""
_PLAIN_TYPES = ("int", "unsigned", "bool", "uint32_t", "int32_t")
_FIXED_INDICES = {"align_mul": 4, "align_offset": 0, "range": 2**32 - 1, "range_base": 0}
_LEFT_AT_ZERO = ("component", "offset_shift", "reduction_op", "cluster_size", "param_idx")
_KIND_OF_ACTION = {
    "size": "size", "subgroup": "subgroup", "system_value": "system_value", "barrier": "barrier",
    "copy": "copy", "memcpy": "memcpy", "param": "call", "descriptor": "binding",
    **dict.fromkeys(("decl_reg", "load_reg", "store_reg"), "register"),
}  # fmt: skip


def _statement_for(op: IntrinsicOp) -> str | None:
    """The kind that makes one of our own intrinsics, among others."""
    if op.mode == Mode.IMAGE:
        return "image"
    if op.action in ("load", "store", "atomic"):
        return op.action + "_offset" * bool(op.mode)
    return _KIND_OF_ACTION.get(op.action)


def why_not_generated(name: str) -> str:
    """Nothing, if it can be. The name is that of an opcode or an intrinsic."""
    if op := ALU_OPS.get(name):
        is_made = op.folder or name in AFTER_26_1 or is_generated(op)
        return "" if is_made else "no front end makes it, or passes may cancel it"
    if name in INTRINSICS:
        return "" if _statement_for(INTRINSICS[name]) else "it has no effect of its own"
    if (record := BORROWED_INTRINSICS.get(name)) is None:
        return "it has a shape that cannot be run"
    if -1 in record.source_widths or "deref" in name:
        return "it takes a deref or a handle"
    for index in record.indices:
        if index.words > 1 or not (index.c_type in _PLAIN_TYPES or index.c_type.startswith("enum")):
            return f"no valid value is known for its index {index.name}"
    foreign = foreign_op(name, len(record.source_widths), "")
    return "" if foreign and foreign.action in ("function", EVENT, READING) else "it needs a stage"


class Requested:
    """Adds them with constant and variable operands, and beside near duplicates of themselves."""

    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.expressions = expressions

    def add(self, kinds: Mapping[str, Callable[[], object]]) -> None:
        name = self.choices.pick(self.scope.program.limits.requested)
        if op := ALU_OPS.get(name):
            self._operations(op)
        elif name not in INTRINSICS:
            self._intrinsics(BORROWED_INTRINSICS[name])
        elif (kind := _statement_for(INTRINSICS[name])) and self.scope.program.profile.statements[
            kind
        ]:
            kinds[kind]()

    def _operations(self, op: AluOp) -> None:
        """A twin tests a claim that it commutes, and a nested one that it associates."""
        first = self.expressions.operation(op, self.choices.pick(_CONSTANT_OPERANDS))
        if len(op.inputs) < 2 or op.inputs[0][1:] != op.inputs[1][1:] or self.choices.chance(0.6):
            return
        srcs, swizzles = first.srcs[:], first.swizzles[:]
        if op.output[1:] == op.inputs[0][1:] and self.choices.chance(0.5):
            srcs[0], swizzles[0] = self.scope.use(first), tuple(range(first.width))
            srcs[1], swizzles[1] = self.scope.operand(first.bits, first.width, constant=0.6)
        else:
            srcs[:2], swizzles[:2] = srcs[1::-1], swizzles[1::-1]
        self.scope.builder.add(
            second := Alu(first.bits, first.width, srcs, op, swizzles, first.flags)
        )
        self.scope.add(second, is_risky(second))

    def _index(self, index: Index, width: int) -> int:
        if index.name == "write_mask":
            return (1 << width) - 1
        if index.name in _LEFT_AT_ZERO or index.c_type not in _PLAIN_TYPES:
            return 0
        if index.name == "base":
            return 4 * self.choices.choose(3)
        return _FIXED_INDICES.get(index.name, self.choices.choose(2))

    def _intrinsics(self, record: IntrinsicRecord) -> None:
        """Often twice on the same operands, which tempts a pass to merge the two."""
        scope, choices = self.scope, self.choices
        width, constant = choices.pick((1, 1, 2, 4)), choices.pick(_CONSTANT_OPERANDS)
        srcs: list[Instr] = [
            scope.value(32, fixed or width, safe=True, constant=constant)
            for fixed in record.source_widths
        ]
        sizes = record.result_sizes if record.sized_by < 0 else ()
        bits = 32 if 32 in sizes or not sizes else choices.pick(sizes)
        shape = (bits, record.result_width or width) if record.result_width >= 0 else (0, 0)
        for _ in range(choices.pick((1, 2))):
            text = raw_index_text(record, [self._index(index, width) for index in record.indices])
            op = foreign_op(record.name, len(srcs), text)
            assert op
            scope.builder.add(instr := Intrinsic(*shape, srcs[:], op, {}))
            if instr.width:
                scope.add(instr)
