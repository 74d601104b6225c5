"""The result does all that the source defines."""

from ...model.outcome import Outcome
from ...model.verdict import Verdict
from ...passes.catalogue import CATALOGUE
from ...passes.fixed_function import reason_not_to_blame
from .contract import Contract, Evidence


class Refinement(Contract):
    """Each step is compared with the first source, so that a fault made of two passes shows."""

    is_screened = True

    def judge(self, evidence: Evidence) -> Outcome | None:
        if evidence.is_changed:
            is_declared = evidence.live and all(c.spec.name in CATALOGUE for c in evidence.chain)
            outcome = evidence.oracle.judge(evidence.after, evidence.policy, bool(is_declared))
            if outcome.witness and evidence.spec.checks_bounds and evidence.chain[1:]:
                outcome = _with_its_own_source(evidence, outcome)
            if outcome.signature and (reason := reason_not_to_blame(evidence.spec.name)):
                return Outcome(Verdict.UNSUPPORTED, f"the results differ, but {reason}")
            return outcome
        # Releasing memory is all that such a pass does, and the target has looked at what is left.
        if evidence.spec.cleans_up_after and evidence.step.released and evidence.chain[1:]:
            return Outcome(Verdict.OK, compared=True)
        return None


def _with_its_own_source(evidence: Evidence, failure: Outcome) -> Outcome:
    """The failure, unless it needs a load that an earlier pass has widened past its buffer."""
    assert failure.witness
    oracle = evidence.oracle.like(evidence.before, [failure.witness.input])
    if oracle.judge(evidence.after, evidence.policy).signature:
        return failure
    return Outcome(Verdict.UNSUPPORTED, "an earlier pass has left a load partly out of bounds")


CONTRACT = Refinement()
