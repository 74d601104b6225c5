"""Decides a rule over the reals, with z3's real arithmetic.

An inexact operation has no rounding. An exact one rounds by an unknown function, and an opcode
with no formula here is an unknown function itself. So are roots, powers and logarithms, of which
z3 is told the laws that bear on the rule's own terms.
"""

import re
import time
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...generators.rules.instance import Instance, Values
from ...generators.rules.patterns import Pattern, Variable, parts_of
from ...interp.alu import definition_of
from ...interp.concrete.numpy_floats import FLOAT, UNSIGNED
from ...interp.symbolic.graph import GaveUpError
from ...interp.symbolic.solvers import Z3Process
from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Const, Instr

PRELUDE = """(reset)(set-option :pp.decimal true)(set-option :pp.decimal_precision 20)
(define-fun least ((a Real) (b Real)) Real (ite (< a b) a b))
(define-fun most ((a Real) (b Real)) Real (ite (< a b) b a))
(define-fun size ((a Real)) Real (ite (< a 0.0) (- a) a))
(define-fun down ((a Real)) Real (to_real (to_int a)))
(define-fun inward ((a Real)) Real (ite (< a 0.0) (- (down (- a))) (down a)))
(declare-fun root (Real) Real)(declare-fun log2 (Real) Real)(declare-fun exp2 (Real) Real)
"""
_ROUNDED = {
    **dict.fromkeys(("fadd", "fadd_rtne"), "(+ {0} {1})"),
    "fsub": "(- {0} {1})", "ffract": "(- {0} (down {0}))",
    **dict.fromkeys(("fmul", "fmulz"), "(* {0} {1})"),
    **dict.fromkeys(("ffma", "ffmaz", "ffma_weak"), "(+ (* {0} {1}) {2})"),
    **dict.fromkeys(("f2f16", "f2f32"), "{0}"),
}  # fmt: skip
FORMULAS = _ROUNDED | {
    "fneg": "(- {0})", "fabs": "(size {0})", "fmin": "(least {0} {1})", "fmax": "(most {0} {1})",
    "fsat": "(least (most {0} 0.0) 1.0)", "fsat_signed": "(least (most {0} (- 1.0)) 1.0)",
    "fclamp_pos": "(most {0} 0.0)", "fsign": "(ite (< {0} 0.0) (- 1.0) (ite (> {0} 0.0) 1.0 0.0))",
    "ffloor": "(down {0})", "fceil": "(- (down (- {0})))", "ftrunc": "(inward {0})",
    "flrp": "(+ (* {0} (- 1.0 {2})) (* {1} {2}))", "fdiv": "(/ {0} {1})", "frcp": "(/ 1.0 {0})",
    "fmod": "(- {0} (* {1} (down (/ {0} {1}))))", "frem": "(- {0} (* {1} (inward (/ {0} {1}))))",
    "flt": "(< {0} {1})", "fge": "(>= {0} {1})", "feq": "(= {0} {1})", "fneu": "(distinct {0} {1})",
    "slt": "(ite (< {0} {1}) 1.0 0.0)", "sge": "(ite (>= {0} {1}) 1.0 0.0)",
    "seq": "(ite (= {0} {1}) 1.0 0.0)", "sne": "(ite (= {0} {1}) 0.0 1.0)",
    "fcsel": "(ite (= {0} 0.0) {2} {1})", "fcsel_gt": "(ite (> {0} 0.0) {1} {2})",
    "fcsel_ge": "(ite (>= {0} 0.0) {1} {2})",
    **dict.fromkeys(("b2f16", "b2f32", "b2f64"), "(ite {0} 1.0 0.0)"),
    **dict.fromkeys(("fcanonicalize", "f2fmp", "f2f64"), "{0}"),
}  # fmt: skip
_FUNCTIONS = {
    "fsqrt": "(root {0})", "frsq": "(/ 1.0 (root {0}))", "flog2": "(log2 {0})",
    "fexp2": "(exp2 {0})", "fpow": "(ite (= {0} 0.0) 0.0 (exp2 (* (log2 {0}) {1})))",
}  # fmt: skip
DOMAINS = {
    **dict.fromkeys(("fdiv", "fmod", "frem"), "(distinct {1} 0.0)"), "frcp": "(distinct {0} 0.0)",
    "fsqrt": "(>= {0} 0.0)", "frsq": "(> {0} 0.0)", "flog2": "(> {0} 0.0)",
    "fpow": "(or (> {0} 0.0) (and (= {0} 0.0) (> {1} 0.0)))",
}  # fmt: skip
"""Where each has a real value."""
_OF_A_ROOT = (
    "(=> (>= {0} 0.0) (and (>= (root {0}) 0.0) (= (* (root {0}) (root {0})) {0})))"
    "(=> (> {0} 0.0) (= (* 2.0 (log2 (root {0}))) (log2 {0})))"
)
_OF_A_POWER = "(> (exp2 {0}) 0.0)(= (log2 (exp2 {0})) {0})"
_OF_A_PRODUCT = (
    "(=> (and (> {0} 0.0) (> {1} 0.0)) (= (log2 (* {0} {1})) (+ (log2 {0}) (log2 {1}))))"
)
_OF_A_RECIPROCAL = "(=> (> {0} 0.0) (= (log2 (/ 1.0 {0})) (- (log2 {0}))))"
LAWS = {
    "fsqrt": _OF_A_ROOT, "frsq": _OF_A_ROOT + _OF_A_RECIPROCAL.format("(root {0})"),
    "fexp2": _OF_A_POWER, "fpow": _OF_A_POWER.format("(* (log2 {0}) {1})"),
    "fmul": _OF_A_PRODUCT, "fmulz": _OF_A_PRODUCT, "frcp": _OF_A_RECIPROCAL,
}  # fmt: skip
"""What is true of any operands of each."""
_ONE_TO_ONE = "(=> (and (> {0} 0.0) (> {1} 0.0) (= (log2 {0}) (log2 {1}))) (= {0} {1}))"
_LOGARITHMS = "(= (log2 1.0) 0.0)(= (log2 2.0) 1.0)"
_CALL = re.compile(r"\((?:root|log2|exp2) ")
_LOGIC = {
    "iand": "(and {0} {1})",
    "ior": "(or {0} {1})",
    "ixor": "(xor {0} {1})",
    "inot": "(not {0})",
}
_RANGES = {
    "lt_zero": "(< {0} 0.0)", "gt_zero": "(> {0} 0.0)", "not_positive": "(<= {0} 0.0)",
    "not_negative": "(>= {0} 0.0)", "not_zero": "(distinct {0} 0.0)", "le_pos_one": "(<= {0} 1.0)",
    "ge_pos_one": "(>= {0} 1.0)", "zero_to_one": "(<= 0.0 {0} 1.0)",
    "gt_0_and_lt_1": "(< 0.0 {0} 1.0)", "integral": "(is_int {0})",
}  # fmt: skip
"""Any other fact goes unused, which only makes the claim stronger."""
_FAR_APART = "(> (* 16.0 (size (- {0} {1}))) (+ (size {0}) (size {1}) 0.0625))"
_ORDINARY = "(<= 0.0078125 (size {0}) 30000.0)"
_VALUE = re.compile(r"\(v_(\w+)_(\d+) (\(- )?([\d.]+|true|false)")


