"""Logic, shifts, bit searches and bit fields."""

from functools import partial

from ..terms import Term, concatenate, const, select
from .table import Result, define


def shift_count(a: Term, count: Term) -> Term:
    """NIR takes a count modulo the size of the shifted value."""
    return (count & a.bits - 1).resize(a.bits)


def _rotate_left(a: Term, count: Term) -> Term:
    return a << shift_count(a, count) | a >> shift_count(a, -count)


def _reverse(a: Term) -> Term:
    span = a.bits // 2
    while span:
        low_parts = a.ones // ((1 << span) + 1)
        a = (a & low_parts) << span | a >> span & low_parts
        span //= 2
    return a


def _highest_bit(a: Term) -> Term:
    return a.bits - 1 - a.clz().resize(32)


def _leading_zeros_or_minus_one(a: Term) -> Term:
    return select(a.eq(0), -1, a.clz().resize(32))


def _without_sign(a: Term) -> Term:
    return select(a.negative, ~a, a)


def _low_mask(count: Term, bits: int) -> Term:
    """`count` ones, for any count up to `bits`."""
    one = const(1, bits)
    return select(count.ult(bits), (one << shift_count(one, count)) - 1, -1)


def _extract(a: Term, offset: Term, count: Term, signed: bool) -> Term:
    """Needs 0 < count and offset + count <= the size."""
    at_top = a << shift_count(a, -offset - count)
    down = shift_count(a, -count)
    return select(count.eq(0), 0, at_top.ashr(down) if signed else at_top >> down)


def _leaves_value(a: Term, offset: Term, count: Term) -> Term:
    return count.ne(0) & (offset.ugt(a.bits) | count.ugt(a.bits) | (offset + count).ugt(a.bits))


def _bitfield_extract(a: Term, offset: Term, count: Term, signed: bool) -> Result:
    return Result(_extract(a, offset, count, signed), poison=_leaves_value(a, offset, count))


def _hardware_extract(a: Term, offset: Term, count: Term, signed: bool) -> Term:
    offset, count = offset & 31, count & 31
    return _extract(a, offset, select(count.ugt(32 - offset), 32 - offset, count), signed)


def _blend(mask: Term, inside: Term, outside: Term) -> Term:
    return outside ^ (inside ^ outside) & mask


def _bitfield_insert(base: Term, insert: Term, offset: Term, count: Term) -> Result:
    up = shift_count(base, offset)
    value = _blend(_low_mask(count, base.bits) << up, insert << up, base)
    return Result(value, poison=_leaves_value(base, offset, count))


def _lane_shift(a: Term, lane: Term, size: int) -> tuple[Term, Term]:
    """How far up lane number `lane` lies, and whether it is outside the value."""
    outside = ~lane.resize(64).ult(-(-a.bits // size))
    return shift_count(a, lane.resize(32) * size), outside


def _extract_lane(a: Term, lane: Term, size: int, signed: bool) -> Result:
    down, outside = _lane_shift(a, lane, size)
    return Result((a >> down).resize(size).resize(a.bits, signed), poison=outside)


def _insert_lane(a: Term, lane: Term, size: int) -> Result:
    up, outside = _lane_shift(a, lane, size)
    return Result(a.resize(size).resize(a.bits) << up, poison=outside)


def _spread(a: Term) -> Term:
    """Bit n of a 16-bit value becomes bit 2n."""
    wide = a.resize(32)
    for span in (8, 4, 2, 1):
        wide = (wide | wide << span) & wide.ones // ((1 << span) + 1)
    return wide


define("inot", lambda a: ~a)
define("iand", lambda a, b: a & b)
define("ior", lambda a, b: a | b)
define("ixor", lambda a, b: a ^ b)

define("ishl", lambda a, n: a << shift_count(a, n))
define("ushr", lambda a, n: a >> shift_count(a, n))
define("ishr", lambda a, n: a.ashr(shift_count(a, n)))
define("urol", _rotate_left)
define("uror", lambda a, n: _rotate_left(a, -n))
define("shfr", lambda high, low, n: (concatenate([low, high]) >> (n & 31).resize(64)).resize(32))

define("bit_count", lambda a: a.popcount().resize(32))
define("bitfield_reverse", _reverse)
define("uclz", Term.clz)
define("ufind_msb", _highest_bit)
define("ifind_msb", lambda a: _highest_bit(_without_sign(a)))
define("ufind_msb_rev", _leading_zeros_or_minus_one)
define("ifind_msb_rev", lambda a: _leading_zeros_or_minus_one(_without_sign(a)))
define("find_lsb", lambda a: _highest_bit(a & -a))
define("interleave", lambda a, b: _spread(a) | _spread(b) << 1)

define("bfm", lambda count, offset: _low_mask(count & 31, 32) << (offset & 31))
define("bfi", lambda mask, insert, base: _blend(mask, insert * (mask & -mask), base))
define("bitfield_select", _blend)
define("bitfield_insert", _bitfield_insert)
for _kind in "ui":
    define(f"{_kind}bfe", partial(_hardware_extract, signed=_kind == "i"))
    define(f"{_kind}bitfield_extract", partial(_bitfield_extract, signed=_kind == "i"))
    for _size in (8, 16):
        define(f"extract_{_kind}{_size}", partial(_extract_lane, size=_size, signed=_kind == "i"))
        define(f"insert_u{_size}", partial(_insert_lane, size=_size))
