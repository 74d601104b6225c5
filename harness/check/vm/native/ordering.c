/* The outside agent of `interp/concrete/agent.py`, and the check of `interp/concrete/ordering.py`
 * that uses it. */
#include "judge.h"

#define LETS_IN (SEMANTICS_ACQUIRE | SEMANTICS_MAKE_VISIBLE)

/* One barrier on one input, with memory as it was just before the agent acted. */
struct crossing {
   uint32_t semantics, modes, scope;
   uint8_t *memory, *marks, *details;
   uint16_t *write_counts;
};

/* What the agents of one source share. */
struct scene {
   /* The mode of each byte that something outside may write, and 0 for the others. */
   uint16_t *byte_modes;
   /* A barrier on one mode says nothing of a buffer of another that overlaps it. */
   flag *is_present;
};

struct agent {
   struct observer observer;
   const struct scene *scene;
   /* MAX_BARRIERS of each for each input. `spared` has the bytes that it must leave alone. */
   struct crossing **crossings;
   flag *const *spared;
   unsigned *counts;
   bool fell_behind;
};

struct ordering {
   struct scene scene;
   const struct agent *agent;
   const struct run *source;
};

/* Some inputs get only a word's lowest bits flipped, so that an index stays in range. */
struct flips {
   uint8_t *gentle, *harsh;
};

static struct flips
flips_for(const struct agent *agent, size_t size, unsigned number, uint32_t modes)
{
   struct flips flips = { ZEROED(&scratch, uint8_t, size), ZEROED(&scratch, uint8_t, size) };
   for (size_t at = 0; at < size; at++) {
      if (agent->scene->byte_modes[at] & modes) {
         uint8_t noise = scramble(scramble(at + ((uint64_t)(number + 1) << 32))) >> 40;
         flips.gentle[at] = at % 4 ? 0 : noise % 3 + 1;
         flips.harsh[at] = noise | 1;
      }
   }
   return flips;
}

static void
flip(struct run *run, size_t input, const uint8_t *restrict flips, const flag *spared)
{
   size_t size = run->inputs->size;
   if (spared) {
      uint8_t *fewer = copy_of(&scratch, flips, size);
      for (size_t at = 0; at < size; at++)
         fewer[at] &= spared[at] - 1;
      flips = fewer;
   }
   uint8_t *restrict memory = run->data + input * size;
   for (size_t at = 0; at < size; at++)
      memory[at] ^= flips[at];
   if (!run->is_source)
      return;
   uint8_t *restrict marks = run->marks + input * size;
   for (size_t at = 0; at < size; at++)
      marks[at] =
         ((marks[at] & MARK_LOOSE) != 0) & (flips[at] != 0) ? MARK_INDETERMINATE : marks[at];
}

static struct crossing *
cross(struct run *run, const struct instr *barrier, size_t input)
{
   size_t size = run->inputs->size, at = input * size;
   struct crossing crossing = {
      index_of(barrier, INDEX_MEMORY_SEMANTICS),
      index_of(barrier, INDEX_MEMORY_MODES),
      index_of(barrier, INDEX_MEMORY_SCOPE),
      copy_of(run->arena, run->data + at, size),
      run->is_source ? copy_of(run->arena, run->marks + at, size) : NULL,
      run->is_source ? copy_of(run->arena, run->details + at, size) : NULL,
      copy_of(run->arena, run->write_counts + at, size * sizeof(uint16_t)),
   };
   return copy_of(run->arena, &crossing, sizeof(crossing));
}

static void
see(struct observer *observer, struct run *run, const struct instr *instr, const flag *mask)
{
   struct agent *agent = (struct agent *)observer;
   if (!involves_agent(instr))
      return;
   struct flips flips[MAX_BARRIERS] = { 0 };
   EACH_INPUT(run, input) {
      if (!agent->scene->is_present[input] ||
          memchr(mask + input * run->invocations, 0, run->invocations))
         continue;
      if (agent->counts[input] == MAX_BARRIERS) {
         agent->fell_behind = true;
         continue;
      }
      size_t number = agent->counts[input]++, place = input * MAX_BARRIERS + number;
      const struct crossing *crossing = agent->crossings[place] = cross(run, instr, input);
      if (!(crossing->semantics & LETS_IN))
         continue;
      if (!flips[number].harsh)
         flips[number] = flips_for(agent, run->inputs->size, number, crossing->modes);
      bool is_gentle = run->inputs->undef[input] <= UNDEF_ONES;
      flip(run, input, is_gentle ? flips[number].gentle : flips[number].harsh,
           agent->spared ? agent->spared[place] : NULL);
   }
}

static struct agent *
new_agent(struct arena *arena, const struct scene *scene, const struct inputs *inputs,
          flag *const *spared)
{
   struct agent agent = {
      { see, .counts_writes = true },
      scene,
      NEW(arena, struct crossing *, inputs->count * MAX_BARRIERS),
      spared,
      ZEROED(arena, unsigned, inputs->count),
   };
   return copy_of(arena, &agent, sizeof(agent));
}

