#include "claims.h"

static inline bool
claim_alignments(nir_shader *shader)
{
   EACH_INSTR(instr, shader) {
      nir_deref_instr *deref = nirfuzz_pointer_of(instr);
      uint32_t multiple, remainder;
      if (deref && nir_get_explicit_deref_align(deref, false, &multiple, &remainder))
         nirfuzz_claim(CLAIM_ALIGNED, instr, NULL, 0, multiple, remainder);
   }
   return false;
}
