/* Finds where an access lands, and holds it to what the shader claims of those bytes. */
#include "run.h"

#define NO_PAGE (-1)

/* Beside READ and WRITE. A claim lies two bits above the action that breaks it. */
enum { NEVER_READ = READ << 2, NEVER_WRITTEN = WRITE << 2 };

/* A source fills the slots of its input as it goes. */
static int64_t
translate_address(struct run *run, size_t n, uint64_t address, unsigned size)
{
   const struct region *region = &run->regions[REGION_GLOBAL];
   int64_t *pages = run->pages + run->input_of[n] * GLOBAL_PAGES;
   int64_t page = address / PAGE_BYTES, within = address % PAGE_BYTES;
   for (unsigned slot = 0; slot < GLOBAL_PAGES; slot++) {
      if (pages[slot] == NO_PAGE && run->is_source && run->alive[n])
         pages[slot] = page;
      if (pages[slot] == page)
         return region->size && within + size <= PAGE_BYTES
                   ? region->starts[n] + slot * PAGE_BYTES + within
                   : run->sink;
   }
   if (run->is_source)
      stop(run, n, TOO_MANY_PAGES);
   return run->sink;
}

/* A row of positions for each offset. Idle lanes and stray words get the sink. */
int64_t *
locate(struct run *run, struct pointer pointer, struct offsets offsets, unsigned size,
       const flag *mask)
{
   int64_t *restrict positions = NEW(&scratch, int64_t, offsets.count * run->stride),
                     sink = run->sink;
   lane differing = 0, first = pointer.regions[0];
   EACH_LANE(run, n)
      differing |= pointer.regions[n] ^ first;
   /* Backwards, as that is the order in which the interpreter gives out pages. */
   for (unsigned i = offsets.count; i--;) {
      int64_t *restrict row = positions + i * run->stride, at = offsets.at[i];
      if (!differing && first != REGION_GLOBAL) {
         const int64_t *restrict starts = run->regions[first].starts,
                                 last = run->regions[first].size - size;
         EACH_LANE(run, n) {
            int64_t inside = pointer.offsets[n] + at,
                    is_valid = -(int64_t)(mask[n] & (inside >= 0) & (inside <= last));
            row[n] = sink ^ ((sink ^ (starts[n] + (inside & is_valid))) & is_valid);
         }
         continue;
      }
      for (size_t n = run->lanes; n--;) {
         const struct region *region = &run->regions[pointer.regions[n]];
         int64_t inside = pointer.offsets[n] + at;
         if (mask[n] && pointer.regions[n] == REGION_GLOBAL)
            row[n] = translate_address(run, n, inside, size);
         else
            row[n] = mask[n] && inside >= 0 && inside <= region->size - size
                        ? region->starts[n] + inside
                        : sink;
      }
   }
   return positions;
}

static inline void
record_claims(struct run *run, size_t n, int64_t position, unsigned size, uint64_t flags)
{
   uint64_t word = 0;
   memcpy(&word, run->claims + position, size);
   word |= flags * EACH_BYTE >> (64 - 8 * size);
   memcpy(run->claims + position, &word, size);
   uint64_t broken = word & word >> 2;
   if (broken & UPDATE * EACH_BYTE)
      run->broken_claims[run->input_of[n]] |= broken & WRITE * EACH_BYTE ? WRITE : READ;
}

/* Always inlined, so that each size gets its own loop. */
static inline __attribute__((always_inline)) void
record_row(struct run *run, const lane *regions, const int64_t *row, unsigned size, unsigned action,
           uint32_t access)
{
   bool is_excused = access & ACCESS_ATOMIC && !run->is_source;
   bool is_atomic_write = action == WRITE && is_excused;
   EACH_LANE(run, n) {
      if (row[n] == run->sink)
         continue;
      const struct region *region = &run->regions[regions[n]];
      uint32_t claimed = access | region->access;
      bool is_observable = region->mode & MODE_OBSERVABLE,
           is_constant = claimed & ACCESS_NEVER_WRITTEN;
      if (region->mode & MODE_RESULTS && run->claims) {
         unsigned claims =
            (is_constant ? NEVER_WRITTEN : 0) | (claimed & ACCESS_NON_READABLE ? NEVER_READ : 0);
         record_claims(run, n, row[n], size, MIN(action, UPDATE) | claims);
      }
      if (run->races && !(action == READ && (is_excused || (is_observable && is_constant))))
         record_touch(run, n, row[n], size, region->mode, is_atomic_write ? ANY_ATOMIC : action);
   }
}

