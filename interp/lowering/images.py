"""The layout of a storage image: its extent, and texels of whole 32- or 64-bit channels.

`texels` has rewritten every other format into these by the time that a shader runs.

An image's *sides* are its width, height and depth, and then 1, or 0 if all elements of its array of
images are one image. Each is a number of the evaluator's own kind. Without any, it has the usual
size.
"""

import math
from functools import reduce
from operator import mul
from typing import Any, Final, NamedTuple, TypeAlias

from ...ir.errors import UnsupportedError
from ...ir.image_formats import IMAGE_FORMATS
from ...ir.nodes import Intrinsic, Undef
from ...ir.types import Image
from ..alu.ieee import float_bits
from .core import Texel

IMAGE_BYTES: Final = 512
TEXEL_BYTES: Final = 16
"""Of the largest format."""

Sides: TypeAlias = tuple[Any, ...]

_AXES = {"1D": 1, "Buf": 1, "2D": 2, "Rect": 2, "3D": 3}
_EXTENTS = {1: (8,), 2: (4, 4), 3: (4, 4, 2)}
assert max(map(math.prod, _EXTENTS.values())) * TEXEL_BYTES <= IMAGE_BYTES


def image_bytes(sides: Sides) -> Any:
    """From one element of an array of images to the next."""
    return reduce(mul, sides) * TEXEL_BYTES if sides else IMAGE_BYTES


def usual_sides(dim: str, arrayed: bool) -> tuple[int, ...]:
    """As `image_extent`, but empty for a kind that has no semantics."""
    return _EXTENTS.get(_AXES[dim] + arrayed, ()) if dim in _AXES else ()


def image_extent(dim: str, arrayed: bool) -> tuple[int, ...]:
    """The usual size of an image of this kind, along each coordinate."""
    if not (extent := usual_sides(dim, arrayed)):
        raise UnsupportedError(f"no semantics for {dim} images")
    return extent


def _extent_of(access: Intrinsic, sides: Sides) -> Sides:
    usual = image_extent(access.named("image_dim"), bool(access.indices["image_array"]))
    return sides[: len(usual)] or usual


def reported_size(query: Intrinsic, sides: Sides) -> Sides:
    return (*_extent_of(query, sides), *[1] * query.width)[: query.width]


class Channels(NamedTuple):
    """What one texel holds. All its channels have the size of the data that the access moves."""

    number: int
    bits: int
    is_float: bool

    @classmethod
    def of(cls, access: Intrinsic, variable_format: str) -> "Channels":
        name = access.named("format") if access.indices["format"] else variable_format
        if name not in IMAGE_FORMATS:
            raise UnsupportedError(f"no semantics for the image format '{name}'")
        sizes, kind = IMAGE_FORMATS[name]
        number, bits = len(sizes), sizes[0]
        if (access.source("value") if access.op.action == "store" else access).bits != bits:
            raise UnsupportedError("no semantics for an image access that converts its data's size")
        return cls(number, bits, kind == "float")

    def absent(self, width: int) -> tuple[int, ...]:
        """What a load of `width` components gets past the format's own."""
        one = float_bits(1, self.bits) if self.is_float else 1
        return tuple(one if channel == 3 else 0 for channel in range(self.number, width))


def texel_of(access: Intrinsic, channels: Channels, sides: Sides) -> Texel:
    level = access.source("lod") if "lod" in access.op.sources else None
    return Texel(
        access.source("coord"),
        _extent_of(access, sides),
        None if isinstance(level, Undef) else level,
        channels.number * channels.bits // 8,
        Image.size,
        image_bytes(sides),
    )
