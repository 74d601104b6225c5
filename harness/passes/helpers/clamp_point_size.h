static inline bool
clamp_point_size(nir_shader *shader, unsigned least, unsigned most)
{
   return nir_lower_point_size(shader, least, most);
}
