"""Finds passes that undo each other for ever, in a chain that repeats as a driver's loop does."""

from collections.abc import Sequence
from dataclasses import replace

from ...model.outcome import Outcome
from ...model.pass_spec import PassCall
from ...model.target import Step, Target
from ...model.verdict import Verdict
from ...passes.driver_loops import CLEAN_UPS, DRIVER_LOOP, MAIN_LOOP_CLEAN_UPS


class CycleDetector:
    def __init__(self, chain: Sequence[PassCall], target: Target) -> None:
        self._chain = chain
        self._needed = MAIN_LOOP_CLEAN_UPS & target.passes.keys() | CLEAN_UPS
        self._seen: dict[tuple[PassCall, object], int] = {}
        self._changers: dict[int, str] = {}

    def judge(self, number: int, step: Step, outcome: Outcome) -> Outcome:
        """`outcome` is that of step `number`, from 1. It becomes a hang if it closes a cycle."""
        if outcome.verdict is not Verdict.OK or step.result is None:
            return outcome
        chain, self._changers[number] = self._chain, outcome.pass_name
        earlier = self._seen.setdefault((chain[number - 1], step.state), number)
        if not self._needed <= {c.spec.name for c in chain[earlier:number]} <= {*DRIVER_LOOP}:
            return outcome
        names = sorted({name for n, name in self._changers.items() if n > earlier})
        undoing = "undo each other" if names[1:] else "undoes its own change"
        message = f"{' and '.join(names)} {undoing}, so a driver's loop never ends"
        return replace(outcome, verdict=Verdict.HANG, message=message, signature=message)
