"""Subgroup operations."""

import math

from ...ir.intrinsics import REDUCTION_OPS
from ...ir.nodes import Instr
from ..scope import Scope
from .ballots import Ballots
from .expressions import Expressions

_INTEGER_REDUCTIONS = tuple(name for name in REDUCTION_OPS if name[0] != "f")
_FLOAT_REDUCTIONS = tuple(name for name in REDUCTION_OPS if name[0] == "f")
_SCANS = ("reduce", "reduce", "reduce", "inclusive_scan", "exclusive_scan", "exclusive_scan")
_PLAIN = (
    "elect", "first_invocation", "last_invocation", "load_subgroup_invocation",
    "load_subgroup_size", "load_subgroup_id", "load_num_subgroups",
)  # fmt: skip
_VOTES = ("vote_any", "vote_all", "vote_ieq", "vote_ieq", "quad_vote_any", "quad_vote_all")
_QUAD_SWAPS = ("quad_swap_horizontal", "quad_swap_vertical", "quad_swap_diagonal")


class Subgroups:
    """Adds subgroup operations to one function."""

    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions
        self.ballots = Ballots(scope, self._varying_truth)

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
            return scope.uniform(bits, width) if form < 6 else scope.fresh(bits, width)
        truth = self._varying_truth()
        if form == 7:
            return builder.alu("bcsel", truth, *(self._arm(bits, width) for _ in range(2)))
        number = builder.alu(f"b2i{bits}", truth, swizzles=[(0,) * width])
        return builder.alu("ineg", number) if form == 8 else number

    def _arm(self, bits: int, width: int) -> Instr:
        if self.choices.chance(0.3):
            return self.scope.value(bits, width, safe=True)
        return self.scope.uniform(bits, width)

    def _varying_truth(self) -> Instr:
        scope = self.scope
        if not scope.invocation or self.choices.chance(0.3):
            return scope.value(1, safe=True)
        name = self.choices.pick(("ult", "ieq", "ine", "uge"))
        return self.builder.alu(name, scope.invocation, scope.below(scope.bounds[scope.invocation]))

    @property
    def _filled(self) -> int:
        """How many places have an invocation, in each subgroup of the workgroup."""
        shader = self.scope.program.shader
        return math.prod(shader.workgroup_size) % shader.subgroup_size or shader.subgroup_size

    def _uniform_below(self, limit: int) -> Instr:
        scope = self.scope
        if self.choices.chance(0.6):
            return scope.constant(self.choices.choose(limit))
        return self.builder.alu("umod", scope.uniform(32), scope.constant(limit))

    def _cluster_size(self) -> int:
        most = self.scope.program.shader.subgroup_size.bit_length()
        return 1 << self.choices.pick((1, 2, self.choices.choose(most)))

    def _exchange(self, value: Instr, all_are_active: bool) -> None:
        """It reads from a chosen invocation, and what one that is not active gives is undefined."""
        scope, choices, builder = self.scope, self.choices, self.builder
        size, form = scope.program.shader.subgroup_size, choices.choose(14)
        is_safe = all_are_active
        if form == 0 and scope.program.limits.knows("shuffle_up_intel"):
            name = choices.pick(("shuffle_up_intel", "shuffle_down_intel"))
            other = value if choices.chance(0.3) else self._operand(value.bits, value.width)
            distance = scope.constant(choices.pick((0, size, 1, choices.choose(size))))
            result, is_safe = self._on(name, value, other, distance), False
        elif form < 5:
            name = choices.pick(("shuffle", "shuffle", "shuffle_xor"))
            other = self._operand(value.bits, value.width) if choices.chance(0.15) else value
            result, second = (self._on(name, data, self._lane(name)) for data in (value, other))
            if choices.chance(0.4):
                scope.add(second, not is_safe)
            if choices.chance(0.7):
                result = builder.alu("bcsel", self._varying_truth(), result, second)
        elif form < 7:
            result = self._on("read_invocation", value, self._uniform_below(self._filled))
        elif form < 9:
            # The invocations at one end read from nobody.
            name = choices.pick(("shuffle_up", "shuffle_down"))
            result, is_safe = self._on(name, value, self._uniform_below(self._filled)), False
        elif form < 11 and scope.program.limits.knows("rotate"):
            cluster = self._cluster_size() * choices.chance(0.7)
            result = self._on("rotate", value, self._uniform_below(2 * size), cluster_size=cluster)
            is_safe &= self._filled % (cluster or size) == 0
        elif form < 13 or self._filled % 4 or not is_safe:
            name = choices.pick((*_QUAD_SWAPS, "quad_broadcast", "quad_broadcast"))
            result = self._on(name, value, *[self._uniform_below(4)] * (name == "quad_broadcast"))
            is_safe &= self._filled % 4 == 0
        else:
            self._quad_vote()
            return
        scope.add(result, not is_safe)

    def _lane(self, name: str) -> Instr:
        """One that is filled, or for `shuffle_xor` a mask that leads to such."""
        scope, filled = self.scope, self._filled
        if name == "shuffle_xor":
            is_uniform = self.choices.chance(0.6)
            return (self._uniform_below if is_uniform else scope.below)(filled & -filled)
        if self.choices.chance(0.6):
            return scope.below(filled)
        own = self.builder.intrinsic("load_subgroup_invocation")
        return self.builder.alu("ixor", own, scope.below(2))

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

    def _scan(self, value: Instr) -> None:
        scope, choices = self.scope, self.choices
        name, is_float = choices.pick(_SCANS), value.bits >= 16 and choices.chance(0.06)
        ops = _FLOAT_REDUCTIONS if is_float else _INTEGER_REDUCTIONS
        ops = ("iand", "ior", "ixor") if value.bits == 1 else ops
        op = choices.pick(ops)
        if is_float:
            value = scope.value(value.bits, value.width, kind="o")
        clusters = {"cluster_size": self._cluster_size() * choices.chance(0.45)}
        result = self._on(name, value, reduction_op=op, **clusters if name == "reduce" else {})
        if name == "exclusive_scan" and choices.chance(0.6):
            if choices.chance(0.2):
                scope.add(result, is_float)
            other = self._operand(value.bits, value.width) if choices.chance(0.15) else value
            op = choices.pick(ops) if choices.chance(0.15) else op
            result = self.builder.alu(op, *(result, other)[:: choices.pick((1, -1))])
        scope.add(result, is_float)

    def _vote(self, value: Instr) -> None:
        name = self.choices.pick(_VOTES)
        if value.bits >= 16 and self.choices.chance(0.04):
            self.scope.add(self.builder.intrinsic("vote_feq", value, bits=1), risky=True)
        elif self.scope.program.limits.knows(name):
            operand = value if name == "vote_ieq" else self._varying_truth()
            self.scope.add(self.builder.intrinsic(name, operand, bits=1))

    def operation(self, all_are_active: bool) -> None:
        scope, choices, form = self.scope, self.choices, self.choices.choose(16)
        if form < 3:
            self.ballots.add()
            return
        if form == 3:
            name = choices.pick(_PLAIN)
            scope.add(self.builder.intrinsic(name, bits=1 if name == "elect" else 32))
            return
        bits, width = self.expressions.shape(4)
        value = self._operand(1 if choices.chance(0.15) else bits, width)
        if form < 9:
            self._scan(value)
        elif form < 13:
            self._exchange(value, all_are_active)
        elif form == 13:
            scope.add(self._on("read_first_invocation", value))
        else:
            self._vote(value)
