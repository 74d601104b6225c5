#include "first_that_compiles.h"

enum {
   KEEP_SIGNED_ZERO = 1, KEEP_INF = 2, KEEP_NAN = 4,
   NO_CONTRACT = 8, NO_REASSOC = 16, NO_TRANSFORM = 32, FULLY_EXACT = 56,
};

/* They moved from `exact` and `fp_fast_math` into `fp_math_ctrl`. */
void
set_float_controls(nir_alu_instr *alu, unsigned flags)
{
   auto when = [&](unsigned flag, unsigned bits) { return (flags & flag) == flag ? bits : 0; };
   unsigned ctrl = when(KEEP_SIGNED_ZERO, ::nir_fp_preserve_signed_zero) |
                   when(KEEP_INF, ::nir_fp_preserve_inf) | when(KEEP_NAN, ::nir_fp_preserve_nan) |
                   when(NO_CONTRACT, ::nir_fp_no_contract) | when(NO_REASSOC, ::nir_fp_no_reassoc) |
                   when(NO_TRANSFORM, ::nir_fp_no_transform) | when(FULLY_EXACT, ::nir_fp_exact);
   /* The bits for 32 and 64 follow the one for 16. */
   unsigned fast_math = 7 * (when(KEEP_SIGNED_ZERO, ::FLOAT_CONTROLS_SIGNED_ZERO_PRESERVE_FP16) |
                             when(KEEP_INF, ::FLOAT_CONTROLS_INF_PRESERVE_FP16) |
                             when(KEEP_NAN, ::FLOAT_CONTROLS_NAN_PRESERVE_FP16));
   first_that_compiles(alu,
                       FORM(void(it->fp_math_ctrl = nir_op_valid_fp_math_ctrl(it->op, ctrl))),
                       FORM(void(it->fp_math_ctrl = ctrl)),
                       FORM(void((it->exact = flags & FULLY_EXACT, it->fp_fast_math = fast_math))));
}
