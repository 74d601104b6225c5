/* The costlier contracts of a pass. A broken one ends the bridge, like any other failure. */
#include "bridge.h"
#include "nir_serialize.h"

static void
require_same(nir_shader *copy, const struct words *original, const char *how)
{
   static struct words exported;
   nir_validate_shader(copy, how);
   export_shader(copy, &exported);
   if (!words_equal(&exported, original)) {
      fprintf(stderr, "the shader is different %s\n", how);
      exit(1);
   }
   ralloc_free(copy);
}

void
check_round_trips(nir_shader *shader, const struct words *exported)
{
   enter_stage(STAGE_CLONE);
   require_same(nir_shader_clone(NULL, shader), exported, "after cloning");

#ifndef WITHOUT_SERIALISING
   enter_stage(STAGE_SERIALISE);
   struct blob blob;
   struct blob_reader reader;
   blob_init(&blob);
   nir_serialize(&blob, shader, false);
   blob_reader_init(&reader, blob.data, blob.size);
   require_same(nir_deserialize(NULL, shader->options, &reader), exported, "after serialising");
   blob_finish(&blob);
#endif
}

#ifndef WITHOUT_KEPT_METADATA
static bool
can_analyse_loops(nir_function_impl *impl)
{
   nir_foreach_block(block, impl) {
      nir_cf_node *parent = block->cf_node.parent;
      /* The analysis knows only 1-bit comparisons. */
      if (parent->type == nir_cf_node_if && nir_cf_node_as_if(parent)->condition.ssa->bit_size > 1)
         return false;
      if (parent->type == nir_cf_node_loop &&
          nir_loop_has_continue_construct(nir_cf_node_as_loop(parent)))
         return false;
   }
   return true;
}
#endif

/* Runs the pass again with metadata already there. The validator recomputes what it says it kept.
 */
void
check_kept_metadata(nir_shader *copy, unsigned pass, const uint32_t *args)
{
#ifndef WITHOUT_KEPT_METADATA
   enter_stage(STAGE_PASS_WITH_METADATA);
   nir_foreach_function_impl(impl, copy) {
      nir_metadata wanted = nir_metadata_block_index | nir_metadata_dominance;
      if (impl->structured)
         wanted |= nir_metadata_instr_index | nir_metadata_live_defs;
      if (impl->structured && can_analyse_loops(impl))
         wanted |= nir_metadata_loop_analysis;
      nir_metadata_require(impl, wanted, copy->options->force_indirect_unrolling,
                           (int)copy->options->force_indirect_unrolling_sampler);
   }
   passes[pass](copy, args);

   enter_stage(STAGE_KEPT_METADATA);
   nir_validate_shader(copy, "after the pass");
#endif
}
