"""Subgroup operations, as unknown results that a target shares with its source.

One invocation cannot see its peers. But if every invocation reaches two operations of one kind
alike, and with equal operands, the two give equal results. So each operation of a target must be
the twin of one of its source. A pass that rewrites such operations gets no proof.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import Final, NamedTuple

from ...ir.nodes import Intrinsic
from ..policy import INDETERMINATE
from ..terms import select
from .graph import GaveUpError
from .nodes import Node
from .state import State
from .values import Scalar

NO_TWIN: Final = "the result has a subgroup operation of a kind that its source lacks"

_KEPT_WHEN_ALONE = ("read_first_invocation", "vote_any", "vote_all")
"""An invocation on its own gets its operand back, whatever a subgroup's size."""


class _Meeting(NamedTuple):
    """One run of an operation."""

    condition: Node
    operands: tuple[Node, ...]


class Subgroups:
    """The subgroup operations of one symbolic run."""

    def __init__(self, state: State, source: "Subgroups | None") -> None:
        self._state = state
        self._source = source
        self.results: dict[Hashable, dict[_Meeting, list[Node]]] = defaultdict(dict)
        """By the kind of operation. A target keeps those of its source that it has taken."""

    def execute(self, instr: Intrinsic) -> None:
        state, graph, name = self._state, self._state.graph, instr.op.name
        if state.world.invocations == 1 and name in _KEPT_WHEN_ALONE:
            state.define(instr, state.value(instr.srcs[0]))
            return
        operands = tuple(part for src in instr.srcs for part in state.bits(src))
        sizes = instr.bits, instr.width, *(part.bits for part in operands)
        kind = name, frozenset(instr.indices.items()), sizes, state.shader.subgroup_size
        # These describe the invocation, whoever else runs them.
        meeting = _Meeting(
            graph.true if name.startswith("load_") else state.path.condition, operands
        )
        result = self._of_a_twin(kind, meeting) if self._source else self._new(kind, meeting, instr)
        marks = (scalar.mark for src in instr.srcs for scalar in state.value(src))
        is_undefined = graph.any_of((mark & INDETERMINATE).ne(0) for mark in marks)
        mark = graph(select(is_undefined, state.unmarked | INDETERMINATE, state.unmarked))
        state.define(instr, [Scalar(part, mark) for part in result])

    def _new(self, kind: Hashable, meeting: _Meeting, instr: Intrinsic) -> list[Node]:
        if meeting not in (known := self.results[kind]):
            name = f"subgroup result {sum(map(len, self.results.values()))}"
            variable = self._state.graph.variable
            known[meeting] = [variable(f"{name}.{n}", instr.bits) for n in range(instr.width)]
        return known[meeting]

    def _of_a_twin(self, kind: Hashable, ours: _Meeting) -> list[Node]:
        """The likest is taken for its twin, and the run fails wherever the two part."""
        assert self._source
        if not (theirs := self._source.results.get(kind)):
            raise GaveUpError(NO_TWIN)
        state, graph, taken = self._state, self._state.graph, self.results[kind]

        def likeness(other: _Meeting) -> tuple[bool, ...]:
            is_as_reached = other.condition is ours.condition
            has_operands = all(a is b for a, b in zip(other.operands, ours.operands, strict=True))
            return is_as_reached and has_operands, other not in taken, has_operands, is_as_reached

        twin = max(theirs, key=likeness)
        taken[twin] = theirs[twin]
        differs = graph.any_of(a.ne(b) for a, b in zip(twin.operands, ours.operands, strict=True))
        parts = ours.condition ^ twin.condition | ours.condition & differs
        state.stopped = graph(state.stopped | parts & ~state.beyond)
        return theirs[twin]
