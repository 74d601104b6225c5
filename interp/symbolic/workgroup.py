"""Lets one arbitrary invocation stand for a whole workgroup, of any size.

In a source without races, an invocation sees the others' work only across barriers. So at each
barrier the two runs' memories must agree, and then both get the same arbitrary contents. Between
barriers, a target may touch nothing in a way that could race where its source does not. By
induction over the barriers, the target's workgroup then refines the source's.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from ...ir.flags import WORKGROUP_SCOPE, Semantics
from ...ir.nodes import Intrinsic
from ..lowering.core import READ, UPDATE
from ..terms import Term
from .footprint import Footprint, Touch, covers
from .memory import Memory
from .nodes import Node
from .space import Overwrite, Space, unknown_words
from .state import State


class Crossing(NamedTuple):
    """One barrier of a run, with the condition under which it is reached."""

    condition: Node
    barrier: tuple[bool, int, int]
    """Whether invocations meet, the ordering bits, and the modes that it orders."""
    released: dict[str, Space]
    """Memory as it was just before, by name."""


class Workgroup:
    """Plays the part of the other invocations, at each barrier of one run."""

    def __init__(self, state: State, memory: Memory, footprint: Footprint) -> None:
        self._state = state
        self._footprint = footprint
        self._spaces = memory.common_spaces() if state.world.invocations > 1 else {}
        self._phase_starts: dict[str, dict[int, int]] = defaultdict(dict)
        """For each space, how many writes it had had before each crossing that overwrote it."""
        self.crossings: list[Crossing] = []

    def cross(self, barrier: Intrinsic) -> None:
        state, indices = self._state, barrier.indices
        meets = indices["execution_scope"] >= WORKGROUP_SCOPE
        ordering = indices["memory_semantics"] & Semantics.ORDERING
        modes = indices["memory_modes"] * (
            indices["memory_scope"] >= WORKGROUP_SCOPE and ordering > 0
        )
        if not self._spaces or not (meets or modes):
            return
        released = {}
        for name, (space, mode) in self._spaces.items():
            if mode & modes:
                released[name] = space.snapshot()
                self._phase_starts[name][len(self.crossings)] = len(space.writes)
                words = unknown_words(state.graph, f"{name} after barrier {len(self.crossings)}")
                space.writes.append(Overwrite(state.path, words))
        self.crossings.append(Crossing(state.path.condition, (meets, ordering, modes), released))

    def _by_phase(self, name: str) -> dict[int, list[Touch]]:
        phases = defaultdict(list)
        for touch in self._footprint.touches:
            if name in self._spaces and touch.region.space is self._spaces[name][0]:
                earlier = (n for n, at in self._phase_starts[name].items() if at < touch.moment)
                phases[max(earlier, default=-1)].append(touch)
        return phases

    def may_interfere(self, source: "Workgroup") -> Node:
        """When this target's run is not plainly as free of races as its source's."""
        graph = self._state.graph
        doubts = [
            ours.condition ^ theirs.condition
            if ours and theirs and ours.barrier == theirs.barrier
            else graph.any_of(crossing.condition for crossing in (ours, theirs) if crossing)
            for ours, theirs in zip_longest(self.crossings, source.crossings)
        ]
        byte = graph.variable("contested byte", 64)
        for name in self._spaces:
            doubts += [*self._new_races(source, name, byte), *self._new_claims(source, name, byte)]
        return graph.any_of(doubts)

    def _new_races(self, source: "Workgroup", name: str, byte: Node) -> Iterator[Term]:
        graph, source_phases = self._state.graph, source._by_phase(name)
        their_space = source._spaces.get(name, [None])[0]
        constant = covers(graph, source._footprint.never_written, their_space, byte, 1)
        for phase, touches in self._by_phase(name).items():
            theirs = self._actions(source_phases[phase], byte)
            owned = graph.any_of(when for n, when in theirs.items() if READ < n <= UPDATE)
            for action, when in self._actions(touches, byte).items():
                harmless = theirs.get(action, graph.false) | (constant if action == READ else 0)
                yield when & ~harmless & ~owned

    def _new_claims(self, source: "Workgroup", name: str, byte: Node) -> Iterator[Term]:
        """One invocation can break what another promises, so only the source's are safe."""
        graph, ours, theirs = self._state.graph, self._footprint, source._footprint
        space, their_space = self._spaces[name][0], source._spaces.get(name, [None])[0]
        pairs = [(ours.never_written, theirs.never_written), (ours.never_read, theirs.never_read)]
        if any(touch.region.space is space for touch in ours.never_read):
            pairs.append((ours.reads, theirs.reads))
        for new, old in pairs:
            yield covers(graph, new, space, byte, 1) & ~covers(graph, old, their_space, byte, 1)

    def _actions(self, touches: list[Touch], byte: Node) -> dict[int, Node]:
        """When each kind of access reaches `byte`."""
        return {
            action: covers(
                self._state.graph,
                (touch for touch in touches if touch.action == action),
                touches[0].region.space,
                byte,
                1,
            )
            for action in sorted({touch.action for touch in touches})
        }
