"""Float arithmetic."""

import math
from collections.abc import Iterable
from functools import partial, reduce

from ...ir.types import VECTOR_WIDTHS
from ..terms import Term, select
from . import ieee
from .ieee import DOWN, MANTISSA_BITS, NEAREST, TOWARD_ZERO, UP, Floats, is_zero, literal, to_whole
from .table import Result, define, define_float


def _sign(a: Term) -> Result:
    unit = select(is_zero(a), a, ieee.sign(a) | literal(1, a))
    return Result(select(ieee.is_nan(a), 0, unit), undefined=ieee.is_nan(a), loose_zero=True)


def frexp(a: Term) -> tuple[Term, Term]:
    """The significand, in [0.5, 1), and the exponent. Zero, Inf and NaN give themselves and 0."""
    point = MANTISSA_BITS[a.bits]
    half = ieee.float_bits(0.5, a.bits)
    size = ieee.magnitude(a)
    # A denormal is shifted up until its leading bit stands where the hidden bit would.
    up = select(ieee.is_denormal(a), size.clz() - (a.bits - 1 - point), 0)
    normal = size << up
    exponent = ((normal >> point) - up - (half >> point)).resize(32, signed=True)
    special = is_zero(a) | ~ieee.is_finite(a)
    significand = ieee.sign(a) | half | normal & (1 << point) - 1
    return select(special, ieee.canonical(a), significand), select(special, 0, exponent)


def _ldexp(a: Term, exponent: Term) -> Result:
    value = Term("ldexp", a.bits, a, exponent)
    # GLSL and SPIR-V leave an exponent beyond the format's undefined, and lowerings rely on it.
    largest = 1 << a.bits - MANTISSA_BITS[a.bits] - 2
    extreme = exponent.sgt(largest) | exponent.slt(2 - largest)
    # There it gives what `nir_opcodes.py` does, which flushes.
    is_flushed = exponent.slt(2 - largest) & ieee.is_denormal(value)
    value = select(is_flushed, ieee.sign(a), value)
    return Result(value, undefined=extreme, fragile=~(ieee.is_normal(value) | is_zero(a)))


def _quantize(f: Floats, a: Term) -> Term:
    tiny = ieee.less(ieee.magnitude(a), literal(2**-14, a))
    half = Term("fconvert", 16, a, detail=NEAREST)
    f.steps.append(half)
    return select(tiny, ieee.sign(a), ieee.widen(half, a.bits))


def _fraction(f: Floats, a: Term) -> Result:
    value = f.sub(a, to_whole(a, DOWN))
    return Result(value, fragile=f.mode_is_in_doubt(value))


def _modulo(f: Floats, a: Term, b: Term, mode: str) -> Term:
    return f.sub(a, f.mul(b, to_whole(f.approximate("fdiv", a, b), mode)))


def _total(f: Floats, terms: Iterable[Term]) -> Term:
    return reduce(f.add, terms)


def _dot(f: Floats, a: list[Term], b: list[Term]) -> Term:
    return _total(f, map(f.mul, a, b))


def _multiply_or_zero(f: Floats, a: Term, b: Term, c: Term | None = None) -> Term:
    a, b = (select(is_zero(a) | is_zero(b), 0, factor) for factor in (a, b))
    return f.mul(a, b) if c is None else f.fma(a, b, c)


def _unfused(f: Floats, a: Term, b: Term, c: Term) -> Term:
    return f.add(f.flush(f.mul(a, b)), c)


def _unfused_or_zero(f: Floats, a: Term, b: Term, c: Term) -> Term:
    return f.add(f.flush(_multiply_or_zero(f, a, b)), c)


def fused_dot(f: Floats, a: Iterable[Term], b: Iterable[Term], total: Term) -> Term:
    for left, right in zip(a, b, strict=True):
        total = f.fma(left, right, total)
    return total


def _half_dot(f: Floats, a: list[Term], b: list[Term], c: Term) -> Term:
    wide = max(32, c.bits)
    left, right = ([ieee.widen(x, wide) for x in operand] for operand in (a, b))
    total = fused_dot(f, left, right, ieee.widen(c, wide))
    return f.convert(total, c.bits)


def _library(f: Floats, *args: Term, name: str) -> Term:
    return f.approximate(name, *args)


def _in_turns(f: Floats, a: Term, name: str) -> Term:
    return f.convert(f.approximate(name, ieee.scale(ieee.widen(a, 64), math.tau)), a.bits, NEAREST)


define("fneg", ieee.negate)
define("fabs", ieee.magnitude)
define("fcanonicalize", ieee.canonical)
define("fsign", _sign)
define("fmin", ieee.minimum)
define("fmax", ieee.maximum)
define("fsat", lambda a: ieee.clamp(a, 0, 1))
define("fsat_signed", lambda a: ieee.clamp(a, -1, 1))
define("fclamp_pos", lambda a: Result(ieee.maximum(a, literal(0, a)), loose_zero=True))

define("ftrunc", partial(to_whole, mode=TOWARD_ZERO))
define("fceil", partial(to_whole, mode=UP))
define("ffloor", partial(to_whole, mode=DOWN))
define("fround_even", partial(to_whole, mode=NEAREST))
define_float("ffract", _fraction)
define_float("fquantize2f16", _quantize)
# GLSL and SPIR-V leave frexp of Inf and NaN undefined.
define("frexp_sig", lambda a: Result(frexp(a)[0], undefined=~ieee.is_finite(a)))
define("frexp_exp", lambda a: Result(frexp(a)[1], undefined=~ieee.is_finite(a)))
define("ldexp", _ldexp)

define_float("fadd", Floats.add)
define_float("fsub", Floats.sub)
define_float("fmul", Floats.mul)
define_float("fmul_rtz", lambda f, a, b: f.mul(a, b, TOWARD_ZERO))
define_float("ffma", Floats.fma)
define_float("fmulz ffmaz", _multiply_or_zero)
define_float("fadd_rtne", lambda f, a, b: f.add(a, b, NEAREST))
define_float("fmad", _unfused)
define_float("fmadz", _unfused_or_zero)
# A pass may fuse or split it, even where it is exact.
define_float("ffma_weak", Floats.fma, is_compound=True)

define_float(
    "flrp",
    lambda f, a, b, t: f.add(f.mul(a, f.sub(literal(1, t), t)), f.mul(b, t)),
    is_compound=True,
)
define_float("fsum2 fsum3 fsum4", _total, is_compound=True)
for _width in VECTOR_WIDTHS[1:]:
    define_float(f"fdot{_width} fdot{_width}_replicated", _dot, is_compound=True)
define_float("fdph fdph_replicated", lambda f, a, b: f.add(_dot(f, a, b[:3]), b[3]), True)
define_float("f16dot2_fadd", _half_dot, is_compound=True)

define_float("frcp", lambda f, a: f.approximate("fdiv", literal(1, a), a))
define_float("frsq", lambda f, a: f.approximate("fdiv", literal(1, a), f.approximate("fsqrt", a)))
define_float("fmod", partial(_modulo, mode=DOWN))
define_float("frem", partial(_modulo, mode=TOWARD_ZERO))
for _name in ("fdiv", "fsqrt"):
    define_float(_name, partial(_library, name=_name))
for _name in ("exp2", "log2", "sin", "cos", "pow"):
    define_float(f"f{_name}", partial(_library, name=_name))
for _name in ("sin", "cos"):
    define_float(f"f{_name}_normalized_2_pi", partial(_in_turns, name=_name))
