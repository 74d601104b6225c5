"""Writes ALU instructions."""

import re
from typing import Final

from ...interp.alu.ieee import float_bits
from ...ir.flags import AluFlag
from ...ir.nodes import Alu
from .assembly import NotExpressibleError
from .values import Values


def _table(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


_CORE = _table("""
    iadd=IAdd isub=ISub imul=IMul ineg=SNegate udiv=UDiv idiv=SDiv umod=UMod irem=SRem imod=SMod
    iand=BitwiseAnd ior=BitwiseOr ixor=BitwiseXor inot=Not bcsel=Select
    ieq=IEqual ine=INotEqual ilt=SLessThan ige=SGreaterThanEqual ult=ULessThan uge=UGreaterThanEqual
    ishl=ShiftLeftLogical ishr=ShiftRightArithmetic ushr=ShiftRightLogical
    bit_count=BitCount bitfield_reverse=BitReverse bitfield_insert=BitFieldInsert
    ubitfield_extract=BitFieldUExtract ibitfield_extract=BitFieldSExtract
    fadd=FAdd fsub=FSub fmul=FMul fdiv=FDiv fneg=FNegate fmod=FMod frem=FRem
    fdot2=Dot fdot3=Dot fdot4=Dot fquantize2f16=QuantizeToF16
    flt=FOrdLessThan fge=FOrdGreaterThanEqual feq=FOrdEqual fneu=FUnordNotEqual
    fltu=FUnordLessThan fgeu=FUnordGreaterThanEqual fequ=FUnordEqual fneo=FOrdNotEqual
    pack_64_2x32=Bitcast unpack_64_2x32=Bitcast pack_32_2x16=Bitcast unpack_32_2x16=Bitcast
    pack_32_4x8=Bitcast unpack_32_4x8=Bitcast pack_64_4x16=Bitcast unpack_64_4x16=Bitcast
""")
_EXTENDED = _table("""
    iabs=SAbs isign=SSign imin=SMin imax=SMax umin=UMin umax=UMax
    find_lsb=FindILsb ufind_msb=FindUMsb ifind_msb=FindSMsb
    fabs=FAbs fsign=FSign ffloor=Floor fceil=Ceil ftrunc=Trunc ffract=Fract fround_even=RoundEven
    fmin=NMin fmax=NMax ffma=Fma flrp=FMix fsqrt=Sqrt frsq=InverseSqrt
    fexp2=Exp2 flog2=Log2 fpow=Pow fsin=Sin fcos=Cos
    pack_snorm_4x8=PackSnorm4x8 pack_unorm_4x8=PackUnorm4x8 pack_half_2x16=PackHalf2x16
    pack_snorm_2x16=PackSnorm2x16 pack_unorm_2x16=PackUnorm2x16
    unpack_snorm_4x8=UnpackSnorm4x8 unpack_unorm_4x8=UnpackUnorm4x8 unpack_half_2x16=UnpackHalf2x16
    unpack_snorm_2x16=UnpackSnorm2x16 unpack_unorm_2x16=UnpackUnorm2x16
""")
_OF_BOOLEANS = _table("""
    iand=LogicalAnd ior=LogicalOr ixor=LogicalNotEqual inot=LogicalNot ieq=LogicalEqual
    ine=LogicalNotEqual bcsel=Select
""")
_SECOND_RESULTS = _table(
    "umul_high=UMulExtended imul_high=SMulExtended uadd_carry=IAddCarry usub_borrow=ISubBorrow"
)
_CONVERSIONS = _table("""
    i2i=SConvert u2u=UConvert f2f=FConvert i2f=ConvertSToF u2f=ConvertUToF f2i=ConvertFToS
    f2u=ConvertFToU b2i=Select b2f=Select
""")
_CONVERSION = re.compile(rf"({'|'.join(_CONVERSIONS)})(8|16|32|64)")
_ORDER = re.compile(r"(\w+)(Less|Greater)(Than\w*)")
_MOVES = ("mov", "vec2", "vec3", "vec4")
_ONLY_OF_WORDS = re.compile(r"bit_count|bitfield|find_|fquantize|^pack_([su]norm|half)")
"""Vulkan has these at 32 bits alone."""
_NOT_OF_DOUBLES = ("fexp2", "flog2", "fpow", "fsin", "fcos")
_WRAPS = {AluFlag.NO_SIGNED_WRAP: "NoSignedWrap", AluFlag.NO_UNSIGNED_WRAP: "NoUnsignedWrap"}

OPCODES: Final = frozenset((*_CORE, *_EXTENDED, *_SECOND_RESULTS, *_MOVES, "fsat", "frcp"))


def has_opcode(name: str) -> bool:
    return name in OPCODES or bool(_CONVERSION.fullmatch(name))


def write_alu(values: Values, alu: Alu) -> None:
    name, bits = alu.op.name, alu.srcs[-1].bits
    if name in _MOVES:
        parts = [values.parts(*pair) for pair in zip(alu.srcs, alu.swizzles, strict=True)]
        values.gather(alu, parts)
        return
    is_odd = alu.srcs[0].bits != 32 and _ONLY_OF_WORDS.search(name)
    if not has_opcode(name) or is_odd or (bits == 64 and name in _NOT_OF_DOUBLES):
        raise NotExpressibleError(f"{name} of {alu.srcs[0].bits} bits")
    result = _result(values, alu)
    if alu.flags & AluFlag.EXACT and not _CONVERSION.fullmatch(name):
        values.assembly.decorate(result, "NoContraction")
    values.assembly.decorate(result, *(text for flag, text in _WRAPS.items() if alu.flags & flag))
    values.define(alu, result, alu.op.output.kind)


def _operands(values: Values, alu: Alu) -> list[str]:
    operands = []
    for src, swizzle, operand in zip(alu.srcs, alu.swizzles, alu.op.inputs, strict=True):
        if "bitfield_" in alu.op.name and operand.bits:
            if len(set(swizzle)) > 1:
                raise NotExpressibleError("a bit field that differs between components")
            swizzle = swizzle[:1]
        operands.append(values.parts(src, swizzle, operand.kind))
    return operands


def _result(values: Values, alu: Alu) -> str:
    assembly, name, operands = values.assembly, alu.op.name, _operands(values, alu)
    type_ = values.type_of(alu, kind := alu.op.output.kind)

    def splat(number: int) -> str:
        bits = float_bits(number, alu.bits) if kind == "f" else number
        whole = assembly.constant(alu.bits, [bits] * alu.width)
        return values.as_kind(whole, kind, alu.bits, alu.width)

    if conversion := _CONVERSION.fullmatch(name):
        if name.startswith("b"):
            return assembly.compute("Select", type_, *operands, splat(1), splat(0))
        if alu.srcs[0].bits == 1:
            raise NotExpressibleError(f"{name} of a boolean")
        is_no_change = alu.bits == alu.srcs[0].bits and name[0] == name[2]
        op = "CopyObject" if is_no_change else _CONVERSIONS[conversion[1]]
        return assembly.compute(op, type_, *operands)
    if alu.operand_bits == 1:
        if name not in _OF_BOOLEANS:
            raise NotExpressibleError(f"{name} of booleans")
        return assembly.compute(_OF_BOOLEANS[name], type_, *operands)
    if name in _SECOND_RESULTS:
        pair = assembly.declare(f"OpTypeStruct {type_} {type_}", ("pair", type_))
        both = assembly.compute(_SECOND_RESULTS[name], pair, *operands)
        return assembly.compute("CompositeExtract", type_, both, 1)
    if name == "fsat":
        return assembly.extended("NClamp", type_, *operands, splat(0), splat(1))
    if name == "frcp":
        return assembly.compute("FDiv", type_, splat(1), *operands)
    if name in ("ishl", "ishr", "ushr"):
        # NIR takes the count's low bits, and SPIR-V leaves a large one undefined.
        mask = assembly.constant(32, [alu.bits - 1] * alu.width)
        counts = assembly.numeric("u", 32, alu.width)
        operands[1] = assembly.compute("BitwiseAnd", counts, operands[1], mask)
    if name in _EXTENDED:
        return assembly.extended(_EXTENDED[name], type_, *operands)
    # SPIR-V has both orders of a comparison. The choice is by something that a reduction can keep.
    if isinstance(alu.srcs[0], Alu) and (found := _ORDER.fullmatch(_CORE[name])):
        mirrored = {"Less": "Greater", "Greater": "Less"}[found[2]]
        return assembly.compute(found[1] + mirrored + found[3], type_, *reversed(operands))
    return assembly.compute(_CORE[name], type_, *operands)
