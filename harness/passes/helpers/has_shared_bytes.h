static inline bool
has_shared_bytes(const nir_shader *shader, unsigned count)
{
   return shader->info.shared_size >= count;
}