class Finding(NamedTuple):
    """What real arithmetic says of one instance of a rule."""

    holds: bool
    values: Values | None = None
    """Operands on which the sides may differ, as the nearest floats."""


def _number(value: Fraction) -> str:
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


def _sort(bits: int) -> str:
    return "Bool" if bits == 1 else "Real"


class _Side:
    """One side of a rule, as SMT-LIB."""

    def __init__(
        self,
        instance: Instance,
        pattern: Pattern,
        declared: dict[str, str],
        rounds: Callable[[Alu, str], bool],
    ) -> None:
        """`rounds` gets each operation that can, with its exact value."""
        self._declared = declared
        self._rounds = rounds
        self.domains: list[str] = []
        self.laws: list[str] = []
        self._taken = "true"
        """When the selects above an operation let its value through."""
        self.rounded: set[str] = set()
        self._integers: dict[tuple[str, int], str] = {}
        """The bits behind each whole number that the search converts, by its text and size."""
        self._is_search = pattern is instance.search
        (value, swizzle), variables = instance.value(pattern)
        self._names = {instr: name for name, instr in variables.items()}
        kind = "f" if instance.gives_a_float else "u"
        self.components = [self._text(value, lane, kind) for lane in swizzle]

    def _unknown(self, name: str, bits: int, *operands: tuple[str, int]) -> str:
        self._declared[name] = f"({' '.join(_sort(n) for _, n in operands)}) {_sort(bits)}"
        return f"({name} {' '.join(text for text, _ in operands)})" if operands else name

    def _text(self, instr: Instr, lane: int, kind: str) -> str:
        if instr in self._names:
            return self._unknown(f"v_{self._names[instr]}_{lane}", instr.bits)
        if isinstance(instr, Const):
            return self._constant(instr.values[lane], instr.bits, kind)
        assert isinstance(instr, Alu)
        return self._operation(instr, lane, kind)

    def _constant(self, value: int, bits: int, kind: str) -> str:
        if bits == 1:
            return "true" if value else "false"
        if kind != "f" or bits not in FLOAT:
            return self._unknown(f"k_{bits}_{value}", bits)
        number = float(np.array(value, UNSIGNED[bits]).view(FLOAT[bits]))
        if not np.isfinite(number):
            raise GaveUpError("it has a constant that is no real number")
        return _number(Fraction(number))

    def _operation(self, alu: Alu, lane: int, kind: str) -> str:
        name = alu.op.name
        if name.startswith("vec"):
            return self._text(alu.srcs[lane], alu.swizzles[lane][0], kind)
        if name == "bcsel":
            return self._selection(alu, lane, kind)
        moves = name == "mov"
        operands = [
            [
                self._text(src, n, kind if moves else operand.kind)
                for n in (swizzle if operand.width else [swizzle[lane]])
            ]
            for src, swizzle, operand in zip(alu.srcs, alu.swizzles, alu.op.inputs, strict=True)
        ]
        texts = [text for operand in operands for text in operand]
        if moves:
            return texts[0]
        if name in _LOGIC and alu.bits == 1:
            return _LOGIC[name].format(*texts)
        if re.fullmatch(r"fsum\d|fdot\d+(_replicated)?|fdph(_replicated)?", name):
            products = (f"(* 1.0 {' '.join(parts)})" for parts in zip(*operands, strict=False))
            return f"(+ {' '.join(products)} {texts[-1] if 'fdph' in name else '0.0'})"
        if re.fullmatch(r"[iu]2f(\d+|mp)", name):
            whole = self._unknown(f"{name[0]}_{alu.operand_bits}", 64, (texts[0], alu.operand_bits))
            if self._is_search:
                self._integers[whole, alu.operand_bits] = texts[0]
            return self._rounded(alu, whole)
        if re.fullmatch(r"f2[iu]\d+", name) and (texts[0], alu.bits) in self._integers:
            # Where the signs disagree, it has no value.
            return self._integers[texts[0], alu.bits]
        if name in ("fmad", "fmadz"):
            product = self._rounded(alu, FORMULAS["fmul"].format(*texts))
            return self._rounded(alu, FORMULAS["fadd"].format(product, texts[2]))
        if name in DOMAINS:
            self.domains.append(f"(=> {self._taken} {DOMAINS[name].format(*texts)})")
        self.laws.append(LAWS.get(name, "").format(*texts))
        if name in _FUNCTIONS:
            return _FUNCTIONS[name].format(*texts)
        if name not in FORMULAS:
            sizes = [src.bits for src, parts in zip(alu.srcs, operands, strict=True) for _ in parts]
            size = alu.operand_bits * (not name.startswith(("f2i", "f2u")))
            label = f"{name}_{size}_{lane * bool(alu.op.output.width)}"
            return self._unknown(label, alu.bits, *zip(texts, sizes, strict=True))
        exact = FORMULAS[name].format(*texts)
        may_round = name in _ROUNDED and alu.bits <= alu.srcs[0].bits
        return self._rounded(alu, exact) if may_round else exact

    def _selection(self, alu: Alu, lane: int, kind: str) -> str:
        """The arm that is not taken need have no value."""
        test, arms, outer = self._text(alu.srcs[0], alu.swizzles[0][lane], kind), [], self._taken
        for place, way in ((1, test), (2, f"(not {test})")):
            self._taken = f"(and {outer} {way})"
            arms.append(self._text(alu.srcs[place], alu.swizzles[place][lane], kind))
        self._taken = outer
        return f"(ite {test} {' '.join(arms)})"

    def _rounded(self, alu: Alu, exact: str) -> str:
        # What is computed from an approximation has no exact result.
        if _CALL.search(exact) or not self._rounds(alu, exact):
            return exact
        self.rounded.add(exact)
        size = self._unknown(f"round_{alu.bits}", alu.bits, (f"(size {exact})", alu.bits))
        return f"(ite (< {exact} 0.0) (- {size}) {size})"


