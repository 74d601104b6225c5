"""C's arithmetic on terms: promotions, conversions, and what it leaves undefined.

Signed overflow wraps, as the folders of `imul` and its like assume.
"""

import operator
from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from ...terms import FALSE, TRUE, Term, const, select
from .. import ieee
from ..ieee import TOWARD_ZERO, Floats


class UntranslatableError(Exception):
    """The C has something that has no translation. The text names it."""


class Scalar(NamedTuple):
    """An arithmetic type. `kind` is `i`, `u` or `f`, and C's `bool` is a `u` of one bit."""

    kind: str
    bits: int


BOOL: Final = Scalar("u", 1)
INT, UNSIGNED, LONG, SIZE = Scalar("i", 32), Scalar("u", 32), Scalar("i", 64), Scalar("u", 64)
FLOAT, DOUBLE = Scalar("f", 32), Scalar("f", 64)


class Number(NamedTuple):
    """A value of an arithmetic type. A float's term may be narrower, if that loses nothing."""

    type: Scalar
    term: Term
    unset: Term = FALSE
    """When it is that of a variable that was never assigned."""

    @property
    def known(self) -> int | None:
        """Of an integer that is a constant."""
        if self.term.op != "const":
            return None
        value = int(self.term.detail)
        return value - (value & self.term.sign_bit) * 2 * (self.type.kind == "i")

    def require_known(self, what: str) -> int:
        if self.type.kind == "f" or (value := self.known) is None:
            raise UntranslatableError(f"{what} that is not a constant")
        return value


def integer(value: int, type_: Scalar = INT) -> Number:
    return Number(type_, const(value, type_.bits))


def _float_const(value: float, bits: int) -> Term:
    with np.errstate(all="ignore"):
        return const(int(np.array(value, f"f{bits // 8}").view(f"u{bits // 8}")), bits)


def _value_of(term: Term) -> float:
    return float(np.array(term.detail, f"u{term.bits // 8}").view(f"f{term.bits // 8}"))


def real(value: float, type_: Scalar = DOUBLE) -> Number:
    """In the narrowest term that holds it, so that it does not widen what it meets."""
    rounded = _value_of(whole := _float_const(value, type_.bits))
    narrow = (_float_const(rounded, bits) for bits in (16, 32))
    return Number(type_, next((term for term in narrow if _value_of(term) == rounded), whole))


def widened(term: Term, bits: int) -> Term:
    return _float_const(_value_of(term), bits) if term.op == "const" else ieee.widen(term, bits)


def aligned(*floats: Number) -> list[Term]:
    bits = max(number.term.bits for number in floats)
    return [widened(number.term, bits) for number in floats]


def of_truth(condition: Term) -> Number:
    is_known = condition.op == "const"
    return integer(int(condition.detail)) if is_known else Number(INT, condition.resize(32))


def truth(number: Number) -> Term:
    term = number.term
    if number.type.kind == "f":
        return const(bool(_value_of(term)), 1) if term.op == "const" else ~ieee.is_zero(term)
    while term.op in ("zext", "sext"):
        term = term.args[0]
    if term.op == "const":
        return TRUE if term.detail else FALSE
    return term if term.bits == 1 else term.ne(0)


def promoted(type_: Scalar) -> Scalar:
    return INT if type_.kind != "f" and type_.bits < 32 else type_


def common_type(a: Scalar, b: Scalar) -> Scalar:
    return max(promoted(a), promoted(b), key=lambda t: (t.kind == "f", t.bits, t.kind == "u"))


def choose(condition: Term, a: Number, b: Number) -> Number:
    """Of two of one type."""
    first, second = aligned(a, b) if a.type.kind == "f" else (a.term, b.term)
    is_same = first is second or (
        first.op == second.op == "const" and first.detail == second.detail
    )
    unset = a.unset if a.unset is b.unset else condition & a.unset | ~condition & b.unset
    return Number(a.type, first if is_same else select(condition, first, second), unset)


