/* What `machine.py` calls. A function that gives an answer may be called again after any. */
#include "judge.h"
#include "kernels.h"

#define EXPORT __attribute__((visibility("default")))

/* The jump comes back with the reason for giving up. */
#define ANSWER_OR_ESCAPE()            \
   do {                               \
      release(&kept, whole);          \
      release(&work, 0);              \
      release(&scratch, 0);           \
      switch (setjmp(escape)) {       \
      case 0:                         \
         break;                       \
      case ANSWER_LACKS_KERNEL:       \
         return ANSWER_LACKS_KERNEL;  \
      case ANSWER_LACKS_ROUTINE:      \
         return ANSWER_LACKS_ROUTINE; \
      default:                        \
         return ANSWER_DECLINED;      \
      }                               \
   } while (0)

static struct inputs inputs;
static uint64_t source_fuel;
static struct {
   const struct run *run;
   const struct ordering *ordering;
   bool is_blind;
} sources[POLICY_COUNT];
/* How much of `kept` holds finished work. */
static size_t whole;
/* The first on which the latest target was plainly wrong, or -1. */
static int wrong_input;
/* Of the latest target that was compared with the source. */
static struct tally *tally;

static void
read_resources(struct reader *words)
{
   struct resource *resources = NEW(&kept, struct resource, inputs.num_resources = get(words));
   inputs.resources = resources;
   for (struct resource *it = resources; it < resources + inputs.num_resources; it++) {
      const uint32_t *head = skip(words, 11);
      *it = (struct resource){ get_name(words), head[0], head[1], head[2],
                               head[3],         head[4], head[5], head[6] };
      memcpy(it->sides, head + 7, sizeof(it->sides));
   }
}

static const uint64_t *
make_junk(void)
{
   uint64_t *junk = NEW(&kept, uint64_t, inputs.count *JUNK_ROWS);
   for (size_t input = 0; input < inputs.count; input++) {
      uint64_t seed = inputs.undef[input];
      for (unsigned row = 0; row < JUNK_ROWS; row++)
         junk[input * JUNK_ROWS + row] =
            scramble(seed * (2 * row + 1)) | -(uint64_t)(seed == UNDEF_ONES);
   }
   return junk;
}

static void
read_frame(struct reader *words)
{
   unsigned num_stages = get(words);
   if (!num_stages)
      return;
   frame.stages = (const void *)skip(words, num_stages * sizeof(*frame.stages) / sizeof(uint32_t));
   frame.shader = read_core(&kept, words->next, words->end - words->next);
   frame.num_stages = num_stages;
}

/* `interface` is the count of inputs, the size of one, the fuel, the resources and any frame. */
EXPORT int
vm_load(const void *shader, size_t shader_size, const void *interface, size_t interface_size,
        const uint8_t *data, const int64_t *starts, const uint64_t *undef, const int64_t *workgroup)
{
   whole = 0;
   inputs.source = NULL;
   frame = (struct frame){ 0 };
   trim_routines();
   memset(sources, 0, sizeof(sources));
   trim(&kept);
   trim(&work);
   trim(&scratch);
   ANSWER_OR_ESCAPE();
   const uint32_t *first = copy_of(&kept, interface, interface_size);
   struct reader words = { first, first + interface_size / 4 };
   size_t count = inputs.count = get(&words);
   inputs.size = get(&words);
   source_fuel = get(&words);
   read_resources(&words);
   read_frame(&words);
   inputs.data = copy_of(&kept, data, count * inputs.size);
   inputs.starts = copy_of(&kept, starts, count * inputs.num_resources * sizeof(*starts));
   inputs.undef = copy_of(&kept, undef, count * sizeof(*undef));
   inputs.workgroup = copy_of(&kept, workgroup, count * 3 * sizeof(*workgroup));
   inputs.junk = make_junk();
   tally = take(&kept, tally_size(&inputs));
   inputs.source = read_shader(&kept, copy_of(&kept, shader, shader_size), shader_size / 4);
   whole = kept.used;
   return ANSWER_PASSES;
}

