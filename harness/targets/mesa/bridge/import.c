/* Builds a nir_shader from the word stream. nirfuzz has validated what it sends. */
#include "importer.h"
#include "nir_control_flow.h"

/* Fills the list that starts at `first`, which already holds the blocks that NIR demands. */
static void
get_list(struct importer *in, struct exec_node *first)
{
   nir_cf_node *node = exec_node_data(nir_cf_node, first, node);
   for (uint32_t head = get(in); (head & 15) != TAG_END; head = get(in)) {
      if ((head & 15) == TAG_BLOCK) {
         in->block = in->blocks[in->num_blocks++] = nir_cf_node_as_block(node);
         if (!in->impl->structured)
            node = nir_cf_node_next(node);
      } else if ((head & 15) == TAG_IF) {
         nir_if *nif = nir_if_create(in->shader);
#ifndef WITHOUT_HINTS
         nif->control = head >> 16;
#endif
         nif->condition = get_src(in);
         nir_cf_node_insert(nir_after_block(in->block), &nif->cf_node);
         get_list(in, exec_list_get_head(&nif->then_list));
         get_list(in, exec_list_get_head(&nif->else_list));
         node = nir_cf_node_next(&nif->cf_node);
      } else if ((head & 15) == TAG_LOOP) {
         nir_loop *loop = nir_loop_create(in->shader);
         bool has_continue_construct = get(in);
#ifndef WITHOUT_HINTS
         loop->control = head >> 16;
#endif
         nir_cf_node_insert(nir_after_block(in->block), &loop->cf_node);
         if (has_continue_construct) {
#ifndef WITHOUT_CONTINUE_CONSTRUCTS
            nir_loop_add_continue_construct(loop);
#else
            refuse("CONTINUE_CONSTRUCTS");
#endif
         }
         get_list(in, exec_list_get_head(&loop->body));
         if (has_continue_construct)
            get_list(in, exec_list_get_head(&loop->continue_list));
         node = nir_cf_node_next(&loop->cf_node);
      } else {
         get_instr(in, head);
      }
   }
}

/* Phis go in last: Mesa's control-flow helpers would otherwise edit their sources. */
static void
insert_phis(struct importer *in)
{
   while (in->num_phis) {
      const struct pending_phi *pending = &in->phis[--in->num_phis];
      const uint32_t *source = pending->sources + 1;
      for (unsigned i = 0; i < pending->sources[0]; i++, source += 2)
         nir_phi_instr_add_src(pending->phi, in->blocks[source[0]], in->values[source[1]]);
      nir_instr_insert(nir_before_block(pending->block), &pending->phi->instr);
   }
}

static void
get_body(struct importer *in, nir_function_impl *impl)
{
   in->impl = impl;
   get_variables(in, in->num_globals);
   impl->structured = get(in);
   unsigned num_blocks = get(in), num_values = get(in);
   in->blocks = ralloc_array(in->scratch, nir_block *, num_blocks + 1);
   in->values = ralloc_array(in->scratch, nir_def *, num_values);
   in->phis = ralloc_array(in->scratch, struct pending_phi, num_values);
   in->num_blocks = in->num_values = 0;
   in->blocks[num_blocks] = impl->end_block;

#ifndef WITHOUT_GOTOS
   for (unsigned i = 1; !impl->structured && i < num_blocks; i++) {
      in->blocks[i] = nir_block_create(in->shader);
      in->blocks[i]->cf_node.parent = &impl->cf_node;
      exec_list_push_tail(&impl->body, &in->blocks[i]->cf_node.node);
   }
#else
   if (!impl->structured)
      refuse("GOTOS");
#endif
   get_list(in, exec_list_get_head(&impl->body));
   insert_phis(in);
#ifndef WITHOUT_GOTOS
   /* Mesa wants the blocks of unstructured code indexed and in reverse postorder. */
   if (!impl->structured)
      nir_sort_unstructured_blocks(impl);
#endif
}

static void
fix_subgroup_size(nir_shader *shader, unsigned size)
{
   if (!size)
      return;
#ifndef WITHOUT_SUBGROUP_SIZES
#if !HAVE_SUBGROUP_SIZE_ENUM
   shader->info.api_subgroup_size = shader->info.min_subgroup_size = size;
   shader->info.max_subgroup_size = size;
#else
   shader->info.subgroup_size = size;
#endif
#else
   refuse("SUBGROUP_SIZES");
#endif
}

static void
get_header(struct importer *in)
{
   nir_shader *shader = in->shader;
   if (shader->info.stage != MESA_SHADER_COMPUTE) {
#ifndef WITHOUT_GRAPHICS
      in->next = set_stage_info(&shader->info, in->next);
#else
      refuse("GRAPHICS");
#endif
   }
   shader->info.name = ralloc_strdup(shader, get_bytes(in, NULL));
   shader->info.internal = false;
   for (unsigned axis = 0; axis < 3; axis++)
      shader->info.workgroup_size[axis] = get(in) * (shader->info.stage == MESA_SHADER_COMPUTE);
   fix_subgroup_size(shader, get(in));
   shader->info.num_ubos = get(in);
   shader->info.num_ssbos = get(in);
   shader->info.num_images = get(in);
   shader->info.shared_size = get(in);
   shader->scratch_size = get(in);
   shader->info.float_controls_execution_mode = get(in);
   const char *data = get_bytes(in, &shader->constant_data_size);
   if (shader->constant_data_size) {
      shader->constant_data = ralloc_size(shader, shader->constant_data_size);
      memcpy(shader->constant_data, data, shader->constant_data_size);
   }
}

static nir_function *
get_function(struct importer *in)
{
   nir_function *function = nir_function_create(in->shader, get_bytes(in, NULL));
   function->is_entrypoint = get(in);
   if (get(in))
      nir_function_impl_create(function);
   function->num_params = get(in);
   function->params = rzalloc_array(in->shader, nir_parameter, function->num_params);
   for (unsigned i = 0; i < function->num_params; i++) {
      function->params[i].bit_size = get(in);
      function->params[i].num_components = get(in);
   }
   return function;
}

static nir_shader *
get_stage(struct importer *in, const nir_shader_compiler_options *options)
{
   /* This helper's signature has been stable, and it sets whatever defaults validation wants. */
   nir_builder builder = nir_builder_init_simple_shader(get(in), options, "nirfuzz");
   exec_node_remove(&builder.impl->function->node);
   in->shader = builder.shader;
   get_header(in);
   in->num_globals = get_variables(in, 0);

   unsigned num_functions = get(in);
   in->functions = ralloc_array(in->scratch, nir_function *, num_functions);
   for (unsigned i = 0; i < num_functions; i++)
      in->functions[i] = get_function(in);
   for (unsigned i = 0; i < num_functions; i++) {
      if (in->functions[i]->impl)
         get_body(in, in->functions[i]->impl);
   }
#ifndef WITHOUT_GRAPHICS
   if (in->shader->info.stage != MESA_SHADER_COMPUTE)
      gather_summaries(in->shader);
#endif
   return in->shader;
}

struct pipeline
import_pipeline(const uint32_t *stream, const nir_shader_compiler_options *options)
{
   struct importer in = { .next = stream, .scratch = ralloc_context(NULL) };
   get_types(&in);
   struct pipeline pipeline = { 0 };
   do
      pipeline.stages[pipeline.count++] = get_stage(&in, options);
   while (get(&in));
   ralloc_free(in.scratch);
   return pipeline;
}
