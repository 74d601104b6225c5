"""The functions that a folder may call and whose C cannot be read: the C library's, the
compiler's, and those of Mesa that are written in assembly or live in another file.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Final

from ....ir.flags import FloatControl
from ...terms import TRUE, Term, concatenate, const, select
from .. import ieee
from ..ieee import DOWN, NEAREST, TOWARD_ZERO, UP
from .numbers import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    SIZE,
    UNSIGNED,
    Arithmetic,
    Number,
    Scalar,
    aligned,
    choose,
    integer,
    of_truth,
    real,
    truth,
    widened,
)

_Function = Callable[..., Number]
_HALF_BITS = Scalar("u", 16)

LIBRARY: Final[dict[str, tuple[tuple[Scalar | None, ...], _Function]]] = {}
"""The types of each one's parameters, where `None` takes any. It gets the `Arithmetic` first."""


def _define(names: str, function: _Function, *parameters: Scalar | None) -> None:
    LIBRARY.update(dict.fromkeys(names.split(), (parameters, function)))


def _define_math(names: str, function: _Function, count: int = 1) -> None:
    for name in names.split():
        _define(name, function, *[DOUBLE] * count)
        _define(f"{name}f", function, *[FLOAT] * count)


def _exact(formula: Callable[..., Term]) -> _Function:
    """One whose result is as narrow as its operands."""
    return lambda _, *args: Number(args[0].type, formula(*aligned(*args)))


def _full(number: Number) -> Term:
    return widened(number.term, number.type.bits)


def _approximate(name: str, c: Arithmetic, *args: Number) -> Number:
    return Number(args[0].type, c.floats.approximate(name, *map(_full, args)))


def _rounded(op: str, mode: str | None, c: Arithmetic, *args: Number) -> Number:
    type_ = args[0].type
    return Number(type_, c.floats.step(op, type_.bits, *map(_full, args), mode=mode or c.mode))


def _exponential(c: Arithmetic, x: Number, scale: float = math.log2(math.e)) -> Number:
    return _approximate("exp2", c, c.binary("*", x, real(scale, x.type)))


def _logarithm(c: Arithmetic, x: Number, scale: float) -> Number:
    return c.binary("*", _approximate("log2", c, x), real(scale, x.type))


def _tangent(c: Arithmetic, x: Number) -> Number:
    return c.binary("/", _approximate("sin", c, x), _approximate("cos", c, x))


def _hyperbolic_tangent(c: Arithmetic, x: Number) -> Number:
    size, one = Number(x.type, ieee.magnitude(x.term)), real(1, x.type)
    decay = _exponential(c, size, -2 * math.log2(math.e))
    value = c.binary("/", c.binary("-", one, decay), c.binary("+", one, decay))
    return choose(x.term.negative, c.unary("-", value), value)


def _round_away(c: Arithmetic, x: Number) -> Number:
    """A half goes away from zero. Taking the whole part off is exact."""
    size = ieee.magnitude(x.term)
    down = ieee.to_whole(size, DOWN)
    rest = Term("fadd", size.bits, size, ieee.negate(down), detail=NEAREST)
    whole = select(ieee.less(rest, ieee.literal(0.5, size)), down, ieee.to_whole(size, UP))
    return Number(x.type, whole | ieee.sign(x.term))


def _copy_sign(_: Arithmetic, a: Number, b: Number) -> Number:
    size = ieee.magnitude(a.term)
    is_negative = ieee.Idiom(ieee.SIGN_TEST, b.term.negative, b.term)
    return Number(a.type, select(is_negative, ieee.negate(size), size))


def _c_extreme(formula: Callable[..., Term], c: Arithmetic, a: Number, b: Number) -> Number:
    """C does not say which of two zeros it gives."""
    x, y = aligned(a, b)
    c.is_open_if(ieee.is_zero(x) & ieee.is_zero(y) & x.ne(y))
    return Number(a.type, formula(x, y))


