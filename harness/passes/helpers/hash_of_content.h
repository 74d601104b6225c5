/* A callback's answer rests on what an instruction is, and never on its address or its index. So it
 * is the same in a clone, and in an exported test. */
static inline uint32_t
nirfuzz_mix(uint32_t hash, uint32_t word)
{
   hash = (hash ^ word) * 0x9e3779b1u;
   return hash ^ hash >> 15;
}

static inline uint32_t
nirfuzz_mix_name(uint32_t hash, const char *name)
{
   while (*name)
      hash = nirfuzz_mix(hash, *name++);
   return hash;
}

static inline uint32_t
nirfuzz_mix_def(uint32_t hash, const nir_def *def)
{
   return def ? nirfuzz_mix(hash, def->bit_size << 8 | def->num_components) : hash;
}

static inline uint32_t
nirfuzz_mix_variable(uint32_t hash, const nir_variable *variable)
{
   if (!variable)
      return hash;
   hash = nirfuzz_mix(hash, glsl_get_base_type(variable->type));
   return nirfuzz_mix(hash, glsl_get_length(variable->type));
}

/* Opcodes count by name, as a tree that adds one renumbers the rest. */
static inline uint32_t
nirfuzz_mix_instr(uint32_t hash, const nir_instr *instr)
{
   if (!instr)
      return hash;
   if (instr->type == nir_instr_type_alu)
      hash = nirfuzz_mix_name(hash, nir_op_infos[nir_instr_as_alu(instr)->op].name);
   else if (instr->type == nir_instr_type_intrinsic)
      hash =
         nirfuzz_mix_name(hash, nir_intrinsic_infos[nir_instr_as_intrinsic(instr)->intrinsic].name);
   else
      hash = nirfuzz_mix(hash, instr->type);
   bool has_def = instr->type != nir_instr_type_call && instr->type != nir_instr_type_jump;
   return has_def ? nirfuzz_mix_def(hash, nir_instr_def((nir_instr *)instr)) : hash;
}

static inline unsigned
nirfuzz_pick(uint32_t seed, uint32_t hash, unsigned count)
{
   return seed == 1 ? 0 : seed == 2 ? count - 1 : nirfuzz_mix(hash, seed) % count;
}
