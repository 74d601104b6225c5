"""Decides one claim, by trying the arguments for it from the cheapest on."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from ....interp.policy import Policy
from ....interp.symbolic.graph import GaveUpError
from ....interp.symbolic.reading import Reading
from ....interp.symbolic.refinement import Comparison, has_ordinary_floats
from ....interp.symbolic.solver_process import SolverProcess
from ....ir.flags import AluFlag
from ...model.outcome import Outcome
from ...model.verdict import Basis, Verdict
from ..proof_limits import ProofLimits
from ..rules_in_force import liberties_under
from .argument import Argument
from .claim import Claim

OVER_THE_REALS = ", over the reals: inexact float arithmetic may round or overflow otherwise"
LOST_FLAG = "the result lacks a float flag of the source, and that may matter on some input"
_NOT_REAL = "the results were not shown equal over the reals"


def holds(outcome: Outcome) -> bool:
    return outcome.verdict in (Verdict.PROVED, Verdict.BOUNDED)


def _or_unknown(attempt: Callable[[], Outcome]) -> Outcome:
    try:
        return attempt()
    except GaveUpError as reason:
        return Outcome(Verdict.UNKNOWN, str(reason))


class Strategy:
    """All the arguments for one claim. They share its time."""

    def __init__(self, claim: Claim, limits: ProofLimits, process: SolverProcess) -> None:
        self._claim = claim
        self._unroll = limits.unroll
        self._deadline = time.monotonic() + limits.seconds
        self._process = process
        self._reading = Reading()

    def _argument(self, reading: Reading, claim: Claim | None = None) -> Argument:
        return Argument(claim or self._claim, reading, self._unroll, self._deadline, self._process)

    @cached_property
    def ieee(self) -> Argument:
        return self._argument(self._reading)

    def decide(self) -> Outcome:
        outcome = self._first_answer()
        if outcome.verdict is Verdict.UNKNOWN and self._has_undefs_to_resolve:
            outcome = self._with_undefs_resolved(outcome)
        if outcome.verdict is Verdict.UNKNOWN and self._claim.policy is not Policy.BIT_EXACT:
            outcome = self._look_further(outcome)
        return self._with_flags_kept(outcome) if holds(outcome) else outcome

    def decide_bit_for_bit(self) -> Outcome:
        return self._bit_for_bit(self._exact_first)

    def decide_fixed_bytes(self) -> Outcome:
        """Only for the bytes that have one right value. The caller must argue for the others."""
        ieee = self.ieee
        return ieee.conclude(lambda comparison: ieee.rule_out(comparison.is_wrong))

    @property
    def _has_undefs_to_resolve(self) -> bool:
        return self.ieee.needs_undefs and self.ieee.source.state.has_undefs

    def _with_undefs_resolved(self, so_far: Outcome) -> Outcome:
        """A source may give an undef any bits, so one more choice of them may do."""
        self._reading = replace(self._reading, resolves_undefs=True)
        self.ieee = self._argument(self._reading)
        outcome = self._first_answer()
        return so_far if outcome.verdict is Verdict.UNKNOWN else outcome

    def _first_answer(self) -> Outcome:
        for outcome in self._answers():
            if outcome.verdict is not Verdict.UNKNOWN:
                break
        return outcome

    def _answers(self) -> Iterator[Outcome]:
        ieee = self.ieee
        if not ieee.source.floats.has_inexact:
            yield _or_unknown(self.decide_bit_for_bit)
            return
        yield _or_unknown(lambda: self._bit_for_bit(self._at_a_glance))
        yield (real := _or_unknown(self._over_the_reals))
        yield _or_unknown(lambda: ieee.try_each_way(0.4) or real)
        bits = _or_unknown(lambda: self._bit_for_bit(lambda c: ieee.rule_out(c.differs, 0.4)))
        if bits.verdict is Verdict.UNKNOWN:
            reasons = dict.fromkeys((real.message, bits.message))
            bits.message = f"inexact floats were left open: {'; '.join(reasons)}"
        yield bits

    def _at_a_glance(self, comparison: Comparison) -> Outcome | None:
        is_equal = self.ieee.is_plainly_false(comparison.differs, 0.25)
        return None if is_equal else Outcome(Verdict.UNKNOWN)

    def _exact_first(self, comparison: Comparison) -> Outcome | None:
        """z3's first difference may be one that NIR allows, while another is not."""
        outcome = self.ieee.rule_out(comparison.differs)
        if outcome and not outcome.signature and comparison.is_wrong is not comparison.differs:
            return self.ieee.rule_out(comparison.is_wrong) or outcome
        return outcome

    def _bit_for_bit(self, search: Callable[[Comparison], Outcome | None]) -> Outcome:
        if holds(outcome := self.ieee.conclude(search)):
            outcome.basis = Basis.IDENTICAL if self.ieee.comparison.is_identical else Basis.BITS
        return outcome

    def _over_the_reals(self) -> Outcome:
        """What may vary is equal over the reals, and all else bit for bit."""
        ieee, reals = self.ieee, self._argument(replace(self._reading, over_the_reals=True))
        varying = reals.conclude(
            lambda c: reals.rule_out_cheaply(c.differs_where_it_may_vary(), 0.4, _NOT_REAL)
        )
        if not holds(varying):
            # Only IEEE's run can show that the source defines nothing.
            is_final = varying.verdict is not Verdict.VACUOUS
            return varying if is_final else Outcome(Verdict.UNKNOWN, _NOT_REAL)
        if not holds(fixed := ieee.conclude(lambda c: ieee.rule_out(c.is_wrong, 0.7))):
            return fixed
        weaker = varying if varying.verdict is Verdict.BOUNDED else fixed
        return replace(weaker, message=weaker.message + OVER_THE_REALS, basis=Basis.REALS)

    def _look_further(self, so_far: Outcome) -> Outcome:
        """For a difference that no rounding explains: in an exact value, or a large one."""
        ieee = self.ieee

        def gross() -> Outcome:
            wide = ieee.comparison.differs_widely()
            goal = ieee.graph(wide & has_ordinary_floats(ieee.graph, wide))
            guessed = ieee.rule_out_cheaply(goal, 0.3, "") or so_far
            return guessed if guessed.signature else ieee.rule_out(goal) or so_far

        for search in (lambda: ieee.rule_out(ieee.comparison.is_wrong, 0.3) or so_far, gross):
            if (outcome := _or_unknown(search)).signature:
                return outcome
        return so_far

    def _with_flags_kept(self, proof: Outcome) -> Outcome:
        """A run ignores a target's flags, so it runs again at the worst that they allow."""
        policy = self._claim.flag_policy or Policy.BIT_EXACT
        lost = self.ieee.source.floats.lost_flags
        if (
            policy is not Policy.BIT_EXACT
            and lost & AluFlag.EXACT
            and not lost & AluFlag.NO_CONTRACT
        ):
            # No op can show by itself that it may now be regrouped.
            return Outcome(Verdict.UNKNOWN, LOST_FLAG)
        liberties = lost & liberties_under(policy)
        if policy is Policy.BIT_EXACT or not liberties:
            return proof
        reading = replace(self._reading, liberties=liberties)
        worst = self._argument(reading, replace(self._claim, policy=policy))
        may_matter = worst.can_happen(worst.longest_comparison.is_wrong)
        return Outcome(Verdict.UNKNOWN, LOST_FLAG) if may_matter else proof
