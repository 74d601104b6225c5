"""The operations, sources and parameters of texture instructions."""

from typing import Final, NamedTuple

TEX_OPS: Final = (
    "tex", "txl", "txf", "txs", "tg4", "txd", "query_levels", "txb", "txf_ms", "lod",
    "texture_samples", "lod_bias",
)  # fmt: skip
TEX_SOURCES: Final = (
    "coord", "lod", "offset", "comparator", "texture_offset", "sampler_offset", "ddx", "ddy",
    "bias", "min_lod", "projector", "ms_index", "plane",
)  # fmt: skip
"""Those that the bridge carries. A dump may have any other."""
TEX_DEREFS: Final = ("texture_deref", "sampler_deref")
TEX_HANDLES: Final = ("texture_handle", "sampler_handle", "backend1", "backend2")
"""A driver's lowerings make these."""
COUNTS: Final = ("txs", "query_levels", "texture_samples")
"""These give from 1 to `LARGEST_COUNT`."""
LARGEST_COUNT: Final = 64
TEX_DIMS: Final = {
    "1D": 1, "2D-MSAA": 2, "2D": 2, "3D": 3, "Cube": 3, "Rect": 2, "Buf": 1, "External": 2,
}  # fmt: skip
"""How many coordinates each takes, besides an array's layer."""
NO_GATHER_OFFSETS: Final = (0, 1, 1, 1, 1, 0, 0, 0)
"""The usual footprint of a gather, which is how Mesa says that none is given."""


class TexParams(NamedTuple):
    """All of a texture op that is not a source."""

    op: str
    dest_type: str = "float32"
    dim: str = "2D"
    is_array: bool = False
    texture: int = 0
    sampler: int = 0
    component: int = 0
    """Which one `tg4` gathers."""
    gather_offsets: tuple[int, ...] = NO_GATHER_OFFSETS
    """The x and y of each of the four texels of `tg4`."""
    texture_non_uniform: bool = False
    sampler_non_uniform: bool = False
    others: tuple[str, ...] = ()
    """Any other parameters that a dump gives."""
    clamped: int = 0
    """A bit for each axis on which the sampler clamps. Only the effect of a pass sets it."""

    @property
    def uses_sampler(self) -> bool:
        return self.op not in ("txf", "txf_ms", *COUNTS)

    @property
    def has_implicit_derivative(self) -> bool:
        return self.op in ("tex", "txb", "lod")

    def source_width(self, kind: str) -> int:
        """0 where it is not known."""
        if self.op not in TEX_OPS or kind not in TEX_SOURCES or kind in ("ddx", "ddy"):
            return 0
        # A query of the level may leave the layer out.
        if (self.op, kind) == ("lod", "coord"):
            return 0
        axes = TEX_DIMS[self.dim]
        return {"coord": axes + self.is_array, "offset": axes}.get(kind, 1)
