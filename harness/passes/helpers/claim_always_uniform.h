#include "claims.h"

static inline bool
claim_always_uniform(nir_shader *shader)
{
   EACH_INSTR(instr, shader)
   {
      nir_def *def = nirfuzz_number_of(instr);
      if (def && nir_src_is_always_uniform(nir_src_for_ssa(def)))
         nirfuzz_claim(CLAIM_UNIFORM, instr, NULL, 0, true, 0);
   }
   return false;
}
