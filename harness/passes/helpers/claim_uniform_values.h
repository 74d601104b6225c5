#include "claims.h"

struct uniform_uses {
   nir_block *block;
   bool is_across;
};

/* A value that is uniform inside a loop need not be so after it. */
static inline bool
claim_uniform_use(nir_src *src, void *data)
{
   const struct uniform_uses *uses = (const struct uniform_uses *)data;
   nir_instr *instr = nirfuzz_instr_of(src->ssa);
   nir_cf_node *around = instr->block->cf_node.parent;
   while (around && around->type != nir_cf_node_loop)
      around = around->parent;
   if (around && instr->block != uses->block && nirfuzz_number_of(instr) &&
       !nir_src_is_divergent(src))
      nirfuzz_claim(CLAIM_UNIFORM, instr, uses->block, 0, uses->is_across, 0);
   return true;
}

static inline void
claim_uniform_block(nir_block *block, bool is_across, bool with_flow)
{
   struct uniform_uses uses = { block, is_across };
   if (with_flow && !block->divergent)
      nirfuzz_claim(CLAIM_CONVERGED, block, NULL, 0, is_across, 0);
   nir_foreach_instr(instr, block) {
      if (instr->type != nir_instr_type_phi)
         nir_foreach_src(instr, claim_uniform_use, &uses);
      nir_def *def = nirfuzz_number_of(instr);
      if (def && !def->divergent && instr->type != nir_instr_type_load_const)
         nirfuzz_claim(CLAIM_UNIFORM, instr, NULL, 0, is_across, 0);
   }
}

/* Between the invocations of a subgroup or, `of_vertices`, the vertices of a primitive. */
static inline bool
claim_uniform_values(nir_shader *shader, unsigned given, bool of_vertices)
{
   const nir_shader_compiler_options *usual = shader->options;
   nir_shader_compiler_options options = *usual;
   options.divergence_analysis_options = (nir_divergence_options)given;
   shader->options = &options;
   nir_foreach_function_impl(impl, shader)
      impl->valid_metadata = nir_metadata_none;
   if (of_vertices)
      nir_vertex_divergence_analysis(shader);
   else
      nir_divergence_analysis(shader);
   bool is_across = false;
#if HAVE_DIVERGENCE_ACROSS_SUBGROUPS
   is_across = given & nir_divergence_across_subgroups;
#endif
   nir_foreach_function_impl(impl, shader) {
      nir_foreach_block(block, impl)
         claim_uniform_block(block, is_across, !of_vertices);
      impl->valid_metadata = nir_metadata_none;
   }
   shader->options = usual;
   return false;
}
