#include <vector>

nir_phi_instr *
new_phi(nir_builder *b, unsigned num_components, unsigned bit_size)
{
   nir_phi_instr *phi = nir_phi_instr_create(b->shader);
   nir_def_init(&phi->instr, &phi->def, num_components, bit_size);
   return phi;
}

/* Phis go in last, as building control flow edits their sources. Blocks go by position. */
void
insert_phi(nir_builder *b, nir_phi_instr *phi, unsigned position,
           std::vector<std::pair<unsigned, nir_def *>> srcs)
{
   std::vector<nir_block *> blocks;
   nir_foreach_block_unstructured(block, b->impl)
      blocks.push_back(block);
   for (auto [predecessor, def] : srcs)
      nir_phi_instr_add_src(phi, blocks[predecessor], def);
   nir_instr_insert(nir_before_block(blocks[position]), &phi->instr);
}
