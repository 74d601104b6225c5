/* What the calls in the pass catalogue may use besides Mesa's own headers. */
#pragma once

#include "nir.h"
#include "nir_builder.h"

/* Many passes returned nothing before they learnt to report progress. */
#define PROGRESS_OF(call)                                                       \
   __builtin_choose_expr(__builtin_types_compatible_p(__typeof__(call), void), \
                         ((call), 2), (call))

static inline uint8_t
width_from_data(const nir_instr *instr, const void *width)
{
   return *(const uint32_t *)width;
}

/* Like a driver whose accesses are whole vectors of up to 16 bytes, with no holes. */
static inline bool
fits_one_access(unsigned align_mul, unsigned align_offset, unsigned bit_size,
                unsigned num_components, int64_t hole_size, nir_intrinsic_instr *low,
                nir_intrinsic_instr *high, void *data)
{
   unsigned align = align_offset ? align_offset & -align_offset : align_mul;
   return hole_size <= 0 && num_components <= 4 && num_components * bit_size <= 128 &&
          align >= bit_size / 8;
}
