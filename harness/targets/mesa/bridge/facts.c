/* Collects what an analysis claims, and sends it with each instruction and block as a number. */
#include "bridge.h"
#include "util/hash_table.h"

struct claim {
   const void *subject, *other;
   uint32_t kind, component;
   uint64_t first, second;
};

static struct claim *claims;
static size_t num_claims, capacity;

void
nirfuzz_claim(unsigned kind, const void *subject, const void *other, unsigned component,
              uint64_t first, uint64_t second)
{
   if (num_claims == capacity)
      claims = realloc(claims, (capacity = 2 * capacity + 256) * sizeof(*claims));
   claims[num_claims++] = (struct claim){ subject, other, kind, component, first, second };
}

void
forget_claims(void)
{
   num_claims = 0;
}

bool
has_claims(void)
{
   return num_claims;
}

static uint32_t
number_in(struct hash_table *numbers, const void *part)
{
   return part ? (uintptr_t)_mesa_hash_table_search(numbers, part)->data : 0;
}

/* The parts are counted from 1, in the order of the text, each block before its instructions. */
void
reply_with_claims(const struct pipeline *pipeline, const struct words *shader)
{
   struct hash_table *numbers = _mesa_pointer_hash_table_create(NULL);
   uintptr_t count = 0;
   EACH_STAGE(stage, pipeline) {
      nir_foreach_function_impl(impl, stage) {
         nir_foreach_block_unstructured(block, impl) {
            _mesa_hash_table_insert(numbers, block, (void *)++count);
            nir_foreach_instr(instr, block)
               _mesa_hash_table_insert(numbers, instr, (void *)++count);
         }
      }
   }
   struct words out = { 0 };
   for (const struct claim *claim = claims; claim < claims + num_claims; claim++)
      PUT_ALL(&out, claim->kind, number_in(numbers, claim->subject),
              number_in(numbers, claim->other), claim->component, claim->first, claim->first >> 32,
              claim->second, claim->second >> 32);
   add_to_reply((uint32_t[]){ out.count, shader->count }, 2);
   add_to_reply(out.data, out.count);
   add_to_reply(shader->data, shader->count);
   free(out.data);
   _mesa_hash_table_destroy(numbers, NULL);
}
