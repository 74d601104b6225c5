/* Serves requests on standard input: each is a shader and the chains of passes to run on it. */
#include "bridge.h"

#define BEFORE_ANY_STEP UINT32_MAX

void
enter_stage(enum stage stage)
{
   status->stage = stage;
   trace_edges(stage == STAGE_PASS ? (uint8_t *)status->edges : NULL);
}

static size_t
owned_bytes(const struct pipeline *pipeline)
{
   size_t bytes = 0;
#if HAVE_RALLOC_TOTAL_SIZE
   EACH_STAGE(shader, pipeline)
      bytes += ralloc_total_size(shader);
#endif
   return bytes;
}

static enum progress
run_step(const struct pipeline *pipeline, const uint32_t *step)
{
   enter_stage(STAGE_PASS);
   /* Progress in one of several stages says nothing of the others. */
   nir_shader *alone = pipeline->count == 1 ? pipeline->stages[0] : NULL;
#ifndef WITHOUT_DECLARED_METADATA
   if (alone)
      nir_metadata_set_validation_flag(alone);
#endif
   size_t owned = owned_bytes(pipeline);
   forget_claims();
   enum progress progress = run_pass(pipeline, step);
   bool released = owned_bytes(pipeline) < owned;

   enter_stage(STAGE_VALIDATE);
   validate_pipeline(pipeline, "after the pass");
   EACH_STAGE(shader, pipeline)
      read_side_data(shader);

   enter_stage(STAGE_METADATA);
#ifndef WITHOUT_DECLARED_METADATA
   if (progress == PROGRESS_YES && alone)
      nir_metadata_check_validation_flag(alone);
#endif
   return progress | released * PROGRESS_RELEASED_MEMORY | has_claims() * PROGRESS_WITH_FACTS;
}

struct request {
   unsigned milliseconds;
   nir_shader_compiler_options options;
   const uint32_t *shader;
   /* The source as Mesa holds it. */
   struct words *source;
};

/* Each chain imports the source anew, as a clone is not quite what a replay would start from. */
static struct pipeline
import_source(const struct request *request, bool is_first)
{
   status->step = 0;
   enter_stage(STAGE_IMPORT);
   limit_cpu_time(request->milliseconds);
   struct pipeline pipeline = import_pipeline(request->shader, &request->options);
   EACH_STAGE(shader, &pipeline)
      add_side_data(shader);
   if (is_first) {
      validate_pipeline(&pipeline, "on import");
      export_pipeline(&pipeline, request->source);
   }
   return pipeline;
}

/* Returns the words that follow the chain's. */
static const uint32_t *
run_chain(const struct request *request, const struct pipeline *pipeline, const uint32_t *words)
{
   static struct words snapshots[2];
   const struct words *before = request->source;
   unsigned thorough = *words++, num_steps = *words++;
   if (thorough) {
      status->step = BEFORE_ANY_STEP;
      check_round_trips(pipeline, before);
   }
   for (unsigned step = 0; step < num_steps; step++, words += 2 + words[1]) {
      status->step = step;
      limit_cpu_time(request->milliseconds);
      enter_stage(STAGE_CLONE);
      struct pipeline copy = thorough ? clone_pipeline(pipeline) : (struct pipeline){ 0 };
      uint32_t progress = run_step(pipeline, words);

      enter_stage(STAGE_EXPORT);
      struct words *after = &snapshots[before == &snapshots[0]];
      export_pipeline(pipeline, after);
      uint32_t count = words_equal(before, after) ? 0 : after->count;
      add_to_reply((uint32_t[]){ progress, count }, 2);
      add_to_reply(after->data, count);
      before = count ? after : before;
      if (progress & PROGRESS_WITH_FACTS)
         reply_with_claims(pipeline, before);
      if (thorough) {
         check_round_trips(pipeline, before);
         check_kept_metadata(&copy, words);
         free_pipeline(&copy);
      }
   }
   return words;
}

static void
serve(const uint32_t *words)
{
   static struct words source;
   struct request request = { .milliseconds = *words++, .source = &source };
   uint64_t clock = cpu_nanoseconds();
   for (unsigned num_options = *words++; num_options--; words += 2)
      set_option(&request.options, words[0], words[1]);
   unsigned num_chains = *words++, chain_words = *words++;
   request.shader = words + chain_words;

   begin_reply();
   /* Taken and released each time, so that Mesa's cache of types does not grow for ever. */
   glsl_type_singleton_init_or_ref();
   for (unsigned chain = 0; chain < MAX2(num_chains, 1); chain++) {
      status->chain = chain;
      struct pipeline pipeline = import_source(&request, chain == 0);
      if (num_chains)
         words = run_chain(&request, &pipeline, words);
      else
         add_to_reply(source.data, source.count);
      free_pipeline(&pipeline);
      if (chain + 1 >= num_chains)
         glsl_type_singleton_decref();
      finish_chain();
      uint64_t now = cpu_nanoseconds();
      status->busy_nanoseconds += now - clock;
      clock = now;
   }
   limit_cpu_time(0);
   send_reply();
}

int
main(int argc, char **argv)
{
   if (argc == 1) {
      describe();
      return 0;
   }
   if (argc == 4) {
      prepare_to_die();
      return translate_spirv(argv[2], atoi(argv[3]), !strcmp(argv[1], "raw"));
   }
   supervise(atoi(argv[1]));
   prepare_to_die();

   struct words request = { 0 };
   uint32_t count;
   while (fread(&count, sizeof(count), 1, stdin) == 1) {
      request.count = 0;
      if (fread(words_extend(&request, count), sizeof(uint32_t), count, stdin) != count)
         return 1;
      serve(request.data);
   }
   return 0;
}