struct ordering *
start_ordering(const struct run *plain, uint64_t fuel)
{
   const struct inputs *inputs = plain->inputs;
   struct ordering *ordering = NEW(&kept, struct ordering, 1);
   struct scene *scene = &ordering->scene;
   scene->byte_modes = ZEROED(&kept, uint16_t, inputs->size);
   scene->is_present = memset(NEW(&kept, flag, inputs->count), 1, inputs->count);
   for (unsigned i = 0; i < inputs->num_resources; i++) {
      const struct resource *resource = &inputs->resources[i];
      for (size_t at = 0; !(resource->access & ACCESS_NEVER_WRITTEN) && at < resource->size; at++)
         scene->byte_modes[resource->home + at] = resource->mode & MODE_OBSERVABLE;
      EACH_INPUT(plain, input)
         scene->is_present[input] &= inputs->starts[i * inputs->count + input] == resource->home;
   }
   struct agent *agent = new_agent(&kept, scene, inputs, NULL);
   ordering->agent = agent;
   ordering->source = run_source(&kept, inputs, plain->policy, fuel, &agent->observer);
   return ordering;
}

struct round {
   const struct run *source, *target;
   const struct agent *ours, *theirs;
};

static bool
has_same_barriers(struct round round, size_t input)
{
   if (round.ours->counts[input] != round.theirs->counts[input])
      return false;
   for (size_t i = 0, place = input * MAX_BARRIERS; i < round.ours->counts[input]; i++, place++) {
      const struct crossing *a = round.ours->crossings[place], *b = round.theirs->crossings[place];
      if (a->semantics != b->semantics || a->modes != b->modes || a->scope != b->scope)
         return false;
   }
   return true;
}

static bool
is_violated(struct round round, size_t input)
{
   size_t size = round.source->inputs->size;
   for (size_t i = 0, place = input * MAX_BARRIERS; i < round.ours->counts[input]; i++, place++) {
      const struct crossing *ours = round.ours->crossings[place],
                            *theirs = round.theirs->crossings[place];
      if (!(ours->semantics & SEMANTICS_RELEASE))
         continue;
      struct comparison bytes = { ours->memory, ours->marks, ours->details, theirs->memory };
      if (compare_bytes(bytes, size) != WRONG)
         continue;
      uint8_t *released = NEW(&work, uint8_t, size);
      for (size_t at = 0; at < size; at++)
         released[at] = (round.ours->scene->byte_modes[at] & ours->modes) != 0;
      bytes.only = released;
      if (compare_bytes(bytes, size) == WRONG)
         return true;
   }
   return severity_of(round.source, round.target, input) == WRONG;
}

/* A store may be delayed, so the agent learns to spare what the two have not agreed on. */
static bool
spare_more(struct round round, flag **spared)
{
   size_t size = round.source->inputs->size;
   flag grew = 0;
   EACH_INPUT(round.source, input) {
      size_t count = MIN(round.ours->counts[input], round.theirs->counts[input]);
      for (size_t place = input * MAX_BARRIERS, end = place + count; place < end; place++) {
         const struct crossing *a = round.ours->crossings[place],
                               *b = round.theirs->crossings[place];
         flag *restrict known = spared[place] = spared[place] ?: ZEROED(&work, flag, size);
         for (size_t at = 0; at < size; at++) {
            flag is_pending =
               (a->memory[at] != b->memory[at]) | (a->write_counts[at] > b->write_counts[at]);
            grew |= is_pending & !known[at];
            known[at] |= is_pending;
         }
      }
   }
   return grew;
}

enum answer
judge_ordering(const struct ordering *ordering, const struct shader *after, bool keeps_barriers)
{
   const struct inputs *inputs = ordering->source->inputs;
   struct round round = { ordering->source, .ours = ordering->agent };
   flag **spared = NULL;
   for (unsigned number = 0; number < ORDERING_ROUNDS; number++) {
      struct agent *theirs = new_agent(&work, &ordering->scene, inputs, spared);
      round.theirs = theirs;
      round.target = run_target(after, round.source, &theirs->observer);
      bool is_lost = false, is_broken = false;
      EACH_INPUT(round.source, input) {
         if (round.source->stops[input] || round.source->inexact_path[input])
            continue;
         if (has_same_barriers(round, input))
            is_broken = is_broken || is_violated(round, input);
         else
            is_lost |= !round.target->stops[input];
      }
      if (keeps_barriers && is_lost)
         return ANSWER_DIFFERS;
      if (!is_broken)
         return is_lost                   ? ANSWER_OTHER_BARRIERS
                : round.ours->fell_behind ? ANSWER_TOO_MANY_BARRIERS
                                          : ANSWER_PASSES;
      spared = spared ?: ZEROED(&work, flag *, inputs->count * MAX_BARRIERS);
      if (!spare_more(round, spared))
         return ANSWER_DIFFERS;
      struct agent *ours = new_agent(&work, &ordering->scene, inputs, spared);
      round.ours = ours;
      round.source =
         run_source(&work, inputs, round.source->policy, round.source->fuel, &ours->observer);
   }
   decline("stores that do not settle");
}
