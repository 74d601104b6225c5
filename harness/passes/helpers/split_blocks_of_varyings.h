/* Each member becomes a variable, for which a copy of a whole block must be split first. */
static inline bool
split_blocks_of_varyings(nir_shader *shader)
{
   if (shader->info.stage == MESA_SHADER_COMPUTE)
      return false;
   nir_split_var_copies(shader);
   nir_split_per_member_structs(shader);
   nir_remove_dead_variables(shader, (nir_variable_mode)(nir_var_shader_in | nir_var_shader_out),
                             NULL);
   return true;
}
