static inline int
count_slots(const struct glsl_type *type, bool is_bindless)
{
   return glsl_count_attribute_slots(type, false);
}

/* Without the second option, the result would not say how an input is interpolated. */
static inline bool
lower_inputs_and_outputs(nir_shader *shader)
{
   bool progress = !shader->info.io_lowered;
   shader->info.io_lowered = true;
   progress |=
      nir_lower_io(shader, (nir_variable_mode)(nir_var_shader_in | nir_var_shader_out), count_slots,
                   (nir_lower_io_options)(nir_lower_io_lower_64bit_to_32 |
                                          nir_lower_io_use_interpolated_input_intrinsics));
   return nir_remove_dead_derefs(shader) | progress;
}
