"""Reads inexact float arithmetic as arithmetic on the reals, in a source and then in its target.

A result becomes an unknown that is named by its polynomial. So equal reals are one node, and the
comparisons, branches and stores that use them fold. A target's result is one of the source's only
if the source got the same real by inexact arithmetic of its own.
"""

from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import reduce
from operator import mul
from typing import Final, NamedTuple

from ...ir.flags import AluFlag
from ...ir.opcodes import AluOp
from ..alu import DEFINITIONS, ieee
from ..terms import FALSE, Term, select
from .graph import Graph
from .nodes import Node
from .polynomials import Polynomial

REAL_STEPS: Final = frozenset({"fadd", "fmul", "ffma", "fdiv", "fsqrt", "libm"})
_APPROXIMATE = frozenset({"fdiv", "fsqrt", "libm"})

_Step = tuple[str, tuple[Node, ...], int | str]


class _Real(NamedTuple):
    polynomial: Polynomial
    singularities: frozenset[Node] = frozenset()
    """When it has no value: an operand is an Inf or a NaN, or is outside a function's domain."""


def is_inexact(op: AluOp, flags: int, steps: list[Term]) -> bool:
    """Whether a pass may apply the laws of the reals to an instruction with these steps."""
    if op.float_flags & ~flags & AluFlag.NO_TRANSFORM:
        return True
    return DEFINITIONS[op.name].is_compound or any(step.op in _APPROXIMATE for step in steps)


def _fraction(constant: Node) -> Fraction | None:
    point, size = ieee.MANTISSA_BITS[constant.bits], constant.least & constant.sign_bit - 1
    if size >= ieee.infinity_bits(constant.bits):
        return None
    bias, exponent = ieee.infinity_bits(constant.bits) >> point + 1, max(1, size >> point)
    value = (size - (exponent - 1 << point)) * Fraction(2) ** (exponent - bias - point)
    return -value if constant.least & constant.sign_bit else value


