"""Judges the counterexamples of a rule whose pass we cannot run, such as a driver's.

The interpreter shows that the two sides differ. But a backend sees only what earlier passes leave,
and may give an opcode its hardware's meaning, so each way in which that could be so is an excuse.
"""

from collections.abc import Mapping, Sequence

from ...generators.rules.conditions import Setting
from ...generators.rules.instance import Instance
from ...generators.rules.patterns import Operation, parts_of
from ...generators.rules.predicates import names_the_users
from ...generators.rules.rule import Rule
from .precedence import earlier_rule
from .proof import Counterexample
from .trial import FUNCTIONS

_SIZES_BY_INTEREST = (32, 16, 64, 8, 1)


def rarity(instance: Instance) -> list[int]:
    return sorted(map(_SIZES_BY_INTEREST.index, instance.sizes.values()), reverse=True)


def _is_the_commonest(instance: Instance, instances: Sequence[Instance]) -> bool:
    return (instance.width, rarity(instance)) == min((i.width, rarity(i)) for i in instances)


def _functions(side: object) -> set[str]:
    parts = parts_of(side) if isinstance(side, Operation) else ()
    return {p.name for p in parts if isinstance(p, Operation) and p.name.startswith(FUNCTIONS)}


def _widens_a_boolean(instance: Instance) -> bool:
    return instance.search.name.startswith("b2b") and instance.sizes[instance.search] > 1


def excuse_for(
    rule: Rule,
    instances: Sequence[Instance],
    example: Counterexample,
    setting: Setting | None,
    flags: Mapping[str, int],
) -> str:
    """Why this counterexample may be no defect, if it may."""
    instance = instances[example.instance]
    if setting is None or setting.guessed:
        return "under a condition that we cannot evaluate"
    if any(map(names_the_users, instance.search.predicates)):
        return "for users that may not see the difference"
    if _functions(instance.search) & _functions(instance.replace):
        return "around a function that the hardware may define otherwise"
    if _widens_a_boolean(instance):
        return "in the bits of true, which a backend may choose"
    if not _is_the_commonest(instance, instances):
        return "only at sizes or widths that may be lowered before this pass"
    if rule.has_floats and not example.is_gross:
        return "only in rounding or on special floats, where the hardware may differ from NIR"
    fixed = {n: parts for n, parts in example.values.items() if instance.slots[n].is_fixed}
    (root, _), _ = instance.value(instance.search, fixed)
    if earlier_rule(rule, root, setting, flags):
        return "on an expression that an earlier rule may take"
    return ""
