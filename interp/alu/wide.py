"""Doubles as terms, with operators, for the arithmetic on error bounds."""

from dataclasses import dataclass
from typing import Final

from ..terms import Term, const, select
from . import ieee


@dataclass(frozen=True, eq=False)
class Wide:
    """A 64-bit float. What is zero before any input is known drops out of sums and products."""

    term: Term

    @staticmethod
    def of(value: "Wide | Term | float") -> "Wide":
        if isinstance(value, Wide):
            return value
        if isinstance(value, Term):
            return Wide(ieee.widen(value, 64))
        return Wide(const(ieee.float_bits(value, 64), 64))

    def _step(self, op: str, other: "Wide") -> "Wide":
        return Wide(Term(op, 64, self.term, other.term, detail=0 if op == "fdiv" else ieee.NEAREST))

    def __add__(self, other: "Wide | float") -> "Wide":
        if self is ZERO or other is ZERO:
            return Wide.of(other) if self is ZERO else self
        return self._step("fadd", Wide.of(other))

    def __sub__(self, other: "Wide") -> "Wide":
        return self if other is ZERO else self + Wide(ieee.negate(other.term))

    def __mul__(self, other: "Wide | float") -> "Wide":
        return ZERO if self is ZERO or other is ZERO else self._step("fmul", Wide.of(other))

    def __truediv__(self, other: "Wide") -> "Wide":
        return ZERO if self is ZERO else self._step("fdiv", other)

    def __abs__(self) -> "Wide":
        return Wide(ieee.magnitude(self.term))

    def below(self, other: "Wide | float") -> Term:
        return ieee.less(self.term, Wide.of(other).term)

    def above(self, other: "Wide | float") -> Term:
        return Wide.of(other).below(self)

    def equals(self, other: "Wide") -> Term:
        return ieee.equal(self.term, other.term)

    @property
    def is_nonzero(self) -> Term:
        """Of a bound, which is never a negative zero."""
        return const(0, 1) if self is ZERO else self.term.ne(0)

    def where(self, condition: Term, otherwise: "Wide | None" = None) -> "Wide":
        other = otherwise or ZERO
        if condition.op == "const" or self is other:
            return self if condition.detail or self is other else other
        return Wide(select(condition, self.term, other.term))


ZERO: Final = Wide(const(0, 64))
