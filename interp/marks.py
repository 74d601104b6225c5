"""How the marks of a source's values are kept in memory: one byte of them for each byte of data.

The low three bits are those of a value. A loose float only stays loose while it is whole, so each
of its bytes also records the float's size and the byte's place in it.
"""

from typing import Final

from .policy import LOOSE


def repeated(byte: int, size: int) -> int:
    return int.from_bytes(bytes([byte]) * size, "little")


def loose_pattern(size: int) -> bytes:
    return bytes(LOOSE | size.bit_length() - 1 << 3 | place << 5 for place in range(size))


def loose_extent(mark: int) -> tuple[int, int]:
    """The size of the loose float that a byte is part of, and the byte's place in it."""
    return 1 << (mark >> 3 & 3), mark >> 5


PATTERNS: Final = {size: int.from_bytes(loose_pattern(size), "little") for size in (1, 2, 4, 8)}
