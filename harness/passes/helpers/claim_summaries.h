#include "claims.h"

/* The header is put back afterwards, as gathering also recounts the images. */
static inline bool
claim_summaries(nir_shader *shader)
{
   const shader_info given = shader->info;
   nir_shader_gather_info(shader, nir_shader_get_entrypoint(shader));
   const shader_info *info = &shader->info;
   bool is_fragment = info->stage == MESA_SHADER_FRAGMENT;
   /* In the order of `SUMMARIES` in model/facts.py. */
   const uint64_t fields[] = {
      info->writes_memory,
      is_fragment && info->fs.uses_discard,
      info->uses_control_barrier,
      info->uses_memory_barrier,
      info->uses_wide_subgroup_intrinsics,
      info->uses_resource_info_query,
      info->uses_texture_gather,
      info->bit_sizes_float,
      info->bit_sizes_int,
      info->inputs_read,
      info->inputs_read_indirectly,
      info->outputs_read,
      info->outputs_written,
      info->patch_inputs_read,
      info->patch_inputs_read_indirectly,
      info->patch_outputs_read,
      info->patch_outputs_written,
      info->system_values_read[0] | (uint64_t)info->system_values_read[1] << 32,
   };
   nir_block *first = nir_start_block(nir_shader_get_entrypoint(shader));
   for (unsigned i = 0; i < ARRAY_SIZE(fields); i++)
      nirfuzz_claim(CLAIM_SUMMARY, first, NULL, i, fields[i], 0);
   shader->info = given;
   return false;
}
