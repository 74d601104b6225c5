"""An address space, as the list of writes to it. A read picks among them by comparing addresses.

Most addresses differ by a constant, or in their low bits, so most comparisons fold and the solver
needs no theory of arrays.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from ..marks import repeated
from ..terms import Term, select
from .graph import Graph
from .nodes import Node, concat, extract, signed
from .paths import Path

WORD = 4


class Bytes(NamedTuple):
    """1, 2, 4 or 8 bytes, and a byte of marks for each."""

    data: Node
    marks: Node

    @property
    def size(self) -> int:
        return self.data.bits // 8


Words: TypeAlias = Callable[[Node], Bytes]
"""Gives what an aligned word holds."""


class Write(NamedTuple):
    """Bytes that are stored at one address, on one path."""

    path: Path
    when: Node
    """What else must hold for it to happen."""
    address: Node
    contents: Bytes


class Overwrite(NamedTuple):
    """A write to the whole space, by others."""

    path: Path
    words: Words


def either(graph: Graph, condition: Term, chosen: Bytes, other: Bytes) -> Bytes:
    return Bytes(*(graph(select(condition, a, b)) for a, b in zip(chosen, other, strict=True)))


def unknown_words(graph: Graph, name: str, mark: int = 0) -> Words:
    marks = graph.const(repeated(mark, WORD), 8 * WORD)
    return lambda address: Bytes(graph.make("apply", 8 * WORD, (address,), name), marks)


def distance(a: Node, b: Node) -> int | None:
    """`a - b`, if that is plainly a constant."""
    (x, m), (y, n) = a.base_and_offset(), b.base_and_offset()
    return signed((m - n) % (1 << 64), 64) if x is y else None


def are_apart(a: Node, a_size: int, b: Node, b_size: int) -> bool:
    """Whether two ranges plainly never overlap."""
    if (gap := distance(a, b)) is not None:
        return not -a_size < gap < b_size
    wraps = max(a.most + a_size, b.most + b_size) > a.ones
    return not wraps and (a.most + a_size <= b.least or b.most + b_size <= a.least)


def overlap(graph: Graph, a: Node, a_size: int, b: Node, b_size: int) -> Node:
    if are_apart(a, a_size, b, b_size):
        return graph.false
    return graph((a - b + (a_size - 1)).ult(a_size + b_size - 1))


class Space:
    """The memory behind one set of addresses: its first contents, and each write since."""

    def __init__(self, graph: Graph, first_words: Words) -> None:
        self._graph = graph
        self._first_words = first_words
        self.writes: list[Write | Overwrite] = []

    def snapshot(self) -> "Space":
        copy = Space(self._graph, self._first_words)
        copy.writes = list(self.writes)
        return copy

    def read(self, address: Node, size: int, path: Path, count: int | None = None) -> Bytes:
        """What a read gives on `path`, after the first `count` writes or all of them.

        On other paths the result means nothing.
        """
        graph, layers = self._graph, []
        graph.check_limits()
        for number in reversed(range(len(self.writes) if count is None else count)):
            write = self.writes[number]
            if path.excludes(write.path):
                continue
            if isinstance(write, Overwrite):
                hits, result = graph.true, self._read_words(address, size, write.words)
            elif are_apart(address, size, write.address, write.contents.size):
                continue
            elif found := self._part_of(write, address, size):
                hits, result = graph(found[0] & write.when), found[1]
            else:
                result = self._halves(
                    address, size, partial(self.read, path=path, count=number + 1)
                )
                break
            if not path.implies(write.path):
                hits = graph(hits & write.path.condition)
            if hits is graph.true:
                break
            layers.append((hits, result))
        else:
            result = self._read_words(address, size, self._first_words)
        for hits, contents in reversed(layers):
            result = either(graph, hits, contents, result)
        return result

    def _part_of(self, write: Write, address: Node, size: int) -> tuple[Node, Bytes] | None:
        """When a read lies within `write`, and what it gets. `None` if it may overlap in part."""
        graph, contents = self._graph, write.contents
        if size > contents.size:
            return None
        gap = graph(address - write.address)
        place = gap.remainder(contents.size)
        if place is not None and place + size <= contents.size:
            return graph((address - place).eq(write.address)), self._slice(contents, place, size)
        if gap.remainder(size) != 0:
            return None
        return graph(gap.ult(contents.size)), self._shifted(contents, gap, size)

    def _read_words(self, address: Node, size: int, words: Words) -> Bytes:
        place = address.remainder(WORD)
        if place is not None and place + size <= WORD:
            return self._slice(words(self._graph(address - place)), place, size)
        if size < WORD and address.remainder(size) == 0:
            return self._shifted(words(self._graph(address & -WORD)), address, size)
        return self._halves(address, size, partial(self._read_words, words=words))

    def _halves(self, address: Node, size: int, read: Callable[[Node, int], Bytes]) -> Bytes:
        graph, half = self._graph, size // 2
        low, high = read(address, half), read(graph(address + half), half)
        return Bytes(graph(concat(high.data, low.data)), graph(concat(high.marks, low.marks)))

    def _slice(self, contents: Bytes, place: int, size: int) -> Bytes:
        return Bytes(*(self._graph(extract(part, 8 * place, 8 * size)) for part in contents))

    def _shifted(self, contents: Bytes, place: Node, size: int) -> Bytes:
        count = (place & contents.size - 1).resize(contents.data.bits) << 3
        return Bytes(*(self._graph((part >> count).resize(8 * size)) for part in contents))
