"""Writes texture ops. Each texture is one with its sampler, at the binding of its index."""

from typing import Final

from ...ir.flags import Mode
from ...ir.nodes import Const, Tex
from ...ir.textures import NO_GATHER_OFFSETS
from .assembly import NotExpressibleError
from .values import Values
from .variables import SETS

DIMS: Final = ("1D", "2D", "3D", "Cube")
_OPS = {
    "tex": "Sample{}ImplicitLod", "txb": "Sample{}ImplicitLod", "txl": "Sample{}ExplicitLod",
    "txd": "Sample{}ExplicitLod", "tg4": "{}Gather", "txf": "Fetch", "txs": "QuerySizeLod",
    "query_levels": "QueryLevels", "lod": "QueryLod",
}  # fmt: skip
_OPTIONAL = {"bias": "Bias", "lod": "Lod", "ddx": "Grad", "ddy": "", "offset": "ConstOffset"}
"""In the order that SPIR-V wants."""
_SOURCES = {"coord", "comparator", *_OPTIONAL}


class Textures:
    """Of one function."""

    def __init__(self, values: Values) -> None:
        self._values, self._assembly = values, values.assembly
        self._variables: dict[int, str] = {}

    def _handle(self, tex: Tex) -> str:
        assembly, params = self._assembly, tex.params
        texel = assembly.numeric("f", 32)
        image = assembly.declare(
            f"OpTypeImage {texel} {params.dim} 0 {int(params.is_array)} 0 1 Unknown"
        )
        both = assembly.declare(f"OpTypeSampledImage {image}")
        assembly.capabilities |= {"Sampled1D"} if params.dim == "1D" else set()
        assembly.capabilities |= (
            {"SampledCubeArray"} if (params.dim, params.is_array) == ("Cube", True) else set()
        )
        if params.texture not in self._variables:
            self._variables[params.texture] = name = assembly.variable("UniformConstant", both)
            assembly.decorate(
                name, f"DescriptorSet {SETS[Mode.UNIFORM]}", f"Binding {params.texture}"
            )
        handle = assembly.compute("Load", both, self._variables[params.texture])
        return handle if params.uses_sampler else assembly.compute("Image", image, handle)

    def write(self, tex: Tex) -> None:
        values, assembly, params = self._values, self._assembly, tex.params
        sources = dict(zip(tex.kinds, tex.srcs, strict=True))
        is_count = params.op in ("txs", "query_levels")
        if (
            params.op not in _OPS
            or params.dim not in DIMS
            or not sources.keys() <= _SOURCES
            or params.gather_offsets != NO_GATHER_OFFSETS
            or (params.uses_sampler and params.sampler != params.texture)
            or not (is_count or params.dest_type == "float32")
            or not isinstance(sources.get("offset", Const(32, 1, [], (0,))), Const)
        ):
            raise NotExpressibleError(f"such a {params.op}")

        def source(kind: str) -> str:
            return values.get(
                sources[kind], "f" if params.uses_sampler and kind != "offset" else "u"
            )

        operands = [
            self._handle(tex),
            *(source(kind) for kind in ("coord", "comparator") if kind in sources),
        ]
        if params.op == "tg4" and "comparator" not in sources:
            operands.append(assembly.word(params.component))
        if given := [kind for kind in _OPTIONAL if kind in sources]:
            mask = "|".join(filter(None, map(_OPTIONAL.get, given)))
            operands += [*[mask] * (params.op != "txs"), *map(source, given)]
        assembly.capabilities |= {"ImageQuery"} if "Query" in _OPS[params.op] else set()
        name, kind = (
            _OPS[params.op].format("Dref" * ("comparator" in sources)),
            "u" if is_count else "f",
        )
        values.define(
            tex, assembly.compute(f"Image{name}", values.type_of(tex, kind), *operands), kind
        )
