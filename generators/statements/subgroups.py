"""Subgroup operations."""

import math

from ...ir.intrinsics import REDUCTION_OPS
from ...ir.nodes import Instr
from ..scope import Scope
from .expressions import Expressions

_INTEGER_REDUCTIONS = tuple(name for name in REDUCTION_OPS if name[0] != "f")
_FORMS = (0, 0, 0, 1, 2, 2, 3, 4, 5, 6, 7)
"""Reductions and scans, which are the first three, have the most variants."""
_QUAD_SWAPS = ("quad_swap_horizontal", "quad_swap_vertical", "quad_swap_diagonal")


class Subgroups:
    """Adds subgroup operations to one function."""

    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions

    def _on(self, name: str, value: Instr, *others: Instr, **indices: int | str) -> Instr:
        return self.builder.intrinsic(
            name, value, *others, bits=value.bits, width=value.width, **indices
        )

    def _operand(self, bits: int, width: int = 1) -> Instr:
        """Often one that is plainly the same in all invocations, or that has only two values."""
        scope, builder, form = self.scope, self.builder, self.choices.choose(10)
        if bits == 1 or form < 4:
            return scope.value(bits, width, safe=True)
        if form < 7:
            return scope.fresh(bits, width)
        truth = self._varying_truth()
        if form == 7:
            return builder.alu("bcsel", truth, *(self._arm(bits, width) for _ in range(2)))
        number = builder.alu(f"b2i{bits}", truth, swizzles=[(0,) * width])
        return builder.alu("ineg", number) if form == 8 else number

    def _arm(self, bits: int, width: int) -> Instr:
        if self.choices.chance(0.3):
            return self.scope.value(bits, width, safe=True)
        return self.scope.fresh(bits, width)

    def _varying_truth(self) -> Instr:
        scope = self.scope
        if not scope.invocation or self.choices.chance(0.3):
            return scope.value(1, safe=True)
        name = self.choices.pick(("ult", "ieq", "ine", "uge"))
        return self.builder.alu(name, scope.invocation, scope.below(4))

    def ballot(self) -> Instr:
        return self.builder.intrinsic("ballot", self.scope.value(1, safe=True))

    def _exchange(self, value: Instr) -> None:
        """Reads from a chosen invocation, so all must be active."""
        scope, choices, builder = self.scope, self.choices, self.builder
        form = choices.choose(9)
        if form == 8 and scope.program.limits.knows("shuffle_up_intel"):
            name = choices.pick(("shuffle_up_intel", "shuffle_down_intel"))
            other = value if choices.chance(0.3) else self._operand(value.bits, value.width)
            distance = scope.constant(choices.pick((0, scope.program.shader.subgroup_size, 1)))
            scope.add(self._on(name, value, other, distance), risky=True)
        elif form < 4:
            name = choices.pick(("shuffle", "shuffle", "shuffle_xor"))
            other = self._operand(value.bits, value.width) if choices.chance(0.15) else value
            arms = [self._on(name, data, self._lane()) for data in (value, other)]
            if choices.chance(0.15):
                scope.add(choices.pick(arms))
            scope.add(builder.alu("bcsel", self._varying_truth(), *arms))
        elif form == 4:
            scope.add(self._on("read_invocation", value, scope.constant(choices.choose(2))))
        elif form == 5 or math.prod(scope.program.shader.workgroup_size) < 4:
            # The invocations at one end read from nobody.
            name = choices.pick(("shuffle_up", "shuffle_down"))
            scope.add(self._on(name, value, scope.constant(choices.choose(2))), risky=True)
        else:
            self._quad_vote()

    def _lane(self) -> Instr:
        scope = self.scope
        if not scope.invocation or self.choices.chance(0.5):
            return scope.below(2)
        return self.builder.alu("ixor", scope.invocation, scope.below(2))

    def _quad_vote(self) -> None:
        """Four reads that cover a quad, or nearly do, joined in any order."""
        scope, choices = self.scope, self.choices
        truth, join = self._varying_truth(), choices.pick(("iand", "ior"))
        terms: list[Instr] = []
        for lane in range(4):
            value = self._varying_truth() if choices.chance(0.06) else truth
            if choices.chance(0.06):
                terms.append(self._on(choices.pick(_QUAD_SWAPS), value))
            else:
                which = scope.constant(choices.choose(4) if choices.chance(0.06) else lane)
                terms.append(self._on("quad_broadcast", value, which))
        while terms[1:]:
            pair = [terms.pop(choices.choose(len(terms))) for _ in range(2)]
            name = choices.pick(("iand", "ior")) if choices.chance(0.06) else join
            terms.append(self.builder.alu(name, *pair))
        scope.add(terms[0])

    def is_first_value(self) -> Instr:
        """The test that a loop over divergent values starts with."""
        value = self.scope.value(32, safe=True, constant=0)
        pair = value, self._on("read_first_invocation", value)
        return self.builder.alu("ieq", *pair[:: self.choices.pick((1, -1))])

    def operation(self, all_are_active: bool) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        bits, width = self.expressions.shape(2)
        value, form = self._operand(bits, width), choices.pick(_FORMS)
        if all_are_active and choices.chance(0.25):
            self._exchange(value)
            return
        if form < 3:
            name, op = (
                ("reduce", "inclusive_scan", "exclusive_scan")[form],
                choices.pick(_INTEGER_REDUCTIONS),
            )
            clusters = {"cluster_size": choices.pick((0, 0, 0, 2, 2, 1))} if form == 0 else {}
            result = self._on(name, value, reduction_op=op, **clusters)
            if form == 2 and choices.chance(0.6):
                other = self._operand(bits, width) if choices.chance(0.15) else value
                op = choices.pick(_INTEGER_REDUCTIONS) if choices.chance(0.15) else op
                result = builder.alu(op, *(result, other)[:: choices.pick((1, -1))])
        elif form == 3:
            mask = scope.constant(choices.pick((0, -1, 1, 2, 5, -2)))
            result = builder.intrinsic("inverse_ballot", mask, bits=1)
            if choices.chance(0.3):
                scope.add(result)
            result = builder.alu("inot", result)
        elif form == 4:
            result = self._on("read_first_invocation", value)
        elif form == 5:
            name = choices.pick(("vote_any", "vote_all", "vote_ieq"))
            result = builder.intrinsic(
                name, value if name == "vote_ieq" else self._operand(1), bits=1
            )
        elif form == 6:
            result = builder.intrinsic("ballot", self._operand(1), width=choices.pick((1, 4)))
            if result.width == 4:
                kind = choices.pick(("reduce", "inclusive", "exclusive"))
                result = builder.intrinsic(f"ballot_bit_count_{kind}", result)
            elif choices.chance(0.5):
                result = builder.alu("inot", builder.intrinsic("inverse_ballot", result, bits=1))
        else:
            name = choices.pick(("elect", "load_subgroup_invocation", "load_subgroup_size"))
            result = builder.intrinsic(name, bits=1 if name == "elect" else 32)
        scope.add(result)
