"""An opcode's definition applied to unknown operands: what kernels and marks are built from."""

from collections.abc import Callable
from typing import NamedTuple

from ...ir.flags import AluFlag
from ...ir.opcodes import AluOp, Operand
from ..policy import Policy
from ..terms import Term, any_of, const, select
from . import definition_of
from .bits import shift_count
from .ieee import Floats
from .integers import add_overflows, mul_overflows, sub_overflows
from .liberties import spoilt_operand, spoilt_result
from .table import Result


class KernelKey(NamedTuple):
    """All that one instruction's kernel depends on."""

    op: AluOp
    bits: int
    """The size of the unsized operands."""
    flags: int
    is_reflexive: bool
    """Whether it compares a value with itself, whose error then cancels."""
    controls: int
    policy: Policy
    has_details: bool = True
    """Whether marks have 64 bits, with a radius or a mask. The prover's have only the flags."""
    liberties: int = 0
    """In a target, the flags that it lacks and is to make the worst of."""


class Component(NamedTuple):
    """One component of one operand, with its mark."""

    term: Term
    mark: Term
    operand: Operand


def has(mark: Term, flags: int) -> Term:
    return (mark & flags).ne(0)


def flag(condition: Term, flags: int, bits: int) -> Term:
    return select(condition, const(flags, bits), 0)


def _shift_overflows(a: Term, count: Term, signed: bool) -> Term:
    by = shift_count(a, count)
    return ((a << by).ashr(by) if signed else a << by >> by).ne(a)


_OVERFLOWS: dict[str, Callable[..., Term]] = {
    "iadd": add_overflows,
    "isub": sub_overflows,
    "imul": mul_overflows,
    "ishl": _shift_overflows,
    "ineg": lambda a, signed: sub_overflows(a.like(0), a, signed),
}


class Evaluation:
    """Adds what all opcodes share: wide booleans, no-wrap promises and denormal flushing."""

    def __init__(self, key: KernelKey) -> None:
        self.key = key
        self.definition = definition_of(key.op)
        self.floats = Floats(key.controls)
        self.components: list[Component] = []
        self.operands = [self._operand(*numbered) for numbered in enumerate(key.op.inputs)]
        context = [self.floats] if self.definition.takes_floats else []
        result = self.definition.formula(*context, *self.operands)
        self.result = result if isinstance(result, Result) else Result(result)
        value = self.result.value
        self.values = value if isinstance(value, list) else [value]
        """The results before any flush, with booleans of one bit."""
        self.poison = self.result.poison | self._breaks_promise()

    def _operand(self, number: int, operand: Operand) -> Term | list[Term]:
        parts = []
        for component in range(operand.width or 1):
            term = Term("input", operand.bits or self.key.bits, detail=f"x{number}_{component}")
            mark = Term("input", 64 if self.key.has_details else 8, detail=f"m{number}_{component}")
            self.components.append(Component(term, mark, operand))
            if operand.kind == "b" and term.bits > 1:
                term = term.ne(0)
            if operand.kind == "f":
                spoilt = spoilt_operand(self.key.op, number, term, self.key.liberties)
                term = self.floats.flush(spoilt)
            parts.append(term)
        return parts if operand.width > 1 else parts[0]

    def _breaks_promise(self) -> Term:
        overflows = _OVERFLOWS.get(self.key.op.name)
        promises = ((AluFlag.NO_SIGNED_WRAP, True), (AluFlag.NO_UNSIGNED_WRAP, False))
        return any_of(
            overflows(*self.operands, signed)
            for promise, signed in promises
            if overflows and self.key.flags & promise
        )

    @property
    def outputs(self) -> list[Term]:
        output = self.key.op.output
        if output.kind == "b":
            return [value.resize(output.bits, signed=True) for value in self.values]
        if output.kind != "f":
            return self.values
        spoilt = (spoilt_result(self.floats, value, self.key.liberties) for value in self.values)
        return list(map(self.floats.flush, spoilt))

    @property
    def undefined(self) -> Term:
        """When a source's result is indeterminate under any pass, though its operands are not."""
        wide = (p.term for p in self.components if p.operand.kind == "b" and p.term.bits > 1)
        odd_boolean = any_of(term.ne(0) & term.ne(-1) for term in wide)
        return self.poison | self.result.unspecified | odd_boolean
