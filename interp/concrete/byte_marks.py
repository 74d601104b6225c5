"""Moves marks between values and memory, in the encoding of `interp.marks`."""

from collections.abc import Callable

import numpy as np

from ..marks import PATTERNS, SHAPE, TAINTS, repeated
from ..policy import BY_BIT, FLAG_BITS, GROUPED, INDETERMINATE, INEXACT, LOOSE
from .numpy_floats import UNSIGNED, Lanes
from .state import any_lane


def to_bytes(marks: Lanes, size: int) -> tuple[Lanes, Lanes | None]:
    """A value's marks, spread over a word of `size` bytes, and its details if it has any."""
    word = UNSIGNED[8 * size].type
    spread = (marks & (INDETERMINATE | TAINTS)).astype(word) * word(repeated(1, size))
    is_loose = marks & (INDETERMINATE | LOOSE) == LOOSE
    if not any_lane(is_loose):
        return spread, None
    dropped = max(FLAG_BITS, 64 - 8 * size)
    # A radius is rounded up. A mask has no bits down there.
    top = ((marks >> FLAG_BITS) + ((1 << dropped - FLAG_BITS) - 1)) >> dropped - FLAG_BITS
    details, shapes = (top << dropped - (64 - 8 * size)).astype(word), word(PATTERNS[size])
    if any_lane(by_bit := is_loose & (marks & BY_BIT != 0)):
        details |= by_bit * word(0xFF * (size == 8))
        masks = details.view(np.uint8)
        of_bytes = np.select([masks == 0xFF, masks != 0], [INDETERMINATE, LOOSE]).astype(np.uint8)
        shapes = np.where(by_bit, of_bytes.view(word), shapes)
    return spread | is_loose * shapes, details


def from_bytes(words: Lanes, size: int, details: Callable[[], Lanes]) -> Lanes:
    """The marks of a value that is loaded from bytes with these marks."""
    shape = words & repeated(SHAPE, size)
    is_loose = shape == PATTERNS[size]
    marks: Lanes = np.where(is_loose, LOOSE, (shape != 0) * INDETERMINATE).astype(np.uint64)
    for taint in (INEXACT, GROUPED):
        marks |= (words & repeated(taint, size) != 0) * np.uint64(taint)
    if any_lane(is_loose):
        marks |= (details() * is_loose).astype(np.uint64) << 64 - 8 * size
    return marks
