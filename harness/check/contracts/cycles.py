"""Passes of a driver's loop do not undo each other for ever."""

from ...model.outcome import Outcome
from ...model.verdict import Verdict
from ...passes.driver_loops import CLEAN_UPS, DRIVER_LOOP, MAIN_LOOP_CLEAN_UPS
from .contract import Contract, Evidence, breach


class Cycles(Contract):
    """In a chain that repeats as that loop does, no pass may give the same shader twice."""

    def judge(self, evidence: Evidence) -> Outcome | None:
        if not evidence.is_changed or (live := evidence.live) is None:
            return None
        planned, call = live.planned, evidence.chain[-1]
        same_pass = ((n, step) for n, step in live.changes if planned[n - 1] == call)
        earlier = next((n for n, step in same_pass if step.state == evidence.step.state), None)
        if earlier is None:
            return None
        needed = MAIN_LOOP_CLEAN_UPS & live.subject.target.passes.keys() | CLEAN_UPS
        if not needed <= {c.spec.name for c in planned[earlier : live.number]} <= {*DRIVER_LOOP}:
            return None
        changers = [planned[n - 1] for n, _ in live.changes if n > earlier]
        names = sorted({changer.spec.name for changer in (*changers, call)})
        undoing = "undo each other" if names[1:] else "undoes its own change"
        message = f"{' and '.join(names)} {undoing}, so a driver's loop never ends"
        return breach(message, verdict=Verdict.HANG)


CONTRACT = Cycles()
