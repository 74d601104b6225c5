"""Groups of instructions that passes look for, and that single draws would hardly ever make.

Each is sometimes a near miss, which a pass must leave alone.
"""

from collections.abc import Callable

from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Const, Instr, Undef
from ...ir.opcodes import ALU_OPS
from ..scope import Scope
from .expressions import Expressions, is_generated, is_risky
from .ranges import Ranges

_NEAR_MISS = 0.15
_ASSOCIATIVE = (
    "iadd",
    "imul",
    "iand",
    "ior",
    "ixor",
    "umin",
    "imax",
    "fadd",
    "fmul",
    "fadd",
    "fmin",
)


class Idioms:
    """Adds whole groups of instructions that some pass looks for."""

    def __init__(self, scope: Scope, expressions: Expressions, ranges: Ranges) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions
        self.ranges = ranges

    def any(self, branch_on: Callable[[Instr], None]) -> None:
        kind = self.choices.choose(5)
        if kind == 4:
            self._comparison_and_difference(branch_on)
        else:
            (self._masked_merge, self.chain, self._inserted_fields, self._sliding_sums)[kind]()
        if self.choices.chance(_NEAR_MISS / 2):
            self._stop_short()

    def _stop_short(self) -> None:
        """Without its last instruction, the rest is dead code that a pass may still match."""
        scope, instrs = self.scope, self.builder.block.instrs
        if instrs and scope.unused and instrs[-1] is scope.unused[-1] is scope.values[-1]:
            for kept in (instrs, scope.unused, scope.values, scope.history):
                kept.pop()

    def _alu(self, name: str, *srcs: Instr) -> Alu:
        alu = self.builder.alu(name, *srcs, flags=self.expressions.flags(ALU_OPS[name]))
        if is_risky(alu) or not self.scope.risky.isdisjoint(srcs):
            self.scope.risky.add(alu)
        return alu

    def _nearly(self, value: int, bits: int) -> int:
        return value ^ self.choices.chance(_NEAR_MISS) << self.choices.choose(bits)

    def _masked_merge(self) -> None:
        scope, choices = self.scope, self.choices
        bits, width = (1, 2) if choices.chance(0.05) else self.expressions.shape(4)
        masks = [choices.pick((0xFF, scope.draw_bits(bits))) for _ in range(width)]
        parts = []
        for side in (masks, [self._nearly(~mask, bits) for mask in masks]):
            operands = [scope.value(bits, width, constant=0.05), self.builder.const(bits, *side)]
            if side == [0xFF] and choices.chance(0.5):
                parts.append(self._alu("extract_u8", operands[0], scope.constant(0, bits)))
            else:
                parts.append(self._alu("iand", *operands[:: choices.pick((1, -1))]))
        scope.add(self._alu(choices.pick(("ior", "ixor", "iadd")[: 2 + (bits > 1)]), *parts))

    def _inserted_fields(self) -> None:
        scope, split = self.scope, self.choices.between(1, 31)
        value: Instr = scope.constant(self._nearly(0, 32))
        for mask in (-1 << split, (1 << split) - 1):
            value = self._alu("bfi", scope.constant(self._nearly(mask, 32)), scope.value(32), value)
        scope.add(value)

    def _sliding_sums(self) -> None:
        scope, choices = self.scope, self.choices
        if not scope.program.limits.knows("shfr"):
            return
        shared = [scope.value(32) for _ in range(3)]
        first = choices.choose(4)
        for step in range(first, first + 4):
            reference, low, high = (
                choices.pick([scope.value(32), *shared]) if choices.chance(0.05) else v
                for v in shared
            )
            window = self._alu("shfr", high, low, scope.constant(step % 4 * 8)) if step % 4 else low
            total = scope.value(32) if choices.chance(_NEAR_MISS) else scope.any_constant(32)
            scope.add(self._alu("msad_4x8", reference, window, total))

    def _comparison_and_difference(self, branch_on: Callable[[Instr], None]) -> None:
        scope, choices = self.scope, self.choices
        bits = choices.pick((32, 32, 16, 64))
        a = self._alu(f"u2f{bits}", scope.below(8))
        b = self.builder.const(bits, scope.draw_bits(bits, "t"))
        name = choices.pick(("flt", "fge", "feq", "fneu"))
        # Small whole numbers and halves are exact under any flags.
        test = self.builder.alu(name, *(a, b)[:: choices.pick((1, -1))])
        branch_on(test)
        negated = scope.constant(self._nearly(b.values[0] ^ 1 << bits - 1, bits), bits)
        operands = (a, negated) if choices.chance(0.5) else (self._alu("fneg", a), b)
        scope.add(self._alu("fadd", *operands[:: choices.pick((1, -1))]))

    def distant_test(self, branch_on: Callable[[Instr], None]) -> None:
        """A value, its comparison with zero and a select on that, with ifs between them."""
        scope, choices = self.scope, self.choices
        bits, width = self.expressions.shape(2)
        operands = scope.value(bits, width, safe=True), scope.any_constant(bits, width)
        name = choices.pick(("iadd", "iand", "ior", "ixor", "uadd_sat", "imul"))
        value = self._alu(name, *operands[:: choices.pick((1, -1))])
        branch_on(scope.value(1, safe=True))
        zero = scope.constant(self._nearly(0, bits), bits)
        name = choices.pick(("ieq", "ine", "ilt", "ige"))
        test = self._alu(name, *(value, zero)[:: choices.pick((1, -1))])
        lanes = tuple(choices.choose(width) for _ in range(choices.between(1, width)))
        test.swizzles = [lanes if src is value else (0,) * len(lanes) for src in test.srcs]
        test.width = width = len(lanes)
        if choices.chance(0.5):
            branch_on(test if width == 1 and choices.chance(0.5) else scope.value(1, safe=True))
        scope.add(self._alu("bcsel", test, scope.value(32, width), scope.value(32, width)))
        if choices.chance(_NEAR_MISS):
            scope.add(choices.pick((value, test)))

    def chain(self) -> None:
        """Two orders of one associative operation, over mostly the same operands."""
        scope, choices = self.scope, self.choices
        name = choices.pick(_ASSOCIATIVE)
        bits = choices.pick((32, 32, 16, 64))
        kind = "o" if name[0] == "f" else "i"
        terms = [
            scope.any_constant(bits, 1, kind)
            if choices.chance(0.35)
            else scope.value(bits, constant=0, kind=kind)
            for _ in range(choices.between(3, 5))
        ]
        for _ in range(choices.between(1, 2)):
            left = terms[: choices.between(3, len(terms))]
            while len(left) > 1:
                pair = [left.pop(choices.choose(len(left))) for _ in range(2)]
                left.append(self._alu(name, *pair))
            scope.add(left[0])

    def rule(self) -> None:
        """The search side of one of the target's own rules, on values of this shader."""
        scope, program = self.scope, self.scope.program
        template = program.limits.template(self.choices, program.shader)
        if template is None or not all(map(self._can_copy, _operations(template))):
            self.expressions.alu()
            return
        # Fewer flags still match. More must not, where the rule relies on their absence.
        kept, added = self.choices.weighted(
            {(-1, 0): 5, (AluFlag.NO_WRAP, 0): 2, (AluFlag.NO_WRAP, AluFlag.FLOAT): 2}
        )
        copies: dict[Instr, Instr] = {}

        def copy(instr: Instr, is_float: bool) -> Instr:
            if instr not in copies:
                if isinstance(instr, Alu):
                    kinds = (operand.kind == "f" for operand in instr.op.inputs)
                    srcs = list(map(copy, instr.srcs, kinds))
                    flags = instr.flags & kept | added & instr.op.float_flags
                    alu = Alu(instr.bits, instr.width, srcs, instr.op, list(instr.swizzles), flags)
                    self.builder.add(alu)
                    scope.risky.add(alu)
                    copies[instr] = alu
                else:
                    copies[instr] = self._leaf(instr, is_float)
            return copies[instr]

        scope.add(copy(template, False))

    def _can_copy(self, alu: Alu) -> bool:
        is_known = self.scope.program.limits.knows(alu.op.name)
        return is_known and is_generated(alu.op) and not alu.op.name.startswith("pack_uvec")

    def _leaf(self, leaf: Instr, is_float: bool) -> Instr:
        if isinstance(leaf, Const):
            return self.builder.const(leaf.bits, *leaf.values)
        if isinstance(leaf, Undef):
            return self.builder.undef(leaf.bits, leaf.width)
        if is_float and leaf.width == 1 and self.choices.chance(0.4):
            return self.ranges.float_value(leaf.bits, self.choices.choose(2))
        return self.scope.value(leaf.bits, leaf.width, constant=0.05, kind="o" if is_float else "i")


def _operations(root: Instr) -> list[Alu]:
    if not isinstance(root, Alu):
        return []
    return [root, *(alu for src in root.srcs for alu in _operations(src))]
