"""Proves or refutes one rule, at each of its sizes. It needs no Mesa."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...generators.rules.instance import (
    IllegalSizeError,
    Instance,
    Values,
    instances_of,
)
from ...generators.rules.rule import Rule
from ...generators.rules.samples import sample_operands, values_in
from ...interp.alu import DEFINITIONS
from ...interp.concrete.inputs import Input, Inputs
from ...interp.concrete.refinement import Severity, severities
from ...interp.concrete.run import run_source, run_target
from ...interp.interface import Interface
from ...interp.policy import INDETERMINATE, INEXACT, Policy
from ...interp.terms import Term, all_of, any_of
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Instr
from ..check.prover import Claim, Prover
from ..model.outcome import Outcome
from ..model.verdict import Verdict

NO_ACCURACY = "NIR gives its search no exact value, and the two sides are not alike bit for bit"

_PARTIAL = "but its search is inexact, and so defined only on some small operands"
_EXAMPLES = 6
"""For each size. An earlier rule may take some of them from this one in the real pass."""


@dataclass
class Counterexample:
    """Values of a rule's variables on which its two sides differ."""

    instance: int
    values: Values
    undef: int = 0
    is_inexact: bool = False


@dataclass
class Proof:
    """What was shown of one rule, over all its sizes."""

    verdict: Verdict
    """`miscompile` here only means refuted: the real pass has yet to confirm it."""
    reason: str = ""
    proved_at: list[str] = field(default_factory=list)
    refuted_at: list[str] = field(default_factory=list)
    counterexamples: list[Counterexample] = field(default_factory=list)


def prove_rule(rule: Rule, controls: int, float_policy: Policy, prover: Prover) -> Proof:
    policy = float_policy if rule.has_floats else Policy.BIT_EXACT
    try:
        instances = instances_of(rule, controls)
    except UnsupportedError as error:
        return Proof(Verdict.UNSUPPORTED, str(error))
    proof = Proof(Verdict.VACUOUS, "it can never match, or its search never has a defined value")
    undecided, is_partial = None, False
    for number, instance in enumerate(instances):
        attempt = _Attempt(instance, number, prover)
        # Sizes come smallest first, so after one that is too hard the rest are only sampled.
        outcome = attempt.decide(policy, may_solve=undecided is None)
        sizes = instance.describe()
        if attempt.found:
            proof.refuted_at.append(sizes)
            proof.counterexamples += attempt.found
            proof.reason = outcome.message
        elif outcome.verdict is Verdict.PROVED:
            proof.proved_at.append(sizes)
            is_partial |= attempt.is_inexact
        elif outcome.verdict is not Verdict.VACUOUS:
            undecided = undecided or outcome
    if proof.counterexamples:
        return replace(proof, verdict=Verdict.MISCOMPILE)
    if undecided:
        return replace(proof, verdict=undecided.verdict, reason=undecided.message)
    reason = _PARTIAL * is_partial
    return replace(proof, verdict=Verdict.PROVED, reason=reason) if proof.proved_at else proof


class _Attempt:
    def __init__(self, instance: Instance, number: int, prover: Prover) -> None:
        self.instance = instance
        self.number = number
        self.prover = prover
        self.found: list[Counterexample] = []
        self.is_inexact = False
        self.before, self.variables = instance.shader(instance.search)

    def decide(self, policy: Policy, may_solve: bool) -> Outcome:
        instance, is_tiered = self.instance, policy is not Policy.BIT_EXACT
        samples = sample_operands(instance, Interface(self.before), is_tiered)
        try:
            self.after, _ = instance.shader(instance.replace)
        except IllegalSizeError as error:
            if samples is None:
                return Outcome(Verdict.UNKNOWN, f"{error}, and no sample meets its predicates")
            self._add(samples.lane(0), False)
            return Outcome(Verdict.INVALID, str(error))
        outcome = self._refute(samples, policy, may_solve)
        if outcome.verdict is Verdict.VACUOUS:
            # A value that is not defined may still come out the same.
            outcome = self._refute(samples, Policy.BIT_EXACT, may_solve) if is_tiered else outcome
            if self.found:
                self.found.clear()
                return Outcome(Verdict.UNKNOWN, NO_ACCURACY)
        return outcome

    def _refute(self, samples: Inputs | None, policy: Policy, may_solve: bool) -> Outcome:
        has_result = samples is not None and self._sample(samples, policy)
        if self.found:
            return Outcome(Verdict.MISCOMPILE)
        if not may_solve:
            return Outcome(Verdict.UNKNOWN)
        claim = Claim(self.before, self.after, policy, has_result, self._premise)
        outcome = self.prover.decide(claim)
        while outcome.witness:
            self._add(outcome.witness.input, outcome.verdict is Verdict.SUSPECT)
            if len(self.found) == _EXAMPLES or not any(
                s.is_fixed for s in self.instance.slots.values()
            ):
                break
            outcome = self.prover.decide(replace(claim, has_result=True))
        return Outcome(Verdict.MISCOMPILE) if self.found else outcome

    def _premise(self, value_of: Callable[[Instr], Sequence[Term]]) -> Term:
        """The predicates hold, and the constants are not those of a known counterexample."""
        slots = self.instance.slots
        is_new = all_of(
            any_of(
                term.ne(value)
                for name, values in example.values.items()
                if slots[name].is_fixed
                for term, value in zip(value_of(self.variables[name]), values, strict=True)
            )
            for example in self.found
        )
        return self.instance.premise(lambda name: value_of(self.variables[name])) & is_new

    def _sample(self, samples: Inputs, policy: Policy) -> bool:
        """Whether the search has a defined value on any of them."""
        source = run_source(self.before, samples, policy)
        operations = (i.op for i in self.before.instructions() if isinstance(i, Alu))
        self.is_inexact = policy is not Policy.BIT_EXACT and (
            bool((source.marks & INEXACT).any())
            or any(DEFINITIONS[op.name].is_compound for op in operations)
        )
        levels = severities(source, run_target(self.after, source))
        worst = np.flatnonzero(levels == max(levels.max(), Severity.SUSPECT))
        plainest = worst[
            np.argsort(np.bitwise_count(samples.data[worst]).sum(axis=1), kind="stable")
        ]
        # The plainest constants are the likeliest to be taken by an earlier rule.
        for lane in dict.fromkeys([*plainest[:2], *worst[: _EXAMPLES - 2]]):
            self._add(samples.lane(int(lane)), levels[lane] == Severity.SUSPECT)
        return bool((source.written() & (source.marks & INDETERMINATE == 0)).any())

    def _add(self, given: Input, is_inexact: bool) -> None:
        values = values_in(self.instance, given)
        self.found.append(Counterexample(self.number, values, given.undef, bool(is_inexact)))
