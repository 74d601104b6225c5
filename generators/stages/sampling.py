"""Texture ops of every kind that the reference sampler has, on textures that keep their shape."""

from collections.abc import Callable

from ...ir.flags import Mode
from ...ir.nodes import Instr, Variable
from ...ir.stages import Stage
from ...ir.textures import COUNTS, TEX_DEREFS, TEX_DIMS, TexParams
from ...ir.traits import Trait
from ...ir.types import Array, Opaque
from ..scope import Scope
from .header import StagePlan

_DIMS = {"2D": 10, "1D": 3, "3D": 3, "Cube": 4, "Rect": 3, "2D-MSAA": 1, "Buf": 1}
_LAYERED = ("1D", "2D", "Cube", "2D-MSAA")
_OPS = {
    "1D": "tex txb txl txd txd txf txs lod query_levels",
    "2D": "tex tex txb txl txd txd txf txs tg4 tg4 lod query_levels",
    "3D": "tex txb txl txd txd txf txs lod",
    "Cube": "tex txb txl txd txd txs txs tg4",
    "Rect": "tex tex txd txf txs tg4",
    "2D-MSAA": "txf_ms txf_ms txs texture_samples",
    "Buf": "txf txs",
}
_TYPE_NAMES = {"Rect": "2DRect", "Buf": "Buffer", "2D-MSAA": "2DMS"}
_WITH_LEVELS = ("1D", "2D", "3D", "Cube")


