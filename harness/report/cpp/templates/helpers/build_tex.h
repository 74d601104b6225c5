#include <vector>

nir_tex_instr *
build_tex(nir_builder *b, nir_texop op, unsigned num_components, unsigned bit_size,
          std::vector<std::pair<nir_tex_src_type, nir_def *>> srcs)
{
   nir_tex_instr *tex = nir_tex_instr_create(b->shader, srcs.size());
   tex->op = op;
   for (unsigned i = 0; i < srcs.size(); i++)
      tex->src[i] = nir_tex_src_for_ssa(srcs[i].first, srcs[i].second);
   nir_def_init(&tex->instr, &tex->def, num_components, bit_size);
   nir_builder_instr_insert(b, &tex->instr);
   return tex;
}
