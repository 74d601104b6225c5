/* nir_undef would put it at the top of the function. */
nir_def *
undef_here(nir_builder *b, unsigned num_components, unsigned bit_size)
{
   nir_undef_instr *undef = nir_undef_instr_create(b->shader, num_components, bit_size);
   nir_builder_instr_insert(b, &undef->instr);
   return &undef->def;
}
