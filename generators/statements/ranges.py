"""Values whose range an analysis can derive, and uses that sit at the edge of that range."""

from functools import cache

import numpy as np

from ...interp.alu.ieee import float_bits
from ...interp.concrete.arithmetic import evaluate
from ...interp.concrete.numpy_floats import UNSIGNED, Lanes
from ...ir.nodes import Instr
from ...ir.opcodes import ALU_OPS
from ...ir.traits import Trait
from ..edge_values import integer_edges
from ..scope import Scope
from .expressions import Expressions

_SAMPLES = 64
_NARROWING = ("iand", "umin", "umod", "udiv", "ushr", "ishr")
_COMBINING = (
    "iadd", "imul", "ishl", "ior", "ixor", "umax", "imax", "imin", "iand", "umin", "iadd", "imul",
)  # fmt: skip
_USES = (
    "ult", "uge", "ilt", "ige", "ult", "uge", "ieq", "umin", "umax", "imin", "imax", "iand",
    "udiv", "umod", "imul",
)  # fmt: skip
_FLOAT_STEPS = (
    "fabs", "fneg", "fsat", "ffloor", "fceil", "ftrunc", "fround_even", "ffract", "fsign", "fexp2",
    "fsqrt", "frcp", "frsq", "fsin", "fadd", "fmul", "fmul", "fmin", "fmax", "ffma", "flrp", "fpow",
)  # fmt: skip
_FLOAT_USES = ("flt", "fge", "feq", "fneu", "fsat", "fabs", "ffloor", "ffract", "fmin", "fmax")
_FLOAT_EDGES = (0.0, 1.0, 0.0, -1.0, 0.5, 2.0, -0.0)
_SYSTEM_VALUES = (
    "load_local_invocation_index", "load_local_invocation_id", "load_workgroup_id",
    "load_global_invocation_id", "load_num_workgroups", "load_workgroup_size",
    "load_base_workgroup_id", "load_base_global_invocation_id",
)  # fmt: skip

_OF_A_SUBGROUP = (
    "load_subgroup_invocation", "first_invocation", "load_subgroup_size", "load_subgroup_id",
    "load_num_subgroups",
)  # fmt: skip
_SCANS = ("reduce", "inclusive_scan", "exclusive_scan")
_SCANNED = ("iadd", "iadd", "umin", "umax", "imin", "imax", "iand", "ior", "ixor")


@cache
def _any_values(bits: int) -> Lanes:
    edges = np.array(integer_edges(bits), np.uint64)
    spread = np.random.PCG64(bits).random_raw(_SAMPLES - len(edges))
    return np.concatenate([edges, spread]).astype(UNSIGNED[bits])


