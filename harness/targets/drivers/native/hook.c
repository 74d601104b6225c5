/* Exports each shader of a driver whenever it has changed.
 *
 * The linker puts these functions in front of three that NIR_PASS calls, so the tree stays as it
 * is. A pass that runs inside another is part of the outer one's step.
 */
#include "hook.h"

#include <dlfcn.h>

#include "bridge.h"

#define MOST_SHADERS 64

void __real_nir_metadata_set_validation_flag(nir_shader *shader);
void __real_nir_validate_shader(nir_shader *shader, const char *when);
void __real_nir_validate_progress_finish(nir_shader *shader, struct blob *before, bool progress,
                                         const char *when);
void put_options(const nir_shader_compiler_options *options, struct words *out);

static struct watched {
   nir_shader *shader;
   uint32_t number;
   const nir_shader_compiler_options *options;
   struct words state;
} watched[MOST_SHADERS];
static unsigned depth;

static struct listener *
listener(void)
{
   static struct listener *found;
   found = found ?: dlsym(RTLD_DEFAULT, "nirfuzz_listener");
   return found && found->is_listening ? found : NULL;
}

static struct watched *
entry_of(const nir_shader *shader)
{
   for (unsigned i = 0; i < MOST_SHADERS; i++) {
      if (watched[i].shader == shader)
         return &watched[i];
   }
   return NULL;
}

static void
forget(void *shader)
{
   struct watched *entry = entry_of(shader);
   if (entry)
      entry->shader = NULL;
}

/* A shader that outlives one pipeline is none of the next one's. */
static void
forget_earlier_pipelines(void)
{
   static unsigned pipeline;
   for (unsigned i = 0; i < MOST_SHADERS && pipeline != listener()->pipeline; i++)
      watched[i].shader = NULL;
   pipeline = listener()->pipeline;
}

static void
watch(nir_shader *shader)
{
   static uint32_t count;
   struct watched *entry = entry_of(shader) ? NULL : entry_of(NULL);
   if (entry) {
      *entry = (struct watched){ shader, count++, NULL, entry->state };
      entry->state.count = 0;
      ralloc_set_destructor(shader, forget);
   }
}

static void
put_state(const struct watched *entry, struct words *out)
{
   static struct words exported;
   nir_shader *shader = entry->shader;
   PUT_ALL(out, entry->number, shader->info.min_subgroup_size, shader->info.max_subgroup_size);
   nir_foreach_variable_with_modes(var, shader, nir_var_system_value)
   {
      put(out, true);
      put_name(out, gl_system_value_name(var->data.location));
   }
   put(out, false);
   export_pipeline(&(struct pipeline){ { shader }, 1 }, &exported);
   words_append(out, &exported);
}

/* Whether it has changed. */
static bool
look_at(struct watched *entry)
{
   static struct words now;
   if (entry->options != entry->shader->options && (entry->options = entry->shader->options)) {
      now.count = 0;
      put(&now, entry->number);
      put_options(entry->options, &now);
      listener()->record(RECORD_OPTIONS, now.data, now.count);
   }
   now.count = 0;
   put_state(entry, &now);
   if (words_equal(&now, &entry->state))
      return false;
   listener()->record(RECORD_STATE, now.data, now.count);
   struct words earlier = entry->state;
   entry->state = now;
   now = earlier;
   return true;
}

/* A linker changes several at once. */
static bool
look_at_all(void)
{
   bool has_changed = false;
   for (unsigned i = 0; i < MOST_SHADERS; i++)
      has_changed |= watched[i].shader && look_at(&watched[i]);
   return has_changed;
}

static void
record_text(enum record kind, bool flag, const char *text)
{
   static struct words out;
   out.count = 0;
   put(&out, flag);
   put_name(&out, text);
   listener()->record(kind, out.data, out.count);
}

void
__wrap_nir_metadata_set_validation_flag(nir_shader *shader)
{
   if (listener() && !depth++) {
      forget_earlier_pipelines();
      watch(shader);
      if (look_at_all())
         record_text(RECORD_UNTRACED, false, NULL);
   }
   __real_nir_metadata_set_validation_flag(shader);
}

void
__wrap_nir_validate_shader(nir_shader *shader, const char *when)
{
   if (listener()) {
      record_text(RECORD_VALIDATING, false, when);
      listener()->set_validating(true);
   }
   __real_nir_validate_shader(shader, when);
   if (listener())
      listener()->set_validating(false);
}

void
__wrap_nir_validate_progress_finish(nir_shader *shader, struct blob *before, bool progress,
                                    const char *when)
{
   __real_nir_validate_progress_finish(shader, before, progress, when);
   if (listener() && !--depth) {
      look_at_all();
      record_text(RECORD_PASS, progress, when);
   }
}
