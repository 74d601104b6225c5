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
   run->volatile_digests = ZEROED(run->arena, uint64_t, run->lanes);
   run->row_starts = NEW(run->arena, int64_t, run->lanes);
   EACH_INPUT(run, input) {
      bool overlaps = false;
      for (unsigned i = 0; i < inputs->num_resources; i++)
         overlaps |= inputs->starts[i * inputs->count + input] != inputs->resources[i].home;
      /* Where buffers overlap, a byte does not tell its resource. */
      for (size_t n = input * run->invocations; n < (input + 1) * run->invocations; n++)
         run->row_starts[n] = overlaps ? -1 : (int64_t)input * inputs->size;
      tally->alive = scramble(tally->alive + 1 + run->alive[input * run->invocations]);
   }
}

static void
tally_obligations(struct run *run, size_t n, int64_t position, unsigned size, unsigned action,
                  uint32_t mode, uint32_t flags, unsigned number)
{
   /* Passes move shared variables. */
   uint64_t word = scramble((mode == MODE_SHARED ? 0 : position + 1) * 64 + size * 4 + action);
   if (flags & ACCESS_VOLATILE) {
      run->volatile_digests[n] = scramble(run->volatile_digests[n] + word + number);
      run->tally->volatiles += run->volatile_digests[n];
   }
   if (action == UPDATE || flags & ACCESS_ATOMIC)
      run->tally->atomics += word;
}

static void
tally_cell(struct cell *cell, unsigned bytes, unsigned action, uint32_t flags)
{
   cell->promises |= flags;
   cell->actions |= action;
   if (action != UPDATE)
      (flags & STRONG ? cell->coherent : cell->plain)[action - READ] += bytes;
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
   if (!external && action != UPDATE && !(access & (ACCESS_VOLATILE | ACCESS_ATOMIC)))
      return;
   /* Neighbouring lanes mostly reach one cell, so they are counted together. */
   int64_t last_at = -1;
   uint32_t last_flags = 0, repeats = 0;
   for (size_t n = 0; n <= run->lanes; n++) {
      int64_t at = -1;
      uint32_t flags = 0;
      if (n < run->lanes) {
         const struct region *region = &run->regions[regions[n]];
         if (row[n] == sink || !(region->mode & WATCHED))
            continue;
         flags = access | region->access;
         if (action == UPDATE || flags & (ACCESS_VOLATILE | ACCESS_ATOMIC))
            tally_obligations(run, n, row[n], size, action, region->mode, flags, number);
         if (row[n] >= external_end || run->row_starts[n] < 0)
            continue;
         at = (row[n] - run->row_starts[n]) / 4;
      }
      if (at != last_at || flags != last_flags) {
         for (unsigned word = 0; repeats && word < (size + 3) / 4; word++)
            tally_cell(&tally->cells[last_at + word], repeats * MIN(size, 4), action, last_flags);
         last_at = at, last_flags = flags, repeats = 0;
      }
      repeats++;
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

bool
keeps_qualifiers(const struct inputs *inputs, const struct tally *before, const struct tally *after)
{
   const struct qualifier_counts *had = &before->counts, *has = &after->counts;
   if (before->volatiles != after->volatiles || before->atomics != after->atomics ||
       after->beyond_range > before->beyond_range ||
       after->internal_claims > before->internal_claims ||
       has->cast_alignment > had->cast_alignment ||
       /* A load that breaks its alignment strays. */
       (after->stray_bytes > before->stray_bytes && after->bytes_read < before->bytes_read))
      return false;
   for (unsigned i = 0; i < QUALIFIER_COUNT; i++) {
      if (has->with[i] > had->with[i] && has->without[i] < had->without[i])
         return false;
   }
   for (size_t at = 0; at < num_cells(inputs); at++) {
      if (!keeps_coherence(&before->cells[at], &after->cells[at]))
         return false;
   }
   return keeps_promises(inputs, before, after);
}
