/* The outside agent of `interp/concrete/agent.py`, and the first round of the check in
 * `interp/concrete/ordering.py`. Few results need another, and those are left to it. */
#include "judge.h"

#define LETS_IN (SEMANTICS_ACQUIRE | SEMANTICS_MAKE_VISIBLE)

/* One barrier on one input, with memory as it was just before the agent acted. */
struct crossing {
   uint32_t semantics, modes, scope;
   uint8_t *memory, *marks, *details;
};

/* What the agents of one source share. */
struct scene {
   /* The mode of each byte that something outside may write, and 0 for the others. */
   uint16_t *byte_modes;
   /* A barrier on one mode says nothing of a buffer of another that overlaps it. */
   flag *is_present;
};

/* A barrier that an agent met, after `time` accesses to external memory. */
struct cue {
   struct cue *next;
   uint64_t time;
   const struct instr *barrier;
   const flag *mask;
};

struct agent {
   struct observer observer;
   const struct scene *scene;
   /* MAX_BARRIERS for each input. */
   struct crossing **crossings;
   unsigned *counts;
   bool fell_behind;
   /* Kept only where the barriers may differ. A follower acts on the cues of the source's agent. */
   uint64_t time, history;
   struct cue *cues, **last_cue;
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
flip(struct run *run, size_t input, const uint8_t *restrict flips)
{
   size_t size = run->inputs->size;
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
   };
   return copy_of(run->arena, &crossing, sizeof(crossing));
}

static void
see(struct observer *observer, struct run *run, const struct instr *instr, const flag *mask)
{
   struct agent *agent = (struct agent *)observer;
   if (!involves_agent(instr))
      return;
   if (agent->last_cue) {
      struct cue cue = { NULL, agent->time, instr, copy_of(run->arena, mask, run->lanes) };
      *agent->last_cue = copy_of(run->arena, &cue, sizeof(cue));
      agent->last_cue = &(*agent->last_cue)->next;
   }
   struct flips flips[MAX_BARRIERS] = { 0 };
   EACH_INPUT(run, input) {
      if (!agent->scene->is_present[input] ||
          memchr(mask + input * run->invocations, 0, run->invocations))
         continue;
      if (agent->counts[input]++ >= MAX_BARRIERS) {
         agent->fell_behind = true;
         continue;
      }
      size_t number = agent->counts[input] - 1, place = input * MAX_BARRIERS + number;
      const struct crossing *crossing = agent->crossings[place] = cross(run, instr, input);
      if (!(crossing->semantics & LETS_IN))
         continue;
      if (!flips[number].harsh)
         flips[number] = flips_for(agent, run->inputs->size, number, crossing->modes);
      bool is_gentle = run->inputs->undef[input] <= UNDEF_ONES;
      flip(run, input, is_gentle ? flips[number].gentle : flips[number].harsh);
   }
}

static void
keep_time(struct observer *observer, struct run *run, struct touch touch)
{
   struct agent *agent = (struct agent *)observer;
   if (touch.modes & MODE_OBSERVABLE) {
      agent->time++;
      agent->history = scramble(agent->history + touch.hash) + MIN(touch.action, UPDATE);
   }
}

static void
catch_up(struct agent *agent, struct run *run)
{
   for (; agent->cues && agent->cues->time <= agent->time; agent->cues = agent->cues->next)
      see(&agent->observer, run, agent->cues->barrier, agent->cues->mask);
}

static void
follow(struct observer *observer, struct run *run, struct touch touch)
{
   if (touch.modes & MODE_OBSERVABLE)
      catch_up((struct agent *)observer, run);
   keep_time(observer, run, touch);
}

static void
ignore(struct observer *observer, struct run *run, const struct instr *instr, const flag *mask)
{
}

static struct agent *
new_agent(struct arena *arena, const struct scene *scene, const struct inputs *inputs)
{
   struct agent agent = {
      { see },
      scene,
      NEW(arena, struct crossing *, inputs->count * MAX_BARRIERS),
      ZEROED(arena, unsigned, inputs->count),
   };
   return copy_of(arena, &agent, sizeof(agent));
}

struct ordering *
start_ordering(struct arena *arena, const struct inputs *inputs, enum policy policy, uint64_t fuel,
               bool may_differ)
{
   struct ordering *ordering = NEW(arena, struct ordering, 1);
   struct scene *scene = &ordering->scene;
   scene->byte_modes = ZEROED(arena, uint16_t, inputs->size);
   scene->is_present = memset(NEW(arena, flag, inputs->count), 1, inputs->count);
   for (unsigned i = 0; i < inputs->num_resources; i++) {
      const struct resource *resource = &inputs->resources[i];
      for (size_t at = 0; !(resource->access & ACCESS_NEVER_WRITTEN) && at < resource->size; at++)
         scene->byte_modes[resource->home + at] = resource->mode & MODE_OBSERVABLE;
      for (size_t input = 0; input < inputs->count; input++)
         scene->is_present[input] &= inputs->starts[i * inputs->count + input] == resource->home;
   }
   struct agent *agent = new_agent(arena, scene, inputs);
   if (may_differ) {
      agent->observer.touch = keep_time;
      agent->last_cue = &agent->cues;
   }
   ordering->agent = agent;
   ordering->source = run_source(arena, inputs, policy, fuel, &agent->observer);
   return ordering;
}

struct round {
   const struct run *source, *target;
   const struct agent *ours, *theirs;
};

static size_t
crossed(const struct agent *agent, size_t input)
{
   return MIN(agent->counts[input], MAX_BARRIERS);
}

static bool
has_same_barriers(struct round round, size_t input)
{
   if (round.ours->counts[input] != round.theirs->counts[input])
      return false;
   for (size_t i = 0, place = input * MAX_BARRIERS; i < crossed(round.ours, input); i++, place++) {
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
   for (size_t i = 0, place = input * MAX_BARRIERS; i < crossed(round.ours, input); i++, place++) {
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

/* Whether the two agents acted alike on every input that counts. */
static bool
play(struct round round)
{
   bool is_whole = true;
   EACH_INPUT(round.source, input) {
      if (round.source->stops[input] || round.source->inexact_path[input])
         continue;
      if (!has_same_barriers(round, input))
         is_whole &= round.target->stops[input] != NULL;
      else if (is_violated(round, input))
         decline("an access that has moved across a barrier");
   }
   return is_whole;
}

static bool
can_follow(const struct ordering *ordering, const struct shader *after)
{
   const struct run *source = ordering->source;
   struct agent *theirs = new_agent(&work, &ordering->scene, source->inputs);
   theirs->observer = (struct observer){ ignore, follow };
   theirs->cues = ordering->agent->cues;
   struct run *target = run_target(after, source, &theirs->observer);
   catch_up(theirs, target);
   /* Inputs that the source drops are missing from the target's history, and leave it unequal. */
   return theirs->history == ordering->agent->history &&
          play((struct round){ source, target, ordering->agent, theirs });
}

enum answer
judge_ordering(const struct ordering *ordering, const struct shader *after)
{
   const struct run *source = ordering->source;
   const struct agent *ours = ordering->agent;
   struct agent *theirs = new_agent(&work, &ordering->scene, source->inputs);
   if (!play(
          (struct round){ source, run_target(after, source, &theirs->observer), ours, theirs }) &&
       !(ours->last_cue && can_follow(ordering, after)))
      decline("other barriers");
   return ours->fell_behind ? ANSWER_TOO_MANY_BARRIERS : ANSWER_PASSES;
}
