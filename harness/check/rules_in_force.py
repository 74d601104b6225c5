"""What a chain of passes may do to floats and to barriers, from its passes' declarations."""

from collections.abc import Sequence
from enum import IntEnum, auto

from ...interp.policy import Policy
from ..model.pass_spec import Barriers, PassCall
from ..model.target import Target
from ..passes.declaring import UNKNOWN_PASS


class BarrierRule(IntEnum):
    """What a step owes to memory ordering, beyond refinement."""

    NONE = 0
    ORDERING = auto()
    SAME_BARRIERS = auto()
    """Ordering, through the very barriers that the source runs."""
    OBLIGATIONS = auto()


def policy_after(chain: Sequence[PassCall], target: Target | None) -> Policy:
    if not chain or target is None or chain[-1].spec is UNKNOWN_PASS:
        return Policy.BY_FLAGS
    for call in chain:
        if call.spec.rewrites_floats:
            return Policy.BY_FLAGS if target.honours_preserve_flags else Policy.BY_EXACTNESS
    return Policy.BIT_EXACT


def barrier_rule_after(chain: Sequence[PassCall]) -> BarrierRule:
    if chain[-1].spec.barriers is Barriers.LOWERS_MEMORY_MODEL:
        return BarrierRule.OBLIGATIONS
    rule = BarrierRule.SAME_BARRIERS
    for call in chain:
        if call.spec.barriers is Barriers.UNKNOWN:
            rule = BarrierRule.ORDERING
        elif call.spec.barriers is not Barriers.KEEPS:
            return BarrierRule.NONE
    return rule
