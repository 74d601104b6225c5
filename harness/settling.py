"""Finds a pass that never stops reporting progress, so that a driver's loop on it never ends."""

from collections.abc import Sequence
from typing import Final

from .catalogue import CATALOGUE, CLEAN_UPS
from .pass_spec import PassCall
from .target import Step

ENDLESS_PROGRESS: Final = "the pass reports progress for ever, so a driver's loop never ends"
ROUNDS: Final = 4
_REPEATS = 2
"""So many last rounds must end as the one before them did."""
_CLEAN_UP_CALLS = tuple(CATALOGUE[name].with_defaults() for name in sorted(CLEAN_UPS))
_ROUND = 1 + len(_CLEAN_UP_CALLS)


def loop_on(call: PassCall) -> list[PassCall]:
    """The smallest loop that a driver would put `call` in."""
    return [call, *_CLEAN_UP_CALLS] * ROUNDS


def never_settles(steps: Sequence[Step]) -> bool:
    """`steps` end with those of `loop_on`, and none has failed."""
    starts = range(len(steps) - _REPEATS * _ROUND, len(steps), _ROUND)
    if not all(steps[start].progress for start in starts):
        return False
    return len({_shader_after(steps[:end]) for end in (*starts, len(steps))}) == 1


def _shader_after(steps: Sequence[Step]) -> bytes | str | None:
    return next((step.state for step in reversed(steps) if step.result), None)
