#include "claims.h"

/* The header runs once more than the count, which is of the trips that pass the exit. */
static inline bool
claim_trip_counts(nir_shader *shader)
{
   nir_foreach_function_impl(impl, shader) {
      impl->valid_metadata = nir_metadata_none;
      nir_metadata_require(impl, nir_metadata_loop_analysis,
                           shader->options->force_indirect_unrolling,
                           (int)shader->options->force_indirect_unrolling_sampler);
      nir_foreach_block(block, impl) {
         nir_cf_node *parent = block->cf_node.parent;
         if (parent->type != nir_cf_node_loop || !nir_cf_node_is_first(&block->cf_node))
            continue;
         const nir_loop_info *info = nir_cf_node_as_loop(parent)->info;
         if (info->limiting_terminator && !info->complex_loop)
            nirfuzz_claim(CLAIM_TRIPS, block, NULL, 0, info->max_trip_count + 1ull,
                          info->exact_trip_count_known);
      }
   }
   return false;
}
