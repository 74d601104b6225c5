"""What a rule's `when(...)` says of the values that it matched.

It is a C expression, and is read with C's types and conversions. Each operand of its outer `&&`
stands alone: one that we cannot read is left out, which only makes the rule's claim stronger.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from ...interp.alu import ieee
from ...interp.terms import TRUE, Term, const, select
from .conditions import MODE_TESTS, has_mode


class Matched(NamedTuple):
    """A variable of the search."""

    bits: int
    c_type: str
    """`uint`, `int`, `float` or `bool` if it is a constant whose type is clear."""
    value: Term
    """One of its components."""


class _Number(NamedTuple):
    term: Term
    kind: str
    """`i` or `u` with 32 or 64 bits, or `f` with 64."""


class _UnreadableError(Exception):
    pass


_TYPEDEFS = ["bool", *(f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64))]
_WRAPPING: dict[str, Callable[[Term, Term], Term]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
}  # fmt: skip
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_FLOAT_TESTS = {"isnan": ieee.is_nan, "isinf": ieee.is_inf, "isfinite": ieee.is_finite}
_MACROS = {
    "true": "1", "false": "0", "UINT_MAX": "~0u", "INT_MAX": "INT32_MAX", "INT_MIN": "INT32_MIN",
    **{f"UINT{n}_MAX": f"(uint{n}_t)-1" for n in (8, 16, 32, 64)},
    **{f"INT{n}_MAX": str(2 ** (n - 1) - 1) for n in (8, 16, 32, 64)},
    **{f"INT{n}_MIN": f"~INT{n}_MAX" for n in (8, 16, 32, 64)},
    "BITFIELD_BIT(x)": "1u << x", "BITFIELD64_BIT(x)": "1ull << x",
    "BITFIELD_MASK(x)": "x == 32 ? ~0u : (1u << x) - 1",
    "BITFIELD64_MASK(x)": "x == 64 ? ~0ull : (1ull << x) - 1",
    "BITFIELD_RANGE(x,y)": "BITFIELD_MASK(x + y) & ~BITFIELD_MASK(x)",
    "BITFIELD64_RANGE(x,y)": "BITFIELD64_MASK(x + y) & ~BITFIELD64_MASK(x)",
    "u_uintN_max(x)": "~0ull >> 64 - x", "u_intN_max(x)": "INT64_MAX >> 64 - x",
    "u_intN_min(x)": "~u_intN_max(x)",
    "util_bitcount(x)": "util_bitcount64((uint32_t)x)",
    "util_last_bit(x)": "util_last_bit64((uint32_t)x)",
    "util_logbase2(x)": "util_last_bit(x | 1) - 1",
    "util_logbase2_64(x)": "(uint64_t)util_last_bit64(x | 1) - 1",
    "ffsll(x)": "(int)util_last_bit64(x & -x)", "ffs(x)": "ffsll((uint32_t)x)",
    "util_is_power_of_two_or_zero(x)": "util_bitcount(x) <= 1",
    "util_is_power_of_two_nonzero(x)": "util_bitcount(x) == 1",
    "util_is_power_of_two_or_zero64(x)": "util_bitcount64(x) <= 1",
    "util_is_power_of_two_nonzero64(x)": "util_bitcount64(x) == 1",
    "util_sign_extend(x,y)": "(int64_t)((uint64_t)x << 64 - y) >> 64 - y",
    "MIN2(x,y)": "x < y ? x : y", "MAX2(x,y)": "x > y ? x : y",
    "abs(x)": "(int)x < 0 ? -(int)x : (int)x",
    "llabs(x)": "(int64_t)x < 0 ? -(int64_t)x : (int64_t)x",
}  # fmt: skip
"""What the helpers of C and of Mesa's `util` mean, in the C that we read."""


@cache
def _parsed(text: str) -> Any:
    from pycparser import c_parser  # Most rule files have no guard.

    try:
        unit = c_parser.CParser().parse(f"typedef int {', '.join(_TYPEDEFS)}; int _ = ({text});")
    except (c_parser.ParseError, ValueError, RecursionError):
        return None
    return unit.ext[-1].init if len(unit.ext) == len(_TYPEDEFS) + 1 else None


