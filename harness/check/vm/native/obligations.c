/* The oracle for `lower_memory_model`, as in `interp/concrete/obligations.py`. */
#include "judge.h"

struct event {
   struct event *previous, *next;
   const struct instr *instr;
   const flag *mask;
   /* For an access, the lanes in which it is covered. */
   flag *covered;
};

struct trace {
   struct observer observer;
   struct event *first, *last;
};

static uint32_t
modes_of(const struct instr *access)
{
   return source(access, ROLE_DEREF) ? as_deref(access->srcs[0])->modes
                                     : access->intrinsic->form->mode;
}

static void
see(struct observer *observer, struct run *run, const struct instr *instr, const flag *mask)
{
   struct trace *trace = (struct trace *)observer;
   const struct form *form = instr->intrinsic->form;
   if (form->action != ACTION_BARRIER &&
       !(form->has_obligations && modes_of(instr) & MODE_OBSERVABLE))
      return;
   struct event *event = NEW(&work, struct event, 1);
   *event = (struct event){ trace->last, NULL, instr,
                            memcpy(NEW(&work, flag, run->lanes), mask, run->lanes) };
   *(trace->last ? &trace->last->next : &trace->first) = event;
   trace->last = event;
}

/* Loads are covered by the barriers before them, and stores by those after them. */
static void
cover(const struct run *run, const struct trace *trace, enum action action)
{
   bool is_load = action == ACTION_LOAD;
   uint32_t *modes = ZEROED(&work, uint32_t, run->lanes);
   for (struct event *event = is_load ? trace->first : trace->last; event;
        event = is_load ? event->next : event->previous) {
      const struct instr *instr = event->instr;
      if (index_of(instr, INDEX_MEMORY_SEMANTICS) &
          (is_load ? SEMANTICS_MAKE_VISIBLE : SEMANTICS_MAKE_AVAILABLE)) {
         EACH_LANE(run, n)
            modes[n] |= event->mask[n] * index_of(instr, INDEX_MEMORY_MODES);
      } else if (instr->intrinsic->form->action == action) {
         bool is_coherent = index_of(instr, INDEX_ACCESS) & ACCESS_COHERENT;
         uint32_t own = modes_of(instr);
         event->covered = NEW(&work, flag, run->lanes);
         EACH_LANE(run, n)
            event->covered[n] = event->mask[n] && (is_coherent || modes[n] & own);
      }
   }
}

static const struct event *
trace_of(const struct shader *shader, const struct run *source)
{
   struct trace trace = { { see } };
   const struct run *run = run_target(shader, source, &trace.observer);
   cover(run, &trace, ACTION_LOAD);
   cover(run, &trace, ACTION_STORE);
   return trace.first;
}

/* The first event from here on that the pass must leave in place. */
static const struct event *
lasting(const struct event *event)
{
   while (event && event->instr->intrinsic->form->action == ACTION_BARRIER &&
          !(index_of(event->instr, INDEX_MEMORY_SEMANTICS) & SEMANTICS_ORDERING) &&
          index_of(event->instr, INDEX_EXECUTION_SCOPE) <= SCOPE_INVOCATION)
      event = event->next;
   return event;
}

static bool
is_lowered_to(const struct instr *old, const struct instr *new)
{
   if (old->intrinsic->form != new->intrinsic->form)
      return false;
   for (unsigned index = 0; old->intrinsic->form->action == ACTION_BARRIER && index < INDEX_UNKNOWN;
        index++) {
      if ((index_of(old, index) ^ index_of(new, index)) &
          ~(index == INDEX_MEMORY_SEMANTICS ? SEMANTICS_LOWERED : 0))
         return false;
   }
   return true;
}

bool
keeps_obligations(const struct shader *before, const struct shader *after, const struct run *source)
{
   if (after->has_obligations)
      return false;
   const struct event *old = lasting(trace_of(before, source)),
                      *new = lasting(trace_of(after, source));
   for (; old && new; old = lasting(old->next), new = lasting(new->next)) {
      if (!is_lowered_to(old->instr, new->instr) || memcmp(old->mask, new->mask, source->lanes))
         return false;
      if (!old->covered ||
          index_of(old->instr, INDEX_ACCESS) & (ACCESS_NEVER_WRITTEN | ACCESS_NON_READABLE))
         continue;
      EACH_LANE(source, n) {
         if (old->covered[n] && !new->covered[n])
            return false;
      }
   }
   return !old && !new;
}
