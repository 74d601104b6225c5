"""Walks control flow under masks, so that many paths share one traversal.

To the interpreter a mask is a set of lanes. To the prover it is a condition on the input.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ..ir.errors import UnsupportedError
from ..ir.nodes import Block, Call, Function, If, Instr, Intrinsic, Jump, Loop, Node, Phi, block_at
from .survey import Survey

Mask = TypeVar("Mask")
Value = TypeVar("Value")


class Masks(Protocol[Mask, Value]):
    """What the walker needs of an evaluator. `None` stands for an empty mask."""

    def gather(self, masks: Sequence[Mask]) -> Mask:
        """The union of `masks`, under which the next instructions run."""

    def split(self, mask: Mask, condition: Instr) -> tuple[Mask | None, Mask | None]: ...

    def loop_limiter(self) -> Callable[[Sequence[Mask]], Sequence[Mask | None]]:
        """For one run of a loop. Of the masks that start an iteration, it gives what may go on."""

    def value(self, instr: Instr) -> Value:
        """As the running instructions see it."""

    def merge(self, phi: Phi, parts: Sequence[tuple[Mask, Value]]) -> None:
        """Define `phi` from the first part, and from each later one under its mask."""

    def save(self, instr: Instr) -> Value | None:
        """What `instr` holds under all masks, if it has run before."""

    def restore(self, instr: Instr, saved: Value, mask: Mask) -> None:
        """Undo the latest run of `instr`, outside `mask`."""


class _Edge(NamedTuple, Generic[Mask, Value]):
    """A way into a block: where from, under which mask, and what it brings for the phis."""

    block: Block
    mask: Mask
    carried: dict[Instr, Value]


class Walker(Generic[Mask, Value]):
    """Runs a shader's control flow for an evaluator, which has the masks and does the rest."""

    def __init__(
        self,
        masks: Masks[Mask, Value],
        survey: Survey,
        handlers: Mapping[type, Callable[[Any, Mask], None]],
        enter: Callable[[Function], None],
        calls: list[Call],
        watch: Callable[[Loop], Callable[[list[tuple[Mask, dict[Phi, Value]]]], None]]
        | None = None,
    ) -> None:
        """`enter` is told of each function that starts. `calls` will hold those under way.

        `watch` is told of each loop that starts. What it gives sees the phis of each iteration.
        """
        self.watch = watch
        self.masks = masks
        self.survey = survey
        self.handlers = handlers
        self.enter = enter
        self._jumps: dict[str, list[_Edge[Mask, Value]]] = {
            kind: [] for kind in ("break", "continue", "return", "halt")
        }
        self._calls = calls

    def run(self, function: Function, mask: Mask) -> None:
        try:
            self._function(function, mask)
        except RecursionError:
            message = "no semantics for calls and control flow nested this deep"
            raise UnsupportedError(message) from None

    def _function(self, function: Function, mask: Mask) -> list[_Edge[Mask, Value]]:
        """The edges that return from it."""
        outer = self._jumps["return"]
        returns = self._jumps["return"] = []
        if function.ends_halts:
            self._jumps["halt"] = returns
        self.enter(function)
        start: list[_Edge[Mask, Value]] = [_Edge(function.end_block, mask, {})]
        if function.structured:
            returns += self._list(function.body, start)
        else:
            self._unstructured(function, start)
        self._jumps["return"] = outer
        return returns

    def _list(self, body: list[Node], edges: list[_Edge[Mask, Value]]) -> list[_Edge[Mask, Value]]:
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

    def _split(self, edge: _Edge[Mask, Value], condition: Instr) -> list[list[_Edge[Mask, Value]]]:
        return [
            [] if mask is None else [_Edge(edge.block, mask, edge.carried)]
            for mask in self.masks.split(edge.mask, condition)
        ]

    def _loop(self, loop: Loop, edges: list[_Edge[Mask, Value]]) -> list[_Edge[Mask, Value]]:
        jumps, limiter = self._jumps, self.masks.loop_limiter()
        outer = jumps["break"], jumps["continue"]
        exits = jumps["break"] = []
        see = self.watch(loop) if self.watch else None
        while edges := _limited(edges, limiter):
            if see:
                see([(edge.mask, _brought(edge, block_at(loop.body, 0))) for edge in edges])
            jumps["continue"] = []
            edges = self._list(loop.body, edges) + jumps["continue"]
            edges = self._list(loop.continue_body, edges)
        jumps["break"], jumps["continue"] = outer
        return exits

    def _unstructured(self, function: Function, start: list[_Edge[Mask, Value]]) -> None:
        """Always runs the earliest block that an edge waits at, so that paths meet again."""
        order = {block: n for n, block in enumerate(function.body) if isinstance(block, Block)}
        waiting, limiter = {next(iter(order)): start}, self.masks.loop_limiter()
        while waiting:
            block = min(waiting, key=order.__getitem__)
            jump = block.jump
            assert jump
            for edge in self._block(block, waiting.pop(block)):
                groups = self._split(edge, jump.srcs[0]) if jump.srcs else [[edge]]
                for target, edges in zip(jump.targets, groups, strict=True):
                    if target not in order:
                        self._jumps["return"] += edges
                    elif (
                        edges := edges if order[target] > order[block] else _limited(edges, limiter)
                    ):
                        waiting.setdefault(target, []).extend(edges)

    def _block(self, block: Block, edges: list[_Edge[Mask, Value]]) -> list[_Edge[Mask, Value]]:
        masks, handlers, lasting = self.masks, self.handlers, self.survey.lasting
        mask = masks.gather([edge.mask for edge in edges])
        jump = None
        for instr in block.instrs:
            saved = masks.save(instr) if instr in lasting else None
            if handler := handlers.get(type(instr)):
                handler(instr, mask)
            elif isinstance(instr, Phi):
                srcs, preds = instr.srcs, instr.preds
                masks.merge(instr, [(e.mask, e.carried[srcs[preds.index(e.block)]]) for e in edges])
            elif isinstance(instr, Jump):
                jump = instr
            elif isinstance(instr, Call):
                if not (returns := self._call(instr, mask)):
                    return []
                mask = masks.gather([edge.mask for edge in returns])
            if saved is not None:
                masks.restore(instr, saved, mask)
        sources = self.survey.phi_sources.get(block, ())
        edge = _Edge(block, mask, {src: masks.value(src) for src in sources})
        if jump is None or jump.targets:
            return [edge]
        self._jumps[jump.kind].append(edge)
        return []

    def _call(self, call: Call, mask: Mask) -> list[_Edge[Mask, Value]]:
        callee = call.callee
        if not callee.body or any(outer.callee is callee for outer in self._calls):
            problem = (
                "the recursive function" if callee.body else "a call to the undefined function"
            )
            raise UnsupportedError(f"no semantics for {problem} '{callee.name}'")
        self._calls.append(call)
        returns = self._function(callee, mask)
        self._calls.pop()
        return returns


def _brought(edge: _Edge[Mask, Value], block: Block) -> dict[Phi, Value]:
    return {phi: edge.carried[phi.srcs[phi.preds.index(edge.block)]] for phi in block.phis}


def _limited(
    edges: list[_Edge[Mask, Value]], limiter: Callable[[Sequence[Mask]], Sequence[Mask | None]]
) -> list[_Edge[Mask, Value]]:
    masks = limiter([edge.mask for edge in edges]) if edges else []
    return [
        _Edge(edge.block, mask, edge.carried)
        for edge, mask in zip(edges, masks, strict=True)
        if mask is not None
    ]


def argument_of(load_param: Intrinsic, calls: Sequence[Call]) -> Instr:
    if not calls:
        raise UnsupportedError("no semantics for a parameter of the entry point")
    return calls[-1].srcs[load_param.indices["param_idx"]]
