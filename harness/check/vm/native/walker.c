/* Walks control flow under masks. Each function here narrows `mask` to the lanes that go on. */
#include "run.h"

#define MAX_CALL_DEPTH 16

struct walker {
   struct run *run;
   uint64_t *iterations;
   /* For each lane, the last block that it ran. */
   uint32_t *came_from;
   flag *breaks, *continues, *returns;
   /* In a stage, the lanes that go back to the frame. */
   flag *halts;
   struct value *values_of_stages;
   /* In unstructured code, the lanes that wait at each block. */
   flag *waiting;
   const struct function *function;
   unsigned call_depth;
};

static void walk_function(struct walker walker, const struct function *function, flag *mask);

static void
hand_over(const struct run *run, flag *restrict into, flag *restrict mask)
{
   EACH_LANE(run, n) {
      into[n] |= mask[n];
      mask[n] = 0;
   }
}

/* Leaves the lanes that take the branch in `mask`, and returns the others. */
static flag *
split(struct run *run, const struct instr *condition, flag *restrict mask)
{
   require_defined(run, condition, mask, "a branch's condition is undefined", 1);
   const lane *truth = bits_of(run, condition, 0);
   flag *restrict others = new_mask(run);
   EACH_LANE(run, n) {
      others[n] = mask[n] & (truth[n] == 0);
      mask[n] ^= others[n];
   }
   return others;
}

static bool
burn_fuel(const struct walker *walker, flag *mask)
{
   struct run *run = walker->run;
   uint64_t *restrict iterations = walker->iterations, fuel = run->fuel, over = 0;
   EACH_LANE(run, n)
      over |= (iterations[n] += mask[n]) > fuel;
   for (size_t n = 0; over && n < run->lanes; n++) {
      if (iterations[n] > fuel)
         stop(run, n, OUT_OF_FUEL);
   }
   const flag *restrict alive = run->alive;
   EACH_LANE(run, n)
      mask[n] &= alive[n];
   return any(run, mask);
}

static void
define(struct run *run, const struct instr *instr, const struct value *result, const flag *mask)
{
   struct value *value = &run->values[instr->number];
   if (value->bits && instr->is_lasting) {
      blend(run, value, result, instr->width, mask);
      return;
   }
   if (!value->bits)
      *value = new_value(run, run->arena, instr->width);
   copy_value(run, value, result, instr->width);
}

static void
choose(const struct walker *walker, const struct instr *phi, const flag *mask, struct value *out)
{
   struct run *run = walker->run;
   flag *restrict edge = new_mask(run);
   const uint32_t *restrict came_from = walker->came_from;
   unsigned taken = 0;
   for (unsigned i = 0; i < phi->num_srcs; i++) {
      uint32_t block = phi->words[1 + 2 * i];
      EACH_LANE(run, n)
         edge[n] = mask[n] & (came_from[n] == block);
      if (!any(run, edge))
         continue;
      if (phi->srcs[i]->width != phi->width)
         decline("a phi of mixed widths");
      if (taken++)
         blend(run, out, value_of(run, phi->srcs[i]), phi->width, edge);
      else
         copy_value(run, out, value_of(run, phi->srcs[i]), phi->width);
   }
   if (!taken)
      decline("a phi that lacks a source");
}

/* All read their sources before any is written. Returns the first other instruction. */
static const struct instr *
run_phis(const struct walker *walker, const struct instr *first, const flag *mask)
{
   struct run *run = walker->run;
   const struct instr *phi;
   size_t count = 0;
   for (phi = first; phi && phi->tag == TAG_PHI; phi = phi->next)
      count++;
   struct value *chosen = NEW(&scratch, struct value, count), *next = chosen;
   for (phi = first; next < chosen + count; phi = phi->next, next++) {
      *next = new_value(run, &scratch, phi->width);
      choose(walker, phi, mask, next);
   }
   for (phi = first, next = chosen; next < chosen + count; phi = phi->next)
      define(run, phi, next++, mask);
   return phi;
}

