/* The float primitives, on the processor's own IEEE arithmetic in the step's rounding mode.
 *
 * 16-bit floats go through doubles. Rounding twice in one direction changes nothing, and a double
 * is wide enough that a first rounding to nearest cannot make a tie for the second.
 */
#include <fenv.h>
#include <math.h>

#include "kernels.h"

#define HALF_INFINITY 0x7C00
#define HALF_NAN 0x7E00
#define SINGLE_NAN 0x7FC00000
#define DOUBLE_NAN 0x7FF8000000000000

union single {
   float value;
   uint32_t bits;
};

union twice {
   double value;
   uint64_t bits;
};

static inline float
single_of(lane bits)
{
   return (union single){ .bits = bits }.value;
}

static inline double
double_of(lane bits)
{
   return (union twice){ .bits = bits }.value;
}

static inline lane
single_bits(float value)
{
   return value != value ? SINGLE_NAN : (union single){ value }.bits;
}

static inline lane
double_bits(double value)
{
   return value != value ? DOUBLE_NAN : (union twice){ value }.bits;
}

static inline double
half_of(lane bits)
{
   lane sign = (bits & 0x8000) << 48, size = bits & 0x7FFF;
   if (size >= HALF_INFINITY)
      return size > HALF_INFINITY ? NAN : sign ? -INFINITY : INFINITY;
   if (size < 0x400)
      return double_of(sign | (union twice){ (int)size * 0x1p-24 }.bits);
   return double_of(sign | ((size << 42) + ((lane)(1023 - 15) << 52)));
}

static inline lane
half_bits(double value, unsigned mode)
{
   lane bits = (union twice){ value }.bits, sign = bits >> 48 & 0x8000;
   int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
   if (value != value)
      return HALF_NAN;
   if (value == 0)
      return sign;
   bool is_away = mode == (sign ? DETAIL_DOWN : DETAIL_UP);
   if (exponent > 15)
      return sign | (HALF_INFINITY - !(is_away || mode == DETAIL_NEAREST || isinf(value)));
   unsigned dropped = MIN(42 + MAX(-14 - exponent, 0), 54);
   lane significand = (bits & ones(52)) | 1ull << 52;
   lane rest = significand & ones(dropped), size = significand >> dropped;
   size += mode == DETAIL_NEAREST ? rest + (size & 1) > 1ull << (dropped - 1) : is_away && rest;
   return sign | (size + ((lane)MAX(exponent + 14, 0) << 10));
}

double
float_of(lane bits, unsigned size)
{
   return size == 16 ? half_of(bits) : size == 32 ? single_of(bits) : double_of(bits);
}

static void
widen(double *restrict into, const lane *from, unsigned bits)
{
   if (bits == 16)
      EACH_IN_BLOCK(n)
         into[n] = half_of(from[n]);
   else if (bits == 32)
      EACH_IN_BLOCK(n)
         into[n] = single_of(from[n]);
   else
      EACH_IN_BLOCK(n)
         into[n] = double_of(from[n]);
}

static void
narrow(lane *restrict into, const double *from, unsigned bits, unsigned mode)
{
   if (bits == 16)
      EACH_IN_BLOCK(n)
         into[n] = half_bits(from[n], mode);
   else if (bits == 32)
      EACH_IN_BLOCK(n)
         into[n] = single_bits(from[n]);
   else
      EACH_IN_BLOCK(n)
         into[n] = double_bits(from[n]);
}

static double
library(unsigned function, double x, double y)
{
   switch (function) {
   case DETAIL_EXP2:
      return exp2(x);
   case DETAIL_LOG2:
      return log2(x);
   case DETAIL_SIN:
      return sin(x);
   case DETAIL_COS:
      return cos(x);
   default:
      return pow(x, y);
   }
}

#define EXACT(primitive, result) \
   case PRIMITIVE_##primitive:   \
      EACH_IN_BLOCK(n)           \
         out[n] = (result);      \
      return

#define ROUNDED(primitive, result) \
   case PRIMITIVE_##primitive:     \
      EACH_IN_BLOCK(n)             \
         x[n] = (result);          \
      break

/* Not inlined, so that no operation moves across a change of the rounding mode. */
static __attribute__((noinline)) void
compute(const struct step *step, unsigned mode, lane *restrict out, const lane *a, const lane *b,
        const lane *c)
{
   double x[BLOCK_LANES], y[BLOCK_LANES], z[BLOCK_LANES];
   /* These would round twice on the way through a double. */
   if (step->bits == 32) {
      switch (step->primitive) {
         EXACT(FFMA, single_bits(fmaf(single_of(a[n]), single_of(b[n]), single_of(c[n]))));
         EXACT(FROM_SIGNED, single_bits((int64_t)a[n]));
         EXACT(FROM_UNSIGNED, a[n] ? single_bits(a[n]) : 0);
      }
   }
   widen(x, a, step->operand_bits);
   widen(y, b, step->operand_bits);
   if (step->primitive == PRIMITIVE_FFMA)
      widen(z, c, step->operand_bits);
   switch (step->primitive) {
      EXACT(FLT, x[n] < y[n]);
      EXACT(FEQ, x[n] == y[n]);
      EXACT(TO_SIGNED, x[n] >= -0x1p63 && x[n] < 0x1p63 ? (lane)(int64_t)x[n] : 0);
      EXACT(TO_UNSIGNED, x[n] > -1 && x[n] < 0x1p64 ? (lane)x[n] : 0);
      ROUNDED(FADD, x[n] + y[n]);
      ROUNDED(FMUL, x[n] * y[n]);
      ROUNDED(FFMA, fma(x[n], y[n], z[n]));
      ROUNDED(FDIV, x[n] / y[n]);
      ROUNDED(FSQRT, sqrt(x[n]));
      ROUNDED(FROUND, nearbyint(x[n]));
      ROUNDED(FROM_SIGNED, (int64_t)a[n]);
      ROUNDED(FROM_UNSIGNED, a[n] ? (double)a[n] : 0);
      ROUNDED(LDEXP, ldexp(x[n], (int32_t)b[n]));
      ROUNDED(LIBM, library(step->detail, x[n], y[n]));
   case PRIMITIVE_FCONVERT:
      break;
   default:
      decline("an unknown primitive");
   }
   narrow(out, x, step->bits, mode);
}

void
run_float_step(const struct step *step, lane *restrict out, const lane *a, const lane *b,
               const lane *c)
{
   unsigned mode = step->detail;
   if (mode != DETAIL_ZERO && mode != DETAIL_UP && mode != DETAIL_DOWN) {
      compute(step, DETAIL_NEAREST, out, a, b, c);
      return;
   }
   fesetround(mode == DETAIL_ZERO ? FE_TOWARDZERO : mode == DETAIL_UP ? FE_UPWARD : FE_DOWNWARD);
   compute(step, mode, out, a, b, c);
   fesetround(FE_TONEAREST);
}
