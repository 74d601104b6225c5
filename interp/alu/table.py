"""The table of opcode definitions.

A definition maps operands to a result. An operand of a fixed width above 1 is a list of terms,
and any other is one term. Booleans of every size are 1-bit terms here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, TypeAlias

from ..terms import FALSE, Term


@dataclass(frozen=True)
class Result:
    """A value, with the conditions under which it cannot be relied on."""

    value: Term | list[Term]
    poison: Term = FALSE
    """NIR gives no value: the source's is indeterminate, and the target's arbitrary."""
    unspecified: Term = FALSE
    """Passes disagree on the value: the source's is indeterminate, and the target keeps this."""
    undefined: Term = FALSE
    """The front ends' languages give no value, so passes that rewrite floats may give any."""
    fragile: Term = FALSE
    """Passes that rewrite floats may give another value, and we have no bound on it."""
    loose_zero: bool = False
    """A zero may have either sign, whatever the flags say."""


Formula: TypeAlias = Callable[..., Term | list[Term] | Result]


@dataclass(frozen=True)
class Definition:
    """The meaning of one opcode, as a formula over terms."""

    formula: Formula
    takes_floats: bool = False
    """Whether the formula's first argument is a `Floats`."""
    is_compound: bool = False
    """Whether passes may order or fuse its rounding steps differently, even when it is exact."""


DEFINITIONS: Final[dict[str, Definition]] = {}


def define(names: str, formula: Formula) -> None:
    DEFINITIONS.update(dict.fromkeys(names.split(), Definition(formula)))


def define_float(names: str, formula: Formula, is_compound: bool = False) -> None:
    DEFINITIONS.update(dict.fromkeys(names.split(), Definition(formula, True, is_compound)))
