static inline void
assign_both_sides(nir_shader *shader)
{
   nir_assign_io_var_locations(shader, nir_var_shader_in);
   nir_assign_io_var_locations(shader, nir_var_shader_out);
}
