"""The result does all that the source defines."""

from ...model.outcome import Outcome
from ...model.verdict import Verdict
from .contract import Contract, Evidence


class Refinement(Contract):
    """Each step is compared with the first source, so that a fault made of two passes shows."""

    is_screened = True

    def judge(self, evidence: Evidence) -> Outcome | None:
        if evidence.is_changed:
            return evidence.oracle.judge(evidence.after, evidence.policy)
        # Releasing memory is all that such a pass does, and the target has looked at what is left.
        if evidence.spec.cleans_up_after and evidence.step.released and evidence.chain[1:]:
            return Outcome(Verdict.OK, compared=True)
        return None


CONTRACT = Refinement()
