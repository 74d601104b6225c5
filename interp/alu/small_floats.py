"""bfloat16 and the 8-bit floats, which NIR holds in integers."""

from dataclasses import dataclass
from functools import partial, reduce

from ...ir.types import VECTOR_WIDTHS
from ..terms import TRUE, Term, select
from . import ieee
from .floats import fused_dot
from .ieee import NEAREST, Floats
from .table import Result, define, define_float


@dataclass(frozen=True)
class _Format:
    bits: int
    mantissa: int
    largest: int
    """The code of the largest finite value. The next code is Inf, unless it is `nan`."""
    nan: int

    @property
    def bias(self) -> int:
        return (1 << self.bits - self.mantissa - 2) - 1

    def widen(self, code: Term) -> Term:
        size = ieee.magnitude(code)
        finite = ieee.scale(size.resize(32) << 23 - self.mantissa, 2.0 ** (127 - self.bias))
        value = select(size.ugt(self.largest), ieee.infinity_bits(32), finite)
        is_nan = size.eq(self.nan) | size.ugt(self.largest + 1)
        return select(is_nan, ieee.quiet_nan_bits(32), value | code.negative.resize(32) << 31)

    def narrow(self, a: Term, saturate: bool = False) -> Term:
        """Rounds to nearest even."""
        size, spare = ieee.magnitude(a), 23 - self.mantissa
        rebiased = size - (127 - self.bias << 23)
        code = rebiased + ((1 << spare - 1) - 1) + (rebiased >> spare & 1) >> spare
        if self.bias < 127:
            tiny = size.ult(128 - self.bias << 23)
            units = ieee.scale(select(tiny, size, 0), 2.0 ** (self.bias - 1 + self.mantissa))
            code = select(
                tiny, Term("to_signed", 64, ieee.to_whole(units, NEAREST)).resize(32), code
            )
        code = select(code.ugt(self.largest), self.largest + (not saturate), code)
        signed = (code | a >> 31 << self.bits - 1).resize(self.bits)
        return select(ieee.is_nan(a) | code.eq(self.nan), self.nan, signed)

    def is_ordinary(self, code: Term) -> Term:
        size = ieee.magnitude(code)
        return ~size.ult(1 << self.mantissa) & ~size.ugt(self.largest)


_BFLOAT = _Format(16, 7, largest=0x7F7F, nan=0x7FC0)
_E4M3 = _Format(8, 3, largest=0x7E, nan=0x7F)
_E5M2 = _Format(8, 2, largest=0x7B, nan=0x7F)


def _encode(a: Term, form: _Format, saturate: bool = False) -> Result:
    code = form.narrow(a, saturate)
    return Result(code, fragile=~form.is_ordinary(code))


def _decode(code: Term, form: _Format) -> Result:
    return Result(form.widen(code), fragile=~form.is_ordinary(code))


def _saturate_finite(a: Term) -> Result:
    return _encode(select(ieee.is_inf(a), ieee.quiet_nan_bits(32), a), _E4M3, saturate=True)


def _widened(codes: list[Term] | tuple[Term, ...]) -> list[Term]:
    return [_BFLOAT.widen(code) for code in codes]


def _bfloat_result(value: Term) -> Result:
    # Hardware differs in the precision of the steps, and NIR does not pick one.
    return Result(_BFLOAT.narrow(value), fragile=TRUE)


def _bfloat_dot(f: Floats, a: list[Term], b: list[Term]) -> Result:
    return _bfloat_result(reduce(f.add, map(f.mul, _widened(a), _widened(b))))


def _packed_dot(f: Floats, a: Term, b: Term, c: Term, forms: tuple[_Format, _Format]) -> Result:
    left, right = (
        [form.widen(packed.field(index, 8)) for index in range(4)]
        for form, packed in zip(forms, (a, b), strict=True)
    )
    return Result(fused_dot(f, left, right, c), fragile=TRUE)


for _name, _form in (("bf", _BFLOAT), ("e4m3fn", _E4M3), ("e5m2", _E5M2)):
    define(f"{_name}2f", partial(_decode, form=_form))
    define(f"f2{_name}", partial(_encode, form=_form))
define("f2e4m3fn_sat", partial(_encode, form=_E4M3, saturate=True))
define("f2e5m2_sat", partial(_encode, form=_E5M2, saturate=True))
define("f2e4m3fn_satfn", _saturate_finite)

define_float("bfmul", lambda f, *codes: _bfloat_result(f.mul(*_widened(codes))))
define_float("bffma", lambda f, *codes: _bfloat_result(f.fma(*_widened(codes))))
define_float(" ".join(f"bfdot{width}" for width in VECTOR_WIDTHS[1:]), _bfloat_dot)
define_float(
    "bfdot2_bfadd",
    lambda f, a, b, c: _bfloat_result(fused_dot(f, _widened(a), _widened(b), _BFLOAT.widen(c))),
)
define_float(
    "bfdot2_fadd",
    lambda f, a, b, c: Result(fused_dot(f, _widened(a), _widened(b), c), fragile=TRUE),
)
define_float("e4m3fn_dot4_fadd", partial(_packed_dot, forms=(_E4M3, _E4M3)))
define_float("e5m2_dot4_fadd", partial(_packed_dot, forms=(_E5M2, _E5M2)))
define_float("e4m3fn_e5m2_dot4_fadd", partial(_packed_dot, forms=(_E4M3, _E5M2)))
