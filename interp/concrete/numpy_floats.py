"""The float primitives on NumPy arrays of bits, correctly rounded in every mode.

16- and 32-bit operations go through doubles. Where a double cannot hold the exact result it is
rounded to odd, which makes the second rounding right. 64-bit operations that NumPy lacks are done
lane by lane, in integers.
"""

import math
from collections.abc import Callable
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..alu.folder import COMPILED_FOLDERS
from ..alu.ieee import DOWN, MANTISSA_BITS, NEAREST, TOWARD_ZERO, UP, quiet_nan_bits

Lanes: TypeAlias = NDArray[Any]

UNSIGNED: Final[dict[int, np.dtype[Any]]] = {
    1: np.dtype(bool),
    **{bits: np.dtype(f"u{bits // 8}") for bits in (8, 16, 32, 64)},
}
SIGNED: Final = {bits: np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)}
FLOAT: Final = {bits: np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)}
_QUIET_NAN: Final = {bits: np.array(quiet_nan_bits(bits), UNSIGNED[bits]) for bits in FLOAT}
_TO_WHOLE: Final = {NEAREST: np.rint, TOWARD_ZERO: np.trunc, UP: np.ceil, DOWN: np.floor}
_LIBRARY: Final = {"exp2": np.exp2, "log2": np.log2, "sin": np.sin, "cos": np.cos, "pow": np.power}


def _floats(x: Lanes) -> Lanes:
    return x.view(FLOAT[x.itemsize * 8])


def _doubles(x: Lanes) -> Lanes:
    return _floats(x).astype(np.float64)


def _bits(floats: Lanes) -> Lanes:
    bits = floats.itemsize * 8
    return np.where(floats != floats, _QUIET_NAN[bits], floats.view(UNSIGNED[bits]))


def _step_toward(near: Lanes, error: Lanes, mode: str) -> Lanes:
    """Round again, given the nearest float and the sign of what it misses."""
    upward = (mode == UP) | (mode == TOWARD_ZERO) & (near < 0)
    downward = (mode == DOWN) | (mode == TOWARD_ZERO) & (near > 0)
    wrong = upward & (error > 0) | downward & (error < 0)
    return np.where(wrong, np.nextafter(near, np.copysign(np.inf, error).astype(near.dtype)), near)


def _narrow(doubles: Lanes, bits: int, mode: str) -> Lanes:
    near = doubles.astype(FLOAT[bits])
    if mode == NEAREST or bits == 64:
        return _bits(near)
    return _bits(_step_toward(near, doubles - near, mode))


def _sum_rounded_to_odd(a: Lanes, b: Lanes, mode: str) -> Lanes:
    total = a + b
    part = total - a
    error = (a - (total - part)) + (b - part)
    even_and_inexact = (np.abs(error) > 0) & (total.view(np.uint64) & 1 == 0)
    odd = np.where(even_and_inexact, np.nextafter(total, np.copysign(np.inf, error)), total)
    # An exact zero from opposite signs is negative when rounding down.
    return np.where(total == 0, -(-a - b), odd) if mode == DOWN else odd


def _round_exact(numerator: int, exponent: int, bits: int, mode: str) -> float:
    """`numerator * 2**exponent`, which is not zero, as a float of `bits` bits."""
    point = MANTISSA_BITS[bits]
    bias = (1 << bits - point - 2) - 1
    size, negative = abs(numerator), numerator < 0
    away = mode == (DOWN if negative else UP)
    dropped = max(size.bit_length() - point - 1, 1 - bias - point - exponent)
    if dropped > 0:
        rest, half = size & (1 << dropped) - 1, 1 << dropped - 1
        size, exponent = size >> dropped, exponent + dropped
        size += rest + (size & 1) > half if mode == NEAREST else away and rest > 0
    if size and size.bit_length() + exponent > bias + 1:
        value = math.inf if away or mode == NEAREST else float(np.finfo(FLOAT[bits]).max)
    else:
        value = math.ldexp(size, exponent)
    return -value if negative else value


