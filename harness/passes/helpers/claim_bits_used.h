#include "claims.h"
#include "nir_range_analysis.h"

/* Not of constants: what is used of one operand rests on the other's being that constant. Nor of
 * booleans, as the analysis is for integers, and looks at no branch. */
static inline bool
claim_bits_used(nir_shader *shader)
{
   EACH_INSTR(instr, shader)
   {
      nir_def *def = nirfuzz_number_of(instr);
      if (!def || def->bit_size == 1 || nir_def_is_unused(def) ||
          instr->type == nir_instr_type_load_const)
         continue;
      uint64_t used = nir_def_bits_used(def);
      if (used != BITFIELD64_MASK(def->bit_size))
         nirfuzz_claim(CLAIM_BITS_USED, instr, NULL, 0, used, 0);
   }
   return false;
}
