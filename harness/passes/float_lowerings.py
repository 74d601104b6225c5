"""Passes that lower float operations and conversions."""

from functools import partial
from typing import Final

from ..model.c_call import Arg, Helper, call, options
from ..model.parameters import Flags, Number, Switch
from ..model.pass_spec import Footprint
from .declaring import declare, lowers

_on_floats = partial(
    declare, rewrites_floats=True, footprint=Footprint.INTEGER_CODE | Footprint.FLOAT_CODE
)
_DOUBLES = Flags.of(
    "nir_lower_{}",
    "drcp dsqrt drsq dtrunc dfloor dceil dfract dround_even dmod dsub ddiv dminmax dsat",
    c_type="nir_lower_doubles_options",
)
_CASTS = Flags.of(
    "nir_lower_fp16_{}", "rtz rtne ru rd split_fp64", c_type="nir_lower_fp16_cast_options"
)
_BRANCHING = Footprint.INTEGER_CODE | Footprint.FLOAT_CODE | Footprint.BRANCHES

PASSES: Final = (
    _on_floats(
        "lower_flrp",
        "lerps",
        takes={"lowering_mask": Number((112, 32, 16, 64)), "always_precise": Switch()},
    ),
    _on_floats("lower_frexp", "roundings", contracts=lowers("fractions")),
    _on_floats(
        "lower_doubles",
        "roundings",
        call("nir_lower_doubles", None, Arg("options")),
        takes={"options": _DOUBLES},
        # It would call a library of functions, which the GLSL compiler makes.
        undrawn=("softfp64", "fp64_full_software"),
        contracts=lowers("doubles"),
        footprint=_BRANCHING,
    ),
    _on_floats("lower_fp16_casts", "halves", takes={"options": _CASTS}, footprint=_BRANCHING),
    _on_floats("scale_fdiv", "roundings"),
    _on_floats("normalize_sin_cos", "roundings", contracts=lowers("angles")),
    _on_floats(
        "split_conversions",
        "halves",
        call(
            "nir_split_conversions",
            options("nir_split_conversions_options", callback=Helper("size_between")),
        ),
        undrawn=("has_convert_alu_types",),
    ),
    _on_floats(
        "lower_convert_alu_types",
        "conversions",
        call("nir_lower_convert_alu_types", None),
        contracts=lowers("conversions"),
    ),
    _on_floats("lower_constant_convert_alu_types", "conversions"),
    _on_floats("opt_simplify_convert_alu_types", "conversions"),
)
