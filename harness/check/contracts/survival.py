"""A pass returns, and leaves a valid shader whose metadata is as it says."""

from ...model.outcome import Outcome
from .contract import Contract, Evidence


class Survival(Contract):
    """Passes on the target's own finding: a death, an invalid result, stale metadata, a bad clone.

    Only the target can see those, as they need the live IR.
    """

    def judge(self, evidence: Evidence) -> Outcome | None:
        failure = evidence.step.failure
        return Outcome.of(failure) if failure else None


CONTRACT = Survival()
