/* Subgroup operations. The active invocations are those that run an instruction in step. */
#include "run.h"

/* A set of a subgroup's places. */
typedef unsigned __int128 places;

/* One invocation's view of an instruction. */
struct view {
   const struct run *run;
   const struct instr *instr;
   /* The lane of the subgroup's first invocation. */
   size_t first;
   /* How many places the subgroup has, and how many of them the workgroup fills. */
   unsigned size, count;
   uint64_t own;
   places active;
   /* Whether the result comes from an invocation that is not active. */
   bool is_missing;
};

static lane
operand(const struct view *view, unsigned src, unsigned component, unsigned invocation)
{
   return bits_of(view->run, view->instr->srcs[src], component)[view->first + invocation];
}

static lane
own_operand(const struct view *view, unsigned src)
{
   return operand(view, src, 0, view->own);
}

static bool
is_active(const struct view *view, uint64_t invocation)
{
   return invocation < view->count && view->active >> invocation & 1;
}

static lane
read_from(struct view *view, unsigned src, unsigned component, uint64_t invocation)
{
   view->is_missing = !is_active(view, invocation);
   return view->is_missing ? 0 : operand(view, src, component, invocation);
}

/* The two values lie end to end. */
static lane
read_from_pair(struct view *view, unsigned component, uint64_t place)
{
   bool is_first = is_active(view, place);
   return read_from(view, !is_first, component, is_first ? place : place - view->size);
}

/* The active invocations whose first operand is all true or, with `is_equal`, is like our own. */
static places
voters(const struct view *view, bool is_equal)
{
   places agreeing = view->active;
   for (unsigned peer = 0; peer < view->count; peer++) {
      for (unsigned i = 0; i < view->instr->srcs[0]->width; i++) {
         lane theirs = operand(view, 0, i, peer);
         if (is_equal ? theirs != operand(view, 0, i, view->own) : !theirs)
            agreeing &= ~((places)1 << peer);
      }
   }
   return agreeing;
}

/* Zeros of either sign are equal. A source's vote is open if it meets a NaN or a denormal. */
static bool
are_equal_floats(struct view *view)
{
   const struct instr *value = view->instr->srcs[0];
   const lane magnitude = ones(value->bits - 1), mantissa = ones(value->bits == 16   ? 10
                                                                 : value->bits == 32 ? 23
                                                                                     : 52);
   bool are_equal = true, is_open = false;
   for (unsigned peer = 0; peer < view->count; peer++) {
      for (unsigned i = 0; is_active(view, peer) && i < value->width; i++) {
         lane theirs = operand(view, 0, i, peer), ours = operand(view, 0, i, view->own);
         lane size = theirs & magnitude;
         are_equal &= theirs == ours || !(size | (ours & magnitude));
         is_open |= size > (magnitude & ~mantissa) || (size && size <= mantissa);
      }
   }
   view->is_missing = view->run->is_source && is_open;
   return are_equal;
}

static places
first_places(unsigned count)
{
   return count < 128 ? ((places)1 << count) - 1 : ~(places)0;
}

static places
own_ballot(const struct view *view)
{
   const struct instr *ballot = view->instr->srcs[0];
   places members = 0;
   for (unsigned i = 0; i < ballot->width && i * ballot->bits < view->size; i++)
      members |= (places)operand(view, 0, i, view->own) << i * ballot->bits;
   return members & first_places(view->size);
}

static lane
word_of(const struct view *view, places members, unsigned component)
{
   unsigned first = component * view->instr->bits;
   return first < view->size ? (members & first_places(view->size)) >> first : 0;
}

static lane
how_many(places members)
{
   return __builtin_popcountll(members) + __builtin_popcountll(members >> 64);
}

static lane
lowest(places members)
{
   return members ? how_many((members & -members) - 1) : 0;
}

static lane
highest(places members)
{
   return members >> 64 ? 127 - __builtin_clzll(members >> 64) : 63 - __builtin_clzll(members | 1);
}

