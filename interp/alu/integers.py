"""Integer arithmetic."""

from functools import partial, reduce

from ..terms import FALSE, Term, concatenate, select
from .table import Result, define


def absolute(a: Term) -> Term:
    return select(a.negative, -a, a)


def add_overflows(a: Term, b: Term, signed: bool) -> Term:
    return ((a + b ^ a) & (a + b ^ b)).negative if signed else (a + b).ult(a)


def sub_overflows(a: Term, b: Term, signed: bool) -> Term:
    return ((a ^ b) & (a - b ^ a)).negative if signed else a.ult(b)


def _signed_high(a: Term, b: Term) -> Term:
    return a.umulh(b) - select(a.negative, b, 0) - select(b.negative, a, 0)


def mul_overflows(a: Term, b: Term, signed: bool) -> Term:
    return _signed_high(a, b).ne((a * b).ashr(a.bits - 1)) if signed else a.umulh(b).ne(0)


def clamp_signed(a: Term, bits: int) -> Term:
    low, high = -(1 << bits - 1), (1 << bits - 1) - 1
    return select(a.slt(low), low, select(a.sgt(high), high, a)).resize(bits)


def clamp_unsigned(a: Term, bits: int) -> Term:
    return select(a.ugt((1 << bits) - 1), -1, a).resize(bits)


def low_bits(a: Term, count: int, signed: bool) -> Term:
    spare = a.bits - count
    return (a << spare).ashr(spare) if signed else a & (1 << count) - 1


def _limit_on_the_side_of(a: Term) -> Term:
    return select(a.negative, a.like(a.sign_bit), a.sign_bit - 1)


def _nonzero(b: Term) -> Term:
    return select(b.eq(0), 1, b)


def _divided(value: Term, b: Term) -> Result:
    # Folding gives 0 for a zero divisor, but nir_lower_idiv does not.
    return Result(select(b.eq(0), 0, value), unspecified=b.eq(0))


def _signed_remainder(value: Term, a: Term, b: Term) -> Result:
    # Folding guards INT_MIN % -1 as it does a zero divisor. nir_lower_idiv takes small sizes
    # through a float, and this quotient is out of range on the way back.
    overflows = a.eq(a.sign_bit) & b.eq(-1) if a.bits in (8, 16) else FALSE
    return Result(select(b.eq(0), 0, value), unspecified=b.eq(0) | overflows)


def _idiv(a: Term, b: Term) -> Result:
    quotient = absolute(a) // absolute(_nonzero(b))
    no_answer = b.eq(0) | a.eq(a.sign_bit) & b.eq(-1)
    signed = select(a.negative ^ b.negative, -quotient, quotient)
    return Result(select(no_answer, 0, signed), unspecified=no_answer)


def _remainder(a: Term, b: Term) -> Term:
    size = absolute(a) % absolute(_nonzero(b))
    return select(a.negative, -size, size)


def _imod(a: Term, b: Term) -> Result:
    remainder = _remainder(a, b)
    wrong_side = remainder.ne(0) & (a.negative ^ b.negative)
    return _signed_remainder(select(wrong_side, remainder + b, remainder), a, b)


def _distance(a: Term, b: Term) -> Term:
    return select(a.ult(b), b - a, a - b)


def _relaxed_24(a: Term, b: Term, c: Term | int = 0, *, signed: bool) -> Result:
    too_wide = low_bits(a, 24, signed).ne(a) | low_bits(b, 24, signed).ne(b)
    return Result(a * b + c, poison=too_wide)


def _masked_sad(reference: Term, source: Term, total: Term) -> Term:
    for index in range(4):
        wanted, seen = reference.field(index, 8), source.field(index, 8)
        total += select(wanted.eq(0), 0, _distance(wanted, seen)).resize(32)
    return total


