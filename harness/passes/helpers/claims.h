#pragma once

/* What an analysis can say. model/facts.py explains each kind, and has them in the same order. */
enum {
   CLAIM_AT_MOST,
   CLAIM_KNOWN_BITS,
   CLAIM_FLOAT_CLASS,
   CLAIM_BITS_USED,
   CLAIM_UNIFORM,
   CLAIM_CONVERGED,
   CLAIM_TRIPS,
   CLAIM_ALIGNED,
   CLAIM_DISJOINT,
   CLAIM_CONTAINS,
   CLAIM_SUMMARY,
};

/* `subject` and `other` are each an instruction, a block or null. */
void nirfuzz_claim(unsigned kind, const void *subject, const void *other, unsigned component,
                   uint64_t first, uint64_t second);

/* The result of an instruction, unless it has none or is a pointer. */
static inline nir_def *
nirfuzz_number_of(nir_instr *instr)
{
   bool is_none = instr->type == nir_instr_type_call || instr->type == nir_instr_type_jump ||
                  instr->type == nir_instr_type_deref;
   return is_none ? NULL : nir_instr_def(instr);
}

static inline nir_instr *
nirfuzz_instr_of(nir_def *def)
{
#if HAVE_PARENT_INSTR
   return def->parent_instr;
#else
   return nir_def_instr(def);
#endif
}

/* Null unless it points to bytes of memory, and to only one place there. */
static inline nir_deref_instr *
nirfuzz_pointer_of(nir_instr *instr)
{
   if (instr->type != nir_instr_type_deref)
      return NULL;
   nir_deref_instr *deref = nir_instr_as_deref(instr);
   for (nir_deref_instr *link = deref; link; link = nir_deref_instr_parent(link)) {
      if (link->deref_type == nir_deref_type_array_wildcard)
         return NULL;
   }
   unsigned others = nir_var_shader_in | nir_var_shader_out | nir_var_system_value |
                     nir_var_uniform | nir_var_image;
   return deref->modes & others ? NULL : deref;
}

#define EACH_INSTR(instr, shader)           \
   nir_foreach_function_impl(impl_, shader) \
      nir_foreach_block(block_, impl_)      \
         nir_foreach_instr(instr, block_)
