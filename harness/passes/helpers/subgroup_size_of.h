#pragma once

/* The size that nirfuzz runs it with. */
static inline unsigned
subgroup_size_of(const nir_shader *shader)
{
#if HAVE_SUBGROUP_SIZE_ENUM
   unsigned size = shader->info.subgroup_size;
#else
   unsigned size = shader->info.api_subgroup_size;
#endif
   return size >= 4 ? size : 32;
}
