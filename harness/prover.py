"""Decides with z3 whether one shader refines another on all inputs.

Nothing that z3 finds is reported until the interpreter has replayed it.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final, Self

from ..generators.inputs import inputs_near
from ..interp.inputs import UNDEF_ONES, Input, Inputs
from ..interp.interface import Interface
from ..interp.policy import Policy
from ..interp.run import DEFAULT_FUEL, drop_reasons
from ..interp.symbolic.counterexample import input_of
from ..interp.symbolic.graph import GaveUpError, Graph
from ..interp.symbolic.minimiser import Minimiser
from ..interp.symbolic.nodes import Node
from ..interp.symbolic.refinement import Comparison, defines_something
from ..interp.symbolic.run import SymbolicRun
from ..interp.symbolic.solver import Model, Solver, script
from ..interp.symbolic.world import World
from ..interp.symbolic.z3_process import Z3Process
from ..interp.terms import TRUE, Term
from ..ir.errors import NirfuzzError, UnsupportedError
from ..ir.nodes import Instr, Shader
from .oracle import Oracle
from .outcome import Outcome
from .proof_limits import ProofLimits
from .verdict import Verdict

NOTHING_DEFINED: Final = "the float flags define nothing that the source stores"

_LEAST_SECONDS_TO_MINIMISE = 1.0
_UNDEF_SEEDS = 62
_INPUTS_PAST_THE_BOUND = 64
_BYTES_IN_A_REPLAY = 16 << 20

Premise = Callable[[Callable[[Instr], list[Node]]], Term]
"""From a way to look up the source's values, the condition under which a claim is made."""


@dataclass(frozen=True)
class Claim:
    before: Shader
    after: Shader
    policy: Policy
    has_run: bool = False
    """Whether some input is known to give the source a run that defines something."""
    premise: Premise = lambda _: TRUE
    fuel: int = DEFAULT_FUEL


