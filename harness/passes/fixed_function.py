"""Passes that emulate fixed-function state. Each changes a shader's meaning, by its `effect`."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Expression, Helper, When, call, options
from ..model.parameters import Argument, Number, OneOf, Parameter
from ..model.pass_spec import Footprint, PassSpec
from .declaring import FRAGMENTS, GRAPHICS, INLINED, declare

_BEFORE_THE_RASTERISER = frozenset({"VERTEX", "TESS_EVAL", "GEOMETRY"})
_PLAIN_ACCESSES = INLINED | Trait.COPIES | Trait.INDEXED_COMPONENTS | Trait.SYSTEM_VARIABLES
_LAST_OF_VERTICES = frozenset({"VERTEX", "TESS_EVAL"})
_PLANES = Number((0x3, 0x1, 0xF, 0x15, 0xFF, 0x92))
_INLINED = ("primitive_id", "draw_id", "view_index")
_ADDS_OUTPUTS = Footprint.VARIABLES | Footprint.DEREF_ACCESSES | Footprint.NEW_INTERFACE


def _on_gathered_outputs(c_call: Expression) -> Expression:
    return When(call(Helper("gather_outputs")), c_call, False)


def _clipping(stage: str, *arguments: Expression) -> Expression:
    lowering = call(f"nir_lower_clip_{stage}", Arg("ucp_enables"), *arguments, True, None)
    return _on_gathered_outputs(call(Helper("fix_clip_planes"), lowering))


def _emulating(
    name: str,
    stages: frozenset[str],
    *calls: Expression,
    rejects: Trait = Trait.NONE,
    footprint: Footprint = Footprint.PLAIN,
    runs_after: tuple[tuple[str, dict[str, Argument]], ...] = (),
    **takes: Parameter,
) -> PassSpec:
    return declare(
        f"lower_{name}",
        "stages",
        *calls,
        takes=takes,
        rejects=_PLAIN_ACCESSES | rejects,
        footprint=footprint | Footprint.FLOAT_CODE | Footprint.INTEGER_CODE,
        runs_after=runs_after,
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
    _emulating("wpos_center", FRAGMENTS),
    # It asserts that a position is stored as a whole.
    _emulating("viewport_transform", _BEFORE_THE_RASTERISER, rejects=Trait.LOWERED_IO),
    _emulating("alpha_to_one", FRAGMENTS, rejects=Trait.IO_VARIABLES),
    _emulating(
        "default_point_size",
        _LAST_OF_VERTICES,
        _on_gathered_outputs(call("nir_lower_default_point_size")),
        rejects=Trait.IO_VARIABLES,
        footprint=Footprint.NEW_INTERFACE,
    ),
    _emulating(
        "fragcolor",
        FRAGMENTS,
        rejects=Trait.LOWERED_IO,
        footprint=_ADDS_OUTPUTS,
        max_draw_buffers=Number((2, 1, 8), closed=True),
    ),
    _emulating(
        "clip_vs",
        _LAST_OF_VERTICES,
        _clipping("vs", False),
        # It asserts that each component of the position is stored once.
        runs_after=(("lower_io_vars_to_temporaries", {}), ("lower_io_passes", {})),
        footprint=_ADDS_OUTPUTS,
        ucp_enables=_PLANES,
    ),
    _emulating(
        "clip_gs",
        frozenset({"GEOMETRY"}),
        _clipping("gs"),
        footprint=_ADDS_OUTPUTS,
        ucp_enables=_PLANES,
    ),
    _emulating(
        "clip_fs",
        FRAGMENTS,
        call("nir_lower_clip_fs", Arg("ucp_enables"), True, True),
        rejects=Trait.IO_VARIABLES,
        footprint=Footprint.NEW_INTERFACE,
        ucp_enables=_PLANES,
    ),
    declare(
        "inline_sysval",
        "stages",
        takes={
            "op": OneOf(
                {name: f"nir_intrinsic_load_{name}" for name in _INLINED},
                frozenset(_INLINED[:1]),
                "nir_intrinsic_op",
            ),
            "imm": Number((3, 0, 70000)),
        },
        stages=GRAPHICS,
        effect="sysval",
    ),
    declare(
        "inline_uniforms",
        "bytes",
        call(Helper("inline_first_words"), Arg("words"), Arg("value")),
        takes={"words": Number((0x5B, 0x1, 0xFF6)), "value": Number((3, 0, 0x3F800000))},
        effect="uniforms",
    ),
)

_UNSTATED = {
    "it reads state of the device or the API, for which a case has no place": (
        "lower_alpha_test lower_alpha_to_coverage lower_bitmap lower_blend lower_drawpixels "
        "lower_fb_read lower_input_attachments lower_multiview lower_pntc_ytransform "
        "lower_point_smooth lower_poly_line_smooth lower_tex_shadow lower_wpos_ytransform"
    ),
    "it changes what the stages around it, or the rasteriser, must do": (
        "lower_clip_disable lower_flatshade lower_passthrough_edgeflags lower_sample_shading "
        "lower_texcoord_replace lower_texcoord_replace_late lower_two_sided_color "
        "lower_view_index_to_device_index opt_clip_cull_const opt_fragdepth remove_outputs "
        "remove_tex_shadow merge_clip_cull_distance_vars separate_merged_clip_cull_io "
        "lower_mediump_io"
    ),
}
UNSTATED_EFFECTS: Final = {name: why for why, names in _UNSTATED.items() for name in names.split()}
"""The passes that change a shader's meaning in a way that no effect states, each with why not."""


def reason_not_to_blame(name: str) -> str | None:
    why = UNSTATED_EFFECTS.get(name.removeprefix("nir_"))
    return why and f"the pass is meant to change them: {why}"
