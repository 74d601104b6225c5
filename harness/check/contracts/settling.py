"""A pass that drivers repeat stops reporting progress, so that their loops end."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Final

from ....ir.errors import UnsupportedError
from ...model.outcome import Outcome
from ...model.pass_spec import PassCall, PassSpec
from ...model.step import Step
from ...model.target import NotAcceptedError, Target
from ...model.verdict import Verdict
from ...passes.catalogue import CATALOGUE, MAIN_RULE_PASS
from ...passes.driver_loops import CLEAN_UPS, DRIVER_LOOP
from .contract import Contract, Evidence, breach

ENDLESS_PROGRESS: Final = "the pass reports progress for ever, so a driver's loop never ends"
ROUNDS: Final = 4
_REPEATS = 2
"""So many last rounds must end as the one before them did."""
_CLEAN_UP_CALLS = tuple(CATALOGUE[name].with_defaults() for name in sorted(CLEAN_UPS))


class Settling(Contract):
    """The pass runs again, for some rounds of each loop that a driver would put it in."""

    def binds(self, spec: PassSpec) -> bool:
        return spec.is_repeated

    def judge(self, evidence: Evidence) -> Outcome | None:
        if not evidence.step.progress or (live := evidence.live) is None:
            return None
        # The first pass stands for all, as this costs as much as several checks.
        if evidence.is_changed and (evidence.chain[1:] or not live.settings.is_thorough):
            return None
        subject, (*earlier, call) = live.subject, live.planned[: live.number]

        def never_ends(one_round: list[PassCall]) -> bool:
            planned = subject.plan([*earlier, *one_round * ROUNDS], looks=False)
            steps = subject.run(planned, live.settings.quick)
            return _never_settles(steps, len(one_round))

        with suppress(NotAcceptedError, UnsupportedError):
            if all(map(never_ends, rounds_with(call, subject.target))):
                return breach(ENDLESS_PROGRESS, verdict=Verdict.HANG)
        return None


def rounds_with(call: PassCall, target: Target) -> Iterator[list[PassCall]]:
    """One round of each loop that must not end, from the smallest that a driver would use."""
    yield [call, *_CLEAN_UP_CALLS]
    # The main loop always has it too. Passes of other loops may rightly undo its work.
    if call.spec.name in DRIVER_LOOP and MAIN_RULE_PASS.name in target.passes:
        yield [call, MAIN_RULE_PASS.with_defaults(), *_CLEAN_UP_CALLS]


def _never_settles(steps: Sequence[Step], round_length: int) -> bool:
    """`steps` end with `ROUNDS` rounds."""
    starts = range(len(steps) - _REPEATS * round_length, len(steps), round_length)
    if steps[-1].failure or not all(steps[start].progress for start in starts):
        return False
    return len({_shader_after(steps[:end]) for end in (*starts, len(steps))}) == 1


def _shader_after(steps: Sequence[Step]) -> bytes | str | None:
    return next((step.state for step in reversed(steps) if step.result), None)


CONTRACT = Settling()
