/* Screens a step for the contract in `check/qualifiers/`. A run of each side leaves a tally, and
 * the interpreter looks closer only where the two differ in a way that a breach would cause.
 */
#include "judge.h"

#define STRONG (ACCESS_COHERENT | ACCESS_VOLATILE)
#define WATCHED (MODE_OBSERVABLE | MODE_SHARED)

static size_t
num_cells(const struct inputs *inputs)
{
   return inputs->size / 4 + 2;
}

size_t
tally_size(const struct inputs *inputs)
{
   return sizeof(struct tally) + num_cells(inputs) * sizeof(struct cell);
}

static void
count(struct qualifier_counts *counts, enum qualifier qualifier, bool has_it)
{
   (has_it ? counts->with : counts->without)[qualifier]++;
}

void
count_qualifiers(struct qualifier_counts *counts, const struct instr *instr)
{
   if (instr->tag == TAG_ALU) {
      count(counts, NO_SIGNED_WRAP, instr->words[0] & ALU_NO_SIGNED_WRAP);
      count(counts, NO_UNSIGNED_WRAP, instr->words[0] & ALU_NO_UNSIGNED_WRAP);
   } else if (instr->tag == TAG_DEREF) {
      counts->cast_alignment = MAX(counts->cast_alignment, instr->deref->align_mul);
   } else if (instr->tag == TAG_TEX) {
      const uint32_t *non_uniform = instr->words + 2 * instr->num_srcs + TEX_PARAMETER_WORDS - 1;
      count(counts, UNIFORM, !non_uniform[0]);
      count(counts, UNIFORM, !non_uniform[1]);
   } else if (instr->tag == TAG_INTRINSIC) {
      uint32_t access = index_of(instr, INDEX_ACCESS);
      enum action action = instr->intrinsic->form->action;
      counts->copies += action == ACTION_COPY || action == ACTION_MEMCPY;
      count(counts, HARMLESS, access & (ACCESS_CAN_SPECULATE | ACCESS_IN_BOUNDS));
      const struct instr *block = source(instr, ROLE_BLOCK);
      if (block ? block->tag != TAG_CONST : instr->intrinsic->form->mode == MODE_IMAGE)
         count(counts, UNIFORM, !(access & ACCESS_NON_UNIFORM));
   }
}

void
start_tally(struct run *run, struct tally *tally)
{
   const struct inputs *inputs = run->inputs;
   run->tally = memset(tally, 0, tally_size(inputs));
   tally->counts = run->shader->qualifiers;
   run->volatile_digests = take_zeroed(run->arena, run->lanes * sizeof(*run->volatile_digests));
   run->row_starts = NEW(run->arena, int64_t, run->lanes);
   EACH_INPUT(run, input) {
      bool overlaps = false;
      for (unsigned i = 0; i < inputs->num_resources; i++)
         overlaps |= inputs->starts[i * inputs->count + input] != inputs->resources[i].home;
      /* Where buffers overlap, a byte does not tell its resource. */
      for (size_t n = input * run->invocations; n < (input + 1) * run->invocations; n++)
         run->row_starts[n] = overlaps ? INT64_MAX : (int64_t)input * inputs->size;
      tally->alive = scramble(tally->alive + 1 + run->alive[input * run->invocations]);
   }
}

static void
tally_volatile(struct run *run, size_t n, int64_t position, unsigned size, unsigned action,
               unsigned number)
{
   uint64_t *digests = run->volatile_digests[n];
   digests[2] = scramble(digests[2] + scramble(position * 64 + size * 4 + action) + number);
   run->tally->volatiles += digests[2];
   for (unsigned byte = 0, side = action != READ; byte < size; byte++) {
      digests[side] = scramble(digests[side] + 1 + (position < 0 ? 0 : position + byte));
      run->tally->volatile_bytes[side] += digests[side];
   }
}

