"""Terms: the small language in which every opcode is defined, once.

A term is a bit vector of a known size, and a truth value is a 1-bit term. An evaluator implements
only these primitives:

    input const                      `detail` is a name, or a value
    add sub mul and or xor not       wrapping; 1-bit terms use only the last four
    umulh udiv urem                  the divisor is never 0
    shl lshr ashr                    the count has the operand's size, and is less than it
    eq ult slt select
    zext sext trunc popcount clz
    fadd fmul ffma fconvert          IEEE 754, rounded as `detail` says
    from_signed from_unsigned        64-bit integers to floats, rounded as `detail` says
    to_signed to_unsigned            whole, in-range floats to 64-bit integers
    fround                           to a whole number, as `detail` says
    flt feq fdiv fsqrt ldexp         IEEE 754; `ldexp` has a signed 32-bit exponent
    libm                             the function that `detail` names, with no stated accuracy
    folded                           what a tree's compiled folder gives; only NumPy lanes have it

Floats are their bits. A float primitive whose result is NaN gives the positive quiet NaN with no
payload, so that results do not depend on the order of operands.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import TypeAlias

Value: TypeAlias = "Term | int"


class Term:
    """A primitive applied to its operands. Python's operators build larger terms."""

    __slots__ = ("args", "bits", "detail", "op")

    def __init__(self, op: str, bits: int, *args: Term, detail: int | str = 0) -> None:
        self.op = op
        self.bits = bits
        self.args = args
        self.detail = detail

    def like(self, value: Value) -> Term:
        """`value`, with a number made a constant of this term's size."""
        term = const(value, self.bits) if isinstance(value, int) else value
        assert term.bits == self.bits, f"{self.bits}-bit and {term.bits}-bit terms do not mix"
        return term

    def _arithmetic(self, op: str, *others: Value) -> Term:
        args = [self, *map(self.like, others)]
        if self.bits > 1:
            return Term(op, self.bits, *args)
        return Term(op, 8, *(arg.resize(8) for arg in args)).resize(1)

    def _bitwise(self, op: str, other: Value, neutral: int) -> Term:
        pair = (self, self.like(other))
        for term, rest in (pair, pair[::-1]):
            if term.op == "const" and term.detail == neutral:
                return rest
            if term.op == "const" and op != "xor" and term.detail == self.ones - neutral:
                return term
        return Term(op, self.bits, *pair)

    def __add__(self, other: Value) -> Term:
        return self._arithmetic("add", other)

    def __sub__(self, other: Value) -> Term:
        return self._arithmetic("sub", other)

    def __rsub__(self, other: int) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Value) -> Term:
        return self._arithmetic("mul", other)

    def __floordiv__(self, other: Value) -> Term:
        return self._arithmetic("udiv", other)

    def __mod__(self, other: Value) -> Term:
        return self._arithmetic("urem", other)

    def __neg__(self) -> Term:
        return 0 - self

    def __and__(self, other: Value) -> Term:
        return self._bitwise("and", other, self.ones)

    def __or__(self, other: Value) -> Term:
        return self._bitwise("or", other, 0)

    def __xor__(self, other: Value) -> Term:
        return self._bitwise("xor", other, 0)

    def __invert__(self) -> Term:
        if self.op == "const":
            return self.like(~int(self.detail))
        return Term("not", self.bits, self)

    def __lshift__(self, count: Value) -> Term:
        return self._arithmetic("shl", count) if count != 0 else self

    def __rshift__(self, count: Value) -> Term:
        return self._arithmetic("lshr", count) if count != 0 else self

    def ashr(self, count: Value) -> Term:
        return self if self.bits == 1 else self._arithmetic("ashr", count)

    def umulh(self, other: Term) -> Term:
        if self.bits == 64:
            return Term("umulh", 64, self, other)
        wide = max(8, 2 * self.bits)
        return (self.resize(wide) * other.resize(wide) >> self.bits).resize(self.bits)

    def popcount(self) -> Term:
        return self if self.bits == 1 else Term("popcount", self.bits, self)

    def clz(self) -> Term:
        return ~self if self.bits == 1 else Term("clz", self.bits, self)

    def eq(self, other: Value) -> Term:
        return Term("eq", 1, self, self.like(other))

    def ne(self, other: Value) -> Term:
        return ~self.eq(other)

    def ult(self, other: Value) -> Term:
        return ~self & other if self.bits == 1 else Term("ult", 1, self, self.like(other))

    def slt(self, other: Value) -> Term:
        right = self.like(other)
        return self & ~right if self.bits == 1 else Term("slt", 1, self, right)

    def ugt(self, other: Value) -> Term:
        return self.like(other).ult(self)

    def sgt(self, other: Value) -> Term:
        return self.like(other).slt(self)

    def resize(self, bits: int, signed: bool = False) -> Term:
        if bits == self.bits:
            return self
        return Term("trunc" if bits < self.bits else "sext" if signed else "zext", bits, self)

    def field(self, index: int, bits: int) -> Term:
        """Part number `index`, counting parts of `bits` bits from the low end."""
        return (self >> index * bits).resize(bits)

    @property
    def negative(self) -> Term:
        return self.slt(0)

    @property
    def ones(self) -> int:
        return (1 << self.bits) - 1

    @property
    def sign_bit(self) -> int:
        return 1 << self.bits - 1


def const(value: int, bits: int) -> Term:
    return Term("const", bits, detail=value % (1 << bits))


FALSE, TRUE = const(0, 1), const(1, 1)


def select(condition: Term, if_true: Value, if_false: Value) -> Term:
    """At least one arm must be a term."""
    model = if_true if isinstance(if_true, Term) else if_false
    assert isinstance(model, Term)
    assert condition.bits == 1
    if condition.op == "const":
        return model.like(if_true if condition.detail else if_false)
    return Term("select", model.bits, condition, model.like(if_true), model.like(if_false))


def any_of(conditions: Iterable[Term]) -> Term:
    return reduce(Term.__or__, conditions, FALSE)


def all_of(conditions: Iterable[Term]) -> Term:
    return reduce(Term.__and__, conditions, TRUE)


def concatenate(parts: Iterable[Term]) -> Term:
    """The first part becomes the lowest."""
    listed = list(parts)
    bits = sum(part.bits for part in listed)
    return reduce(Term.__or__, (p.resize(bits) << i * p.bits for i, p in enumerate(listed)))
