/* A sufficient condition for `interp/concrete/synchronisation.py`: both shaders make the same
 * accesses, and between any two the target has each barrier of the source that could matter. */
#include "judge.h"

#define RELEASING (SEMANTICS_RELEASE | SEMANTICS_MAKE_AVAILABLE)
#define ACQUIRING (SEMANTICS_ACQUIRE | SEMANTICS_MAKE_VISIBLE)

struct fence {
   struct fence *next;
   const struct instr *instr;
   const flag *mask;
};

/* What the accesses on one side of a barrier include. */
struct side {
   uint32_t modes;
   bool reads_flag, writes_flag;
};

/* A run of barriers, and the access that ends it. The last has none. */
struct gap {
   struct gap *previous, *next;
   struct fence *fences, **last_fence;
   struct touch touch;
   struct side later;
   bool ends_in_unused_atomic;
};

struct trace {
   struct observer observer;
   struct gap *first, *last;
   size_t count;
   enum barrier_rule rule;
   const struct instr *instr;
};

static void
open_gap(struct trace *trace)
{
   struct gap *gap = ZEROED(&work, struct gap, 1);
   gap->last_fence = &gap->fences;
   gap->previous = trace->last;
   *(trace->last ? &trace->last->next : &trace->first) = gap;
   trace->last = gap;
   trace->count++;
}

static void
see(struct observer *observer, struct run *run, const struct instr *instr, const flag *mask)
{
   struct trace *trace = (struct trace *)observer;
   trace->instr = instr;
   if (instr->intrinsic->form->action != ACTION_BARRIER)
      return;
   struct fence fence = { NULL, instr, copy_of(&work, mask, run->lanes) };
   *trace->last->last_fence = copy_of(&work, &fence, sizeof(fence));
   trace->last->last_fence = &(*trace->last->last_fence)->next;
}

static void
touch(struct observer *observer, struct run *run, struct touch touch)
{
   struct trace *trace = (struct trace *)observer;
   if (trace->rule != BARRIER_RULE_ORDERING_OF_DEREFS || !trace->instr->intrinsic->form->mode) {
      trace->last->ends_in_unused_atomic = touch.action > WRITE && !trace->instr->is_used;
      trace->last->touch = touch;
      open_gap(trace);
   }
}

static struct trace
trace_of(const struct shader *shader, const struct run *source, enum barrier_rule rule)
{
   struct trace trace = { { see, touch }, .rule = rule };
   open_gap(&trace);
   run_target(shader, source, &trace.observer);
   return trace;
}

static struct side
with(struct side side, struct touch touch)
{
   bool is_flag =
      touch.action > WRITE || touch.access & (ACCESS_COHERENT | ACCESS_VOLATILE | ACCESS_ATOMIC);
   return (struct side){ side.modes | touch.modes,
                         side.reads_flag || (is_flag && touch.action != WRITE),
                         side.writes_flag || (is_flag && touch.action != READ) };
}

static bool
covers(const struct run *run, const struct fence *new, const struct fence *old, struct side earlier,
       struct side later)
{
   bool is_alone = run->invocations == 1 && run->shader->workgroup_size[0];
   uint32_t exchanged = is_alone ? 0 : earlier.modes & later.modes,
            semantics = index_of(old->instr, INDEX_MEMORY_SEMANTICS), modes = 0, needed = 0,
            scope = index_of(old->instr, INDEX_MEMORY_SCOPE),
            own = index_of(old->instr, INDEX_MEMORY_MODES);
   if (scope <= (is_alone ? SCOPE_WORKGROUP : SCOPE_INVOCATION))
      own = 0;
   uint32_t released = own & (later.writes_flag ? earlier.modes : exchanged),
            acquired = own & (earlier.reads_flag ? later.modes : exchanged);
   if (released && semantics & RELEASING)
      modes |= released, needed |= semantics & RELEASING;
   if (acquired && semantics & ACQUIRING)
      modes |= acquired, needed |= semantics & ACQUIRING;
   bool meets = !is_alone && index_of(old->instr, INDEX_EXECUTION_SCOPE) >= SCOPE_WORKGROUP;
   if (!modes && !meets)
      return true;
   scope = !modes ? 0 : modes == MODE_SHARED ? MIN(scope, SCOPE_WORKGROUP) : scope;
   return new && !memcmp(old->mask, new->mask, run->lanes) &&
          !(modes & ~index_of(new->instr, INDEX_MEMORY_MODES)) &&
          !(needed & ~index_of(new->instr, INDEX_MEMORY_SEMANTICS)) &&
          index_of(new->instr, INDEX_MEMORY_SCOPE) >= scope &&
          (!meets || index_of(new->instr, INDEX_EXECUTION_SCOPE) >= SCOPE_WORKGROUP);
}

/* Whether a lone release has its like before a run of unused atomics, or a lone acquire after. */
static bool
is_beyond_atomics(const struct run *run, const struct gap *gap, const struct fence *old,
                  struct side earlier, struct side later)
{
   uint32_t semantics = index_of(old->instr, INDEX_MEMORY_SEMANTICS);
   bool is_release = semantics == SEMANTICS_RELEASE;
   if ((!is_release && semantics != SEMANTICS_ACQUIRE) ||
       index_of(old->instr, INDEX_EXECUTION_SCOPE) >= SCOPE_WORKGROUP)
      return false;
   for (const struct gap *start = gap;; gap = is_release ? gap->previous : gap->next) {
      bool is_covered = false;
      for (const struct fence *new = gap->fences; new; new = new->next) {
         if (run->invocations > 1 && index_of(new->instr, INDEX_EXECUTION_SCOPE) >= SCOPE_WORKGROUP)
            return false;
         is_covered |= gap != start && covers(run, new, old, earlier, later);
      }
      const struct gap *crossed = is_release ? gap->previous : gap;
      if (is_covered || !crossed || !crossed->ends_in_unused_atomic)
         return is_covered;
   }
}

static bool
is_kept_from(const struct run *run, const struct gap *old, const struct gap *new,
             enum barrier_rule rule)
{
   for (struct side earlier = { 0 };; old = old->next, new = new->next) {
      /* One barrier may stand for several, but they stay in their order. */
      const struct fence *theirs = new->fences;
      for (const struct fence *ours = old->fences; ours; ours = ours->next) {
         if (rule == BARRIER_RULE_ORDERING_OF_DATA &&
             is_beyond_atomics(run, new, ours, earlier, old->later))
            continue;
         for (; !covers(run, theirs, ours, earlier, old->later); theirs = theirs->next) {
            if (!theirs)
               return false;
         }
      }
      if (!old->next)
         return true;
      struct touch a = old->touch, b = new->touch;
      if (a.hash != b.hash || a.modes != b.modes || a.access != b.access || a.action != b.action)
         return false;
      earlier = with(earlier, a);
   }
}

/* The target may also begin or end with accesses of its own, as one that zeroes memory does. */
bool
plainly_keeps_order(const struct shader *before, const struct shader *after,
                    const struct run *source, enum barrier_rule rule)
{
   struct trace old = trace_of(before, source, rule), new = trace_of(after, source, rule);
   if (new.count < old.count)
      return false;
   for (struct gap *gap = old.last->previous; gap; gap = gap->previous)
      gap->later = with(gap->next->later, gap->touch);
   const struct gap *late = new.first;
   for (size_t extra = new.count - old.count; extra; extra--)
      late = late->next;
   return is_kept_from(source, old.first, new.first, rule) ||
          (late != new.first && is_kept_from(source, old.first, late, rule));
}
