"""A pass keeps what barriers promise to the rest of the machine."""

from ....interp.concrete.synchronisation import Licence, modes_by_offset
from ....ir.flags import MODE_NAMES, flag_names
from ...model.outcome import Outcome
from ...model.verdict import Verdict
from ..oracle import unchecked_ordering
from ..rules_in_force import BarrierRule, barrier_rule_after
from .contract import Contract, Evidence


class Ordering(Contract):
    """Both sides run beside an outside agent, and the target must order what the source orders.

    Its terms `unorders_unused_atomics` and `sees_only_derefs` say what a pass need not keep.
    """

    is_screened = True

    def judge(self, evidence: Evidence) -> Outcome | None:
        rule = barrier_rule_after(evidence.chain)
        if not evidence.is_changed or rule is BarrierRule.OBLIGATIONS:
            return None
        oracle, keeps_barriers = evidence.oracle, rule is not BarrierRule.ORDERING
        before = oracle.shader if rule is BarrierRule.SAME_BARRIERS else evidence.before
        terms = evidence.spec.contracts.get("ordering", {})
        unseen = modes_by_offset(before) if terms.get("sees_only_derefs") else 0
        licence = Licence(bool(terms.get("unorders_unused_atomics")), unseen)
        # The VM has no traces, so it and the interpreter leave a live pass that keeps its barriers
        # to the agent.
        is_traced = not keeps_barriers or evidence.live is None
        outcome = oracle.judge_ordering(
            before, evidence.after, evidence.policy, keeps_barriers, licence if is_traced else None
        )
        if unseen and outcome is None:
            modes = " and ".join(flag_names(unseen, MODE_NAMES))
            note = unchecked_ordering(f"the pass needs derefs, and {modes} is reached by offset")
            return Outcome(Verdict.OK, compared=True, notes=[note])
        return outcome


CONTRACT = Ordering()
