"""Gives a verdict on all that one run of an analysis claims."""

from dataclasses import replace
from typing import Final
from weakref import WeakKeyDictionary

import numpy as np

from ....interp.concrete.inputs import Inputs
from ....interp.concrete.numpy_floats import Lanes
from ....interp.policy import Policy
from ....ir.clone import clone
from ....ir.nodes import Instr
from ...model.facts import SUMMARIES, Fact, Facts, Kind
from ...model.outcome import Outcome, Witness
from ...model.target import Target
from ...model.verdict import Verdict
from ...wire.dialect import dialect_of
from ..oracle import Oracle
from ..rules_in_force import flag_policy
from ..simplify_input import simplify_input
from . import flow, numbers, pointers, summaries
from .assuming import with_other_bits
from .watching import Watched, name_of, quoted

FALSE_FACT: Final = "a false fact"
_FAMILIES = {
    **dict.fromkeys((Kind.AT_MOST, Kind.KNOWN_BITS, Kind.FLOAT_CLASS), numbers),
    **dict.fromkeys((Kind.UNIFORM, Kind.CONVERGED, Kind.TRIPS), flow),
    **dict.fromkeys((Kind.ALIGNED, Kind.DISJOINT, Kind.CONTAINS), pointers),
    Kind.SUMMARY: summaries,
}
_OF_FLOATS = (Kind.AT_MOST, Kind.FLOAT_CLASS)
"""These may rest on what the float flags leave open."""
_judged = WeakKeyDictionary[Oracle, dict[bytes, Outcome]]()
"""Other arguments often give the same facts."""


def judge_facts(facts: Facts, oracle: Oracle, target: Target) -> Outcome:
    """`oracle` is that of their shader. Raises `UnsupportedError` if that cannot run."""
    known = _judged.setdefault(oracle, {})
    if facts.words not in known:
        is_of_bits = facts.numbers[0][0] == Kind.BITS_USED
        known[facts.words] = (_by_other_bits if is_of_bits else _by_watching)(facts, oracle, target)
    return replace(known[facts.words], notes=known[facts.words].notes[:])


def _watched(facts: Facts, target: Target) -> Watched:
    watched = Watched(clone(facts.fetch_shader()))
    listed, dialect = facts.about(watched.shader), dialect_of(target)
    if listed[0].kind is Kind.SUMMARY:
        summaries.watch_all(dict(enumerate(listed)), watched, dialect.constants if dialect else {})
    else:
        for watched.place, fact in enumerate(listed):
            _FAMILIES[fact.kind].watch(fact, watched)
    watched.finish()
    return watched


def _by_watching(facts: Facts, oracle: Oracle, target: Target) -> Outcome:
    is_of_floats = any(kind in _OF_FLOATS for kind, *_ in facts.numbers)
    policy = flag_policy(target) if is_of_floats else Policy.BIT_EXACT
    watched, is_tested = _watched(facts, target), False
    for inputs in oracle.batches:
        refutations, was_tested = watched.run(inputs, policy, oracle.fuel)
        is_tested |= was_tested
        if refutations:
            # Later ones often just follow from the first.
            place, failing, _ = refutations[0]
            false = facts.only(place)
            return _refuted(false, inputs.take([int(failing.argmax())]), policy, oracle, target)
    return Outcome(Verdict.OK, compared=True, is_unobserved=not is_tested, facts=facts)


def _refuted(
    false: Facts, inputs: Inputs, policy: Policy, oracle: Oracle, target: Target
) -> Outcome:
    alone = _watched(false, target)

    def still_fails(tried: Inputs) -> Lanes:
        found = (each.inputs for each in alone.run(tried, policy, oracle.fuel)[0])
        return np.asarray(np.any([np.zeros(tried.count, bool), *found], axis=0))

    inputs = simplify_input(inputs, still_fails)
    seen = alone.run(inputs, policy, oracle.fuel)[0][0].seen()
    (fact,) = false.about(false.fetch_shader())
    claim = _FAMILIES[fact.kind].claim_of(fact)
    return _breach(false, claim, seen, Witness(inputs.lane(0), None, policy))


def _breach(false: Facts, claim: str, seen: str, witness: Witness | None) -> Outcome:
    (fact,) = false.about(shader := false.fetch_shader())
    parts = {"subject": fact.subject, "other": fact.other or fact.subject}
    claim = claim.format_map({role: quoted(shader, part) for role, part in parts.items()})
    signature = (
        f"{FALSE_FACT}: {fact.kind.name.lower().replace('_', ' ')}, of {_topic(fact, false)}"
    )
    message = f"it claims that {claim}, but {seen}"
    return Outcome(
        Verdict.CONTRACT, message, signature, compared=True, witness=witness, facts=false
    )


def _topic(fact: Fact, facts: Facts) -> str:
    if fact.kind is Kind.SUMMARY:
        return SUMMARIES[fact.component]
    if fact.kind is not Kind.BITS_USED:
        return name_of(fact.subject)
    users = (i for i in facts.fetch_shader().instructions() if fact.subject in i.srcs)
    return f"an operand of {' and '.join(sorted(set(map(name_of, users))))}"


def _by_other_bits(facts: Facts, oracle: Oracle, target: Target) -> Outcome:
    """With the other bits changed, the shader must do the same."""

    def judged(assumed: Facts) -> Outcome:
        return oracle.judge(with_other_bits(assumed), Policy.BIT_EXACT)

    if not (outcome := judged(facts)).verdict.is_defect:
        return replace(outcome, facts=facts)
    # A value's mask follows from those of its users, so the last is the cause.
    singles = [facts.only(place) for place in reversed(range(len(facts.numbers)))]
    for single in singles:
        if (alone := judged(single)).verdict.is_defect:
            (fact,) = single.about(single.fetch_shader())
            assert isinstance(fact.subject, Instr)
            claim = f"only the bits {fact.first:#x} of {{subject}} are used"
            return _breach(single, claim, "the others change the result", alone.witness)
    return Outcome(Verdict.SUSPECT, "bits that are said to be unused matter together", FALSE_FACT)
