"""Rewrites a shader without the opcodes and intrinsics that a baseline lacks.

A failure that the baseline has on such a shader is an old one, though the source has a new opcode.
"""

from collections.abc import Iterator
from functools import partial, reduce

from ...interp.lowering.rewriting import rewrite, vector
from ...ir.builder import Builder
from ...ir.clone import clone
from ...ir.nodes import Alu, Instr, Intrinsic, Shader
from ...ir.opcodes import AluOp
from ..model.target import Target


def _is_new(target: Target, baseline: Target, instr: Instr) -> bool:
    """Or has changed its meaning."""
    if isinstance(instr, Alu) and baseline.opcodes:
        record = baseline.opcodes.get(instr.op.name)
        return record is None or record.op is not instr.op
    if isinstance(instr, Intrinsic) and instr.op.index_text is not None:
        return baseline.intrinsics.get(instr.op.name) != target.intrinsics.get(instr.op.name)
    return False


def has_new(shader: Shader, target: Target, baseline: Target) -> bool:
    return any(_is_new(target, baseline, instr) for instr in shader.instructions())


def _mixed(builder: Builder, instr: Instr) -> Instr:
    """A value of its shape that keeps its operands in use."""
    lanes = []
    for lane in range(instr.width):
        words: list[Instr] = [builder.const(32, 1)]
        for src in instr.srcs:
            part = builder.swizzle(src, lane % src.width)
            words.append(builder.alu("b2i32" if src.bits == 1 else "u2u32", part))
        word = reduce(partial(builder.alu, "ixor"), words)
        is_truth = instr.bits == 1
        lanes.append(
            builder.alu("ilt", word, words[0])
            if is_truth
            else builder.alu(f"u2u{instr.bits}", word)
        )
    return vector(builder, lanes)


def _constant(value: int, builder: Builder, instr: Instr) -> Instr:
    return builder.const(instr.bits, *[value] * instr.width)


def _look_alikes(op: AluOp, baseline: Target) -> list[AluOp]:
    def shape(each: AluOp) -> object:
        return (
            [part[1:] for part in (*each.inputs, each.output)],
            each.commutative,
            each.float_flags,
        )

    olds = (record.op for record in baseline.opcodes.values() if record.op)
    alike = (old for old in olds if shape(old) == shape(op) and {*op.sizes} <= {*old.sizes})
    return [old for old in alike if not old.folder and old.name != op.name]


def stand_ins(shader: Shader, target: Target, baseline: Target) -> Iterator[Shader]:
    """First with an old opcode in each new one's very place, as some failures go by position."""
    for choice in (0, -1):
        for instr in (plain := clone(shader)).instructions():
            if isinstance(instr, Alu) and _is_new(target, baseline, instr):
                instr.op = (_look_alikes(instr.op, baseline) or [instr.op])[choice]
        if not has_new(plain, target, baseline):
            yield plain
    for make in (_mixed, partial(_constant, 0), partial(_constant, -1)):

        def expand(builder: Builder, instr: Instr) -> Instr | None:
            if not _is_new(target, baseline, instr):
                return None
            return make(builder, instr) if instr.width else instr  # noqa: B023

        rewrite(plain := clone(shader), expand)
        yield plain
