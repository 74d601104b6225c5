"""Passes on what a graphics stage has of its own: system values, discards, emitted vertices."""

from functools import partial
from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Helper, call, options
from ..model.parameters import Flags, Switch
from ..model.pass_spec import Footprint
from .declaring import CONSTRUCTS, FRAGMENTS, GRAPHICS, INLINED, declare

_ANY_CODE = Footprint.BRANCHES | Footprint.VARIABLES | Footprint.INTEGER_CODE
_AS_VARYINGS = ("frag_coord", "front_face", "point_coord")
_COUNTERS = "per_stream count_primitives count_vertices_per_primitive"

_on_fragments = partial(
    declare,
    rejects=INLINED | Trait.SYSTEM_VARIABLES,
    stages=FRAGMENTS,
    footprint=_ANY_CODE | Footprint.DEREF_ACCESSES,
)

PASSES: Final = (
    declare(
        "lower_system_values",
        "stages",
        rejects=Trait.COPIES,
        removes=Trait.SYSTEM_VARIABLES,
        stages=GRAPHICS,
        footprint=Footprint.INTEGER_CODE,
    ),
    _on_fragments(
        "lower_sysvals_to_varyings",
        "stages",
        call(
            "nir_lower_sysvals_to_varyings",
            options("nir_lower_sysvals_to_varyings_options", **{n: Arg(n) for n in _AS_VARYINGS}),
        ),
        takes=dict.fromkeys(_AS_VARYINGS, Switch(True)),
        rejects=Trait.LOWERED_IO,
        adds=Trait.IO_VARIABLES,
    ),
    _on_fragments("lower_is_helper_invocation", "stages"),
    _on_fragments("lower_helper_writes", "atomics", takes={"lower_plain_stores": Switch(True)}),
    _on_fragments(
        "lower_discard_if",
        "stages",
        takes={
            "options": Flags.of(
                "nir_{}",
                "lower_demote_if_to_cf lower_terminate_if_to_cf move_terminate_out_of_loops",
            )
        },
    ),
    _on_fragments("lower_terminate_to_demote", "stages", adds=Trait.HALTS),
    _on_fragments("opt_move_discards_to_top", "stages", rejects=CONSTRUCTS),
    _on_fragments("opt_frag_coord_to_pixel_coord", "stages", rewrites_floats=True),
    _on_fragments(
        "opt_barycentric",
        "stages",
        takes={"lower_sample_to_pos": Switch()},
        rejects=INLINED | Trait.IO_VARIABLES | Trait.SYSTEM_VARIABLES,
        rewrites_floats=True,
    ),
    declare(
        "lower_tess_coord_z",
        "stages",
        call(Helper("lower_tess_coord_z")),
        rejects=Trait.SYSTEM_VARIABLES,
        stages=frozenset({"TESS_EVAL"}),
        rewrites_floats=True,
    ),
    declare(
        "lower_gs_intrinsics",
        "stages",
        takes={"options": Flags.of("nir_lower_gs_intrinsics_{}", _COUNTERS)},
        # The first changes the meaning, and the others of Mesa 25.0 need particular company.
        undrawn=("overwrite_incomplete", "always_end_primitive", "count_decomposed_primitives"),
        rejects=INLINED,
        stages=frozenset({"GEOMETRY"}),
        footprint=_ANY_CODE | Footprint.DEREF_ACCESSES,
    ),
)
