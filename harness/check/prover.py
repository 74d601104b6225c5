"""Decides with a solver whether one shader refines another on all inputs.

Nothing that it finds is reported until the interpreter has replayed it.
"""

import logging
import time
from collections.abc import Callable, Iterable
from typing import Self, TypeVar

from ...interp.concrete.inputs import Input
from ...interp.lowering import to_core
from ...interp.policy import Policy
from ...interp.symbolic.graph import GaveUpError
from ...interp.symbolic.solver import script
from ...interp.symbolic.solvers import Z3Process, solver_for_bits
from ...ir.errors import UnsupportedError
from ...ir.nodes import Shader
from ..model.outcome import Outcome
from ..model.verdict import Verdict
from .oracle import Oracle
from .proof_limits import ProofLimits
from .proofs.claim import Claim
from .proofs.scope import limits_on, with_notes
from .proofs.strategy import Strategy

_log = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class Prover:
    """Decides claims, one at a time, with solvers that it keeps between them."""

    def __init__(self, limits: ProofLimits) -> None:
        self.limits = limits
        self.process = solver_for_bits()(limits.memory_mib)
        self.z3 = Z3Process(limits.memory_mib)
        """For real arithmetic."""

    def _attempt(self, claim: Claim, task: Callable[[Strategy], _Result]) -> _Result | Outcome:
        try:
            return task(Strategy(claim, self.limits, self.process))
        except GaveUpError as reason:
            return Outcome(Verdict.UNKNOWN, str(reason))
        except RecursionError:
            return Outcome(Verdict.UNKNOWN, "the formula is nested too deep")
        except UnsupportedError as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))

    def decide(
        self, claim: Claim, task: Callable[[Strategy], Outcome] = Strategy.decide
    ) -> Outcome:
        started = time.monotonic()
        outcome = self._attempt(claim, task)
        _log.debug(
            "%s after %.3f s: %s", outcome.verdict, time.monotonic() - started, outcome.message
        )
        return outcome

    def prove(
        self,
        oracle: Oracle,
        after: Shader,
        policy: Policy,
        flag_policy: Policy | None = None,
        notes: Iterable[str] = (),
    ) -> Outcome:
        """As `Oracle.judge`, for all inputs. `notes` are those of the check that went before."""
        proof = self.decide(_claim(oracle, after, policy, flag_policy))
        return with_notes(
            proof, [*notes, *oracle.blind_spots(), *limits_on(to_core(oracle.shader))]
        )

    def defined_input(self, shader: Shader, fuel: int) -> Input | Outcome | None:
        """One on which `shader` has a run within the bound, or why that is not known."""
        claim = Claim(shader, shader, Policy.BIT_EXACT, fuel=fuel)
        return self._attempt(claim, lambda strategy: strategy.ieee.some_input())

    def query(self, oracle: Oracle, after: Shader, policy: Policy) -> str | Outcome:
        """The search for a difference under IEEE arithmetic, or why there is none."""

        def search(strategy: Strategy) -> str:
            ieee = strategy.ieee
            meaning = "; unsat: the shaders do not differ on any run within the bounds\n"
            return meaning + script(ieee.graph(ieee.is_covered & ieee.longest_comparison.differs))

        return self._attempt(_claim(oracle, after, policy, None), search)

    def close(self) -> None:
        self.process.close()
        self.z3.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _claim(oracle: Oracle, after: Shader, policy: Policy, flag_policy: Policy | None) -> Claim:
    policy = oracle.effective(policy)
    has_result = oracle.observes(policy)
    return Claim(
        oracle.shader, after, policy, has_result, fuel=oracle.fuel, flag_policy=flag_policy
    )
