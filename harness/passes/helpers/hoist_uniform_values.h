#include "nir_builder.h"

/* Storage is counted in halves of a word, and a boolean takes a whole one. */
static inline void
#if HAVE_PREAMBLE_CLASSES
preamble_size(nir_def *def, unsigned *size, unsigned *align, nir_preamble_class *kind)
{
   *kind = nir_preamble_class_general;
#else
preamble_size(nir_def *def, unsigned *size, unsigned *align)
{
#endif
   *align = def->bit_size == 1 ? 2 : DIV_ROUND_UP(def->bit_size, 16);
   *size = *align * def->num_components;
}

static inline float
preamble_cost(nir_instr *instr, const void *data)
{
   return instr->type == nir_instr_type_load_const ? 0 : instr->type == nir_instr_type_alu ? 2 : 8;
}

static inline float
preamble_rewrite_cost(nir_def *def, const void *data)
{
   return def->num_components;
}

static inline bool
preamble_avoids(const nir_instr *instr, const void *data)
{
   return instr->type == nir_instr_type_deref;
}

/* One invocation runs a preamble for all, so each takes the first one's values. */
static inline bool
preamble_to_scratch(nir_builder *b, nir_intrinsic_instr *old, void *start)
{
   bool is_store = old->intrinsic == nir_intrinsic_store_preamble;
   if (!is_store && old->intrinsic != nir_intrinsic_load_preamble)
      return false;
   b->cursor = nir_instr_remove(&old->instr);
   nir_def *offset = nir_imm_int(b, *(unsigned *)start + 2 * nir_intrinsic_base(old));
   nir_intrinsic_instr *access = nir_intrinsic_instr_create(
      b->shader, is_store ? nir_intrinsic_store_scratch : nir_intrinsic_load_scratch);
   nir_def *value = is_store ? old->src[0].ssa : &old->def;
   access->num_components = value->num_components;
   access->src[is_store] = nir_src_for_ssa(offset);
   nir_intrinsic_set_align(access, 2, 0);
   if (is_store) {
      value = value->bit_size == 1 ? nir_b2i32(b, value) : value;
      if (b->shader->info.stage == MESA_SHADER_COMPUTE)
         value = nir_read_first_invocation(b, value);
      access->src[0] = nir_src_for_ssa(value);
      nir_intrinsic_set_write_mask(access, nir_component_mask(value->num_components));
   } else {
      nir_def_init(&access->instr, &access->def, value->num_components,
                   value->bit_size == 1 ? 32 : value->bit_size);
   }
   nir_builder_instr_insert(b, &access->instr);
   if (!is_store)
      nir_def_rewrite_uses(value,
                           value->bit_size == 1 ? nir_ine_imm(b, &access->def, 0) : &access->def);
   return true;
}

/* Makes a preamble, and then plain NIR of it: a call at the start, and values kept in scratch. */
static inline bool
hoist_uniform_values(nir_shader *shader, unsigned storage)
{
   nir_opt_preamble_options options;
   memset(&options, 0, sizeof(options));
   options.drawid_uniform = options.subgroup_size_uniform = true;
   options.load_workgroup_size_allowed = true;
   options.def_size = preamble_size;
   options.instr_cost_cb = preamble_cost;
   options.rewrite_cost_cb = preamble_rewrite_cost;
   options.avoid_instr_cb = preamble_avoids;
#if HAVE_PREAMBLE_CLASSES
   options.preamble_storage_size[nir_preamble_class_general] = storage;
#else
   options.preamble_storage_size = storage;
#endif
   unsigned used[8] = { 0 }, start = ALIGN_POT(shader->scratch_size, 16);
   if (!nir_opt_preamble(shader, &options, used))
      return false;
   nir_validate_shader(shader, "after nir_opt_preamble");
   nir_shader_intrinsics_pass(shader, preamble_to_scratch, nir_metadata_none, &start);
   shader->scratch_size = start + 2 * storage;

   nir_function_impl *main = nir_shader_get_entrypoint(shader);
   nir_function *preamble = main->preamble;
   preamble->is_preamble = false;
   main->preamble = NULL;
   nir_instr_insert(nir_before_impl(main), &nir_call_instr_create(shader, preamble)->instr);
   main->valid_metadata = nir_metadata_none;
   return true;
}
