"""Decides facts for all inputs, with z3."""

from dataclasses import replace

from ...interp.policy import Policy
from ...ir.errors import UnsupportedError
from ..model.facts import Facts, Kind
from ..model.outcome import Outcome
from ..model.target import Target
from ..model.verdict import Verdict
from .facts.assuming import OF_ONE_VALUE, as_a_pair, with_other_bits
from .facts.judging import judge_facts
from .oracle import Oracle
from .prover import Prover

_HOLD = "every fact holds, on all inputs"


def can_be_proved(facts: Facts) -> bool:
    return all(kind in (*OF_ONE_VALUE, Kind.BITS_USED) for kind, *_ in facts.numbers)


def prove_facts(prover: Prover, oracle: Oracle, passed: Outcome, target: Target) -> Outcome:
    """For an analysis whose facts the runs have not refuted. A run confirms what z3 finds."""
    facts = passed.facts
    assert facts
    kinds = {Kind(kind) for kind, *_ in facts.numbers}
    oracle = oracle.like(passed.reference) if passed.reference else oracle
    if kinds == {Kind.BITS_USED}:
        source, assuming = oracle, with_other_bits(facts)
    elif kinds.issubset(OF_ONE_VALUE):
        plain, assuming = as_a_pair(facts)
        source = oracle.like(plain)
    else:
        return Outcome(Verdict.UNKNOWN, "such facts are only tested on runs").about(passed)
    try:
        proof = prover.prove(source, assuming, Policy.BIT_EXACT, notes=passed.notes)
    except UnsupportedError as error:
        return Outcome(Verdict.UNSUPPORTED, str(error)).about(passed)
    if proof.witness:
        again = judge_facts(facts, oracle.like(oracle.shader, [proof.witness.input]), target)
        doubt = Outcome(Verdict.UNKNOWN, "a fact fails only where the float flags leave it open")
        proof = replace(again, reference=passed.reference) if again.verdict.is_defect else doubt
    elif proof.verdict is Verdict.PROVED:
        proof.message = _HOLD
    return replace(proof.about(passed), facts=proof.facts or facts)
