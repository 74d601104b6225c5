/* Like a driver whose integer arithmetic starts at `*smallest` bits. */
static inline unsigned
widen_small_integers(const nir_instr *instr, void *smallest)
{
   unsigned wanted = *(const uint32_t *)smallest, bits = 0;
   if (instr->type == nir_instr_type_phi)
      bits = nir_instr_as_phi(instr)->def.bit_size;
   if (instr->type == nir_instr_type_intrinsic) {
      const nir_intrinsic_instr *intrinsic = nir_instr_as_intrinsic(instr);
      switch (intrinsic->intrinsic) {
      case nir_intrinsic_read_first_invocation:
      case nir_intrinsic_read_invocation:
      case nir_intrinsic_shuffle:
      case nir_intrinsic_shuffle_xor:
      case nir_intrinsic_vote_ieq:
      case nir_intrinsic_shuffle_up:
      case nir_intrinsic_shuffle_down:
#if HAVE_PAIRED_SHUFFLES
      case nir_intrinsic_shuffle_up_intel:
      case nir_intrinsic_shuffle_down_intel:
#endif
      case nir_intrinsic_reduce:
      case nir_intrinsic_inclusive_scan:
      case nir_intrinsic_exclusive_scan:
         bits = intrinsic->src[0].ssa->bit_size;
      default:
         break;
      }
   }
   if (instr->type == nir_instr_type_alu) {
      const nir_alu_instr *alu = nir_instr_as_alu(instr);
      switch (alu->op) {
      case nir_op_iadd:
      case nir_op_isub:
      case nir_op_imul:
      case nir_op_ineg:
      case nir_op_iabs:
      case nir_op_isign:
      case nir_op_imin:
      case nir_op_imax:
      case nir_op_umin:
      case nir_op_umax:
      case nir_op_ishl:
      case nir_op_ishr:
      case nir_op_ushr:
      case nir_op_bitz:
      case nir_op_bitnz:
      case nir_op_idiv:
      case nir_op_udiv:
      case nir_op_imod:
      case nir_op_irem:
      case nir_op_umod:
      case nir_op_imul_high:
      case nir_op_umul_high:
      case nir_op_uadd_carry:
      case nir_op_iadd_sat:
      case nir_op_isub_sat:
      case nir_op_uadd_sat:
      case nir_op_usub_sat:
      case nir_op_ieq:
      case nir_op_ine:
      case nir_op_ilt:
      case nir_op_ige:
      case nir_op_ult:
      case nir_op_uge:
      case nir_op_bit_count:
      case nir_op_find_lsb:
         bits = alu->src[0].src.ssa->bit_size;
      default:
         break;
      }
   }
   return bits > 1 && bits < wanted ? wanted : 0;
}
