"""Passes that turn one texture op into others. Only graphics stages have a sampler to judge by."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, call, options
from ..model.parameters import Number, Parameter, Switch
from ..model.pass_spec import Footprint
from .declaring import CONSTRUCTS, GRAPHICS, declare, lowers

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
    "lower_tg4_shadow_to_16bit": Switch(),
}
PLANES: Final = {
    "y_uv": "0x 1x 1y", "y_vu": "0x 1y 1x", "y_u_v": "0x 1x 2x",
    "yx_xuxv": "0x 1y 1w", "yx_xvxu": "0x 1w 1y", "xy_uxvx": "0y 1x 1z", "xy_vxux": "0y 1z 1x",
    "ayuv": "0z 0y 0x 0w", "xyuv": "0z 0y 0x", "yuv": "0x 0y 0z",
    "yu_yv": "0y 0z 0x", "yv_yu": "0z 0y 0x", "y41x": "0y 0x 0z 0w",
}  # fmt: skip
"""For each layout of a video frame: the plane and the channel of Y, U, V and any alpha."""
_VIDEO = (0b010000, 0b100000)
_EFFECTS: dict[str, Parameter] = {
    **dict.fromkeys(("saturate_s", "saturate_t", "saturate_r"), Number((0, 0, 1, 3))),
    **dict.fromkeys(("lower_srgb", "swizzle_result"), Number((0, 0, 0, 1, 3))),
    **dict.fromkeys(("lower_txs_cube_array", "lower_tg4_broadcom_swizzle"), Switch()),
    "lower_sampler_lod_bias": Switch(),
    **{f"lower_{layout}_external": Number((0,) * 12 + _VIDEO) for layout in PLANES},
    "bt709_external": Number((0, _VIDEO[0])),
    "bt2020_external": Number((0, _VIDEO[1])),
    "yuv_full_range_external": Number((0, *_VIDEO)),
    **dict.fromkeys(("lower_sx10_external", "lower_sx12_external"), Number((0, 0, *_VIDEO))),
}
"""The masks go by how the generator numbers its textures and samplers, as a driver's would."""
SWIZZLES: Final = tuple(f"swizzle_{axis}" for axis in "xyzw")
"""For the first two textures. Each names a channel, or is 4 for zero or 5 for one."""
_TABLES: dict[str, Parameter] = {
    **dict.fromkeys(SWIZZLES, Number((0, 1, 2, 3, 3, 2, 1, 4, 5), closed=True)),
    "scale_factor": Number((0, 0, 4)),
}
_TABLE_FIELDS = {
    **{f"swizzles[{t}][{n}]": Arg(name) for t in range(2) for n, name in enumerate(SWIZZLES)},
    **{f"scale_factors[{mask.bit_length() - 1}]": Arg("scale_factor") for mask in _VIDEO},
}
_OF_DEVICE_STATE = ("lower_tex_packing_cb", "lower_to_fragment_fetch_amd")
"""Each makes up for what a device does, in a way that no effect states."""
_ANY_CODE = Footprint.FLOAT_CODE | Footprint.INTEGER_CODE | Footprint.DUPLICATES

PASSES: Final = (
    declare(
        "lower_tex",
        "sampling",
        call(
            "nir_lower_tex",
            options(
                "nir_lower_tex_options", **{n: Arg(n) for n in _OPTIONS | _EFFECTS} | _TABLE_FIELDS
            ),
        ),
        takes=_OPTIONS | _EFFECTS | _TABLES,
        contracts=lowers("textures"),
        effect="tex",
        effect_parameters=frozenset(_EFFECTS),
        undrawn=_OF_DEVICE_STATE,
        rejects=CONSTRUCTS,
        stages=GRAPHICS,
        rewrites_floats=True,
        footprint=_ANY_CODE,
    ),
    declare(
        "lower_samplers",
        "sampling",
        stages=GRAPHICS,
        removes=Trait.SAMPLER_VARIABLES,
        contracts=lowers("samplers"),
        footprint=Footprint.INTEGER_CODE,
    ),
    declare(
        "normalize_cubemap_coords",
        "sampling",
        stages=GRAPHICS,
        rewrites_floats=True,
        footprint=_ANY_CODE,
    ),
)
