/* Like a driver that takes any alignment and wide vectors, and lets a load span a small hole. */
static inline bool
fits_a_wide_access(unsigned align_mul, unsigned align_offset, unsigned bit_size,
                   unsigned num_components, int64_t hole_size, nir_intrinsic_instr *low,
                   nir_intrinsic_instr *high, void *data)
{
   return hole_size <= 4 && nir_num_components_valid(num_components) &&
          num_components * bit_size <= 512;
}
