#include "claims.h"
#include "nir_range_analysis.h"

#if HAVE_LOW_ZEROS
static inline bool
claim_low_zeros(nir_shader *shader)
{
   nir_foreach_function_impl(impl, shader) {
      struct hash_table *cache = _mesa_pointer_hash_table_create(NULL);
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            nir_def *def = nirfuzz_number_of(instr);
            for (unsigned i = 0; def && i < def->num_components; i++) {
               unsigned zeros = nir_def_num_lsb_zero(cache, nir_get_scalar(def, i));
               if (zeros)
                  nirfuzz_claim(CLAIM_KNOWN_BITS, instr, NULL, i, BITFIELD64_MASK(zeros), 0);
            }
         }
      }
      _mesa_hash_table_destroy(cache, NULL);
   }
   return false;
}
#endif
