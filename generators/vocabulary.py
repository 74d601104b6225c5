"""Expressions made of the opcodes and numbers that a piece of a pass's source mentions.

Code that looks for a pattern names its parts, so these meet it far more often than chance would.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..interp.alu.ieee import float_bits
from ..ir.flags import AluFlag
from ..ir.nodes import Alu, Const, Instr, Phi
from ..ir.opcodes import ALU_OPS, AluOp
from .choices import Choices
from .edge_values import float_edges, integer_edges
from .statements.expressions import WRAPPING, is_generated

_SIZES = (32, 32, 32, 32, 16, 64, 8)
_FLOAT_FLAGS = (0, AluFlag.FLOAT, AluFlag.FLOAT, AluFlag.PRESERVE, AluFlag.EXACT)
_EVERYDAY = ("iadd", "iand", "ushr", "ishl", "umin", "imul", "ior", "ult", "bcsel", "fmul", "fadd")


@dataclass(frozen=True)
class Vocabulary:
    """What some source mentions: on and beside its changed lines, and further off."""

    near: tuple[str, ...] = ()
    far: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()

    def expression(self, choices: Choices) -> Instr | None:
        """As a rule's template: a leaf that is no constant stands for any value of its shape."""
        near, far = (_usable(names) for names in (self.near, self.far))
        if not near and not far:
            return None
        drawing = _Drawing(choices, near or far, far or near, self.numbers)
        return drawing.operation(drawing.opcode(0), 0, choices.between(1, 3))


def _usable(names: Sequence[str]) -> list[AluOp]:
    ops = (ALU_OPS[name] for name in names if name in ALU_OPS)
    return [op for op in ops if is_generated(op) and not op.name.startswith("pack_uvec")]


class _Drawing:
    def __init__(
        self, choices: Choices, near: list[AluOp], far: list[AluOp], numbers: Sequence[float]
    ) -> None:
        self.choices, self.numbers = choices, numbers
        self.pools = (near, near, near, far, far, _usable(_EVERYDAY))
        self.size, self.width = choices.pick(_SIZES), choices.pick((1, 1, 1, 1, 2, 4))
        self.float_flags = choices.pick(_FLOAT_FLAGS)
        self.made: list[Instr] = []

    def opcode(self, bits: int) -> AluOp:
        """Mostly one that can give `bits`."""
        for _ in range(8):
            op = self.choices.pick(self.choices.pick(self.pools))
            if not bits or _can_give(op, bits):
                break
        return op

    def operation(self, op: AluOp, bits: int, depth: int) -> Instr:
        choices, width = self.choices, op.output.width or self.width
        size = bits if bits and not op.output.bits else self.size
        size = choices.pick(op.sizes) if op.sizes and size not in op.sizes else size
        size = max(size, 32) if op.name.startswith(("extract_", "insert_")) and not bits else size
        srcs: list[Instr] = []
        for position, part in enumerate(op.inputs):
            if position and op.name.startswith(("extract_", "insert_")):
                lanes = max(1, size // (16 if op.name.endswith("16") else 8))
                srcs.append(self._constant(size, choices.choose(lanes)))
            else:
                srcs.append(self._operand(part.bits or size, part.kind == "f", position, depth - 1))
        swizzles = [
            tuple(self._component(src, lane) for lane in range(part.width or width))
            for src, part in zip(srcs, op.inputs, strict=True)
        ]
        flags = self.float_flags & op.float_flags
        if op.name in WRAPPING and choices.chance(0.1):
            flags = choices.pick((AluFlag.NO_UNSIGNED_WRAP, AluFlag.NO_SIGNED_WRAP))
        return Alu(op.output.bits or size, width, srcs, op, swizzles, flags)

    def _component(self, src: Instr, lane: int) -> int:
        return self.choices.choose(src.width) if self.choices.chance(0.3) else lane % src.width

    def _operand(self, bits: int, is_float: bool, position: int, depth: int) -> Instr:
        choices = self.choices
        if bits > 1 and choices.chance(0.5 if position else 0.08):
            count = choices.pick((1, self.width))
            return self._constant(bits, *(self._number(bits, is_float) for _ in range(count)))
        if (same := [value for value in self.made if value.bits == bits]) and choices.chance(0.2):
            return choices.pick(same)
        value: Instr = Phi(bits, self.width, [], [])
        if depth and not choices.chance(0.25) and _can_give(op := self.opcode(bits), bits):
            value = self.operation(op, bits, depth)
        self.made.append(value)
        return value

    @staticmethod
    def _constant(bits: int, *values: int) -> Const:
        return Const(bits, len(values), [], values)

    def _number(self, bits: int, is_float: bool) -> int:
        choices = self.choices
        named = choices.pick(self.numbers) if self.numbers and choices.chance(0.4) else None
        if is_float and bits >= 16:
            is_small = named is not None and abs(named) < 60_000
            return float_bits(named or 0, bits) if is_small else choices.pick(float_edges(bits))
        if named is None and choices.chance(0.5):
            return choices.pick(integer_edges(bits))
        if named is None:
            named = choices.pick((choices.choose(bits + 2), 1 << choices.choose(bits)))
        # A test of a narrower type misses the upper half.
        return (int(named) + choices.pick((0, 0, 0, -1, -1, 1, 1 << bits // 2))) % (1 << bits)


def _can_give(op: AluOp, bits: int) -> bool:
    is_sound = bits > 1 or op.name in ("iand", "ior", "ixor", "inot", "bcsel")
    is_wide_enough = bits >= 32 or not op.name.startswith(("extract_", "insert_"))
    fits = bits in op.sizes and is_sound and is_wide_enough
    return op.output.bits == bits if op.output.bits else fits
