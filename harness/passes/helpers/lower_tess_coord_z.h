static inline bool
lower_tess_coord_z(nir_shader *shader)
{
   return nir_lower_tess_coord_z(shader,
                                 shader->info.tess._primitive_mode == TESS_PRIMITIVE_TRIANGLES);
}
