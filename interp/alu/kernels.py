"""Turns an opcode's definition into the terms that one instruction computes under a policy.

What all opcodes share is written here, once: wide booleans, no-wrap promises, poison, denormal
flushing, and the float tiers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, NamedTuple

from ...ir.flags import AluFlag, FloatControl
from ...ir.opcodes import ALU_OPS, AluOp, Operand
from ..policy import INDETERMINATE, INEXACT, LOOSE, Policy
from ..terms import FALSE, TRUE, Term, any_of, const, select
from . import DEFINITIONS, ieee
from .bits import shift_count
from .ieee import Floats
from .integers import add_overflows, mul_overflows, sub_overflows
from .table import Result

MOVES: Final = {op for name, op in ALU_OPS.items() if name == "mov" or name.startswith("vec")}
SELECTS: Final = {ALU_OPS[name] for name in ("bcsel", "b8csel", "b16csel", "b32csel")}
"""Moves and selects need no kernel. They keep bits and marks as they are, and carry pointers."""


class KernelKey(NamedTuple):
    """All that decides what an ALU instruction computes. Equal keys share a kernel."""

    op: AluOp
    bits: int
    """The size of the unsized operands."""
    flags: int
    constants: tuple[bool, ...]
    """Which sources are constants. Empty where that cannot matter."""
    controls: int
    policy: Policy


@dataclass
class Kernel:
    """The terms that an instruction computes, and their marks.

    It is one lane of a lanewise opcode, or the whole of any other.
    """

    inputs: list[Term]
    """Each component of each source."""
    outputs: list[Term]
    junk: Term | None = None
    """In a target, 64 arbitrary bits, if the result can be poison."""
    input_marks: list[Term] | None = None
    output_marks: list[Term] | None = None
    can_mark: bool = False
    """Whether unmarked inputs can give a marked result."""


class _Component(NamedTuple):
    term: Term
    mark: Term
    operand: Operand
    is_constant: bool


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

# Values this small and coarse add and multiply without rounding in most orders.
_TAME = {16: (2.0**4, 2.0**2), 32: (2.0**10, 2.0**6), 64: (2.0**16, 2.0**8)}


def _is_tame(x: Term) -> Term:
    limit, steps_per_unit = _TAME[x.bits]
    scaled = ieee.scale(x, steps_per_unit)
    small = ieee.less(ieee.magnitude(x), ieee.literal(limit, x))
    return small & ieee.equal(ieee.to_whole(scaled, ieee.NEAREST), scaled)


def build_kernel(key: KernelKey) -> Kernel:
    return _KernelBuilder(key).build()


class _KernelBuilder:
    def __init__(self, key: KernelKey) -> None:
        self.key = key
        self.definition = DEFINITIONS[key.op.name]
        self.floats = Floats(key.controls)
        self.components: list[_Component] = []
        self.operands = [self._operand(*numbered) for numbered in enumerate(key.op.inputs)]

    def _operand(self, number: int, operand: Operand) -> Term | list[Term]:
        is_constant = bool(self.key.constants) and self.key.constants[number]
        parts = []
        for component in range(operand.width or 1):
            term = Term("input", operand.bits or self.key.bits, detail=f"x{number}_{component}")
            mark = Term("input", 8, detail=f"m{number}_{component}")
            self.components.append(_Component(term, mark, operand, is_constant))
            if operand.kind == "b" and term.bits > 1:
                term = term.ne(0)
            parts.append(self.floats.flush(term) if operand.kind == "f" else term)
        return parts if operand.width > 1 else parts[0]

    def build(self) -> Kernel:
        key, output = self.key, self.key.op.output
        context = [self.floats] if self.definition.takes_floats else []
        result = self.definition.formula(*context, *self.operands)
        if not isinstance(result, Result):
            result = Result(result)
        exact_values = result.value if isinstance(result.value, list) else [result.value]
        values = exact_values
        if output.kind == "b":
            values = [value.resize(output.bits, signed=True) for value in values]
        elif output.kind == "f":
            values = [self.floats.flush(value) for value in values]
        assert all(value.bits == (output.bits or key.bits) for value in values), key.op.name

        kernel = Kernel([component.term for component in self.components], values)
        poison = result.poison | self._breaks_promise()
        if key.policy is not Policy.TARGET:
            self._add_marks(kernel, result, exact_values, poison)
        elif poison.op != "const":
            kernel.junk = Term("input", 64, detail="junk")
            kernel.outputs = [select(poison, kernel.junk.resize(v.bits), v) for v in values]
        return kernel

    def _breaks_promise(self) -> Term:
        overflows = _OVERFLOWS.get(self.key.op.name)
        promises = ((AluFlag.NO_SIGNED_WRAP, True), (AluFlag.NO_UNSIGNED_WRAP, False))
        return any_of(
            overflows(*self.operands, signed)
            for flag, signed in promises
            if overflows and self.key.flags & flag
        )

    def _add_marks(self, kernel: Kernel, result: Result, values: list[Term], poison: Term) -> None:
        undefined = poison | result.unspecified
        inherited = const(0, 8)
        loose_input = FALSE
        for term, mark, operand, _ in self.components:
            inherited |= mark
            if operand.kind == "b" and term.bits > 1:
                undefined |= term.ne(0) & term.ne(-1)
        tiered = self.key.policy is not Policy.BIT_EXACT and bool(self.key.op.float_flags)
        kernel.can_mark = tiered or undefined is not FALSE
        for _, mark, operand, _ in self.components:
            # Reading a loose float as an integer exposes the bits that are open.
            if operand.kind == "f":
                loose_input |= (mark & LOOSE).ne(0)
            else:
                undefined |= (mark & LOOSE).ne(0)
        inherited &= INDETERMINATE | INEXACT
        loose = [FALSE] * len(values)
        if tiered:
            tier = _FloatTier(self.key, self.floats, self.definition.is_compound)
            is_float = self.key.op.output.kind == "f"
            undefined |= result.fragile | tier.undefined(
                self.components, values if is_float else []
            )
            inherited |= 0 if tier.is_exact else INEXACT
            if is_float:
                any_zero = TRUE if result.loose_zero or not tier.keeps_zero_sign else loose_input
                loose = [ieee.is_nan(value) | ieee.is_zero(value) & any_zero for value in values]
        inherited |= undefined.resize(8)
        kernel.input_marks = [component.mark for component in self.components]
        kernel.output_marks = [inherited | select(flag, const(LOOSE, 8), 0) for flag in loose]


class _FloatTier:
    """Tier B for an exact instruction, and tier C for any other."""

    def __init__(self, key: KernelKey, floats: Floats, is_compound: bool) -> None:
        self.floats = floats
        # A control that has no meaning on an opcode counts as set.
        flags = key.flags | AluFlag.FLOAT & ~key.op.float_flags
        self.is_exact = flags & AluFlag.EXACT == AluFlag.EXACT
        self.is_open = floats.is_approximate and key.policy is not Policy.DOUBTFUL
        self.is_exact &= not floats.is_approximate
        self.may_round = self.is_exact and not is_compound
        if key.policy is Policy.BY_EXACTNESS or not self.may_round:
            flags = 0
        self.keeps_zero_sign = bool(flags & AluFlag.PRESERVE_SIGNED_ZERO)
        self.flags = flags

    def _is_unreliable(self, x: Term) -> Term:
        keeps_denormals = self.may_round and self.floats.has(FloatControl.KEEP_DENORMALS, x.bits)
        unreliable = FALSE if keeps_denormals else ieee.is_denormal(x)
        if not self.flags & (AluFlag.PRESERVE_INF | AluFlag.PRESERVE_NAN):
            return unreliable | ~ieee.is_finite(x)
        if not self.flags & AluFlag.PRESERVE_INF:
            return unreliable | ieee.is_inf(x)
        return unreliable if self.flags & AluFlag.PRESERVE_NAN else unreliable | ieee.is_nan(x)

    def undefined(self, components: list[_Component], results: list[Term]) -> Term:
        if self.is_open:
            return TRUE
        steps = self.floats.steps
        inputs = [component for component in components if component.operand.kind == "f"]
        converted = [step.args[0] for step in steps if step.op == "fconvert"]
        touched = [*(component.term for component in inputs), *converted, *steps, *results]
        undefined = any_of(map(self._is_unreliable, dict.fromkeys(touched)))
        if self.may_round:
            return undefined
        undefined |= any_of(map(ieee.is_rounded, steps))
        if any(step.op in ("fadd", "fmul", "ffma") for step in steps):
            undefined |= any_of(
                (component.mark & INEXACT).eq(0) & ~_is_tame(component.term)
                for component in inputs
                if not component.is_constant
            )
        return undefined
