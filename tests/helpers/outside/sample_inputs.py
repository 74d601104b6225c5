"""Recipes for the samples' resources. Each is a function from a random generator to a resource."""

import numpy as np

from .dispatch import StorageBuffer, StorageImage, UniformBuffer
from .image_formats import FORMATS


def words(count, below=2**32):
    """Outputs start as these too, so that a store of zero that is missed or stray shows."""
    return lambda random: StorageBuffer(random.integers(below, size=count, dtype="<u4").tobytes())


def ascending_words(count, below):
    def make(random):
        return StorageBuffer(np.sort(random.integers(below, size=count, dtype="<u4")).tobytes())

    return make


def permutation(count):
    return lambda random: StorageBuffer(random.permutation(count).astype("<u4").tobytes())


def floats(count, dtype="<f4"):
    """Between -1 and 1, with all bits of the mantissa in use."""
    return lambda random: StorageBuffer(random.uniform(-1, 1, count).astype(dtype).tobytes())


def coarse_floats(count, dtype="<f4"):
    """Quarters between -4 and 4, whose short sums and products are exact in any order."""
    return lambda random: StorageBuffer(_quarters(random, count, dtype).tobytes())


def uniform(recipe):
    return lambda random: UniformBuffer(recipe(random).data)


def image(format, *size, arrayed=False):
    """The last of `size` counts the layers, if it is arrayed. Float texels are coarse."""
    width, height, depth = (*size, 1, 1)[:3]
    if arrayed and len(size) == 2:
        height, depth = 1, height

    def make(random):
        texels = _texels(random, format, width * height * depth)
        return StorageImage(texels, format, width, height, depth, len(size) - arrayed, arrayed)

    return make


def _texels(random, format, count):
    layout = FORMATS[format]
    if layout.word.kind == "f":
        return _quarters(random, count * layout.words, layout.word).tobytes()
    data = random.bytes(count * layout.texel_bytes)
    if format == "r11f_g11f_b10f":
        # One exponent bit set and one clear in each channel: no denormal, infinity or NaN.
        lowest_exponent_bits = np.uint32(1 << 6 | 1 << 17 | 1 << 27)
        texels = np.frombuffer(data, "<u4") & ~lowest_exponent_bits
        return (texels | lowest_exponent_bits << 1).tobytes()
    return data


def _quarters(random, count, dtype):
    return (random.integers(-16, 17, count) / 4).astype(dtype)
