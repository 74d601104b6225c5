#if HAVE_ATOMIC_ACCESS
#define ACCESS_IN_ONE_PIECE ACCESS_ATOMIC
#else
#define ACCESS_IN_ONE_PIECE 0
#endif

/* Like a device's limits on a load or a store. The styles are explained in passes/memory.py. */
static inline nir_mem_access_size_align
legal_access(nir_intrinsic_op op, uint8_t bytes, uint8_t bit_size, uint32_t align_mul,
             uint32_t align_offset, bool offset_is_const, enum gl_access_qualifier access,
             const void *data)
{
   unsigned style = *(const uint32_t *)data, align = nir_combined_align(align_mul, align_offset);
   bool is_load = nir_intrinsic_infos[op].has_dest;
   unsigned size = MIN3(1u << util_logbase2(bytes), align, 4), count = MIN2(bytes / size, 4);
   /* Only what the shader itself lays out is sure to end at a whole word. */
   bool stores_words = style == 6 && op == nir_intrinsic_store_shared;
   if (access & ACCESS_IN_ONE_PIECE) {
      size = bit_size / 8;
      count = bytes / size;
   } else if (style == 1) {
      size = MIN2(1u << util_logbase2(bytes), MIN2(align, bit_size / 8u));
      count = 1;
   } else if (style == 2) {
      size = MIN3(1u << util_logbase2(bytes), align, 8);
      count = MIN2(bytes / size, 2);
   } else if (style >= 3 && (is_load || stores_words) && !(access & ACCESS_VOLATILE)) {
      bool is_whole = align >= 4 && bytes >= 4;
      size = 4;
      count = is_load    ? MIN2(DIV_ROUND_UP(bytes + 4 - MIN2(align, 4), 4), 4)
              : is_whole ? MIN2(bytes / 4, 4)
                         : 1;
   }
   nir_mem_access_size_align legal = { (uint8_t)count, (uint8_t)(8 * size), (uint16_t)size,
                                       nir_mem_access_shift_method_scalar };
   if (style == 4)
      legal.shift = nir_mem_access_shift_method_shift64;
   if (style == 5)
      legal.shift = nir_mem_access_shift_method_bytealign_amd;
   return legal;
}