_WRAPPING: dict[str, Callable[..., object]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
}  # fmt: skip
_COMPARISONS = {
    "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


class Arithmetic:
    """Computes, and gathers the conditions under which the computation has no meaning."""

    def __init__(self, floats: Floats, mode: str) -> None:
        """`mode` is how C's own operators round. Without one, they follow the shader's."""
        self.floats = floats
        self.mode = mode
        self.hides_ties = False
        """Whether it is open how a comparison of NaNs, or of two zeros, comes out."""
        self.live = TRUE
        """When the code at hand runs."""
        self.poison = FALSE
        """When the folder would trap, or read what it never wrote."""
        self.unspecified = FALSE
        """When C gives no value. The terms then have the one that x86-64 gives."""

    def traps_if(self, condition: Term) -> None:
        self.poison |= self.live & condition

    def is_open_if(self, condition: Term) -> None:
        self.unspecified |= self.live & condition

    def convert(self, number: Number, to: Scalar) -> Number:
        source, term = number.type, number.term
        if source == to:
            return number
        if to == BOOL:
            return Number(to, truth(number))
        if source.kind == "f":
            if to.kind != "f":
                return self.to_integer(number, to)
            return Number(to, self.narrowed(term, to.bits, self.mode))
        if (value := number.known) is not None:
            return real(value, to) if to.kind == "f" else integer(value, to)
        if to.kind != "f":
            if term.op in ("zext", "sext") and term.args[0].bits == to.bits:
                return Number(to, term.args[0])
            return Number(to, term.resize(to.bits, source.kind == "i"))
        op = "from_signed" if source.kind == "i" else "from_unsigned"
        wide = term.resize(64, source.kind == "i")
        return Number(to, self.floats.step(op, to.bits, wide, mode=self.mode))

    def narrowed(self, term: Term, bits: int, mode: str) -> Term:
        if term.bits <= bits:
            return term
        if term.op == "const" and mode in ("", ieee.NEAREST):
            return _float_const(_value_of(term), bits)
        if term.op in ("fadd", "fmul") and term.detail == (mode or term.detail):
            # With over twice the precision in between, two roundings give what one does.
            operands = [narrow for arg in term.args if (narrow := _exactly(arg, bits))]
            if len(operands) == 2:
                return self.floats.step(term.op, bits, *operands, mode=mode)
        return self.floats.step("fconvert", bits, term, mode=mode)

    def to_integer(self, number: Number, to: Scalar, mode: str = TOWARD_ZERO) -> Number:
        whole = ieee.to_whole(widened(number.term, 64), mode)

        def fits(type_: Scalar) -> Term:
            low = -(1 << type_.bits - 1) * (type_.kind == "i")
            least, end = (ieee.literal(n, whole) for n in (low, low + (1 << type_.bits)))
            return ~ieee.less(whole, least) & ieee.less(whole, end)

        self.is_open_if(~fits(to))
        through = INT if promoted(to) == INT else to if to.bits == 64 else LONG
        op = "to_signed" if through.kind == "i" else "to_unsigned"
        value = Term(op, 64, select(fits(through), whole, 0))
        return Number(to, select(fits(through), value, 1 << through.bits - 1).resize(to.bits))

    def bits_of(self, number: Number) -> Term:
        """As they lie in memory."""
        if number.type.kind != "f":
            return number.term.resize(max(8, number.type.bits))
        term = widened(number.term, number.type.bits)
        if term.op.startswith(("f", "l")):
            # The payload of a NaN that arithmetic made is the processor's choice.
            self.is_open_if(ieee.is_nan(term))
        return term

    def unary(self, symbol: str, number: Number) -> Number:
        if symbol == "!":
            return of_truth(~truth(number))
        number = self.convert(number, promoted(number.type))
        if symbol == "+":
            return number
        if number.type.kind == "f":
            term = number.term
            is_known = term.op == "const"
            negated = term.like(int(term.detail) ^ term.sign_bit) if is_known else ieee.negate(term)
            return Number(number.type, negated)
        if (value := number.known) is not None:
            return integer(-value if symbol == "-" else ~value, number.type)
        return Number(number.type, -number.term if symbol == "-" else ~number.term)

    def binary(self, symbol: str, a: Number, b: Number) -> Number:
        if symbol in ("<<", ">>"):
            return self._shift(symbol, self.convert(a, promoted(a.type)), b)
        type_ = common_type(a.type, b.type)
        a, b = self.convert(a, type_), self.convert(b, type_)
        if type_.kind == "f":
            return self._on_floats(symbol, a, b)
        if symbol in ("/", "%"):
            return self._divide(symbol, a, b)
        is_known = a.known is not None and b.known is not None
        if symbol in _WRAPPING:
            value = _WRAPPING[symbol](*((a.known, b.known) if is_known else (a.term, b.term)))
            assert isinstance(value, int | Term)
            return integer(value, type_) if isinstance(value, int) else Number(type_, value)
        if a.known is not None and b.known is not None:
            return integer(_COMPARISONS[symbol](a.known, b.known))
        x, y = (b.term, a.term) if symbol in (">", "<=") else (a.term, b.term)
        holds = x.eq(y) if symbol in ("==", "!=") else x.slt(y) if type_.kind == "i" else x.ult(y)
        return of_truth(~holds if symbol in ("!=", "<=", ">=") else holds)

    def _shift(self, symbol: str, a: Number, count: Number) -> Number:
        bits = a.type.bits
        if (known := count.known) is not None:
            self.is_open_if(const(not 0 <= known < bits, 1))
            if (value := a.known) is not None:
                known %= bits
                return integer(value << known if symbol == "<<" else value >> known, a.type)
            by = const(known % bits, bits)
        else:
            wide = self.convert(count, promoted(count.type)).term
            limits = (int(arg.detail) for arg in wide.args if arg.op == "const")
            if wide.op != "and" or min(limits, default=bits) >= bits:
                self.is_open_if(~wide.ult(bits))
            by = (wide & bits - 1).resize(bits)
        if symbol == "<<":
            return Number(a.type, a.term << by)
        return Number(a.type, a.term.ashr(by) if a.type.kind == "i" else a.term >> by)

    def _divide(self, symbol: str, a: Number, b: Number) -> Number:
        if a.known is not None and b.known:
            quotient = abs(a.known) // abs(b.known) * (-1 if a.known * b.known < 0 else 1)
            return integer(quotient if symbol == "/" else a.known - quotient * b.known, a.type)
        x, y = a.term, b.term
        if not b.known:
            self.traps_if(y.eq(0))
            y = select(y.eq(0), 1, y)
        if a.type.kind == "u":
            return Number(a.type, x // y if symbol == "/" else x % y)
        if b.known in (None, -1):
            self.traps_if(x.eq(x.sign_bit) & y.eq(-1))
        top, bottom = (select(term.negative, -term, term) for term in (x, y))
        size = top // bottom if symbol == "/" else top % bottom
        return Number(a.type, select((x ^ y if symbol == "/" else x).negative, -size, size))

    def _on_floats(self, symbol: str, a: Number, b: Number) -> Number:
        if a.term.op == b.term.op == "const":
            left, right = np.float64(_value_of(a.term)), _value_of(b.term)
            if symbol in _COMPARISONS:
                return integer(bool(_COMPARISONS[symbol](left, right)))
            with np.errstate(all="ignore"):
                value = left / right if symbol == "/" else _WRAPPING[symbol](left, right)
            assert isinstance(value, float)
            return real(value, a.type)
        if symbol in _COMPARISONS:
            x, y = aligned(b, a) if symbol[0] == ">" else aligned(a, b)
            if self.hides_ties:
                self.is_open_if(ieee.is_nan(x) | ieee.is_nan(y) | ieee.is_zero(x) & ieee.is_zero(y))
            if symbol in ("==", "!="):
                return of_truth(ieee.equal(x, y) if symbol == "==" else ~ieee.equal(x, y))
            return of_truth(ieee.less(x, y) | (ieee.equal(x, y) if symbol[1:] else FALSE))
        if symbol == "-":
            symbol, b = "+", self.unary("-", b)
        x, y = (widened(number.term, a.type.bits) for number in (a, b))
        if symbol == "/":
            return Number(a.type, self.floats.approximate("fdiv", x, y))
        op = {"+": "fadd", "*": "fmul"}[symbol]
        return Number(a.type, self.floats.step(op, x.bits, x, y, mode=self.mode))


def _exactly(term: Term, bits: int) -> Term | None:
    """The same value at a smaller size, if it is sure to have one."""
    if term.op == "const":
        narrow = _float_const(_value_of(term), bits)
        return narrow if _value_of(narrow) == _value_of(term) else None
    is_widened = term.op == "fconvert" and term.args[0].bits <= bits
    return ieee.widen(term.args[0], bits) if is_widened else None
