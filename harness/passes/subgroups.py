"""Passes on atomics and subgroup operations, most of which rest on divergence analysis."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Expression, Helper, Options, When, call, options
from ..model.parameters import Flags, Number, Parameter, Switch
from ..model.pass_spec import Footprint
from .declaring import DIVERGENT, declare, lowers

_BALLOT = Arg("ballot_bit_size"), Arg("ballot_components")
_SIZES: dict[str, Expression] = {
    "subgroup_size": When(Arg("knows_size"), call(Helper("subgroup_size_of")), 0),
    "ballot_bit_size": Arg("ballot_bit_size"),
    "ballot_components": call(Helper("ballot_words"), *_BALLOT),
}
_SIZE_PARAMETERS: dict[str, Parameter] = {
    "ballot_components": Number((1, 4, 1, 2), closed=True),
    "ballot_bit_size": Number((32, 64), closed=True),
    "knows_size": Switch(True),
}
_VENDORS = (
    "lower_vote_trivial", "lower_ballot_bit_count_to_mbcnt_amd", "lower_shuffle_to_swizzle_amd",
    "lower_read_invocation_to_cond",
)  # fmt: skip
"""The first promises subgroups of one invocation. The others bring a vendor's intrinsics."""
_IN_ONE_WORD = call(Helper("has_one_ballot_word"), *_BALLOT)
_DEPENDENT: dict[str, Expression] = {
    # It asserts as much.
    "lower_boolean_shuffle": When(
        _IN_ONE_WORD, When(Arg("knows_size"), Arg("lower_boolean_shuffle"), False), False
    ),
    # With both, a broadcast would be lowered to broadcasts for ever.
    "lower_quad_broadcast_dynamic_to_const": When(
        Arg("lower_quad"), False, Arg("lower_quad_broadcast_dynamic_to_const")
    ),
    "lower_quad": Arg("lower_quad"),
    # Its reductions are of scalars, as it asserts of the boolean ones.
    **{
        name: When(Arg("lower_to_scalar"), Arg(name), False)
        for name in ("lower_reduce", "lower_boolean_reduce")
    },
    "lower_to_scalar": Arg("lower_to_scalar"),
}
_NON_UNIFORM = Flags.of(
    "nir_lower_non_uniform_{}", "ubo_access ssbo_access texture_access image_access get_ssbo_size"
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
        call("nir_opt_uniform_subgroup", Options("nir_lower_subgroups_options", _SIZES)),
        takes=_SIZE_PARAMETERS,
        undrawn=_VENDORS,
        rejects=DIVERGENT,
        adds=Trait.SHORT_BALLOTS,
        rewrites_floats=True,
        footprint=Footprint.INTEGER_CODE | Footprint.FLOAT_CODE,
    ),
    declare(
        "lower_subgroups",
        "subgroups",
        call("nir_lower_subgroups", Options("nir_lower_subgroups_options", _SIZES | _DEPENDENT)),
        takes=_SIZE_PARAMETERS | dict.fromkeys(_DEPENDENT, Switch()),
        undrawn=_VENDORS,
        # It asserts that a ballot has either that shape or the device's.
        rejects=Trait.SHORT_BALLOTS,
        adds=Trait.SHORT_BALLOTS,
        rewrites_floats=True,
        contracts=lowers("subgroup_operations"),
        footprint=Footprint.BRANCHES | Footprint.VARIABLES | Footprint.INTEGER_CODE,
    ),
    declare(
        "lower_non_uniform_access",
        "bindings",
        call(
            "nir_lower_non_uniform_access",
            options("nir_lower_non_uniform_access_options", types=Arg("types")),
        ),
        takes={"types": _NON_UNIFORM},
        # Each would have it leave a handle, or a part of one, as it is.
        undrawn=("callback", "tex_src_callback"),
        contracts=lowers("non_uniform_accesses"),
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
)
