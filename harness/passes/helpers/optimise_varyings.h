static inline void
tidy_a_stage(nir_shader *shader, void *unused)
{
   while (nir_opt_copy_prop(shader) | nir_opt_constant_folding(shader) | nir_opt_undef(shader) |
          nir_opt_cse(shader) | nir_opt_dce(shader))
      continue;
}

static inline void
optimise_varyings(nir_shader *producer, nir_shader *consumer, unsigned most_ubos)
{
   nir_shader *stages[] = { producer, consumer };
   nir_opt_varyings_bulk(stages, 2, false, 4096, most_ubos, tidy_a_stage, NULL);
}
