"""Storage images: texels of whole 32- or 64-bit channels."""

import math
from typing import NamedTuple

import numpy as np

from ...ir.errors import UnsupportedError
from ...ir.image_formats import IMAGE_FORMATS
from ...ir.nodes import Intrinsic, Undef
from ...ir.types import Image
from ..alu.ieee import float_bits
from ..interface import IMAGE_BYTES, TEXEL_BYTES, image_bytes
from .access import Accessor, spaced
from .numpy_floats import Lanes
from .pointers import Pointer, as_bits
from .state import State, filled

_AXES = {"1D": 1, "Buf": 1, "2D": 2, "Rect": 2, "3D": 3}
_EXTENTS = {1: (8,), 2: (4, 4), 3: (4, 4, 2)}
assert max(map(math.prod, _EXTENTS.values())) * TEXEL_BYTES <= IMAGE_BYTES


def image_extent(dim: str, arrayed: bool) -> tuple[int, ...]:
    """The usual size of an image of this kind, along each coordinate."""
    if dim not in _AXES or _AXES[dim] + arrayed > 3:
        raise UnsupportedError(f"no semantics for {dim} images")
    return _EXTENTS[_AXES[dim] + arrayed]


def extent_of(instr: Intrinsic, sides: tuple[int, ...] = ()) -> tuple[int, ...]:
    usual = image_extent(instr.named("image_dim"), bool(instr.indices["image_array"]))
    return sides[: len(usual)] or usual


def reported_size(instr: Intrinsic, sides: tuple[int, ...] = ()) -> tuple[int, ...]:
    return (*extent_of(instr, sides), *[1] * instr.width)[: instr.width]


class Texel(NamedTuple):
    channels: int
    bits: int
    is_float: bool

    @classmethod
    def of(cls, access: Intrinsic, variable_format: str) -> "Texel":
        name = access.named("format") if access.indices["format"] else variable_format
        if name not in IMAGE_FORMATS:
            raise UnsupportedError(f"no semantics for the image format '{name}'")
        sizes, kind = IMAGE_FORMATS[name]
        channels, bits = len(sizes), sizes[0]
        if (access.source("value") if access.op.action == "store" else access).bits != bits:
            raise UnsupportedError("no semantics for an image access that converts its data's size")
        return cls(channels, bits, kind == "float")

    @property
    def size(self) -> int:
        return self.channels * self.bits // 8

    def absent_channels(self, width: int) -> list[int]:
        """What a load of `width` components gets past the format's own."""
        one = float_bits(1, self.bits) if self.is_float else 1
        return [one if channel == 3 else 0 for channel in range(self.channels, width)]


class Images:
    def __init__(self, state: State, accessor: Accessor) -> None:
        self.state = state
        self.accessor = accessor

    def _texel(self, instr: Intrinsic, image: Pointer, mask: Lanes) -> tuple[Pointer, Texel]:
        state, texel = self.state, Texel.of(instr, image.region.format)
        extent = extent_of(instr, image.region.sides)
        state.require_defined(instr.source("coord"), mask, "an image coordinate", len(extent))
        index, outside = np.zeros(state.lanes, np.int64), ~state.everyone
        coordinates = state.values[instr.source("coord")][: len(extent)]
        for size, coordinate in zip(extent[::-1], map(as_bits, coordinates[::-1]), strict=True):
            index = index * size + coordinate.astype(np.int64)
            outside = outside | (coordinate >= size)
        if "lod" in instr.op.sources and not isinstance(lod := instr.source("lod"), Undef):
            state.require_defined(lod, mask, "an image's level")
            outside = outside | (as_bits(state.values[lod][0]) != 0)
        offset = image.offset // Image.size * image_bytes(image.region.sides) + index * texel.size
        return Pointer(image.region, np.where(outside, -IMAGE_BYTES, offset)), texel

    def load(self, instr: Intrinsic, image: Pointer, mask: Lanes) -> None:
        pointer, texel = self._texel(instr, image, mask)
        offsets = spaced(instr.bits // 8, (1 << min(texel.channels, instr.width)) - 1)
        access = instr.indices["access"]
        values, marks = self.accessor.load(instr, pointer, offsets, instr.bits, mask, access)
        absent = texel.absent_channels(instr.width)
        values += [filled(value, instr.bits, self.state.lanes) for value in absent]
        self.state.define(instr, values, marks and marks + [None] * len(absent))

    def store(self, instr: Intrinsic, image: Pointer, mask: Lanes) -> None:
        state, value = self.state, instr.source("value")
        pointer, (channels, _, _) = self._texel(instr, image, mask)
        missing = max(0, channels - value.width)
        values = list(map(as_bits, state.values[value][:channels])) + state.junk(
            instr, value.bits, missing
        )
        marks = state.marks_of(value)[:channels] + [state.undefined] * missing
        offsets = spaced(value.bits // 8, (1 << channels) - 1)
        access = instr.indices["access"]
        self.accessor.store(
            pointer, offsets, values, marks if state.is_source else None, mask, access
        )

    def atomic(self, instr: Intrinsic, image: Pointer, mask: Lanes, is_used: bool) -> None:
        self.accessor.atomic(instr, self._texel(instr, image, mask)[0], mask, is_used)

    def size(self, instr: Intrinsic, image: Pointer) -> None:
        sizes = reported_size(instr, image.region.sides)
        self.state.values[instr] = [filled(size, instr.bits, self.state.lanes) for size in sizes]
