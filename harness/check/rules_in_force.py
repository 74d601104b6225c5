"""What a chain of passes may do to floats and to barriers, from its passes' declarations."""

from collections.abc import Sequence
from enum import IntEnum, auto

from ...interp.alu.liberties import ALL_LIBERTIES
from ...interp.policy import Policy
from ...ir.flags import AluFlag
from ..model.pass_spec import Barriers, PassCall
from ..model.target import Target


class BarrierRule(IntEnum):
    """What a step owes to memory ordering, beyond refinement."""

    NONE = 0
    ORDERING = auto()
    """The order that the shader before it has, through any barriers."""
    ORDERING_OF_DEREFS = auto()
    """The same, for a pass that is not meant to meet accesses by offset."""
    ORDERING_OF_DATA = auto()
    """The same, for a pass whose job is to give up the order of unused atomics."""
    SAME_BARRIERS = auto()
    """Ordering, through the very barriers that the source runs."""
    SAME_AS_BEFORE = auto()
    """The same for those of the shader before it, as an earlier pass may have changed them."""
    OBLIGATIONS = auto()


def flag_policy(target: Target | None) -> Policy:
    """What the float flags mean to the passes of `target`."""
    return Policy.BY_EXACTNESS if target and not target.honours_preserve_flags else Policy.BY_FLAGS


def liberties_under(policy: Policy) -> int:
    return ALL_LIBERTIES & (AluFlag.EXACT if policy is Policy.BY_EXACTNESS else AluFlag.FLOAT)


def policy_after(chain: Sequence[PassCall], target: Target | None) -> Policy:
    """No chain stands for an unknown pass."""
    rewrites_floats = not chain or any(call.spec.rewrites_floats for call in chain)
    return flag_policy(target) if rewrites_floats else Policy.BIT_EXACT


def barrier_rule_after(chain: Sequence[PassCall]) -> BarrierRule:
    last = chain[-1].spec.barriers
    if last is Barriers.LOWERS_MEMORY_MODEL:
        return BarrierRule.OBLIGATIONS
    if last in (Barriers.CHANGES, Barriers.UNKNOWN):
        terms = chain[-1].spec.contracts.get("ordering", {})
        if terms.get("sees_only_derefs"):
            return BarrierRule.ORDERING_OF_DEREFS
        if terms.get("unorders_unused_atomics"):
            return BarrierRule.ORDERING_OF_DATA
        return BarrierRule.ORDERING
    if all(call.spec.barriers is Barriers.KEEPS for call in chain[:-1]):
        return BarrierRule.SAME_BARRIERS
    return BarrierRule.SAME_AS_BEFORE
