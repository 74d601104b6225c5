"""The signatures of NIR's ALU opcodes. Their meaning is in `nirfuzz.interp.alu`."""

import re
from dataclasses import dataclass
from typing import Final, NamedTuple

from .flags import AluFlag


class Operand(NamedTuple):
    """An operand or result.

    `kind` is `i`, `u`, `f` or `b`. A `bits` of 0 means the size that all such operands share,
    and a `width` of 0 means one component for each component of the result.
    """

    kind: str
    bits: int
    width: int


class Folder(NamedTuple):
    """The C with which a tree folds an opcode, after the preprocessor."""

    digest: str
    """Of all that the opcode's meaning depends on."""
    bodies: tuple[tuple[int, str], ...]
    """A function without parameters for each size, or one for all under the size 0."""
    helpers: tuple[tuple[str, str], ...]
    """The declarations that those may use, by name."""
    problem: str
    """Why it cannot be trusted as terms, if it cannot."""


@dataclass(frozen=True, eq=False, slots=True)
class AluOp:
    """The signature of an ALU opcode."""

    name: str
    output: Operand
    inputs: tuple[Operand, ...]
    commutative: bool
    """Whether the first two operands may swap."""
    float_flags: int
    """The float controls that have a meaning on this opcode."""
    sizes: tuple[int, ...]
    """The legal sizes of the unsized operands; `(0,)` when there are none."""
    sized_by: int | None
    """The first unsized operand."""
    folder: Folder | None = None
    """Set if its meaning is borrowed from a tree."""