class Reals:
    """The real values of one proof. The source runs first."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names: dict[Hashable, Node] = {}
        self._reals: dict[Node, _Real] = {}
        """What a result stands for, as an operand of more inexact arithmetic."""
        self._divisors: dict[Node, Polynomial] = {}
        self._sources: dict[_Step, Node] = {}
        """The steps of the source that are IEEE's. So are the same steps in the target."""
        self._inexact_results: set[Polynomial] = set()

    def exact(self, step: Term, args: tuple[Node, ...]) -> Node:
        """A step of an exact instruction of the source."""
        node = self._graph.make(step.op, step.bits, args, step.detail)
        return self._sources.setdefault(_identity(step, args), node)

    def inexact(self, step: Term, args: tuple[Node, ...], preserves: bool = False) -> Node:
        """A step of the source. `preserves` says that, alone, it gives IEEE's special values."""
        real = self._apply(step, args)
        if real is None or all(arg.op == "const" for arg in args):
            return self.exact(step, args)
        if preserves:
            self._reals[node := self.exact(step, args)] = real
            return node
        self._inexact_results |= {real.polynomial, -real.polynomial}
        return self._node(real, step.bits)

    def target(self, step: Term, args: tuple[Node, ...]) -> Node:
        if node := self._sources.get(_identity(step, args)):
            return node
        real = self._apply(step, args)
        if real and real.polynomial in self._inexact_results:
            return self._node(real, step.bits)
        node = self._graph.make(step.op, step.bits, args, step.detail)
        if real and node.op == "const" and self._real(node) != real:
            # A constant stands for itself, and not for the real that was rounded to it.
            node = self._named(real, step.bits)
        if real and node.op != "const":
            self._reals[node] = real
        return node

    def is_real(self, node: Node) -> bool:
        return node in self._reals or (_is_negation(node) and node.args[0] in self._reals)

    def is_outside_domain(self, step: Term, args: tuple[Node, ...]) -> Node:
        """When a step has no value, though its operands have."""
        if step.op not in _APPROXIMATE:
            return self._graph.false
        # The bare unknown is the same for all ways to compute an operand.
        x = args[-1 if step.op == "fdiv" else 0]
        if x.op != "const" and (real := self._real(x)):
            x = self._bare(real.polynomial, x.bits)
        is_outside: Term = FALSE
        if step.op == "fdiv":
            is_outside = ieee.is_zero(x)
        elif step.op == "fsqrt":
            is_outside = x.negative & ~ieee.is_zero(x)
        elif step.detail in ("log2", "pow"):
            is_outside = x.negative | ieee.is_zero(x)
        return self._graph(is_outside)

    def _named(self, key: Hashable, bits: int) -> Node:
        if (key, bits) not in self._names:
            self._names[key, bits] = self._graph.variable(f"real {len(self._names)}", bits)
        return self._names[key, bits]

    def _real(self, node: Node) -> _Real | None:
        if node in self._reals:
            return self._reals[node]
        if node.op == "const":
            value = _fraction(node)
            return None if value is None else _Real(Polynomial.number(value))
        if _is_negation(node) and (real := self._real(node.args[0])):
            return real._replace(polynomial=-real.polynomial)
        is_special = self._graph(~ieee.is_finite(node))
        return _Real(Polynomial.power(node), frozenset([is_special]) - {self._graph.false})

    def _bare(self, polynomial: Polynomial, bits: int) -> Node:
        """The float that stands for a real."""
        if polynomial.leading < 0:
            return self._graph(ieee.negate(self._bare(-polynomial, bits)))
        if polynomial.is_number and abs(polynomial.leading) < 65504:
            constant = self._graph.const(ieee.float_bits(float(polynomial.leading), bits), bits)
            if _fraction(constant) == polynomial.leading:
                return constant
        return polynomial.atom or self._named(polynomial, bits)

    def _node(self, real: _Real, bits: int) -> Node:
        graph, (polynomial, singularities) = self._graph, real
        if polynomial.leading < 0:
            return graph(ieee.negate(self._node(_Real(-polynomial, singularities), bits)))
        node = self._bare(polynomial, bits)
        if self._real(node) == real:
            return node
        is_singular = graph.any_of(sorted(singularities, key=lambda when: when.number))
        node = graph(select(is_singular, self._named(real, bits), node))
        self._reals[node] = real
        return node

    def _apply(self, step: Term, args: tuple[Node, ...]) -> _Real | None:
        """`None` if an operand is a constant that is no real, or it divides by zero."""
        reals = [real for arg in args if (real := self._real(arg))]
        is_outside = self.is_outside_domain(step, args)
        if len(reals) < len(args) or is_outside is self._graph.true:
            return None
        operands = [real.polynomial for real in reals]
        singularities = frozenset[Node]().union(*(real.singularities for real in reals))
        if not is_outside.is_zero:
            singularities |= {is_outside}
        name = str(step.detail) if step.op == "libm" else step.op
        return _Real(self._formula(name, step.bits)(*operands), singularities)

    def _formula(self, name: str, bits: int) -> Callable[..., Polynomial]:
        def function(name: str, x: Polynomial) -> Polynomial:
            return Polynomial.power(self._named((name, x), bits))

        formulas: dict[str, Callable[..., Polynomial]] = {
            "fadd": lambda a, b: a + b,
            "fmul": lambda a, b: a * b,
            "ffma": lambda a, b, c: a * b + c,
            "fdiv": lambda a, b: a * self._reciprocal(b, bits),
            "pow": lambda a, b: function("exp2", function("log2", a) * b),
        }
        return formulas.get(name, lambda x: function(name, x))

    def _reciprocal(self, x: Polynomial, bits: int) -> Polynomial:
        scale = Polynomial.number(1 / x.leading)
        (powers, _), *others = x.terms
        if others:
            self._divisors[atom := self._named(("divisor", x * scale), bits)] = x * scale
            return scale * Polynomial.power(atom, -1)
        factors = [scale]
        for atom, exponent in powers:
            is_sum = atom in self._divisors and exponent == -1
            factors.append(self._divisors[atom] if is_sum else Polynomial.power(atom, -exponent))
        return reduce(mul, factors)


def _is_negation(node: Node) -> bool:
    return node.op == "xor" and node.args[1].value == node.sign_bit


def _identity(step: Term, args: tuple[Node, ...]) -> _Step:
    if step.op in ("fadd", "fmul", "ffma"):
        args = (*sorted(args[:2], key=lambda arg: arg.number), *args[2:])
    return step.op, args, step.detail
