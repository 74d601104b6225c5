"""Sizes for a shader's images that hide no mix-up of one side, or of one image, with another."""

from contextlib import suppress
from typing import Final

from ...interp.interface import DISTINCT, SIDES, Interface
from ...ir.errors import NirfuzzError

SHAPES: Final = 4
"""How many ways `reshaped` has."""

_WIDE, _TALL = (3, 1, 0), (1, 2, 1)
"""What each side grows by."""


def reshaped(interface: Interface, number: int) -> Interface:
    """With images that are a little larger, and not square.

    For an even `number`, images of one kind stay alike, so that they can be one image. For an odd
    one they all differ, and the first is the smallest or the largest.
    """
    images, sizes = interface.images, dict(interface.resized)
    is_tall = bool(number & 2)
    for place, image in enumerate(images[::-1] if is_tall else images):
        usual = image.usual_sides
        least = image.sides[: len(usual)] or usual
        more = place % 5 if number & 1 else 0
        for side, size, growth in zip(SIDES, least, _TALL if is_tall else _WIDE, strict=False):
            sizes[f"{image.name}.{side}"] = size + growth + more
        if image.may_repeat and number % SHAPES == 2:
            sizes[f"{image.name}.{DISTINCT}"] = 1
    if images:
        # They may be as large as the limit on memory allows already.
        with suppress(NirfuzzError):
            return interface.with_sizes(sizes)
    return interface
