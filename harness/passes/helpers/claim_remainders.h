#include "claims.h"

static inline bool
claim_remainders(nir_shader *shader, bool is_signed)
{
   EACH_INSTR(instr, shader)
   {
      nir_def *def = nirfuzz_number_of(instr);
      for (unsigned i = 0; def && i < def->num_components; i++) {
         nir_alu_type type =
            (nir_alu_type)((is_signed ? nir_type_int : nir_type_uint) | def->bit_size);
         for (unsigned bits = 1, rest; bits < MIN2(def->bit_size, 20); bits += 1 + bits / 2) {
            if (nir_mod_analysis(nir_get_scalar(def, i), type, 1 << bits, &rest))
               nirfuzz_claim(CLAIM_KNOWN_BITS, instr, NULL, i, BITFIELD_MASK(bits), rest);
         }
      }
   }
   return false;
}
