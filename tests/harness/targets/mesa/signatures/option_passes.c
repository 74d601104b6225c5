/* Passes for --extra-pass that take arguments. Each wrong one is so only under some of them. */
#include "option_passes.h"
#include "nir_builder.h"

struct state {
   const rewrite_options *options;
   bool is_faulty;
};

static bool
rewrite_alu(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const struct state *state = data;
   const rewrite_options *options = state->options;
   assert(options->limits.min_bit_size != 64);
   if (alu->def.bit_size < options->limits.min_bit_size ||
       alu->def.num_components > (options->vectors_too ? options->limits.max_components : 1) ||
       (options->filter && !options->filter(alu, 0, options->filter_data)))
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_def *result;
   if (alu->op == nir_op_iadd && options->assume_no_overflow) {
      result = nir_iadd_sat(b, nir_ssa_for_alu_src(b, alu, 0), nir_ssa_for_alu_src(b, alu, 1));
   } else if (alu->op == nir_op_iadd && (options->ops & rewrite_sub)) {
      unsigned first = options->style == STYLE_SWAPPED;
      nir_def *x = nir_ssa_for_alu_src(b, alu, first), *y = nir_ssa_for_alu_src(b, alu, !first);
      bool slips = state->is_faulty && first && options->vectors_too && options->filter;
      result = nir_isub(b, x, slips ? nir_inot(b, y) : nir_ineg(b, y));
   } else if (alu->op == nir_op_ineg && (options->ops & rewrite_neg)) {
      result = nir_iadd_imm(b, nir_inot(b, nir_ssa_for_alu_src(b, alu, 0)), 1);
   } else {
      return false;
   }
   nir_def_rewrite_uses(&alu->def, result);
   nir_instr_remove(&alu->instr);
   return true;
}

static bool
run(nir_shader *shader, const rewrite_options *options, bool is_faulty)
{
   struct state state = { options, is_faulty };
   return nir_shader_alu_pass(shader, rewrite_alu, nir_metadata_control_flow, &state);
}

bool
right_rewrite(nir_shader *shader, const rewrite_options *options)
{
   return run(shader, options, false);
}

bool
wrong_rewrite(nir_shader *shader, rewrite_options options)
{
   return run(shader, &options, true);
}

/* It calls its callback without a test, and states what it needs. */
void
picky(nir_shader *shader, nir_variable_mode modes, unsigned chunk_size,
      uint8_t (*width)(const nir_instr *, void *), void *data)
{
   const unsigned words = chunk_size / 4;
   assert(words <= 4);
   assert(!(modes & nir_var_mem_ubo));
   nir_foreach_function_impl(impl, shader) {
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            assert(instr->type != nir_instr_type_call);
            if (width(instr, data) > 4)
               abort();
         }
      }
   }
}

bool
trips(nir_shader *shader, unsigned bit_size, bool in_the_builder)
{
   nir_function_impl *impl = nir_shader_get_entrypoint(shader);
   nir_builder b = nir_builder_at(nir_before_impl(impl));
   if (in_the_builder)
      nir_iadd(&b, nir_imm_int(&b, 1), nir_imm_true(&b));
   nir_foreach_block(block, impl) {
      nir_foreach_instr(instr, block) {
         if (instr->type == nir_instr_type_alu)
            assert(nir_instr_as_alu(instr)->def.bit_size != bit_size);
      }
   }
   return false;
}

bool
needs_a_table(nir_shader *shader, struct hash_table *table)
{
   return table->entries > 0;
}

bool
refined(nir_shader *shader, unsigned level, struct set *seen)
{
   if (level < 5 || level > 7)
      abort();
   nir_foreach_function_impl(impl, shader) {
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            if (instr->type == nir_instr_type_load_const &&
                nir_instr_as_load_const(instr)->def.num_components > 1)
               abort();
         }
      }
   }
   return false;
}
