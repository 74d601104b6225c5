"""Walks control flow under execution masks: each lane takes its own path through one traversal."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ..ir.errors import UnsupportedError
from ..ir.nodes import Block, Call, Function, If, Instr, Jump, Loop, Node, Phi
from .numpy_floats import Lanes
from .pointers import as_bits, blend
from .state import Component, Marks, State, any_lane
from .survey import Survey

OUT_OF_FUEL = "it runs past the limit on loop iterations"

_Edge: TypeAlias = tuple[Block, Lanes, dict[Instr, tuple[list[Component], Marks | None]]]
"""Lanes on their way to a block: where from, which lanes, and what they bring for its phis."""


class Walker:
    def __init__(
        self,
        state: State,
        survey: Survey,
        handlers: Mapping[type, Callable[[Any, Lanes], None]],
        enter: Callable[[Function, bool], None],
        fuel: int,
    ) -> None:
        """`enter` is told of each function that starts, and whether a call started it."""
        self.state = state
        self.survey = survey
        self.handlers = handlers
        self.enter = enter
        self.fuel = fuel
        self.iterations = np.zeros(state.lanes, np.int64)
        self._rounds = 0
        self._jumps: dict[str, list[_Edge]] = {
            "break": [],
            "continue": [],
            "return": [],
            "halt": [],
        }
        self._calls: list[Function] = []

    def run(self, function: Function, mask: Lanes) -> None:
        self.enter(function, False)
        self._function(function, mask)

    def _check_callable(self, function: Function) -> None:
        if function in self._calls or not function.body:
            problem = (
                "the recursive function" if function.body else "a call to the undefined function"
            )
            raise UnsupportedError(f"no semantics for {problem} '{function.name}'")

    def _function(self, function: Function, mask: Lanes) -> None:
        self._calls.append(function)
        start: list[_Edge] = [(function.end_block, mask, {})]
        if function.structured:
            self._list(function.body, start)
        else:
            self._unstructured(function, start)
        self._jumps["return"].clear()
        self._calls.pop()

    def _list(self, body: list[Node], edges: list[_Edge]) -> list[_Edge]:
        """The edges that fall off the end of `body`."""
        for node in body:
            if not edges:
                break
            if isinstance(node, Block):
                edges = self._block(node, edges)
            elif isinstance(node, If):
                taken, other = self._split(edges[0], node.condition)
                edges = self._list(node.then_body, taken) + self._list(node.else_body, other)
            else:
                edges = self._loop(node, edges)
        return edges

    def _split(self, edge: _Edge, condition: Instr) -> tuple[list[_Edge], list[_Edge]]:
        block, mask, carried = edge
        self.state.require_defined(condition, mask, "a branch's condition")
        truth = as_bits(self.state.values[condition][0])
        taken = mask & (truth if condition.bits == 1 else truth != 0)
        count = any_lane(taken)
        if count == 0:
            return [], [edge]
        if count == any_lane(mask):
            return [edge], []
        return [(block, taken, carried)], [(block, mask ^ taken, carried)]

    def _loop(self, loop: Loop, edges: list[_Edge]) -> list[_Edge]:
        jumps = self._jumps
        outer = jumps["break"], jumps["continue"]
        exits = jumps["break"] = []
        while edges := self._burn_fuel(edges):
            jumps["continue"] = []
            edges = self._list(loop.body, edges) + jumps["continue"]
            edges = self._list(loop.continue_body, edges)
        jumps["break"], jumps["continue"] = outer
        return exits

    def _burn_fuel(self, edges: list[_Edge]) -> list[_Edge]:
        state = self.state
        for _, mask, _ in edges:
            self.iterations += mask
        self._rounds += 1
        if self._rounds > self.fuel:
            state.stop(self.iterations > self.fuel, OUT_OF_FUEL)
        if not state.stops:
            return edges
        living = ((block, mask & state.alive, carried) for block, mask, carried in edges)
        return [edge for edge in living if any_lane(edge[1])]

    def _unstructured(self, function: Function, start: list[_Edge]) -> None:
        """Always runs the earliest block that lanes wait at, so that they meet again."""
        order = {block: n for n, block in enumerate(function.body) if isinstance(block, Block)}
        waiting = {next(iter(order)): start}
        while waiting:
            block = min(waiting, key=order.__getitem__)
            jump = block.jump
            assert jump
            for edge in self._block(block, waiting.pop(block)):
                groups = self._split(edge, jump.srcs[0]) if jump.srcs else ([edge],)
                for target, edges in zip(jump.targets, groups, strict=True):
                    if target in order and order[target] <= order[block]:
                        edges = self._burn_fuel(edges)
                    if target in order and edges:
                        waiting.setdefault(target, []).extend(edges)

    def _block(self, block: Block, edges: list[_Edge]) -> list[_Edge]:
        state, handlers, lasting = self.state, self.handlers, self.survey.lasting
        mask = edges[0][1]
        if len(edges) > 1:
            for _, more, _ in edges[1:]:
                mask = mask | more
            if any_lane(mask) == state.lanes:
                mask = state.everyone
        jump = None
        for instr in block.instrs:
            earlier = self._snapshot(instr) if instr in lasting and instr in state.values else None
            if handler := handlers.get(type(instr)):
                handler(instr, mask)
            elif isinstance(instr, Phi):
                self._phi(instr, edges)
            elif isinstance(instr, Jump):
                jump = instr
            elif isinstance(instr, Call) and not any_lane(mask := self._call(instr, mask)):
                return []
            if earlier and mask is not state.everyone:
                self._merge(instr, [(mask, earlier), (mask, self._snapshot(instr))])
        sources = self.survey.phi_sources.get(block, ())
        edge = (block, mask, {src: self._snapshot(src) for src in sources})
        if jump is None or jump.targets:
            return [edge]
        self._jumps[jump.kind].append(edge)
        return []

    def _snapshot(self, value: Instr) -> tuple[list[Component], Marks | None]:
        return self.state.values[value], self.state.marks.get(value)

    def _phi(self, phi: Phi, edges: list[_Edge]) -> None:
        self._merge(
            phi, [(mask, carried[phi.srcs[phi.preds.index(pred)]]) for pred, mask, carried in edges]
        )

    def _merge(
        self, instr: Instr, parts: list[tuple[Lanes, tuple[list[Component], Marks | None]]]
    ) -> None:
        """Define `instr` from the first part, and from each later one in its lanes."""
        values, marks = parts[0][1]
        unmarked = self.state.unmarked
        for mask, (more, more_marks) in parts[1:]:
            values = [blend(mask, new, old) for new, old in zip(more, values, strict=True)]
            if marks or more_marks:
                none: Marks = [None] * instr.width
                marks = [
                    np.where(
                        mask, unmarked if new is None else new, unmarked if old is None else old
                    )
                    for new, old in zip(more_marks or none, marks or none, strict=True)
                ]
        self.state.define(instr, values, marks)

    def _call(self, call: Call, mask: Lanes) -> Lanes:
        """The lanes that come back."""
        halts = self._jumps["halt"]
        halted_before = len(halts)
        self._check_callable(call.callee)
        self.enter(call.callee, True)
        outer, self.state.arguments = self.state.arguments, call.srcs
        self._function(call.callee, mask)
        self.state.arguments = outer
        for _, halted, _ in halts[halted_before:]:
            mask = mask & ~halted
        return mask
