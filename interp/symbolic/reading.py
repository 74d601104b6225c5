"""The ways in which one proof can read a pair of shaders."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """By default, floats follow IEEE, and a source's undefs have the bits of its target's."""

    over_the_reals: bool = False
    """Whether inexact arithmetic has no rounding."""
    resolves_undefs: bool = False
    """Whether a source's undef is what passes make of it: a choice's other arm, or else zero."""
    liberties: int = 0
    """The float flags whose loss the target makes the worst of."""
    largest_count: int = 1 << 30
    """The most that a query of a texture gives. The interpreter's textures are far smaller."""