static void
record(struct run *run, const lane *regions, const int64_t *row, unsigned size, unsigned action,
       uint32_t access)
{
   if (size == 4)
      record_row(run, regions, row, 4, action, access);
   else if (size == 1)
      record_row(run, regions, row, 1, action, access);
   else if (size == 2)
      record_row(run, regions, row, 2, action, access);
   else
      record_row(run, regions, row, 8, action, access);
}

static void
tell_observer(struct run *run, const lane *regions, const int64_t *positions, unsigned rows,
              unsigned size, unsigned action, uint32_t access)
{
   struct touch touch = { size, 0, access, action };
   for (const int64_t *row = positions; row < positions + rows * run->stride; row += run->stride) {
      EACH_LANE(run, n) {
         if (row[n] == run->sink)
            continue;
         touch.modes |= run->regions[regions[n]].mode & (MODE_OBSERVABLE | MODE_SHARED);
         touch.access |= run->regions[regions[n]].access;
         touch.hash += scramble((n + 1) << 32 | (row[n] < run->external_end ? row[n] : 0));
      }
   }
   if (touch.modes)
      run->observer->touch(run->observer, run, touch);
}

/* As `locate`, for an access that is about to happen. A target's load may be speculative. */
int64_t *
reach(struct run *run, struct pointer pointer, struct offsets offsets, unsigned size,
      const flag *mask, unsigned action, uint32_t access)
{
   if (size != 1 && size != 2 && size != 4 && size != 8)
      decline("an access to less than a byte");
   int64_t *positions = locate(run, pointer, offsets, size, mask), sink = run->sink;
   /* No pointer into the frame is chosen at run time. */
   bool is_private =
      is_of_the_frame(pointer.regions[0]) && run->regions[pointer.regions[0]].mode != MODE_SHARED;
   if (run->observer && run->observer->touch)
      tell_observer(run, pointer.regions, positions, offsets.count, size, action, access);
   for (int64_t *row = positions; row < positions + offsets.count * run->stride;
        row += run->stride) {
      int64_t strays = 0, lowest = sink;
      EACH_LANE(run, n) {
         strays |= mask[n] & (row[n] == sink);
         lowest = MIN(lowest, row[n]);
      }
      for (size_t n = 0; strays && (action != READ || run->is_source) && n < run->lanes; n++) {
         if (mask[n] && row[n] == sink)
            stop(run, n, action == READ ? "a load is out of bounds" : "a store is out of bounds");
      }
      if (run->tally && !is_of_the_frame(pointer.regions[0]))
         tally_row(run, pointer.regions, row, size, mask, action, access,
                   (row - positions) / run->stride);
      if ((run->races && !is_private) || (lowest < run->external_end && run->claims))
         record(run, pointer.regions, row, size, action, access);
   }
   for (size_t n = 0; action != READ && access & ACCESS_CAN_REORDER && n < run->lanes; n++) {
      if (mask[n])
         stop(run, n, REORDERABLE_STORE);
   }
   return positions;
}

void
check_claims(struct run *run)
{
   for (size_t input = 0; run->claims && input < run->inputs->count; input++) {
      if (run->broken_claims[input] & WRITE)
         stop(run, input * run->invocations,
              "it writes memory that it marks readonly or reorderable");
      else if (run->broken_claims[input])
         stop(run, input * run->invocations, "it reads memory that it marks writeonly");
   }
}
