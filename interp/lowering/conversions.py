"""Gives `convert_alu_types` its meaning, in plain arithmetic.

To round in a direction, it takes either neighbour of the true value, and compares the two exactly.
"""

import re
from typing import Final, NamedTuple

from ...ir.flags import AluFlag, FloatControl
from ...ir.foreign import indices_in
from ...ir.nodes import Instr, Intrinsic
from .graphics.code import Code

CONVERSION: Final = "convert_alu_types"
ROUNDINGS: Final = ("undef", "rtne", "ru", "rd", "rtz")
"""In the order of Mesa's numbers, which the bridge sends."""
_BASES = {"int": 2, "uint": 4, "float": 128}
_TO_WHOLE = {
    "undef": "ftrunc",
    "rtne": "fround_even",
    "ru": "fceil",
    "rd": "ffloor",
    "rtz": "ftrunc",
}
_EXACT_BIT = 8


class _Conversion(NamedTuple):
    source: str
    result: str
    bits: int
    rounding: str
    saturates: bool


def type_number(base: str, bits: int) -> int:
    return _BASES[base] | bits


def _base(text: str) -> str | None:
    if not text.isdecimal():
        return name if (name := re.sub(r"\d+$", "", text)) in _BASES else None
    return next((name for name, number in _BASES.items() if int(text) & 0x86 == number), None)


def _flags(instr: Intrinsic) -> int:
    """A dump spells them, and is read as having none."""
    text = indices_in(instr.op).get("fp_math_ctrl", "")
    control = int(text) if text.isdecimal() else 0
    return control & AluFlag.PRESERVE | AluFlag.EXACT * bool(control & _EXACT_BIT)


def expand_conversion(code: Code, instr: Intrinsic, float_controls: int) -> Instr | None:
    """`None` leaves it an unknown function: one of booleans, or one that saturates to a float."""
    given = indices_in(instr.op)
    source, result = (_base(given.get(name, "")) for name in ("src_type", "dest_type"))
    rounding = given.get("rounding_mode", "undef")
    rounding = (
        dict(enumerate(ROUNDINGS)).get(int(rounding), "") if rounding.isdecimal() else rounding
    )
    saturates = given.get("saturate", "0") not in ("0", "false")
    if not source or not result or rounding not in ROUNDINGS or (saturates and result == "float"):
        return None
    if rounding == "rtne" and result == "float" and float_controls >= FloatControl.ROUND_TO_ZERO:
        return None
    code, how = (
        Code(code.builder, _flags(instr)),
        _Conversion(source, result, instr.bits, rounding, saturates),
    )
    if result == "float":
        return (_float_to_float if source == "float" else _whole_to_float)(code, instr.srcs[0], how)
    return (_float_to_whole if source == "float" else _whole_to_whole)(code, instr.srcs[0], how)


def _range_of(how: _Conversion) -> tuple[int, int]:
    """The least value of the result, and the first that is too large."""
    half = 1 << how.bits - 1
    return (-half, half) if how.result == "int" else (0, 2 * half)


def _whole_to_whole(code: Code, value: Instr, how: _Conversion) -> Instr:
    kind = how.source[0]
    wide, (least, end) = code(f"{kind}2{kind}64", value), _range_of(how)
    if how.saturates:
        wide = code("imax", wide, least) if kind == "i" else wide
        wide = code(f"{kind}min", wide, min(end, 1 << 63 + (kind == "u")) - 1)
    return code(f"u2u{how.bits}", wide)


def _float_to_whole(code: Code, value: Instr, how: _Conversion) -> Instr:
    rounded = code(_TO_WHOLE[how.rounding], value)
    whole = code(f"f2{how.result[0]}{how.bits}", rounded)
    if not how.saturates:
        return whole
    wide, (least, end) = code("f2f64", rounded), _range_of(how)
    whole = code("bcsel", code("fge", wide, float(end)), end - 1, whole)
    return code("bcsel", code("flt", wide, float(least)), least, whole)


def _directed(
    code: Code, near: Instr, is_negative: Instr, is_larger: Instr, is_smaller: Instr, rounding: str
) -> Instr:
    """`near` is a neighbour of the true value, and the tests compare their sizes."""
    goes_out = code.value(0, 1)
    if rounding != "rtz":
        goes_out = is_negative if rounding == "rd" else code("inot", is_negative)
    up, down = code("iand", goes_out, is_smaller), code("iand", code("inot", goes_out), is_larger)
    return code(
        "bcsel", up, code("iadd", near, 1), code("bcsel", down, code("isub", near, 1), near)
    )


def _float_to_float(code: Code, value: Instr, how: _Conversion) -> Instr:
    if how.bits == value.bits:
        return code("fcanonicalize", value)
    is_named = how.bits == 16 and how.rounding in ("rtne", "rtz")
    near = code(f"f2f{how.bits}" + f"_{how.rounding}" * is_named, value)
    if is_named or how.bits >= value.bits or how.rounding in ("undef", "rtne"):
        return near
    size, back = code("fabs", value), code("fabs", code(f"f2f{value.bits}", near))
    tests = code("flt", value, 0.0), code("flt", size, back), code("flt", back, size)
    return _directed(code, near, *tests, how.rounding)


def _whole_to_float(code: Code, value: Instr, how: _Conversion) -> Instr:
    kind = how.source[0]
    near = code(f"{kind}2f{how.bits}", value)
    if how.rounding in ("undef", "rtne"):
        return near
    wide = code(f"{kind}2{kind}64", value)
    is_negative = code("ilt", wide, 0) if kind == "i" else code("ult", wide, 0)
    size, back = code("bcsel", is_negative, code("ineg", wide), wide), code("f2f64", near)
    is_beyond = code("fge", back := code("fabs", back), 2.0**64)
    whole = code("bcsel", is_beyond, -1, code("f2u64", back))
    is_larger = code("ior", is_beyond, code("ult", size, whole))
    return _directed(code, near, is_negative, is_larger, code("ult", whole, size), how.rounding)
