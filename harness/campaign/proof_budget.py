"""Spends a share of a campaign's time on proving checks that concrete inputs passed."""

import time
from typing import Self

from ..check.fact_proofs import can_be_proved, prove_facts
from ..check.oracle import Oracle
from ..check.proof_limits import ProofLimits
from ..check.prover import Prover
from ..check.rules_in_force import flag_policy, policy_after
from ..model.outcome import Outcome
from ..model.target import Target
from ..model.verdict import Verdict

MOST_INSTRUCTIONS = 150

_LIMITS = ProofLimits(seconds=1)
"""Most proofs take milliseconds, and one that does not would take the time of a hundred."""


def prove_passed(prover: Prover, oracle: Oracle, passed: Outcome, target: Target) -> Outcome:
    """Proves a live check's result or facts, which the inputs of `oracle` have accepted."""
    if (after := passed.after) is None:
        return prove_facts(prover, oracle, passed, target)
    oracle = oracle.like(passed.reference) if passed.reference else oracle
    policy = policy_after(passed.chain, target)
    return prover.prove(oracle, after, policy, flag_policy(target), passed.notes).about(passed)


class ProofBudget:
    """Proves checks that passed, for as long as that stays within a share of the time."""

    def __init__(self, target: Target, share: float) -> None:
        self._target = target
        self._share = share
        self._prover = Prover(_LIMITS)
        self._started = time.monotonic()
        self.spent = 0.0

    def prove(self, oracle: Oracle, passed: Outcome) -> Outcome | None:
        """`None` unless the check passed, is small, and there is time for it."""
        has_result = passed.fetch_after or (passed.facts and can_be_proved(passed.facts))
        if not self._share or passed.verdict is not Verdict.OK or not has_result:
            return None
        now = time.monotonic()
        if self.spent >= self._share * (now - self._started):
            return None
        if sum(1 for _ in oracle.shader.instructions()) > MOST_INSTRUCTIONS:
            return None
        proof = prove_passed(self._prover, oracle, passed, self._target)
        self.spent += time.monotonic() - now
        return proof

    def close(self) -> None:
        self._prover.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