def _fused(a: float, b: float, c: float, mode: str) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (top_a, under_a), (top_b, under_b), (top_c, under_c) = map(float.as_integer_ratio, (a, b, c))
    numerator = top_a * top_b * under_c + top_c * under_a * under_b
    if numerator == 0:
        return -(-a * b - c) if mode == DOWN else a * b + c
    return _round_exact(numerator, 1 - (under_a * under_b * under_c).bit_length(), 64, mode)


def _each_lane(function: Callable[..., float], *arrays: Lanes) -> Lanes:
    columns = [array.tolist() for array in np.broadcast_arrays(*arrays)]
    return np.array(list(map(function, *columns)), np.float64)


def fadd(a: Lanes, b: Lanes, *, bits: int, detail: str) -> Lanes:
    if detail == NEAREST:
        return _bits(_floats(a) + _floats(b))
    if bits == 64:
        return _bits(_each_lane(lambda x, y: _fused(x, 1.0, y, detail), _floats(a), _floats(b)))
    return _narrow(_sum_rounded_to_odd(_doubles(a), _doubles(b), detail), bits, detail)


def fmul(a: Lanes, b: Lanes, *, bits: int, detail: str) -> Lanes:
    if detail == NEAREST:
        return _bits(_floats(a) * _floats(b))
    if bits == 64:
        neutral = 0.0 if detail == DOWN else -0.0
        return _bits(_each_lane(lambda x, y: _fused(x, y, neutral, detail), _floats(a), _floats(b)))
    return _narrow(_doubles(a) * _doubles(b), bits, detail)


def ffma(a: Lanes, b: Lanes, c: Lanes, *, bits: int, detail: str) -> Lanes:
    if bits == 64:
        return _bits(_each_lane(lambda x, y, z: _fused(x, y, z, detail), *map(_floats, (a, b, c))))
    total = _sum_rounded_to_odd(_doubles(a) * _doubles(b), _doubles(c), detail)
    return _narrow(total, bits, detail)


def fconvert(a: Lanes, *, bits: int, detail: str) -> Lanes:
    return _narrow(_doubles(a), bits, detail)


def _from_integer(a: Lanes, bits: int, mode: str) -> Lanes:
    doubles = a.astype(np.float64)
    if np.count_nonzero(np.abs(doubles) >= 2.0**53):
        doubles = _each_lane(lambda x: x and _round_exact(x, 0, bits, mode), a)
    return _narrow(doubles, bits, mode)


def from_signed(a: Lanes, *, bits: int, detail: str) -> Lanes:
    return _from_integer(a.view(np.int64), bits, detail)


def from_unsigned(a: Lanes, *, bits: int, detail: str) -> Lanes:
    return _from_integer(a, bits, detail)


def to_signed(a: Lanes, **_: object) -> Lanes:
    return _floats(a).astype(np.int64).view(np.uint64)


def to_unsigned(a: Lanes, **_: object) -> Lanes:
    return _floats(a).astype(np.uint64)


def fround(a: Lanes, *, bits: int, detail: str) -> Lanes:
    return _bits(_TO_WHOLE[detail](_floats(a)))


def fdiv(a: Lanes, b: Lanes, **_: object) -> Lanes:
    return _bits(_floats(a) / _floats(b))


def fsqrt(a: Lanes, **_: object) -> Lanes:
    return _bits(np.sqrt(_floats(a)))


def ldexp(a: Lanes, exponent: Lanes, *, bits: int, **_: object) -> Lanes:
    return _narrow(np.ldexp(_doubles(a), exponent.view(np.int32)), bits, NEAREST)


def folded(*args: Lanes, bits: int, detail: str) -> Lanes:
    digest, *numbers = detail.split()
    result: Lanes = COMPILED_FOLDERS[digest](*map(int, numbers), *args)
    return result


def libm(*args: Lanes, bits: int, detail: str) -> Lanes:
    """NumPy's own functions differ in the last bit from one processor to the next."""

    def from_c_library(estimate: float, *operands: float) -> float:
        try:
            return float(getattr(math, detail)(*operands))
        except (ValueError, OverflowError):
            return estimate

    doubles = list(map(_doubles, args))
    return _narrow(_each_lane(from_c_library, _LIBRARY[detail](*doubles), *doubles), bits, NEAREST)
