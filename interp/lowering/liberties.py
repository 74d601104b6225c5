"""Makes a shader do the worst that its float flags allow, so that a missing flag shows."""

from ...ir.builder import Builder
from ...ir.clone import clone
from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Instr, Shader, Tex, blocks
from ...ir.opcodes import AluOp
from ..alu.ieee import float_bits, infinity_bits

STAND_IN = 3
"""What an Inf or a NaN becomes."""


def can_take_liberties(shader: Shader) -> bool:
    """A real sampler ignores the sign of a zero coordinate, and our hash of it does not."""
    return not any(isinstance(i, Tex) and i.params.uses_sampler for i in shader.instructions())


def with_liberties_taken(shader: Shader) -> Shader:
    """A zero that is not preserved changes its sign, and such an Inf or NaN becomes a number."""
    shader = clone(shader)
    for block in (block for function in shader.functions for block in blocks(function.body)):
        builder = Builder.detached()
        for instr in block.instrs:
            if isinstance(instr, Alu) and instr.op.float_flags & ~instr.flags & AluFlag.PRESERVE:
                _add_spoilt(builder, instr)
            else:
                builder.add(instr)
        block.instrs[:] = builder.block.instrs
    return shader


def spoilt_in_operands(op: AluOp, missing: int) -> int:
    """A zero that changed its sign twice would come out as it was."""
    return missing & ~(AluFlag.PRESERVE_SIGNED_ZERO * (op.output.kind == "f"))


def _add_spoilt(builder: Builder, alu: Alu) -> None:
    """`alu` becomes a move of the spoilt result, so that its uses need no change."""
    missing = alu.op.float_flags & ~alu.flags
    is_float = alu.op.output.kind == "f"
    of_operands = spoilt_in_operands(alu.op, missing)
    srcs = [
        _spoilt(builder, src, of_operands) if operand.kind == "f" else src
        for src, operand in zip(alu.srcs, alu.op.inputs, strict=True)
    ]
    builder.add(result := Alu(alu.bits, alu.width, srcs, alu.op, alu.swizzles, alu.flags))
    value = _spoilt(builder, result, missing) if is_float else result
    move = Builder.detached().alu("mov", value)
    alu.op, alu.srcs, alu.swizzles, alu.flags = move.op, move.srcs, move.swizzles, 0
    builder.add(alu)


def _spoilt(builder: Builder, value: Instr, missing: int) -> Instr:
    bits = value.bits
    sign, infinity = 1 << bits - 1, infinity_bits(bits)
    size = builder.alu("iand", value, builder.const(bits, sign - 1))
    flipped = builder.alu("ixor", value, builder.const(bits, sign))
    number = builder.const(bits, float_bits(STAND_IN, bits))
    for flag, relation, edge, instead in (
        (AluFlag.PRESERVE_SIGNED_ZERO, "ieq", 0, flipped),
        (AluFlag.PRESERVE_INF, "ieq", infinity, number),
        (AluFlag.PRESERVE_NAN, "ult", infinity, number),
    ):
        if missing & flag:
            applies = builder.alu(relation, builder.const(bits, edge), size)
            value = builder.alu("bcsel", applies, instead, value)
    return value