def _scale(c: Arithmetic, x: Number, exponent: Number) -> Number:
    if x.term.op == "const" and exponent.known is not None and abs(exponent.known) < 127:
        return c.binary("*", x, real(2.0**exponent.known, x.type))
    return Number(x.type, Term("ldexp", x.type.bits, _full(x), exponent.term))


def _test(formula: Callable[[Term], Term]) -> _Function:
    return lambda _, x: of_truth(formula(x.term))


def _count(name: str, c: Arithmetic, x: Number) -> Number:
    term = x.term
    if name in ("clz", "ctz"):
        c.is_open_if(term.eq(0))
    below_lowest = (~term & term - 1).popcount()
    counts = {
        "clz": term.clz(),
        "ctz": below_lowest,
        "ffs": select(term.eq(0), 0, below_lowest + 1),
        "popcount": term.popcount(),
        "parity": term.popcount() & 1,
    }
    return Number(INT, counts[name].resize(32))


def _swap_bytes(_: Arithmetic, x: Number) -> Number:
    return Number(x.type, concatenate(x.term.field(n, 8) for n in range(x.type.bits // 8)[::-1]))


def _absolute(c: Arithmetic, x: Number) -> Number:
    return choose(x.term.negative, c.unary("-", x), x)


def overflows(symbol: str, c: Arithmetic, a: Number, b: Number, like: Number) -> Number:
    """Whether the true result lies outside the type of `like`. It is found in two 64-bit words."""

    def words(number: Number) -> tuple[Term, Term]:
        low = number.term.resize(64, number.type.kind == "i")
        return low, low.ashr(63) if number.type.kind == "i" else const(0, 64)

    (x, x_high), (y, y_high) = words(a), words(b)
    if symbol == "+":
        low, high = x + y, x_high + y_high + (x + y).ult(x).resize(64)
    elif symbol == "-":
        low, high = x - y, x_high - y_high - x.ult(y).resize(64)
    else:
        low, high = x * y, x.umulh(y) + x * y_high + x_high * y
    kept, kept_high = words(Number(like.type, low.resize(like.type.bits)))
    return Number(BOOL, kept.ne(low) | kept_high.ne(high))


def _assert(c: Arithmetic, condition: Number) -> Number:
    c.traps_if(~truth(condition))
    return condition


def _unreachable(c: Arithmetic) -> Number:
    c.traps_if(TRUE)
    return integer(0)


def _has_control(control: int, c: Arithmetic, _: Number, bits: Number) -> Number:
    size = bits.require_known("a float's size")
    return integer(size in ieee.MANTISSA_BITS and c.floats.has(control, size), BOOL)


def _to_half(mode: str, c: Arithmetic, x: Number) -> Number:
    half = c.narrowed(x.term, 16, mode)
    c.is_open_if(ieee.is_nan(half) & const(half is not x.term, 1))
    return Number(_HALF_BITS, half)


for _name, _mode in (
    ("floor", DOWN),
    ("ceil", UP),
    ("trunc", TOWARD_ZERO),
    ("rint nearbyint roundeven _mesa_roundeven", NEAREST),
):
    _define_math(_name, _exact(partial(ieee.to_whole, mode=_mode)))
_define_math("round", _round_away)
_define_math(
    "lrint llrint _mesa_lroundeven _mesa_i64roundeven", lambda c, x: c.to_integer(x, LONG, NEAREST)
)
_define_math("lround llround", lambda c, x: c.to_integer(_round_away(c, x), LONG))
_define_math("fabs", _exact(ieee.magnitude))
_define_math("copysign", _copy_sign, 2)
_define_math("fmin", partial(_c_extreme, ieee.minimum), 2)
_define_math("fmax", partial(_c_extreme, ieee.maximum), 2)
_define_math("util_min_num", _exact(ieee.minimum), 2)
_define_math("util_max_num", _exact(ieee.maximum), 2)
_define_math("fma", partial(_rounded, "ffma", None), 3)
_define_math("sqrt", partial(_approximate, "fsqrt"))
_define_math("pow", partial(_approximate, "pow"), 2)
for _name in ("exp2", "log2", "sin", "cos"):
    _define_math(_name, partial(_approximate, _name))
_define_math("exp", _exponential)
_define_math("log", partial(_logarithm, scale=math.log(2)))
_define_math("log10", partial(_logarithm, scale=math.log10(2)))
_define_math("tan", _tangent)
_define_math("tanh", _hyperbolic_tangent)
_define("ldexp scalbn", _scale, DOUBLE, INT)
_define("ldexpf scalbnf", _scale, FLOAT, INT)
_define("isnan", _test(ieee.is_nan), None)
_define("isinf", _test(ieee.is_inf), None)
_define("isinf_sign", _test(ieee.is_inf), None)
_define("isfinite", _test(ieee.is_finite), None)
_define("signbit", _test(lambda x: ieee.Idiom(ieee.SIGN_TEST, x.negative, x)), None)
_define("isnormal", lambda _, x: of_truth(ieee.is_normal(_full(x))), None)
for _suffix, _type in (("", DOUBLE), ("f", FLOAT)):
    _define(f"inf{_suffix} huge_val{_suffix}", lambda _, t=_type: real(math.inf, t))
    _define(f"nan{_suffix}", lambda c, _, t=_type: real(math.nan, t), None)

for _name in ("clz", "ctz", "ffs", "popcount", "parity"):
    _define(_name, partial(_count, _name), UNSIGNED)
    _define(f"{_name}l {_name}ll", partial(_count, _name), SIZE)
for _bits in (16, 32, 64):
    _define(f"bswap{_bits}", _swap_bytes, Scalar("u", _bits))
_define("abs", _absolute, INT)
_define("labs llabs", _absolute, LONG)
for _name, _symbol in (("add", "+"), ("sub", "-"), ("mul", "*")):
    _define(f"{_name}_overflow_p", partial(overflows, _symbol), None, None, None)
_define("expect", lambda c, value, _: value, LONG, LONG)
_define("nirfuzz_assert", _assert, None)
_define("unreachable abort", _unreachable)

for _name, _control in (
    ("rounding_mode_rtz", FloatControl.ROUND_TO_ZERO),
    ("denorm_flush_to_zero", FloatControl.FLUSH_DENORMALS),
    ("denorm_preserve", FloatControl.KEEP_DENORMALS),
):
    _define(f"nir_is_{_name}", partial(_has_control, _control), None, UNSIGNED)
_define("_mesa_half_to_float", lambda _, half: Number(FLOAT, half.term), _HALF_BITS)
_define("_mesa_float_to_half", partial(_to_half, NEAREST), FLOAT)
for _suffix, _mode in (("rtne", NEAREST), ("rtz", TOWARD_ZERO), ("ru", UP), ("rd", DOWN)):
    _define(f"_mesa_float_to_float16_{_suffix}", partial(_to_half, _mode), FLOAT)
    _define(f"_mesa_double_to_float16_{_suffix}", partial(_to_half, _mode), DOUBLE)
    _define(
        f"_mesa_double_to_float_{_suffix}",
        lambda c, x, mode=_mode: Number(FLOAT, c.narrowed(x.term, 32, mode)),
        DOUBLE,
    )
_define("_mesa_double_add_rtz", partial(_rounded, "fadd", TOWARD_ZERO), DOUBLE, DOUBLE)
_define("_mesa_double_mul_rtz", partial(_rounded, "fmul", TOWARD_ZERO), DOUBLE, DOUBLE)
_define(
    "_mesa_double_sub_rtz",
    lambda c, a, b: _rounded("fadd", TOWARD_ZERO, c, a, c.unary("-", b)),
    DOUBLE,
    DOUBLE,
)
_define("_mesa_double_fma_rtz", partial(_rounded, "ffma", TOWARD_ZERO), *[DOUBLE] * 3)
_define("_mesa_float_fma_rtz", partial(_rounded, "ffma", TOWARD_ZERO), *[FLOAT] * 3)
