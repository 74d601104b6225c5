"""The external and shared bytes that a symbolic run touches, and what it promises of them."""

from collections.abc import Iterable
from typing import NamedTuple

from ...ir.flags import Access, Mode
from ..interface import PAGE_BYTES
from ..lowering.core import READ, WRITE
from .graph import Graph
from .nodes import Node
from .paths import Path
from .space import Space, distance, overlap
from .state import State
from .values import Region


class Touch(NamedTuple):
    """One access to memory that others can see, with the condition under which it happens."""

    path: Path
    when: Node
    region: Region
    address: Node
    size: int
    action: int
    """`READ`, `WRITE`, `UPDATE`, or a higher number for each commutative atomic."""
    moment: int
    """How many writes its space had had."""

    def condition(self, graph: Graph) -> Node:
        return graph(self.path.condition & self.when)


class Footprint:
    """The touches of one run, in order, and those that its access flags make promises about."""

    def __init__(self, state: State, source: "Footprint | None") -> None:
        self._state = state
        self._source = source
        self.touches: list[Touch] = []
        self.never_written: list[Touch] = []
        self.never_read: list[Touch] = []

    def record(self, touch: Touch, access: int) -> None:
        self.touches.append(touch)
        if access & Access.NON_READABLE and touch.region.mode & Mode.OBSERVABLE:
            self.never_read.append(touch)
        if access & Access.NEVER_WRITTEN and touch.region.mode & Mode.OBSERVABLE:
            self.never_written.append(touch)

    @property
    def reads(self) -> list[Touch]:
        return [touch for touch in self.touches if touch.action != WRITE]

    @property
    def writes(self) -> list[Touch]:
        return [touch for touch in self.touches if touch.action != READ]

    def is_unmapped(self, address: Node, size: int) -> Node:
        """Any global address is valid for a source. A target has only the pages that it used."""
        graph, path = self._state.graph, self._state.path
        if self._source is None:
            return graph.false
        touches = [touch for touch in self._source.touches if touch.region.is_global]
        missing = set(range(size))
        for touch in touches:
            gap = distance(touch.address, address)
            if gap is not None and touch.when is graph.true and path.implies(touch.path):
                missing.difference_update(range(gap, gap + touch.size))
        ends = (min(missing), max(missing)) if missing else ()
        return graph.any_of(
            ~graph.any_of(
                touch.condition(graph) & (touch.address + last ^ address + end).ult(PAGE_BYTES)
                for touch in touches
                for last in (0, touch.size - 1)
            )
            for end in ends
        )

    def breaks_promises(self) -> Node:
        """When it writes what it marks readonly or reorderable, or reads what is writeonly."""
        graph = self._state.graph
        pairs = ((self.never_written, self.writes), (self.never_read, self.reads))
        return graph.any_of(
            claim.condition(graph)
            & covers(graph, done, claim.region.space, claim.address, claim.size)
            for claims, done in pairs
            for claim in claims
        )


def covers(
    graph: Graph, touches: Iterable[Touch], space: Space | None, address: Node, size: int
) -> Node:
    """When any of `touches` reaches a byte of this range."""
    graph.check_limits()
    return graph.any_of(
        touch.condition(graph) & overlap(graph, address, size, touch.address, touch.size)
        for touch in touches
        if touch.region.space is space
    )
