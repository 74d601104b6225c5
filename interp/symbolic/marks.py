"""Marks in memory, as terms. The encoding is that of `interp.marks`."""

from ..alu.evaluation import flag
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
            self._origins[word] = self._graph(mark & (INDETERMINATE | INEXACT))
        return word

    def from_bytes(self, word: Node) -> Node:
        if word in self._origins:
            return self._origins[word]
        graph, size = self._graph, word.bits // 8
        shape = graph(word & repeated(0xFF ^ INEXACT, size))
        is_inexact = (word & repeated(INEXACT, size)).ne(0)
        is_loose = shape.eq(PATTERNS[size]) if size in self.loose_sizes else graph.false
        is_undefined = (~word & repeated(INDETERMINATE, size)).eq(0)
        # Part of it is defined, and a proof must not leave that out.
        is_inexact |= shape.ne(0) & ~is_loose & ~is_undefined
        whole = select(is_loose, LOOSE, flag(is_undefined, INDETERMINATE, 8))
        return graph(whole | flag(is_inexact, INEXACT, 8))
