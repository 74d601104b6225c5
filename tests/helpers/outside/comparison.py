"""Compares what two runners made of one dispatch."""

from dataclasses import dataclass

import numpy as np

from .dispatch import StorageImage
from .image_formats import FORMATS


@dataclass(frozen=True)
class Tolerance:
    """Reads a resource as numbers. Even with no margin, that lets -0 equal 0, as Vulkan does."""

    dtype: str
    margin: float = 0


def first_difference(dispatch, expected, actual, tolerances):
    """Names the first difference, or gives None. A place with no tolerance must match in bits."""
    for place, resource in dispatch.resources.items():
        if len(actual.get(place, b"")) != len(expected[place]):
            return (
                f"{place}: expected {len(expected[place])} bytes, got {len(actual.get(place, b''))}"
            )
        tolerance = tolerances.get(place)
        dtype = np.dtype(tolerance.dtype if tolerance else f"<u{_word_bytes(resource)}")
        wanted, got = (np.frombuffer(result[place], dtype) for result in (expected, actual))
        if tolerance:
            wrong = ~np.isclose(got, wanted, rtol=0, atol=tolerance.margin, equal_nan=True)
        else:
            wrong = got != wanted
        if wrong.any():
            i, style = int(wrong.argmax()), "" if tolerance else "#x"
            return (
                f"{place}, {_position(resource, i * dtype.itemsize)}: expected {wanted[i]:{style}}, "
                f"got {got[i]:{style}} ({wrong.sum()} of {len(wrong)} values differ)"
            )
    return None


def _word_bytes(resource):
    if isinstance(resource, StorageImage):
        return FORMATS[resource.format].word.itemsize
    return 1 if len(resource.data) % 4 else 4


def _position(resource, offset):
    if not isinstance(resource, StorageImage):
        return f"byte {offset}"
    texel, byte = divmod(offset, FORMATS[resource.format].texel_bytes)
    z, y, x = np.unravel_index(texel, (resource.depth, resource.height, resource.width))
    return f"byte {byte} of texel ({x}, {y}, {z})"
