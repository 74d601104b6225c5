/* Float controls moved from `exact` and `fp_fast_math` into `fp_math_ctrl`. The stream has the
 * newer form.
 */
#include "bridge.h"

#ifndef WITHOUT_FLOAT_FLAGS
static const struct {
   unsigned ours, mesas;
} float_flags[] = {
#if !HAVE_EXACT_FIELD || HAVE_FP_MATH_CTRL
#define CONTROLS fp_math_ctrl
   { ALU_PRESERVE_SIGNED_ZERO, nir_fp_preserve_signed_zero },
   { ALU_PRESERVE_INF, nir_fp_preserve_inf },
   { ALU_PRESERVE_NAN, nir_fp_preserve_nan },
#if HAVE_GRADED_EXACTNESS
   { ALU_NO_CONTRACT, nir_fp_no_contract },
   { ALU_NO_REASSOC, nir_fp_no_reassoc },
   { ALU_NO_TRANSFORM, nir_fp_no_transform },
#else
   { ALU_EXACT, nir_fp_exact },
#endif
#elif HAVE_FP_FAST_MATH
#define CONTROLS fp_fast_math
#define ALL_SIZES(name) \
   (FLOAT_CONTROLS_##name##_FP16 | FLOAT_CONTROLS_##name##_FP32 | FLOAT_CONTROLS_##name##_FP64)
   { ALU_PRESERVE_SIGNED_ZERO, ALL_SIZES(SIGNED_ZERO_PRESERVE) },
   { ALU_PRESERVE_INF, ALL_SIZES(INF_PRESERVE) },
   { ALU_PRESERVE_NAN, ALL_SIZES(NAN_PRESERVE) },
#else
   { 0, 0 },
#endif
};
#endif

void
set_alu_flags(nir_alu_instr *alu, unsigned flags)
{
#ifndef WITHOUT_FLOAT_FLAGS
   UNUSED unsigned controls = 0;
   for (unsigned i = 0; i < ARRAY_SIZE(float_flags); i++) {
      if (flags & float_flags[i].ours)
         controls |= float_flags[i].mesas;
   }
#if HAVE_VALID_FP_MATH_CTRL
   controls &= nir_op_infos[alu->op].valid_fp_math_ctrl;
#endif
#ifdef CONTROLS
   alu->CONTROLS = controls;
#endif
#if HAVE_EXACT_FIELD
   alu->exact = flags & ALU_EXACT;
#endif
#endif
#ifndef WITHOUT_WRAP_FLAGS
   alu->no_signed_wrap = flags & ALU_NO_SIGNED_WRAP;
   alu->no_unsigned_wrap = flags & ALU_NO_UNSIGNED_WRAP;
#endif
}

unsigned
get_alu_flags(const nir_alu_instr *alu)
{
   unsigned flags = 0;
#ifndef WITHOUT_WRAP_FLAGS
   flags |= alu->no_signed_wrap ? ALU_NO_SIGNED_WRAP : 0;
   flags |= alu->no_unsigned_wrap ? ALU_NO_UNSIGNED_WRAP : 0;
#endif
#ifndef WITHOUT_FLOAT_FLAGS
#if HAVE_EXACT_FIELD
   flags |= alu->exact ? ALU_EXACT : 0;
#endif
#ifdef CONTROLS
   for (unsigned i = 0; i < ARRAY_SIZE(float_flags); i++) {
      if (alu->CONTROLS & float_flags[i].mesas)
         flags |= float_flags[i].ours;
   }
#endif
#endif
   return flags;
}
