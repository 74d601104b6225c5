"""Executes the operations of `lowering.core`: it finds their pointers, and moves their values."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np

from ...ir.edit import live_instructions
from ...ir.nodes import If, Instr, Intrinsic, walk
from ..lowering.addressing import lower_access
from ..lowering.core import (
    Atomic,
    Buffer,
    Copy,
    Ends,
    ImageAccess,
    ImageSize,
    Length,
    Load,
    Operation,
    RawCopy,
    Store,
)
from .access import Accessor, spaced
from .addresses import Addresses
from .numpy_floats import UNSIGNED, Lanes
from .pointers import Pointer, as_bits
from .state import State, filled, steered
from .uniformity import require_uniform


class Operations:
    """The accesses of one run. Each is lowered when it first runs."""

    def __init__(self, state: State, addresses: Addresses, accessor: Accessor) -> None:
        self.state = state
        self.addresses = addresses
        self.accessor = accessor
        self._lowered: dict[Intrinsic, Operation] = {}

    def execute(self, instr: Intrinsic, mask: Lanes) -> None:
        if (op := self._lowered.get(instr)) is None:
            op = self._lowered[instr] = lower_access(instr)
        if isinstance(op, Copy):
            self._copy(instr, op, mask)
        elif isinstance(op, RawCopy):
            self._raw_copy(instr, op, mask)
        else:
            base = op.base
            _FROM_BASE[type(op)](self, instr, op, self.addresses.base(base, mask), mask)
            if (
                self.state.invocations > 1
                and type(base) is Buffer
                and base.binding
                and base.is_uniform
            ):
                require_uniform(self.state, instr, base.binding, mask, instr.op.eliminable)

    def _load(self, instr: Intrinsic, op: Load, base: Pointer, mask: Lanes) -> None:
        pointer = self.addresses.displaced(instr, base, op.displacement, mask, is_load=True)
        load = self.accessor.load_booleans if op.is_boolean else self.accessor.load
        offsets = spaced(op.step, (1 << op.count) - 1)
        values, marks = load(instr, pointer, offsets, instr.bits, mask, op.access)
        if op.rest:
            values += [filled(value, instr.bits, self.state.lanes) for value in op.rest]
            marks = marks and marks + [None] * len(op.rest)
        self.state.define(instr, values, marks)

    def _store(self, instr: Intrinsic, op: Store, base: Pointer, mask: Lanes) -> None:
        state, value, write_mask = self.state, op.value, op.write_mask
        pointer = self.addresses.displaced(instr, base, op.displacement, mask)
        values, marks = state.values[value], state.marks.get(value)
        if op.missing:
            values = values + state.junk(instr, value.bits, op.missing)
            if state.is_source:
                marks = state.marks_of(value) + [state.undefined] * op.missing
        if write_mask + 1 != 1 << len(values):
            if not write_mask:
                return
            chosen = [n for n in range(len(values)) if write_mask >> n & 1]
            values, marks = [values[n] for n in chosen], marks and [marks[n] for n in chosen]
        if op.is_boolean:
            values = [(as_bits(part) != 0).astype(np.uint32) for part in values]
            marks = marks and [mark if mark is None else steered(mark) for mark in marks]
        elif type(values[0]) is Pointer or len(values) > 1:
            values = [as_bits(part) for part in values]
        self.accessor.store(pointer, spaced(op.step, write_mask), values, marks, mask, op.access)

    @cached_property
    def _used_values(self) -> Collection[Instr]:
        """A target gets the benefit of the doubt: only dead code may use its atomic's result."""
        shader = self.state.shader
        if self.state.is_source:
            return shader.used_values()
        live = (instr for function in shader.functions for instr in live_instructions(function))
        nodes = (node for function in shader.functions for node in walk(function.body))
        conditions = {node.condition for node in nodes if isinstance(node, If)}
        return conditions.union(*(instr.srcs for instr in live))

    def _atomic(self, instr: Intrinsic, op: Atomic, base: Pointer, mask: Lanes) -> None:
        pointer = self.addresses.displaced(instr, base, op.displacement, mask)
        is_used = self.accessor.races is None or instr in self._used_values
        self.accessor.atomic(instr, op, pointer, mask, is_used)

    def _length(self, instr: Intrinsic, op: Length, base: Pointer, _mask: Lanes) -> None:
        length = np.maximum(base.region.size - base.offset, 0) // op.unit
        lanes = np.broadcast_to(length, self.state.lanes)
        self.state.values[instr] = [lanes.astype(UNSIGNED[instr.bits])]

    def _on_image(self, instr: Intrinsic, op: ImageAccess, image: Pointer, mask: Lanes) -> None:
        on_texel = op.on(image.region.format, image.region.sides)
        _FROM_BASE[type(on_texel)](self, instr, on_texel, image, mask)

    def _image_size(self, instr: Intrinsic, op: ImageSize, image: Pointer, _mask: Lanes) -> None:
        sizes = op.on(image.region.sides)
        lanes = (np.broadcast_to(size, self.state.lanes) for size in sizes)
        self.state.values[instr] = [size.astype(UNSIGNED[instr.bits]) for size in lanes]

    def _pointers(self, ends: Ends, mask: Lanes) -> tuple[Pointer, Pointer]:
        return self.addresses.base(ends.goal, mask), self.addresses.base(ends.origin, mask)

    def _copy(self, instr: Intrinsic, op: Copy, mask: Lanes) -> None:
        accessor = self.accessor
        goal, origin = self._pointers(op.ends, mask)
        if op.goals.size:
            offsets = op.goals[:, None], op.origins[:, None]
            accessor.copy(instr, op.ends, (goal, origin), offsets, mask)
        for to, goal_step, at, step, width in op.booleans:
            every = (1 << width) - 1
            truths, marks = accessor.load_booleans(
                instr, origin.moved(at), spaced(step, every), 1, mask
            )
            words = [truth.astype(np.uint32) for truth in truths]
            accessor.store(goal.moved(to), spaced(goal_step, every), words, marks, mask)
        if self.state.is_source and op.padding.size:
            accessor.forget(goal, op.padding[:, None], mask)

    def _raw_copy(self, instr: Intrinsic, op: RawCopy, mask: Lanes) -> None:
        state = self.state
        state.require_defined(op.size, mask, "a memcpy's size")
        sizes = as_bits(state.values[op.size][0])
        for size in np.unique(sizes[mask & state.alive]).tolist():
            if not size:
                continue
            lanes = mask & (sizes == size)
            pointers = self._pointers(op.ends, lanes)
            if size * state.inputs.count > len(self.accessor.memory.data):
                state.stop(lanes, "a memcpy is out of bounds")
                continue
            offsets = np.arange(size)[:, None]
            self.accessor.copy(instr, op.ends, pointers, (offsets, offsets), lanes)


# Not bound methods: those would tie each run into a cycle that only the collector frees.
_FROM_BASE: dict[type, Callable[[Operations, Intrinsic, Any, Pointer, Lanes], None]] = {
    Load: Operations._load,
    Store: Operations._store,
    Atomic: Operations._atomic,
    Length: Operations._length,
    ImageAccess: Operations._on_image,
    ImageSize: Operations._image_size,
}