class Ranges:
    """Adds values of a known range, and uses that test its edges."""

    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions

    @property
    def _has_subgroups(self) -> bool:
        """Gotos have no loop to reconverge after."""
        program = self.scope.program
        return bool(program.profile.statements["subgroup"]) and not program.wants(Trait.GOTOS)

    def system_value(self) -> Instr:
        if self.scope.stage_value:
            return self.scope.stage_value()
        known = filter(self.scope.program.limits.knows, _SYSTEM_VALUES)
        value = self.builder.intrinsic(self.choices.pick(list(known)))
        return self.builder.swizzle(value, self.choices.choose(3)) if value.width > 1 else value

    def _constant(self, value: int, bits: int) -> tuple[Instr, Lanes]:
        constant = self.scope.constant(value, bits)
        return constant, np.full(_SAMPLES, constant.values[0], UNSIGNED[bits])

    def _apply(self, name: str, *operands: tuple[Instr, Lanes]) -> tuple[Instr, Lanes]:
        alu = self.builder.alu(name, *(value for value, _ in operands))
        samples = [np.roll(lanes, 7 * n) for n, (_, lanes) in enumerate(operands)]
        return alu, evaluate(alu.op, alu.operand_bits, samples)

    def _bounded(self, bits: int, depth: int) -> tuple[Instr, Lanes]:
        """A safe scalar, with samples of what it can be."""
        scope, choices = self.scope, self.choices
        if depth == 0:
            if bits == 32 and self._has_subgroups and choices.chance(0.3):
                return self.builder.intrinsic(choices.pick(_OF_A_SUBGROUP)), _any_values(bits) & 3
            if bits == 32 and choices.chance(0.1):
                return self.system_value(), _any_values(bits) & 1
            return scope.value(bits, safe=True, constant=0), _any_values(bits)
        form = choices.choose(16)
        if form == 15:
            condition = scope.value(1, safe=True, constant=0), _any_values(8) & 1 == 0
            other = self._constant(scope.draw_bits(bits), bits)
            if choices.chance(0.3):
                return self._apply(f"b2i{bits}", condition)
            return self._apply("bcsel", condition, self._bounded(bits, depth - 1), other)
        if form == 14:
            inner = self._bounded(choices.pick((8, 16, 32, 64)), depth - 1)
            return self._apply(choices.pick(("u2u", "u2u", "i2i")) + str(bits), inner)
        inner = self._bounded(bits, depth - 1)
        if form == 12 and self._has_subgroups and choices.chance(0.7):
            op, (value, samples) = choices.pick(_SCANNED), inner
            scan = self.builder.intrinsic(choices.pick(_SCANS), value, bits=bits, reduction_op=op)
            return scan, samples << 2 * (op == "iadd")
        if form == 11 and bits == 32 and not scope.program.limits.is_for_spirv:
            return self._of_fields(inner)
        if form == 13 and bits == 32:
            if choices.chance(0.3):
                return self._apply(choices.pick(("bit_count", "ufind_msb", "find_lsb")), inner)
            name = choices.pick(("extract_u8", "extract_u16", "extract_i8", "extract_i16", "ubfe"))
            limits = (32, 32) if name == "ubfe" else (2,)
            return self._apply(
                name, inner, *(self._constant(choices.choose(n), 32) for n in limits)
            )
        name = choices.pick(_NARROWING if form < (8 if depth == 1 else 3) else _COMBINING)
        other_bits = ALU_OPS[name].inputs[1].bits or bits
        if name in _COMBINING and choices.chance(0.3):
            return self._apply(name, inner, self._bounded(other_bits, 1))
        number = scope.draw_bits(other_bits) or 3
        return self._apply(name, inner, self._constant(number, other_bits))

    def _of_fields(self, inner: tuple[Instr, Lanes]) -> tuple[Instr, Lanes]:
        name = self.choices.pick(("bfm", "bfi", "bitfield_select"))
        operands = [inner]
        for _ in ALU_OPS[name].inputs[1:]:
            is_known = self.choices.chance(0.6)
            other = (
                self._constant(self.scope.draw_bits(32), 32) if is_known else self._bounded(32, 1)
            )
            operands.insert(self.choices.choose(len(operands) + 1), other)
        return self._apply(name, *operands)

    def integer(self) -> None:
        scope, choices = self.scope, self.choices
        bits = 32 if choices.chance(0.7) else self.expressions.shape()[0]
        value, samples = self._bounded(bits, choices.pick((1, 1, 2, 2, 3)))
        least, most = int(samples.min()), int(samples.max())
        edges = (most, most, most, least, (1 << most.bit_length()) - 1, -1, 1 << bits - 1)
        for _ in range(choices.between(1, 2)):
            name = choices.pick(_USES)
            edge = (choices.pick(edges) + choices.pick((0, 0, 1, -1))) % (1 << bits)
            is_division = name in ("udiv", "umod")
            operands = [value, scope.constant(edge or is_division, bits)]
            swapped = not is_division and choices.chance(0.3)
            scope.add(self.builder.alu(name, *operands[:: -1 if swapped else 1]))
        scope.values.append(value)

    def _float_op(self, name: str, *operands: Instr) -> Instr:
        alu = self.builder.alu(name, *operands, flags=self.expressions.flags(ALU_OPS[name]))
        self.scope.risky.add(alu)
        return alu

    def _edge(self, bits: int) -> Instr:
        return self.scope.constant(float_bits(self.choices.pick(_FLOAT_EDGES), bits), bits)

    def float_value(self, bits: int, depth: int) -> Instr:
        """A scalar whose sign, size or wholeness may follow from how it is made."""
        scope, choices = self.scope, self.choices
        if depth == 0:
            kind = choices.pick(("", "", "b", "u", "i"))
            if not kind:
                return scope.value(bits, constant=0, kind="o")
            name, whole = f"{kind}2f{bits}", scope.value(1 if kind == "b" else 32, kind="i")
            return self._float_op(name, self.expressions.within_domain(name, whole))
        name, first = choices.pick(_FLOAT_STEPS), self.float_value(bits, depth - 1)
        others = []
        for _ in ALU_OPS[name].inputs[1:]:
            form = choices.choose(3)
            others.append(
                first
                if form == 0
                else self._edge(bits)
                if form == 1
                else self.float_value(bits, depth - 1)
            )
        return self._float_op(name, self.expressions.within_domain(name, first), *others)

    def float_(self) -> None:
        choices = self.choices
        bits = choices.pick((32, 32, 32, 16, 64))
        value, name = self.float_value(bits, choices.between(1, 2)), choices.pick(_FLOAT_USES)
        operands = [value, *(self._edge(bits) for _ in ALU_OPS[name].inputs[1:])]
        self.scope.add(self._float_op(name, *operands[:: choices.pick((1, -1))]))
