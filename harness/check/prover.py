"""Decides with z3 whether one shader refines another on all inputs.

Nothing that z3 finds is reported until the interpreter has replayed it.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from ...generators.inputs.drawn import inputs_near
from ...interp.concrete.inputs import UNDEF_ONES, Input, Inputs
from ...interp.concrete.run import DEFAULT_FUEL, drop_reasons
from ...interp.interface import Interface
from ...interp.policy import Policy
from ...interp.symbolic.counterexample import input_of
from ...interp.symbolic.graph import GaveUpError, Graph
from ...interp.symbolic.minimiser import Minimiser
from ...interp.symbolic.nodes import Node
from ...interp.symbolic.refinement import Comparison, defines_something
from ...interp.symbolic.run import SymbolicRun
from ...interp.symbolic.solver import Model, Solver, script
from ...interp.symbolic.world import World
from ...interp.symbolic.z3_process import Z3Process
from ...interp.terms import TRUE, Term
from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.nodes import Instr, Shader
from ..model.outcome import Outcome
from ..model.verdict import Verdict
from .oracle import Oracle
from .proof_limits import ProofLimits

_log = logging.getLogger(__name__)

_TIERED = (
    "float results count only where their flags define them, "
    "which for inexact arithmetic is on small operands that need no rounding"
)
_LEAST_SECONDS_TO_MINIMISE = 1.0
_UNDEF_SEEDS = 62
_INPUTS_PAST_THE_BOUND = 64
_BYTES_IN_A_REPLAY = 16 << 20

_Result = TypeVar("_Result")

Premise = Callable[[Callable[[Instr], list[Node]]], Term]
"""From a way to look up the source's values, the condition under which a claim is made."""


@dataclass(frozen=True)
class Claim:
    """What is to be proved: that `after` refines `before`, wherever the premise holds."""

    before: Shader
    after: Shader
    policy: Policy
    has_result: bool = False
    """Whether some input is known on which the source stores a defined value, or none at all."""
    premise: Premise = lambda _: TRUE
    fuel: int = DEFAULT_FUEL


class Prover:
    """Decides claims, one at a time, with a z3 process that it keeps between them."""

    def __init__(self, limits: ProofLimits) -> None:
        self.limits = limits
        self._process = Z3Process(limits.memory_mib)
        self._searches: list[Node] | None = None

    def _attempt(self, claim: Claim, task: Callable[["_Proof"], _Result]) -> _Result | Outcome:
        try:
            return task(_Proof(claim, self.limits, self._process, self._searches))
        except GaveUpError as reason:
            return Outcome(Verdict.UNKNOWN, str(reason))
        except RecursionError:
            return Outcome(Verdict.UNKNOWN, "the formula is nested too deep")
        except UnsupportedError as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))

    def decide(self, claim: Claim) -> Outcome:
        started = time.monotonic()
        outcome = self._attempt(claim, _Proof.decide)
        _log.debug(
            "%s after %.3f s: %s", outcome.verdict, time.monotonic() - started, outcome.message
        )
        return outcome

    def prove(self, oracle: Oracle, after: Shader, policy: Policy) -> Outcome:
        """As `Oracle.judge`, for all inputs. One of the oracle's must give a defined run."""
        policy = oracle.effective(policy)
        claim = Claim(oracle.shader, after, policy, not oracle.is_blind(policy), fuel=oracle.fuel)
        outcome = self.decide(claim)
        if outcome.verdict is Verdict.VACUOUS:
            # The float tiers define nothing, so only equal bits pass, and others are suspect.
            outcome = self.decide(replace(claim, policy=Policy.BIT_EXACT, has_result=True))
            if outcome.witness:
                outcome = _replay(claim, outcome.witness.input, 1)
        elif policy is not Policy.BIT_EXACT and not outcome.verdict.exit_code:
            outcome.notes.append(_TIERED)
        return outcome

    def defined_input(self, shader: Shader, fuel: int) -> Input | Outcome | None:
        """One on which `shader` has a run within the bound, or why that is not known."""
        return self._attempt(Claim(shader, shader, Policy.BIT_EXACT, fuel=fuel), _Proof.some_input)

    def query(self, oracle: Oracle, after: Shader, policy: Policy) -> str | Outcome:
        """The last search for a counterexample that `prove` makes, or why it makes none."""
        self._searches = searches = list[Node]()
        outcome = self.prove(oracle, after, policy)
        self._searches = None
        meaning = "; unsat: the shaders do not differ on any run within the bounds\n"
        return meaning + script(searches[-1]) if searches else outcome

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
    inputs = Inputs.of(interface, [replace(given, undef=seed % 2**64) for seed in seeds])
    oracle = Oracle.on(claim.before, inputs, claim.fuel)
    outcome = oracle.judge(claim.after, claim.policy)
    if outcome.verdict is Verdict.VACUOUS:
        outcome.message = next(iter(drop_reasons(oracle.runs.values())))
    return outcome


