"""Why each of Mesa's other passes and analyses is not in the default set."""

from typing import Final

from .fixed_function import UNSTATED_EFFECTS

_PASSES = {
    "it is for OpenCL kernels, or for the libraries of functions that drivers build from them": (
        "cleanup_functions dedup_inline_samplers fixup_is_exported link_shader_functions "
        "lower_calls_to_builtins lower_cl_images lower_printf lower_printf_buffer "
        "lower_readonly_images_to_tex remove_entrypoints remove_non_exported"
    ),
    "it is for ray tracing, task shaders, cooperative matrices or pixel local storage": (
        "downgrade_pls_vars lower_cooperative_matrix_flexible_dimensions lower_shader_calls "
        "lower_task_shader minimize_call_live_states opt_ray_queries opt_ray_query_ranges "
        "remove_non_cmat_call_entrypoints"
    ),
    "it holds integers and booleans in floats, which keeps only the small ones": (
        "lower_bool_to_float lower_int_to_float"
    ),
    "it lowers precision by as much as the API allows, for which there is no bound here": (
        "clear_mediump_io_flag force_mediump_io legalize_16bit_sampler_srcs lower_mediump_vars "
        "opt_16bit_tex_image unpack_16bit_varying_slots"
    ),
    "it renumbers resources or adds some, as only the driver knows how to bind": (
        "assign_var_locations lower_atomics_to_ssbo lower_const_arrays_to_uniforms "
        "lower_uniforms_to_ubo"
    ),
    "it asks the driver for an address or for barycentric deltas, which have no meaning here": (
        "lower_image_atomics_to_global lower_interpolation lower_ssbo"
    ),
    "it takes values, or a library of functions, that only its caller has": (
        "lower_floats lower_indirect_var_derefs lower_indirect_var_derefs_to_if_else_trees "
        "lower_vars_to_scratch_global remove_unused_io_vars"
    ),
    "it is for cube and multisampled storage images, which have no meaning here": "lower_image",
    "it rests on the sizes of buffers, which a case does not fix": "lower_amul",
    "it gives the shader another workgroup than its source's": "lower_workgroup_size",
    "it only marks loads that helper invocations may skip, and no oracle reads that mark": (
        "opt_load_skip_helpers"
    ),
    "the generator does not make what it works on; `pipeline --driver` checks it": (
        "io_add_intrinsic_xfb_info lower_clip_cull_distance_to_vec4s split_per_member_structs "
        "update_image_intrinsic_from_var"
    ),
    "it asserts on all but the plainest accesses to a variable, which no trait tells apart": (
        "split_64bit_vec3_and_vec4"
    ),
    "no driver calls it": "lower_alu_conversion_to_intrinsic",
    "Mesa declares it, but does not define it": "lower_read_invocation_to_scalar",
    "Mesa has since dropped it": (
        "io_add_const_offset_to_base lower_bool_to_bitsize lower_clip_cull_distance_arrays "
        "lower_color_inputs lower_point_size_mov opt_conditional_discard"
    ),
}
WHY_LEFT_OUT: Final = UNSTATED_EFFECTS | {
    name: why for why, names in _PASSES.items() for name in names.split()
}
"""A pass of a tree that is neither here nor in the catalogue is new, and so is fuzzed."""

_OF_METADATA = "it is metadata, which passes use and Mesa's validator recomputes"
_OF_NO_RUN = "it claims nothing that a run could contradict"
OTHER_ANALYSES: Final = {
    "calc_dominance": _OF_METADATA,
    "live_defs": _OF_METADATA,
    "calc_use_dominance": "`opt_varyings` is its one user, and is checked",
    "gather_output_dependencies": "what it claims of the inputs of each output has no oracle yet",
    "gather_tcs_info": "what it claims of tessellation levels has no oracle yet",
    "gather_types": _OF_NO_RUN,
    "gather_xfb_info": "transform feedback is judged by the stores that it describes",
}