/* A truth is all ones, which the caller cuts to size. */
static lane
result_of(struct view *view, unsigned component)
{
   const uint64_t own = view->own;
   const places active = view->active, quad = (places)15 << (own & ~3), before = ones(own),
                through = ones(own + 1);
   switch (view->instr->intrinsic->form->name) {
   case NAME_READ_FIRST_INVOCATION:
      return read_from(view, 0, component, lowest(active));
   case NAME_READ_INVOCATION:
   case NAME_SHUFFLE:
      return read_from(view, 0, component, own_operand(view, 1));
   case NAME_SHUFFLE_XOR:
      return read_from(view, 0, component, own ^ own_operand(view, 1));
   case NAME_SHUFFLE_UP:
      return read_from(view, 0, component, own - own_operand(view, 1));
   case NAME_SHUFFLE_DOWN:
      return read_from(view, 0, component, own + own_operand(view, 1));
   case NAME_ROTATE: {
      uint64_t last = MIN(index_of(view->instr, INDEX_CLUSTER_SIZE) ?: view->size, view->size) - 1;
      return read_from(view, 0, component, (own & ~last) | ((own + own_operand(view, 1)) & last));
   }
   case NAME_AS_UNIFORM: {
      lane value = read_from(view, 0, component, lowest(active));
      view->is_missing |= voters(view, true) != active;
      return value;
   }
   case NAME_SHUFFLE_UP_INTEL:
      return read_from_pair(view, component, own + view->size - own_operand(view, 2));
   case NAME_SHUFFLE_DOWN_INTEL:
      return read_from_pair(view, component, own + own_operand(view, 2));

   case NAME_VOTE_ANY:
      return -(lane)(voters(view, false) != 0);
   case NAME_VOTE_ALL:
      return -(lane)(voters(view, false) == active);
   case NAME_VOTE_IEQ:
      return -(lane)(voters(view, true) == active);
   case NAME_VOTE_FEQ:
      return -(lane)are_equal_floats(view);
   case NAME_QUAD_VOTE_ANY:
      return -(lane)((voters(view, false) & quad) != 0);
   case NAME_QUAD_VOTE_ALL:
      return -(lane)((voters(view, false) & quad) == (active & quad));

   case NAME_BALLOT:
      return word_of(view, voters(view, false), component);
   case NAME_BALLOT_RELAXED:
      view->is_missing = view->run->is_source && active != first_places(view->size);
      return word_of(view, voters(view, false) | ~active, component);
   case NAME_LOAD_SUBGROUP_EQ_MASK:
      return word_of(view, through & ~before, component);
   case NAME_LOAD_SUBGROUP_LT_MASK:
      return word_of(view, before, component);
   case NAME_LOAD_SUBGROUP_LE_MASK:
      return word_of(view, through, component);
   case NAME_LOAD_SUBGROUP_GT_MASK:
      return word_of(view, ~through, component);
   case NAME_LOAD_SUBGROUP_GE_MASK:
      return word_of(view, ~before, component);

   case NAME_INVERSE_BALLOT:
      return -(lane)(own_ballot(view) >> own & 1);
   case NAME_BALLOT_BITFIELD_EXTRACT:
      view->is_missing = own_operand(view, 1) >= view->size;
      return -(lane)(!view->is_missing && own_ballot(view) >> own_operand(view, 1) & 1);
   case NAME_BALLOT_BIT_COUNT_REDUCE:
      return how_many(own_ballot(view));
   case NAME_BALLOT_BIT_COUNT_INCLUSIVE:
      return how_many(own_ballot(view) & through);
   case NAME_BALLOT_BIT_COUNT_EXCLUSIVE:
      return how_many(own_ballot(view) & before);
   case NAME_BALLOT_FIND_LSB:
      view->is_missing = !own_ballot(view);
      return lowest(own_ballot(view));
   case NAME_BALLOT_FIND_MSB:
      view->is_missing = !own_ballot(view);
      return highest(own_ballot(view));

   case NAME_ELECT:
      return -(lane)(lowest(active) == own);
   case NAME_FIRST_INVOCATION:
      return lowest(active);
   case NAME_LAST_INVOCATION:
      return highest(active);
   case NAME_LOAD_SUBGROUP_INVOCATION:
      return own;
   case NAME_LOAD_SUBGROUP_SIZE:
      return view->size;
   case NAME_LOAD_SUBGROUP_ID:
      return view->first % view->run->invocations / view->size;
   case NAME_LOAD_NUM_SUBGROUPS:
      return (view->run->invocations + view->size - 1) / view->size;
   default:
      decline("an unknown subgroup operation");
   }
}

