"""Proves or refutes one rule, at each of its sizes. It needs no Mesa."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from ...generators.rules.instance import (
    IllegalSizeError,
    Instance,
    Values,
    instances_of,
)
from ...generators.rules.rule import Rule
from ...generators.rules.samples import input_with, meets_predicates, sample_operands, values_in
from ...interp.concrete.inputs import Input, Inputs
from ...interp.interface import Interface
from ...interp.policy import Policy
from ...interp.symbolic.graph import GaveUpError
from ...interp.terms import Term, all_of, any_of
from ...ir.errors import UnsupportedError
from ...ir.nodes import Instr
from ..check.proofs.argument import WITHIN_BOUNDS
from ..check.proofs.claim import Claim
from ..check.proofs.strategy import Strategy
from ..check.prover import Prover
from ..model.outcome import Outcome
from ..model.verdict import Basis, Verdict
from .reals import RealClaim
from .trial import Trial, has_functions, has_inexact, without_flags

OUT_OF_TIME = "the time ran out"
_REASONS = {
    Basis.REALS: "over the reals, as its search is inexact",
    Basis.SAMPLES: "not proved: it is within its error bounds on the samples tried",
}
_FEW_BOUNDS = "the sides differ in their bits, and too few samples have an error bound"
_NOT_REAL = "the sides were not shown equal over the reals, though samples are within their bounds"
_UNBOUNDED = "the sides differ where the replacement has no error bound"
_SECONDS_FOR_LAWS = 1
"""What follows from them takes milliseconds."""
_EXAMPLES = 6
"""For each size. An earlier rule may take some of them from this one in the real pass."""


@dataclass
class Counterexample:
    """Values of a rule's variables on which its two sides differ."""

    instance: int
    values: Values
    undef: int = 0
    is_gross: bool = False
    """Whether they differ by more than any float flags could allow."""


@dataclass
class Proof:
    """What was shown of one rule, over all its sizes."""

    verdict: Verdict
    """`miscompile` here only means refuted: the real pass has yet to confirm it.
    So it has the counterexamples of a rule that is `unsupported`."""
    reason: str = ""
    proved_at: list[str] = field(default_factory=list)
    refuted_at: list[str] = field(default_factory=list)
    counterexamples: list[Counterexample] = field(default_factory=list)
    basis: Basis | None = None
    """The weakest of any size, if the rule holds at all of them."""
    sampled_at: list[str] = field(default_factory=list)
    is_whole: bool = True
    """Whether no size was left undecided, so that more time would change nothing."""


def prove_rule(
    rule: Rule, controls: int, float_policy: Policy, prover: Prover, deadline: float = math.inf
) -> Proof:
    """A prover that has no time only samples."""
    policy = float_policy if rule.has_floats else Policy.BIT_EXACT
    try:
        instances = instances_of(rule, controls)
    except UnsupportedError as error:
        return Proof(Verdict.UNSUPPORTED, str(error))
    proof = Proof(Verdict.VACUOUS, "it can never match, or its search never has a defined value")
    undecided, bases = None, []
    for number, instance in enumerate(instances):
        if time.monotonic() > deadline:
            undecided = Outcome(Verdict.UNKNOWN, OUT_OF_TIME)
            break
        attempt = _Attempt(instance, number, policy, prover)
        # Sizes come smallest first, so after one that is too hard the rest are only sampled.
        outcome = attempt.decide(may_solve=undecided is None and prover.limits.seconds > 0)
        sizes = instance.describe()
        if attempt.found:
            proof.refuted_at.append(sizes)
            proof.counterexamples += attempt.found
            proof.reason = outcome.message
        elif outcome.basis:
            (proof.sampled_at if outcome.basis is Basis.SAMPLES else proof.proved_at).append(sizes)
            bases.append(outcome.basis)
        elif outcome.verdict is not Verdict.VACUOUS:
            undecided = undecided or outcome
    proof.is_whole = undecided is None or undecided.verdict is not Verdict.UNKNOWN
    if proof.counterexamples and (unread := instances[proof.counterexamples[0].instance].unread):
        reason = f"it is wrong without {unread[0]}, for which we have no meaning"
        return replace(proof, verdict=Verdict.UNSUPPORTED, reason=reason)
    if proof.counterexamples:
        return replace(proof, verdict=Verdict.MISCOMPILE)
    if undecided:
        return replace(proof, verdict=undecided.verdict, reason=undecided.message)
    if not bases:
        return proof
    basis = max(bases, key=list(Basis).index)
    verdict = Verdict.OK if basis is Basis.SAMPLES else Verdict.PROVED
    return replace(proof, verdict=verdict, reason=_REASONS.get(basis, ""), basis=basis)


def _resting_on_the_reals(of_fixed_bytes: Outcome) -> Outcome:
    is_proved = of_fixed_bytes.verdict is Verdict.PROVED
    return replace(of_fixed_bytes, basis=Basis.REALS) if is_proved else of_fixed_bytes


