/* Does to each stage of a pipeline what Mesa does to one shader. */
#include "bridge.h"

/* The parts of a step's first word. */
#define PASS_MASK 0xFFFF
#define STAGES_SHIFT 16
#define LINKS (1u << 31)

nir_shader *next_stage;

struct pipeline
clone_pipeline(const struct pipeline *pipeline)
{
   struct pipeline copy = { 0 };
   EACH_STAGE(shader, pipeline)
      copy.stages[copy.count++] = nir_shader_clone(NULL, shader);
   return copy;
}

void
validate_pipeline(const struct pipeline *pipeline, const char *when)
{
   EACH_STAGE(shader, pipeline)
      nir_validate_shader(shader, when);
}

void
free_pipeline(const struct pipeline *pipeline)
{
   EACH_STAGE(shader, pipeline)
      ralloc_free(shader);
}

/* From the last stage to the first, as linkers go, so that what is dead spreads backward. */
enum progress
run_pass(const struct pipeline *pipeline, const uint32_t *step)
{
   enum progress all = PROGRESS_NO;
   bool links = step[0] & LINKS;
   for (unsigned i = pipeline->count - links; i--;) {
      nir_shader *shader = pipeline->stages[i];
      if (!(step[0] >> STAGES_SHIFT >> shader->info.stage & 1))
         continue;
      next_stage = links ? pipeline->stages[i + 1] : NULL;
      enum progress own = passes[step[0] & PASS_MASK](shader, step + 2);
      all = MAX2(all, own);
   }
   return all;
}
