"""Analyses. Each runs like a pass that changes nothing, and whose helper asks it of every value."""

from collections.abc import Mapping
from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Expression, Helper, call
from ..model.parameters import Flags, Number, Parameter, Switch
from ..model.pass_spec import EVERY_STAGE, Footprint, PassSpec
from .declaring import CONSTRUCTS, DIVERGENT, declare

_DIVERGENCE = Flags.of(
    "nir_divergence_{}",
    "single_prim_per_subgroup single_patch_per_tcs_subgroup single_patch_per_tes_subgroup "
    "view_index_uniform multiple_workgroup_per_compute_subgroup uniform_load_tears "
    "ignore_undef_if_phi_srcs across_subgroups",
    on=False,
    c_type="nir_divergence_options",
)
_RANGES = "nir_range_analysis.c"


def _analysis(
    names: str,
    profile: str,
    file: str,
    helper: str,
    *arguments: Expression,
    rejects: Trait = Trait.NONE,
    stages: frozenset[str] = EVERY_STAGE,
    after: str = "",
    **takes: Parameter,
) -> PassSpec:
    """The first of `names` is its own."""
    name, *aliases = names.split()
    earlier: Mapping[str, Mapping[str, int]] = {after: {}} if after else {}
    return declare(
        name,
        profile,
        call(Helper(f"claim_{helper}"), *arguments),
        takes=takes,
        aliases=tuple(aliases),
        rejects=rejects,
        stages=stages,
        runs_after=tuple(earlier.items()),
        helper_files=(file,),
        footprint=Footprint.ONLY_MOVES,
        contracts={"facts": {}},
        is_costly=True,
        needs_peers="uniform" in helper,
    )


PASSES: Final = (
    _analysis(
        "unsigned_upper_bound", "bounds", _RANGES, "upper_bounds", Arg("backward"), 0,
        backward=Switch(),
    ),
    _analysis(
        "addition_might_overflow", "bounds", _RANGES, "upper_bounds", False, Arg("addend"),
        addend=Number((4, 1, 15, 0x7FFFFFFF, 0xFFFFFF00)),
    ),
    _analysis("analyze_fp_class range_analysis", "classes", _RANGES, "float_classes"),
    _analysis("def_bits_used", "fields", _RANGES, "bits_used"),
    _analysis("def_num_lsb_zero", "multiples", _RANGES, "low_zeros"),
    # It asserts that a constant shift is a scalar.
    _analysis(
        "mod_analysis", "multiples", "nir_mod_analysis.c", "remainders", Arg("is_signed"),
        after="lower_load_const_to_scalar", is_signed=Switch(),
    ),
    _analysis(
        "divergence_analysis", "divergence", "nir_divergence_analysis.c", "uniform_values",
        Arg("options"), False, rejects=DIVERGENT | Trait.CALLS, options=_DIVERGENCE,
    ),
    _analysis(
        "vertex_divergence_analysis", "stages", "nir_divergence_analysis.c", "uniform_values",
        0, True, rejects=DIVERGENT | Trait.CALLS, stages=frozenset({"VERTEX", "TESS_EVAL"}),
    ),
    _analysis("src_is_always_uniform", "divergence", "nir.c", "always_uniform"),
    _analysis(
        "loop_analyze loop_analyze_impl loop_analysis", "loops", "nir_loop_analyze.c",
        "trip_counts", rejects=CONSTRUCTS,
    ),
    _analysis("get_explicit_deref_align", "copies", "nir_lower_explicit_io.c", "alignments"),
    _analysis(
        "compare_derefs", "variables", "nir_deref.c", "aliasing", Arg("backward"), backward=Switch()
    ),
    # It reads only the first operand of a copy. It gets a clone, which a continue construct breaks.
    _analysis(
        "shader_gather_info", "stages", "nir_gather_info.c", "summaries",
        rejects=Trait.COPIES | CONSTRUCTS,
    ),
)  # fmt: skip
