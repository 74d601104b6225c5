"""What the predicates of `nir_search_helpers.h` mean for a proof.

A fact about a value is assumed. A test of how a result is used weakens the claim. A test of profit
or of shape is ignored, which only makes the claim stronger. So is a predicate that we do not know,
but a counterexample then counts only if the real pass matches it.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, TypeAlias

from ...interp.alu import ieee
from ...interp.terms import FALSE, Term, all_of, any_of
from ...ir.flags import AluFlag, FloatControl

Fact: TypeAlias = Callable[[Sequence[Term], str], Term]
"""From a value's components, and the kind of operand that it is, the condition that they meet."""

USED_BITS: Final = {"only_lower_8_bits_used": 0xFF, "only_lower_16_bits_used": 0xFFFF}
FLOAT_USES: Final = {
    "is_only_used_as_float": AluFlag.FLOAT,
    "is_only_used_as_float_nsz": AluFlag.FLOAT & ~AluFlag.PRESERVE_SIGNED_ZERO,
}
"""The most flags that each user of the result may have."""
USED_COMPONENTS: Final = {"xz_components_unused": 0b1010}
PROMISES: Final = {
    "no_signed_wrap": AluFlag.NO_SIGNED_WRAP,
    "no_unsigned_wrap": AluFlag.NO_UNSIGNED_WRAP,
}
IS_UNDEF: Final = "is_undef"

_IGNORED = re.compile(
    r"is_(not_)?(only_)?used_(once|by_\w+)|has_multiple_uses|is_not_const(_and_not_fsign)?"
    r"|is_(not_)?fmul|is_created_as_float|can(not)?_add_output_modifier"
)


def _each(test: Callable[[Term], Term], kinds: str = "iufb") -> Fact:
    return lambda parts, kind: all_of(map(test, parts)) if kind in kinds else FALSE


def _float(test: Callable[[Term], Term]) -> Fact:
    return _each(lambda x: test(x) if x.bits >= 16 else FALSE)


def _wide(x: Term) -> Term:
    return x.resize(64)


def _is_power_of_two(x: Term) -> Term:
    return x.ne(0) & (x & x - 1).eq(0)


def _is_positive_power(parts: Sequence[Term], kind: str) -> Term:
    return _each(lambda x: _is_power_of_two(x) & (~x.negative | int(kind == "u")), "iu")(
        parts, kind
    )


def _is_run_of_ones(x: Term) -> Term:
    return x.ne(0) & x.ne(-1) & ((x | x - 1) + 1 & x).eq(0)


def _half_is(x: Term, half: str, value: str) -> Term:
    count = x.bits // 2
    mask = (1 << count) - 1 << (count if half == "upper" else 0)
    return (x & mask).eq(0 if value == "zero" else mask)


def _fits_16_bits(parts: Sequence[Term], kind: str, scale: int) -> Term:
    """Mesa 25.0 sign-extends the constant and 26.1 does not, so either counts."""
    return any_of(
        all_of((part.resize(64, signed) * scale + bias).ult(1 << 16) for part in parts)
        for signed in (False, True)
        for bias in (0, 0x8000)
    )


def _component_is_zero(parts: Sequence[Term], kind: str, component: int) -> Term:
    return ieee.is_zero(parts[component])


def _is_multiple(x: Term, of: int) -> Term:
    return (x & of - 1).eq(0)


def _is_nonzero(parts: Sequence[Term], kind: str) -> Term:
    return all_of(~ieee.is_zero(x) if kind == "f" else x.ne(0) for x in parts)


def _above(x: Term, limit: float) -> Term:
    return ieee.less(ieee.literal(limit, x), x)


def _below(x: Term, limit: float) -> Term:
    return ieee.less(x, ieee.literal(limit, x))


_RANGES: dict[str, Callable[[Term], Term]] = {
    "lt_zero": lambda x: _below(x, 0),
    "gt_zero": lambda x: _above(x, 0),
    "not_positive": lambda x: ~_above(x, 0),
    "not_negative": lambda x: ~_below(x, 0),
    "not_zero": lambda x: ~ieee.is_zero(x),
    "not_negative_or_negative_zero": lambda x: ~x.negative,
    "zero_to_one": lambda x: ~_below(x, 0) & ~_above(x, 1),
    "le_pos_one": lambda x: ~_above(x, 1),
    "ge_pos_one": lambda x: ~_below(x, 1),
    "gt_0_and_lt_1": lambda x: _above(x, 0) & _below(x, 1),
}


