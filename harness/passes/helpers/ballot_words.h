#pragma once

#include "subgroup_size_of.h"

/* As near to `wanted` as holds a subgroup, and fits into SPIR-V's 128 bits. */
static inline unsigned
ballot_words(const nir_shader *shader, unsigned bits, unsigned wanted)
{
   return CLAMP(wanted, subgroup_size_of(shader) / bits, 128 / bits);
}
