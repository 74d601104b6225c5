"""How the marks of a source's values are kept in memory: one byte of them for each byte of data.

The low four bits are those of a value. A loose float only stays loose while it is whole, so the
high four of each byte hold the float's size plus the byte's place in it. A loose byte without them
is one of which some bits are undefined. A second plane holds the details of loose bytes: the top
of a float's radius, or the mask of those bits.
"""

from typing import Final

from .policy import GROUPED, INEXACT, LOOSE

TAINTS: Final = INEXACT | GROUPED
"""The flags that a value takes from any of its bytes. The rest of a byte's mark is its *shape*."""
SHAPE: Final = 0xFF ^ TAINTS
EXTENT_SHIFT: Final = 4
FLOAT_SIZES: Final = (2, 4, 8)


def repeated(byte: int, size: int) -> int:
    return int.from_bytes(bytes([byte]) * size, "little")


def loose_pattern(size: int) -> bytes:
    return bytes(LOOSE | size + place << EXTENT_SHIFT for place in range(size))


PATTERNS: Final = {size: int.from_bytes(loose_pattern(size), "little") for size in (1, 2, 4, 8)}
