"""The statements that only a fragment shader has."""

from collections.abc import Callable

from ...interp.alu.ieee import float_bits
from ...ir.nodes import Instr
from ...ir.slots import Interpolation
from ...ir.stage_intrinsics import DERIVATIVES
from ..scope import Scope
from ..statements.deref_access import DerefAccess
from ..statements.expressions import Expressions
from .access import Side
from .system_values import SystemValues

_SAMPLES = 4
_NOT_INTERPOLATED = (Interpolation.FLAT, Interpolation.EXPLICIT)
_TO_WHOLE = ("f2i32", "f2u32", "f2u16", "ffloor", "ftrunc")


class Fragments:
    """Adds discards, derivatives, interpolation at other places, and tests for helpers."""

    def __init__(
        self,
        scope: Scope,
        inputs: Side,
        expressions: Expressions,
        system_values: SystemValues,
        derefs: DerefAccess,
    ) -> None:
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self.inputs, self.expressions, self.system_values = inputs, expressions, system_values
        self.derefs = derefs
        # What an atomic gives to a helper is undefined, and yet counts as safe.
        self._discards = ("terminate",) if inputs.plan.is_alone else ("demote", "terminate")
        self._discards_left = self.choices.between(1, 3)
        if scope.program.limits.needs_peers:
            self.builder.stage_intrinsic(DERIVATIVES[0], scope.constant(0), width=1)

    def add(self, ordinary_float: Callable[[int], Instr]) -> None:
        choices, scope, builder = self.choices, self.scope, self.builder
        derivatives = 4 * self.inputs.plan.has_quads
        kind = choices.weighted(
            {"discard": 4, "interpolate": 3, "helper": 2, "pixel": 1, "derivative": derivatives}
        )
        if kind == "discard" and self._discards_left:
            self._discards_left -= 1
            with self.derefs.overwriting():
                self._discard()
        elif kind == "derivative":
            value = ordinary_float(choices.between(1, 4))
            name = choices.pick(DERIVATIVES)
            scope.add(builder.stage_intrinsic(name, value, width=value.width), risky=True)
        elif kind == "helper" and choices.chance(0.3):
            mask, name = self.system_values.load("sample_mask_in"), choices.pick(("ieq", "ine"))
            scope.add(builder.alu(name, mask, scope.constant(choices.pick((0, 0, 1)))))
        elif kind == "helper":
            scope.add(builder.stage_intrinsic("is_helper_invocation", bits=1))
        elif kind == "pixel":
            position = self.system_values.load("frag_coord")
            name, axes = choices.pick(_TO_WHOLE), choices.pick(((0, 1), (1,), (1, 0)))
            scope.add(builder.alu(name, position, swizzles=[axes]))
        else:
            self._interpolate()

    def _discard(self) -> None:
        builder, name = self.builder, self.choices.pick(self._discards)
        condition = self.expressions.condition()
        if self.choices.chance(0.6):
            # Most runs must get past it, or little is compared.
            condition = builder.alu("iand", condition, self.scope.fresh(1))
        if self.choices.chance(0.7):
            builder.stage_intrinsic(f"{name}_if", condition)
            return
        with builder.inside(builder.add_if(condition).then_body):
            builder.stage_intrinsic(name)

    def _interpolate(self) -> None:
        choices, scope = self.choices, self.scope
        smooth = [v for v in self.inputs.varyings if v.slot.interpolation not in _NOT_INTERPOLATED]
        if not smooth:
            return
        leaf = self.inputs.any_leaf(choices.pick(smooth))
        where, operands = choices.pick(("centroid", "at_sample", "at_offset")), []
        if where == "at_sample":
            is_own = choices.chance(0.4)
            operands = [self.system_values.load("sample_id") if is_own else scope.below(_SAMPLES)]
        elif where == "at_offset":
            operands = [self._offset()]
        scope.add(self.inputs.interpolate(leaf, where, *operands), risky=True)

    def _offset(self) -> Instr:
        builder, choices, scope = self.builder, self.choices, self.scope
        if choices.chance(0.3):
            return builder.const(32, *(choices.pick((0, 0, float_bits(0.25, 32))) for _ in "xy"))
        half = scope.constant(float_bits(0.5, 32))
        if choices.chance(0.6):
            shift = builder.alu("unpack_snorm_2x16", scope.value(32, safe=True, constant=0))
            return builder.alu("fmul", shift, half, swizzles=[(0, 1), (0, 0)])
        position = self.system_values.load("sample_pos")
        name, by = choices.pick((("fsub", half), ("fadd", scope.constant(float_bits(-0.5, 32)))))
        axes = choices.pick(((0, 1), (0, 1), (1, 0)))
        parts = (builder.alu(name, position, by, swizzles=[(axis,), (0,)]) for axis in axes)
        return builder.alu("vec2", *parts)
