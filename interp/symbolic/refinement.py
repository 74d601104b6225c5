"""The conditions under which a target's symbolic run does not refine its source's."""

from collections.abc import Iterator
from typing import NamedTuple

from ...ir.flags import Mode
from ..alu import ieee
from ..marks import PATTERNS, repeated
from ..policy import INDETERMINATE, INEXACT, LOOSE
from ..terms import Term, select
from .graph import Graph
from .nodes import Node, extract, operands_first
from .reals import REAL_STEPS
from .run import SymbolicRun
from .space import WORD, Bytes, Space, Write

_ORDINARY = (2.0**-8, 2.0**15)
_CLOSE_BITS = 3
"""Floats are far apart if they differ before this many bits of the significand."""


class _Difference(NamedTuple):
    happens: Node
    may_vary: Node
    """When the source's bytes are not the only right ones."""
    ours: Term
    theirs: Term


class Comparison:
    """The ways in which one target's run may differ from its source's.

    All of its conditions hold only for runs that end within the bound.
    """

    def __init__(self, source: SymbolicRun, target: SymbolicRun) -> None:
        self._source = source
        self._graph = graph = source.state.graph
        differences = [
            difference
            for name, space in source.memory.external.items()
            for difference in self._differences(name, space, target.memory.external[name])
        ]
        for ours, theirs in zip(
            source.workgroup.crossings, target.workgroup.crossings, strict=False
        ):
            for name in sorted(ours.released.keys() & theirs.released.keys()):
                found = self._differences(name, ours.released[name], theirs.released[name])
                differences += [
                    d._replace(happens=graph(ours.condition & d.happens)) for d in found
                ]
        fails = target.state.stopped | ~target.state.beyond & target.workgroup.may_interfere(
            source.workgroup
        )
        ends = ~target.state.beyond
        self.differs = graph(fails | ends & graph.any_of(d.happens for d in differences))
        certain = graph.any_of(d.happens & ~d.may_vary for d in differences)
        self.is_wrong = graph((fails | ends & certain) & ~source.state.inexact_path)
        """When it differs in a way that inexact floats do not excuse."""
        self.is_identical = not differences and self.differs.is_zero
        """Whether both runs store the very same terms."""
        self._differences_found, self._fails, self._ends = differences, fails, ends

    def differs_where_it_may_vary(self) -> Node:
        """All that `is_wrong` leaves out."""
        graph, is_inexact_path = self._graph, self._source.state.inexact_path
        found = (d.happens & (d.may_vary | is_inexact_path) for d in self._differences_found)
        return graph(self._fails | self._ends & graph.any_of(found))

    def differs_widely(self) -> Node:
        """When two floats would be far apart. It only guides a search."""
        found = (
            d.happens & ~(d.ours - d.theirs + far).ult(2 * far)
            for d in self._differences_found
            for far in [1 << ieee.MANTISSA_BITS.get(d.ours.bits, _CLOSE_BITS) - _CLOSE_BITS]
        )
        return self._graph(self._ends & self._graph.any_of(found))

    def _probes(self, name: str, ours: Space, theirs: Space) -> list[tuple[Node, int]]:
        """Each written place, if they are plain to tell apart, or else one that may be any."""
        writes = (write for write in ours.writes + theirs.writes if isinstance(write, Write))
        places = dict.fromkeys((write.address, write.contents.size) for write in writes)
        if len({address.base_and_offset()[0] for address, _ in places}) <= 1:
            return list(places)
        return [(self._graph(self._graph.variable(f"word of {name}", 64) & -WORD), WORD)]

    def _differences(self, name: str, ours: Space, theirs: Space) -> Iterator[_Difference]:
        graph, path = self._graph, self._source.state.path
        for address, size in self._probes(name, ours, theirs):
            (data, marks), seen = ours.read(address, size, path), theirs.read(address, size, path)
            if data is seen.data:
                continue
            for place, part in enumerate([marks] if _is_uniform(marks) else _bytes_of(marks)):
                mark = graph(extract(part, 0, 8))
                ours_part, theirs_part = (
                    extract(x, 8 * place, part.bits) for x in (data, seen.data)
                )
                is_fixed = (mark & (INDETERMINATE | LOOSE)).eq(0)
                happens = graph(is_fixed & ours_part.ne(theirs_part))
                yield _Difference(happens, graph((mark & INEXACT).ne(0)), data, seen.data)
            for place, part in enumerate(_bytes_of(marks)):
                for width in sorted(self._source.accessor.byte_marks.loose_sizes):
                    if not graph((part & ~INEXACT).eq(PATTERNS[width] & 0xFF)).is_zero:
                        start = graph(address + place)
                        floats = (space.read(start, width, path) for space in (ours, theirs))
                        yield self._loose_difference(*floats)

    def _loose_difference(self, ours: Bytes, theirs: Bytes) -> _Difference:
        graph, size = self._graph, ours.size
        is_whole = (ours.marks & ~repeated(INEXACT, size)).eq(PATTERNS[size])
        is_alike = select(
            ieee.is_nan(ours.data), ieee.is_nan(theirs.data), ieee.is_zero(theirs.data)
        )
        may_vary = graph((ours.marks & INEXACT).ne(0))
        return _Difference(graph(is_whole & ~is_alike), may_vary, ours.data, theirs.data)


def _is_uniform(marks: Term) -> bool:
    """Whether all of its bytes are plainly the same."""
    if marks.op == "const":
        return marks.detail == repeated(int(marks.detail) & 0xFF, marks.bits // 8)
    is_doubled = marks.op == "concat" and marks.args[0] is marks.args[1]
    return marks.bits == 8 or (is_doubled and _is_uniform(marks.args[0]))


def _bytes_of(word: Node) -> list[Term]:
    return [extract(word, low, 8) for low in range(0, word.bits, 8)]


def has_ordinary_floats(graph: Graph, goal: Node) -> Node:
    """When the float arithmetic in `goal` meets only numbers of a middling size."""
    steps = (node for node in operands_first([goal]) if node.op in REAL_STEPS)
    operands = dict.fromkeys(arg for step in steps for arg in step.args if arg.op != "const")
    return graph(
        ~graph.any_of(
            ieee.magnitude(x).ult(ieee.literal(_ORDINARY[0], x))
            | ieee.magnitude(x).ugt(ieee.literal(_ORDINARY[1], x))
            for x in operands
        )
    )


def defines_something(source: SymbolicRun) -> Node:
    """When the run leaves a byte that it wrote, and that is not indeterminate."""
    graph, path = source.state.graph, source.state.path
    return graph.any_of(
        touch.condition(graph) & (mark & INDETERMINATE).eq(0)
        for touch in source.footprint.writes
        if touch.region.mode & Mode.RESULTS
        for mark in _bytes_of(touch.region.space.read(touch.address, touch.size, path).marks)
    )
