#include "claims.h"
#include "nir_deref.h"

static inline void
claim_relation(nir_deref_instr *a, nir_deref_instr *b)
{
   nir_deref_compare_result result = nir_compare_derefs(a, b);
   if (result == nir_derefs_do_not_alias)
      nirfuzz_claim(CLAIM_DISJOINT, &a->instr, &b->instr, 0, 0, 0);
   if (result & (nir_derefs_a_contains_b_bit | nir_derefs_equal_bit))
      nirfuzz_claim(CLAIM_CONTAINS, &a->instr, &b->instr, 0, 0, 0);
   if (result & (nir_derefs_b_contains_a_bit | nir_derefs_equal_bit))
      nirfuzz_claim(CLAIM_CONTAINS, &b->instr, &a->instr, 0, 0, 0);
}

/* Each pointer with the few before it that it could have been compared with, either way round. */
static inline bool
claim_aliasing(nir_shader *shader, bool backward)
{
   nir_foreach_function_impl(impl, shader) {
      nir_deref_instr *recent[12] = { NULL };
      unsigned count = 0;
      nir_metadata_require(impl, nir_metadata_dominance);
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            nir_deref_instr *deref = nirfuzz_pointer_of(instr);
            if (!deref || nir_def_is_unused(&deref->def))
               continue;
            for (unsigned i = 0; i < MIN2(count, ARRAY_SIZE(recent)); i++) {
               if (nir_block_dominates(recent[i]->instr.block, block))
                  claim_relation(backward ? deref : recent[i], backward ? recent[i] : deref);
            }
            recent[count++ % ARRAY_SIZE(recent)] = deref;
         }
      }
   }
   return false;
}
