"""The system values of graphics stages, as intrinsics or as variables."""

from ...ir.flags import Mode
from ...ir.nodes import Instr, Variable
from ...ir.slots import Location, Slot
from ...ir.stage_intrinsics import SYSTEM_VALUE_WIDTHS
from ...ir.stages import Stage
from ...ir.traits import Trait
from ...ir.types import Array, Type, Vector
from ..scope import Scope
from .header import StagePlan

_WORDS = {
    Stage.VERTEX: "vertex_id vertex_id_zero_base first_vertex base_vertex instance_id draw_id "
    "base_instance",
    Stage.TESS_CTRL: "invocation_id primitive_id patch_vertices_in",
    Stage.TESS_EVAL: "primitive_id patch_vertices_in",
    Stage.GEOMETRY: "invocation_id primitive_id",
    Stage.FRAGMENT: "sample_id sample_mask_in primitive_id layer_id view_index",
}
_FLOATS = {
    Stage.TESS_EVAL: "tess_coord tess_coord tess_level_outer tess_level_inner",
    Stage.FRAGMENT: "frag_coord frag_coord point_coord sample_pos",
}
_TESTS = ("front_face", "helper_invocation")
_LOCATIONS = {"patch_vertices_in": "vertices_in"}
_ARRAYS = ("sample_mask_in", "tess_level_outer", "tess_level_inner")


class SystemValues:
    """Reads those of one stage."""

    def __init__(self, scope: Scope, plan: StagePlan) -> None:
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self._stage = plan.stage
        self._words = _WORDS[plan.stage].split()
        self._floats = _FLOATS.get(plan.stage, "").split()
        program = scope.program
        if program.limits.is_for_spirv:
            self._words, self._floats = (
                [name for name in names if program.limits.knows(f"load_{name}")]
                for names in (self._words, self._floats)
            )
        self._has_variables = (
            program.allows(Trait.SYSTEM_VARIABLES)
            and not plan.info.io_lowered
            and (program.wants(Trait.SYSTEM_VARIABLES) or self.choices.chance(0.2))
        )
        self._variables: dict[str, Variable] = {}

    def load(self, name: str) -> Instr:
        bits, width = 1 if name in _TESTS else 32, SYSTEM_VALUE_WIDTHS.get(name, 1)
        if not self._has_variables:
            return self.builder.stage_intrinsic(f"load_{name}", bits=bits, width=width)
        deref = self.builder.deref_var(self._variables.get(name) or self._declare(name, width))
        if name in _ARRAYS:
            index = self.scope.constant(self.choices.choose(width))
            deref, width = self.builder.deref_array(deref, index), 1
        return self.builder.intrinsic("load_deref", deref, bits=bits, width=width)

    def _declare(self, name: str, width: int) -> Variable:
        base = "bool" if name in _TESTS else "float" if name in self._floats else "int"
        type_: Type = Array(Vector(base), width) if name in _ARRAYS else Vector(base, width)
        location = Location.named(f"SYSTEM_VALUE_{_LOCATIONS.get(name, name).upper()}")
        var = Variable(f"gl_{name}", Mode.SYSTEM, type_, slot=Slot(location))
        self.scope.program.shader.variables.append(var)
        self._variables[name] = var
        return var

    def word(self) -> Instr:
        """A safe 32-bit scalar."""
        if self._has_variables and self._stage == Stage.VERTEX and self.choices.chance(0.15):
            return self.load("instance_index")
        return self.load(self.choices.pick(self._words))

    def varying_float(self) -> Instr | None:
        if not self._floats:
            return None
        return self.scope.add(self.load(self.choices.pick(self._floats)), risky=True)

    def add(self) -> None:
        if self._stage == Stage.FRAGMENT and self.choices.chance(0.2):
            self.scope.add(self.load("front_face"))
        elif not (self.choices.chance(0.4) and self.varying_float()):
            self.scope.add(self.word())
