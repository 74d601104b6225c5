"""Makes a looser formula that is far cheaper to solve.

If no input makes it true, none does the original.

Each multiplier, divider and float operation becomes an unknown function. A float operation keeps
what needs no arithmetic: its special cases, its sign, and its symmetries.
"""

from collections.abc import Callable
from typing import TypeAlias

from ..alu import ieee
from ..alu.ieee import DOWN, UP, is_inf, is_nan, is_zero, magnitude, sign
from ..terms import Term, any_of, select
from .graph import Graph
from .nodes import FLOAT_STEPS, Node, operands_first

Opaque: TypeAlias = Callable[[Term], Term]
"""Stands in for a primitive. It is only assumed that equal operands give equal results."""

_FEW_BITS = 4
_MIRRORED = {UP: DOWN, DOWN: UP}


def _is_costly(node: Node) -> bool:
    if node.op == "mul":
        return node.args[1].op != "const" or node.args[1].least.bit_count() > _FEW_BITS
    return node.op in ("umulh", "udiv", "urem")


def _in_order(a: Term, b: Term) -> tuple[Term, Term]:
    """The one of greater magnitude first."""
    swaps = magnitude(a).ult(magnitude(b))
    return select(swaps, b, a), select(swaps, a, b)


def _no_nan(x: Term) -> Term:
    return select(is_nan(x), sign(x), x)


def _unless_negative(opaque: Opaque, op: str, mode: str, negative: Term, *args: Term) -> Term:
    """The magnitude of a result whose operands have been turned so that it is positive."""
    plain, mirrored = (
        opaque(Term(op, args[0].bits, *args, detail=way))
        for way in (mode, _MIRRORED.get(mode, mode))
    )
    return _no_nan(select(negative, mirrored, plain))


def _is_one(x: Term) -> Term:
    return magnitude(x).eq(ieee.literal(1, x))


def _product(opaque: Opaque, mode: str, a: Term, b: Term) -> Term:
    large, small = _in_order(magnitude(a), magnitude(b))
    size = magnitude(_unless_negative(opaque, "fmul", mode, (a ^ b).negative, large, small))
    size = select(is_inf(large) | _is_one(small), large, size)
    size = select(is_zero(small) | _is_one(large), small, size)
    has_no_value = is_nan(large) | is_inf(large) & is_zero(small)
    return select(has_no_value, ieee.quiet_nan_bits(a.bits), size | sign(a ^ b))


def _sum(opaque: Opaque, mode: str, a: Term, b: Term) -> Term:
    large, small = _in_order(a, b)
    turned = magnitude(large), small ^ sign(large)
    size = magnitude(_unless_negative(opaque, "fadd", mode, large.negative, *turned))
    result = select(is_inf(large) | is_zero(small), large, size | sign(large))
    cancels = a.eq(ieee.negate(b))
    result = select(cancels, a.sign_bit if mode == DOWN else 0, result)
    return select(is_nan(large) | cancels & is_inf(a), ieee.quiet_nan_bits(a.bits), result)


def _fused(opaque: Opaque, mode: str, a: Term, b: Term, c: Term) -> Term:
    product, turn = _product(opaque, mode, a, b), sign(a ^ b)
    factors = _in_order(magnitude(a), magnitude(b))
    result = _unless_negative(opaque, "ffma", mode, turn.negative, *factors, c ^ turn) ^ turn
    # The sign of an exact zero does not turn with the operands.
    result = select(
        is_zero(result), sign(opaque(Term("ffma", a.bits, a, b, c, detail=mode))), result
    )
    result = select(is_zero(c), product, select(ieee.is_finite(c), result, ieee.canonical(c)))
    is_exact = any_of(is_zero(x) | _is_one(x) | ~ieee.is_finite(x) for x in (a, b))
    return select(is_exact, _sum(opaque, mode, product, c), result)


_SHAPES: dict[str, Callable[..., Term]] = {"fmul": _product, "fadd": _sum, "ffma": _fused}


def loosened(step: Term, opaque: Opaque) -> Term:
    """`step`, if `opaque` gives what it is given."""
    if step.op in _SHAPES:
        return _SHAPES[step.op](opaque, step.detail, *step.args)
    if step.op in ("fconvert", "fround", "ldexp"):
        value = (
            _no_nan(magnitude(opaque(step)))
            | step.args[0].negative.resize(step.bits) << step.bits - 1
        )
        return select(is_nan(step.args[0]), ieee.quiet_nan_bits(step.bits), value)
    if step.op in ("fdiv", "fsqrt"):
        return select(any_of(map(is_nan, step.args)), ieee.quiet_nan_bits(step.bits), opaque(step))
    return opaque(step)


def _unknown_function(step: Term) -> Term:
    return Term("apply", step.bits, *step.args, detail=f"{step.op} {step.detail}")


def abstracted(graph: Graph, goal: Node, keeps_integers: bool = False) -> Node:
    loose: dict[Node, Node] = {}
    for node in operands_first([goal]):
        args = tuple(loose[arg] for arg in node.args)
        if node.op in FLOAT_STEPS or (not keeps_integers and _is_costly(node)):
            step = Term(node.op, node.bits, *args, detail=node.detail)
            (loose[node],) = graph.all([loosened(step, _unknown_function)])
        else:
            loose[node] = graph.make(node.op, node.bits, args, node.detail)
    return loose[goal]