static void
tally_atomicity(struct tally *tally, unsigned words, unsigned size, unsigned action, uint32_t flags)
{
   unsigned bytes = words * size;
   if (action == UPDATE || flags & ACCESS_ATOMIC)
      tally->atomic_words += words, tally->atomic_bytes += bytes;
   else
      tally->plain_bytes[action - READ] += bytes;
   *(action == UPDATE ? &tally->updated_bytes : &tally->moved_bytes[action - READ]) += bytes;
}

static void
tally_cell(struct cell *cell, unsigned bytes, unsigned action, uint32_t flags)
{
   cell->promises |= flags;
   cell->actions |= action;
   if (action != UPDATE)
      (flags & STRONG ? cell->coherent : cell->plain)[action - READ] += bytes;
}

/* Neighbouring lanes mostly reach one cell, so they are counted together. */
static void
tally_cells(struct run *run, const int64_t *row, size_t first, size_t end, unsigned size,
            unsigned action, uint32_t flags)
{
   int64_t last = 0;
   for (size_t n = first, repeats = 0; n <= end; n++, repeats++) {
      int64_t at = -1;
      if (n < end && (row[n] == run->sink || (at = row[n] - run->row_starts[n]) < 0)) {
         repeats--;
         continue;
      }
      if (at == last)
         continue;
      for (unsigned word = 0; repeats && word < (size + 3) / 4; word++)
         tally_cell(&run->tally->cells[last / 4 + word], repeats * MIN(size, 4), action, flags);
      last = at, repeats = 0;
   }
}

/* The word of this `number` in an access, in each lane. */
void
tally_row(struct run *run, const lane *regions, const int64_t *row, unsigned size, const flag *mask,
          unsigned action, uint32_t access, unsigned number)
{
   struct tally *tally = run->tally;
   int64_t sink = run->sink, external_end = run->external_end;
   uint32_t strays = 0, inside = 0, external = 0;
   action = MIN(action, UPDATE);
   EACH_LANE(run, n) {
      strays += mask[n] & (row[n] == sink);
      inside += row[n] != sink;
      external += row[n] < external_end;
   }
   if (action == READ) {
      tally->stray_bytes += strays * size;
      tally->bytes_read += inside * size;
      tally->internal_claims += access & ACCESS_NEVER_WRITTEN ? inside - external : 0;
   }
   for (size_t first = 0, end; inside && first < run->lanes; first = end) {
      /* Nearly always, all lanes reach one region. */
      for (end = first + 1; end < run->lanes && regions[end] == regions[first];)
         end++;
      const struct region *region = &run->regions[regions[first]];
      uint32_t flags = access | region->access, words = 0;
      if (!(region->mode & WATCHED))
         continue;
      for (size_t n = first; n < end; n++)
         words += row[n] != sink;
      tally_atomicity(tally, words, size, action, flags);
      for (size_t n = first; flags & ACCESS_VOLATILE && n < end; n++) {
         /* Passes move shared variables. */
         if (row[n] != sink)
            tally_volatile(run, n, row[n] < external_end ? row[n] : -1, size, action, number);
      }
      if (region->mode & MODE_OBSERVABLE)
         tally_cells(run, row, first, end, size, action, flags);
   }
}

void
tally_range(struct run *run, const struct instr *load, const lane *offsets, const flag *mask)
{
   uint32_t range = index_of(load, INDEX_RANGE);
   lane start = index_of(load, INDEX_RANGE_BASE) + index_of(load, INDEX_BASE),
        size = load->width * load->bits / 8;
   for (size_t n = 0; range && range != UINT32_MAX && n < run->lanes; n++)
      run->tally->beyond_range +=
         mask[n] && (offsets[n] < start || offsets[n] + size > start + range);
}

struct usage {
   uint32_t actions, promises, new_promises;
};