static void
compute(struct run *run, const struct instr *instr, const flag *mask, struct value *out)
{
   out->space = NUMBER;
   out->is_marked = false;
   switch (instr->tag) {
   case TAG_ALU:
      execute_alu(run, instr, out);
      break;
   case TAG_DEREF:
      execute_deref(run, instr, out);
      break;
   case TAG_INTRINSIC:
      if (run->observer)
         run->observer->see(run->observer, run, instr, mask);
      execute_intrinsic(run, instr, mask, out);
      break;
   case TAG_TEX:
      execute_tex(run, instr, mask, out);
      break;
   case TAG_CONST:
      for (unsigned i = 0; i < instr->width; i++) {
         const uint32_t *words = instr->words;
         fill(run, out->bits + i * run->stride,
              instr->bits == 64 ? words[2 * i] | (lane)words[2 * i + 1] << 32 : words[i]);
      }
      break;
   case TAG_UNDEF:
      for (unsigned i = 0; i < instr->width; i++) {
         fill_junk(run, instr, instr->bits, i, out->bits + i * run->stride, NULL);
         if ((out->is_marked = run->is_source))
            fill(run, out->marks + i * run->stride, MARK_INDETERMINATE | MARK_BY_BIT);
      }
      break;
   default:
      decline("a phi below another instruction");
   }
}

static void
execute(struct run *run, const struct instr *instr, const flag *mask)
{
   struct value *value = &run->values[instr->number];
   if (!value->bits) {
      *value = new_value(run, run->arena, instr->width);
      compute(run, instr, mask, value);
   } else if (instr->tag == TAG_CONST) {
      return;
   } else if (instr->is_lasting) {
      struct value result = new_value(run, &scratch, instr->width);
      compute(run, instr, mask, &result);
      define(run, instr, &result, mask);
   } else {
      compute(run, instr, mask, value);
   }
}

static void
go_to(const struct walker *walker, const struct node *block, uint32_t target, flag *mask)
{
   if (target <= block->first_block)
      burn_fuel(walker, mask);
   bool is_end = target == walker->function->num_blocks;
   hand_over(walker->run, is_end ? walker->returns : walker->waiting + target * walker->run->stride,
             mask);
}

static void
jump(const struct walker *walker, const struct node *block, const struct instr *instr, flag *mask)
{
   struct run *run = walker->run;
   switch (instr->op) {
   case JUMP_BREAK:
      hand_over(run, walker->breaks, mask);
      break;
   case JUMP_CONTINUE:
      hand_over(run, walker->continues, mask);
      break;
   case JUMP_RETURN:
      hand_over(run, walker->returns, mask);
      break;
   case JUMP_HALT:
      hand_over(run, walker->halts, mask);
      break;
   default: {
      flag *others = instr->op == JUMP_GOTO_IF ? split(run, instr->srcs[0], mask) : NULL;
      go_to(walker, block, instr->words[0], mask);
      if (others)
         go_to(walker, block, instr->words[1], others);
   }
   }
}

/* `function` runs with `values` as its own. */
static void
enter(const struct walker *walker, const struct instr *instr, const struct function *function,
      struct value *values, flag *mask)
{
   struct run *run = walker->run;
   struct call call = { run->call, instr, run->values };
   run->call = &call;
   run->values = values;
   walk_function(*walker, function, mask);
   run->values = call.values;
   run->call = call.outer;
}

static void
call_routine(const struct walker *walker, const struct instr *instr, flag *mask)
{
   struct run *run = walker->run;
   struct routine *routine = instr->routine;
   if (routine->serial != run->serial) {
      routine->serial = run->serial;
      routine->values = ZEROED(run->arena, struct value, routine->shader->num_instrs);
   }
   enter(walker, instr, routine->shader->stages[0].entrypoint, routine->values, mask);
   if (instr->width && any(run, mask))
      define(run, instr, &routine->values[routine->result->number], mask);
}

static void
call_stage(struct walker walker, const struct instr *instr, flag *mask)
{
   struct run *run = walker.run;
   const struct stage *stage = &run->shader->stages[instr->callee - frame.shader->functions];
   walker.halts = new_mask(run);
   enter(&walker, instr, stage->entrypoint, walker.values_of_stages, mask);
   hand_over(run, mask, walker.halts);
}

