/* Finds data races between the invocations of a workgroup, by the rules of
 * `interp/concrete/races.py`.
 *
 * A conflict stays one whatever follows it in its phase, so each byte needs only a summary.
 */
#include "run.h"

#define BUFFERS (MODE_SSBO | MODE_GLOBAL)
#define MET (1 << 7)
#define SYNCHRONISED (SEMANTICS_ORDERING | MET)
#define GRANULE 64

static const uint32_t kinds[] = { BUFFERS, MODE_IMAGE, MODE_SHARED };
#define NUM_KINDS COUNT_OF(kinds)

enum { NOBODY = 0, SEVERAL = 0xFF };
enum { ORDERED = 1, RACE = 2, RACING_WRITES = 4 };

struct touches {
   /* One more than the invocation, or as above. */
   uint8_t by, least, most;
};

struct place {
   uint16_t phase;
   struct touches all, writes;
};

struct races {
   /* Most memory is never touched, so places are made a granule at a time. */
   struct place **granules;
   /* For each kind: the phase of each input, and what each lane has done toward ending it. */
   uint16_t *phases[NUM_KINDS];
   uint8_t *steps[NUM_KINDS], *found;
   bool has_used_atomic;
};

void
watch_races(struct run *run)
{
   struct races *races = run->races = NEW(run->arena, struct races, 1);
   races->granules = ZEROED(run->arena, struct place *, run->sink / GRANULE + 1);
   races->found = ZEROED(run->arena, uint8_t, run->inputs->count);
   races->has_used_atomic = false;
   for (unsigned kind = 0; kind < NUM_KINDS; kind++) {
      races->phases[kind] = ZEROED(run->arena, uint16_t, run->inputs->count);
      races->steps[kind] = ZEROED(run->arena, uint8_t, run->lanes);
   }
}

static inline void
add(struct touches *touches, unsigned by, unsigned action)
{
   if (touches->by == NOBODY)
      *touches = (struct touches){ by, action, action };
   else
      *touches = (struct touches){ touches->by == by ? by : SEVERAL, MIN(touches->least, action),
                                   MAX(touches->most, action) };
}

static inline bool
conflict(struct touches touches)
{
   return touches.by == SEVERAL &&
          (touches.least != touches.most || touches.most == WRITE || touches.most == UPDATE);
}

static inline unsigned
touch(const struct run *run, struct place *place, size_t input, unsigned by, unsigned action)
{
   add(&place->all, by, action);
   if (action != READ)
      add(&place->writes, by, action);
   if (!conflict(place->all))
      return 0;
   if (place->all.least >= UPDATE && (run->is_source || run->order_matters[input]))
      return ORDERED;
   return conflict(place->writes) ? RACE | RACING_WRITES : RACE;
}

void
record_touch(struct run *run, size_t n, int64_t position, unsigned size, uint32_t mode,
             unsigned action)
{
   struct races *races = run->races;
   unsigned kind = 0;
   while (kind < NUM_KINDS && !(kinds[kind] & mode))
      kind++;
   if (kind == NUM_KINDS)
      return;
   /* Part of a split barrier does not order an access. A target gets the benefit of the doubt. */
   if (run->is_source)
      races->steps[kind][n] = 0;
   races->has_used_atomic |= action == UPDATE;
   size_t input = run->input_of[n];
   uint16_t phase = races->phases[kind][input];
   struct place before, after;
   for (size_t at = position; at < (size_t)position + size; at++) {
      struct place **granule = &races->granules[at / GRANULE];
      if (!*granule)
         *granule = ZEROED(run->arena, struct place, GRANULE);
      struct place *place = &(*granule)[at % GRANULE];
      /* The bytes of a word mostly have one history. */
      if (at == (size_t)position || memcmp(place, &before, sizeof(before))) {
         before = *place;
         after = before.phase == phase ? before : (struct place){ phase };
         races->found[input] |= touch(run, &after, input, n - input * run->invocations + 1, action);
      }
      *place = after;
   }
}

static void
take_step(struct run *run, unsigned kind, size_t input, unsigned step, const flag *mask)
{
   uint8_t *steps = run->races->steps[kind] + input * run->invocations;
   bool ends = true;
   for (unsigned i = 0; i < run->invocations; i++)
      ends &= (steps[i] |= mask[i] * step) == SYNCHRONISED;
   if (!ends)
      return;
   memset(steps, 0, run->invocations);
   if (!++run->races->phases[kind][input])
      decline("too many barriers");
}

/* A phase ends after a release, a meeting and an acquire, on one barrier or several. */
void
record_barrier(struct run *run, const struct instr *instr, const flag *mask)
{
   bool meets = index_of(instr, INDEX_EXECUTION_SCOPE) >= SCOPE_WORKGROUP;
   uint32_t modes = index_of(instr, INDEX_MEMORY_SCOPE) >= SCOPE_WORKGROUP
                       ? index_of(instr, INDEX_MEMORY_MODES)
                       : 0;
   uint32_t ordering = index_of(instr, INDEX_MEMORY_SEMANTICS) & SEMANTICS_ORDERING;
   for (unsigned i = 0; i < run->inputs->num_resources; i++) {
      if (run->inputs->resources[i].mode & BUFFERS & ~modes)
         modes &= ~BUFFERS;
   }
   EACH_INPUT(run, input) {
      const flag *own = mask + input * run->invocations;
      if (meets && memchr(own, 0, run->invocations) && memchr(own, 1, run->invocations))
         stop(run, input * run->invocations, "only some invocations reach a barrier");
      for (unsigned kind = 0; kind < NUM_KINDS; kind++)
         take_step(run, kind, input, (meets ? MET : 0) | (kinds[kind] & modes ? ordering : 0), own);
   }
}

void
check_races(struct run *run)
{
   EACH_INPUT(run, input) {
      unsigned found = run->races->found[input];
      if (run->is_source) {
         run->order_matters[input] = (found & ORDERED) != 0;
         run->inexact_path[input] |= run->order_matters[input];
      }
      /* Only dead code may use what an atomic has read. */
      bool may_be_excused = run->races->has_used_atomic && !run->observer;
      if (found & (run->is_source ? RACE : RACING_WRITES * !may_be_excused))
         stop(run, input * run->invocations, "two invocations race");
      else if (found & RACE && !run->observer)
         decline("a load that races, and may go unused");
   }
}
