"""Marks in memory, as terms. The encoding is that of `interp.marks`."""

from ..marks import PATTERNS, repeated
from ..policy import INDETERMINATE, INEXACT, LOOSE
from ..terms import Term, select
from .graph import Graph
from .nodes import Node, concat


class ByteMarks:
    """Moves marks between values and memory."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._origins: dict[Node, Node] = {}
        self.loose_sizes: set[int] = set()
        """The sizes of the loose floats that memory may hold."""

    def to_bytes(self, mark: Node, size: int) -> Node:
        spread: Term = mark & (INDETERMINATE | INEXACT)
        while spread.bits < 8 * size:
            spread = self._graph(concat(spread, spread))
        if mark.most & LOOSE:
            self.loose_sizes.add(size)
        word = self._graph(select((mark & LOOSE).ne(0), spread | PATTERNS[size], spread))
        if not mark.most & LOOSE:
            self._origins[word] = mark
        return word

    def from_bytes(self, word: Node) -> Node:
        if word in self._origins:
            return self._origins[word]
        graph, size = self._graph, word.bits // 8
        shape = graph(word & repeated(0xFF ^ INEXACT, size))
        inexact = (word & repeated(INEXACT, size)).ne(0).resize(8) * INEXACT
        is_loose = shape.eq(PATTERNS[size]) if size in self.loose_sizes else graph.false
        return graph(select(is_loose, LOOSE, shape.ne(0).resize(8)) | inexact)