class Sampling:
    """Adds texture ops to one stage. Textures come in pairs of one shape.

    Only the second pair may hold integers, and the third is of video frames. Only those and cubes
    use the second pair of samplers.
    """

    def __init__(self, scope: Scope, plan: StagePlan, ordinary_float: Callable[[int], Instr]):
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self._float, self._has_quads = ordinary_float, plan.has_quads
        self._is_fragment = plan.stage == Stage.FRAGMENT
        self._shapes = (program := scope.program).texture_shapes
        self._has_variables = program.wants(Trait.SAMPLER_VARIABLES) or (
            program.allows(Trait.SAMPLER_VARIABLES) and self.choices.chance(0.1)
        )
        self._is_plain = program.limits.is_for_spirv
        self._variables: dict[int, Variable] = {}

    def _params(self) -> TexParams:
        choices = self.choices
        if len(self._shapes) <= (pair := choices.choose(2)):
            dim = choices.weighted(_DIMS)
            dim = "2D" if self._is_plain and dim not in _WITH_LEVELS else dim
            self._shapes.append((dim, dim in _LAYERED and choices.chance(0.3)))
        pair = min(pair, len(self._shapes) - 1)
        dim, is_array = self._shapes[pair]
        params = TexParams(choices.pick(_OPS[dim].split()), dim=dim, is_array=is_array)
        is_at_level_zero = params.op == "tex" and not (self._is_fragment or self._is_plain)
        if params.has_implicit_derivative and not (self._has_quads or is_at_level_zero):
            params = params._replace(op="txl" if dim in _WITH_LEVELS else "txd")
        return params._replace(
            texture=2 * pair + choices.choose(2),
            sampler=(choices.choose(2) + 2 * (dim == "Cube")) * params.uses_sampler,
            component=choices.choose(4) * (params.op == "tg4"),
        )

    def _add_op(self, params: TexParams, width: int, sources: dict[str, Instr]) -> Instr:
        """With variables, each pair of textures is an array of combined samplers."""
        if not self._has_variables or (params.dest_type != "float32" and params.op not in COUNTS):
            return self.builder.tex(params, width, **sources)
        pair, element = divmod(params.texture, 2)
        whole = self.builder.deref_var(self._variable(pair, params))
        index = sources.pop("texture_offset", None) or self.scope.constant(element)
        deref = self.builder.deref_array(whole, index)
        sources.pop("sampler_offset", None)
        sources |= dict.fromkeys(TEX_DEREFS[: 1 + params.uses_sampler], deref)
        is_non_uniform = params.uses_sampler and params.texture_non_uniform
        params = params._replace(texture=0, sampler=0, sampler_non_uniform=is_non_uniform)
        return self.builder.tex(params, width, **sources)

    def _variable(self, pair: int, params: TexParams) -> Variable:
        if pair not in self._variables:
            program = self.scope.program
            name = f"sampler{_TYPE_NAMES.get(params.dim, params.dim)}{'Array' * params.is_array}"
            var = Variable(
                program.name("s"), Mode.UNIFORM, Array(Opaque(name), 2), binding=2 * pair
            )
            program.shader.variables.append(var)
            self._variables[pair] = var
        return self._variables[pair]

    def _rarely(self, share: float) -> bool:
        """For what is not written as SPIR-V."""
        return not self._is_plain and self.choices.chance(share)

    def _small(self, width: int, low: int, high: int) -> Instr:
        return self.builder.const(32, *(self.choices.between(low, high) for _ in range(width)))

    def _external(self) -> None:
        """A video frame, which is only ever sampled plainly."""
        params = TexParams("tex", dim="External", texture=4 + self.choices.choose(2), sampler=2)
        self.scope.add(self.builder.tex(params, 4, coord=self._float(2)), risky=True)

    def add(self) -> None:
        if (self._has_quads or not self._is_fragment) and self._rarely(0.08):
            self._external()
            return
        params, scope = self._params(), self.scope
        sources: dict[str, Instr] = {}
        if params.op in ("txs", "txf") and params.dim in _WITH_LEVELS:
            sources["lod"] = scope.below(2) if self.choices.chance(0.6) else scope.constant(0)
        if params.op in ("txs", "query_levels", "texture_samples"):
            sides = 2 if params.dim == "Cube" else TEX_DIMS[params.dim]
            width = sides + params.is_array if params.op == "txs" else 1
            scope.add(self._add_op(params._replace(dest_type="int32"), width, sources))
        elif params.op == "lod":
            coord = self._float(TEX_DIMS[params.dim])
            scope.add(self._add_op(params, 2, {"coord": coord}), risky=True)
        else:
            self._texel(params, sources)

    def _texel(self, params: TexParams, sources: dict[str, Instr]) -> None:
        choices, scope, axes = self.choices, self.scope, TEX_DIMS[params.dim]
        width = params.source_width("coord")
        if params.uses_sampler:
            sources |= {"coord": (coord := self._float(width)), **self._filtering(params, coord)}
        else:
            sources["coord"] = scope.value(32, width, safe=True)
        if params.op == "txf_ms":
            sources["ms_index"] = scope.below(4)
        if params.dim not in ("Cube", "Buf", "2D-MSAA") and choices.chance(0.35):
            if params.op == "tg4" and self._rarely(0.5):
                offsets = tuple(choices.between(-3, 3) for _ in range(8))
                params = params._replace(gather_offsets=offsets)
            else:
                sources["offset"] = self._small(axes, -3, 3)
        if params.texture % 2 == 0 and self._rarely(0.1):
            sources["texture_offset"], _ = scope.one_of_two_resources()
            params = params._replace(texture_non_uniform=True)
        if params.uses_sampler and params.sampler % 2 == 0 and self._rarely(0.08):
            sources["sampler_offset"], _ = scope.one_of_two_resources()
            params = params._replace(sampler_non_uniform=True)
        is_one = "comparator" in sources and params.op != "tg4"
        if "comparator" in sources:
            params = params._replace(component=0)
        elif params.texture > 1 and "texture_offset" not in sources and self._rarely(0.2):
            params = params._replace(dest_type=choices.pick(("uint32", "int32")))
        scope.add(self._add_op(params, 1 if is_one else 4, sources), risky=True)

    def _filtering(self, params: TexParams, coord: Instr) -> dict[str, Instr]:
        choices, op = self.choices, params.op
        sources: dict[str, Instr] = {}
        if op == "txd" and self._has_quads and choices.chance(0.4):
            place = self.builder.swizzle(coord, *range(TEX_DIMS[params.dim]))
            how = choices.pick(("", "_coarse", "_fine"))
            sources = {
                kind: self.builder.stage_intrinsic(kind + how, place, width=place.width)
                for kind in ("ddx", "ddy")
            }
        elif op == "txd" and choices.chance(0.15):
            steps = [choices.pick((0, 0, 0, 0, 1 << 31, 0x3E80_0000)) for _ in range(6)]
            axes = TEX_DIMS[params.dim]
            sources = {"ddx": self.builder.const(32, *steps[:axes])}
            sources["ddy"] = self.builder.const(32, *steps[-axes:])
        elif op == "txd":
            sources = {kind: self._float(TEX_DIMS[params.dim]) for kind in ("ddx", "ddy")}
        elif op in ("txl", "txb"):
            level = self.scope.any_constant(32, 1, "t") if choices.chance(0.3) else self._float(1)
            sources["lod" if op == "txl" else "bias"] = level
        has_derivatives = op == "txd" or (params.has_implicit_derivative and self._has_quads)
        if has_derivatives and params.dim in _WITH_LEVELS and self._rarely(0.2):
            sources["min_lod"] = self._float(1)
        if params.dim != "3D" and choices.chance(0.25):
            sources["comparator"] = self._float(1)
        if op != "tg4" and params.dim != "Cube" and self._rarely(0.2):
            sources["projector"] = self._float(1)
        return sources
