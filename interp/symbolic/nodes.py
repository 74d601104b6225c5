"""Terms that a `Graph` has simplified. Two nodes of one graph that are built alike are one object.

Besides the primitives of `terms`, a node can be one of these, and is never a `zext` or a `trunc`:

    extract     the bits of its operand from number `detail` up
    concat      its first operand above its second
    apply       the unknown function that `detail` names
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, TypeVar

from ..terms import Term

FLOAT_STEPS: Final = frozenset(
    {
        "fadd", "fmul", "ffma", "fconvert", "fround", "fdiv", "fsqrt", "ldexp", "libm",
        "from_signed", "from_unsigned", "to_signed", "to_unsigned",
    }
)  # fmt: skip

AnyTerm = TypeVar("AnyTerm", bound=Term)


class Node(Term):
    """A simplified term of a `Graph`, with what is known of its bits."""

    __slots__ = ("least", "most", "number")

    args: tuple[Node, ...]
    number: int
    """Its place in the order of creation."""
    least: int
    """The bits that are set on every input, and so a lower bound."""
    most: int
    """The bits that are set on some input, or may be, and so an upper bound."""

    @property
    def value(self) -> int | None:
        return self.least if self.op == "const" else None

    @property
    def is_zero(self) -> bool:
        """Whether it is 0, or false, on every input."""
        return not self.most

    def remainder(self, power_of_two: int) -> int | None:
        """Its value modulo a number, if that is the same on every input."""
        return None if (self.least ^ self.most) % power_of_two else self.least % power_of_two

    def base_and_offset(self) -> tuple[Node | None, int]:
        """A node and a constant that add up to it."""
        if self.op == "const":
            return None, self.least
        if self.op == "add" and self.args[1].op == "const":
            return self.args[0], self.args[1].least
        return self, 0


def extract(term: Term, low: int, bits: int) -> Term:
    return Term("extract", bits, term, detail=low)


def concat(high: Term, low: Term) -> Term:
    return Term("concat", high.bits + low.bits, high, low)


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def operands_first(roots: Iterable[AnyTerm], until: type | None = None) -> list[AnyTerm]:
    """Each term that `roots` are made of, once, after its operands. An `until` is a leaf."""
    order: dict[Term, None] = {}
    pending: list[Term] = list(roots)
    while pending:
        term = pending[-1]
        waiting = type(term) is not until and [arg for arg in term.args if arg not in order]
        if waiting:
            pending += waiting
        else:
            order[pending.pop()] = None
    # A node's operands are nodes.
    return list(order)  # type: ignore[arg-type]
