"""How a run treats what NIR leaves open, and the marks that a source's values carry."""

from enum import Enum, auto
from typing import Final

INDETERMINATE: Final = 1
"""Any value refines this one."""
LOOSE: Final = 2
"""A computed NaN, which any NaN refines, or a computed zero, which either zero refines."""
INEXACT: Final = 4
"""It depends on float arithmetic that passes may rewrite, so a difference is only suspect."""


class Policy(Enum):
    """Whether a run is a target's or a source's, and how much float arithmetic is left open."""

    TARGET = auto()
    """Plain IEEE rules and no marks. Whatever is undefined gets concrete bits."""
    BIT_EXACT = auto()
    """A source for passes that only move, copy and delete float operations (tier A)."""
    BY_FLAGS = auto()
    """A source for other passes: tier B where an instruction is exact, and tier C elsewhere."""
    DOUBTFUL = auto()
    """As `BY_FLAGS`, but the result of an op with no stated accuracy is inexact, and not open."""
    BY_EXACTNESS = auto()
    """As `BY_FLAGS`, for releases whose passes do not honour the preserve flags."""

    # An enumeration's own is written in Python, and each check hashes a policy.
    __hash__ = object.__hash__
