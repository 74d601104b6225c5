#include <vector>

nir_def *
imm_vector(nir_builder *b, unsigned bit_size, std::vector<uint64_t> components)
{
   nir_const_value values[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < components.size(); i++)
      values[i] = nir_const_value_for_raw_uint(components[i], bit_size);
   return nir_build_imm(b, components.size(), bit_size, values);
}
