/* Serves requests on standard input, as the bridge does. A reply is the hook's records. */
#include "host.h"

#include <dlfcn.h>

#include "bridge.h"
#include "hook.h"

static const uint32_t *cursor;

uint32_t
next_word(void)
{
   return *cursor++;
}

/* A zero follows them. */
const void *
next_bytes(uint32_t *length)
{
   const void *bytes = cursor + 1;
   *length = *cursor;
   cursor += 2 + *length / 4;
   return bytes;
}

/* Each record is finished at once, so that a death loses none. */
static void
record(enum record kind, const uint32_t *words, size_t count)
{
   add_to_reply((uint32_t[]){ kind, count }, 2);
   add_to_reply(words, count);
   finish_chain();
}

static void
set_validating(bool is_validating)
{
   status->stage = is_validating ? STAGE_VALIDATE : STAGE_PASS;
}

__attribute__((visibility("default"))) struct listener nirfuzz_listener = {
   .record = record,
   .set_validating = set_validating,
};

void
refuse(const char *reason)
{
   uint32_t words[256] = { false, MIN2(strlen(reason), 1000) };
   memcpy(words + 2, reason, words[1]);
   record(RECORD_REFUSED, words, 3 + words[1] / 4);
}

void *
symbol_of(void *library, const char *name)
{
   void *found = library ? dlsym(library, name) : NULL;
   if (!found) {
      fprintf(stderr, "%s\n", dlerror());
      exit(1);
   }
   return found;
}

int
main(int argc, char **argv)
{
   supervise(atoi(argv[1]));
   prepare_to_die();
   struct words request = { 0 };
   uint32_t count;
   while (fread(&count, sizeof(count), 1, stdin) == 1) {
      request.count = 0;
      cursor = words_extend(&request, count);
      if (fread(request.data, sizeof(uint32_t), count, stdin) != count)
         return 1;
      begin_reply();
      status->stage = STAGE_IMPORT;
      /* Only now, so that a failure is the answer to a request. */
      if (!nirfuzz_listener.pipeline++)
         open_driver(dlopen(getenv("NIRFUZZ_DRIVER"), RTLD_NOW));
      uint64_t started = cpu_nanoseconds();
      limit_cpu_time(next_word());
      status->stage = STAGE_PASS;
      nirfuzz_listener.is_listening = true;
      compile_pipeline();
      nirfuzz_listener.is_listening = false;
      limit_cpu_time(0);
      status->busy_nanoseconds += cpu_nanoseconds() - started;
      send_reply();
   }
   /* A driver's own clean-up expects the device to have been destroyed. */
   _Exit(0);
}
