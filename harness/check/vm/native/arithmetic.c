/* Executes ALU and texture instructions. All but moves and selects go through a kernel. */
#include "run.h"

static unsigned
component(const struct instr *alu, unsigned src, unsigned n)
{
   return alu->swizzles[src] >> 4 * n & 15;
}

static void
add_operand(const struct run *run, struct operands *operands, const struct instr *src, unsigned n)
{
   operands->bits[below(operands->count, MAX_OPERANDS)] = bits_of(run, src, n);
   if (run->is_source) {
      operands->marks[operands->count] = marks_of(run, src, n);
      operands->is_marked |= value_of(run, src)->is_marked;
   }
   operands->count++;
}

static void
clear(struct operands *operands)
{
   operands->count = 0;
   operands->is_marked = false;
   operands->junk = NULL;
}

/* A key holds only what its kernel depends on, as each new one costs as much as many runs. */
static const struct kernel *
kernel_for(const struct run *run, unsigned op, unsigned bits, unsigned flags, bool is_reflexive)
{
   struct {
      uint32_t kind, op, bits, flags, is_reflexive, controls, policy, liberties;
   } key = { KEY_ALU, op, bits, flags & ALU_NO_WRAP,
             .policy = run->is_source ? POLICY_BIT_EXACT : POLICY_TARGET };
   unsigned float_flags = opcodes[op].float_flags, missing = float_flags & ~flags;
   if (float_flags) {
      bool reads_flags = run->is_source && run->policy != POLICY_BIT_EXACT;
      key.flags = reads_flags ? flags & float_flags : 0;
      key.is_reflexive = reads_flags && is_reflexive;
      key.controls = run->shader->float_controls;
      key.policy = run->policy;
      key.liberties = run->shader->liberties & missing;
   }
   uint32_t words[sizeof(key) / sizeof(uint32_t)];
   return find_kernel(memcpy(words, &key, sizeof(key)), COUNT_OF(words));
}

static const struct kernel *
kernel_of(const struct run *run, const struct instr *alu)
{
   struct value *value = &run->values[alu->number];
   if (!value->kernel) {
      unsigned sized_by = opcodes[alu->op].sized_by;
      bool is_reflexive = opcodes[alu->op].is_test && alu->num_srcs == 2 &&
                          alu->srcs[0] == alu->srcs[1] && alu->swizzles[0] == alu->swizzles[1];
      value->kernel = kernel_for(run, alu->op, sized_by ? alu->srcs[sized_by - 1]->bits : 0,
                                 alu->words[0], is_reflexive);
   }
   return value->kernel;
}

/* A scalar operation that is no instruction of the shader, and cannot give poison. */
void
apply(const struct run *run, unsigned op, unsigned bits, const struct operands *operands,
      struct value *out)
{
   run_kernel(run, kernel_for(run, op, bits, ALU_FLOAT, false), operands, 1, out->bits, out->marks,
              &out->is_marked);
}

/* One component of a value, as a value. */
static struct value
part_of(const struct run *run, const struct value *value, unsigned n)
{
   struct value part = *value;
   part.bits += n * run->stride;
   part.marks = value->marks ? value->marks + n * run->stride : NULL;
   return part;
}

/* Only a scalar carries a pointer on. */
static struct value
moved_part(const struct run *run, const struct instr *alu, unsigned src, unsigned n)
{
   struct value part = part_of(run, value_of(run, alu->srcs[src]), component(alu, src, n));
   if (alu->width > 1) {
      bits_of(run, alu->srcs[src], 0);
      part.space = NUMBER;
   }
   return part;
}

static void
select_part(const struct run *run, const struct instr *alu, unsigned n, struct value *out)
{
   const struct instr *condition = alu->srcs[0];
   const lane *truth = bits_of(run, condition, component(alu, 0, n));
   struct value if_true = moved_part(run, alu, 1, n), if_false = moved_part(run, alu, 2, n);
   flag *restrict chosen = new_mask(run);
   EACH_LANE(run, i)
      chosen[i] = truth[i] != 0;
   copy_value(run, out, &if_false, 1);
   blend(run, out, &if_true, 1, chosen);
   if (!run->is_source || !(value_of(run, condition)->is_marked || condition->bits > 1))
      return;
   const lane *steering = marks_of(run, condition, component(alu, 0, n));
   const lane *marks = out->is_marked ? out->marks : run->zeros, all = ones(condition->bits);
   EACH_LANE(run, i)
      out->marks[i] = marks[i] | steered(steering[i]) | (chosen[i] && truth[i] != all);
   out->is_marked = true;
}

