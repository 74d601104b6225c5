"""Moves a model toward small values, and toward what the interpreter can replay."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..interface import WORKGROUPS
from ..terms import all_of
from .graph import GaveUpError
from .nodes import Node
from .solver import Model, Solver
from .world import World

_GROWTH_LIMITS = (1 << 21, 1 << 16, 1 << 10, 1)
_SIDE_LIMITS = (1 << 12, 1 << 8, 1 << 3, 1)
_WORD_LIMITS = (1 << 16, 1 << 8, 1 << 4, 1)
_TRIES_IN_THE_TIME = 4


class _Wish(NamedTuple):
    node: Node
    values: range


def _equal(node: Node, value: int) -> _Wish:
    return _Wish(node, range(value, value + 1))


class Minimiser:
    """Simplifies one counterexample. Each model that it keeps still makes the goal true."""

    def __init__(self, world: World, solver: Solver, goal: Node, model: Model) -> None:
        self._world = world
        self._solver = solver
        self._goal = goal
        self._model = model
        self._deadline = self._seconds = 0.0

    def minimise(self, seconds: float, keeps_words: bool = False) -> Model:
        world = self._world
        self._deadline, self._seconds = time.monotonic() + seconds, seconds / _TRIES_IN_THE_TIME
        self._shrink(world.sides, _SIDE_LIMITS)
        self._grant_most([_equal(node, value) for node, value in world.apart.items()])
        self._shrink(world.growths, _GROWTH_LIMITS)
        self._shrink(world.workgroup, (WORKGROUPS, 1))
        self._shrink([world.texture_seed], (1,))
        groups = zip(world.workgroup, world.workgroups, strict=True)
        self._grant_most([_equal(n, max(WORKGROUPS, self._model[id_] + 1)) for id_, n in groups])
        if keeps_words:
            return self._model
        names = set(world.junk.values())
        junk = [node for node in self._model if node.detail in names]
        if not self._grant([_equal(node, 0) for node in junk]):
            self._grant([_equal(node, node.ones) for node in junk])
        self._shrink((n for n in self._model if n.op == "apply" and n not in junk), _WORD_LIMITS)
        return self._model

    def _shrink(self, nodes: Iterable[Node], limits: Sequence[int]) -> None:
        """Tries the lowest limit for all at once, and then works down to it."""
        left = list(nodes)
        if not self._grant([_Wish(node, range(limits[-1])) for node in left]):
            for limit in limits:
                self._grant_most([_Wish(node, range(limit)) for node in left])
                left = [node for node in left if self._model[node] < limit]

    def _grant_most(self, wishes: Sequence[_Wish]) -> None:
        if not self._grant(wishes) and len(wishes) > 1:
            self._grant_most(wishes[: len(wishes) // 2])
            self._grant_most(wishes[len(wishes) // 2 :])

    def _grant(self, wishes: Sequence[_Wish]) -> bool:
        """From now on all of `wishes` hold, if they can."""
        world, now = self._world, time.monotonic()
        with suppress(GaveUpError):
            conditions = (n.ult(v.stop) if len(v) > 1 else n.eq(v.start) for n, v in wishes)
            (goal,) = world.graph.all([self._goal & all_of(conditions)])
            model: Model | None = self._model
            if any(self._model[node] not in values for node, values in wishes):
                deadline = min(self._deadline, now + self._seconds)
                model = self._solver.find(goal, deadline, world.watched) if now < deadline else None
            if model is not None:
                self._goal, self._model = goal, self._model | model
                return True
        return False
