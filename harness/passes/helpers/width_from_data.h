/* Gives every instruction one vector width. */
static inline uint8_t
width_from_data(const nir_instr *instr, const void *width)
{
   return *(const uint32_t *)width;
}
