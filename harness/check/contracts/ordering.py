"""A pass keeps what barriers promise to the rest of the machine."""

from ...model.outcome import Outcome
from ..rules_in_force import BarrierRule, barrier_rule_after
from ..vm.screen import Claim
from .contract import Contract, Evidence


class Ordering(Contract):
    """Both sides run beside an outside agent, which reads and writes their memory at barriers."""

    is_screened = True

    def extend(self, claim: Claim, evidence: Evidence) -> Claim:
        return claim._replace(rule=barrier_rule_after(evidence.chain))

    def judge(self, evidence: Evidence) -> Outcome | None:
        if not evidence.is_changed:
            return None
        rule = barrier_rule_after(evidence.chain)
        if rule not in (BarrierRule.ORDERING, BarrierRule.SAME_BARRIERS):
            return None
        keeps_barriers = rule is BarrierRule.SAME_BARRIERS
        return evidence.oracle.judge_ordering(evidence.after, evidence.policy, keeps_barriers)


CONTRACT = Ordering()
