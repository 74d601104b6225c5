/* A vertex shader's inputs may overlap, so the pass asserts that it is not given them. */
static inline nir_variable_mode
without_attributes(const nir_shader *shader, nir_variable_mode modes)
{
   bool has_attributes = shader->info.stage == MESA_SHADER_VERTEX;
   return (nir_variable_mode)(modes & ~(has_attributes ? nir_var_shader_in : 0));
}
