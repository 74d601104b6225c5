"""Storage images: texels of whole 32- or 64-bit channels, in a small fixed extent."""

import math

import numpy as np

from ..ir.errors import UnsupportedError
from ..ir.intrinsics import IMAGE_FORMATS
from ..ir.nodes import Intrinsic, Undef
from ..ir.types import Image
from .access import Accessor, spaced
from .alu.ieee import float_bits
from .interface import IMAGE_BYTES
from .numpy_floats import Lanes
from .pointers import Pointer, as_bits
from .state import State, filled

_AXES = {"1D": 1, "Buf": 1, "2D": 2, "Rect": 2, "3D": 3}
_EXTENTS = {1: (8,), 2: (4, 4), 3: (4, 4, 2)}
assert max(map(math.prod, _EXTENTS.values())) * 16 <= IMAGE_BYTES


def image_extent(dim: str, arrayed: bool) -> tuple[int, ...]:
    """The size of every image of this kind, along each coordinate."""
    if dim not in _AXES or _AXES[dim] + arrayed > 3:
        raise UnsupportedError(f"no semantics for {dim} images")
    return _EXTENTS[_AXES[dim] + arrayed]


class Images:
    def __init__(self, state: State, accessor: Accessor) -> None:
        self.state = state
        self.accessor = accessor

    def _texel(self, instr: Intrinsic, image: Pointer, mask: Lanes) -> tuple[Pointer, int, str]:
        """The texel that `instr` names, its channel count, and the image's format."""
        state = self.state
        format_name = instr.named("format") if instr.indices["format"] else image.region.format
        if format_name not in IMAGE_FORMATS:
            raise UnsupportedError(f"no semantics for the image format '{format_name}'")
        channels, bits = IMAGE_FORMATS[format_name]
        if (instr.source("value") if instr.op.action == "store" else instr).bits != bits:
            raise UnsupportedError("no semantics for an image access that converts its data's size")
        extent = image_extent(instr.named("image_dim"), bool(instr.indices["image_array"]))
        state.require_defined(instr.source("coord"), mask, "an image coordinate", len(extent))
        index, outside = np.zeros(state.lanes, np.int64), ~state.everyone
        coordinates = state.values[instr.source("coord")][: len(extent)]
        for size, coordinate in zip(extent[::-1], map(as_bits, coordinates[::-1]), strict=True):
            index = index * size + coordinate.astype(np.int64)
            outside = outside | (coordinate >= size)
        if "lod" in instr.op.sources and not isinstance(lod := instr.source("lod"), Undef):
            state.require_defined(lod, mask, "an image's level")
            outside = outside | (as_bits(state.values[lod][0]) != 0)
        offset = image.offset // Image.size * IMAGE_BYTES + index * (channels * bits // 8)
        return Pointer(image.region, np.where(outside, -IMAGE_BYTES, offset)), channels, format_name

    def load(self, instr: Intrinsic, image: Pointer, mask: Lanes) -> None:
        texel, channels, format_name = self._texel(instr, image, mask)
        offsets = spaced(instr.bits // 8, (1 << min(channels, instr.width)) - 1)
        access = instr.indices["access"]
        values, marks = self.accessor.load(instr, texel, offsets, instr.bits, mask, access)
        one = float_bits(1, instr.bits) if format_name.endswith("float") else 1
        absent = [one if channel == 3 else 0 for channel in range(len(values), instr.width)]
        values += [filled(value, instr.bits, self.state.lanes) for value in absent]
        self.state.define(instr, values, marks and marks + [None] * len(absent))

    def store(self, instr: Intrinsic, image: Pointer, mask: Lanes) -> None:
        state, value = self.state, instr.source("value")
        texel, channels, _ = self._texel(instr, image, mask)
        missing = max(0, channels - value.width)
        values = list(map(as_bits, state.values[value][:channels])) + state.junk(
            instr, value.bits, missing
        )
        marks = state.marks_of(value)[:channels] + [state.undefined] * missing
        offsets = spaced(value.bits // 8, (1 << channels) - 1)
        access = instr.indices["access"]
        self.accessor.store(
            texel, offsets, values, marks if state.is_source else None, mask, access
        )

    def atomic(self, instr: Intrinsic, image: Pointer, mask: Lanes, is_used: bool) -> None:
        self.accessor.atomic(instr, self._texel(instr, image, mask)[0], mask, is_used)

    def size(self, instr: Intrinsic) -> None:
        extent = image_extent(instr.named("image_dim"), bool(instr.indices["image_array"]))
        sizes = (*extent, *[1] * instr.width)[: instr.width]
        self.state.values[instr] = [filled(size, instr.bits, self.state.lanes) for size in sizes]
