"""A pass that lowers the memory model turns each barrier's duties into coherent accesses."""

from ....interp.concrete.obligations import has_obligations, lost_obligation
from ...model.outcome import Outcome, Witness
from ...model.pass_spec import Barriers, PassSpec
from ...model.verdict import Verdict
from .contract import Contract, Evidence


class Obligations(Contract):
    """Finds an access that a barrier made available or visible, and that nothing now does.

    The result runs just as its source does, and leaving the shader alone may be the fault.
    """

    is_screened = True

    def binds(self, spec: PassSpec) -> bool:
        return spec.barriers is Barriers.LOWERS_MEMORY_MODEL

    def judge(self, evidence: Evidence) -> Outcome | None:
        oracle, policy = evidence.oracle, evidence.policy
        kept = None
        if not evidence.is_changed:
            if not _has_work_left(evidence):
                return None
            if (kept := oracle.judge(evidence.after, policy)).verdict is not Verdict.OK:
                return kept
        for number, inputs in enumerate(oracle.batches):
            source = oracle.source_run(policy, number)
            if lost := lost_obligation(evidence.before, evidence.after, source):
                reason, lane = lost
                witness = None if lane is None else Witness(inputs.lane(lane), None, policy)
                message = f"a memory-ordering obligation is lost: {reason}"
                return Outcome(Verdict.CONTRACT, message, reason, compared=True, witness=witness)
        return kept


def _has_work_left(evidence: Evidence) -> bool:
    screen = evidence.live and evidence.live.screen
    if screen and screen.is_lowered(evidence.earlier.snapshot):
        return False
    return has_obligations(evidence.before)


CONTRACT = Obligations()
