"""Code that a linker may move from one stage to the other."""

from ...ir.flags import Mode
from ...ir.nodes import Instr, Variable
from ...ir.stages import Stage
from ...ir.types import Array, Field, Struct, Vector
from ..scope import Scope
from ..statements.formulas import Formulas
from .access import Leaf, Side, leaves_of
from .system_values import SystemValues

_UNIFORMS = Struct(
    "Uniforms",
    (Field("scale", Vector("float", 4), 0), Field("table", Array(Vector("float"), 2, 16), 16)),
    interface=True,
)
_LOOSE_UNIFORMS = Struct(
    "Loose", (Field("scale", Vector("float", 4)), Field("table", Array(Vector("float"), 2)))
)
"""As OpenGL has them, in no buffer."""
_LOOSE_SHARE = 0.08
"""Small, as only the interpreter can run those."""
_ORDERS_OF_CORNERS = ((0, 1, 2), (0, 1, 2), (2, 0, 1), (1, 0, 2))


class Crossings:
    """Makes expressions of uniforms, and of inputs that nothing else reads."""

    def __init__(
        self, scope: Scope, inputs: Side, formulas: Formulas, system_values: SystemValues
    ) -> None:
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self.inputs, self.formulas, self.system_values = inputs, formulas, system_values
        self._block: Variable | None = None

    def _uniform(self) -> Instr:
        builder, program = self.builder, self.scope.program
        if not (self._block or program.limits.is_for_spirv) and self.choices.chance(_LOOSE_SHARE):
            self._block = Variable(program.name("u"), Mode.UNIFORM, _LOOSE_UNIFORMS)
            program.shader.variables.append(self._block)
        elif not self._block:
            shader = program.shader
            self._block = Variable(program.name("u"), Mode.UBO, _UNIFORMS, binding=shader.num_ubos)
            shader.variables.append(self._block)
            shader.num_ubos += 1
        field = self.choices.choose(2)
        deref = builder.deref_struct(builder.deref_var(self._block), field)
        if field:
            deref = builder.deref_array(deref, self.scope.constant(self.choices.choose(2)))
        value = builder.intrinsic("load_deref", deref, width=1 if field else 4)
        return value if field else builder.swizzle(value, self.choices.choose(4))

    def _convergent(self) -> Instr:
        return self._uniform() if self.choices.chance(0.4) else self.scope.any_constant(32, 1, "o")

    def _op(self, name: str, *operands: Instr) -> Instr:
        """Mostly with no flags, as those keep it where it is."""
        if self.choices.chance(0.1):
            return self.formulas.op(name, *operands)
        return self.builder.alu(name, *operands)

    def of_uniforms(self) -> Instr:
        value = self._uniform()
        for _ in range(self.choices.choose(3)):
            value = self._op(self.choices.pick(("fmul", "fadd", "fmax")), value, self._convergent())
        return self.scope.use(self.scope.add(value, risky=True))

    def of_inputs(self) -> Instr | None:
        """It takes one of the stage's inputs for itself."""
        plan, choices = self.inputs.plan, self.choices
        floats = [v for v in plan.inputs if next(leaves_of(v)).type.base == "float"]
        if not floats:
            return None
        plan.inputs.remove(varying := choices.pick(floats))
        leaves = list(leaves_of(varying))[:2]
        if self.inputs.has_vertices(varying):
            terms = [term for leaf in leaves for term in self._of_vertices(leaf)]
        else:
            terms = [term for leaf in leaves for term in self._lanes(self.inputs.load(leaf, None))]
        value = terms.pop()
        for _ in range(choices.between(1, 3)):
            other = terms.pop() if terms and choices.chance(0.7) else self._convergent()
            value = self._combined(value, other)
        return self.scope.add(value, risky=True)

    def _combined(self, value: Instr, other: Instr) -> Instr:
        name = self.choices.weighted(
            {"fadd": 4, "fsub": 1, "fmul": 3, "ffma": 3, "flrp": 1, "fneg": 1, "fdiv": 1, "fmax": 1}
        )
        if name == "fneg":
            return self._op(name, value)
        if name in ("fmul", "fdiv") and self.choices.chance(0.7):
            other = self._convergent()
        operands = {
            "ffma": (value, self._convergent(), other),
            "flrp": (value, other, self._convergent()),
        }
        return self._op(name, *operands.get(name, (value, other)))

    def _lanes(self, value: Instr) -> list[Instr]:
        return [self.builder.swizzle(value, lane) for lane in range(value.width)]

    def _of_vertices(self, leaf: Leaf) -> list[Instr]:
        """An evaluation shader interpolates by hand."""
        scope, choices, plan = self.scope, self.choices, self.inputs.plan
        if plan.stage != Stage.TESS_EVAL or choices.chance(0.2):
            vertex = scope.constant(choices.choose(plan.vertices))
            return self._lanes(self.inputs.load(leaf, vertex))
        coordinate = self._lanes(self.system_values.load("tess_coord"))
        shares = [coordinate[n] for n in choices.pick(_ORDERS_OF_CORNERS)]
        corners = (self._lanes(self.inputs.load(leaf, scope.constant(n))) for n in range(3))
        is_fused, terms = choices.chance(0.5), []
        for first, *others in zip(*corners, strict=False):
            total = self._op("fmul", first, shares[0])
            for corner, share in zip(others, shares[1:], strict=True):
                if is_fused:
                    total = self._op("ffma", corner, share, total)
                else:
                    total = self._op("fadd", total, self._op("fmul", corner, share))
            terms.append(total)
        return terms