static void
call(const struct walker *walker, const struct instr *instr, flag *mask)
{
   struct run *run = walker->run;
   if (frame.shader && !run->call) {
      call_stage(*walker, instr, mask);
      return;
   }
   if (!instr->callee->has_body || walker->call_depth > MAX_CALL_DEPTH)
      decline("a call to an undefined function, or a deep one");
   for (const struct call *outer = run->call; outer; outer = outer->outer) {
      if (outer->instr->callee == instr->callee)
         decline("a recursive function");
   }
   enter(walker, instr, instr->callee, run->values, mask);
}

static void
walk_block(const struct walker *walker, const struct node *block, flag *mask)
{
   struct run *run = walker->run;
   size_t used = scratch.used;
   const struct instr *instr = run_phis(walker, block->instrs, mask);
   for (; instr && instr->tag != TAG_JUMP; instr = instr->next) {
      release(&scratch, used);
      if (instr->routine) {
         call_routine(walker, instr, mask);
      } else if (instr->tag == TAG_CALL) {
         call(walker, instr, mask);
      } else {
         if (!instr->is_handle)
            execute(run, instr, mask);
         continue;
      }
      if (!any(run, mask))
         return;
   }
   uint32_t *restrict came_from = walker->came_from, number = block->first_block;
   EACH_LANE(run, n)
      came_from[n] ^= (came_from[n] ^ number) & -(uint32_t)mask[n];
   if (instr)
      jump(walker, block, instr, mask);
}

static void
walk_list(const struct walker *walker, const struct node *node, flag *mask)
{
   struct run *run = walker->run;
   for (size_t used = scratch.used; node && any(run, mask);
        node = node->next, release(&scratch, used)) {
      if (node->tag == TAG_BLOCK) {
         walk_block(walker, node, mask);
      } else if (node->tag == TAG_IF) {
         flag *others = split(run, node->condition, mask);
         walk_list(walker, node->bodies[0], mask);
         walk_list(walker, node->bodies[1], others);
         hand_over(run, mask, others);
      } else {
         struct walker inner = *walker;
         inner.breaks = new_mask(run);
         inner.continues = new_mask(run);
         while (burn_fuel(walker, mask)) {
            walk_list(&inner, node->bodies[0], mask);
            hand_over(run, mask, inner.continues);
            walk_list(&inner, node->bodies[1], mask);
         }
         hand_over(run, mask, inner.breaks);
      }
   }
}

/* Always runs the earliest block that a lane waits at, so that paths meet again. */
static void
walk_unstructured(struct walker *walker, flag *mask)
{
   struct run *run = walker->run;
   const struct function *function = walker->function;
   walker->waiting = ZEROED(&scratch, flag, function->num_blocks * run->stride);
   hand_over(run, walker->waiting, mask);
   size_t used = scratch.used;
   for (uint32_t number = 0; number < function->num_blocks;) {
      flag *waiting = walker->waiting + number * run->stride;
      if (!any(run, waiting)) {
         number++;
         continue;
      }
      hand_over(run, mask, waiting);
      walk_block(walker, function->blocks[number], mask);
      if (any(run, mask))
         decline("an unstructured block without a jump");
      release(&scratch, used);
      number = 0;
   }
}

static void
walk_function(struct walker walker, const struct function *function, flag *mask)
{
   walker.function = function;
   walker.returns = new_mask(walker.run);
   walker.call_depth++;
   enter_function(walker.run, function);
   if (function->is_structured)
      walk_list(&walker, function->body, mask);
   else
      walk_unstructured(&walker, mask);
   hand_over(walker.run, mask, walker.returns);
}

void
walk(struct run *run, uint64_t *iterations)
{
   struct walker walker = { run, iterations, ZEROED(&scratch, uint32_t, run->lanes) };
   const struct shader *outermost = frame.shader ?: run->shader;
   walker.halts = new_mask(run);
   walker.values_of_stages = run->values;
   if (frame.shader)
      run->values = ZEROED(run->arena, struct value, outermost->num_instrs);
   walk_function(walker, outermost->stages[0].entrypoint,
                 memcpy(new_mask(run), run->alive, run->lanes));
}
