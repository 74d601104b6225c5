"""Finds a pass that never stops reporting progress, so that a driver's loop on it never ends."""

from collections.abc import Iterator, Sequence
from typing import Final

from ...model.pass_spec import PassCall
from ...model.target import Step, Target
from ...passes.catalogue import CATALOGUE
from ...passes.driver_loops import CLEAN_UPS, DRIVER_LOOP

ENDLESS_PROGRESS: Final = "the pass reports progress for ever, so a driver's loop never ends"
ROUNDS: Final = 4
_REPEATS = 2
"""So many last rounds must end as the one before them did."""
_CLEAN_UP_CALLS = tuple(CATALOGUE[name].with_defaults() for name in sorted(CLEAN_UPS))
_ALGEBRAIC = CATALOGUE["opt_algebraic"].with_defaults()


def rounds_with(call: PassCall, target: Target) -> Iterator[list[PassCall]]:
    """One round of each loop that must not end, from the smallest that a driver would use."""
    yield [call, *_CLEAN_UP_CALLS]
    # The main loop always has it too. Passes of other loops may rightly undo its work.
    if call.spec.name in DRIVER_LOOP and _ALGEBRAIC.spec.name in target.passes:
        yield [call, _ALGEBRAIC, *_CLEAN_UP_CALLS]


def never_settles(steps: Sequence[Step], round_length: int) -> bool:
    """`steps` end with `ROUNDS` rounds."""
    starts = range(len(steps) - _REPEATS * round_length, len(steps), round_length)
    if steps[-1].failure or not all(steps[start].progress for start in starts):
        return False
    return len({_shader_after(steps[:end]) for end in (*starts, len(steps))}) == 1


def _shader_after(steps: Sequence[Step]) -> bytes | str | None:
    return next((step.state for step in reversed(steps) if step.result), None)