static const struct run *
source_run(enum policy policy)
{
   if (!inputs.source)
      decline("no source");
   policy = inputs.source->has_floats ? policy : POLICY_BIT_EXACT;
   if (!sources[policy].run) {
      const struct run *run = run_source(&kept, &inputs, policy, source_fuel, NULL);
      sources[policy].run = run;
      sources[policy].is_blind = !stores_something_defined(run);
      whole = kept.used;
   }
   return sources[policy].run;
}

static bool
refines(const struct shader *after, const struct run *source)
{
   if (!any(source, source->alive))
      decline("a source without a defined run");
   size_t used = work.used;
   const struct run *target = run_tallied(after, source, tally);
   enum severity worst = SAME;
   wrong_input = -1;
   EACH_INPUT(source, input) {
      enum severity severity = severity_of(source, target, input);
      worst = MAX(worst, severity);
      if (severity == WRONG && wrong_input < 0)
         wrong_input = input;
   }
   release(&work, used);
   /* Only a run of the target with bounds of its own can tell, and few results need one. */
   if (worst == SUSPECT)
      decline("a difference beyond the source's own error bounds");
   return worst == SAME;
}

/* For a step that is held to the shader before it, and not to the source. */
static enum answer
judge_step(const struct shader *before, const struct shader *after, const struct run *source,
           enum barrier_rule rule)
{
   if (rule == BARRIER_RULE_OBLIGATIONS)
      return keeps_obligations(before, after, source) ? ANSWER_PASSES : ANSWER_DIFFERS;
   bool may_differ = rule != BARRIER_RULE_SAME_AS_BEFORE,
        only_derefs = rule == BARRIER_RULE_ORDERING_OF_DEREFS;
   if (!before->has_any_barrier)
      return ANSWER_PASSES;
   if (may_differ && !plainly_keeps_order(before, after, source, rule))
      decline("barriers that may order less");
   if (before->has_barriers) {
      struct inputs *own = copy_of(&work, &inputs, sizeof(inputs));
      own->source = before;
      enum answer answer =
         judge_ordering(start_ordering(&work, own, source->policy, source_fuel, may_differ), after);
      if (answer != ANSWER_PASSES)
         return answer;
   }
   return only_derefs && before->offset_modes & (MODE_OBSERVABLE | MODE_SHARED) ? ANSWER_BY_OFFSET
                                                                                : ANSWER_PASSES;
}

/* `before` is not read for BARRIER_RULE_NONE and BARRIER_RULE_SAME_BARRIERS. */
EXPORT int
vm_judge(const void *after_words, size_t after_size, enum policy policy, enum barrier_rule rule,
         const void *before_words, size_t before_size)
{
   ANSWER_OR_ESCAPE();
   const struct run *source = source_run(policy);
   const struct shader *after = read_shader(&work, after_words, after_size / 4);
   if (!refines(after, source))
      return wrong_input < 0 ? ANSWER_DIFFERS : ANSWER_WRONG;
   if (sources[source->policy].is_blind)
      decline("a source that stores nothing defined");
   if (rule != BARRIER_RULE_NONE && rule != BARRIER_RULE_SAME_BARRIERS)
      return judge_step(read_shader(&work, before_words, before_size / 4), after, source, rule);
   if (rule == BARRIER_RULE_NONE || !inputs.source->has_barriers)
      return ANSWER_PASSES;
   if (!sources[source->policy].ordering) {
      sources[source->policy].ordering =
         start_ordering(&kept, &inputs, source->policy, source_fuel, false);
      whole = kept.used;
   }
   return judge_ordering(sources[source->policy].ordering, after);
}

/* Whether the target keeps what the source fixes, when it makes the worst of lacking these flags.
 */