static struct usage
usage_of(const struct resource *resource, const struct tally *before, const struct tally *after)
{
   struct usage usage = { 0 };
   for (size_t at = resource->home / 4; at < (resource->home + resource->size + 3) / 4; at++) {
      uint32_t known = before->cells[at].promises;
      known |= known & ACCESS_NEVER_WRITTEN ? ACCESS_NEVER_WRITTEN : 0;
      usage.actions |= after->cells[at].actions;
      usage.promises |= known;
      usage.new_promises |= after->cells[at].promises & ~known;
   }
   usage.new_promises &= ~(usage.promises & ACCESS_RESTRICT);
   return usage;
}

/* A new promise passes only if nothing that may be the same memory goes against it. */
static bool
keeps_promises(const struct inputs *inputs, const struct tally *before, const struct tally *after)
{
   struct usage *usages = NEW(&work, struct usage, inputs->num_resources);
   for (unsigned i = 0; i < inputs->num_resources; i++)
      usages[i] = inputs->resources[i].mode & MODE_OBSERVABLE
                     ? usage_of(&inputs->resources[i], before, after)
                     : (struct usage){ 0 };
   for (unsigned i = 0; i < inputs->num_resources; i++) {
      uint32_t added = usages[i].new_promises;
      uint32_t forbidden = (added & (ACCESS_NEVER_WRITTEN | ACCESS_RESTRICT) ? WRITE : 0) |
                           (added & (ACCESS_NON_READABLE | ACCESS_RESTRICT) ? READ : 0);
      for (unsigned k = 0; forbidden && k < inputs->num_resources; k++) {
         bool may_meet = i == k || !((usages[i].promises | usages[k].promises) & ACCESS_RESTRICT);
         if (may_meet && usages[k].actions & forbidden)
            return false;
      }
   }
   return true;
}

static bool
keeps_coherence(const struct cell *before, const struct cell *after)
{
   return !(after->coherent[0] < before->coherent[0] && after->plain[0] > before->plain[0]) &&
          !(after->coherent[1] < before->coherent[1] && after->plain[1]);
}

/* A copy's reads and writes may come in any order, and in words of any size. */
static bool
keeps_volatiles(const struct tally *before, const struct tally *after)
{
   return before->volatiles == after->volatiles ||
          (after->counts.copies != before->counts.copies &&
           !memcmp(before->volatile_bytes, after->volatile_bytes, sizeof(after->volatile_bytes)));
}

static bool
keeps_atomicity(const struct tally *before, const struct tally *after)
{
   if (after->atomic_bytes == before->atomic_bytes && after->atomic_words != before->atomic_words)
      return false;
   if (after->updated_bytes < before->updated_bytes &&
       after->moved_bytes[0] > before->moved_bytes[0] &&
       after->moved_bytes[1] > before->moved_bytes[1] && after->atomic_bytes > before->atomic_bytes)
      return false;
   return after->atomic_bytes >= before->atomic_bytes ||
          (after->plain_bytes[0] <= before->plain_bytes[0] &&
           after->plain_bytes[1] <= before->plain_bytes[1]);
}

bool
keeps_qualifiers(const struct inputs *inputs, const struct tally *before, const struct tally *after)
{
   /* A load that breaks its alignment strays. */
   bool is_misaligned =
      after->stray_bytes > before->stray_bytes && after->bytes_read < before->bytes_read;
   if (is_misaligned || after->beyond_range > before->beyond_range ||
       after->counts.cast_alignment > before->counts.cast_alignment ||
       !keeps_volatiles(before, after) || !keeps_atomicity(before, after))
      return false;
   for (size_t at = 0; at < num_cells(inputs); at++) {
      if (!keeps_coherence(&before->cells[at], &after->cells[at]))
         return false;
   }
   return true;
}

/* Whether it adds any that is not plainly true. */
bool
adds_promises(const struct inputs *inputs, const struct tally *before, const struct tally *after)
{
   const struct qualifier_counts *had = &before->counts, *has = &after->counts;
   for (unsigned i = 0; i < QUALIFIER_COUNT; i++) {
      if (has->with[i] > had->with[i] && has->without[i] < had->without[i])
         return true;
   }
   return after->internal_claims > before->internal_claims ||
          !keeps_promises(inputs, before, after);
}
