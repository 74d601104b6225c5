"""Passes that move, merge and delete instructions, and make none."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, When, call, options
from ..model.parameters import Flags, Number, Switch
from ..model.pass_spec import Footprint
from .declaring import CONSTRUCTS, LATE_FORMS, declare, qualifiers

_MOVABLE = Flags.of(
    "nir_move_{}",
    "const_undef alu copies comparisons load_ubo load_ssbo load_global load_image "
    "tex_sample tex_load query_image",
    c_type="nir_move_options",
)
_BY_DIVERGENCE = ("only_convergent", "only_divergent")
"""They bring in divergence analysis, which does not take all shaders that these passes do."""
_GROUPING = When(Arg("same_resource_only"), "nir_group_same_resource_only", "nir_group_all")

PASSES: Final = (
    declare(
        "opt_cse",
        "duplicates",
        accepts=LATE_FORMS,
        helper_files=("nir_instr_set.c",),
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare(
        "opt_dce",
        "default",
        # `NIR_INTRINSIC_CAN_ELIMINATE` lets any load go whose result is unused.
        contracts=qualifiers(removes_unused_loads=True),
        rejects=CONSTRUCTS,
        accepts=LATE_FORMS,
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare(
        "opt_copy_prop",
        "alu",
        aliases=("copy_prop",),
        accepts=LATE_FORMS,
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare("opt_licm", "loops", footprint=Footprint.ONLY_MOVES),
    declare(
        "opt_gcm",
        "control",
        takes={"value_number": Switch(True)},
        rejects=CONSTRUCTS,
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare(
        "opt_sink",
        "control",
        takes={"options": _MOVABLE},
        undrawn=_BY_DIVERGENCE,
        rejects=CONSTRUCTS,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare(
        "opt_move",
        "default",
        takes={"options": _MOVABLE},
        undrawn=_BY_DIVERGENCE,
        rejects=CONSTRUCTS,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare("opt_rematerialize_compares", "selects"),
    declare("opt_comparison_pre", "idioms", rewrites_floats=True, footprint=Footprint.INTEGER_CODE),
    declare(
        "opt_group_loads",
        "textures",
        call("nir_opt_group_loads", _GROUPING, Arg("max_distance")),
        call("nir_group_loads", _GROUPING, Arg("max_distance")),
        takes={"same_resource_only": Switch(), "max_distance": Number((200, 8))},
        was_void=True,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare(
        "move_vec_src_uses_to_dest",
        "lanes",
        takes={"skip_const_srcs": Switch()},
        footprint=Footprint.ONLY_MOVES,
    ),
    declare(
        "schedule",
        "default",
        call("nir_schedule", options("nir_schedule_options", threshold=Arg("threshold"))),
        takes={"threshold": Number((24, 4, 200))},
        declarations=('#include "nir_schedule.h"',),
        # It would have a driver add the dependencies of its own intrinsics.
        undrawn=("intrinsic_cb", "instr_delay_cb", "stages_with_shared_io_memory"),
        runs_after=(("convert_from_ssa", {}),),
        rejects=CONSTRUCTS | Trait.CALLS | Trait.COPIES | Trait.MEMCPYS,
        accepts=LATE_FORMS,
        was_void=True,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare(
        "convert_from_ssa",
        "control",
        # Its reg_for_ssa_def asserts that only phi webs are converted.
        call("nir_convert_from_ssa", True, False),
        call("nir_convert_from_ssa", True),
        rejects=CONSTRUCTS | Trait.POINTER_VALUES,
        adds=Trait.REGISTERS,
    ),
    declare(
        "sweep",
        "default",
        rejects=CONSTRUCTS,
        accepts=LATE_FORMS,
        was_void=True,
        cleans_up_after=("opt_cse", "opt_dce"),
        footprint=Footprint.ONLY_MOVES,
    ),
)
