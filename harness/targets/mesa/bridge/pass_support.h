/* What the calls in the pass catalogue may use besides Mesa's own headers. */
#pragma once

#include "nir.h"
#include "nir_builder.h"
#if __has_include("spirv/nir_spirv.h")
#include "spirv/nir_spirv.h"
#endif

/* Many passes returned nothing before they learnt to report progress. */
#define PROGRESS_OF(call)                                                       \
   __builtin_choose_expr(__builtin_types_compatible_p(__typeof__(call), void), \
                         ((call), 2), (call))

static inline uint8_t
width_from_data(const nir_instr *instr, const void *width)
{
   return *(const uint32_t *)width;
}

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

/* Like a driver that takes any alignment and wide vectors, and lets a load span a small hole. */
static inline bool
fits_a_wide_access(unsigned align_mul, unsigned align_offset, unsigned bit_size,
                   unsigned num_components, int64_t hole_size, nir_intrinsic_instr *low,
                   nir_intrinsic_instr *high, void *data)
{
   return hole_size <= 4 && nir_num_components_valid(num_components) &&
          num_components * bit_size <= 512;
}

static inline unsigned
next_power_of_two(unsigned count)
{
   return util_next_power_of_two(count);
}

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
      case nir_intrinsic_read_first_invocation: case nir_intrinsic_read_invocation:
      case nir_intrinsic_shuffle: case nir_intrinsic_shuffle_xor: case nir_intrinsic_vote_ieq:
      case nir_intrinsic_shuffle_up: case nir_intrinsic_shuffle_down:
#if HAVE_PAIRED_SHUFFLES
      case nir_intrinsic_shuffle_up_intel: case nir_intrinsic_shuffle_down_intel:
#endif
      case nir_intrinsic_reduce: case nir_intrinsic_inclusive_scan: case nir_intrinsic_exclusive_scan:
         bits = intrinsic->src[0].ssa->bit_size;
      default:
         break;
      }
   }
   if (instr->type == nir_instr_type_alu) {
      const nir_alu_instr *alu = nir_instr_as_alu(instr);
      switch (alu->op) {
      case nir_op_iadd: case nir_op_isub: case nir_op_imul: case nir_op_ineg: case nir_op_iabs:
      case nir_op_isign: case nir_op_imin: case nir_op_imax: case nir_op_umin: case nir_op_umax:
      case nir_op_ishl: case nir_op_ishr: case nir_op_ushr: case nir_op_bitz: case nir_op_bitnz:
      case nir_op_idiv: case nir_op_udiv: case nir_op_imod: case nir_op_irem: case nir_op_umod:
      case nir_op_imul_high: case nir_op_umul_high: case nir_op_uadd_carry:
      case nir_op_iadd_sat: case nir_op_isub_sat: case nir_op_uadd_sat: case nir_op_usub_sat:
      case nir_op_ieq: case nir_op_ine: case nir_op_ilt: case nir_op_ige: case nir_op_ult:
      case nir_op_uge: case nir_op_bit_count: case nir_op_find_lsb:
         bits = alu->src[0].src.ssa->bit_size;
      default:
         break;
      }
   }
   return bits > 1 && bits < wanted ? wanted : 0;
}

/* Variables get their places first. Global memory has its layout already. */
static inline bool
lower_derefs_to_addresses(nir_shader *shader, nir_variable_mode modes)
{
   nir_variable_mode windows = modes & ~nir_var_mem_global;
   bool progress = false;
   if (windows) {
      progress |= nir_lower_vars_to_explicit_types(shader, windows, glsl_get_natural_size_align_bytes);
      progress |= nir_lower_explicit_io(shader, windows, nir_address_format_32bit_offset);
   }
   return nir_lower_explicit_io(shader, modes & ~windows, nir_address_format_64bit_global) | progress;
}
