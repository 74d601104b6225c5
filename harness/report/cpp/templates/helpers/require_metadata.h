void
require_metadata(nir_shader *shader)
{
   nir_foreach_function_impl(impl, shader) {
      nir_metadata wanted = nir_metadata_block_index | nir_metadata_dominance;
      if (impl->structured) {
         wanted |= nir_metadata_instr_index | nir_metadata_live_defs | nir_metadata_loop_analysis;
         /* Loop analysis takes neither wide booleans nor continue constructs. */
         nir_foreach_block(block, impl) {
            nir_if *nif = nir_block_get_following_if(block);
            nir_loop *loop = nir_block_get_following_loop(block);
            if ((nif && nif->condition.ssa->bit_size > 1) ||
                (loop && nir_loop_has_continue_construct(loop)))
               wanted &= ~nir_metadata_loop_analysis;
         }
      }
      nir_metadata_require(impl, wanted, shader->options->force_indirect_unrolling,
                           (int)shader->options->force_indirect_unrolling_sampler);
   }
}