def _dot(a: Term, b: Term, c: Term, *, part: int, signs: str, saturate: bool) -> Result:
    """`signs` has an `s` or a `u` for each of the two packed operands."""
    left, right = (letter == "s" for letter in signs)
    products = (
        a.field(i, part).resize(64, left) * b.field(i, part).resize(64, right)
        for i in range(32 // part)
    )
    dot = reduce(Term.__add__, products)
    total = dot + c.resize(64, left)
    if not saturate:
        return Result(total.resize(32))
    if left:
        return Result(clamp_signed(total, 32))
    return Result(clamp_unsigned(total, 32), poison=dot.ugt(0xFFFFFFFF) if part == 16 else FALSE)


def _halves(value: Term) -> list[Term]:
    return [value.field(0, 32), value.field(1, 32)]


define("ineg", lambda a: -a)
define("iabs", absolute)
define("isign", lambda a: select(a.negative, -1, a.ne(0).resize(a.bits)))
define("iadd", lambda a, b: a + b)
define("iadd3", lambda a, b, c: a + b + c)
define("isub", lambda a, b: a - b)
define("imul", lambda a, b: a * b)
define("imad", lambda a, b, c: a * b + c)
define("imin", lambda a, b: select(a.slt(b), a, b))
define("imax", lambda a, b: select(a.slt(b), b, a))
define("umin", lambda a, b: select(a.ult(b), a, b))
define("umax", lambda a, b: select(a.ult(b), b, a))

define("iadd_sat", lambda a, b: select(add_overflows(a, b, True), _limit_on_the_side_of(a), a + b))
define("isub_sat", lambda a, b: select(sub_overflows(a, b, True), _limit_on_the_side_of(a), a - b))
define("uadd_sat", lambda a, b: select(add_overflows(a, b, False), -1, a + b))
define("usub_sat", lambda a, b: select(a.ult(b), 0, a - b))
define("uadd_carry", lambda a, b: add_overflows(a, b, False).resize(a.bits))
define("usub_borrow", lambda a, b: a.ult(b).resize(a.bits))
define("uabs_isub", lambda a, b: select(a.slt(b), b - a, a - b))
define("uabs_usub", _distance)
define("ihadd", lambda a, b: a.ashr(1) + b.ashr(1) + (a & b & 1))
define("uhadd", lambda a, b: (a >> 1) + (b >> 1) + (a & b & 1))
define("irhadd", lambda a, b: a.ashr(1) + b.ashr(1) + ((a | b) & 1))
define("urhadd", lambda a, b: (a >> 1) + (b >> 1) + ((a | b) & 1))

define("idiv", _idiv)
define("udiv", lambda a, b: _divided(a // _nonzero(b), b))
define("umod", lambda a, b: _divided(a % _nonzero(b), b))
define("irem", lambda a, b: _signed_remainder(_remainder(a, b), a, b))
define("imod", _imod)
define("udiv_aligned_4", lambda a: Result(a >> 2, poison=(a & 3).ne(0)))

define("umul_high", Term.umulh)
define("imul_high", _signed_high)
define("imul_2x32_64", lambda a, b: a.resize(64, True) * b.resize(64, True))
define("umul_2x32_64", lambda a, b: a.resize(64) * b.resize(64))
define("umul_16x16 umul_low", lambda a, b: (a & 0xFFFF) * (b & 0xFFFF))
define("imul_32x16", lambda a, b: a * low_bits(b, 16, True))
define("umul_32x16", lambda a, b: a * (b & 0xFFFF))
define("imadsh_mix16", lambda a, b, c: ((a & 0xFFFF) * (b >> 16) << 16) + c)
define("imul24", lambda a, b: low_bits(a, 24, True) * low_bits(b, 24, True))
define("umul24", lambda a, b: low_bits(a, 24, False) * low_bits(b, 24, False))
define("umad24", lambda a, b, c: low_bits(a, 24, False) * low_bits(b, 24, False) + c)
define("imul24_relaxed", partial(_relaxed_24, signed=True))
define("umul24_relaxed umad24_relaxed", partial(_relaxed_24, signed=False))
define(
    "amul",
    lambda a, b: Result(a * b, unspecified=mul_overflows(a, b, True) | mul_overflows(a, b, False)),
)
define("uadd64_32", lambda low, high, c: _halves(concatenate([low, high]) + c.resize(64)))
define(
    "umad64_32",
    lambda a, b, low, high: _halves(a.resize(64) * b.resize(64) + concatenate([low, high])),
)

define("msad_4x8", _masked_sad)
define(
    "mqsad_4x8",
    lambda a, b, c: [_masked_sad(a, (concatenate(b) >> 8 * i).resize(32), c[i]) for i in range(4)],
)
for _name, _part, _signs in (
    ("sdot_4x8_iadd", 8, "ss"),
    ("udot_4x8_uadd", 8, "uu"),
    ("sudot_4x8_iadd", 8, "su"),
    ("sdot_2x16_iadd", 16, "ss"),
    ("udot_2x16_uadd", 16, "uu"),
):
    define(_name, partial(_dot, part=_part, signs=_signs, saturate=False))
    define(f"{_name}_sat", partial(_dot, part=_part, signs=_signs, saturate=True))
