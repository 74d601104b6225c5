/* The costlier contracts of a pass. A broken one ends the bridge, like any other failure. */
#include "bridge.h"
#include "nir_serialize.h"

static void
require_same(struct pipeline copy, const struct words *original, const char *how)
{
   static struct words exported;
   validate_pipeline(&copy, how);
   export_pipeline(&copy, &exported);
   if (!words_equal(&exported, original)) {
      fprintf(stderr, "the shader is different %s\n", how);
      exit(1);
   }
   free_pipeline(&copy);
}

void
check_round_trips(const struct pipeline *pipeline, const struct words *exported)
{
   enter_stage(STAGE_CLONE);
   require_same(clone_pipeline(pipeline), exported, "after cloning");

#ifndef WITHOUT_SERIALISING
   enter_stage(STAGE_SERIALISE);
   struct pipeline copy = { 0 };
   EACH_STAGE(shader, pipeline) {
      struct blob blob;
      struct blob_reader reader;
      blob_init(&blob);
      nir_serialize(&blob, shader, false);
      blob_reader_init(&reader, blob.data, blob.size);
      copy.stages[copy.count++] = nir_deserialize(NULL, shader->options, &reader);
      blob_finish(&blob);
   }
   require_same(copy, exported, "after serialising");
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

static void
require_metadata(nir_shader *shader)
{
   nir_foreach_function_impl(impl, shader) {
      nir_metadata wanted = nir_metadata_block_index | nir_metadata_dominance;
      if (impl->structured)
         wanted |= nir_metadata_instr_index | nir_metadata_live_defs;
      if (impl->structured && can_analyse_loops(impl))
         wanted |= nir_metadata_loop_analysis;
      nir_metadata_require(impl, wanted, shader->options->force_indirect_unrolling,
                           (int)shader->options->force_indirect_unrolling_sampler);
   }
}
#endif

/* Runs the pass again with metadata already there. The validator recomputes what it says it kept.
 */
void
check_kept_metadata(const struct pipeline *copy, const uint32_t *step)
{
#ifndef WITHOUT_KEPT_METADATA
   enter_stage(STAGE_PASS_WITH_METADATA);
   EACH_STAGE(shader, copy)
      require_metadata(shader);
   run_pass(copy, step);

   enter_stage(STAGE_KEPT_METADATA);
   validate_pipeline(copy, "after the pass");
#endif
}
