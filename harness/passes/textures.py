"""Passes that turn one texture op into others. Only graphics stages have a sampler to judge by."""

from typing import Final

from ..model.c_call import Arg, call, options
from ..model.parameters import Number, Parameter, Switch
from ..model.pass_spec import Footprint
from .declaring import CONSTRUCTS, GRAPHICS, declare

_EVERY_DIM = 0xFFFFFFFF
_SWITCHES = (
    "lower_txp_array lower_txf_offset lower_rect_offset lower_rect lower_1d lower_1d_shadow "
    "lower_txd_cube_map lower_txd_3d lower_txd_array lower_txd_shadow lower_txd "
    "lower_txb_shadow_clamp lower_txs_lod lower_tg4_offsets lower_invalid_implicit_lod "
    "lower_index_to_offset"
)
_OPTIONS: dict[str, Parameter] = {
    "lower_txp": Number((_EVERY_DIM, 0, 0b10, 0b10101)),
    **dict.fromkeys(_SWITCHES.split(), Switch(True)),
}
_EFFECTS: dict[str, Parameter] = {
    **dict.fromkeys(("saturate_s", "saturate_t", "saturate_r", "lower_srgb"), Number((0, 0, 1, 3))),
    **dict.fromkeys(("lower_txs_cube_array", "lower_tg4_broadcom_swizzle"), Switch()),
}
"""The masks leave out the generator's cube samplers and integer textures, as drivers do."""
_PLANES = "y_uv y_vu y_u_v yx_xuxv yx_xvxu xy_uxvx xy_vxux ayuv xyuv yuv yu_yv yv_yu y41x sx10 sx12"
_STATE = (
    "bt709_external bt2020_external yuv_full_range_external swizzle_result swizzles scale_factors "
    "lower_tex_packing_cb lower_to_fragment_fetch_amd lower_sampler_lod_bias "
    "lower_tg4_shadow_to_16bit"
)
_OF_DEVICE_STATE = (*(f"lower_{planes}_external" for planes in _PLANES.split()), *_STATE.split())
"""Each makes up for what a device or a sampler does, in a way that no effect states."""
_ANY_CODE = Footprint.FLOAT_CODE | Footprint.INTEGER_CODE | Footprint.DUPLICATES

PASSES: Final = (
    declare(
        "lower_tex",
        "sampling",
        call(
            "nir_lower_tex",
            options("nir_lower_tex_options", **{n: Arg(n) for n in _OPTIONS | _EFFECTS}),
        ),
        takes=_OPTIONS | _EFFECTS,
        effect="tex",
        effect_parameters=frozenset(_EFFECTS),
        undrawn=_OF_DEVICE_STATE,
        rejects=CONSTRUCTS,
        stages=GRAPHICS,
        rewrites_floats=True,
        footprint=_ANY_CODE,
    ),
    declare(
        "normalize_cubemap_coords",
        "sampling",
        stages=GRAPHICS,
        rewrites_floats=True,
        footprint=_ANY_CODE,
    ),
)