class _Opcodes(dict[str, AluOp]):
    """Ours, by name. A lookup also finds borrowed ones, but a listing never does.

    So nothing that is drawn from a listing depends on which targets have been opened.
    """

    def __init__(self) -> None:
        self.borrowed: dict[str, AluOp] = {}

    def __missing__(self, name: str) -> AluOp:
        return self.borrowed[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.borrowed

    def get(self, name: str) -> AluOp | None:  # type: ignore[override]
        return super().get(name) or self.borrowed.get(name)


ALU_OPS: Final = _Opcodes()

AFTER_26_1: Final = ("fadd_rtne", "f2u32_rtne", "ffma_weak", "fmad", "fmadz")
"""Ours that no release has yet. They are generated only for a tree that has them."""

_VENDOR_SUFFIX = re.compile(
    r"_(agx|amd|dxil|etna|intel|ir3|lima|mali|mdg|nv|pan|pco|r600|v3d|vc4)$"
)


def is_vendor_opcode(name: str) -> bool:
    return _VENDOR_SUFFIX.search(name) is not None


def _operand(text: str) -> Operand:
    bits, _, width = text[1:].partition("x")
    return Operand(text[0], int(bits or 0), int(width or 0))


def _define(
    signature: str,
    names: str,
    commutative: str = "",
    flags: int | None = None,
    sizes: tuple[int, ...] = (),
) -> None:
    """Declare opcodes with a signature such as `f32x2 u32 -> b1`: kind, bits, `x` and width."""
    *inputs, output = (_operand(text) for text in signature.split() if text != "->")
    operands = [*inputs, output]
    if flags is None:
        flags = AluFlag.FLOAT if any(operand.kind == "f" for operand in operands) else 0
    unsized = {operand.kind for operand in operands if not operand.bits}
    if not unsized:
        sizes = (0,)
    elif "f" in unsized:
        sizes = (16, 32, 64)
    elif "b" in unsized:
        sizes = (1, 8, 16, 32)
    sizes = sizes or (1, 8, 16, 32, 64)
    sized_by = next((index for index, operand in enumerate(inputs) if not operand.bits), None)
    for group, swaps in ((names, False), (commutative, True)):
        for name in group.split():
            ALU_OPS[name] = AluOp(name, output, tuple(inputs), swaps, flags, sizes, sized_by)


_WIDTHS = (2, 3, 4, 5, 8, 16)
_INF_NAN = AluFlag.PRESERVE_INF | AluFlag.PRESERVE_NAN
_FROM_INT = AluFlag.FLOAT & ~AluFlag.PRESERVE_NAN
_TO_INT = _INF_NAN | AluFlag.EXACT


def _define_moves() -> None:
    _define("u -> u", "mov")
    for width in _WIDTHS:
        _define(f"{'ux1 ' * width} -> ux{width}", f"vec{width}")
    _define("b1 u u -> u", "bcsel")
    for bits in (8, 16, 32):
        _define(f"b{bits} u u -> u", f"b{bits}csel")
    _define("i i i -> i", "icsel_eqz")
    _define("i32 i32 i32 -> i32", "i32csel_gt i32csel_ge")
    _define("f32 f32 f32 -> f32", "fcsel fcsel_gt fcsel_ge", flags=AluFlag.PRESERVE)


def _define_integers() -> None:
    _define("i -> i", "ineg inot isign iabs")
    _define("u -> u", "bitfield_reverse udiv_aligned_4")
    _define(
        "i i -> i",
        "isub isub_sat idiv irem imod extract_i8 extract_i16",
        commutative="iadd iadd_sat imul imul_high ihadd irhadd imin imax amul",
    )
    _define(
        "u u -> u",
        "usub_sat uabs_usub udiv umod usub_borrow extract_u8 extract_u16 insert_u8 insert_u16",
        commutative="uadd_sat umul_high uadd_carry uhadd urhadd iand ior ixor umin umax",
    )
    _define("i i -> u", "uabs_isub")
    _define("i i i -> i", "", commutative="iadd3 imad")
    _define("i32 i32 -> i64", "", commutative="imul_2x32_64")
    _define("u32 u32 -> u64", "", commutative="umul_2x32_64")
    _define("i32 i32 -> i32", "imul_32x16", commutative="imul24 umul24 imul24_relaxed")
    _define("u32 u32 -> u32", "umul_32x16", commutative="umul_16x16 umul_low umul24_relaxed")
    _define("i32 i32 i32 -> i32", "imadsh_mix16")
    _define("u32 u32 u32 -> u32", "msad_4x8", commutative="umad24 umad24_relaxed")
    _define("u32x1 u32x2 u32x4 -> u32x4", "mqsad_4x8")
    _define("u32x1 u32x1 u32x1 -> u32x2", "uadd64_32")
    _define("u32x1 u32x1 u32x1 u32x1 -> u32x2", "umad64_32")
    _define(
        "u32 u32 i32 -> i32",
        "sudot_4x8_iadd sudot_4x8_iadd_sat",
        commutative="sdot_4x8_iadd sdot_4x8_iadd_sat sdot_2x16_iadd sdot_2x16_iadd_sat",
    )
    _define("u32 u32 u32 -> u32", "", commutative="udot_4x8_uadd udot_2x16_uadd udot_2x16_uadd_sat")
    _define("u32 u32 u32 -> i32", "", commutative="udot_4x8_uadd_sat")


def _define_bit_operations() -> None:
    _define("i u32 -> i", "ishl ishr")
    _define("u u32 -> u", "ushr urol uror")
    _define("u -> u32", "bit_count")
    _define("u -> i32", "ufind_msb ufind_msb_rev", sizes=(32, 64))
    _define("i -> i32", "find_lsb")
    _define("u32 -> u32", "uclz")
    _define("i32 -> i32", "ifind_msb ifind_msb_rev")
    _define("i32 i32 -> u32", "bfm")
    _define("u32 u32 u32 -> u32", "shfr bfi ubfe")
    _define("i32 u32 u32 -> i32", "ibfe")
    _define("u u u -> u", "bitfield_select")
    _define("u i32 i32 -> u", "ubitfield_extract")
    _define("i i32 i32 -> i", "ibitfield_extract")
    _define("u u i32 i32 -> u", "bitfield_insert")
    _define("u16 u16 -> u32", "interleave")


def _define_comparisons() -> None:
    for bits in (1, 8, 16, 32):
        n = "" if bits == 1 else str(bits)
        _define(
            f"f f -> b{bits}",
            f"flt{n} fge{n} fltu{n} fgeu{n}",
            commutative=f"feq{n} fneu{n} fequ{n} fneo{n} funord{n} ford{n}",
            flags=_INF_NAN,
        )
        _define(f"i i -> b{bits}", f"ilt{n} ige{n}", commutative=f"ieq{n} ine{n}")
        _define(f"u u -> b{bits}", f"ult{n} uge{n}")
        _define(f"u u32 -> b{bits}", f"bitz{n} bitnz{n}")
        for width in _WIDTHS:
            for kind, flags in (("f", _INF_NAN), ("i", 0)):
                _define(
                    f"{kind}x{width} {kind}x{width} -> b{bits}x1",
                    "",
                    commutative=f"b{n}all_{kind}equal{width} b{n}any_{kind}nequal{width}",
                    flags=flags,
                )
    for width in _WIDTHS:
        names = f"fall_equal{width} fany_nequal{width}"
        _define(f"f32x{width} f32x{width} -> f32x1", "", names, AluFlag.PRESERVE)
    _define("f f -> f", "slt sge", commutative="seq sne", flags=AluFlag.PRESERVE)
    _define("f -> b1", "fisnormal fisfinite")
    _define("f -> b32", "fisfinite32")


def _define_floats() -> None:
    _define(
        "f -> f",
        "fcanonicalize fneg fabs fsign fsat fsat_signed fclamp_pos ftrunc fceil ffloor ffract "
        "fround_even frexp_sig frcp frsq fsqrt fexp2 flog2 fsin fcos fsin_normalized_2_pi "
        "fcos_normalized_2_pi",
    )
    _define("f32 -> f32", "fquantize2f16")
    _define("f -> i32", "frexp_exp", flags=_TO_INT)
    _define("f i32 -> f", "ldexp")
    _define("f f -> f", "fsub fdiv fmod frem fpow", commutative="fadd fmul fadd_rtne")
    _define("f f -> f", "", commutative="fmin fmax", flags=AluFlag.PRESERVE)
    _define("f32 f32 -> f32", "", commutative="fmulz fmul_rtz")
    _define("f f f -> f", "flrp", commutative="ffma ffma_weak fmad")
    _define("f32 f32 f32 -> f32", "", commutative="ffmaz fmadz")
    for width in _WIDTHS:
        _define(f"fx{width} fx{width} -> fx1", "", commutative=f"fdot{width}")
        _define(f"fx{width} fx{width} -> f", "", commutative=f"fdot{width}_replicated")
    for width in (2, 3, 4):
        _define(f"fx{width} -> fx1", f"fsum{width}")
    _define("fx3 fx4 -> fx1", "fdph")
    _define("fx3 fx4 -> f", "fdph_replicated")
    _define("f16x2 f16x2 fx1 -> fx1", "", commutative="f16dot2_fadd")


def _define_small_floats() -> None:
    every = AluFlag.FLOAT
    _define("u16 -> f32", "bf2f")
    _define("f32 -> u16", "f2bf")
    _define("u16 u16 -> u16", "", "bfmul", every)
    _define("u16 u16 u16 -> u16", "", "bffma", every)
    for width in _WIDTHS:
        _define(f"u16x{width} u16x{width} -> u16x1", "", f"bfdot{width}", every)
    _define("i16x2 i16x2 i16x1 -> i16x1", "", "bfdot2_bfadd", every)
    _define("i16x2 i16x2 f32x1 -> f32x1", "", "bfdot2_fadd")
    _define("u8 -> f32", "e4m3fn2f e5m22f")
    _define("f32 -> u8", "f2e4m3fn f2e4m3fn_sat f2e4m3fn_satfn f2e5m2 f2e5m2_sat")
    _define(
        "u32x1 u32x1 f32x1 -> f32x1",
        "e4m3fn_e5m2_dot4_fadd",
        commutative="e4m3fn_dot4_fadd e5m2_dot4_fadd",
    )


def _define_conversions() -> None:
    for kind in "iu":
        for bits in (1, 8, 16, 32, 64):
            _define(f"{kind} -> {kind}{bits}", f"{kind}2{kind}{bits}")
            _define(f"f -> {kind}{bits}", f"f2{kind}{bits}", flags=AluFlag.EXACT)
        for bits in (8, 16, 32):
            _define(f"f -> {kind}{bits}", f"f2{kind}{bits}_sat", flags=_TO_INT)
        for bits in (16, 32, 64):
            _define(f"{kind} -> f{bits}", f"{kind}2f{bits}", flags=_FROM_INT)
        _define(f"f32 -> {kind}16", f"f2{kind}mp", flags=AluFlag.EXACT)
        _define(f"{kind}32 -> f16", f"{kind}2fmp", flags=_FROM_INT)
    for bits in (16, 32, 64):
        _define(f"f -> f{bits}", f"f2f{bits}")
        _define(f"b -> f{bits}", f"b2f{bits}", flags=AluFlag.PRESERVE_SIGNED_ZERO)
    for bits in (1, 8, 16, 32, 64):
        _define(f"b -> i{bits}", f"b2i{bits}")
    for bits in (1, 8, 16, 32):
        _define(f"b -> b{bits}", f"b2b{bits}")
    _define("f -> f16", "f2f16_rtne f2f16_rtz f2f16_ru f2f16_rd")
    _define("f32 -> f16", "f2fmp")
    _define("i32 -> i16", "i2imp")
    _define("f32 -> i32", "f2i32_rtne", flags=AluFlag.EXACT)
    _define("f32 -> u32", "f2u32_rtne", flags=AluFlag.EXACT)


def _define_packing() -> None:
    for whole, count, part in ((32, 4, 8), (32, 2, 16), (64, 2, 32), (64, 4, 16)):
        name = f"pack_{whole}_{count}x{part}"
        _define(f"u{part}x{count} -> u{whole}x1", name)
        _define(f"u{whole}x1 -> u{part}x{count}", f"un{name}")
        if count == 2:
            _define(f"u{part} u{part} -> u{whole}", f"{name}_split")
            _define(f"u{whole} -> u{part}", f"un{name}_split_x un{name}_split_y")
    _define("u8 u8 u8 u8 -> u32", "pack_32_4x8_split")
    _define("u32x2 -> u32x1", "pack_uint_2x16 pack_uvec2_to_uint")
    _define("i32x2 -> i32x1", "pack_sint_2x16")
    _define("u32x4 -> u32x1", "pack_uvec4_to_uint")
    _define("fx2 -> u32x1", "pack_snorm_2x16 pack_unorm_2x16", flags=_TO_INT)
    _define("f32x4 -> u32x1", "pack_snorm_4x8 pack_unorm_4x8", flags=_TO_INT)
    finite = AluFlag.PRESERVE_SIGNED_ZERO | AluFlag.EXACT
    _define("u32x1 -> f32x2", "unpack_snorm_2x16 unpack_unorm_2x16", flags=finite)
    _define("u32x1 -> f32x4", "unpack_snorm_4x8 unpack_unorm_4x8", flags=finite)
    _define("f32x2 -> u32x1", "pack_half_2x16")
    _define("f32x1 f32x1 -> u32x1", "pack_half_2x16_split pack_half_2x16_rtz_split")
    _define("u32x1 -> f32x2", "unpack_half_2x16")
    _define("u32 -> f32", "unpack_half_2x16_split_x unpack_half_2x16_split_y")


_define_moves()
_define_integers()
_define_bit_operations()
_define_comparisons()
_define_floats()
_define_small_floats()
_define_conversions()
_define_packing()
