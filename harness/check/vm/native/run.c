/* Sets a run up, and checks at its end what only the whole shows. */
#include "run.h"

static unsigned
invocations(const struct shader *shader)
{
   uint64_t count = 1;
   for (unsigned axis = 0; axis < 3; axis++)
      count *= (uint16_t)shader->workgroup_size[axis];
   if (count > MAX_INVOCATIONS)
      decline("a workgroup of over 32 invocations");
   return count ?: 1;
}

static struct run *
new_run(struct arena *arena, const struct shader *shader, const struct inputs *inputs,
        enum policy policy)
{
   struct run *run = ZEROED(arena, struct run, 1);
   static uint64_t serial;
   run->serial = ++serial;
   run->arena = arena;
   run->shader = shader;
   run->inputs = inputs;
   run->policy = policy;
   run->is_source = policy != POLICY_TARGET;
   run->invocations = invocations(frame.shader ?: shader);
   run->lanes = inputs->count * run->invocations;
   run->stride = round_up(run->lanes, BLOCK_LANES);
   run->values = ZEROED(arena, struct value, shader->num_instrs);
   run->zeros = ZEROED(arena, lane, run->stride);
   run->alive = memset(NEW(arena, flag, run->lanes), 1, run->lanes);
   run->stops = ZEROED(arena, const char *, inputs->count);
   run->inexact_path = ZEROED(arena, flag, inputs->count);
   run->order_matters = ZEROED(arena, flag, inputs->count);
   uint32_t *input_of = NEW(arena, uint32_t, run->lanes);
   EACH_LANE(run, n)
      input_of[n] = (uint32_t)n / run->invocations;
   run->input_of = input_of;
   return run;
}

static struct run *
finish(struct run *run, const struct run *source, uint64_t fuel, struct observer *observer)
{
   size_t used = scratch.used;
   uint64_t *iterations = ZEROED(&scratch, uint64_t, run->lanes), most = 0;
   run->fuel = fuel;
   run->observer = observer;
   allocate(run, source);
   if (run->invocations > 1)
      watch_races(run);
   walk(run, iterations);
   check_claims(run);
   if (run->races)
      check_races(run);
   EACH_LANE(run, n)
      most = MAX(most, run->alive[n] ? iterations[n] : 0);
   run->work = most + run->bytes_copied;
   release(&scratch, used);
   return run;
}

struct run *
run_source(struct arena *arena, const struct inputs *inputs, enum policy policy, uint64_t fuel,
           struct observer *observer)
{
   return finish(new_run(arena, inputs->source, inputs, policy), NULL, fuel, observer);
}

static struct run *
start_target(const struct shader *shader, const struct run *source, struct observer *observer,
             struct tally *tally)
{
   struct run *run = new_run(&work, shader, source->inputs, POLICY_TARGET);
   if (run->invocations != source->invocations)
      decline("a change of the workgroup's size");
   memcpy(run->order_matters, source->order_matters, run->inputs->count);
   memcpy(run->alive, source->alive, run->lanes);
   uint64_t fuel = TARGET_FUEL_FACTOR * source->work + TARGET_FUEL_MARGIN + shader->shared_size;
   if (tally)
      start_tally(run, tally);
   finish(run, source, fuel, observer);
   /* Only the interpreter can tell a hang from a long loop. */
   EACH_INPUT(run, n) {
      if (run->stops[n] && !strcmp(run->stops[n], OUT_OF_FUEL))
         decline("a result that uses up its fuel");
   }
   return run;
}

struct run *
run_target(const struct shader *shader, const struct run *source, struct observer *observer)
{
   return start_target(shader, source, observer, NULL);
}

struct run *
run_tallied(const struct shader *shader, const struct run *source, struct tally *tally)
{
   return start_target(shader, source, NULL, tally);
}
