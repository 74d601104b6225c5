"""Which bits of a primitive's result follow from what is known of its operands."""

from collections.abc import Callable, Sequence

import numpy as np

from ..concrete import numpy_floats
from ..concrete.numpy_floats import UNSIGNED
from .nodes import FLOAT_STEPS, Node, signed

_ON_NUMBERS: dict[str, Callable[..., int]] = {
    "add": lambda bits, a, b: a + b,
    "sub": lambda bits, a, b: a - b,
    "mul": lambda bits, a, b: a * b,
    "umulh": lambda bits, a, b: a * b >> bits,
    "udiv": lambda bits, a, b: a // b,
    "urem": lambda bits, a, b: a % b,
    "popcount": lambda bits, a: a.bit_count(),
    "clz": lambda bits, a: bits - a.bit_length(),
}


def _evaluate(op: str, bits: int, args: Sequence[Node], detail: int | str) -> int:
    if op in _ON_NUMBERS:
        return _ON_NUMBERS[op](bits, *(arg.least for arg in args))
    lanes = [np.array([arg.least], UNSIGNED[arg.bits]) for arg in args]
    with np.errstate(all="ignore"):
        return int(getattr(numpy_floats, op)(*lanes, bits=bits, detail=detail)[0])


def _up_to(limit: int) -> int:
    return (1 << limit.bit_length()) - 1


def _low_zeros(node: Node) -> int:
    return (node.most & -node.most).bit_length() - 1 if node.most else node.bits


def _sum(a: Node, least: int, most: int, carry: int) -> tuple[int, int]:
    """A bit is known if it is in both operands, and the extreme sums carry into it alike."""
    lowest, highest = a.least + least + carry, a.most + most + carry
    unknown = a.least ^ a.most | least ^ most | lowest ^ highest
    return lowest & ~unknown, lowest | unknown


def _comparison(op: str, a: Node, b: Node) -> tuple[int, int]:
    if op == "eq":
        never = a.least & ~b.most or b.least & ~a.most
        return int(a.least == a.most == b.least == b.most), int(not never)
    # With its sign bit flipped, a signed number compares as an unsigned one.
    flip = a.sign_bit if op == "slt" else 0
    (a_low, a_high), (b_low, b_high) = (
        (x.least & ~flip | ~x.most & flip, x.most & ~flip | ~x.least & flip) for x in (a, b)
    )
    return int(a_high < b_low), int(a_low < b_high)


def _shift(op: str, a: Node, count: int | None) -> tuple[int, int]:
    if count is None:
        return 0, {"shl": -1 << _low_zeros(a), "lshr": _up_to(a.most), "ashr": -1}[op]
    if op == "shl":
        return a.least << count, a.most << count
    if op == "lshr":
        return a.least >> count, a.most >> count
    return signed(a.least, a.bits) >> count, signed(a.most, a.bits) >> count


def known_bits(op: str, bits: int, args: Sequence[Node], detail: int | str) -> tuple[int, int]:
    """The bits that must be set, and those that may be. They are equal for constant operands.

    Both may have bits to spare above the result's size.
    """
    if not args or op == "apply":
        return 0, -1
    a, b = args[0], args[-1]
    match op:
        case "and":
            return a.least & b.least, a.most & b.most
        case "or":
            return a.least | b.least, a.most | b.most
        case "xor":
            return a.least & ~b.most | b.least & ~a.most, a.most & ~b.least | b.most & ~a.least
        case "not":
            return ~a.most, ~a.least
        case "select":
            return args[1].least & b.least, args[1].most | b.most
        case "eq" | "ult" | "slt":
            return _comparison(op, a, b)
        case "extract":
            return a.least >> int(detail), a.most >> int(detail)
        case "concat":
            return a.least << b.bits | b.least, a.most << b.bits | b.most
        case "sext":
            return signed(a.least, a.bits), signed(a.most, a.bits)
        case "shl" | "lshr" | "ashr":
            return _shift(op, a, b.value)
    if all(arg.op == "const" for arg in args):
        value = _evaluate(op, bits, args, detail)
        return value, value
    match op:
        case "add":
            return _sum(a, b.least, b.most, 0)
        case "sub":
            return _sum(a, ~b.most, ~b.least, 1)
        case "mul":
            return 0, _up_to(a.most * b.most) & -1 << _low_zeros(a) + _low_zeros(b)
        case "umulh":
            return 0, _up_to(a.most * b.most >> bits)
        case "udiv":
            return 0, _up_to(a.most // max(1, b.least))
        case "urem":
            return 0, _up_to(min(a.most, b.most - 1))
        case "popcount" | "clz":
            return 0, _up_to(bits)
    assert op in FLOAT_STEPS, op
    return 0, -1
