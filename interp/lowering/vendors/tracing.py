"""Follows a value back to the argument and the constant that it is the sum of."""

from typing import NamedTuple

from ....ir.nodes import Alu, Const, Instr, Intrinsic, Phi
from ..rewriting import moved_from
from .indices import index

_LOW_WORD = 0xFFFFFFFF
_MOST_DEPTH = 24
_KEEPING_THE_LOW_WORD = ("u2u32", "u2u64", "i2i64", "pack_64_2x32_split", "unpack_64_2x32_split_x")


class Sum(NamedTuple):
    """The low 32 bits of a value."""

    argument: int | None
    """The number of one of AMD's scalar arguments."""
    constant: int | None
    """`None` if it is only known at run time."""


_UNKNOWN = Sum(None, None)


def origin(value: Instr, component: int = 0) -> tuple[Instr, int]:
    """Behind any moves, and any phi that has one source."""
    value, component = moved_from(value, component)
    while isinstance(value, Phi) and len(value.srcs) == 1:
        value, component = moved_from(value.srcs[0], component)
    return value, component


def as_sum(value: Instr, component: int = 0, depth: int = 0) -> Sum:
    value, component = origin(value, component)
    if isinstance(value, Const):
        return Sum(None, value.values[component] & _LOW_WORD)
    if isinstance(value, Intrinsic) and value.op.name == "load_scalar_arg_amd" and value.width == 1:
        return Sum(index(value, "base"), 0)
    if not isinstance(value, Alu) or depth > _MOST_DEPTH:
        return _UNKNOWN
    name, alu = value.op.name, value

    def operand(position: int, lane: int = component) -> Sum:
        return as_sum(alu.srcs[position], alu.swizzles[position][lane], depth + 1)

    if name in _KEEPING_THE_LOW_WORD or name == "pack_64_2x32":
        return operand(0, 0 if name == "pack_64_2x32" else component)
    if name not in ("iadd", "imul", "amul", "ishl"):
        return _UNKNOWN
    (first, left), (second, right) = operand(0), operand(1)
    is_known = left is not None and right is not None
    if name == "iadd":
        argument = first if first is not None else second
        is_known = is_known and None in (first, second)
        return Sum(argument, (left or 0) + (right or 0) & _LOW_WORD if is_known else None)
    if left is None or right is None or (first, second) != (None, None):
        return _UNKNOWN
    return Sum(None, (left << right % value.bits if name == "ishl" else left * right) & _LOW_WORD)