static void
compute_parts(const struct run *run, const struct instr *alu, unsigned n, struct value *out,
              unsigned *count)
{
   const struct opcode *op = &opcodes[alu->op];
   const struct kernel *kernel = kernel_of(run, alu);
   struct operands operands;
   clear(&operands);
   for (unsigned i = 0; i < alu->num_srcs; i++) {
      for (unsigned k = 0; k < (op->widths[i] ?: 1); k++)
         add_operand(run, &operands, alu->srcs[i], component(alu, i, op->widths[i] ? k : n));
   }
   if (takes_junk(kernel)) {
      lane *junk = new_rows(run, 1);
      fill_junk(run, alu, 64, 0, junk, NULL);
      operands.junk = junk;
   }
   *count =
      run_kernel(run, kernel, &operands, alu->width - n, out->bits, out->marks, &out->is_marked);
}

void
execute_alu(struct run *run, const struct instr *alu, struct value *out)
{
   const struct opcode *op = &opcodes[alu->op];
   for (unsigned n = 0, count; n < alu->width; n += count) {
      struct value part = part_of(run, out, n);
      part.space = NUMBER;
      count = 1;
      if (op->kind == KIND_MOVE) {
         struct value from = op->widths[0] ? moved_part(run, alu, below(n, alu->num_srcs), 0)
                                           : moved_part(run, alu, 0, n);
         copy_value(run, &part, &from, 1);
      } else if (op->kind == KIND_SELECT) {
         select_part(run, alu, n, &part);
      } else {
         compute_parts(run, alu, n, &part, &count);
      }
      if (run->is_source && !part.is_marked && alu->width > 1)
         memset(part.marks, 0, count * run->stride * sizeof(lane));
      out->is_marked |= part.is_marked;
      out->space = part.space;
   }
}

void
execute_tex(struct run *run, const struct instr *tex, const flag *mask, struct value *out)
{
   const uint32_t *parameters = tex->words + 1 + 2 * tex->num_srcs,
                  *non_uniform = parameters + TEX_PARAMETER_WORDS - 2;
   uint32_t key[MAX_KEY_WORDS] = { KEY_TEX, run->is_source, tex->op, tex->bits, tex->width };
   unsigned length = 5 + TEX_PARAMETER_WORDS;
   memcpy(key + 5, parameters, TEX_PARAMETER_WORDS * sizeof(uint32_t));
   struct operands operands;
   clear(&operands);
   for (unsigned i = 0; i < tex->num_srcs; i++) {
      key[below(length + 2, MAX_KEY_WORDS)] = tex->srcs[i]->width;
      key[length] = tex->words[1 + 2 * i];
      key[length + 1] = tex->srcs[i]->bits;
      length += 3;
      for (unsigned n = 0; n < tex->srcs[i]->width; n++)
         add_operand(run, &operands, tex->srcs[i], n);
   }
   lane *seeds = new_rows(run, 1);
   EACH_LANE(run, n)
      seeds[n] = run->inputs->undef[run->input_of[n]];
   operands.junk = seeds;
   run_kernel(run, find_kernel(key, length), &operands, tex->width, out->bits, out->marks,
              &out->is_marked);
   for (unsigned i = 0; i < tex->num_srcs; i++) {
      uint32_t kind = translate(&texture_source_numbering, tex->words[1 + 2 * i]);
      if ((kind == TEXTURE_SOURCE_TEXTURE_OFFSET && !non_uniform[0]) ||
          (kind == TEXTURE_SOURCE_SAMPLER_OFFSET && !non_uniform[1]))
         require_uniform(run, tex, tex->srcs[i], mask, out);
   }
}