class _Proof:
    def __init__(
        self, claim: Claim, limits: ProofLimits, process: Z3Process, searches: list[Node] | None
    ) -> None:
        self.claim = claim
        self.searches = [] if searches is None else searches
        self.unroll = limits.unroll
        self.deadline = time.monotonic() + limits.seconds
        self.graph = graph = Graph(self.deadline)
        self.bounds: list[str] = []
        self.solver = Solver(process, graph)
        self.world = World(graph, claim.before)
        self.source = SymbolicRun(self.world, claim.before, claim.policy, self.unroll, claim.fuel)
        state = self.source.state
        (self.is_defined,) = graph.all([claim.premise(state.bits) & ~state.stopped])
        self.is_covered = graph(self.is_defined & ~state.beyond)
        """When the source has a defined run that ends within the bound."""

    def _happens(self, goal: Term) -> bool:
        """Whether some defined run meets `goal`. A claim about none would be no proof."""
        return self.solver.find(self.graph(self.is_defined & goal), self.deadline) is not None

    def _find_input(self, goal: Term) -> tuple[Input, Model] | None:
        started, node = time.monotonic(), self.graph(goal)
        if (model := self.solver.solve(node, self.deadline, self.world.watched)) is None:
            return None
        seconds = max(_LEAST_SECONDS_TO_MINIMISE, 4 * (time.monotonic() - started))
        seconds = min(seconds, self.deadline - time.monotonic())
        model = Minimiser(self.world, self.solver, node, model).minimise(seconds)
        try:
            return input_of(model, self.world, self.claim.before, self.claim.fuel), model
        except UnsupportedError:
            raise
        except NirfuzzError as error:
            raise GaveUpError(f"z3 found an input that cannot be replayed: {error}") from error

    def _target(self, unroll: int) -> SymbolicRun:
        after, fuel = self.claim.after, 2 * self.claim.fuel
        return SymbolicRun(self.world, after, Policy.TARGET, unroll, fuel, self.source)

    def some_input(self) -> Input | None:
        found = self._find_input(self.is_covered)
        return found[0] if found else None

    def decide(self) -> Outcome:
        claim, beyond = self.claim, self.source.state.beyond
        # A pass that peels or rotates a loop changes its count a little.
        for unroll in (self.unroll, 2 * self.unroll + 2):
            target = self._target(unroll)
            if failure := self._counterexample(Comparison(self.source, target)):
                return failure
            overrun = self._find_input(self.is_covered & target.state.beyond)
            if overrun is None:
                break
            if (outcome := _replay(claim, overrun[0], UNDEF_ONES + 1)).signature:
                return outcome
        if not claim.has_result and not self._happens(defines_something(self.source) | beyond):
            return Outcome(Verdict.VACUOUS, "the source defines nothing")
        self.bounds = [*self.source.state.bounds | (target.state.bounds if overrun else {})]
        ends = self.graph(~beyond & ~target.state.beyond)
        if ends is not self.graph.true and not self._happens(ends):
            raise GaveUpError(
                f"there is no run in which {' and '.join(self.bounds)}; raise --unroll or --fuel"
            )
        try:
            past = self._find_input(self.is_defined & beyond) or overrun
        except GaveUpError as reason:
            return self._bounded(f"no input past the bound was tried: {reason}")
        if past is None:
            return Outcome(Verdict.PROVED, "it holds for all inputs", compared=True)
        return self._try_past_the_bound(past[0])

    def _counterexample(self, comparison: Comparison) -> Outcome | None:
        self.searches.append(self.graph(self.is_covered & comparison.differs))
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

    def _bounded(self, note: str) -> Outcome:
        message = f"it holds for all runs in which {' and '.join(self.bounds)}"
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
        if outcome.verdict is Verdict.UNKNOWN or outcome.notes:
            return self._bounded(f"past the bound, {'; '.join(outcome.notes) or outcome.message}")
        others = int(run.finished.sum()) - 1
        return self._bounded(f"no difference on an input past the bound, or on {others} near it")