def _may_fuse(alu: Alu) -> bool:
    return alu.flags & (AluFlag.NO_CONTRACT | AluFlag.NO_TRANSFORM) == AluFlag.NO_TRANSFORM


def _rounds_in_search(alu: Alu, _: str) -> bool:
    is_fused = _may_fuse(alu) and alu.op.name.startswith("fmul")
    is_exact = alu.flags & AluFlag.NO_TRANSFORM and not definition_of(alu.op).is_compound
    return bool(is_exact and not is_fused)


def _all(conditions: Iterable[str]) -> str:
    return f"(and true {' '.join(conditions)})"


class RealClaim:
    """That wherever the search has a value, the replacement has the same."""

    def __init__(self, instance: Instance, process: Z3Process, seconds: float) -> None:
        self._instance = instance
        self._process = process
        self._deadline = time.monotonic() + seconds
        self._declared: dict[str, str] = {}
        self._search = _Side(instance, instance.search, self._declared, _rounds_in_search)

    def decide(self) -> Finding:
        """Raises `GaveUpError` if z3 cannot tell."""
        sides = self._readings()
        if any(map(self._holds_for, sides)):
            return Finding(True)
        return Finding(False, self._telling_values(sides[0]))

    def holds(self) -> bool:
        """As `decide`, with no search for operands."""
        return any(map(self._holds_for, self._readings()))

    def _holds_for(self, side: _Side) -> bool:
        equal = (f"(= {a} {b})" for a, b in self._pairs(side))
        fails = f"(not {_all([*equal, *side.domains])})"
        return not self._is_possible(_all([*self._laws(side), fails]))

    def _readings(self) -> list[_Side]:
        """Of the replacement, which may round in several ways."""
        rounded = self._search.rounded
        readings: list[Callable[[Alu, str], bool]] = [lambda _, exact: exact in rounded]
        if rounded:
            readings.append(lambda alu, _: not alu.op.name.startswith("fmul"))
            readings.append(lambda *_: True)
        instance = self._instance
        return [_Side(instance, instance.replace, self._declared, way) for way in readings]

    def _pairs(self, side: _Side) -> Iterable[tuple[str, str]]:
        return zip(self._search.components, side.components, strict=True)

    def _laws(self, side: _Side) -> list[str]:
        if not any(map(_CALL.search, self._search.components + side.components)):
            return []
        is_boolean = self._instance.sizes[self._instance.search] == 1
        pairs = [] if is_boolean else [_ONE_TO_ONE.format(*pair) for pair in self._pairs(side)]
        return [_LOGARITHMS, *self._search.laws, *side.laws, *pairs]

    def _variables(self, sort: str = "") -> list[str]:
        return [n for n, s in self._declared.items() if n.startswith("v_") and s.endswith(sort)]

    def _is_possible(self, goal: str) -> bool:
        facts = [
            _RANGES[fact].format(variable)
            for part in parts_of(self._instance.search)
            if isinstance(part, Variable)
            and (fact := re.sub("^is_(a_number_|finite_)?", "", part.predicate)) in _RANGES
            for variable in self._variables("Real")
            if variable == f"v_{part.name}_0"
        ]
        facts += [
            f"(= {variable} 0.0)"
            for part in parts_of(self._instance.search)
            if isinstance(part, Variable) and part.predicate[1:] == "_is_zero"
            if (variable := f"v_{part.name}_{'xyzw'.index(part.predicate[0])}") in self._declared
        ]
        declarations = "".join(f"(declare-fun {n} {s})" for n, s in self._declared.items())
        claim = _all([*facts, *self._search.domains, goal])
        query = f"{PRELUDE}{declarations}(assert {claim})(check-sat)\n"
        answer = self._process.ask(query, self._deadline).strip()
        if answer not in ("sat", "unsat"):
            raise GaveUpError("z3 gave up")
        return answer == "sat"

    def _telling_values(self, side: _Side) -> Values | None:
        """Ordinary operands on which the sides are far apart."""
        instance = self._instance
        apart = "(distinct {0} {1})" if instance.sizes[instance.search] == 1 else _FAR_APART
        differs = f"(or false {' '.join(apart.format(*pair) for pair in self._pairs(side))})"
        ordinary = [_ORDINARY.format(name) for name in self._variables("Real")]
        if not self._variables() or not self._is_possible(_all([differs, *ordinary])):
            return None
        reply = self._process.ask(f"(get-value ({' '.join(self._variables())}))\n", self._deadline)
        values = {name: [0] * slot.width for name, slot in instance.slots.items()}
        for name, lane, minus, digits in _VALUE.findall(reply):
            if digits in ("true", "false"):
                values[name][int(lane)] = int(digits == "true")
            elif (bits := instance.slots[name].bits) in FLOAT:
                number = np.array(-float(digits) if minus else float(digits), FLOAT[bits])
                values[name][int(lane)] = int(number.view(UNSIGNED[bits]))
        return values
