"""Marks in memory, one byte of them for each byte of data.

The low three bits are those of a value. A loose float only stays loose while it is whole, so each
of its bytes also records the float's size and the byte's place in it.
"""

from typing import Final

import numpy as np

from ..policy import INDETERMINATE, INEXACT, LOOSE
from .numpy_floats import UNSIGNED, Lanes


def repeated(byte: int, size: int) -> int:
    return int.from_bytes(bytes([byte]) * size, "little")


def loose_pattern(size: int) -> bytes:
    return bytes(LOOSE | size.bit_length() - 1 << 3 | place << 5 for place in range(size))


def loose_extent(mark: int) -> tuple[int, int]:
    """The size of the loose float that a byte is part of, and the byte's place in it."""
    return 1 << (mark >> 3 & 3), mark >> 5


PATTERNS: Final = {size: int.from_bytes(loose_pattern(size), "little") for size in (1, 2, 4, 8)}


def to_bytes(marks: Lanes, size: int) -> Lanes:
    """A value's marks, spread over a word of `size` bytes."""
    wide = marks.astype(UNSIGNED[8 * size])
    spread = (wide & (INDETERMINATE | INEXACT)) * repeated(1, size)
    return np.asarray(np.where(wide & LOOSE, spread | PATTERNS[size], spread))


def from_bytes(words: Lanes, size: int) -> Lanes:
    """The marks of a value that is loaded from bytes with these marks."""
    shape = words & repeated(0xFF ^ INEXACT, size)
    marks = np.where(shape == PATTERNS[size], LOOSE, (shape != 0) * INDETERMINATE)
    return np.asarray(marks | (shape != words) * INEXACT, np.uint8)
