"""Invocations that talk to each other, free of races by construction."""

from ...ir.flags import Access, Mode, Semantics
from ...ir.nodes import Deref, Instr, Variable
from ...ir.traits import Trait
from ...ir.types import Array, Field, Struct, Vector
from ..scope import Scope

_OUTPUT_ALIGNMENT = 16
_COUNTS = {2: 24, 4: 40, 8: 14, 6: 8, 12: 5, 16: 4, 32: 2, 40: 1, 64: 1, 128: 1}
"""Of invocations. Each is even, so that all have a neighbour. The native VM takes up to 32."""
_SUBGROUP_SIZES = {0: 8, 4: 6, 8: 3, 16: 1, 32: 1, 64: 3, 128: 1}
"""0 leaves it open."""


class Workgroup:
    """Adds exchanges between the invocations of a workgroup.

    Each invocation has a slot in an array, and its own stretch of the output buffer.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        choices, builder, shader = scope.choices, scope.builder, scope.program.shader
        program = scope.program
        has_subgroups = program.profile.statements["subgroup"] and not program.limits.is_for_spirv
        self.count = choices.weighted(_COUNTS) if has_subgroups else choices.pick((2, 4))
        if has_subgroups and program.allows(Trait.FIXED_SUBGROUPS):
            # A large one mostly fills just one subgroup, up to the last word of a ballot.
            is_large = self.count > 16 and choices.chance(0.6)
            size = (
                1 << (self.count - 1).bit_length()
                if is_large
                else choices.weighted(_SUBGROUP_SIZES)
            )
            if size:
                shader.subgroup_size = shader.least_subgroup_size = size
        shader.workgroup_size = (
            (self.count, 1, 1) if choices.chance(0.7) else (self.count // 2, 2, 1)
        )
        index = builder.intrinsic("load_local_invocation_index")
        limit = "iand" if self.count.bit_count() == 1 else "umin"
        self.index = builder.alu(limit, index, scope.constant(self.count - 1))
        scope.invocation, scope.bounds[self.index] = self.index, self.count
        scope.values += [self.index, builder.intrinsic("load_local_invocation_id", width=3)]
        self._room = builder.const(32, 0)
        scope.output_base = builder.alu("imul", self.index, self._room)
        slots = Array(Vector("uint"), self.count, 4)
        if choices.chance(0.5):
            self.slots = Variable("slots", Mode.SHARED, slots)
        else:
            block = Struct("Slots", (Field("slots", slots, 0),), interface=True)
            self.slots = Variable(
                "slots", Mode.SSBO, block, Access.RESTRICT | Access.COHERENT, 0, shader.num_ssbos
            )
            shader.num_ssbos += 1
        shader.variables.append(self.slots)
        self._own = self._slot(self.index)
        self._others: list[Deref] = []

    def fit_outputs(self) -> None:
        """Once all are stored. Spare room would be copied and compared at every barrier."""
        units = self.scope.program.output_bytes // _OUTPUT_ALIGNMENT + 1
        self._room.values = (units * _OUTPUT_ALIGNMENT,)

    def _slot(self, index: Instr) -> Deref:
        builder = self.scope.builder
        array = builder.deref_var(self.slots)
        return builder.deref_array(
            builder.deref_struct(array, 0) if self.slots.mode == Mode.SSBO else array, index
        )

    def _barrier(self) -> None:
        self.scope.builder.intrinsic(
            "barrier",
            execution_scope="WORKGROUP",
            memory_scope="WORKGROUP",
            memory_semantics=Semantics.ORDERING,
            memory_modes=self.slots.mode,
        )

    def exchange(self) -> None:
        """Write, wait, read another's slot, and wait. It must stand in uniform control flow."""
        scope, choices, builder = self.scope, self.scope.choices, self.scope.builder
        access = self.slots.access
        builder.intrinsic("store_deref", self._own, scope.value(32, safe=True), access=access)
        self._barrier()
        if choices.chance(0.25):
            first, operand = self._slot(scope.constant(0)), scope.value(32, safe=True)
            builder.intrinsic(
                "deref_atomic",
                first,
                operand,
                access=access,
                atomic_op=choices.pick(("iadd", "umax")),
            )
            self._barrier()
        if not self._others or choices.chance(0.3):
            flips = scope.constant(choices.between(1, (self.count & -self.count) - 1))
            other = builder.alu("ixor", self.index, flips)
            self._others.append(self._slot(other))
        scope.add(builder.intrinsic("load_deref", choices.pick(self._others), access=access))
        # A twin of this load, after the next barrier, would race with the next write.
        scope.history.pop()
        self._barrier()
