/* Derefs, and the copies that go through them.
 *
 * Forming a bad pointer is harmless. In a source it becomes indeterminate. In a target, one that
 * breaks its cast's alignment points at nothing.
 */
#include "run.h"

static int64_t
array_stride(const struct instr *deref)
{
   while (as_deref(deref) && deref->op == DEREF_PTR_AS_ARRAY)
      deref = deref->srcs[0];
   if (deref->op == DEREF_CAST)
      return deref->deref->ptr_stride;
   if (deref->op == DEREF_VAR)
      decline("a variable that is indexed as a pointer");
   return as_deref(deref->srcs[0])->type->step;
}

static void
add_index(const struct run *run, const struct instr *deref, lane *restrict offsets,
          lane *restrict bad)
{
   const struct type *whole = as_deref(deref->srcs[0])->type;
   const lane *indices = bits_of(run, deref->srcs[1], 0);
   const lane sign = (lane)1 << (deref->srcs[1]->bits - 1), length = whole->length ?: 1u << 31;
   const lane step = deref->op == DEREF_ARRAY ? whole->step : array_stride(deref->srcs[0]);
   EACH_LANE(run, n)
      offsets[n] += ((indices[n] ^ sign) - sign) * step;
   if (run->is_source && deref->op == DEREF_ARRAY)
      EACH_LANE(run, n)
         bad[n] |= (indices[n] ^ sign) - sign >= length;
}

static void
point_by_number(const struct run *run, const struct instr *cast, struct value *out)
{
   uint32_t modes = cast->deref->modes;
   unsigned region = REGION_NOWHERE;
   if (modes == MODE_GLOBAL && cast->bits == 64)
      region = REGION_GLOBAL;
   else if (modes == MODE_SHARED || modes == MODE_FUNCTION_TEMP)
      region = modes == MODE_SHARED ? REGION_SHARED : REGION_SCRATCH;
   else if (modes != MODE_GLOBAL &&
            (cast->srcs[0]->tag == TAG_UNDEF || cast->srcs[0]->tag == TAG_PHI))
      fill(run, out->bits, 0);
   else
      decline("a cast from a number to this mode");
   out->space = region == REGION_GLOBAL ? GLOBAL_POINTER : LOCAL_POINTER;
   fill(run, out->regions, region);
}

static void
cast(const struct run *run, const struct instr *instr, struct value *out)
{
   lane multiple = instr->deref->align_mul, remainder = multiple ? instr->deref->align_offset : 0;
   if (out->space == NUMBER) {
      point_by_number(run, instr, out);
      /* With no claim, passes take a pointer made from a number to be aligned for its type. */
      multiple = multiple || !run->is_source ? multiple : (lane)instr->deref->type->align;
   }
   for (size_t n = 0; multiple && n < run->lanes; n++) {
      bool is_misaligned = (out->bits[n] & (multiple - 1)) != remainder;
      if (run->is_source)
         out->marks[n] |= is_misaligned;
      else
         out->bits[n] ^= is_misaligned ? FAR_OUTSIDE : 0;
   }
}

void
execute_deref(struct run *run, const struct instr *deref, struct value *out)
{
   if (deref->op == DEREF_VAR) {
      fill(run, out->bits, 0);
      fill(run, out->regions, region_of_variable(run, deref->deref->var));
      out->space = LOCAL_POINTER;
      return;
   }
   if (deref->srcs[0]->width != 1)
      decline("a pointer that is a vector");
   if (deref->op != DEREF_CAST)
      as_deref(deref->srcs[0]);
   copy_value(run, out, value_of(run, deref->srcs[0]), 1);
   if (run->is_source) {
      const lane *first = marks_of(run, deref->srcs[0], 0),
                 *last = marks_of(run, deref->srcs[deref->num_srcs - 1], 0);
      EACH_LANE(run, n)
         out->marks[n] = steered(first[n] | last[n]);
   }
   if (deref->op == DEREF_CAST) {
      cast(run, deref, out);
   } else if (deref->op == DEREF_STRUCT) {
      lane offset = deref->srcs[0]->deref->type->fields[deref->deref->field].offset,
           *restrict offsets = out->bits;
      EACH_LANE(run, n)
         offsets[n] += offset;
   } else if (deref->op != DEREF_ARRAY_WILDCARD) {
      add_index(run, deref, out->bits, out->marks);
   }
   lane seen = 0;
   for (size_t n = 0; run->is_source && n < run->lanes; n++)
      seen |= out->marks[n];
   out->is_marked = seen != 0;
}

