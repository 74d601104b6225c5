"""Packing several values into one, and back."""

from functools import partial

from ..terms import Term, any_of, concatenate
from . import ieee
from .ieee import NEAREST, TOWARD_ZERO, Floats, literal
from .integers import clamp_signed, clamp_unsigned
from .table import Result, define, define_float


def _split(a: Term, bits: int) -> list[Term]:
    return [a.field(index, bits) for index in range(a.bits // bits)]


def _largest_code(bits: int, signed: bool) -> int:
    return (1 << bits - signed) - 1


def _pack_normalised(f: Floats, parts: list[Term], signed: bool) -> Result:
    bits, codes = 32 // len(parts), []
    for part in parts:
        unit = ieee.clamp(f.convert(part, 32, NEAREST), -1 if signed else 0, 1)
        scaled = f.mul(unit, literal(_largest_code(bits, signed), unit), NEAREST)
        codes.append(Term("to_signed", 64, ieee.to_whole(scaled, NEAREST)).resize(bits))
    return Result(concatenate(codes), undefined=any_of(map(ieee.is_nan, parts)))


def _unpack_normalised(f: Floats, a: Term, bits: int, signed: bool) -> list[Term]:
    codes = [f.from_integer(part, 32, signed) for part in _split(a, bits)]
    largest = literal(_largest_code(bits, signed), codes[0])
    return [ieee.clamp(f.approximate("fdiv", code, largest), -1, 1) for code in codes]


def _pack_halves(f: Floats, parts: list[Term], mode: str = NEAREST) -> Result:
    halves = [f.convert(part, 16, mode) for part in parts]
    # The integer result would expose a NaN's payload and a zero's sign.
    exposed = any_of(ieee.is_nan(half) | ieee.is_zero(half) for half in halves)
    return Result(concatenate(halves), fragile=exposed)


define("pack_32_4x8 pack_32_2x16 pack_64_2x32 pack_64_4x16", concatenate)
define("pack_32_4x8_split pack_32_2x16_split pack_64_2x32_split", lambda *parts: concatenate(parts))
define("unpack_32_4x8", partial(_split, bits=8))
define("unpack_32_2x16 unpack_64_4x16", partial(_split, bits=16))
define("unpack_64_2x32", partial(_split, bits=32))
define("unpack_32_2x16_split_x unpack_64_2x32_split_x", lambda a: a.field(0, a.bits // 2))
define("unpack_32_2x16_split_y unpack_64_2x32_split_y", lambda a: a.field(1, a.bits // 2))

define("pack_uint_2x16", lambda parts: concatenate(clamp_unsigned(part, 16) for part in parts))
define("pack_sint_2x16", lambda parts: concatenate(clamp_signed(part, 16) for part in parts))
define(
    "pack_uvec2_to_uint pack_uvec4_to_uint",
    lambda parts: concatenate(part.resize(32 // len(parts)) for part in parts),
)

for _kind in "su":
    _signed = _kind == "s"
    for _shape, _bits in (("2x16", 16), ("4x8", 8)):
        _name = f"pack_{_kind}norm_{_shape}"
        define_float(_name, partial(_pack_normalised, signed=_signed), is_compound=True)
        define_float(f"un{_name}", partial(_unpack_normalised, bits=_bits, signed=_signed))

# These have no stated rounding, and a rule turns them into f2f16 or its RTZ form.
define_float("pack_half_2x16", _pack_halves, is_compound=True)
define_float("pack_half_2x16_split", lambda f, a, b: _pack_halves(f, [a, b]), is_compound=True)
define_float("pack_half_2x16_rtz_split", lambda f, a, b: _pack_halves(f, [a, b], TOWARD_ZERO))
define_float("unpack_half_2x16", lambda f, a: [f.convert(half, 32) for half in _split(a, 16)])
define_float("unpack_half_2x16_split_x", lambda f, a: f.convert(a.field(0, 16), 32))
define_float("unpack_half_2x16_split_y", lambda f, a: f.convert(a.field(1, 16), 32))
