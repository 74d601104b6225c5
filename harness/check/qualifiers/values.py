"""What can be told of a shader's values without running it. Each answer errs on the safe side."""

import math
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from ....ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Phi, Shader, Tex

_DEPTH = 8
_PLACING_INDICES = ("base", "offset_shift", "desc_set", "binding", "atomic_op", "param_idx")


class Numbering:
    """Gives one number to instructions of any shader that do the same to the same operands.

    Flags and claims do not count, so an instruction keeps its number when only they change.
    """

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def of(self, shader: Shader) -> dict[Instr, int]:
        numbers: dict[Instr, int] = {}
        phis = Counter[int]()
        for instr in shader.instructions():
            key: Hashable
            if type(instr) is Phi:
                phis[instr.bits] += 1
                key = "phi", instr.bits, phis[instr.bits]
            else:
                operands = tuple([numbers.get(src) for src in instr.srcs])
                key = instr.bits, instr.width, operands, _operation(instr)
            numbers[instr] = self._numbers.setdefault(key, len(self._numbers))
        return numbers


def _operation(instr: Instr) -> Hashable:
    if type(instr) is Const:
        return instr.values
    if type(instr) is Alu:
        return instr.op.name, *instr.swizzles
    if type(instr) is Intrinsic:
        return instr.op.name, instr.op.index_text, *map(instr.indices.get, _PLACING_INDICES)
    if type(instr) is Deref:
        return instr.kind, instr.field, instr.var and (instr.var.name, instr.var.binding)
    return (instr.params.op, instr.kinds) if type(instr) is Tex else type(instr).__name__


class Bounds(NamedTuple):
    """Of an unsigned number: its extremes, and its remainder by a power of two."""

    least: int
    most: int
    multiple: int = 1
    remainder: int = 0

    @classmethod
    def exactly(cls, value: int, bits: int = 64) -> "Bounds":
        return cls(value, value, 1 << bits, value)

    @classmethod
    def within(cls, least: int, most: int, multiple: int, remainder: int, bits: int) -> "Bounds":
        """Of a result before it wraps."""
        multiple = min(multiple, 1 << bits)
        if least == most:
            return cls.exactly(least % (1 << bits), bits)
        if least < 0 or most >> bits:
            least, most = 0, (1 << bits) - 1
        return cls(least, most, multiple, remainder % multiple)

    def plus(self, other: "Bounds", bits: int) -> "Bounds":
        least, most = self.least + other.least, self.most + other.most
        multiple = min(self.multiple, other.multiple)
        return Bounds.within(least, most, multiple, self.remainder + other.remainder, bits)

    def times(self, other: "Bounds", bits: int) -> "Bounds":
        (_, _, m, r), (_, _, n, s) = self, other
        steps = m * n | m * s | n * r
        least, most = self.least * other.least, self.most * other.most
        return Bounds.within(least, most, steps & -steps, r * s, bits)

    def either(self, other: "Bounds") -> "Bounds":
        steps = self.multiple | other.multiple | self.remainder ^ other.remainder
        least, most, step = min(self.least, other.least), max(self.most, other.most), steps & -steps
        return Bounds(least, most, step, self.remainder % step)

    @property
    def divisor(self) -> int:
        """The largest power of two that is known to divide it."""
        return (bits := self.multiple | self.remainder) & -bits


def bounds_of(value: Instr, shader: Shader, component: int = 0, depth: int = 0) -> Bounds:
    bits = value.bits
    anything = Bounds(0, (1 << bits) - 1)
    if isinstance(value, Const):
        return Bounds.exactly(value.values[component], bits)
    if isinstance(value, Intrinsic) and all(shader.workgroup_size):
        if value.op.name == "load_local_invocation_index":
            return Bounds(0, math.prod(shader.workgroup_size) - 1)
        if value.op.name == "load_local_invocation_id":
            return Bounds(0, shader.workgroup_size[component] - 1)
    if not isinstance(value, Alu) or depth > _DEPTH:
        return anything

    def operand(number: int, lane: int = component) -> Bounds:
        return bounds_of(value.srcs[number], shader, value.swizzles[number][lane], depth + 1)

    match value.op.name:
        case name if name.startswith("vec"):
            return operand(component, 0)
        case "mov" | "u2u8" | "u2u16" | "u2u32" | "u2u64":
            return Bounds.within(*operand(0), bits)
        case "b2i8" | "b2i16" | "b2i32" | "b2i64":
            return Bounds(0, 1)
        case "iadd":
            return operand(0).plus(operand(1), bits)
        case "imul" | "amul":
            return operand(0).times(operand(1), bits)
        case "ishl" if (by := operand(1)).least == by.most:
            return operand(0).times(Bounds.exactly(1 << by.most % bits), bits)
        case "ushr" if (by := operand(1)).least == by.most:
            return Bounds(*(end >> by.most % bits for end in operand(0)[:2]))
        case "udiv" if (by := operand(1)).least:
            return Bounds(0, operand(0).most // by.least)
        case "umod" if (by := operand(1)).least:
            return Bounds(0, by.most - 1)
        case "iand":
            a, b = operand(0), operand(1)
            return Bounds(0, min(a.most, b.most), max(a.divisor, b.divisor))
        case "umin":
            a, b = operand(0), operand(1)
            return a.either(b)._replace(most=min(a.most, b.most))
        case "bcsel":
            return operand(1).either(operand(2))
    return anything