class _Attempt:
    def __init__(self, instance: Instance, number: int, policy: Policy, prover: Prover) -> None:
        self.instance = instance
        self.number = number
        self.policy = policy
        self.prover = prover
        self.found: list[Counterexample] = []
        self.before, self.variables = instance.shader(instance.search)
        self.interface = Interface(self.before)

    def decide(self, may_solve: bool) -> Outcome:
        instance, is_tiered = self.instance, self.policy is not Policy.BIT_EXACT
        samples = sample_operands(instance, self.interface, is_tiered)
        try:
            self.after, _ = instance.shader(instance.replace)
        except IllegalSizeError as error:
            if samples is None:
                return Outcome(Verdict.UNKNOWN, f"{error}, and no sample meets its predicates")
            self._add(samples.lane(0))
            return Outcome(Verdict.INVALID, str(error))
        trial = self._try(samples) if samples else Trial()
        if self.found:
            return Outcome(Verdict.MISCOMPILE)
        if not may_solve:
            return Outcome(Verdict.UNKNOWN, OUT_OF_TIME)
        claim = Claim(self.before, self.after, self.policy, trial.defined > 0, self._premise)
        if is_tiered and (has_functions(self.before) or has_functions(self.after)):
            return self._by_samples(claim, trial)
        if is_tiered and has_inexact(self.before):
            return self._over_the_reals(claim, trial)
        return self._solve(claim, Strategy.decide)

    def _by_samples(self, claim: Claim, trial: Trial) -> Outcome:
        """For roots, powers and the like, of which z3 knows only a few laws."""
        with suppress(GaveUpError):
            seconds = min(self.prover.limits.seconds, _SECONDS_FOR_LAWS)
            if trial.is_telling and RealClaim(self.instance, self.prover.z3, seconds).holds():
                outcome = self._solve(claim, Strategy.decide_fixed_bytes)
                if outcome.verdict is not Verdict.UNKNOWN:
                    return _resting_on_the_reals(outcome)
        if not trial.differing:
            outcome = self._solve(claim, Strategy.decide_bit_for_bit)
            if outcome.verdict is not Verdict.UNKNOWN:
                return outcome
        if not trial.is_telling:
            return Outcome(Verdict.UNKNOWN, _FEW_BOUNDS)
        return Outcome(Verdict.OK, basis=Basis.SAMPLES)

    def _over_the_reals(self, claim: Claim, trial: Trial) -> Outcome:
        prover, reason = self.prover, _NOT_REAL
        try:
            holds, values = RealClaim(self.instance, prover.z3, prover.limits.seconds).decide()
        except GaveUpError as error:
            holds, values, reason = False, None, str(error)
        if holds:
            return _resting_on_the_reals(self._solve(claim, Strategy.decide_fixed_bytes))
        if values and meets_predicates(self.instance, values):
            self._try(self._inputs(input_with(self.instance, values, 0)))
        if self.found:
            return Outcome(Verdict.MISCOMPILE)
        task = Strategy.decide_fixed_bytes if trial.differing else Strategy.decide_bit_for_bit
        # The first only looks for a defect, and so gives no basis.
        outcome = self._solve(claim, task)
        is_settled = outcome.basis or outcome.verdict in (Verdict.MISCOMPILE, Verdict.VACUOUS)
        return outcome if is_settled else Outcome(Verdict.UNKNOWN, reason)

    def _solve(self, claim: Claim, task: Callable[[Strategy], Outcome]) -> Outcome:
        outcome = self.prover.decide(claim, task)
        while outcome.witness:
            given = outcome.witness.input
            # The prover also tries inputs around z3's, which know nothing of the predicates.
            if not meets_predicates(self.instance, values_in(self.instance, given)):
                outcome = Outcome(Verdict.UNKNOWN, WITHIN_BOUNDS)
                break
            if Trial.of(self.before, self.after, self._inputs(given), self.policy).unclear:
                outcome = Outcome(Verdict.UNKNOWN, _UNBOUNDED)
                break
            self._add(given)
            if len(self.found) == _EXAMPLES or not any(
                s.is_fixed for s in self.instance.slots.values()
            ):
                break
            outcome = self.prover.decide(replace(claim, has_result=True), task)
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

    def _inputs(self, given: Input) -> Inputs:
        return Inputs.of(self.interface, [given])

    def _try(self, samples: Inputs) -> Trial:
        trial = Trial.of(self.before, self.after, samples, self.policy)
        if trial.wrong and self.policy is not Policy.BIT_EXACT:
            lax = without_flags(self.before, self.instance.gives_a_float)
            gross = Trial.of(lax, self.after, samples, self.policy)
            self._add_some(samples, gross.wrong, True)
            self._add_the_clearest(samples, gross.wrong, True)
        elif trial.wrong:
            self._add_the_clearest(samples, trial.wrong, False)
        self._add_some(samples, trial.wrong, False)
        return trial

    def _add_the_clearest(self, samples: Inputs, lanes: Sequence[int], is_gross: bool) -> None:
        """Those with finite operands and a defined replacement, which no hardware excuses."""
        instance = self.instance
        defined = set(Trial.of(self.after, self.before, samples, self.policy).wrong)
        inputs = (samples.lane(lane) for lane in lanes if lane in defined)
        for given in islice((i for i in inputs if instance.are_finite(values_in(instance, i))), 2):
            self._add(given, is_gross)

    def _add_some(self, samples: Inputs, lanes: Sequence[int], is_gross: bool) -> None:
        plainest = sorted(lanes, key=np.bitwise_count(samples.data).sum(axis=1).__getitem__)
        # The plainest constants are the likeliest to be taken by an earlier rule.
        for lane in dict.fromkeys([*plainest[:2], *lanes[: _EXAMPLES - 2]]):
            self._add(samples.lane(lane), is_gross)

    def _add(self, given: Input, is_gross: bool = False) -> None:
        values = values_in(self.instance, given)
        self.found.append(Counterexample(self.number, values, given.undef, is_gross))
