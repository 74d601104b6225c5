#include <vector>

struct swizzled {
   nir_def *def;
   std::vector<uint8_t> swizzle;
};

/* Builds just this instruction, where nir_builder would add a mov or leave out a no-op. */
nir_def *
swizzled_alu(nir_builder *b, nir_op op, unsigned num_components, unsigned bit_size,
             std::vector<swizzled> srcs)
{
   nir_alu_instr *alu = nir_alu_instr_create(b->shader, op);
   for (unsigned i = 0; i < srcs.size(); i++) {
      alu->src[i].src = nir_src_for_ssa(srcs[i].def);
      memcpy(alu->src[i].swizzle, srcs[i].swizzle.data(), srcs[i].swizzle.size());
   }
   nir_def_init(&alu->instr, &alu->def, num_components, bit_size);
   nir_builder_instr_insert(b, &alu->instr);
   return &alu->def;
}
