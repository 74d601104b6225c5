"""A pass returns, and leaves a valid shader whose metadata is as it says."""

from ...model.outcome import Outcome
from .contract import Contract, Evidence


class Survival(Contract):
    """Only the target can see this, as it needs the live IR. It reports what it saw in the step."""

    def judge(self, evidence: Evidence) -> Outcome | None:
        failure = evidence.step.failure
        return Outcome.of(failure) if failure else None


CONTRACT = Survival()