def _kind(node: Any) -> str:
    return type(node).__name__


def _conjuncts(node: Any) -> Iterator[Any]:
    if _kind(node) == "BinaryOp" and node.op == "&&":
        yield from (*_conjuncts(node.left), *_conjuncts(node.right))
    else:
        yield node


def _from_truth(truth: Term) -> _Number:
    return _Number(truth.resize(32), "i")


def _truth(number: _Number) -> Term:
    return ~ieee.is_zero(number.term) if number.kind == "f" else number.term.ne(0)


def _literal(text: str, type_name: str) -> _Number:
    if type_name == "double" and "x" not in text.lower():
        return _Number(const(ieee.float_bits(float(text), 64), 64), "f")
    if type_name == "float" and "x" not in text.lower():
        return _Number(ieee.widen(const(ieee.float_bits(float(text[:-1]), 32), 32), 64), "f")
    if not (found := re.fullmatch(r"(0x[\da-f]+|0b[01]+|\d+)([ul]*)", text.lower())):
        raise _UnreadableError
    digits, suffix = found.groups()
    value = int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    for bits in (64,) if "l" in suffix else (32, 64):
        for kind in "u" if "u" in suffix else "iu" if digits[0] == "0" else "i":
            if value < 1 << bits - (kind == "i"):
                return _Number(const(value, bits), kind)
    raise _UnreadableError


def _converted(number: _Number, bits: int, kind: str) -> _Number:
    if number.kind == kind == "f":
        return number
    if number.kind == "f":
        raise _UnreadableError
    if kind == "f":
        term = ieee.Floats(0).from_integer(number.term, 64, number.kind == "i")
        return _Number(term, kind)
    term = number.term.resize(bits, number.kind == "i")
    return _Number(term.resize(32, kind == "i"), "i") if bits < 32 else _Number(term, kind)


def _balanced(left: _Number, right: _Number) -> tuple[Term, Term, str]:
    """After C's usual arithmetic conversions."""
    term, kind = max(left, right, key=lambda n: (n.kind == "f", n.term.bits, n.kind == "u"))
    return _converted(left, term.bits, kind).term, _converted(right, term.bits, kind).term, kind


def _cast(number: _Number, words: list[str]) -> _Number:
    name = " ".join(words)
    if name == "bool":
        return _from_truth(_truth(number))
    if name == "double":
        return _converted(number, 64, "f")
    if sized := re.fullmatch(r"(u?)int(\d+)_t", name):
        return _converted(number, int(sized[2]), sized[1] or "i")
    if not {"signed", "unsigned", "int", "long"}.issuperset(words):
        raise _UnreadableError
    return _converted(number, 64 if "long" in words else 32, "u" if "unsigned" in words else "i")


def _compared(op: str, x: Term, y: Term, kind: str) -> Term:
    x, y = (y, x) if op[0] == ">" else (x, y)
    equal = ieee.equal(x, y) if kind == "f" else x.eq(y)
    if op in ("==", "!="):
        return equal if op == "==" else ~equal
    less = ieee.less(x, y) if kind == "f" else x.slt(y) if kind == "i" else x.ult(y)
    return less | equal if op[1:] else less


def _negated_if(truth: Term, x: Term) -> Term:
    return select(truth, -x, x)


