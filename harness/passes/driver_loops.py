"""The passes that Mesa's drivers repeat in their optimisation loops."""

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
REPEATED: Final = frozenset((
    *DRIVER_LOOP, "opt_phi_to_bool", "opt_gcm", "opt_algebraic_late", "opt_algebraic_before_ffma",
    "opt_generate_bfi", "opt_reassociate_bfi", "lower_int64", "lower_alu", "lower_bit_size",
    "lower_alu_width", "lower_undef_to_zero", "opt_uub", "lower_alu_to_scalar", "opt_vectorize",
    "lower_phis_to_scalar", "lower_64bit_phis", "lower_pack", "opt_shrink_vectors", "opt_memcpy",
    "lower_var_copies", "opt_find_array_copies", "split_struct_vars",
    "remove_dead_variables", "lower_indirect_derefs_to_if_else_trees", "opt_load_store_vectorize",
    "opt_offsets", "opt_shrink_stores",
))  # fmt: skip
"""Passes whose progress keeps a loop going in some driver of Mesa 26.1."""