static lane
identity(unsigned op, unsigned bits)
{
   switch (op) {
   case REDUCTION_OP_IADD:
   case REDUCTION_OP_UMAX:
   case REDUCTION_OP_IOR:
   case REDUCTION_OP_IXOR:
      return 0;
   case REDUCTION_OP_IMUL:
      return 1;
   case REDUCTION_OP_UMIN:
   case REDUCTION_OP_IAND:
      return ones(bits);
   case REDUCTION_OP_IMIN:
      return ones(bits) >> 1;
   case REDUCTION_OP_IMAX:
      return ones(bits) ^ ones(bits) >> 1;
   default:
      decline("a reduction of floats");
   }
}

static void
combine(const struct run *run, const struct instr *instr, const flag *mask, unsigned component,
        lane *totals)
{
   unsigned name = instr->intrinsic->form->name, op = index_of(instr, INDEX_REDUCTION_OP);
   unsigned size = run->shader->subgroup_size;
   unsigned cluster = MIN(index_of(instr, INDEX_CLUSTER_SIZE) ?: size, size);
   const lane *given = bits_of(run, instr->srcs[0], component);
   lane *theirs = new_rows(run, 1);
   struct operands operands = { 2, { totals, theirs }, { run->zeros, run->zeros } };
   struct value combined = new_value(run, &scratch, 1);
   fill(run, totals, identity(op, instr->bits));
   for (unsigned peer = 0; peer < run->invocations; peer++) {
      EACH_LANE(run, n)
         theirs[n] = given[run->input_of[n] * run->invocations + peer];
      apply(run, reduction_opcodes[op], instr->bits, &operands, &combined);
      EACH_LANE(run, n) {
         unsigned own = n - run->input_of[n] * run->invocations;
         bool comes_first = name == NAME_REDUCE || peer < own + (name == NAME_INCLUSIVE_SCAN);
         if (mask[n - own + peer] && peer / cluster == own / cluster && comes_first)
            totals[n] = combined.bits[n];
      }
   }
}

/* The first lane of the subgroup that a lane is in. */
static size_t
leader_of(const struct run *run, size_t n)
{
   return n - (n - run->input_of[n] * run->invocations) % run->shader->subgroup_size;
}

/* A result is marked if any operand of any active invocation is. */
static void
mark_result(const struct run *run, const struct instr *instr, const flag *mask, const flag *missing,
            struct value *out)
{
   lane *seen = ZEROED(&scratch, lane, run->lanes);
   for (unsigned src = 0; src < instr->num_srcs; src++) {
      for (unsigned i = 0; i < instr->srcs[src]->width; i++) {
         const lane *marks = marks_of(run, instr->srcs[src], i);
         EACH_LANE(run, n)
            seen[leader_of(run, n)] |= mask[n] ? marks[n] : 0;
      }
   }
   for (size_t at = 0; at < instr->width * run->stride; at += run->stride)
      EACH_LANE(run, n)
         out->is_marked |=
            (out->marks[at + n] = steered(seen[leader_of(run, n)]) | missing[n]) != 0;
}

