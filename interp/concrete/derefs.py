"""Derefs, and the intrinsics that go through them.

Forming a bad pointer is harmless. In a source it becomes indeterminate, so that using it drops
the run. In a target, a pointer that breaks its cast's alignment points at nothing.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Const, Deref, Instr, Intrinsic, Phi, Undef, as_deref
from ...ir.types import Indexable, Struct, Type, Vector
from ..lowering.addressing import WINDOWS, array_stride, copied_bytes, wildcard_offsets
from ..policy import INDETERMINATE, INEXACT, LOOSE
from .access import Accessor, spaced
from .allocations import Allocations
from .numpy_floats import SIGNED, Lanes
from .pointers import GLOBAL_SPACE, Pointer, as_bits
from .state import State, any_lane


def misaligned(offset: int | Lanes, multiple: int, remainder: int) -> bool | Lanes:
    return offset & multiple - 1 != remainder


@lru_cache(maxsize=64)
def _layout(type_: Type) -> tuple[Lanes, Lanes, list[tuple[int, Vector]]]:
    """As `copied_bytes`, with the offsets as columns."""
    data, padding, booleans = copied_bytes(type_)
    return np.array(data, np.int64)[:, None], np.array(padding, np.int64)[:, None], booleans


def _moved(pointer: Pointer, by: int) -> Pointer:
    return Pointer(pointer.region, pointer.offset + by)


class Derefs:
    def __init__(self, state: State, allocations: Allocations, accessor: Accessor) -> None:
        self.state = state
        self.allocations = allocations
        self.accessor = accessor

    def execute(self, deref: Deref, _mask: Lanes) -> None:
        state, kind = self.state, deref.kind
        if deref.var is not None:
            state.values[deref] = [
                Pointer(self.allocations.of_variable(deref.var), 0)
            ] * deref.width
            return
        parent = deref.srcs[0]
        pointer = state.values[parent][0]
        bad: bool | Lanes = False
        if kind == "array" or kind == "ptr_as_array":
            pointer, bad = self._index(deref, pointer)
        elif kind == "struct":
            struct = as_deref(parent).type
            assert isinstance(struct, Struct)
            pointer = _moved(pointer, struct.offsets[deref.field])
        elif kind == "cast":
            pointer, bad = self._cast(deref, pointer)
        mark = None
        if state.is_source:
            mark = self._inherited_mark(deref)
            if any_lane(bad):
                mark = (state.unmarked if mark is None else mark) | np.asarray(bad).view(np.uint8)
        elif bad is not False and any_lane(bad):
            pointer = self.voided(pointer, bad)
        state.define(deref, [pointer] * deref.width, None if mark is None else [mark] * deref.width)

    def voided(self, pointer: Pointer, where: bool | Lanes) -> Pointer:
        """`pointer`, but far outside its allocation in some lanes."""
        return Pointer(pointer.region, pointer.offset ^ (self.state.everyone & where) * (1 << 62))

    def _inherited_mark(self, deref: Deref) -> Lanes | None:
        combined = None
        for src in deref.srcs:
            if (mark := self.state.marks_of(src)[0]) is not None:
                mark = mark & INEXACT | (mark & (INDETERMINATE | LOOSE) != 0)
                combined = mark if combined is None else combined | mark
        return combined

    def _index(self, deref: Deref, pointer: Pointer) -> tuple[Pointer, bool | Lanes]:
        parent, source = as_deref(deref.srcs[0]), deref.srcs[1]
        index: int | Lanes
        if type(source) is Const and source.values[0] < 1 << 31:
            index = source.values[0]
        else:
            index = (
                as_bits(self.state.values[source][0])
                .view(SIGNED[max(8, source.bits)])
                .astype(np.int64)
            )
        if deref.kind == "ptr_as_array":
            return Pointer(pointer.region, pointer.offset + index * array_stride(parent)), False
        whole = parent.type
        assert isinstance(whole, Indexable)
        moved = Pointer(pointer.region, pointer.offset + index * whole.step)
        if not self.state.is_source:
            return moved, False
        return moved, (index < 0) | (index >= (whole.length or 1 << 31))

    def _cast(self, cast: Deref, value: Pointer | Lanes) -> tuple[Pointer, bool | Lanes]:
        if isinstance(value, Pointer):
            pointer = value
        elif cast.modes == Mode.GLOBAL and cast.width == 1:
            pointer = Pointer(GLOBAL_SPACE, value.astype(np.int64))
        elif cast.modes in WINDOWS and cast.width == 1:
            pointer = Pointer(self.allocations.regions[cast.modes], value.astype(np.int64))
        elif isinstance(cast.srcs[0], Undef | Phi):
            # A phi gives a plain number only when every lane brought it an undef or a null.
            pointer = Pointer(self.allocations.memory.nowhere, 0)
        else:
            raise UnsupportedError("no semantics for a cast from a number to this mode")
        if cast.align_mul:
            return pointer, misaligned(pointer.offset, cast.align_mul, cast.align_offset)
        # With no claim, passes take a pointer made from a number to be aligned for its type.
        unchecked = pointer is value or not self.state.is_source
        return pointer, False if unchecked else misaligned(pointer.offset, cast.type.align, 0)

    def pointer(self, deref: Instr, mask: Lanes) -> Pointer:
        if deref in self.state.marks:
            self.state.require_defined(deref, mask, "a pointer is out of range, misaligned or")
        pointer: Pointer = self.state.values[deref][0]
        return pointer

    def load(self, instr: Intrinsic, mask: Lanes) -> None:
        deref = as_deref(instr.srcs[0])
        leaf = deref.type
        assert isinstance(leaf, Vector)
        load = self.accessor.load_booleans if leaf.bits == 1 else self.accessor.load
        offsets, access = spaced(leaf.step, (1 << instr.width) - 1), instr.indices["access"]
        self.state.define(
            instr, *load(instr, self.pointer(deref, mask), offsets, instr.bits, mask, access)
        )

    def store(self, instr: Intrinsic, mask: Lanes) -> None:
        deref, indices = as_deref(instr.srcs[0]), instr.indices
        leaf = deref.type
        assert isinstance(leaf, Vector)
        pointer = self.pointer(deref, mask)
        self.accessor.store_value(
            instr.srcs[1],
            indices["write_mask"],
            pointer,
            leaf.step,
            mask,
            indices["access"],
            leaf.bits == 1,
        )

    def copy(self, instr: Intrinsic, mask: Lanes) -> None:
        """Leaf by leaf, each side in its own layout."""
        accessor = self.accessor
        dst, src = map(as_deref, instr.srcs)
        goal, origin = self.pointer(dst, mask), self.pointer(src, mask)
        goal_data, padding, goal_booleans = _layout(dst.type)
        origin_data, _, origin_booleans = _layout(src.type)
        goal_starts, origin_starts = wildcard_offsets(dst), wildcard_offsets(src)
        if goal_data.size and goal_starts:
            offsets = (_tiled(goal_data, goal_starts), _tiled(origin_data, origin_starts))
            accessor.copy(instr, (goal, origin), offsets, mask)
        for (goal_start, origin_start), ((to, goal_leaf), (at, leaf)) in product(
            zip(goal_starts, origin_starts, strict=True),
            zip(goal_booleans, origin_booleans, strict=True),
        ):
            every = (1 << leaf.width) - 1
            truths, marks = accessor.load_booleans(
                instr, _moved(origin, origin_start + at), spaced(leaf.step, every), 1, mask
            )
            words = [truth.astype(np.uint32) for truth in truths]
            accessor.store(
                _moved(goal, goal_start + to), spaced(goal_leaf.step, every), words, marks, mask
            )
        if self.state.is_source and padding.size and goal_starts:
            accessor.forget(goal, _tiled(padding, goal_starts), mask)

    def memcpy(self, instr: Intrinsic, mask: Lanes) -> None:
        """Raw bytes. It may run past its derefs' types, but not past their allocations."""
        state = self.state
        state.require_defined(instr.srcs[2], mask, "a memcpy's size")
        sizes = as_bits(state.values[instr.srcs[2]][0])
        for size in np.unique(sizes[mask & state.alive]).tolist():
            if not size:
                continue
            lanes = mask & (sizes == size)
            goal, origin = (self.pointer(deref, lanes) for deref in instr.srcs[:2])
            if size * state.inputs.count > len(self.accessor.memory.data):
                state.stop(lanes, "a memcpy is out of bounds")
                continue
            offsets = np.arange(size)[:, None]
            self.accessor.copy(instr, (goal, origin), (offsets, offsets), lanes)


def _tiled(offsets: Lanes, starts: list[int]) -> Lanes:
    return offsets if starts == [0] else np.concatenate([offsets + start for start in starts])
