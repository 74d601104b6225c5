/* The state of an import, and how it reads words. */
#pragma once

#include "bridge.h"

/* For a function of Mesa's that has come to need one of these. */
#define THE_SHADER in->shader
#define THE_IMPL in->impl

struct pending_phi {
   nir_phi_instr *phi;
   nir_block *block;
   const uint32_t *sources;
};

struct importer {
   const uint32_t *next;
   void *scratch;
   nir_shader *shader;
   const glsl_type **types;
   nir_function **functions;
   nir_variable **variables;
   unsigned num_globals;

   nir_function_impl *impl;
   nir_block *block;
   nir_block **blocks;
   nir_def **values;
   struct pending_phi *phis;
   unsigned num_blocks, num_values, num_phis;
};

/* nirfuzz knows why this part was left out, and adds the reason. */
static inline __attribute__((noreturn)) void
refuse(const char *part)
{
   fprintf(stderr, "WITHOUT_%s\n", part);
   exit(1);
}

static inline uint32_t
get(struct importer *in)
{
   return *in->next++;
}

static inline uint64_t
get_bits(struct importer *in, unsigned bit_size)
{
   uint64_t low = get(in);
   return bit_size == 64 ? low | (uint64_t)get(in) << 32 : low;
}

/* Bytes come with a length, and end in at least one zero. */
static inline const char *
get_bytes(struct importer *in, unsigned *length_out)
{
   unsigned length = get(in);
   const char *bytes = (const char *)in->next;
   in->next += length / 4 + 1;
   if (length_out)
      *length_out = length;
   return bytes;
}

static inline nir_src
get_src(struct importer *in)
{
   unsigned number = get(in);
   if (number >= in->num_values) {
      fprintf(stderr, "a value is used above its definition\n");
      exit(1);
   }
   return nir_src_for_ssa(in->values[number]);
}

void get_types(struct importer *in);
unsigned get_variables(struct importer *in, unsigned first);
void get_instr(struct importer *in, uint32_t head);
