"""Subgroup operations, and atomics that all invocations apply to one word."""

from ..ir.flags import Access
from ..ir.intrinsics import REDUCTION_OPS
from ..ir.nodes import Instr
from .expressions import Expressions
from .scope import Scope

_INTEGER_REDUCTIONS = tuple(name for name in REDUCTION_OPS if name[0] != "f")
_COMMUTATIVE_ATOMICS = ("iadd", "umin", "imax", "iand", "ior", "ixor")


class Subgroups:
    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions
        self._counters: int | None = None

    def _on(self, name: str, value: Instr, *others: Instr, **indices: int | str) -> Instr:
        return self.builder.intrinsic(
            name, value, *others, bits=value.bits, width=value.width, **indices
        )

    def _operand(self, bits: int, width: int = 1) -> Instr:
        """Often one that is plainly the same in all invocations."""
        if bits > 1 and self.choices.chance(0.4):
            return self.scope.fresh(bits, width)
        return self.scope.value(bits, width, safe=True)

    def is_first_value(self) -> Instr:
        """The test that a loop over divergent values starts with."""
        value = self.scope.value(32, safe=True, constant=0)
        pair = value, self._on("read_first_invocation", value)
        return self.builder.alu("ieq", *pair[:: self.choices.pick((1, -1))])

    def operation(self, all_are_active: bool) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        bits, width = self.expressions.shape(2)
        value, form = self._operand(bits, width), choices.choose(8)
        if form < 3:
            name, op = (
                ("reduce", "inclusive_scan", "exclusive_scan")[form],
                choices.pick(_INTEGER_REDUCTIONS),
            )
            clusters = {"cluster_size": choices.pick((0, 0, 2))} if form == 0 else {}
            result = self._on(name, value, reduction_op=op, **clusters)
            if form == 2 and choices.chance(0.6):
                result = builder.alu(op, result, value)
        elif form == 3 and all_are_active:
            name = choices.pick(("shuffle", "shuffle", "shuffle_xor"))
            arms = [self._on(name, value, scope.below(2)) for _ in range(2)]
            result = builder.alu("bcsel", self._operand(1), *arms)
        elif form <= 4:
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

    def count(self) -> None:
        """Each word has one operation, and nothing reads it, so the invocations do not race."""
        scope, shader = self.scope, self.scope.program.shader
        if self._counters is None:
            self._counters, shader.num_ssbos = shader.num_ssbos, shader.num_ssbos + 1
        number = self.choices.choose(len(_COMMUTATIVE_ATOMICS))
        place = scope.constant(self._counters), scope.constant(4 * number)
        data, op = self._operand(32), _COMMUTATIVE_ATOMICS[number]
        self.builder.intrinsic("ssbo_atomic", *place, data, access=Access.RESTRICT, atomic_op=op)
