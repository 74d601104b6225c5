"""Ifs, loops and jumps. Every loop has a counter that ends it within a few iterations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..ir.flags import IF_HINTS
from ..ir.nodes import Block, Instr, Loop, Node, Phi
from ..ir.traits import Trait
from .expressions import Expressions
from .scope import Scope

MAX_DEPTH = 4

_MAX_TRIPS = 4

_Shape = tuple[int, int, bool]
"""The bits and width of a phi, and whether it may be risky."""
_Edges = dict[Block, list[Instr]]
"""For each predecessor, a value for each phi."""


@dataclass
class _Counter:
    """Runs from `start` by `step`. The loop ends once `comparison` with `limit` is `exits_on`."""

    start: Instr
    step: Instr
    limit: Instr
    comparison: str
    swapped: bool
    exits_on: bool
    bound: int | None


@dataclass
class _OpenLoop:
    carried: list[_Shape]
    results: list[_Shape]
    may_continue: bool
    back_edges: _Edges = field(default_factory=dict)
    exits: _Edges = field(default_factory=dict)


class ControlFlow:
    def __init__(
        self, scope: Scope, expressions: Expressions, statements: Callable[[int], None]
    ) -> None:
        """`statements` adds about as many instructions as it is told."""
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions
        self.statements = statements
        self.depth = 0
        self.loops: list[_OpenLoop] = []

    @contextmanager
    def _inside(self, body: list[Node]) -> Iterator[None]:
        self.depth += 1
        with self.builder.inside(body), self.scope.nested():
            yield
        self.depth -= 1

    def _shapes(self, most: int) -> list[_Shape]:
        choices = self.choices
        return [
            (*((1, 1) if choices.chance(0.15) else self.expressions.shape(4)), choices.chance(0.3))
            for _ in range(choices.choose(most + 1))
        ]

    def _leave(self, shapes: list[_Shape], edges: _Edges, jump: str = "") -> None:
        """End the current block, and note what it hands to the phis that it leads to."""
        scope = self.scope
        values = [
            scope.value(bits, width, not risky, constant=0.25) for bits, width, risky in shapes
        ]
        scope.publish_unused()
        edges[self.builder.block] = values
        if jump:
            self.builder.jump(jump)

    def _phis(self, shapes: list[_Shape], edges: _Edges) -> list[Phi]:
        phis = []
        for n, (bits, width, risky) in enumerate(shapes):
            phis.append(self.builder.phi(bits, width, {pred: edges[pred][n] for pred in edges}))
            self.scope.add(phis[-1], risky)
        return phis

    def _draw_jump(self) -> str:
        allows = self.scope.program.allows
        weights = {"": 40, "return": 2 * allows(Trait.RETURNS), "halt": allows(Trait.HALTS)}
        if self.loops:
            weights |= {"break": 16, "continue": 20 * self.loops[-1].may_continue}
        return self.choices.weighted(weights)

    def if_(self, condition: Instr | None = None) -> None:
        choices = self.choices
        hint = choices.pick(IF_HINTS[:3]) if choices.chance(0.1) else ""
        node = self.builder.add_if(condition or self.expressions.condition(), hint)
        shapes, jump, jumping_arm = self._shapes(2), self._draw_jump(), choices.choose(2)
        edges: _Edges = {}
        for number, arm in enumerate((node.then_body, node.else_body)):
            with self._inside(arm):
                self.statements(choices.pick((0, 2, 2, 5, 12)))
                if not jump or number != jumping_arm:
                    self._leave(shapes, edges)
                elif jump == "break":
                    self._leave(self.loops[-1].results, self.loops[-1].exits, jump)
                elif jump == "continue":
                    self._leave(self.loops[-1].carried, self.loops[-1].back_edges, jump)
                else:
                    self._leave([], {}, jump)
        self._phis(shapes, edges)

    def _counter(self, tests_after_step: bool) -> _Counter:
        scope, choices = self.scope, self.choices
        trips = choices.between(tests_after_step, _MAX_TRIPS)
        if choices.chance(0.3):
            limit = scope.below(_MAX_TRIPS)
            comparison = choices.pick(("uge", "ige"))
            return _Counter(
                scope.constant(0), scope.constant(1), limit, comparison, False, True, _MAX_TRIPS
            )
        bits = choices.weighted({32: 12, 16: 1, 8: 1, 64: 1})
        step = choices.pick((1, 1, 1, 2, 3, -1, -2))
        lowest = choices.pick((0, 0, 0, 1, 5, -3))
        span = trips * abs(step)
        start, end = (lowest, lowest + span) if step > 0 else (lowest + span, lowest)
        signs = "i" if lowest < 0 else choices.pick("iu")
        # A loop that counts down has its operands the other way round.
        comparison, exits_on = choices.pick(
            ((f"{signs}ge", True), (f"{signs}lt", False), ("ieq", True), ("ine", False))
        )
        bound = max(start, end) + 1 if bits == 32 and lowest >= 0 else None
        first, by, limit = (scope.constant(number, bits) for number in (start, step, end))
        return _Counter(first, by, limit, comparison, step < 0, exits_on, bound)

    def _exit_test(self, counter: _Counter, value: Instr) -> None:
        operands = (counter.limit, value) if counter.swapped else (value, counter.limit)
        node = self.builder.add_if(self.builder.alu(counter.comparison, *operands))
        with self._inside(node.then_body if counter.exits_on else node.else_body):
            self._leave(self.loops[-1].results, self.loops[-1].exits, "break")

    def loop(self) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        allows = scope.program.allows
        has_flag = choices.chance(scope.program.profile.first_iteration_ifs)
        form = (
            "spirv" if has_flag and choices.chance(0.4) else choices.weighted({"while": 5, "do": 2})
        )
        has_construct = (
            form == "while" and allows(Trait.CONTINUE_CONSTRUCTS) and choices.chance(0.4)
        )
        may_continue = has_construct or (
            form != "do" and allows(Trait.PLAIN_CONTINUES) and choices.chance(0.4)
        )
        counter = self._counter(tests_after_step=form == "do")
        state = _OpenLoop(self._shapes(2), self._shapes(1), may_continue)
        initial = [scope.value(bits, width, not risky, 0.3) for bits, width, risky in state.carried]
        first_time = scope.constant(choices.choose(2), 1) if has_flag else None
        entry = builder.block
        node = builder.add_loop(has_construct)
        self.loops.append(state)
        with self._inside(node.body):
            carried = self._phis(state.carried, {entry: initial})
            index = builder.phi(counter.start.bits, 1, {entry: counter.start})
            on_back_edges: dict[Phi, Instr] = {}
            current: Instr = index
            from_header: list[Instr] = [*carried]
            if first_time:
                flag, is_first = builder.phi(1, 1, {entry: first_time}), first_time.values[0]
                stays = form != "spirv" and choices.chance(0.15)
                on_back_edges[flag] = scope.constant(is_first if stays else 1 - is_first, 1)
                with self._without_continues():
                    self.straight_line(choices.pick((0, 2, 5)))
                    from_header = [value for value in scope.values if value in builder.block.instrs]
                    if form == "spirv":
                        current = self._step_unless_first(flag, bool(is_first), index, counter)
                    else:
                        self.if_(flag)
            scope.values.append(current)
            if counter.bound:
                scope.bounds[current] = counter.bound
            on_back_edges[index] = self._loop_body(node, form, counter, current)
            self._close(node, state, carried, on_back_edges, counter, index)
        self.loops.pop()
        self._phis(state.results, state.exits)
        if choices.chance(0.4):
            # The header dominates every exit, so its values need no phi after the loop.
            scope.add(choices.pick([index, *from_header]))

    @contextmanager
    def _without_continues(self) -> Iterator[None]:
        """A continue from above the exit test would skip it."""
        state = self.loops[-1]
        may_continue, state.may_continue = state.may_continue, False
        yield
        state.may_continue = may_continue

    def straight_line(self, count: int) -> None:
        depth, self.depth = self.depth, MAX_DEPTH
        self.statements(count)
        self.depth = depth

    def _step_unless_first(
        self, flag: Phi, first_is_true: bool, index: Phi, counter: _Counter
    ) -> Instr:
        """SPIR-V's continue block, as an if at the top that all iterations but the first take."""
        node = self.builder.add_if(flag)
        arms = [node.then_body, node.else_body][:: 1 if first_is_true else -1]
        sources: dict[Block, Instr] = {}
        for is_later, arm in enumerate(arms):
            with self._inside(arm):
                self.statements(self.choices.pick((0, 0, 3)))
                self.scope.publish_unused()
                stepped = self.builder.alu("iadd", index, counter.step) if is_later else index
                sources[self.builder.block] = stepped
        return self.builder.phi(index.bits, 1, sources)

    def _loop_body(self, node: Loop, form: str, counter: _Counter, current: Instr) -> Instr:
        """Returns the counter's value for the next iteration, unless a construct steps it."""
        builder, state = self.builder, self.loops[-1]
        following = current if form == "spirv" or node.continue_body else None
        if form != "do":
            self._exit_test(counter, current)
        if state.may_continue:
            following = following or builder.alu("iadd", current, counter.step)
        self.statements(self.choices.pick((4, 8, 16)))
        following = following or builder.alu("iadd", current, counter.step)
        if form == "do":
            self._exit_test(counter, following)
        explicit = state.may_continue and self.choices.chance(0.35)
        self._leave(state.carried, state.back_edges, "continue" if explicit else "")
        return following

    def _close(
        self,
        node: Loop,
        state: _OpenLoop,
        carried: list[Phi],
        on_back_edges: dict[Phi, Instr],
        counter: _Counter,
        index: Phi,
    ) -> None:
        edges = state.back_edges
        if node.continue_body:
            with self._inside(node.continue_body):
                gathered: list[Instr] = list(self._phis(state.carried, edges))
                on_back_edges[index] = self.builder.alu("iadd", index, counter.step)
                edges = {self.builder.block: gathered}
        for pred, values in edges.items():
            for phi, value in (*zip(carried, values, strict=True), *on_back_edges.items()):
                phi.preds.append(pred)
                phi.srcs.append(value)
