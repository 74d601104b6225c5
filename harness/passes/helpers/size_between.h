/* Like a device that converts between 8 or 16 bits and 64 only by way of 32. */
static inline unsigned
size_between(const nir_instr *instr, void *data)
{
   const nir_alu_instr *alu = nir_instr_as_alu(instr);
   unsigned from = alu->src[0].src.ssa->bit_size, to = alu->def.bit_size;
   return MAX2(from, to) == 64 && MIN2(from, to) > 1 && MIN2(from, to) < 32 ? 32 : 0;
}
