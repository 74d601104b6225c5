"""How a run treats what NIR leaves open, and the marks that a source's values carry.

A mark's lowest byte holds the flags below. In the interpreter and the VM, the other 56 bits are the
top of its *detail*: the radius of a loose float as a double, or the mask of `BY_BIT`.
"""

from enum import Enum, auto
from typing import Final

FLAG_BITS: Final = 8

INDETERMINATE: Final = 1
"""Any value refines this one. With `INEXACT`, that may be only for want of an error bound."""
LOOSE: Final = 2
"""Some other bits refine this float: any NaN if it is one, or else any value within its radius."""
INEXACT: Final = 4
"""It depends on float arithmetic that passes may rewrite, so a target's own errors count too."""
GROUPED: Final = 8
"""It is exact if it is stored, but a pass may rearrange it together with a later operation."""
NO_SUM: Final = 16
NO_PRODUCT: Final = 32
"""With `GROUPED`: only operations of the other kind may do that."""
BY_BIT: Final = 64
"""What is open comes from an undef. With `LOOSE`, that is just the bits of the detail."""


class Policy(Enum):
    """How one run treats floats and undefined values."""

    TARGET = auto()
    """Plain IEEE rules and no marks. Whatever is undefined gets concrete bits."""
    BIT_EXACT = auto()
    """A source for passes that only move, copy and delete float operations."""
    BY_FLAGS = auto()
    """A source for other passes, which may do what each instruction's flags allow."""
    BY_EXACTNESS = auto()
    """As `BY_FLAGS`, for releases whose passes do not honour the preserve flags."""
    ALL_INEXACT = auto()
    """A target that runs with marks, for its error bounds. A pass may have set any of its flags."""

    # An enumeration's own is written in Python, and each check hashes a policy.
    __hash__ = object.__hash__
