"""Comparisons and selections."""

from collections.abc import Callable
from functools import partial

from ...ir.types import VECTOR_WIDTHS
from ..terms import Term, all_of, const, select
from .bits import shift_count
from .ieee import canonical, equal, float_bits, is_finite, is_nan, is_normal, is_zero, less, literal
from .table import define

_Test = Callable[[Term, Term], Term]


def _unordered(a: Term, b: Term) -> Term:
    return is_nan(a) | is_nan(b)


def _at_least(a: Term, b: Term) -> Term:
    return less(b, a) | equal(a, b)


def _all_equal(a: list[Term], b: list[Term], test: _Test, negated: bool) -> Term:
    same = all_of(map(test, a, b))
    return ~same if negated else same


def as_float(condition: Term, bits: int) -> Term:
    return select(condition, const(float_bits(1.0, bits), bits), 0)


_TESTS: dict[str, _Test] = {
    "flt": less,
    "fge": _at_least,
    "feq": equal,
    "fneu": lambda a, b: ~equal(a, b),
    "fltu": lambda a, b: ~_at_least(a, b),
    "fgeu": lambda a, b: ~less(a, b),
    "fequ": lambda a, b: ~(less(a, b) | less(b, a)),
    "fneo": lambda a, b: less(a, b) | less(b, a),
    "funord": _unordered,
    "ford": lambda a, b: ~_unordered(a, b),
    "ilt": Term.slt,
    "ige": lambda a, b: ~a.slt(b),
    "ieq": Term.eq,
    "ine": Term.ne,
    "ult": Term.ult,
    "uge": lambda a, b: ~a.ult(b),
    "bitnz": lambda a, n: (a >> shift_count(a, n)).resize(1),
    "bitz": lambda a, n: ~(a >> shift_count(a, n)).resize(1),
}

for _size in ("", "8", "16", "32"):
    for _name, _test in _TESTS.items():
        define(_name + _size, _test)
    for _width in VECTOR_WIDTHS[1:]:
        for _kind in "fi":
            _reduction = partial(_all_equal, test=_TESTS[f"{_kind}eq"])
            define(f"b{_size}all_{_kind}equal{_width}", partial(_reduction, negated=False))
            define(f"b{_size}any_{_kind}nequal{_width}", partial(_reduction, negated=True))
        define(f"fall_equal{_width}", lambda a, b: as_float(_all_equal(a, b, equal, False), 32))
        define(f"fany_nequal{_width}", lambda a, b: as_float(_all_equal(a, b, equal, True), 32))

define("slt", lambda a, b: as_float(less(a, b), a.bits))
define("sge", lambda a, b: as_float(_at_least(a, b), a.bits))
define("seq", lambda a, b: as_float(equal(a, b), a.bits))
define("sne", lambda a, b: as_float(~equal(a, b), a.bits))
define("fisfinite fisfinite32", is_finite)
define("fisnormal", is_normal)

define("mov", lambda a: a)
define(" ".join(f"vec{width}" for width in VECTOR_WIDTHS[1:]), lambda *parts: list(parts))
define("bcsel b8csel b16csel b32csel", select)
define("icsel_eqz", lambda a, b, c: select(a.eq(0), b, c))
define("i32csel_gt", lambda a, b, c: select(a.sgt(0), b, c))
define("i32csel_ge", lambda a, b, c: select(a.negative, c, b))
define("fcsel", lambda a, b, c: canonical(select(is_zero(a), c, b)))
define("fcsel_gt", lambda a, b, c: canonical(select(less(literal(0, a), a), b, c)))
define("fcsel_ge", lambda a, b, c: canonical(select(_at_least(a, literal(0, a)), b, c)))
