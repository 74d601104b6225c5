"""Moves marks between values and memory, in the encoding of `interp.marks`."""

import numpy as np

from ..marks import PATTERNS, repeated
from ..policy import INDETERMINATE, INEXACT, LOOSE
from .numpy_floats import UNSIGNED, Lanes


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
