"""The values at which integer and float operations change behaviour."""

import math
from functools import cache

from ..interp.alu.ieee import MANTISSA_BITS, float_bits, infinity_bits, quiet_nan_bits

_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly between 0 and 1."""


@cache
def integer_edges(bits: int) -> tuple[int, ...]:
    near_powers = [
        (1 << n) + d for n in (4, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 63) for d in (-1, 0, 1)
    ]
    patterns = [0x5555555555555555, 0xAAAAAAAAAAAAAAAA, 0xFF00FF00FF00FF00, 0x00FF00FF00FF00FF]
    candidates = [*range(9), -1, -2, -3, -128, -129, -32768, -(1 << 31), *near_powers, *patterns]
    return tuple(dict.fromkeys(value % (1 << bits) for value in candidates))


@cache
def tame_floats(bits: int) -> tuple[int, ...]:
    """Small whole numbers and halves, which add and multiply exactly in any order."""
    sizes = (0, 1, 2, 0.5, 3, 4, 0.25, 1.5, 5, 8)
    return tuple(float_bits(sign * size, bits) for size in sizes for sign in (1.0, -1.0))


@cache
def float_edges(bits: int) -> tuple[int, ...]:
    point, infinity, one = MANTISSA_BITS[bits], infinity_bits(bits), float_bits(1, bits)
    ordinary = [0.1, 1 / 3, 2.5, math.pi, 127, 127.5, 128, 255, 256, 32768, 65504, 2.0**-14]
    if bits > 16:
        ordinary += [
            32767,
            65520,
            65535,
            65536,
            2.0**-25,
            2.0**24,
            2.0**31,
            2.0**32,
            2.0**63,
            2.0**64,
        ]
    sizes = [1, (1 << point) - 1, 1 << point, one - 1, one + 1, infinity - 1, infinity]
    sizes += [quiet_nan_bits(bits), *(float_bits(value, bits) for value in ordinary)]
    return (*tame_floats(bits), *(size | sign << bits - 1 for size in sizes for sign in (0, 1)))


@cache
def ordinary_floats(bits: int) -> tuple[int, ...]:
    """Numbers such as shaders compute with: all of their bits matter, and most are positive."""
    sizes = [2 ** (n * _GOLDEN % 1 * 9 - 4) for n in range(1, 49)]
    sizes += [0.1, 0.2, 0.3, 0.7, 0.9, 1.1, 1.7, 2.4, 7.9, 10.3, 99.9, 1000.5, 1 / 255]
    return tuple(float_bits(size if n % 3 else -size, bits) for n, size in enumerate(sizes))
