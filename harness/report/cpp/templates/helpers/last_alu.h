nir_alu_instr *
last_alu(nir_builder *b)
{
   return nir_instr_as_alu(b->cursor.instr);
}