class Prover:
    def __init__(self, limits: ProofLimits) -> None:
        self.limits = limits
        self._process = Z3Process(limits.memory_mib)

    def decide(self, claim: Claim, on_query: Callable[[str], object] | None = None) -> Outcome:
        """`on_query` gets the search for a counterexample, as SMT-LIB."""
        try:
            return _Proof(claim, self.limits, Solver(self._process), on_query).decide()
        except GaveUpError as reason:
            return Outcome(Verdict.UNKNOWN, str(reason))
        except UnsupportedError as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))

    def prove(
        self,
        oracle: Oracle,
        after: Shader,
        policy: Policy,
        has_run: bool = True,
        on_query: Callable[[str], object] | None = None,
    ) -> Outcome:
        """As `Oracle.judge`, for all inputs. `has_run` is whether the oracle has a defined one."""
        policy = oracle.effective(policy)
        has_result = has_run and not oracle.is_blind(policy)
        claim = Claim(oracle.shader, after, policy, has_result, fuel=oracle.fuel)
        outcome = self.decide(claim, on_query)
        if outcome.message == NOTHING_DEFINED:
            outcome = self.decide(
                replace(claim, policy=Policy.BIT_EXACT, has_run=has_run), on_query
            )
            if outcome.witness:
                outcome = _replay(claim, outcome.witness.input, 1)
        return outcome

    def close(self) -> None:
        self._process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _fitting(count: int, interface: Interface) -> int:
    return max(2, min(count, _BYTES_IN_A_REPLAY // (interface.size + 1)))


def _replay(claim: Claim, given: Input, undefs: int) -> Outcome:
    """Tries `given`, with that many choices of the target's undefined bits."""
    interface = Interface(claim.before, given.sizes)
    seeds = range(given.undef, given.undef + min(undefs, _fitting(undefs, interface)))
    inputs = Inputs.of(interface, [replace(given, undef=seed) for seed in seeds])
    oracle = Oracle.on(claim.before, inputs, claim.fuel)
    outcome = oracle.judge(claim.after, claim.policy)
    if outcome.verdict is Verdict.VACUOUS:
        outcome.message = next(iter(drop_reasons(oracle.runs.values())))
    return outcome


class _Proof:
    def __init__(
        self,
        claim: Claim,
        limits: ProofLimits,
        solver: Solver,
        on_query: Callable[[str], object] | None,
    ) -> None:
        self.claim = claim
        self.unroll = limits.unroll
        self.solver = solver
        self.on_query = on_query
        self.deadline = time.monotonic() + limits.seconds
        self.graph = graph = Graph(self.deadline)
        self.world = World(graph, claim.before)
        self.source = SymbolicRun(self.world, claim.before, claim.policy, self.unroll, claim.fuel)
        state = self.source.state
        (self.is_defined,) = graph.all([claim.premise(state.bits) & ~state.stopped])
        self.is_covered = graph(self.is_defined & ~state.beyond)
        """When the source has a defined run that ends within the bound."""

    def _solve(self, goal: Term) -> Model | None:
        return self.solver.solve(self.graph(goal), self.deadline, self.world.watched)

    def _find_input(self, goal: Term) -> tuple[Input, Model] | None:
        started = time.monotonic()
        if (model := self._solve(goal)) is None:
            return None
        seconds = max(_LEAST_SECONDS_TO_MINIMISE, 4 * (time.monotonic() - started))
        seconds = min(seconds, self.deadline - time.monotonic())
        model = Minimiser(self.world, self.solver, self.graph(goal), model).minimise(seconds)
        try:
            return input_of(model, self.world, self.claim.before, self.claim.fuel), model
        except UnsupportedError:
            raise
        except NirfuzzError as error:
            raise GaveUpError(f"z3 found an input that cannot be replayed: {error}") from error

    def decide(self) -> Outcome:
        claim, beyond = self.claim, self.source.state.beyond
        # A pass that peels or rotates a loop changes its count a little.
        for unroll in (self.unroll, 2 * self.unroll + 2):
            fuel = 2 * claim.fuel
            target = SymbolicRun(self.world, claim.after, Policy.TARGET, unroll, fuel, self.source)
            if failure := self._counterexample(Comparison(self.source, target)):
                return failure
            overrun = self._find_input(self.is_covered & target.state.beyond)
            if overrun is None:
                break
            if (outcome := _replay(claim, overrun[0], UNDEF_ONES + 1)).signature:
                return outcome
        if vacuous := self._vacuity(target.state.beyond):
            return vacuous
        try:
            past = self._find_input(self.is_defined & beyond) or overrun
        except GaveUpError:
            return self._bounded("z3 could not tell in time whether any run goes past the bound")
        if past is None:
            return Outcome(Verdict.PROVED, "it holds for all inputs", compared=True)
        return self._try_past_the_bound(past[0])

    def _counterexample(self, comparison: Comparison) -> Outcome | None:
        if self.on_query:
            self.on_query(script(self.graph(self.is_covered & comparison.differs)))
        outcome = self._refute(comparison.differs)
        if (
            outcome
            and not outcome.verdict.is_defect
            and comparison.is_wrong is not comparison.differs
        ):
            # The first difference may be one that inexact floats excuse, while another is not.
            try:
                return self._refute(comparison.is_wrong) or outcome
            except GaveUpError:
                outcome.notes.append("z3 could not tell in time whether exact values differ too")
        return outcome

    def _refute(self, fails: Node) -> Outcome | None:
        if (found := self._find_input(self.is_covered & fails)) is None:
            return None
        given, model = found
        junk = set(self.world.junk.values())
        has_junk = any(node.detail in junk for node in model)
        outcome = _replay(self.claim, given, _UNDEF_SEEDS if has_junk else 1)
        if outcome.signature:
            return outcome
        if outcome.verdict is Verdict.VACUOUS:
            reason = f"the interpreter drops its run, as {outcome.message}"
        elif self.world.invocations > 1:
            reason = "it assumes too much of what the workgroup's other invocations may do"
        elif any(node.op == "libm" for node in model):
            reason = "z3 does not know the values of sin, cos, exp2, log2 and pow"
        elif any(value for node, value in model.items() if node.detail in junk):
            reason = "it needs undefined values to be particular bits"
        else:
            reason = "it needs a dispatch size or an overlap that the interpreter cannot set up"
        return Outcome(Verdict.UNKNOWN, f"z3 found a counterexample that does not replay: {reason}")

    def _vacuity(self, target_is_beyond: Node) -> Outcome | None:
        """A claim about no run at all is no proof."""
        claim, beyond = self.claim, self.graph(self.source.state.beyond | target_is_beyond)
        if not claim.has_run:
            is_tiered = claim.policy is not Policy.BIT_EXACT
            defines = defines_something(self.source) if is_tiered else TRUE
            found = self._find_input(self.is_defined & (defines | beyond))
            if found is None:
                reason = NOTHING_DEFINED if is_tiered else "no input gives the source a defined run"
                return Outcome(Verdict.VACUOUS, reason)
            if (outcome := _replay(claim, found[0], 1)).verdict is Verdict.VACUOUS:
                message = f"no input gave the source a defined run: {outcome.message}"
                return Outcome(Verdict.VACUOUS, message)
        if not beyond.is_zero and self._solve(self.is_defined & ~beyond) is None:
            raise GaveUpError(f"no run ends within the bound of {self.unroll}; raise --unroll")
        return None

    def _bounded(self, note: str) -> Outcome:
        message = f"it holds for all runs in which no loop repeats over {self.unroll} times"
        return Outcome(Verdict.BOUNDED, message, compared=True, notes=[note])

    def _try_past_the_bound(self, given: Input) -> Outcome:
        claim = self.claim
        count = _fitting(_INPUTS_PAST_THE_BOUND, Interface(claim.before, given.sizes))
        oracle = Oracle.on(claim.before, inputs_near(given, claim.before, count), claim.fuel)
        if (outcome := oracle.judge(claim.after, claim.policy)).signature:
            return outcome
        run = next(iter(oracle.runs.values()))
        if reason := run.stop_reason(0):
            return self._bounded(f"z3's input that goes past the bound was dropped: {reason}")
        others = int(run.finished.sum()) - 1
        return self._bounded(f"no difference on an input past the bound, or on {others} near it")
