#include "claims.h"
#include "nir_range_analysis.h"

#if HAVE_FLOAT_CLASSES
/* In the order of `FLOAT_CLASSES` in model/facts.py. */
static const unsigned float_classes[] = {
   FP_CLASS_NEG_INF,
   FP_CLASS_LT_NEG_ONE,
   FP_CLASS_NEG_ONE,
   FP_CLASS_LT_ZERO_GT_NEG_ONE,
   FP_CLASS_NEG_ZERO,
   FP_CLASS_POS_ZERO,
   FP_CLASS_GT_ZERO_LT_POS_ONE,
   FP_CLASS_POS_ONE,
   FP_CLASS_GT_POS_ONE,
   FP_CLASS_POS_INF,
   FP_CLASS_NAN,
   FP_CLASS_NON_INTEGRAL,
};

static inline bool
claim_float_classes(nir_shader *shader)
{
   nir_foreach_function_impl(impl, shader) {
      nir_fp_analysis_state state = nir_create_fp_analysis_state(impl);
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            nir_def *def = nirfuzz_number_of(instr);
            if (!def || def->bit_size < 16)
               continue;
            unsigned theirs = nir_analyze_fp_class(&state, def), ours = 0;
            for (unsigned i = 0; i < ARRAY_SIZE(float_classes); i++)
               ours |= !!(theirs & float_classes[i]) << i;
            for (unsigned i = 0; theirs != FP_CLASS_UNKNOWN && i < def->num_components; i++)
               nirfuzz_claim(CLAIM_FLOAT_CLASS, instr, NULL, i, ours, 0);
         }
      }
      nir_free_fp_analysis_state(&state);
   }
   return false;
}
#endif
