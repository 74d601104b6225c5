"""Passes on atomics and subgroup operations, most of which rest on divergence analysis."""

from typing import Final

from ..model.c_call import (
    Arg,
    call,
    options,
)
from ..model.parameters import Number
from ..model.pass_spec import Footprint
from .declaring import DIVERGENT, declare

_SUBGROUPS = options(
    "nir_lower_subgroups_options",
    subgroup_size=32,
    ballot_bit_size=32,
    ballot_components=Arg("ballot_components"),
)

PASSES: Final = (
    declare(
        "opt_intrinsics",
        "atomics",
        enabled_by=("has_atomic_isub", "has_atomic_load_store", "optimize_quad_vote_to_reduce"),
        footprint=Footprint.INTEGER_CODE,
        is_repeated=True,
    ),
    declare("opt_non_uniform_access", "bindings", rejects=DIVERGENT),
    declare(
        "opt_uniform_atomics",
        "subgroups",
        call("nir_opt_uniform_atomics", False),
        rejects=DIVERGENT,
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare(
        "opt_uniform_subgroup",
        "subgroups",
        call("nir_opt_uniform_subgroup", _SUBGROUPS),
        takes={"ballot_components": Number((1, 4), closed=True)},
        # The first promises subgroups of one invocation. The second brings AMD's intrinsics.
        undrawn=("lower_vote_trivial", "lower_ballot_bit_count_to_mbcnt_amd"),
        rejects=DIVERGENT,
        footprint=Footprint.INTEGER_CODE,
    ),
)