/* It brings the mark of what it reads, so that a derivative keeps its error bound. */
static void
read_in_quad(struct run *run, const struct instr *instr, const flag *mask, struct value *out)
{
   unsigned name = instr->intrinsic->form->name;
   const lane *asked = name == NAME_QUAD_BROADCAST ? bits_of(run, instr->srcs[1], 0) : NULL;
   lane flip = name == NAME_QUAD_SWAP_HORIZONTAL ? 1 : name == NAME_QUAD_SWAP_VERTICAL ? 2 : 3;
   uint32_t *peers = NEW(&scratch, uint32_t, run->lanes);
   flag *missing = new_mask(run);
   EACH_LANE(run, n) {
      size_t first = run->input_of[n] * run->invocations, own = n - first;
      lane peer = !asked ? own ^ flip : asked[n] < 4 ? (own & ~3) | asked[n] : MAX_INVOCATIONS;
      missing[n] = peer >= run->invocations || !mask[first + peer];
      peers[n] = missing[n] ? n : first + peer;
   }
   for (unsigned i = 0; i < instr->width; i++) {
      const lane *bits = bits_of(run, instr->srcs[0], i);
      lane *row = out->bits + i * run->stride;
      EACH_LANE(run, n)
         row[n] = missing[n] ? 0 : bits[peers[n]];
      if (!run->is_source)
         fill_junk(run, instr, instr->bits, i, row, missing);
   }
   if (!run->is_source)
      return;
   flag *is_open = ZEROED(&scratch, flag, run->lanes);
   for (unsigned src = 0; src < instr->num_srcs; src++) {
      lane spoiling = MARK_INDETERMINATE | (src ? MARK_LOOSE : MARK_BY_BIT);
      for (unsigned i = 0; i < instr->srcs[src]->width; i++) {
         const lane *marks = marks_of(run, instr->srcs[src], i);
         EACH_LANE(run, n)
            is_open[leader_of(run, n)] |= mask[n] && marks[n] & spoiling;
      }
   }
   mark_result(run, instr, mask, missing, out);
   for (unsigned i = 0; i < instr->width; i++) {
      const lane *marks = marks_of(run, instr->srcs[0], i);
      EACH_LANE(run, n) {
         if (!missing[n] && !is_open[leader_of(run, n)])
            out->is_marked |= (out->marks[i * run->stride + n] = marks[peers[n]]) != 0;
      }
   }
}

void
execute_subgroup(struct run *run, const struct instr *instr, const flag *mask, struct value *out)
{
   unsigned name = instr->intrinsic->form->name;
   if (name == NAME_QUAD_BROADCAST || name == NAME_QUAD_SWAP_HORIZONTAL ||
       name == NAME_QUAD_SWAP_VERTICAL || name == NAME_QUAD_SWAP_DIAGONAL) {
      read_in_quad(run, instr, mask, out);
      return;
   }
   bool combines =
      name == NAME_REDUCE || name == NAME_INCLUSIVE_SCAN || name == NAME_EXCLUSIVE_SCAN;
   flag *missing = new_mask(run);
   for (unsigned i = 0; i < instr->width; i++) {
      lane *row = out->bits + i * run->stride;
      if (combines)
         combine(run, instr, mask, i, row);
      for (size_t first = 0, count; !combines && first < run->lanes; first += count) {
         unsigned size = run->shader->subgroup_size;
         count = MIN(size, run->invocations - first % run->invocations);
         struct view view = { run, instr, first, size, count };
         for (unsigned peer = 0; peer < count; peer++)
            view.active |= (places)mask[first + peer] << peer;
         for (; view.own < count; view.own++) {
            row[first + view.own] = result_of(&view, i) & ones(instr->bits);
            missing[first + view.own] = view.is_missing;
         }
      }
      if (!run->is_source)
         fill_junk(run, instr, instr->bits, i, row, missing);
   }
   if (run->is_source)
      mark_result(run, instr, mask, missing, out);
}
