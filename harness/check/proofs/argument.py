"""One argument for a claim: both shaders run under one reading, and a solver compares them."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from ....interp.concrete.inputs import UNDEF_ONES, Input
from ....interp.policy import Policy
from ....interp.symbolic.counterexample import input_of
from ....interp.symbolic.graph import GaveUpError, Graph
from ....interp.symbolic.minimiser import Minimiser
from ....interp.symbolic.nodes import FLOAT_STEPS, Node, operands_first
from ....interp.symbolic.reading import Reading
from ....interp.symbolic.refinement import Comparison, defines_something
from ....interp.symbolic.run import SymbolicRun
from ....interp.symbolic.solver import Model, Solver
from ....interp.symbolic.solver_process import SolverProcess
from ....interp.symbolic.world import World
from ....interp.terms import Term
from ....ir.errors import NirfuzzError, UnsupportedError
from ....ir.nodes import Intrinsic
from ...model.outcome import Outcome
from ...model.verdict import Verdict
from .claim import Claim
from .replay import replay, replay_around, replay_past_the_bound

Search: TypeAlias = Callable[[Comparison], Outcome | None]
"""Gives `None` if it shows that there is no difference."""

HOLDS = "it holds for all inputs"
NO_REPLAY = "the solver found a counterexample that does not replay"
WITHIN_BOUNDS = "floats differ, though by no more than their error bounds where they have any"

_LEAST_SECONDS_TO_MINIMISE = 1.0
_UNDEF_SEEDS = 62
_MOST_CONDITIONS = 8


class Argument:
    """The source's symbolic run under one reading, and what a solver is asked of it."""

    def __init__(
        self, claim: Claim, reading: Reading, unroll: int, deadline: float, process: SolverProcess
    ) -> None:
        self.claim = claim
        self.graph = graph = Graph(deadline)
        names = {i.op.name for side in (claim.before, claim.after) for i in side.every(Intrinsic)}
        self.world = World(graph, claim.before, reading, "load_workgroup_index" in names)
        self.source = SymbolicRun(self.world, claim.before, claim.policy, unroll, claim.fuel)
        self.needs_undefs = False
        """Whether a difference that did not replay involves undefined bits."""
        self._unroll, self._deadline = unroll, deadline
        # A pass that peels or rotates a loop changes its count a little.
        self._longer = 2 * unroll + 2
        self._solver = Solver(process, graph)
        self._targets: dict[int, tuple[SymbolicRun, Comparison]] = {}
        state = self.source.state
        (self._is_defined,) = graph.all([claim.premise(state.bits) & ~state.stopped])
        self.is_covered = graph(self._is_defined & ~state.beyond)
        """When the source has a defined run that ends within the bound."""

    def _until(self, share: float) -> float:
        now = time.monotonic()
        return now + share * (self._deadline - now)

    def _happens(self, goal: Term) -> bool:
        """Whether some defined run meets `goal`. A claim about none would be no proof."""
        return self._solver.find(self.graph(self._is_defined & goal), self._deadline) is not None

    def _input_from(self, goal: Node, model: Model, seconds: float, is_guess: bool) -> Input:
        seconds = min(seconds, self._deadline - time.monotonic())
        model |= Minimiser(self.world, self._solver, goal, model).minimise(seconds, is_guess)
        try:
            return input_of(model, self.world, self.claim.before, self.claim.fuel)
        except UnsupportedError:
            raise
        except NirfuzzError as error:
            raise GaveUpError(
                f"the solver found an input that cannot be replayed: {error}"
            ) from error

    def _find_input(self, goal: Term, share: float = 1) -> tuple[Input, Model] | None:
        started, node = time.monotonic(), self.graph(goal)
        if (model := self._solver.solve(node, self._until(share), self.world.watched)) is None:
            return None
        seconds = max(_LEAST_SECONDS_TO_MINIMISE, 4 * (time.monotonic() - started))
        if share < 1:
            seconds = min(seconds, self._until(share) - time.monotonic())
        return self._input_from(node, model, seconds, False), model

    def some_input(self) -> Input | None:
        """One on which the source has a run within the bound, and stores a value if it can."""
        found = self._find_input(self.is_covered & defines_something(self.source))
        found = found or self._find_input(self.is_covered)
        return found[0] if found else None

    def _target(self, unroll: int) -> tuple[SymbolicRun, Comparison]:
        if unroll not in self._targets:
            after, fuel = self.claim.after, 2 * self.claim.fuel
            run = SymbolicRun(self.world, after, Policy.TARGET, unroll, fuel, self.source)
            self._targets[unroll] = run, Comparison(self.source, run)
        return self._targets[unroll]

    @property
    def comparison(self) -> Comparison:
        """With the longest run of the target so far."""
        return self._target(max(self._targets, default=self._unroll))[1]

    @property
    def longest_comparison(self) -> Comparison:
        return self._target(self._longer)[1]

    def conclude(self, search: Search) -> Outcome:
        """What `search` finds or, if that is nothing, how far the claim holds."""
        claim, beyond = self.claim, self.source.state.beyond
        for unroll in (self._unroll, self._longer):
            target, comparison = self._target(unroll)
            if failure := search(comparison):
                return failure
            overrun = self._find_input(self.is_covered & target.state.beyond)
            if overrun is None:
                break
            if (outcome := replay(claim, overrun[0], UNDEF_ONES + 1)).signature:
                return outcome
        bounds = " and ".join(self.source.state.bounds | (target.state.bounds if overrun else {}))
        ends = self.graph(~beyond & ~target.state.beyond)
        if not claim.has_result and not self._happens(defines_something(self.source) | beyond):
            return Outcome(Verdict.VACUOUS, "the source stores nothing that is defined")
        if not claim.has_result and self.source.subgroups.results:
            raise GaveUpError("a subgroup operation may leave all that the source stores undefined")
        if ends is not self.graph.true and not self._happens(ends):
            raise GaveUpError(f"there is no run in which {bounds}; raise --unroll or --fuel")
        try:
            past = self._find_input(self._is_defined & beyond) or overrun
            tried = replay_past_the_bound(claim, past[0]) if past else None
        except GaveUpError as reason:
            tried = f"no input past the bound was tried: {reason}"
        if tried is None:
            return Outcome(Verdict.PROVED, HOLDS, compared=True)
        if isinstance(tried, Outcome):
            return tried
        if not self._happens(ends & defines_something(self.source)):
            raise GaveUpError(f"nothing is stored while {bounds}; raise --unroll or --fuel")
        message = f"it holds for all runs in which {bounds}"
        return Outcome(Verdict.BOUNDED, message, compared=True, notes=[tried])

    def rule_out(self, fails: Node, share: float = 1) -> Outcome | None:
        """`None` if `fails` never holds. It takes that share of the time that is left."""
        if (found := self._find_input(self.is_covered & fails, share)) is None:
            return None
        given, model = found
        junk = set(self.world.junk.values())
        has_junk = any(node.detail in junk for node in model)
        outcome = replay(self.claim, given, _UNDEF_SEEDS if has_junk else 1)
        has_floats = any(node.op in FLOAT_STEPS for node in operands_first([fails]))
        if self.claim.policy is not Policy.BIT_EXACT and not outcome.signature:
            around = replay_around(self.claim, given)
            outcome = around if around.signature else outcome
        if outcome.signature:
            return outcome
        self.needs_undefs |= has_junk
        if any(value for node, value in model.items() if node.detail in junk):
            reason = "it needs undefined values to be particular bits"
        elif outcome.verdict is Verdict.VACUOUS:
            reason = f"the interpreter drops its run, as {outcome.message}"
        elif any(node.op == "libm" for node in model):
            reason = "the solver does not know the values of sin, cos, exp2, log2 and pow"
        elif self.source.subgroups.results:
            reason = "it takes subgroup operations to give any result"
        elif self.world.invocations > 1:
            reason = "it assumes too much of what the workgroup's other invocations may do"
        elif has_junk and not has_floats:
            reason = "the interpreter leaves open a value that is undefined only in part"
        elif self.claim.policy is not Policy.BIT_EXACT:
            return Outcome(Verdict.UNKNOWN, WITHIN_BOUNDS)
        else:
            reason = "it needs a size, a dispatch or an overlap that the interpreter cannot set up"
        return Outcome(Verdict.UNKNOWN, f"{NO_REPLAY}: {reason}")

    def is_plainly_false(self, fails: Node, share: float) -> bool:
        return self._solver.is_plainly_false(
            self.graph(self.is_covered & fails), self._until(share)
        )

    def rule_out_cheaply(self, fails: Node, share: float, reason: str) -> Outcome | None:
        """As `rule_out`, with no float arithmetic to solve. The input is then only a guess."""
        goal = self.graph(self.is_covered & fails)
        if (found := self._solver.guess(goal, self._until(share), self.world.watched)) is None:
            return None
        junk = set(self.world.junk.values())
        self.needs_undefs |= any(node.detail in junk for node in found[1])
        given = self._input_from(*found, self._until(share) - time.monotonic(), True)
        outcome = replay_around(self.claim, given)
        return outcome if outcome.signature else Outcome(Verdict.UNKNOWN, reason)

    def try_each_way(self, share: float) -> Outcome | None:
        """Meets each condition and fails it, which needs none of the arithmetic behind it."""
        ours, theirs = (
            run.state.conditions for run in (self.source, self._target(self._unroll)[0])
        )
        varying = (condition for condition in theirs | ours if condition.value is None)
        tests = sorted(varying, key=lambda condition: condition in ours and condition in theirs)
        deadline = self._until(share)
        for goal in (self.graph(way) for c in tests[:_MOST_CONDITIONS] for way in (c, ~c)):
            now = time.monotonic()
            with suppress(GaveUpError):
                model = self._solver.find(goal, (now + deadline) / 2, self.world.watched)
                if model is not None:
                    given = self._input_from(goal, model, (deadline - now) / 4, True)
                    if (outcome := replay_around(self.claim, given)).signature:
                        return outcome
        return None

    def can_happen(self, fails: Node) -> bool:
        return self._solver.solve(self.graph(self.is_covered & fails), self._deadline) is not None
