/* As its name says, the pass needs every index to be constant. */
static inline void
split_arrays_of_varyings(nir_shader *shader, bool outputs_only)
{
   const nir_variable_mode sides = (nir_variable_mode)(nir_var_shader_in | nir_var_shader_out);
   nir_lower_indirect_derefs_to_if_else_trees(shader, sides, UINT32_MAX);
   nir_lower_io_array_vars_to_elements_no_indirects(shader, outputs_only);
}
