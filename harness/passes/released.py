"""What Mesa 25.0 and 26.1 declare, by which a tree's own additions and changes are told."""

from typing import Final

OLDEST_RELEASE: Final = (25, 0)
"""A pass of an older tree that is not listed here may just as well be one that has since gone."""

PARAMETER_NAMES: Final = {
    "nir_convert_from_ssa": ("phi_webs_only consider_divergence", "phi_webs_only"),
    "nir_opt_uniform_atomics": ("fs_atomics_predicated",),
    "nir_opt_acquire_release_barriers": ("max_scope",),
    "nir_opt_combine_barriers": ("combine_cb data",),
    "nir_opt_large_constants": ("size_align threshold",),
    "nir_opt_vectorize": ("filter data",),
    "nir_lower_alu_to_scalar": ("cb data",),
    "nir_lower_alu_width": ("cb data",),
    "nir_lower_bit_size": ("callback callback_data",),
    "nir_lower_phis_to_scalar": ("cb data", "lower_all"),
    "nir_lower_array_deref_of_vec": ("modes filter options",),
    "nir_lower_indirect_derefs_to_if_else_trees": ("modes max_lower_array_len",),
    "nir_lower_vars_to_scratch": (
        "size_threshold variable_size_align scratch_layout_size_align",
        "modes size_threshold variable_size_align scratch_layout_size_align",
    ),
    "nir_lower_robust_access": ("filter data",),
    "nir_lower_vec_to_regs": ("cb _data",),
    "nir_lower_doubles": ("softfp64 options",),
    "nir_lower_locals_to_regs": ("bool_bitsize",),
    "nir_zero_initialize_shared_memory": ("shared_size chunk_size",),
    "nir_clear_shared_memory": ("shared_size chunk_size",),
}
"""Mesa's names of the arguments in the catalogue's calls, where those are not our parameters'."""
