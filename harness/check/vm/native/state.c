/* The values of a run, and which of its lanes are still going. */
#include "run.h"

struct value
new_value(const struct run *run, struct arena *arena, unsigned width)
{
   size_t size = width * run->stride;
   return (struct value){
      .bits = NEW(arena, lane, size),
      .marks = run->is_source ? NEW(arena, lane, size) : NULL,
      .regions = width == 1 ? NEW(arena, lane, size) : NULL,
   };
}

const lane *
bits_of(const struct run *run, const struct instr *instr, unsigned component)
{
   const struct value *value = value_of(run, instr);
   if (value->space == LOCAL_POINTER)
      decline("the bits of a pointer that is not global");
   return value->bits + below(component, instr->width) * run->stride;
}

const lane *
marks_of(const struct run *run, const struct instr *instr, unsigned component)
{
   const struct value *value = value_of(run, instr);
   return value->is_marked ? value->marks + below(component, instr->width) * run->stride
                           : run->zeros;
}

void
copy_value(const struct run *run, struct value *into, const struct value *from, unsigned width)
{
   copy_rows(run, into->bits, from->bits, width);
   if ((into->is_marked = from->is_marked))
      copy_rows(run, into->marks, from->marks, width);
   if ((into->space = from->space) != NUMBER)
      copy_rows(run, into->regions, from->regions, 1);
}

static void
blend_row(const struct run *run, lane *restrict into, const lane *restrict from,
          const flag *restrict mask)
{
   EACH_LANE(run, n)
      into[n] ^= (into[n] ^ from[n]) & -(lane)mask[n];
}

/* A number in place of a local pointer is a null or an undef, and points at nothing. */
static struct value
pointing_nowhere(const struct run *run, struct value number)
{
   if (number.space == GLOBAL_POINTER)
      decline("a choice between a global pointer and another");
   number.bits = fill(run, new_rows(run, 1), 0);
   number.regions = fill(run, new_rows(run, 1), REGION_NOWHERE);
   number.space = LOCAL_POINTER;
   return number;
}

/* `into` takes `from` in the lanes of `mask`. */
void
blend(const struct run *run, struct value *into, const struct value *from, unsigned width,
      const flag *mask)
{
   struct value other;
   if (into->space == LOCAL_POINTER && from->space != LOCAL_POINTER) {
      other = pointing_nowhere(run, *from);
      from = &other;
   } else if (from->space == LOCAL_POINTER && into->space != LOCAL_POINTER) {
      other = pointing_nowhere(run, *into);
      other.is_marked = false;
      bool is_marked = into->is_marked;
      copy_value(run, into, &other, 1);
      into->is_marked = is_marked;
   } else if (into->space != from->space) {
      into->space = NUMBER;
   }
   if (into->space == LOCAL_POINTER)
      blend_row(run, into->regions, from->regions, mask);
   for (size_t at = 0; at < width * run->stride; at += run->stride) {
      blend_row(run, into->bits + at, from->bits + at, mask);
      if (from->is_marked && !into->is_marked)
         fill(run, into->marks + at, 0);
      if (from->is_marked || into->is_marked)
         blend_row(run, into->marks + at, from->is_marked ? from->marks + at : run->zeros, mask);
   }
   into->is_marked |= from->is_marked;
}

/* Ends the input of lane `n`. That drops a source's run, and fails a target's. */
void
stop(struct run *run, size_t n, const char *reason)
{
   if (run->alive[n]) {
      run->stops[run->input_of[n]] = reason;
      memset(run->alive + run->input_of[n] * run->invocations, 0, run->invocations);
   }
}

void
require_defined(struct run *run, const struct instr *instr, const flag *mask, const char *reason,
                unsigned width)
{
   for (unsigned component = 0; value_of(run, instr)->is_marked && component < width; component++) {
      const lane *marks = marks_of(run, instr, component);
      EACH_LANE(run, n) {
         if (mask[n] && marks[n] & (MARK_INDETERMINATE | MARK_LOOSE))
            stop(run, n, reason);
         run->inexact_path[run->input_of[n]] |= mask[n] && marks[n] & MARK_INEXACT;
      }
   }
}

/* What a target gets from `instr` where NIR gives it no value. Without `where`, in every lane. */
void
fill_junk(const struct run *run, const struct instr *instr, unsigned bits, unsigned component,
          lane *row, const flag *where)
{
   const uint64_t *junk = run->inputs->junk + (3 * instr->number + component) % JUNK_ROWS;
   EACH_LANE(run, n) {
      if (!where || where[n])
         row[n] = junk[run->input_of[n] * JUNK_ROWS] & ones(bits);
   }
}

/* `read` is the result of `instr`, if that only reads. A target's then gives any bits. */
void
require_uniform(struct run *run, const struct instr *instr, const struct instr *index,
                const flag *mask, struct value *read)
{
   if (run->invocations == 1 || index->tag == TAG_CONST)
      return;
   const lane *values = bits_of(run, index, 0), *first = NULL;
   flag *spoilt = new_mask(run);
   EACH_LANE(run, n) {
      size_t invocation = n % run->invocations;
      first = invocation % run->shader->subgroup_size ? first : NULL;
      first = first || !mask[n] ? first : &values[n];
      if (!mask[n] || values[n] == *first)
         continue;
      if (run->is_source || !read)
         stop(run, n, "a resource's index is not uniform, and its access does not say so");
      else
         memset(spoilt + n - invocation, 1, run->invocations);
   }
   for (unsigned component = 0; read && component < instr->width; component++)
      fill_junk(run, instr, instr->bits, component, read->bits + component * run->stride, spoilt);
}