def _in_range(x: Term, name: str, may_be_nan: bool) -> Term:
    return _RANGES[name](x) | ieee.is_nan(x) if may_be_nan else _RANGES[name](x) & ~ieee.is_nan(x)


def _is_integral(x: Term) -> Term:
    return ieee.is_nan(x) | ieee.to_whole(x, ieee.TOWARD_ZERO).eq(x)


def _is_a_half(x: Term) -> Term:
    """Mesa may turn down some of these, which only weakens what a rule must meet."""
    half = ieee.Floats(FloatControl.KEEP_DENORMALS * 0b111).convert(x, 16) if x.bits > 16 else x
    return ieee.is_nan(x) | ieee.widen(half, x.bits).eq(x)


_FACTS: dict[str, Fact] = {
    "is_pos_power_of_two": _is_positive_power,
    "is_neg_power_of_two": _each(lambda x: _is_power_of_two(-x) & ~(-x).negative, "i"),
    "is_bitcount2": _each(lambda x: _wide(x).popcount().eq(2)),
    "is_odd": _each(lambda x: x.resize(1), "iu"),
    "is_ult_32": _each(lambda x: _wide(x).ult(32)),
    "is_ult_0xfffc07fc": _each(lambda x: _wide(x).ult(0xFFFC07FC)),
    "is_first_5_bits_uge_2": _each(lambda x: (x & 30).ne(0)),
    "is_5lsb_not_zero": _each(lambda x: (x & 31).ne(0)),
    "is_not_uint_max": _each(lambda x: x.ne(-1)),
    "is_not_uint_zero": _each(lambda x: x.ne(0)),
    "is_const_bitmask": _each(lambda x: x.ne(-1) & (x + 1 & x).eq(0)),
    "is_const_bfm": _each(_is_run_of_ones),
    "is_16_bits": partial(_fits_16_bits, scale=1),
    "is_2x_16_bits": partial(_fits_16_bits, scale=2),
    "is_neg2x_16_bits": partial(_fits_16_bits, scale=-2),
    **{
        f"is_{half}_half_{value}": _each(partial(_half_is, half=half, value=value))
        for half in ("lower", "upper")
        for value in ("zero", "negative_one")
    },
    **{
        f"is_unsigned_multiple_of_{1 << n}": _each(partial(_is_multiple, of=1 << n))
        for n in range(1, 7)
    },
    "is_not_const_zero": _is_nonzero,
    "is_nan": _float(ieee.is_nan),
    "is_any_comp_nan": lambda parts, kind: any_of(map(ieee.is_nan, parts)),
    "is_negative_zero": _float(lambda x: x.eq(x.sign_bit)),
    "is_a_number": _float(lambda x: ~ieee.is_nan(x)),
    "is_finite": _float(ieee.is_finite),
    "is_finite_not_zero": _float(lambda x: ieee.is_finite(x) & ~ieee.is_zero(x)),
    "is_integral": _float(_is_integral),
    "is_integral_not_negative": _float(lambda x: _is_integral(x) & ~_below(x, 0)),
    "is_representable_as_f16": _float(_is_a_half),
    "is_not_int_min": _each(lambda x: x.ne(x.sign_bit)),
    **{
        f"is_{prefix}{name}": _float(partial(_in_range, name=name, may_be_nan=not prefix))
        for name in _RANGES
        for prefix in ("", "a_number_")
    },
    **{f"{c}_is_zero": partial(_component_is_zero, component=n) for n, c in enumerate("xyzw")},
}


def fact_of(predicate: str, is_constant: bool) -> Fact | None:
    """What a variable's predicate lets a proof assume, if anything."""
    if predicate == "is_not_const_zero" and not is_constant:
        return None
    return _FACTS.get(predicate)


def is_known_of_values(predicate: str) -> bool:
    return predicate in ("", IS_UNDEF) or predicate in _FACTS or bool(_IGNORED.fullmatch(predicate))


def is_known_of_operations(predicate: str) -> bool:
    tables = (USED_BITS, FLOAT_USES, USED_COMPONENTS, PROMISES)
    return any(predicate in table for table in tables) or bool(_IGNORED.fullmatch(predicate))


def names_the_users(predicate: str) -> bool:
    """Whether it leaves a result only to users that may not see all of it."""
    return predicate.startswith("is_only_used_by_")
