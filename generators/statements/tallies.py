"""Atomics that several invocations make side by side, without a race."""

from ...ir.flags import Access, Mode
from ...ir.nodes import Instr, Variable
from ...ir.types import Array, Field, Struct, Vector
from ..scope import Scope
from .ballots import constant_ballot
from .deref_access import draw_atomic, draw_atomic_data
from .images import Images

_COMMUTATIVE = ("iadd", "umin", "imax", "iand", "ior", "ixor", "imin", "umax")
_SIDE = 4
"""The words form a square. Its first two rows have one word for each commutative operation."""
_OWN_ROW, _LEADERS_ROW = 2, 3


class Tallies:
    """Adds atomics that the invocations of a workgroup make on shared counters."""

    def __init__(self, scope: Scope, images: Images) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.images = images
        self._variables: dict[str, Variable] = {}

    def any(self, index: Instr) -> None:
        """`index` tells the invocations apart."""
        scope, form = self.scope, self.choices.choose(4)
        if form == 0:
            self._common()
        elif form == 1 and scope.bounds[index] <= _SIDE:
            self._private(_OWN_ROW, index)
        else:
            is_alone = form == 2
            only_the_first = ("ult", index, scope.constant(1))
            guard = self.builder.alu(*only_the_first) if is_alone else self._few_invocations()
            with self.builder.inside(self.builder.add_if(guard).then_body), scope.nested():
                if is_alone:
                    self._private(_LEADERS_ROW, scope.constant(0))
                else:
                    self._common()
                scope.publish_unused()

    def _common(self) -> None:
        """Nothing reads the result, and the order does not change the word."""
        number = self.choices.choose(len(_COMMUTATIVE))
        row, column = divmod(number, _SIDE)
        data = [draw_atomic_data(self.scope, 32)]
        self._atomic(row, self.scope.constant(column), "atomic", data, _COMMUTATIVE[number])

    def _private(self, row: int, column: Instr) -> None:
        old = self._atomic(row, column, *draw_atomic(self.scope, 32))
        if self.choices.chance(0.7):
            self.scope.add(old)

    def _atomic(
        self, row: int, column: Instr, suffix: str, data: list[Instr], operation: str
    ) -> Instr:
        scope, builder = self.scope, self.builder
        kind = self.choices.pick(("ssbo", "deref", "image"))
        var = self._variables[kind] = self._variables.get(kind) or self._declare(kind)
        indices: dict[str, int | str] = {"access": Access.RESTRICT}
        place: list[Instr]
        if kind == "image":
            place, indices = self.images.texel(var, [column, scope.constant(row)])
            kind = self.images.prefix
        else:
            word = builder.alu("iadd", column, scope.constant(row * _SIDE))
            if kind == "deref":
                place = [builder.deref_array(builder.deref_struct(builder.deref_var(var), 0), word)]
            else:
                place = [scope.constant(var.binding), builder.alu("ishl", word, scope.constant(2))]
        indices["atomic_op"] = operation
        return builder.intrinsic(f"{kind}_{suffix}", *place, *data, bits=32, width=1, **indices)

    def _declare(self, kind: str) -> Variable:
        if kind == "image":
            return self.images.declare("r32_uint", "2D")
        shader = self.scope.program.shader
        block = Struct("Tallies", (Field("words", Array(Vector("uint"), _SIDE**2, 4), 0),), True)
        var = Variable("tallies", Mode.SSBO, block, Access.RESTRICT, 0, shader.num_ssbos)
        shader.num_ssbos += 1
        if kind == "deref":
            shader.variables.append(var)
        return var

    def _few_invocations(self) -> Instr:
        """A test of the kind with which a shader picks one invocation for an atomic."""
        scope, choices, builder = self.scope, self.choices, self.builder
        form = choices.choose(6)
        if form == 0:
            return builder.intrinsic("elect", bits=1)
        if form == 1:
            return builder.intrinsic(
                "inverse_ballot", constant_ballot(scope, choices.choose(4)), bits=1
            )
        if form == 2:
            return builder.alu("iand", self._position_test(), self._position_test())
        return self._position_test()

    def _position_test(self) -> Instr:
        choices, position = self.choices, self._position()
        if choices.chance(0.5):
            other = self._position() if choices.chance(0.4) else self.scope.constant(1)
            position = self.builder.alu(choices.pick(("iadd", "imul", "ishl")), position, other)
        operands = position, self.scope.constant(choices.choose(3))
        return self.builder.alu("ieq", *operands[:: choices.pick((1, -1))])

    def _position(self) -> Instr:
        name = self.choices.pick(
            ("local_invocation_index", "subgroup_invocation", "local_invocation_id")
        )
        value = self.builder.intrinsic(f"load_{name}")
        return self.builder.swizzle(value, self.choices.choose(2)) if value.width > 1 else value
