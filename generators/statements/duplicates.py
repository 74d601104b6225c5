"""Texture ops, and twins of earlier instructions that differ in one detail or in none."""

from ...ir.clone import clone_instr
from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Const, Instr, Intrinsic, Tex
from ...ir.opcodes import ALU_OPS
from ...ir.textures import TEX_DIMS, TexParams
from ...ir.types import VECTOR_WIDTHS
from ..scope import Scope
from .expressions import WRAPPING, is_risky

_SIBLINGS = {
    name: siblings
    for siblings in (("iadd", "isub"), ("ishr", "ushr"), ("ilt", "ult"), ("imin", "umin", "imax"))
    for name in siblings
}
_ANY_OPERANDS = (*WRAPPING, *_SIBLINGS, "iand", "ior", "ixor", "ieq", "ine", "bcsel")
_RECENT = 8


def texture(scope: Scope) -> None:
    choices = scope.choices
    op = choices.pick(("txl", "txf", "tg4", "txl"))
    dim = "2D" if op == "tg4" else choices.pick(("2D", "1D", "3D"))
    params = TexParams(
        op, dim=dim, is_array=dim != "3D" and choices.chance(0.2), texture=choices.choose(2)
    )
    params = params._replace(
        sampler=choices.choose(2) * params.uses_sampler, component=choices.choose(4) * (op == "tg4")
    )
    if choices.chance(0.15):
        params = params._replace(texture_non_uniform=True, sampler_non_uniform=params.uses_sampler)
    sources = {"coord": scope.value(32, params.source_width("coord"))}
    if op != "tg4":
        sources["lod"] = scope.value(32, constant=0.5)
    if choices.chance(0.4):
        sources["offset"] = _texel_offset(scope, dim)
    for kind in ("texture", "sampler")[: 1 + params.uses_sampler]:
        if choices.chance(0.08):
            sources[f"{kind}_offset"] = scope.constant(1)
        elif choices.chance(0.4 if scope.invocation else 0.08):
            sources[f"{kind}_offset"], is_non_uniform = scope.one_of_two_resources()
            if kind == "texture":
                params = params._replace(texture_non_uniform=is_non_uniform)
            else:
                params = params._replace(sampler_non_uniform=is_non_uniform)
    tex = scope.builder.tex(params, 4, **sources)
    scope.add(tex, risky=not scope.risky.isdisjoint(tex.srcs))


def _texel_offset(scope: Scope, dim: str) -> Const:
    return scope.builder.const(32, *(scope.choices.between(0, 3) - 1 for _ in range(TEX_DIMS[dim])))


class Duplicates:
    """Adds instructions that a pass must merge with earlier ones, or must tell apart."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.choices = scope.choices

    def near_duplicate(self) -> None:
        """The original may be in an arm that has ended, as long as its operands are in scope."""
        scope, choices = self.scope, self.choices
        earlier = [
            value
            for value in scope.history[-3 * _RECENT :]
            if (isinstance(value, Alu | Tex) or _is_plain_load(value))
            and all(map(scope.is_visible, value.srcs))
        ]
        if not earlier:
            return
        original = choices.pick(earlier[-_RECENT:])
        twin = clone_instr(original)
        if isinstance(twin, Alu):
            self._vary_alu(twin)
        elif isinstance(twin, Tex):
            self._vary_tex(twin)
        elif isinstance(twin, Intrinsic):
            self._vary_load(twin)
        scope.builder.add(twin)
        scope.add(twin, is_risky(twin) if isinstance(twin, Alu) else original in scope.risky)

    def _vary_alu(self, twin: Alu) -> None:
        choices, name = self.choices, twin.op.name
        change = choices.choose(6)
        if change == 1 and (twin.op.commutative or name in ("isub", "ilt", "ult", "ige", "uge")):
            twin.srcs[:2], twin.swizzles[:2] = twin.srcs[1::-1], twin.swizzles[1::-1]
        elif change == 2:
            twin.swizzles[0] = tuple(choices.choose(twin.srcs[0].width) for _ in twin.swizzles[0])
        elif change == 3 and name in WRAPPING:
            twin.flags ^= choices.pick((AluFlag.NO_UNSIGNED_WRAP, AluFlag.NO_SIGNED_WRAP))
        elif change == 5 and name in _ANY_OPERANDS and isinstance(last := twin.srcs[-1], Const):
            values, component = list(last.values), choices.choose(last.width)
            values[component] ^= 1 << choices.choose(last.bits)
            twin.srcs[-1] = self.scope.builder.const(last.bits, *values)
        elif change == 4 and name in _SIBLINGS:
            twin.op, twin.flags = ALU_OPS[choices.pick(_SIBLINGS[name])], 0

    def _vary_tex(self, twin: Tex) -> None:
        choices, params = self.choices, twin.params
        change = choices.choose(6)
        if change == 1 and (self.scope.program.is_compute or "texture_offset" not in twin.kinds):
            twin.params = params._replace(texture=params.texture ^ 1)
        elif change == 2 and params.uses_sampler:
            twin.params = params._replace(sampler=params.sampler ^ 1)
        elif change == 3 and params.op == "tg4" and "comparator" not in twin.kinds:
            twin.params = params._replace(component=choices.choose(4))
        elif change in (4, 5) and "offset" in twin.kinds:
            twin.srcs[twin.kinds.index("offset")] = _texel_offset(self.scope, params.dim)
        elif change == 5 and params.op == "tg4" and params.dim != "Cube":
            twin.params = params._replace(gather_offsets=tuple(choices.choose(3) for _ in range(8)))

    def _vary_load(self, twin: Intrinsic) -> None:
        """Another `base` reaches other bytes. Push constants have room for it, being read-only."""
        indices = twin.indices
        if twin.op.name == "load_push_constant" and self.choices.chance(0.5):
            indices["base"] += 16
            indices["align_offset"] = (indices["align_offset"] + 16) % indices["align_mul"]
        elif twin.op.result_width == 0 and "offset" in twin.op.sources and self.choices.chance(0.4):
            twin.width = self.choices.pick([n for n in VECTOR_WIDTHS if n <= twin.width])


def _is_plain_load(value: Instr) -> bool:
    return isinstance(value, Intrinsic) and value.op.action == "load"
