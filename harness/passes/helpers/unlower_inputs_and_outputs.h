/* The pass asserts that no input or output is still declared. Its callers first remove unused
 * loads, which it cannot take. */
static inline bool
unlower_inputs_and_outputs(nir_shader *shader)
{
   const nir_variable_mode sides = (nir_variable_mode)(nir_var_shader_in | nir_var_shader_out);
   bool progress = nir_opt_dce(shader);
   progress |= nir_remove_dead_variables(shader, sides, NULL) | shader->info.io_lowered;
   return nir_unlower_io_to_vars(shader, false) | progress;
}