struct pointer
pointer_of(struct run *run, const struct instr *deref, const flag *mask)
{
   as_deref(deref);
   require_defined(run, deref, mask, "a pointer is out of range, misaligned or is undefined", 1);
   return (struct pointer){ value_of(run, deref)->bits, value_of(run, deref)->regions };
}

/* Where each element starts that the wildcards stand for, with the outermost one slowest. */
static struct offsets
wildcard_offsets(const struct instr *deref)
{
   if (deref->op == DEREF_VAR || deref->op == DEREF_CAST)
      return spaced(0, 1);
   struct offsets outer = wildcard_offsets(deref->srcs[0]);
   if (deref->op != DEREF_ARRAY_WILDCARD)
      return outer;
   const struct type *array = deref->srcs[0]->deref->type;
   struct offsets all = { .at = NEW(&scratch, int64_t, (size_t)outer.count * array->length) };
   for (unsigned i = 0; i < outer.count; i++) {
      for (unsigned k = 0; k < array->length; k++)
         all.at[all.count++] = outer.at[i] + k * array->step;
   }
   return all;
}

/* One side of a copy, for one of its wildcards' elements. */
struct layout {
   struct offsets data, padding, booleans;
   const struct type **boolean_leaves;
   flag *is_used;
   int64_t last_used;
};

static void
count_bytes(const struct type *leaf, int64_t offset, void *count)
{
   *(size_t *)count += leaf->length * leaf->scalar_size;
}

static void
add_leaf(const struct type *leaf, int64_t offset, void *context)
{
   struct layout *layout = context;
   for (unsigned i = 0; i < leaf->length * leaf->scalar_size; i++) {
      int64_t at = offset + i / leaf->scalar_size * leaf->step + i % leaf->scalar_size;
      layout->is_used[at] = 1;
      layout->last_used = MAX(layout->last_used, at);
      if (leaf->bits > 1)
         layout->data.at[layout->data.count++] = at;
   }
   if (leaf->bits == 1) {
      layout->boolean_leaves[layout->booleans.count] = leaf;
      layout->booleans.at[layout->booleans.count++] = offset;
   }
}

static struct layout
layout_of(const struct type *type)
{
   size_t bytes = 0;
   struct layout layout = { .is_used = ZEROED(&scratch, flag, type->size) };
   visit_leaves(type, 0, count_bytes, &bytes);
   layout.data.at = NEW(&scratch, int64_t, bytes);
   layout.padding.at = NEW(&scratch, int64_t, type->size);
   layout.booleans.at = NEW(&scratch, int64_t, bytes);
   layout.boolean_leaves = NEW(&scratch, const struct type *, bytes);
   visit_leaves(type, 0, add_leaf, &layout);
   /* The gaps in a column of a row-major matrix are the other columns. */
   for (int64_t at = 0; type->kind != VECTOR && at < layout.last_used; at++) {
      if (!layout.is_used[at])
         layout.padding.at[layout.padding.count++] = at;
   }
   return layout;
}

static struct offsets
tiled(struct offsets offsets, struct offsets starts)
{
   struct offsets all = { .at = NEW(&scratch, int64_t, ((size_t)offsets.count * starts.count)) };
   for (unsigned i = 0; i < starts.count; i++) {
      for (unsigned k = 0; k < offsets.count; k++)
         all.at[all.count++] = starts.at[i] + offsets.at[k];
   }
   return all;
}

