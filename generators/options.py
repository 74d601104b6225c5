"""Compiler options, in combinations like those of real drivers.

Left out are those that let a pass change exact float results, and those that bring vendor opcodes.
"""

from typing import Final

from ..ir.flags import Mode
from .choices import Choices
from .profiles import Limits

_USUAL_LOWERINGS = (
    "lower_uadd_carry lower_usub_borrow lower_hadd lower_mul_32x16 lower_insert_byte "
    "lower_insert_word lower_scmp lower_fdph lower_fisnormal lower_flrp16 lower_flrp32 "
    "lower_flrp64 lower_fmod lower_fdiv"
)
_FAMILIES = {
    "": 3,
    # Rich in bit-field and dot-product instructions.
    f"{_USUAL_LOWERINGS} lower_bitfield_extract lower_bitfield_insert has_bfe has_bfm "
    "has_bitfield_select has_bit_test has_find_msb_rev has_isub has_fsub has_shfr32 has_msad "
    "has_sdot_4x8 has_udot_4x8 has_sudot_4x8 has_dot_2x16 has_sdot_4x8_sat has_udot_4x8_sat "
    "has_mul24_relaxed has_ldexp has_fneo_fcmpu has_ford_funord has_atomic_isub "
    "has_atomic_load_store has_pack_32_4x8 lower_mul_2x32_64 lower_pack_64_2x32 "
    "lower_pack_32_2x16 lower_pack_64_4x16 support_8bit_alu support_16bit_alu": 3,
    # Rich in three-source instructions.
    f"{_USUAL_LOWERINGS} lower_bitfield_extract lower_bitfield_insert has_bfe has_bfm has_bfi "
    "has_uclz has_iadd3 has_rotate16 has_rotate32 has_icsel_eqz32 has_icsel_eqz16 has_ldexp "
    "lower_isign lower_ufind_msb lower_hadd64 avoid_ternary_with_two_constants "
    "support_16bit_alu has_fcanonicalize lower_fminmax_signed_zero": 3,
    # A small core, which lowers most things.
    f"{_USUAL_LOWERINGS} lower_bitfield_extract lower_bitfield_extract8 lower_bitfield_extract16 "
    "lower_bitfield_insert lower_bitfield_reverse lower_bit_count lower_ifind_msb lower_find_lsb "
    "lower_mul_high lower_mul_2x32_64 lower_isign lower_iabs lower_umax lower_umin "
    "lower_extract_byte lower_extract_word lower_uadd_sat lower_usub_sat lower_iadd_sat "
    "lower_hadd64 lower_fsat lower_ffract lower_fpow has_isub has_umul24 has_imad32 "
    "fdot_replicates lower_pack_64_2x32 lower_pack_64_4x16 lower_pack_32_2x16 "
    "lower_pack_half_2x16 lower_unpack_half_2x16": 3,
}
_EXTRAS = (
    "has_imul24 has_umad24 has_umul_16x16 has_rotate8 has_sudot_4x8_sat has_fmulz has_f2i_sat "
    "has_f2u_sat has_f2i32_rtne has_pack_half_2x16_rtz has_fused_comp_and_csel has_cs_global_id "
    "avoid_ternary_with_fabs optimize_sample_mask_in lower_mul_high16"
)
"""These go with any family."""
_INT64_LOWERINGS = 28
DRAWN_OPTIONS: Final = frozenset(" ".join([*_FAMILIES, _EXTRAS]).split())


EXACTNESS_OPTIONS: Final = frozenset(
    f"{kind}_ffma{bits}" for kind in ("lower", "fuse") for bits in (16, 32, 64)
) | {"lower_doubles_options"}
"""Those of real drivers that let a pass change exact float results."""


def draw_options(choices: Choices, limits: Limits) -> dict[str, int]:
    if limits.recorded_options:
        needed = {name: 1 for name in limits.options if limits.knows(name)}
        return needed | dict(limits.recorded_options)
    options = dict.fromkeys(choices.weighted(_FAMILIES).split(), 1)
    if options and choices.chance(0.5):
        options |= {name: choices.choose(2) for name in _EXTRAS.split()}
    options |= dict.fromkeys(limits.options, 1)
    if options:
        every = (1 << _INT64_LOWERINGS) - 1
        options["lower_int64_options"] = choices.pick(
            (every, every, choices.bits(_INT64_LOWERINGS), 0)
        )
    options["max_unroll_iterations"] = choices.pick((32, 32, 3))
    options["force_indirect_unrolling"] = Mode.TEMPS * choices.chance(0.25)
    options["max_unroll_iterations_aggressive"] = 64 * choices.chance(0.15)
    return {name: value for name, value in options.items() if value and limits.knows(name)}
