"""Passes that emulate fixed-function state. Each changes a shader's meaning, by its `effect`."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Expression, Helper, call, options
from ..model.parameters import Number, Parameter
from ..model.pass_spec import Footprint, PassSpec
from .declaring import FRAGMENTS, GRAPHICS, INLINED, declare

_BEFORE_THE_RASTERISER = frozenset({"VERTEX", "TESS_EVAL", "GEOMETRY"})
_PLAIN_ACCESSES = INLINED | Trait.COPIES | Trait.INDEXED_COMPONENTS | Trait.SYSTEM_VARIABLES


def _emulating(
    name: str,
    stages: frozenset[str],
    *calls: Expression,
    rejects: Trait = Trait.NONE,
    **takes: Parameter,
) -> PassSpec:
    return declare(
        f"lower_{name}",
        "stages",
        *calls,
        takes=takes,
        rejects=_PLAIN_ACCESSES | rejects,
        footprint=Footprint.FLOAT_CODE | Footprint.INTEGER_CODE,
        stages=stages,
        effect=name,
        rewrites_floats=True,
        was_void=True,
    )


PASSES: Final = (
    _emulating("clip_halfz", _BEFORE_THE_RASTERISER, rejects=Trait.LOWERED_IO),
    _emulating(
        "point_size",
        _BEFORE_THE_RASTERISER,
        call(Helper("clamp_point_size"), Arg("min"), Arg("max")),
        min=Number((1, 0, 2)),
        max=Number((64, 2)),
    ),
    _emulating("clamp_color_outputs", GRAPHICS - {"TESS_CTRL"}, rejects=Trait.IO_VARIABLES),
    _emulating("fragcoord_wtrans", FRAGMENTS),
    _emulating("frag_coord_to_pixel_coord", FRAGMENTS),
    _emulating(
        "patch_vertices",
        frozenset({"TESS_CTRL", "TESS_EVAL"}),
        call("nir_lower_patch_vertices", Arg("static_count"), 0),
        static_count=Number((4, 1, 3)),
    ),
    _emulating(
        "single_sampled",
        FRAGMENTS,
        call(
            "nir_lower_single_sampled",
            options("nir_lower_single_sampled_options", lower_sample_mask_in=True),
        ),
        call("nir_lower_single_sampled"),
    ),
)

_UNSTATED = {
    "it reads state of the device or the API, for which a case has no place": (
        "lower_alpha_test lower_alpha_to_coverage lower_bitmap lower_blend lower_clip_fs "
        "lower_clip_gs lower_clip_vs lower_drawpixels lower_fb_read lower_input_attachments "
        "lower_multiview lower_pntc_ytransform lower_point_smooth lower_poly_line_smooth "
        "lower_tex_shadow lower_viewport_transform lower_wpos_center lower_wpos_ytransform"
    ),
    "it changes what the stages around it, or the rasteriser, must do": (
        "lower_alpha_to_one lower_clip_disable lower_default_point_size lower_flatshade "
        "lower_fragcolor lower_passthrough_edgeflags lower_sample_shading lower_texcoord_replace "
        "lower_texcoord_replace_late lower_two_sided_color lower_view_index_to_device_index "
        "opt_clip_cull_const opt_fragdepth remove_outputs remove_tex_shadow "
        "merge_clip_cull_distance_vars separate_merged_clip_cull_io lower_mediump_io"
    ),
}
UNSTATED_EFFECTS: Final = {name: why for why, names in _UNSTATED.items() for name in names.split()}
"""The passes that change a shader's meaning in a way that no effect states, each with why not."""


def reason_not_to_blame(name: str) -> str | None:
    why = UNSTATED_EFFECTS.get(name.removeprefix("nir_"))
    return why and f"the pass is meant to change them: {why}"
