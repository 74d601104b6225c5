static inline bool
fix_clip_plane(nir_builder *b, nir_intrinsic_instr *load, void *data)
{
   if (load->intrinsic != nir_intrinsic_load_user_clip_plane)
      return false;
   float number = nir_intrinsic_ucp_id(load);
   b->cursor = nir_before_instr(&load->instr);
   nir_def_replace(&load->def, nir_imm_vec4(b, number + 1, -0.5f, number / 4, 2));
   return true;
}

/* Stands for the driver's state: each plane that a pass has asked for becomes a constant. */
static inline bool
fix_clip_planes(nir_shader *shader, bool progress)
{
   if (progress)
      nir_shader_intrinsics_pass(shader, fix_clip_plane, nir_metadata_control_flow, NULL);
   return progress;
}