def _binary(op: str, left: _Number, right: _Number) -> _Number:
    if op in ("&&", "||"):
        return _from_truth(_WRAPPING[op[0]](_truth(left), _truth(right)))
    x, y, kind = _balanced(left, right)
    if op in _COMPARISONS:
        return _from_truth(_compared(op, x, y, kind))
    if kind == "f":
        raise _UnreadableError
    if op in ("<<", ">>"):
        # C leaves a larger count undefined, and the usual hosts mask it.
        x, kind = left
        count = y.resize(x.bits) & x.bits - 1
        shifted = x << count if op == "<<" else x.ashr(count) if kind == "i" else x >> count
        return _Number(shifted, kind)
    if op in _WRAPPING:
        return _Number(_WRAPPING[op](x, y), kind)
    x_is_negative, y_is_negative = (n.negative & int(kind == "i") for n in (x, y))
    x, y = _negated_if(x_is_negative, x), select(y.eq(0), 1, _negated_if(y_is_negative, y))
    if op == "%":
        return _Number(_negated_if(x_is_negative, x % y), kind)
    return _Number(_negated_if(x_is_negative ^ y_is_negative, x // y), kind)


def _unary(op: str, number: _Number) -> _Number:
    term, kind = number
    if op == "!":
        return _from_truth(~_truth(number))
    if op == "-":
        return _Number(ieee.negate(term) if kind == "f" else -term, kind)
    if op == "+" or (op == "~" and kind != "f"):
        return _Number(term if op == "+" else ~term, kind)
    raise _UnreadableError


class _Reader:
    """Gives an expression its value, where the names stand for these numbers and sizes."""

    def __init__(
        self, numbers: Mapping[str, _Number], sizes: Mapping[str, int], controls: int
    ) -> None:
        self._numbers = numbers
        self._sizes = sizes
        self._controls = controls

    def value(self, node: Any) -> _Number:
        match _kind(node):
            case "Constant":
                return _literal(node.value, node.type)
            case "ID":
                return self._numbers.get(node.name) or self._expanded(node.name)
            case "StructRef" if node.field.name == "bit_size" and _kind(node.name) == "ID":
                if bits := self._sizes.get(node.name.name):
                    return _Number(const(bits, 32), "i")
            case "UnaryOp":
                return _unary(node.op, self.value(node.expr))
            case "BinaryOp":
                return _binary(node.op, self.value(node.left), self.value(node.right))
            case "TernaryOp":
                x, y, kind = _balanced(self.value(node.iftrue), self.value(node.iffalse))
                return _Number(select(_truth(self.value(node.cond)), x, y), kind)
            case "Cast" if words := getattr(node.to_type.type.type, "names", None):
                return _cast(self.value(node.expr), words)
            case "FuncCall" if _kind(node.name) == "ID" and node.args:
                return self._call(node.name.name, node.args.exprs)
        raise _UnreadableError

    def _expanded(self, macro: str, **arguments: _Number) -> _Number:
        if macro not in _MACROS:
            raise _UnreadableError
        return _Reader(arguments, {}, self._controls).value(_parsed(_MACROS[macro]))

    def _call(self, name: str, nodes: list[Any]) -> _Number:
        if name in MODE_TESTS:
            size, truth = self.value(nodes[-1]).term, ~TRUE
            for bits in (16, 32, 64):
                truth |= size.eq(bits) & int(has_mode(self._controls, name, bits))
            return _from_truth(truth)
        arguments = dict(zip("xyz", map(self.value, nodes), strict=False))
        if name == "fabs" or name in _FLOAT_TESTS:
            x = _converted(arguments["x"], 64, "f").term
            is_test = name in _FLOAT_TESTS
            return (
                _from_truth(_FLOAT_TESTS[name](x)) if is_test else _Number(ieee.magnitude(x), "f")
            )
        if name in ("util_bitcount64", "util_last_bit64"):
            x = _converted(arguments["x"], 64, "u").term
            return _Number((x.popcount() if "count" in name else 64 - x.clz()).resize(32), "u")
        return self._expanded(f"{name}({','.join(arguments)})", **arguments)


def _constant(variable: Matched) -> _Number | None:
    term = variable.value
    match variable.c_type:
        case "float" if term.bits >= 16:
            return _Number(ieee.widen(term, 64), "f")
        case "bool":
            return _from_truth(term.ne(0))
        case "int" | "uint":
            return _Number(term.resize(64, variable.c_type == "int"), variable.c_type[0])
    return None


def read_guard(text: str, variables: Mapping[str, Matched], controls: int) -> tuple[Term, bool]:
    """What must be true for the guard to hold, and whether that is all of it."""
    numbers = {name: n for name, variable in variables.items() if (n := _constant(variable))}
    sizes = {
        name + "_def" * bool(variable.c_type): variable.bits for name, variable in variables.items()
    }
    reader, holds, is_whole = _Reader(numbers, sizes, controls), TRUE, True
    for part in _conjuncts(_parsed(text)):
        try:
            holds &= _truth(reader.value(part))
        except (_UnreadableError, OverflowError):
            is_whole = False
    return holds, is_whole