static void
copy_booleans(struct run *run, const struct instr *instr, const struct pointer pointers[2],
              const struct layout layouts[2], const struct offsets starts[2], const flag *mask)
{
   struct offsets to = tiled(layouts[0].booleans, starts[0]),
                  from = tiled(layouts[1].booleans, starts[1]);
   if (to.count != from.count || starts[0].count != starts[1].count)
      decline("a copy between types that differ");
   for (size_t i = 0, used = scratch.used; i < to.count; i++, release(&scratch, used)) {
      const struct type *goal = layouts[0].boolean_leaves[i % layouts[0].booleans.count];
      const struct type *origin = layouts[1].boolean_leaves[i % layouts[1].booleans.count];
      struct value truths = new_value(run, &scratch, origin->length);
      uint32_t every = ones(origin->length);
      load_booleans(run, instr, moved(run, pointers[1], from.at[i]), spaced(origin->step, every), 1,
                    mask, 0, &truths);
      store(run, moved(run, pointers[0], to.at[i]), spaced(goal->step, every), 8 * BOOL_BYTES,
            &truths, mask, 0);
   }
}

/* Leaf by leaf, each side in its own layout. */
void
copy_deref(struct run *run, const struct instr *instr, const flag *mask)
{
   struct pointer pointers[2];
   struct layout layouts[2];
   struct offsets starts[2], data[2];
   for (unsigned side = 0; side < 2; side++) {
      pointers[side] = pointer_of(run, instr->srcs[side], mask);
      layouts[side] = layout_of(instr->srcs[side]->deref->type);
      starts[side] = wildcard_offsets(instr->srcs[side]);
      data[side] = tiled(layouts[side].data, starts[side]);
   }
   if (data[0].count)
      copy(run, instr, pointers, data, mask);
   copy_booleans(run, instr, pointers, layouts, starts, mask);
   if (!run->is_source)
      return;
   struct offsets padding = tiled(layouts[0].padding, starts[0]);
   const int64_t *positions = locate(run, pointers[0], padding, 1, mask);
   for (size_t at = 0; at < padding.count * run->stride; at += run->stride)
      EACH_LANE(run, n)
         run->marks[positions[at + n]] = MARK_INDETERMINATE;
   run->marks[run->sink] = 0;
}

/* Raw bytes. The lanes of each size go together, from the smallest size up. */
void
memcpy_deref(struct run *run, const struct instr *instr, const flag *mask)
{
   require_defined(run, instr->srcs[2], mask, "a memcpy's size is undefined", 1);
   const lane *sizes = bits_of(run, instr->srcs[2], 0);
   flag *lanes = new_mask(run), *is_live = new_mask(run);
   EACH_LANE(run, n)
      is_live[n] = mask[n] & run->alive[n];
   for (size_t used = scratch.used, done = 0;; release(&scratch, used)) {
      lane size = 0;
      EACH_LANE(run, n)
         size = is_live[n] && sizes[n] > done && (!size || sizes[n] < size) ? sizes[n] : size;
      if (!(done = size))
         return;
      EACH_LANE(run, n)
         lanes[n] = mask[n] & (sizes[n] == size);
      struct pointer pointers[2];
      for (unsigned side = 0; side < 2; side++)
         pointers[side] = pointer_of(run, instr->srcs[side], lanes);
      if (size > (lane)(run->sink + 8) / run->inputs->count) {
         EACH_LANE(run, n) {
            if (lanes[n])
               stop(run, n, "a memcpy is out of bounds");
         }
         continue;
      }
      struct offsets bytes = { size, NEW(&scratch, int64_t, size) };
      for (unsigned i = 0; i < size; i++)
         bytes.at[i] = i;
      copy(run, instr, pointers, (struct offsets[]){ bytes, bytes }, lanes);
   }
}
