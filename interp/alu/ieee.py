"""Floats as terms: their fields, and arithmetic under a shader's float controls."""

import struct
from dataclasses import dataclass, field
from typing import Final

from ...ir.flags import FloatControl
from ..terms import FALSE, Term, const, select

NEAREST, TOWARD_ZERO, UP, DOWN = "nearest", "zero", "up", "down"

MANTISSA_BITS: Final = {16: 10, 32: 23, 64: 52}
_STRUCT_CODES: Final = {16: "<e", 32: "<f", 64: "<d"}


SAME_SIZE, FLUSH, CLASS_TEST, SIGN_TEST, EXTREME = "size", "flush", "class", "sign", "extreme"


class Idiom(Term):
    """A term on a float's bits that also says what it means for the float's value.

    Evaluators take it for a plain term. Error bounds follow the meaning.
    """

    __slots__ = ("name", "operands")

    def __init__(self, name: str, term: Term, *operands: Term) -> None:
        super().__init__(term.op, term.bits, *term.args, detail=term.detail)
        self.name = name
        self.operands = operands


def float_bits(value: float, bits: int) -> int:
    return int.from_bytes(struct.pack(_STRUCT_CODES[bits], value), "little")


def literal(value: float, like: Term) -> Term:
    return const(float_bits(value, like.bits), like.bits)


def infinity_bits(bits: int) -> int:
    return (1 << bits - 1) - (1 << MANTISSA_BITS[bits])


def quiet_nan_bits(bits: int) -> int:
    return infinity_bits(bits) | 1 << MANTISSA_BITS[bits] - 1


def magnitude(x: Term) -> Term:
    return Idiom(SAME_SIZE, x & x.sign_bit - 1, x)


def sign(x: Term) -> Term:
    """A zero with the sign of `x`."""
    return Idiom(SIGN_TEST, x & x.sign_bit, x)


def negate(x: Term) -> Term:
    return Idiom(SAME_SIZE, x ^ x.sign_bit, x)


def is_zero(x: Term) -> Term:
    return Idiom(SIGN_TEST, magnitude(x).eq(0), x)


def is_nan(x: Term) -> Term:
    return Idiom(CLASS_TEST, magnitude(x).ugt(infinity_bits(x.bits)), x)


def is_inf(x: Term) -> Term:
    return Idiom(CLASS_TEST, magnitude(x).eq(infinity_bits(x.bits)), x)


def is_finite(x: Term) -> Term:
    return Idiom(CLASS_TEST, magnitude(x).ult(infinity_bits(x.bits)), x)


def is_denormal(x: Term) -> Term:
    return (magnitude(x) - 1).ult((1 << MANTISSA_BITS[x.bits]) - 1)


def is_normal(x: Term) -> Term:
    return is_finite(x) & ~magnitude(x).ult(1 << MANTISSA_BITS[x.bits])


def canonical(x: Term) -> Term:
    return select(is_nan(x), quiet_nan_bits(x.bits), x)


def less(a: Term, b: Term) -> Term:
    return Term("flt", 1, a, b)


def equal(a: Term, b: Term) -> Term:
    return Term("feq", 1, a, b)


def to_whole(x: Term, mode: str) -> Term:
    return Term("fround", x.bits, x, detail=mode)


def widen(x: Term, bits: int) -> Term:
    return x if bits == x.bits else Term("fconvert", bits, x, detail=NEAREST)


def scale(x: Term, factor: float) -> Term:
    """A product that is no rounding step of the opcode, such as one by a power of two."""
    return Term("fmul", x.bits, x, literal(factor, x), detail=NEAREST)


def minimum(a: Term, b: Term) -> Term:
    """The other operand when one is NaN, and -0 when given both zeros."""
    ordered = select(equal(a, b), a | b, select(less(a, b), a, b))
    return Idiom(EXTREME, select(is_nan(b), canonical(a), ordered), a, b)


def maximum(a: Term, b: Term) -> Term:
    ordered = select(equal(a, b), a & b, select(less(b, a), a, b))
    return Idiom(EXTREME, select(is_nan(b), canonical(a), ordered), a, b)


def clamp(x: Term, low: float, high: float) -> Term:
    """NaN gives `low`."""
    return minimum(maximum(x, literal(low, x)), literal(high, x))


def is_rounded(step: Term) -> Term:
    """Whether a rounding step lost anything."""
    up, down = (Term(step.op, step.bits, *step.args, detail=mode) for mode in (UP, DOWN))
    return ~equal(up, down)


@dataclass
class Floats:
    """Arithmetic for one definition. It notes what the float tiers need to know about it."""

    controls: int
    steps: list[Term] = field(default_factory=list)
    """Each operation that may round."""
    approximations: list[Term] = field(default_factory=list)
    """Each operation that NIR gives no accuracy for, even where it is exact."""

    def has(self, control: int, bits: int) -> bool:
        return bool(self.controls & FloatControl.at(control, bits))

    def flush(self, x: Term) -> Term:
        flushes = self.has(FloatControl.FLUSH_DENORMALS, x.bits)
        return Idiom(FLUSH, select(is_denormal(x), sign(x), x), x) if flushes else x

    def step(self, op: str, bits: int, *args: Term, mode: str = "") -> Term:
        mode = mode or (TOWARD_ZERO if self.has(FloatControl.ROUND_TO_ZERO, bits) else NEAREST)
        self.steps.append(step := Term(op, bits, *args, detail=mode))
        return step

    def add(self, a: Term, b: Term, mode: str = "") -> Term:
        return self.step("fadd", a.bits, a, b, mode=mode)

    def sub(self, a: Term, b: Term) -> Term:
        return self.add(a, negate(b))

    def mul(self, a: Term, b: Term, mode: str = "") -> Term:
        return self.step("fmul", a.bits, a, b, mode=mode)

    def fma(self, a: Term, b: Term, c: Term) -> Term:
        return self.step("ffma", a.bits, a, b, c)

    def convert(self, x: Term, bits: int, mode: str = "") -> Term:
        return self.flush(self.step("fconvert", bits, self.flush(x), mode=mode))

    def from_integer(self, x: Term, bits: int, signed: bool) -> Term:
        op = "from_signed" if signed else "from_unsigned"
        return self.step(op, bits, x.resize(64, signed))

    def mode_is_in_doubt(self, step: Term) -> Term:
        """For an opcode that NIR does not say follows the shader's rounding mode."""
        return is_rounded(step) if self.has(FloatControl.ROUND_TO_ZERO, step.bits) else FALSE

    def approximate(self, op: str, *args: Term) -> Term:
        """`fdiv`, `fsqrt`, or a function of the C library."""
        is_basic = op in ("fdiv", "fsqrt")
        term = Term(op if is_basic else "libm", args[0].bits, *args, detail=0 if is_basic else op)
        self.approximations.append(term)
        return term
