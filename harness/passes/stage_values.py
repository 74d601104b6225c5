"""Passes on what a graphics stage has of its own: system values, discards, emitted vertices."""

from functools import partial
from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Equals, Helper, call, options
from ..model.parameters import Flags, Number, Switch
from ..model.pass_spec import Footprint
from .declaring import CONSTRUCTS, FRAGMENTS, GRAPHICS, INLINED, declare, lowers

_ANY_CODE = Footprint.BRANCHES | Footprint.VARIABLES | Footprint.INTEGER_CODE
_AS_VARYINGS = ("frag_coord", "front_face", "point_coord")
_COUNTERS = "per_stream count_primitives count_vertices_per_primitive"
_DISPATCH = (
    "has_base_global_invocation_id", "has_base_workgroup_id", "lower_workgroup_id_to_index",
    "shortcut_1d_workgroup_id",
)  # fmt: skip
_LOCAL_IDS = {
    "lower_cs_local_id_to_index": Equals(Arg("local_ids"), 1),
    "lower_local_invocation_index": Equals(Arg("local_ids"), 2),
}
"""With both, each would be lowered to the other for ever."""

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
        contracts=lowers("system_values"),
        footprint=Footprint.INTEGER_CODE,
    ),
    declare(
        "lower_compute_system_values",
        "dispatch",
        call(
            "nir_lower_compute_system_values",
            options(
                "nir_lower_compute_system_values_options",
                **{n: Arg(n) for n in _DISPATCH} | _LOCAL_IDS,
            ),
        ),
        takes={**dict.fromkeys(_DISPATCH, Switch()), "local_ids": Number((0, 1, 2), closed=True)},
        # Each needs a promise about the dispatch, for which a case has no place.
        undrawn=("num_workgroups", "shuffle_local_ids_for_quad_derivatives"),
        rejects=CONSTRUCTS,
        stages=frozenset({"COMPUTE"}),
        contracts=lowers("dispatch_values"),
        footprint=Footprint.INTEGER_CODE | Footprint.BRANCHES,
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
    _on_fragments("lower_is_helper_invocation", "stages", contracts=lowers("helper_tests")),
    _on_fragments(
        "lower_helper_writes",
        "atomics",
        takes={"lower_plain_stores": Switch(True)},
        contracts=lowers("unguarded_writes"),
    ),
    _on_fragments(
        "lower_discard_if",
        "stages",
        takes={
            "options": Flags.of(
                "nir_{}",
                "lower_demote_if_to_cf lower_terminate_if_to_cf move_terminate_out_of_loops",
            )
        },
        contracts=lowers("conditional_discards"),
    ),
    _on_fragments(
        "lower_terminate_to_demote", "stages", adds=Trait.HALTS, contracts=lowers("terminates")
    ),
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
        contracts=lowers("tess_coords"),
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
        contracts=lowers("uncounted_vertices"),
        footprint=_ANY_CODE | Footprint.DEREF_ACCESSES,
    ),
)
