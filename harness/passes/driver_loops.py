"""The main optimisation loop of a typical driver, and the chain that is built around it."""

from typing import Final

CLEAN_UPS: Final = frozenset(
    {
        "opt_copy_prop",
        "opt_remove_phis",
        "opt_dce",
        "opt_dead_cf",
        "opt_cse",
        "opt_constant_folding",
    }
)
"""Every driver's loop has these, and other passes count on them to make it end."""
MAIN_LOOP_CLEAN_UPS: Final = CLEAN_UPS | {"opt_algebraic"}
DRIVER_LOOP: Final = (
    "split_array_vars", "shrink_vec_array_vars", "opt_deref", "lower_vars_to_ssa",
    "opt_copy_prop_vars", "opt_dead_write_vars", "opt_combine_stores", "opt_copy_prop",
    "opt_remove_phis", "opt_dce", "opt_loop", "opt_if", "opt_dead_cf", "opt_cse",
    "opt_peephole_select", "opt_phi_precision", "opt_intrinsics", "opt_idiv_const",
    "opt_algebraic", "opt_constant_folding", "opt_undef", "opt_loop_unroll",
)  # fmt: skip
"""Passes that drivers repeat, in about this order, until none makes progress."""
SHAPERS: Final = (
    "opt_copy_prop", "opt_copy_prop", "opt_dce", "opt_cse", "opt_remove_phis", "opt_dead_cf",
    "opt_constant_folding", "lower_vars_to_ssa", "lower_alu_to_scalar", "lower_phis_to_scalar",
    "lower_load_const_to_scalar", "opt_vectorize", "opt_shrink_vectors", "opt_peephole_select",
    "opt_if", "opt_loop", "opt_loop_unroll", "convert_to_lcssa", "opt_deref", "opt_sink",
    "lower_returns", "opt_algebraic",
)  # fmt: skip
"""Passes that run early in drivers, and leave forms that others must then cope with."""
DEFAULT_CHAIN: Final = (
    "split_var_copies", "lower_var_copies", "lower_global_vars_to_local", "split_struct_vars",
    *DRIVER_LOOP, "lower_system_values", "lower_io_passes", "lower_tex", "opt_varyings",
    "opt_move_discards_to_top", "lower_alu_to_scalar", "opt_copy_prop", "opt_algebraic",
    "opt_constant_folding", "opt_cse", "opt_dce", "opt_vectorize_io", "opt_sink", "opt_move",
    "opt_algebraic_late", "opt_dce",
)  # fmt: skip
"""What a shader goes through when no pass is named, less those that are not for it."""
