#include <vector>

nir_intrinsic_instr *
build_intrinsic(nir_builder *b, nir_intrinsic_op op, std::vector<nir_def *> srcs,
                unsigned num_components = 0, unsigned bit_size = 0)
{
   const nir_intrinsic_info *info = &nir_intrinsic_infos[op];
   nir_intrinsic_instr *intrin = nir_intrinsic_instr_create(b->shader, op);
   if (info->has_dest) {
      nir_def_init(&intrin->instr, &intrin->def, num_components, bit_size);
      intrin->num_components = info->dest_components ? 0 : num_components;
   }
   for (unsigned i = 0; i < srcs.size(); i++) {
      intrin->src[i] = nir_src_for_ssa(srcs[i]);
      if (info->src_components[i] == 0)
         intrin->num_components = srcs[i]->num_components;
   }
   nir_builder_instr_insert(b, &intrin->instr);
   return intrin;
}
