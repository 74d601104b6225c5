/* An earlier pass of the chain may have removed a store, and a driver would have noticed. */
static inline bool
gather_outputs(nir_shader *shader)
{
   shader_info given = shader->info;
   nir_shader_gather_info(shader, nir_shader_get_entrypoint(shader));
   given.outputs_written = shader->info.outputs_written;
   shader->info = given;
   return true;
}
