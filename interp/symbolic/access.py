"""Loads, stores, copies and atomics of a symbolic run, whatever intrinsic asks for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...ir.flags import Access, AluFlag, Mode
from ...ir.nodes import Instr
from ..lowering.core import BOOL_BYTES, READ, UPDATE, WRITE, Atomic, Ends
from ..marks import repeated
from ..policy import INDETERMINATE
from ..terms import select
from .arithmetic import Arithmetic, inherited_mark
from .footprint import Footprint, Touch
from .marks import ByteMarks
from .nodes import Node
from .space import Bytes, Space, Write, either, overlap
from .state import State
from .values import Pointer, Region, Scalar, as_bits


class Piece(NamedTuple):
    """Part of a copy: 1, 2 or 4 bytes."""

    goal: int
    origin: int
    size: int
    when: Node


class _Place(NamedTuple):
    when: Node
    space: Space
    address: Node
    is_constant: bool = False
    """Whether it is promised that no invocation writes there."""


class Accessor:
    """Moves a symbolic run's bytes and their marks.

    Every load and store adds the conditions under which it stops the run, and is recorded in the
    footprint if others can see it.
    """

    def __init__(self, state: State, arithmetic: Arithmetic, footprint: Footprint) -> None:
        self.state = state
        self.graph = state.graph
        self.arithmetic = arithmetic
        self.footprint = footprint
        self.byte_marks = ByteMarks(state.graph)

    def _is_outside(self, region: Region, offset: Node, size: int) -> Node:
        if region.is_global:
            return self.footprint.is_unmapped(offset, size)
        smallest = region.size.base_and_offset()[1]
        if offset.most + size <= smallest:
            return self.graph.false
        return self.graph.true if smallest < size else self.graph(offset.ugt(region.size - size))

    def _places(self, pointer: Pointer, at: int, when: Node) -> Iterator[tuple[_Place, Region]]:
        graph = self.graph
        for chosen, region in pointer.regions:
            address = graph(region.start + (pointer.offset + at))
            yield _Place(graph(chosen & when), region.space, address), region

    def _reach(
        self, pointer: Pointer, at: int, size: int, action: int, access: int, when: Node
    ) -> tuple[list[_Place], Node]:
        """Where an access that is about to happen may go, and when it is a stray load."""
        state, graph = self.state, self.graph
        offset = graph(pointer.offset + at)
        inside = graph.any_of(
            chosen & ~self._is_outside(region, offset, size) for chosen, region in pointer.regions
        )
        misses = graph(state.possible(when & pointer.is_void) | state.possible(when & ~inside))
        if action != READ or state.is_source:
            state.stop(when & pointer.is_void)
            state.stop(when & ~inside)
            misses = graph.false
        if action != READ and access & Access.CAN_REORDER:
            state.stop(when)
        places = []
        for place, region in self._places(pointer, at, when):
            flags, space = access | region.access, region.space
            if region.mode & (Mode.RESULTS | Mode.SHARED):
                happens, moment = graph(place.when & ~misses), len(space.writes)
                touch = Touch(state.path, happens, region, place.address, size, action, moment)
                self.footprint.record(touch, flags)
            is_constant = bool(region.mode & Mode.OBSERVABLE and flags & Access.NEVER_WRITTEN)
            places.append(place._replace(is_constant=is_constant))
        return places, misses

    def _read(self, places: Sequence[_Place], size: int, misses: Node) -> Bytes:
        state, graph = self.state, self.graph
        result = Bytes(graph.const(0, 8 * size), graph.const(0, 8 * size))
        for number, (when, space, address, is_constant) in enumerate(places):
            contents = space.read(address, size, state.path, 0 if is_constant else None)
            result = either(graph, when, contents, result) if number else contents
        if misses.is_zero:
            return result
        return Bytes(
            graph(select(misses, state.junk("stray", 8 * size), result.data)), result.marks
        )

    def _write(self, places: Sequence[_Place], contents: Bytes) -> None:
        for when, space, address, _ in places:
            space.writes.append(Write(self.state.path, when, address, contents))

    def _as_bytes(self, scalar: Scalar) -> Bytes:
        data = as_bits(scalar.bits)
        return Bytes(data, self.byte_marks.to_bytes(scalar.mark, data.bits // 8))

    def _as_scalar(self, contents: Bytes) -> Scalar:
        return Scalar(contents.data, self.byte_marks.from_bytes(contents.marks))

    def load(self, pointer: Pointer, at: int, bits: int, access: int, is_boolean: bool) -> Scalar:
        """Memory holds a boolean as a 32-bit 0 or 1. Lowerings disagree about any other word."""
        state, graph = self.state, self.graph
        size = BOOL_BYTES if is_boolean else bits // 8
        places, misses = self._reach(pointer, at, size, READ, access, graph.true)
        contents = self._read(places, size, misses)
        scalar = self._as_scalar(contents)
        if not is_boolean:
            return scalar
        is_odd = contents.data.ugt(1).resize(8) * state.is_source
        mark = graph(inherited_mark(state, [scalar.mark]) | is_odd)
        return Scalar(graph(contents.data.ne(0).resize(bits, signed=True)), mark)

    def store(
        self, pointer: Pointer, at: int, scalar: Scalar, access: int, is_boolean: bool
    ) -> None:
        if is_boolean:
            word = as_bits(scalar.bits).ne(0).resize(8 * BOOL_BYTES)
            scalar = Scalar(self.graph(word), scalar.mark)
        contents = self._as_bytes(scalar)
        places, _ = self._reach(pointer, at, contents.size, WRITE, access, self.graph.true)
        self._write(places, contents)

    def copy(self, ends: Ends, goal: Pointer, origin: Pointer, pieces: list[Piece]) -> None:
        """Move bytes, marks included. All are read before any is written."""
        moved = []
        for _, at, size, when in pieces:
            places, misses = self._reach(origin, at, size, READ, ends.origin_access, when)
            moved.append(self._read(places, size, misses))
        for (at, _, size, when), contents in zip(pieces, moved, strict=True):
            places, _ = self._reach(goal, at, size, WRITE, ends.goal_access, when)
            self._write(places, contents)
        if self.state.is_source:
            self.state.stop(self._overlaps_in_part(goal, origin, pieces))

    def _overlaps_in_part(self, goal: Pointer, origin: Pointer, pieces: list[Piece]) -> Node:
        graph, result = self.graph, self.graph.false
        runs = _longest_runs(pieces)
        for to, _ in self._places(goal, 0, graph.true):
            for at, _ in self._places(origin, 0, to.when):
                if to.space is not at.space:
                    continue
                written = [graph(to.address + run.goal) for run in runs]
                read = [graph(at.address + run.origin) for run in runs]
                moves = graph.any_of(a.ne(b) for a, b in zip(written, read, strict=True))
                overlaps = graph.any_of(
                    first.when & second.when & overlap(graph, a, first.size, b, second.size)
                    for first, a in zip(runs, written, strict=True)
                    for second, b in zip(runs, read, strict=True)
                )
                result = graph(result | at.when & moves & overlaps)
        return result

    def forget(self, pointer: Pointer, at: int, size: int) -> None:
        """Make these bytes of a source indeterminate."""
        graph = self.graph
        places = [place for place, _ in self._places(pointer, at, graph.true)]
        marks = graph.const(repeated(INDETERMINATE, size), 8 * size)
        self._write(places, Bytes(self._read(places, size, graph.false).data, marks))

    def atomic(self, instr: Instr, op: Atomic, pointer: Pointer, is_used: bool) -> None:
        state, graph, size = self.state, self.graph, instr.bits // 8
        action = UPDATE if is_used else op.action_if_unused
        places, _ = self._reach(pointer, 0, size, action, op.access, graph.true)
        old = self._as_scalar(self._read(places, size, graph.false))
        new = [state.value(operand)[0] for operand in op.operands]
        if op.update:
            new = self.arithmetic.apply(op.update, instr.bits, AluFlag.FLOAT, [old, *new])
        self._write(places, self._as_bytes(new[0]))
        state.define(instr, [old])


def _longest_runs(pieces: list[Piece]) -> list[Piece]:
    runs = pieces[:1]
    for piece in pieces[1:]:
        goal, origin, size, when = runs[-1]
        if (piece.goal, piece.origin, piece.when) == (goal + size, origin + size, when):
            runs[-1] = Piece(goal, origin, size + piece.size, when)
        else:
            runs.append(piece)
    return runs
