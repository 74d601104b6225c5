#include "claims.h"

/* The analysis asserts that a matrix on the way has a layout. */
static inline bool
passes_a_plain_matrix(nir_deref_instr *deref)
{
   for (; deref; deref = nir_deref_instr_parent(deref)) {
      if (glsl_type_is_matrix(deref->type) && !glsl_get_explicit_stride(deref->type))
         return true;
   }
   return false;
}

static inline bool
claim_alignments(nir_shader *shader)
{
   EACH_INSTR(instr, shader)
   {
      nir_deref_instr *deref = nirfuzz_pointer_of(instr);
      uint32_t multiple, remainder;
      if (deref && !passes_a_plain_matrix(deref) &&
          nir_get_explicit_deref_align(deref, false, &multiple, &remainder))
         nirfuzz_claim(CLAIM_ALIGNED, instr, NULL, 0, multiple, remainder);
   }
   return false;
}
