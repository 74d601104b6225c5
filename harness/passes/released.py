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

_UNDECLARED = """
addition_might_overflow assign_io_var_locations assign_var_locations cleanup_functions
clear_mediump_io_flag compact_varyings dedup_inline_samplers divergence_analysis downgrade_pls_vars
fixup_deref_modes fixup_deref_types fixup_is_exported force_mediump_io group_loads inline_sysval
inline_uniforms io_add_const_offset_to_base io_add_intrinsic_xfb_info legacy_trivialize
legalize_16bit_sampler_srcs link_opt_varyings link_shader_functions link_varying_precision
link_xfb_varyings lower_alpha_test lower_alpha_to_coverage lower_alpha_to_one
lower_alu_conversion_to_intrinsic lower_amul lower_atomics lower_atomics_to_ssbo lower_bitmap
lower_blend lower_bool_to_bitsize lower_bool_to_float lower_calls_to_builtins lower_cl_images
lower_clamp_color_outputs lower_clip_cull_distance_arrays lower_clip_cull_distance_to_vec4s
lower_clip_disable lower_clip_fs lower_clip_gs lower_clip_halfz lower_clip_vs lower_color_inputs
lower_compute_system_values lower_const_arrays_to_uniforms lower_constant_convert_alu_types
lower_constant_to_temp lower_convert_alu_types lower_cooperative_matrix_flexible_dimensions
lower_default_point_size lower_discard_if lower_doubles lower_drawpixels lower_fb_read
lower_flatshade lower_floats lower_flrp lower_fp16_casts lower_frag_coord_to_pixel_coord
lower_fragcolor lower_fragcoord_wtrans lower_frexp lower_global_vars_to_local lower_gs_intrinsics
lower_halt_to_return lower_helper_writes lower_image lower_image_atomics_to_global
lower_indirect_var_derefs lower_indirect_var_derefs_to_if_else_trees lower_input_attachments
lower_int_to_float lower_interpolation lower_io lower_io_array_vars_to_elements
lower_io_array_vars_to_elements_no_indirects lower_io_arrays_to_elements
lower_io_arrays_to_elements_no_indirects lower_io_indirect_loads lower_io_passes lower_io_to_scalar
lower_io_to_scalar_early lower_io_to_temporaries lower_io_to_vector lower_io_vars_to_scalar
lower_io_vars_to_temporaries lower_is_helper_invocation lower_mediump_io lower_mediump_vars
lower_mem_access_bit_sizes lower_multiview lower_non_uniform_access lower_passthrough_edgeflags
lower_patch_vertices lower_pntc_ytransform lower_point_size lower_point_size_mov lower_point_smooth
lower_poly_line_smooth lower_printf lower_printf_buffer lower_read_invocation_to_scalar
lower_readonly_images_to_tex lower_robust_access lower_sample_shading lower_samplers
lower_scratch_to_var lower_shader_calls lower_single_sampled lower_ssbo lower_subgroups
lower_system_values lower_sysvals_to_varyings lower_task_shader lower_terminate_to_demote
lower_tess_coord_z lower_tess_level_array_vars_to_vec lower_tex lower_tex_shadow
lower_texcoord_replace lower_texcoord_replace_late lower_two_sided_color lower_ubo_vec4
lower_uniforms_to_ubo lower_vars_to_scratch lower_vars_to_scratch_global lower_vec3_to_vec4
lower_vec_to_regs lower_view_index_to_device_index lower_viewport_transform lower_workgroup_size
lower_wpos_center lower_wpos_ytransform lower_wrmasks merge_clip_cull_distance_vars
minimize_call_live_states move_output_stores_to_end move_vec_src_uses_to_dest
normalize_cubemap_coords normalize_sin_cos opt_16bit_tex_image opt_barycentric opt_clip_cull_const
opt_conditional_discard opt_frag_coord_to_pixel_coord opt_fragdepth opt_load_skip_helpers
opt_move_discards_to_top opt_move_to_top opt_preamble opt_ray_queries opt_ray_query_ranges
opt_reassociate_loop opt_simplify_convert_alu_types opt_varyings_bulk opt_vectorize_io
opt_vectorize_io_vars propagate_invariant recompute_io_bases remove_dead_derefs remove_entrypoints
remove_non_cmat_call_entrypoints remove_non_entrypoints remove_non_exported remove_outputs
remove_tex_shadow remove_unused_io_vars remove_unused_varyings repair_ssa scale_fdiv schedule
separate_merged_clip_cull_io sort_variables_by_location sort_variables_with_modes
split_64bit_vec3_and_vec4 split_conversions split_per_member_structs trivialize_registers
unlower_io_to_vars unpack_16bit_varying_slots update_image_intrinsic_from_var vectorize_tess_levels
vertex_divergence_analysis
"""
UNDECLARED: Final = frozenset(_UNDECLARED.split())
"""The passes that the catalogue lacks. Most need a stage or a driver that campaigns do not have."""
