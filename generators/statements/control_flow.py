"""Ifs, loops and jumps. Every loop has a counter that ends it within a few iterations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ...interp.alu.ieee import float_bits
from ...ir.flags import IF_HINTS, LOOP_HINTS
from ...ir.nodes import Alu, Block, Const, Instr, Loop, Node, Phi
from ...ir.opcodes import ALU_OPS
from ...ir.traits import Trait
from ..scope import Scope
from .counters import Counter, draw_counter
from .expressions import Expressions
from .subgroups import Subgroups

MAX_DEPTH = 4

_WIDENINGS = ("i2i", "u2u", "f2f")
_OTHER_WIDENINGS = ("i2f32", "u2f32", "f2i32", "f2u32")
_OTHER_NARROWINGS = ("i2f16", "u2f16", "f2i16", "f2u16", "f2f16_rtne", "f2f16_rtz")


class _Shape(NamedTuple):
    """Of a phi."""

    bits: int
    width: int
    is_risky: bool
    sources: str = ""
    """`truths`, `lanes`, or the conversion that makes most of its sources."""
    use: str = ""
    """The conversion that is mostly its only use."""


_Edges = dict[Block, list[Instr]]
"""For each predecessor, a value for each phi."""


@dataclass
class _OpenLoop:
    carried: list[_Shape]
    results: list[_Shape]
    may_continue: bool
    back_edges: _Edges = field(default_factory=dict)
    exits: _Edges = field(default_factory=dict)
    before_any_exit: Callable[[], None] | None = None
    """Offers, after the loop, what dominates all its exits."""


class ControlFlow:
    """Adds ifs, loops and jumps to one function."""

    def __init__(
        self,
        scope: Scope,
        expressions: Expressions,
        subgroups: Subgroups,
        statements: Callable[[int], None],
    ) -> None:
        """`statements` adds about as many instructions as it is told."""
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions
        self.subgroups = subgroups
        self.statements = statements
        self.is_untidy = not scope.program.limits.is_for_spirv and self.choices.chance(0.35)
        """Whether loops take the forms that no front end writes, but that passes leave."""
        self.has_dead_code = self.choices.chance(0.35 if self.is_untidy else 0.03)
        """Whether some code follows a jump, which Mesa's validator accepts."""
        self.depth = 0
        self.loops: list[_OpenLoop] = []

    @contextmanager
    def _inside(self, body: list[Node]) -> Iterator[None]:
        self.depth += 1
        with self.builder.inside(body), self.scope.nested():
            yield
        self.depth -= 1

    def _shape(self) -> _Shape:
        choices = self.choices
        bits, width = (1, 1) if choices.chance(0.15) else self.expressions.shape(4)
        shape = _Shape(bits, width, choices.chance(0.3))
        if not choices.chance(self.scope.program.profile.shaped_phis):
            return shape
        if bits == 1 or choices.chance(0.3):
            return shape._replace(sources="truths", width=1)
        kind = choices.pick(_WIDENINGS)
        shape = _Shape(32, width, shape.is_risky or kind == "f2f")
        if choices.chance(0.15):
            return shape._replace(sources=choices.pick(_OTHER_WIDENINGS), is_risky=True)
        if choices.chance(0.6):
            return shape._replace(sources=f"{kind}32")
        if choices.chance(0.3):
            return shape._replace(use=choices.pick(_OTHER_NARROWINGS), is_risky=True)
        return shape._replace(use=f"{kind}{16 if kind == 'f2f' else choices.pick((16, 16, 8))}")

    def _shapes(self, most: int) -> list[_Shape]:
        if self.choices.chance(self.scope.program.profile.sibling_phis):
            bits, width = self.expressions.shape(2)
            return [_Shape(bits, width, False, "lanes")] * self.choices.between(2, 3)
        return [self._shape() for _ in range(self.choices.choose(most + 1))]

    def _convert(self, name: str, value: Instr) -> Instr:
        flags = self.expressions.flags(ALU_OPS[name])
        return self.builder.alu(name, value, flags=flags)

    def _source(self, shape: _Shape) -> Instr:
        scope, choices = self.scope, self.choices
        bits, width, is_risky, sources, _ = shape
        if sources == "truths":
            return self._truth(bits)
        if sources == "lanes":
            return self._lanes(bits, width)
        if sources and choices.chance(0.7):
            if choices.chance(0.15):
                sources = choices.pick(("i2i32", "u2u32", *_OTHER_WIDENINGS[: 2 * is_risky]))
            small = choices.pick((16, 16, 16, 16, 32, *(() if sources[0] == "f" else (8, 8))))
            return self._convert(sources, scope.value(small, width, not is_risky, constant=0))
        if (bits, width) == (32, 1) and self.may_diverge and choices.chance(0.3):
            return self.subgroups.ballots.word()
        if is_risky and choices.chance(0.1):
            return self.builder.undef(bits, width)
        return scope.value(bits, width, not is_risky, constant=1 if sources else 0.25)

    def _lanes(self, bits: int, width: int) -> Instr:
        """Mostly a part of the latest vector, as scalarising a phi leaves it."""
        scope, choices = self.scope, self.choices
        if choices.chance(0.2):
            return scope.value(bits, width, safe=True, constant=0.7)
        vectors = [
            v for v in scope.values if v.bits == bits and v.width > 2 and v not in scope.risky
        ]
        vector = vectors[-1] if vectors else scope.fresh(bits, choices.pick((4, 4, 8)))
        return self.builder.swizzle(vector, *(choices.choose(vector.width) for _ in range(width)))

    def _truth(self, bits: int, depth: int = 0) -> Instr:
        """A number that stands for a boolean, or nearly does."""
        scope, choices = self.scope, self.choices
        form = choices.choose(8) if bits > 1 and depth < 2 else 0
        if form < 4:
            one = float_bits(1, bits) if bits >= 16 else 1
            return scope.constant(choices.pick((0, 1, 0, -1, one)), bits)
        if form == 4:
            return self.builder.alu(f"b2i{bits}", scope.value(1, safe=True))
        first = self._truth(bits, depth + 1)
        if form == 5:
            return self.builder.alu(choices.pick(("ineg", "inot")), first)
        second = self._truth(bits, depth + 1) if form == 6 else scope.value(bits, safe=True)
        name = choices.pick(("iand", "ior", "ixor", "imin", "imax", "umin", "umax"))
        return self.builder.alu(name, *(first, second)[:: choices.pick((1, -1))])

    def _leave(self, shapes: list[_Shape], edges: _Edges, jump: str = "") -> None:
        """End the current block, and note what it hands to the phis that it leads to."""
        values = list(map(self._source, shapes))
        self.scope.publish_unused()
        edges[self.builder.block] = values
        if jump:
            self.builder.jump(jump)

    def _jump(self, kind: str) -> None:
        if kind == "break":
            self._leave(self.loops[-1].results, self.loops[-1].exits, kind)
        elif kind == "continue":
            self._leave(self.loops[-1].carried, self.loops[-1].back_edges, kind)
        else:
            self._leave([], {}, kind)

    def _phis(self, shapes: list[_Shape], edges: _Edges, are_offered: bool = True) -> list[Phi]:
        phis = [
            self.builder.phi(shape.bits, shape.width, {pred: edges[pred][n] for pred in edges})
            for n, shape in enumerate(shapes)
        ]
        for phi, shape in zip(phis, shapes * are_offered, strict=are_offered):
            self.scope.add(self._convert(shape.use, phi) if shape.use else phi, shape.is_risky)
            if shape.use and self.choices.chance(0.2):
                other = self.choices.pick((shape.use, "i2i16", "f2f16", *_OTHER_NARROWINGS))
                self.scope.add(self._convert(other, phi), risky=True)
        return phis

    def _draw_jump(self) -> str:
        allows = self.scope.program.allows
        returns = 20 if self.scope.program.wants(Trait.RETURNS) else 2
        weights = {"": 40, "return": returns * allows(Trait.RETURNS), "halt": allows(Trait.HALTS)}
        if self.loops:
            weights |= {"break": 16, "continue": 20 * self.loops[-1].may_continue}
        return self.choices.weighted(weights)

    def branch_on(self, condition: Instr) -> None:
        if self.depth < MAX_DEPTH:
            self.if_(condition)

    def _condition(self) -> Instr:
        program = self.scope.program
        is_alone = program.is_compute and program.shader.workgroup_size == (1, 1, 1)
        if self.choices.chance(0.03) and (is_alone or self.may_diverge):
            return self.subgroups.is_first_value()
        return self.expressions.condition()

    @property
    def may_diverge(self) -> bool:
        """Whether a subgroup operation may stand here. Gotos have no loop to reconverge after."""
        program = self.scope.program
        is_in_a_cycle = self.loops and program.wants(Trait.GOTOS)
        return not is_in_a_cycle and bool(program.profile.statements["subgroup"])

    def if_(self, condition: Instr | None = None) -> None:
        choices = self.choices
        if condition is None and self.scope.counters and choices.chance(0.3):
            self._early_iterations()
            return
        condition = condition or self._condition()
        hint = choices.pick(IF_HINTS[:3]) if choices.chance(0.1) else ""
        if choices.chance(self.scope.program.profile.bare_ifs):
            self._bare_if(condition, hint)
            return
        jumps = [self._draw_jump(), ""][:: choices.pick((1, -1))]
        if self.loops and self.has_dead_code and choices.chance(0.4):
            if choices.chance(0.5):
                self._jump("break")
            else:
                jumps = [jump or "break" for jump in jumps]
        node = self.builder.add_if(condition, hint)
        shapes = [] if all(jumps) else self._shapes(2)
        edges: _Edges = {}
        for arm, jump in zip((node.then_body, node.else_body), jumps, strict=True):
            with self._inside(arm):
                if choices.chance(0.2) and condition not in self.scope.risky:
                    self._use_again(condition)
                self.statements(choices.pick((0, 2, 2, 5, 12)))
                if jump:
                    self._jump(jump)
                else:
                    self._leave(shapes, edges)
        self._phis(shapes, edges)
        if choices.chance(0.12):
            self.if_(condition)

    def _early_iterations(self) -> None:
        """In them the counter may index an array that is shorter than the loop."""
        scope, choices = self.scope, self.choices
        counter, limit = choices.pick(scope.counters), choices.between(1, 4)
        bound = scope.bounds[counter]
        node = self.builder.add_if(self.builder.alu("ult", counter, scope.constant(limit)))
        with self._inside(node.then_body):
            scope.bounds[counter] = min(bound, limit)
            self.statements(choices.pick((2, 5)))
            scope.publish_unused()
        scope.bounds[counter] = bound

    def _endless_loop(self) -> None:
        """One with no exit, in a branch that no input takes."""
        builder = self.builder
        arm = builder.add_if(self.scope.never()).then_body
        with self._inside(arm), self._inside(builder.add_loop().body):
            self.straight_line(self.choices.pick((0, 0, 3)))
            self.scope.publish_unused()

    def _bare_if(self, condition: Instr, hint: str) -> None:
        """Its arms hand all that they compute to a phi, so a pass may flatten or drop it."""
        scope, choices = self.scope, self.choices
        node, digests = self.builder.add_if(condition, hint), {}
        for arm in (node.then_body, node.else_body):
            with self._inside(arm):
                if self.may_diverge and choices.chance(0.3):
                    scope.add(self.subgroups.ballots.word())
                self.statements(choices.pick((0, 1, 1, 2, 4)))
                digests[self.builder.block] = scope.digest_unused()
        scope.add(self.builder.phi(32, 1, digests), risky=True)

    def _use_again(self, condition: Instr) -> None:
        """Inside an arm, a condition's value is known, and so is something of its operands."""
        scope = self.scope
        for value in (condition, *condition.srcs * isinstance(condition, Alu)):
            if not isinstance(value, Const):
                scope.values.append(value)
                scope.unused.append(value)

    def _untidily(self, probability: float) -> bool:
        return self.is_untidy and self.choices.chance(probability)

    def _beside_an_exit(self, count: int) -> None:
        if self._untidily(0.4):
            with self._without_continues():
                self.statements(2 * count)
        else:
            self.straight_line(count)

    def _exit_test(
        self,
        counter: Counter,
        value: Instr,
        must_end: bool = True,
        rest: Callable[[], None] | None = None,
    ) -> None:
        """`rest` fills the arm that stays in the loop."""
        choices, builder, state = self.choices, self.builder, self.loops[-1]
        test, exits_on = counter.test(self.scope, value), counter.exits_on
        if not state.exits:
            state.before_any_exit = self.scope.snapshot()
        if choices.chance(0.12):
            test, exits_on = builder.alu("inot", test), not exits_on
        if choices.chance(0.12):
            only_hastens = must_end or choices.chance(0.5)
            operands = test, self.scope.value(1, safe=True)
            name = "ior" if exits_on == only_hastens else "iand"
            test = builder.alu(name, *operands[:: choices.pick((1, -1))])
        node = builder.add_if(test)
        with self._inside(node.then_body if exits_on else node.else_body):
            self._beside_an_exit(choices.pick((0, 0, 0, 3)))
            self._jump(self._draw_way_out(0.15))
        if rest or choices.chance(0.15):
            with self._inside(node.else_body if exits_on else node.then_body):
                (rest or partial(self._beside_an_exit, 3))()
                self.scope.publish_unused()

    def _draw_way_out(self, share_of_any: float) -> str:
        if not self._untidily(share_of_any):
            return "break"
        allows = self.scope.program.allows
        return self.choices.weighted(
            {"break": 1, "return": allows(Trait.RETURNS), "halt": allows(Trait.HALTS)}
        )

    def loop(self) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        if choices.chance(0.02):
            self._endless_loop()
            return
        allows = scope.program.allows
        has_flag = choices.chance(scope.program.profile.first_iteration_ifs)
        form = (
            "spirv" if has_flag and choices.chance(0.4) else choices.weighted({"while": 5, "do": 2})
        )
        has_construct = (
            form == "while" and allows(Trait.CONTINUE_CONSTRUCTS) and choices.chance(0.6)
        )
        may_continue = has_construct or (
            form != "do" and allows(Trait.PLAIN_CONTINUES) and choices.chance(0.4)
        )
        counter = draw_counter(scope, tests_after_step=form == "do")
        second = draw_counter(scope, False, must_end=False) if choices.chance(0.25) else None
        state = _OpenLoop(self._shapes(2), self._shapes(1), may_continue)
        initial = list(map(self._source, state.carried))
        first_time = scope.constant(choices.choose(2), 1) if has_flag else None
        entry = builder.block
        # A phi from before the loop looks much like the flag of its first iteration.
        phis = (value for value in scope.values if isinstance(value, Phi))
        outer_truths = [p for p in phis if (p.bits, p.width) == (1, 1) and p not in scope.risky]
        node = builder.add_loop(
            has_construct, choices.pick(LOOP_HINTS) if choices.chance(0.1) else ""
        )
        self.loops.append(state)
        with self._inside(node.body):
            carried = self._phis(state.carried, {entry: initial})
            index = builder.phi(counter.start.bits, 1, {entry: counter.start})
            on_back_edges: dict[Phi, Instr] = {}
            current: Instr = index
            from_header: list[Instr] = [*carried]
            if second:
                other = builder.phi(second.start.bits, 1, {entry: second.start})
                on_back_edges[other] = second.stepped(scope, other)
            if first_time:
                flag, is_first = builder.phi(1, 1, {entry: first_time}), first_time.values[0]
                stays = form != "spirv" and choices.chance(0.15)
                on_back_edges[flag] = scope.constant(is_first if stays else 1 - is_first, 1)
                with self._without_continues():
                    if carried and choices.chance(0.3):
                        self._select_by(flag, carried)
                    self.straight_line(choices.pick((0, 2, 5)))
                    from_header = [value for value in scope.values if value in builder.block.instrs]
                    if form == "spirv":
                        current = self._step_unless_first(flag, bool(is_first), index, counter)
                    else:
                        self.if_(flag)
            elif outer_truths and choices.chance(0.15):
                with self._without_continues():
                    self.if_(choices.pick(outer_truths))
            scope.values.append(current)
            if counter.step_op == "fadd":
                scope.risky.update((index, current))
            if counter.bound:
                scope.bounds[current] = counter.bound
            if second and choices.chance(0.7):
                self._exit_test(second, choices.pick((other, on_back_edges[other])), must_end=False)
            elif second:
                scope.add(other, second.step_op == "fadd")
            on_back_edges[index] = self._loop_body(node, form, counter, current)
            if counter.bound:
                scope.bounds[current] = counter.bound
            self._close(node, state, carried, on_back_edges, counter, index)
        self.loops.pop()
        if state.before_any_exit and self._untidily(0.5):
            state.before_any_exit()
        self._phis(state.results * bool(state.exits), state.exits)
        if choices.chance(0.4):
            # The header dominates every exit, so its values need no phi after the loop.
            scope.add(choices.pick([index, *from_header]))

    def _select_by(self, flag: Phi, carried: list[Phi]) -> None:
        """What flattening the if on the first iteration would leave."""
        first = self.choices.pick(carried)
        alike = [phi for phi in carried if (phi.bits, phi.width) == (first.bits, first.width)]
        arms: list[Instr] = [first, self.choices.pick(alike)]
        if self.choices.chance(0.3):
            arms[self.choices.choose(2)] = self.builder.alu("inot", arms[1])
        truths = [flag, flag, *(phi for phi in carried if (phi.bits, phi.width) == (1, 1))]
        select = self.builder.alu("bcsel", self.choices.pick(truths), *arms)
        self.scope.add(select, risky=True)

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
        self, flag: Phi, first_is_true: bool, index: Phi, counter: Counter
    ) -> Instr:
        """SPIR-V's continue block, as an if at the top that all iterations but the first take."""
        node = self.builder.add_if(flag)
        arms = [node.then_body, node.else_body][:: 1 if first_is_true else -1]
        sources: dict[Block, Instr] = {}
        for is_later, arm in enumerate(arms):
            with self._inside(arm):
                self.statements(self.choices.pick((0, 0, 3)))
                self.scope.publish_unused()
                stepped = counter.stepped(self.scope, index) if is_later else index
                sources[self.builder.block] = stepped
        return self.builder.phi(index.bits, 1, sources)

    def _loop_body(self, node: Loop, form: str, counter: Counter, current: Instr) -> Instr:
        """Returns the counter's value for the next iteration, unless a construct steps it."""
        state = self.loops[-1]
        following = current if form == "spirv" or node.continue_body else None
        if form != "do" and self._untidily(0.35):
            self._beside_an_exit(self.choices.pick((1, 3)))
        is_nested = form != "do" and self._untidily(0.25)
        if is_nested:
            following = following or counter.stepped(self.scope, current)

        def work() -> None:
            nonlocal following
            if counter.bound_in_body:
                self.scope.bounds[current] = counter.bound_in_body
                self.scope.counters.append(current)
            if state.may_continue:
                following = following or counter.stepped(self.scope, current)
            self.statements(self.choices.pick((4, 8, 16)))

        if form != "do":
            self._exit_test(counter, current, rest=work if is_nested else None)
        if not is_nested:
            work()
        following = following or counter.stepped(self.scope, current)
        if form == "do":
            self._exit_test(counter, following)
        explicit = state.may_continue and self.choices.chance(0.35)
        if not node.continue_body and self.choices.chance(0.15 if self.is_untidy else 0.06):
            # A loop that ends in a break is how front ends write a switch or an early return.
            self._jump(self._draw_way_out(0.4))
        else:
            self._leave(state.carried, state.back_edges, "continue" if explicit else "")
        return following

    def _close(
        self,
        node: Loop,
        state: _OpenLoop,
        carried: list[Phi],
        on_back_edges: dict[Phi, Instr],
        counter: Counter,
        index: Phi,
    ) -> None:
        edges = state.back_edges
        if node.continue_body:
            with self._inside(node.continue_body):
                gathered: list[Instr] = list(self._phis(state.carried, edges, are_offered=False))
                on_back_edges[index] = counter.stepped(self.scope, index)
                edges = {self.builder.block: gathered}
        for pred, values in edges.items():
            for phi, value in (*zip(carried, values, strict=True), *on_back_edges.items()):
                phi.preds.append(pred)
                phi.srcs.append(value)