EXPORT int
vm_judge_liberties(const void *words, size_t size, enum policy policy, unsigned liberties)
{
   ANSWER_OR_ESCAPE();
   if (!inputs.source || !inputs.source->flags_present)
      return ANSWER_PASSES;
   struct shader *after = read_shader(&work, words, size / 4);
   after->liberties = liberties & after->flags_missing;
   if (!after->liberties)
      return ANSWER_PASSES;
   const struct run *source = source_run(policy), *target = run_target(after, source, NULL);
   EACH_INPUT(source, input) {
      if (severity_of(source, target, input) == WRONG)
         return ANSWER_DIFFERS;
   }
   return ANSWER_PASSES;
}

/* Runs a shader as a target, only for its tally. */
EXPORT int
vm_take_tally(const void *words, size_t size, enum policy policy)
{
   ANSWER_OR_ESCAPE();
   const struct run *source = source_run(policy);
   run_tallied(read_shader(&work, words, size / 4), source, tally);
   return ANSWER_PASSES;
}

EXPORT size_t
vm_latest_tally(const struct tally **latest)
{
   *latest = tally;
   return tally_size(&inputs);
}

/* It is wrong if the two did not run on the same inputs. */
EXPORT int
vm_compare_tallies(const struct tally *before, const struct tally *after, int is_thorough)
{
   ANSWER_OR_ESCAPE();
   if (before->alive != after->alive)
      return ANSWER_WRONG;
   bool is_kept = keeps_qualifiers(&inputs, before, after) &&
                  !(is_thorough && adds_promises(&inputs, before, after));
   return is_kept ? ANSWER_PASSES : ANSWER_DIFFERS;
}

/* It differs if a barrier still has semantics that `lower_memory_model` removes. */
EXPORT int
vm_is_lowered(const void *words, size_t size)
{
   ANSWER_OR_ESCAPE();
   return read_shader(&work, words, size / 4)->has_obligations ? ANSWER_DIFFERS : ANSWER_PASSES;
}

/* The end of the source's run or, with `words`, of that target's. A target's `marks` stay as they
 * are. */
EXPORT int
vm_run(const void *words, size_t size, enum policy policy, uint8_t *memory, uint8_t *marks,
       uint8_t *details, const char **stops, flag *inexact_path, uint64_t *work_done)
{
   ANSWER_OR_ESCAPE();
   const struct run *run = source_run(policy);
   if (words)
      run = run_target(read_shader(&work, words, size / 4), run, NULL);
   memcpy(memory, run->data, run->external_end);
   if (run->is_source) {
      memcpy(marks, run->marks, run->external_end);
      memcpy(details, run->details, run->external_end);
   }
   memcpy(stops, run->stops, inputs.count * sizeof(*stops));
   memcpy(inexact_path, run->inexact_path, inputs.count);
   *work_done = run->work;
   return ANSWER_PASSES;
}

/* How many inputs the source has run on under `policy`. `drops` gets why each that stopped did. */
EXPORT unsigned
vm_count_runs(enum policy policy, const char **drops, unsigned *num_drops)
{
   const struct run *run = sources[policy].run;
   *num_drops = 0;
   for (size_t input = 0; run && input < inputs.count; input++) {
      if (run->stops[input])
         drops[(*num_drops)++] = run->stops[input];
   }
   return run ? inputs.count : 0;
}

EXPORT int
vm_wrong_input(void)
{
   return wrong_input;
}

EXPORT const char *
vm_decline_reason(void)
{
   return decline_reason;
}

EXPORT unsigned
vm_wanted_key(uint32_t *key)
{
   memcpy(key, wanted_key, sizeof(wanted_key));
   return wanted_length;
}

EXPORT int
vm_add_kernel(const void *program, size_t size)
{
   ANSWER_OR_ESCAPE();
   add_kernel(program, size);
   return ANSWER_PASSES;
}

EXPORT const struct wanted_routine *
vm_wanted_routine(void)
{
   return &wanted_routine;
}

/* With no words, the wanted instruction has none. */
EXPORT int
vm_add_routine(const void *words, size_t size, unsigned output)
{
   ANSWER_OR_ESCAPE();
   add_routine(words, size / 4, output);
   return ANSWER_PASSES;
}
