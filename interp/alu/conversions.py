"""Conversions between sizes, and between integers, floats and booleans."""

from functools import partial

from ..terms import Term, select
from . import ieee
from .comparisons import as_float
from .ieee import DOWN, NEAREST, TOWARD_ZERO, UP, Floats, less, literal
from .table import Result, define, define_float


def _limits(bits: int, signed: bool) -> tuple[int, int]:
    """The least value of an integer type, and one past its greatest."""
    return (-(1 << bits - 1), 1 << bits - 1) if signed else (0, 1 << bits)


def float_to_integer(a: Term, bits: int, signed: bool, mode: str = TOWARD_ZERO) -> Result:
    wide = ieee.widen(a, 64)
    whole = ieee.to_whole(wide, mode)
    low, end = (literal(limit, wide) for limit in _limits(bits, signed))
    fits = ~less(whole, low) & less(whole, end)
    value = Term("to_signed" if signed else "to_unsigned", 64, select(fits, whole, 0))
    # Mesa calls any input below the minimum poison, yet a rule drops the ftrunc before an f2i. So
    # an input that only fits once truncated has a value in the target, and none in the source.
    return Result(value.resize(bits), poison=~fits, unspecified=less(wide, low))


def _saturated(a: Term, bits: int, signed: bool) -> Term:
    low, end = _limits(bits, signed)
    inside = select(ieee.is_nan(a), 0, ieee.clamp(ieee.widen(a, 64), low, end - 1))
    value = float_to_integer(inside, bits, signed).value
    assert isinstance(value, Term)
    return value


def _integer_to_float(f: Floats, a: Term, bits: int, signed: bool) -> Result:
    value = f.from_integer(a, bits, signed)
    return Result(value, fragile=f.mode_is_in_doubt(value))


def _narrow_mediump(a: Term) -> Result:
    # A rule cancels this against a later widening, signed or unsigned, and so keeps the high bits.
    return Result(a.resize(16), unspecified=a.ugt(0x7FFF))


for _kind in "iu":
    _signed = _kind == "i"
    for _bits in (1, 8, 16, 32, 64):
        define(f"{_kind}2{_kind}{_bits}", partial(Term.resize, bits=_bits, signed=_signed))
        define(f"f2{_kind}{_bits}", partial(float_to_integer, bits=_bits, signed=_signed))
        define(f"b2i{_bits}", partial(Term.resize, bits=_bits))
    for _bits in (8, 16, 32):
        define(f"f2{_kind}{_bits}_sat", partial(_saturated, bits=_bits, signed=_signed))
    for _bits in (16, 32, 64):
        define_float(f"{_kind}2f{_bits}", partial(_integer_to_float, bits=_bits, signed=_signed))
        define_float(f"f2f{_bits}", partial(Floats.convert, bits=_bits))
        define(f"b2f{_bits}", partial(as_float, bits=_bits))
    define(f"f2{_kind}mp", partial(float_to_integer, bits=16, signed=_signed))
    define_float(
        f"{_kind}2fmp", partial(Floats.from_integer, bits=16, signed=_signed), is_compound=True
    )

for _suffix, _mode in (("rtne", NEAREST), ("rtz", TOWARD_ZERO), ("ru", UP), ("rd", DOWN)):
    define_float(f"f2f16_{_suffix}", partial(Floats.convert, bits=16, mode=_mode))
define("b2b1 b2b8 b2b16 b2b32", lambda a: a)
define("f2i32_rtne", partial(float_to_integer, bits=32, signed=True, mode=NEAREST))
define("f2u32_rtne", partial(float_to_integer, bits=32, signed=False, mode=NEAREST))
define("i2imp", _narrow_mediump)
# A pass may cancel a mediump narrowing, even an exact one.
define_float("f2fmp", partial(Floats.convert, bits=16), is_compound=True)
