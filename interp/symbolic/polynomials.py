"""Polynomials over nodes, with rational coefficients and exponents of either sign.

Two that are equal as functions of their nodes are equal as objects.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from .graph import GaveUpError
from .nodes import Node

Powers: TypeAlias = frozenset[tuple[Node, int]]

_MOST_PRODUCTS = 4096
_MOST_COEFFICIENT_BITS = 1 << 14


def _order(powers: Powers) -> list[tuple[int, int]]:
    return sorted((atom.number, exponent) for atom, exponent in powers)


def _times(a: Powers, b: Powers) -> Powers:
    exponents = Counter(dict(a))
    exponents.update(dict(b))
    return frozenset(power for power in exponents.items() if power[1])


@dataclass(frozen=True)
class Polynomial:
    """A sum of products of powers. No coefficient and no exponent is zero."""

    terms: frozenset[tuple[Powers, Fraction]]

    @classmethod
    def summing(cls, terms: Iterable[tuple[Powers, Fraction]]) -> Polynomial:
        total: dict[Powers, Fraction] = {}
        for powers, factor in terms:
            total[powers] = total.get(powers, 0) + factor
        return cls(frozenset(term for term in total.items() if term[1]))

    @classmethod
    def number(cls, value: Fraction) -> Polynomial:
        return cls.summing([(frozenset(), value)])

    @classmethod
    def power(cls, atom: Node, exponent: int = 1) -> Polynomial:
        return cls.summing([(frozenset([(atom, exponent)]), Fraction(1))])

    def __add__(self, other: Polynomial) -> Polynomial:
        return self.summing([*self.terms, *other.terms])

    def __neg__(self) -> Polynomial:
        return self.summing((powers, -factor) for powers, factor in self.terms)

    def __mul__(self, other: Polynomial) -> Polynomial:
        factors = (factor for _, factor in self.terms | other.terms)
        size = max((sum(map(int.bit_length, f.as_integer_ratio())) for f in factors), default=0)
        if len(self.terms) * len(other.terms) > _MOST_PRODUCTS or size > _MOST_COEFFICIENT_BITS:
            raise GaveUpError("a product is too large to multiply out")
        return self.summing((_times(p, q), a * b) for p, a in self.terms for q, b in other.terms)

    @property
    def leading(self) -> Fraction:
        """The coefficient of the term that comes last in a fixed order."""
        return max(self.terms, key=lambda term: _order(term[0]))[1] if self.terms else Fraction()

    @property
    def is_number(self) -> bool:
        return not any(powers for powers, _ in self.terms)

    @property
    def atom(self) -> Node | None:
        """The node that it is no more than."""
        match [(list(powers), factor) for powers, factor in self.terms]:
            case [([(atom, 1)], 1)]:
                return atom
        return None
