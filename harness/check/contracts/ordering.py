"""A pass keeps what barriers promise to the rest of the machine."""

from ....interp.concrete.synchronisation import Licence
from ...model.outcome import Outcome
from ..rules_in_force import BarrierRule, barrier_rule_after
from ..vm.screen import Claim
from .contract import Contract, Evidence

_KEEPING = BarrierRule.SAME_BARRIERS, BarrierRule.SAME_AS_BEFORE


class Ordering(Contract):
    """Both sides run beside an outside agent, and the target must order what the source orders.

    Its terms `unorders_unused_atomics` and `sees_only_derefs` say what a pass need not keep.
    """

    is_screened = True
    terms = ("sees_only_derefs", "unorders_unused_atomics")

    def extend(self, claim: Claim, evidence: Evidence) -> Claim:
        return claim._replace(rule=barrier_rule_after(evidence.chain))

    def judge(self, evidence: Evidence) -> Outcome | None:
        rule = barrier_rule_after(evidence.chain)
        if not evidence.is_changed or rule is BarrierRule.OBLIGATIONS:
            return None
        oracle, keeps_barriers = evidence.oracle, rule in _KEEPING
        before = oracle.shader if rule is BarrierRule.SAME_BARRIERS else evidence.before
        licence = Licence(
            unused_atomics=rule is BarrierRule.ORDERING_OF_DATA,
            by_offset=rule is BarrierRule.ORDERING_OF_DEREFS,
        )
        # The VM has no traces, so it and the interpreter leave a live pass that keeps its barriers
        # to the agent.
        is_traced = not keeps_barriers or evidence.live is None
        return oracle.judge_ordering(
            before, evidence.after, evidence.policy, keeps_barriers, licence if is_traced else None
        )


CONTRACT = Ordering()
