"""The conditions under which a target's symbolic run does not refine its source's."""

from collections.abc import Iterator

from ...ir.flags import Mode
from ..alu import ieee
from ..marks import PATTERNS, repeated
from ..policy import INDETERMINATE, INEXACT, LOOSE
from ..terms import Term, select
from .nodes import Node, extract
from .run import SymbolicRun
from .space import WORD, Bytes, Space, Write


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
                    (graph(ours.condition & wrong), inexact) for wrong, inexact in found
                ]
        fails = target.state.stopped | ~target.state.beyond & target.workgroup.may_interfere(
            source.workgroup
        )
        ends = ~target.state.beyond
        self.differs = graph(fails | ends & graph.any_of(wrong for wrong, _ in differences))
        certain = graph.any_of(wrong & ~is_inexact for wrong, is_inexact in differences)
        self.is_wrong = graph((fails | ends & certain) & ~source.state.inexact_path)
        """When it differs in a way that inexact floats do not excuse."""

    def _probes(self, name: str, ours: Space, theirs: Space) -> list[tuple[Node, int]]:
        """Each written place, if they are plain to tell apart, or else one that may be any."""
        writes = (write for write in ours.writes + theirs.writes if isinstance(write, Write))
        places = dict.fromkeys((write.address, write.contents.size) for write in writes)
        if len({address.base_and_offset()[0] for address, _ in places}) <= 1:
            return list(places)
        return [(self._graph(self._graph.variable(f"word of {name}", 64) & -WORD), WORD)]

    def _differences(self, name: str, ours: Space, theirs: Space) -> Iterator[tuple[Node, Node]]:
        """When some bytes are wrong, and when those are inexact."""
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
                yield graph(is_fixed & ours_part.ne(theirs_part)), graph((mark & INEXACT).ne(0))
            for place, part in enumerate(_bytes_of(marks)):
                for width in sorted(self._source.accessor.byte_marks.loose_sizes):
                    if not graph((part & ~INEXACT).eq(PATTERNS[width] & 0xFF)).is_zero:
                        start = graph(address + place)
                        floats = (space.read(start, width, path) for space in (ours, theirs))
                        yield self._loose_difference(*floats)

    def _loose_difference(self, ours: Bytes, theirs: Bytes) -> tuple[Node, Node]:
        graph, size = self._graph, ours.size
        is_whole = (ours.marks & ~repeated(INEXACT, size)).eq(PATTERNS[size])
        is_alike = select(
            ieee.is_nan(ours.data), ieee.is_nan(theirs.data), ieee.is_zero(theirs.data)
        )
        return graph(is_whole & ~is_alike), graph((ours.marks & INEXACT).ne(0))


def _is_uniform(marks: Term) -> bool:
    """Whether all of its bytes are plainly the same."""
    if marks.op == "const":
        return marks.detail == repeated(int(marks.detail) & 0xFF, marks.bits // 8)
    is_doubled = marks.op == "concat" and marks.args[0] is marks.args[1]
    return marks.bits == 8 or (is_doubled and _is_uniform(marks.args[0]))


def _bytes_of(word: Node) -> list[Term]:
    return [extract(word, low, 8) for low in range(0, word.bits, 8)]


def defines_something(source: SymbolicRun) -> Node:
    """When the run leaves a byte that it wrote, and that is not indeterminate."""
    graph, path = source.state.graph, source.state.path
    return graph.any_of(
        touch.condition(graph) & (mark & INDETERMINATE).eq(0)
        for touch in source.footprint.writes
        if touch.region.mode & Mode.RESULTS
        for mark in _bytes_of(touch.region.space.read(touch.address, touch.size, path).marks)
    )
