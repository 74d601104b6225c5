"""Shaders for Hypothesis."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..ir.nodes import Shader
from .choices import Choices
from .profiles import profile_named
from .program import generate

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class _DrawnChoices(Choices):
    def __init__(self, draw_below: Callable[[int], int]) -> None:
        self._draw_below = draw_below

    def choose(self, count: int) -> int:
        return self._draw_below(count) if count > 1 else 0


def shaders(profile: str = "default", *, max_size: int = 40) -> "SearchStrategy[Shader]":
    """Valid, terminating compute shaders of up to about `max_size` instructions.

    They shrink toward fewer and simpler statements. Hypothesis limits the draws for one example,
    so sizes far above the default are slow or fail its health checks.
    """
    # Slow to import, and the command line never needs it.
    from hypothesis import strategies

    profile_named(profile)

    @strategies.composite
    def draw_shader(draw: strategies.DrawFn) -> Shader:
        choices = _DrawnChoices(lambda count: draw(strategies.integers(0, count - 1)))
        return generate(choices, profile, max_size, may_stop_early=True)

    return draw_shader()
