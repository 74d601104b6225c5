"""The passes that run others, and so show those passes' defects as their own."""

from typing import Final

_CLEAN_UP = ("opt_algebraic", "opt_constant_folding", "opt_copy_prop", "opt_cse", "opt_dce")
_TO_SSA = ("lower_vars_to_ssa", "lower_var_copies")

RUNS: Final = {
    "lower_io_passes": (
        *_TO_SSA,
        "lower_io",
        "lower_io_indirect_loads",
        "lower_indirect_derefs_to_if_else_trees",
        "opt_constant_folding",
        "opt_undef",
        "recompute_io_bases",
    ),
    "lower_scratch_to_var": (*_CLEAN_UP, *_TO_SSA, "lower_mem_access_bit_sizes"),
    "lower_vars_to_ssa": ("lower_var_copies",),
    "opt_reassociate_loop": (*_CLEAN_UP, "opt_reassociate"),
    "opt_varyings_bulk": (*_CLEAN_UP, "opt_varyings", "opt_vectorize_io", "recompute_io_bases"),
    "lower_constant_convert_alu_types": ("lower_convert_alu_types",),
    "lower_int64_float_conversions": ("lower_int64",),
}
