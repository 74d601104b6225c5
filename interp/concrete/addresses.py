"""Forms the pointers that the links, bases and displacements of `lowering.core` describe.

In a source an invalid pointer becomes indeterminate, so that using it drops the run. In a target, a
pointer that breaks its cast's alignment points at nothing.
"""

import numpy as np

from ...ir.flags import Mode
from ...ir.nodes import Const, Deref, Instr, Intrinsic
from ..interface import ResourceKey
from ..lowering.addressing import lower_deref
from ..lowering.core import (
    Base,
    Buffer,
    Cast,
    Displacement,
    Element,
    Index,
    Link,
    Move,
    Offset,
    Register,
    Start,
    Texel,
)
from ..lowering.images import IMAGE_BYTES
from ..storage import check_window
from .allocations import Allocations
from .numpy_floats import SIGNED, Lanes
from .pointers import GLOBAL_SPACE, Pointer, Region, as_bits, blend
from .state import State, any_lane, steered


def _misaligned(offset: int | Lanes, multiple: int, remainder: int) -> bool | Lanes:
    return offset & multiple - 1 != remainder


class Addresses:
    """The pointers of one run. An offset that is the same in all lanes stays a plain number."""

    def __init__(self, state: State, allocations: Allocations) -> None:
        self.state = state
        self.allocations = allocations
        self._links: dict[Deref, Link] = {}
        self._regions: dict[tuple[int, int], Region] = {}

    def follow(self, deref: Deref, _mask: Lanes) -> None:
        state = self.state
        if (link := self._links.get(deref)) is None:
            link = self._links[deref] = lower_deref(deref)
        if isinstance(link, Start):
            region = self.allocations.of_variable(link.variable)
            state.values[deref] = [Pointer(region, 0)] * deref.width
            return
        bad: bool | Lanes = False
        if isinstance(link, Index):
            pointer, bad = self._index(link)
        elif isinstance(link, Move):
            pointer = state.values[link.parent][0].moved(link.by)
        else:
            pointer, bad = self._cast(link)
        mark = None
        if state.is_source:
            mark = self._inherited_mark(deref)
            if bad is not False and any_lane(bad):
                mark = (state.unmarked if mark is None else mark) | np.asarray(bad).view(np.uint8)
        elif bad is not False and any_lane(bad):
            pointer = self._voided(pointer, bad)
        state.define(deref, [pointer] * deref.width, None if mark is None else [mark] * deref.width)

    def _voided(self, pointer: Pointer, where: bool | Lanes) -> Pointer:
        """`pointer`, but far outside its allocation in some lanes."""
        return Pointer(pointer.region, pointer.offset ^ (self.state.everyone & where) * (1 << 62))

    def _inherited_mark(self, instr: Instr) -> Lanes | None:
        combined, marked = None, self.state.marks
        for src in instr.srcs:
            if src in marked and (mark := marked[src][0]) is not None:
                mark = steered(mark)
                combined = mark if combined is None else combined | mark
        return combined

    def _index(self, link: Index) -> tuple[Pointer, bool | Lanes]:
        values, source = self.state.values, link.index
        index: int | Lanes
        if type(source) is Const and source.values[0] < 1 << 31:
            index = source.values[0]
        else:
            index = as_bits(values[source][0]).view(SIGNED[max(8, source.bits)]).astype(np.int64)
        pointer = values[link.parent][0].moved(index * link.stride)
        if link.bound is None or not self.state.is_source:
            return pointer, False
        return pointer, (index < 0) | (index >= link.bound)

    def _cast(self, cast: Cast) -> tuple[Pointer, bool | Lanes]:
        value = self.state.values[cast.source][0]
        if isinstance(value, Pointer):
            pointer = value
        elif mode := cast.window_of_number():
            pointer = Pointer(self._bound(mode, 0), value.astype(np.int64))
        else:
            pointer = Pointer(self.allocations.memory.nowhere, 0)
        if cast.multiple:
            return pointer, _misaligned(pointer.offset, cast.multiple, cast.remainder)
        unchecked = pointer is value or not self.state.is_source
        return pointer, False if unchecked else _misaligned(pointer.offset, cast.natural, 0)

    def _bound(self, mode: int, binding: int) -> Region:
        if mode == Mode.GLOBAL:
            return GLOBAL_SPACE
        if (mode, binding) not in self._regions:
            window = self.allocations.regions.get(mode)
            check_window(self.state.shader, mode)
            if window is None and not self.state.is_source:
                self.state.inputs.interface.check_lowered_access(mode, binding)
            resource = window or self.allocations.memory.resource(ResourceKey(mode, 0, binding))
            self._regions[mode, binding] = resource
        return self._regions[mode, binding]

    def base(self, base: Base, mask: Lanes) -> Pointer:
        """For a use in the lanes of `mask`, which stop if it is not defined."""
        if isinstance(base, Buffer):
            return self._buffer(base, mask)
        if isinstance(base, Register):
            return Pointer(self.allocations.regions[base.owner], 0)
        if base in self.state.marks:
            self.state.require_defined(base, mask, "a pointer is out of range, misaligned or")
        pointer: Pointer = self.state.values[base][0]
        return pointer

    def _buffer(self, buffer: Buffer, mask: Lanes) -> Pointer:
        mode, source = buffer.mode, buffer.binding
        if source is None:
            return Pointer(self._bound(mode, 0), 0)
        if type(source) is Const:
            return Pointer(self._bound(mode, source.values[0]), 0)
        self.state.require_defined(source, mask, "a binding")
        bindings = as_bits(self.state.values[source][0])
        pointer = Pointer(self.allocations.memory.nowhere, 0)
        for binding in np.unique(bindings[mask]).tolist():
            pointer = blend(bindings == binding, Pointer(self._bound(mode, binding), 0), pointer)
        return pointer

    def displaced(
        self, instr: Intrinsic, base: Pointer, by: Displacement, mask: Lanes, is_load: bool = False
    ) -> Pointer:
        """A target's load may be speculative, so it goes on from a misaligned address."""
        if by is None:
            return base
        if isinstance(by, Element):
            return self._element(base, by, mask)
        if isinstance(by, Texel):
            return self._texel(base, by, mask)
        pointer = self._offset(base, by, mask)
        broken = _misaligned(pointer.offset, by.multiple, by.remainder)
        if broken is False or not any_lane(broken):
            return pointer
        if self.state.is_source or not is_load:
            self.state.stop(mask & broken, f"{instr.op.name} breaks its alignment")
            return pointer
        return self._voided(pointer, broken)

    def _offset(self, base: Pointer, by: Offset, mask: Lanes) -> Pointer:
        source = by.value
        offset: int | Lanes
        if type(source) is Const and base.region is not GLOBAL_SPACE and source.bits <= 32:
            offset = source.values[0]
        else:
            self.state.require_defined(source, mask, "an address")
            offset = as_bits(self.state.values[source][0]).astype(np.int64)
        if by.shift:
            offset = offset << by.shift
        if by.base:
            offset = offset + by.base & 0xFFFFFFFF
        return Pointer(base.region, offset)

    def _element(self, base: Pointer, by: Element, mask: Lanes) -> Pointer:
        element: int | Lanes = by.first
        if by.index is not None:
            self.state.require_defined(by.index, mask, "a register's index")
            index = as_bits(self.state.values[by.index][0]).astype(np.int64)
            element = element + index & 0xFFFFFFFF
        return Pointer(base.region, element * by.stride)

    def _texel(self, image: Pointer, texel: Texel, mask: Lanes) -> Pointer:
        state, extent = self.state, texel.extent
        state.require_defined(texel.coordinates, mask, "an image coordinate", len(extent))
        index, outside = np.zeros(state.lanes, np.int64), ~state.everyone
        coordinates = state.values[texel.coordinates][: len(extent)]
        for size, coordinate in zip(extent[::-1], map(as_bits, coordinates[::-1]), strict=True):
            index = index * size + coordinate.astype(np.int64)
            outside = outside | (coordinate >= size)
        if texel.level is not None:
            state.require_defined(texel.level, mask, "an image's level")
            outside = outside | (as_bits(state.values[texel.level][0]) != 0)
        offset = image.offset // texel.handle_bytes * texel.image_bytes + index * texel.stride
        return Pointer(image.region, np.where(outside, -IMAGE_BYTES, offset))
