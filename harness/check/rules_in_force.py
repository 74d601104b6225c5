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
    """The order that the shader before it has, through any barriers."""
    ORDERING_OF_DEREFS = auto()
    """The same, for a pass that is not meant to meet accesses by offset."""
    SAME_BARRIERS = auto()
    """Ordering, through the very barriers that the source runs."""
    SAME_AS_BEFORE = auto()
    """The same for those of the shader before it, as an earlier pass may have changed them."""
    OBLIGATIONS = auto()


def policy_after(chain: Sequence[PassCall], target: Target | None) -> Policy:
    if not chain or target is None or chain[-1].spec is UNKNOWN_PASS:
        return Policy.DOUBTFUL
    for call in chain:
        if call.spec.rewrites_floats:
            return Policy.BY_FLAGS if target.honours_preserve_flags else Policy.BY_EXACTNESS
    return Policy.BIT_EXACT


def barrier_rule_after(chain: Sequence[PassCall]) -> BarrierRule:
    last = chain[-1].spec.barriers
    if last is Barriers.LOWERS_MEMORY_MODEL:
        return BarrierRule.OBLIGATIONS
    if last in (Barriers.CHANGES, Barriers.UNKNOWN):
        only_derefs = chain[-1].spec.contracts.get("ordering", {}).get("sees_only_derefs")
        return BarrierRule.ORDERING_OF_DEREFS if only_derefs else BarrierRule.ORDERING
    if all(call.spec.barriers is Barriers.KEEPS for call in chain[:-1]):
        return BarrierRule.SAME_BARRIERS
    return BarrierRule.SAME_AS_BEFORE
