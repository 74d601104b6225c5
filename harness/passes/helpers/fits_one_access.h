/* Like a driver whose accesses are whole vectors of up to 16 bytes, with no holes. */
static inline bool
fits_one_access(unsigned align_mul, unsigned align_offset, unsigned bit_size,
                unsigned num_components, int64_t hole_size, nir_intrinsic_instr *low,
                nir_intrinsic_instr *high, void *data)
{
   unsigned align = align_offset ? align_offset & -align_offset : align_mul;
   return hole_size <= 0 && num_components <= 4 && num_components * bit_size <= 128 &&
          align >= bit_size / 8;
}
