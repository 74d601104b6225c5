#include "claims.h"

#if HAVE_BOUND_CONFIG
#define BOUND_CONFIG , NULL
#else
#define BOUND_CONFIG
#endif

static inline void
claim_upper_bound(nir_shader *shader, struct hash_table *cache, nir_instr *instr, uint32_t addend)
{
   nir_def *def = nirfuzz_number_of(instr);
   for (unsigned i = 0; def && def->bit_size <= 32 && i < def->num_components; i++) {
      nir_scalar scalar = nir_get_scalar(def, i);
      uint32_t bound = ~addend;
      if (!addend)
         bound = nir_unsigned_upper_bound(shader, cache, scalar BOUND_CONFIG);
      else if (nir_addition_might_overflow(shader, cache, scalar, addend BOUND_CONFIG))
         continue;
      if (bound < BITFIELD64_MASK(def->bit_size))
         nirfuzz_claim(CLAIM_AT_MOST, instr, NULL, i, bound, 0);
   }
}

/* What is cached depends on the order of the questions. An `addend` asks if it may overflow. */
static inline bool
claim_upper_bounds(nir_shader *shader, bool backward, uint32_t addend)
{
   nir_foreach_function_impl(impl, shader) {
      struct hash_table *cache = _mesa_pointer_hash_table_create(NULL);
      if (backward) {
         nir_foreach_block_reverse(block, impl) nir_foreach_instr_reverse(instr, block)
            claim_upper_bound(shader, cache, instr, addend);
      } else {
         nir_foreach_block(block, impl)
            nir_foreach_instr(instr, block)
               claim_upper_bound(shader, cache, instr, addend);
      }
      _mesa_hash_table_destroy(cache, NULL);
   }
   return false;
}
