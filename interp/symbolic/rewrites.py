"""Identities that bring equal values to one form, so that most proofs need no solver.

A rule takes a node whose operands are simplified, with a constant last where they commute. It
gives an equal term, or `None`.
"""

from collections.abc import Callable
from typing import Final

from ..alu import ieee
from ..terms import FALSE, TRUE, Term, const, select
from .nodes import Node, concat, extract


def _add(node: Node, a: Node, b: Node) -> Term | None:
    """A sum's constant part moves outward, where addresses can be compared by it."""
    if b.is_zero:
        return a
    (x, m), (y, n) = a.base_and_offset(), b.base_and_offset()
    assert x
    if y is None:
        return x + (m + n) if m else None
    return (x + y) + (m + n) if m or n else None


def _sub(node: Node, a: Node, b: Node) -> Term | None:
    (x, m), (y, n) = a.base_and_offset(), b.base_and_offset()
    if x is y:
        return a.like(m - n)
    if y is None:
        return a + -n
    if x is None:
        return (m - n) - y if n else None
    if m or n:
        return (x - y) + (m - n)
    if a.op == "add" and b in a.args:
        return a.args[a.args[0] is b]
    return None


def _exponent(node: Node) -> int | None:
    return node.least.bit_length() - 1 if node.value and node.least.bit_count() == 1 else None


def _mul(node: Node, a: Node, b: Node) -> Term | None:
    if (count := _exponent(b)) is not None:
        return a << count
    base, offset = a.base_and_offset()
    return base * b + offset * b.least if base and offset and b.value else None


def _division(node: Node, a: Node, b: Node) -> Term | None:
    if (count := _exponent(b)) is None:
        return None
    return a >> count if node.op == "udiv" else a & b.least - 1


def _shift(node: Node, a: Node, count: Node) -> Term | None:
    if count.is_zero:
        return a
    base, offset = a.base_and_offset()
    if node.op == "shl" and base and offset and count.value:
        return (base << count) + (offset << count.least)
    return None


def _are_opposite(a: Node, b: Node) -> bool:
    return (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a)


def _and_or(node: Node, a: Node, b: Node) -> Term | None:
    is_and = node.op == "and"
    if _are_opposite(a, b):
        return a.like(0 if is_and else -1)
    for x, y in ((a, b), (b, a)):
        if x is y or (x.op == node.op and y in x.args):
            return x
        if not x.most & ~y.least:
            return x if is_and else y
    if b.value and a.op == node.op and (inner := a.args[1].value):
        return a.args[0] & (inner & b.least) if is_and else a.args[0] | (inner | b.least)
    return None


def _xor(node: Node, a: Node, b: Node) -> Term | None:
    if a is b:
        return a.like(0)
    if b.value in (0, b.ones):
        return ~a if b.value else a
    if b.value and a.op == "xor" and (inner := a.args[1].value):
        return a.args[0] ^ (inner ^ b.least)
    return None


def _not(node: Node, a: Node) -> Term | None:
    return a.args[0] if a.op == "not" else None


def _eq(node: Node, a: Node, b: Node) -> Term | None:
    if a.bits == 1:
        return ~(a ^ b)
    (x, m), (y, n) = a.base_and_offset(), b.base_and_offset()
    if x is y:
        return TRUE if m == n else FALSE
    if y is not None:
        return None
    if x and m:
        return x.eq(n - m)
    arms = {arm.op for arm in a.args[1:]}
    if a.op == "select" and "const" in arms and "select" not in arms:
        return select(a.args[0], a.args[1].eq(b), a.args[2].eq(b))
    if a.op == "concat" and a.args[0].is_zero:
        return a.args[1].eq(n)
    return None


def _less(node: Node, a: Node, b: Node) -> Term | None:
    return FALSE if a is b else None


def _select(node: Node, condition: Node, a: Node, b: Node) -> Term | None:
    if condition.op == "const" or a is b:
        return b if condition.is_zero else a
    if condition.op == "not":
        return select(condition.args[0], b, a)
    if a.op == "select" and a.args[0] is condition:
        return select(condition, a.args[1], b)
    if b.op == "select" and b.args[0] is condition:
        return select(condition, a, b.args[2])
    if node.bits == 1 and a.op == "const":
        return condition | b if a.least else ~condition & b
    if node.bits == 1 and b.op == "const":
        return ~condition | a if b.least else condition & a
    return None


def _zext(node: Node, a: Node) -> Term:
    base, offset = a.base_and_offset()
    if base and offset and base.most + offset <= a.ones:
        return base.resize(node.bits) + offset
    return concat(const(0, node.bits - a.bits), a)


def _sext(node: Node, a: Node) -> Term | None:
    return None if a.most & a.sign_bit else a.resize(node.bits)


def _extract(node: Node, a: Node) -> Term | None:
    low, bits = int(node.detail), node.bits
    if bits == a.bits:
        return a
    if a.op == "extract":
        return extract(a.args[0], low + int(a.detail), bits)
    if a.op in ("concat", "sext"):
        below = a.args[-1]
        if low + bits <= below.bits:
            return extract(below, low, bits)
        if a.op == "concat" and low >= below.bits:
            return extract(a.args[0], low - below.bits, bits)
    if a.op in ("shl", "lshr") and (count := a.args[1].value):
        start = low - count if a.op == "shl" else low + count
        if 0 <= start <= a.bits - bits:
            return extract(a.args[0], start, bits)
    return None


def _concat(node: Node, high: Node, low: Node) -> Term | None:
    if high.op == low.op == "extract":
        if high.args == low.args and high.detail == int(low.detail) + low.bits:
            return extract(low.args[0], int(low.detail), node.bits)
    elif high.is_zero and low.op == "concat" and low.args[0].is_zero:
        return low.args[1].resize(node.bits)
    return None


def _float_comparison(node: Node, a: Node, b: Node) -> Term:
    """On the bits, which costs the solver less than its theory of floats does."""
    ordered = ~(ieee.is_nan(a) | ieee.is_nan(b))
    zeros = ieee.is_zero(a) & ieee.is_zero(b)
    if node.op == "feq":
        return ordered & (a.eq(b) | zeros)
    return ordered & ~zeros & select(a.negative & b.negative, b.ult(a), a.slt(b))


REWRITES: Final[dict[str, Callable[..., Term | None]]] = {
    "add": _add,
    "sub": _sub,
    "mul": _mul,
    **dict.fromkeys(("udiv", "urem"), _division),
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("and", "or"), _and_or),
    "xor": _xor,
    "not": _not,
    "eq": _eq,
    **dict.fromkeys(("ult", "slt"), _less),
    "select": _select,
    "sext": _sext,
    "extract": _extract,
    "concat": _concat,
}

EXPANSIONS: Final[dict[str, Callable[..., Term]]] = {
    "zext": _zext,
    "trunc": lambda node, a: extract(a, 0, node.bits),
    "flt": _float_comparison,
    "feq": _float_comparison,
}
"""For the primitives that never stay in a graph."""
