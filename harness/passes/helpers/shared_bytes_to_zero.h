/* The whole chunks of shared memory, up to a limit. */
static inline unsigned
shared_bytes_to_zero(const nir_shader *shader, unsigned limit, unsigned chunk_size)
{
   return MIN2(shader->info.shared_size, limit) & -chunk_size;
}
