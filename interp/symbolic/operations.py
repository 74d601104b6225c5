"""Executes the operations of `lowering.core`: it finds their pointers, and moves their values."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from ...ir.errors import UnsupportedError
from ...ir.nodes import Instr, Intrinsic
from ..lowering.addressing import lower_access
from ..lowering.core import Atomic, Copy, ImageAccess, ImageSize, Length, Load, RawCopy, Store
from ..terms import Term, select
from .access import Accessor, Piece
from .addresses import Addresses
from .graph import MAX_NODES
from .nodes import Node
from .space import WORD
from .state import State
from .values import Pointer, Scalar

MEMCPY_BOUND = 64
"""A memcpy whose size depends on the input is followed for this many bytes."""


def _pieces(goals: Sequence[int], origins: Sequence[int], when: Node) -> Iterator[Piece]:
    """Bytes that follow each other on both sides, in aligned groups of up to a word."""
    start = 0
    while start < len(goals):
        size = next(
            size
            for size in (WORD, 2, 1)
            if all(
                side[start] % size == 0
                and list(side[start : start + size]) == list(range(side[start], side[start] + size))
                for side in (goals, origins)
            )
        )
        yield Piece(goals[start], origins[start], size, when)
        start += size


class Operations:
    """The accesses of one symbolic run."""

    def __init__(self, state: State, addresses: Addresses, accessor: Accessor) -> None:
        self.state = state
        self.graph = state.graph
        self.addresses = addresses
        self.accessor = accessor

    def execute(self, instr: Intrinsic) -> None:
        op = lower_access(instr)
        if isinstance(op, Copy):
            self._copy(op)
        elif isinstance(op, RawCopy):
            self._raw_copy(op)
        else:
            _FROM_BASE[type(op)](self, instr, op, self.addresses.base(op.base))

    def _load(self, instr: Intrinsic, op: Load, base: Pointer) -> None:
        pointer, bits = self.addresses.displaced(base, op.displacement), instr.bits
        offsets = (n * op.step for n in range(op.count))
        loaded = [self.accessor.load(pointer, at, bits, op.access, op.is_boolean) for at in offsets]
        loaded += [Scalar(self.graph.const(n, bits), self.state.unmarked) for n in op.rest]
        self.state.define(instr, loaded)

    def _store(self, _instr: Intrinsic, op: Store, base: Pointer) -> None:
        pointer = self.addresses.displaced(base, op.displacement)
        scalars = self.state.value(op.value)
        if op.missing:
            scalars = scalars + self.state.undefs(op.value.bits, op.missing)
        for n, scalar in enumerate(scalars):
            if op.write_mask >> n & 1:
                self.accessor.store(pointer, n * op.step, scalar, op.access, op.is_boolean)

    @cached_property
    def _used_values(self) -> Collection[Instr]:
        return self.state.shader.used_values()

    def _atomic(self, instr: Intrinsic, op: Atomic, base: Pointer) -> None:
        pointer = self.addresses.displaced(base, op.displacement)
        self.accessor.atomic(instr, op, pointer, instr in self._used_values)

    def _length(self, instr: Intrinsic, op: Length, base: Pointer) -> None:
        size: Term = self.graph.const(0, 64)
        for when, region in base.regions:
            size = select(when, region.size, size)
        rest = select(size.ult(base.offset), 0, size - base.offset)
        self.state.define_bits(instr, [self.graph(rest // op.unit).resize(instr.bits)])

    def _on_image(self, instr: Intrinsic, op: ImageAccess, image: Pointer) -> None:
        formats = {region.format for _, region in image.regions} or {"none"}
        if len(formats) > 1:
            raise UnsupportedError("no semantics for a choice between images of different formats")
        on_texel = op.on(formats.pop(), self._sides(image))
        _FROM_BASE[type(on_texel)](self, instr, on_texel, image)

    def _image_size(self, instr: Intrinsic, op: ImageSize, image: Pointer) -> None:
        zero = self.graph.const(0, 64)
        sizes = op.on(self._sides(image))
        self.state.define_bits(instr, [(zero + size).resize(instr.bits) for size in sizes])

    def _sides(self, image: Pointer) -> tuple[Node, ...]:
        """Of no image, they are all 1."""
        sides: list[Term] = [self.graph.const(1, 64)] * 4
        for when, region in image.regions:
            sides = [select(when, *pair) for pair in zip(region.sides or sides, sides, strict=True)]
        return tuple(map(self.graph, sides))

    def _copy(self, op: Copy) -> None:
        accessor, true = self.accessor, self.graph.true
        goal, origin = self.addresses.held(op.ends.goal), self.addresses.held(op.ends.origin)
        pieces = list(_pieces(op.goals.tolist(), op.origins.tolist(), true))
        accessor.copy(op.ends, goal, origin, pieces)
        for to, goal_step, at, step, width in op.booleans:
            truths = [accessor.load(origin, at + n * step, 1, 0, True) for n in range(width)]
            for n, truth in enumerate(truths):
                accessor.store(goal, to + n * goal_step, truth, 0, True)
        if self.state.is_source:
            padding = op.padding.tolist()
            for piece in _pieces(padding, padding, true):
                accessor.forget(goal, piece.goal, piece.size)

    def _raw_copy(self, op: RawCopy) -> None:
        state, graph, ends = self.state, self.graph, op.ends
        size = graph(state.steering_bits(op.size).resize(64))
        if size.is_zero:
            return
        moves = graph(size.ne(0))
        goal, origin = (self.addresses.held(end, moves) for end in (ends.goal, ends.origin))
        if size.value and size.value <= MAX_NODES:
            followed = size.value
            pieces = list(_pieces(range(followed), range(followed), graph.true))
        else:
            followed = min(size.most, MEMCPY_BOUND)
            step = next(n for n in (WORD, 2, 1) if size.remainder(n) == 0)
            pieces = [Piece(at, at, step, graph(size.ugt(at))) for at in range(0, followed, step)]
        self.accessor.copy(ends, goal, origin, pieces)
        state.give_up(
            state.path.condition & size.ugt(followed),
            f"no memcpy of a variable size moves over {MEMCPY_BOUND} bytes",
        )


_FROM_BASE: dict[type, Callable[[Operations, Intrinsic, Any, Pointer], None]] = {
    Load: Operations._load,
    Store: Operations._store,
    Atomic: Operations._atomic,
    Length: Operations._length,
    ImageAccess: Operations._on_image,
    ImageSize: Operations._image_size,
}
