/* Variables get their places first. Global memory has its layout already. */
static inline bool
lower_derefs_to_addresses(nir_shader *shader, nir_variable_mode modes)
{
   nir_variable_mode windows = modes & ~nir_var_mem_global;
   bool progress = false;
   if (windows) {
      progress |=
         nir_lower_vars_to_explicit_types(shader, windows, glsl_get_natural_size_align_bytes);
      progress |= nir_lower_explicit_io(shader, windows, nir_address_format_32bit_offset);
   }
   return nir_lower_explicit_io(shader, modes & ~windows, nir_address_format_64bit_global) |
          progress;
}
