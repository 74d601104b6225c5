"""Writes a reduced case as SPIR-V, with what SPIR-V lacks spelt as an application would."""

import re
from collections.abc import Callable
from dataclasses import replace

from ...generators.spirv.drawing import say_only_what_spirv_can
from ...generators.spirv.writer import write_spirv
from ...interp.lowering.graphics.code import Code
from ...interp.lowering.rewriting import rewrite
from ...ir.builder import Builder
from ...ir.clone import clone
from ...ir.flags import AluFlag, Mode
from ...ir.nodes import Alu, Const, Deref, Instr, Shader, Variable
from ...ir.types import Field, Struct

_FIRST_FREE_BINDING = 12
_PART = re.compile(r"(extract|insert)_([iu])(8|16)")
_HALF = re.compile(r"unpack_(64_2x32|32_2x16)_split_([xy])")
_FORMULAS: dict[str, Callable[..., Instr]] = {
    "iadd3": lambda code, a, b, c: code("iadd", code("iadd", a, b), c),
    "imad": lambda code, a, b, c: code("iadd", code("imul", a, b), c),
    "f2f16_rtne": lambda code, a: code("f2f16", a),
    "amul": lambda code, a, b: code("imul", a, b),
    "ubfe": lambda code, *srcs: code("ubitfield_extract", *srcs),
    "ibfe": lambda code, *srcs: code("ibitfield_extract", *srcs),
    "usub_sat": lambda code, a, b: code("isub", code("umax", a, b), b),
    "uadd_sat": lambda code, a, b: code("iadd", code("umin", a, code("inot", b)), b),
    "pack_64_2x32_split": lambda code, a, b: code("pack_64_2x32", code.vector(a, b)),
    "pack_32_2x16_split": lambda code, a, b: code("pack_32_2x16", code.vector(a, b)),
}
"""They need not be exact: what Mesa makes of the module is judged by itself."""


def _part(code: Code, found: re.Match[str], value: Instr, place: int) -> Instr:
    size = int(found[3])
    if found[1] == "insert":
        return code("ishl", code("iand", value, (1 << size) - 1), place * size)
    if found[2] == "u":
        return code("iand", code("ushr", value, place * size), (1 << size) - 1)
    above = (value.bits - (place + 1) * size) % value.bits
    return code("ishr", code("ishl", value, above), value.bits - size)


def _respelt(builder: Builder, alu: Instr) -> Instr | None:
    assert isinstance(alu, Alu)
    name, code = alu.op.name, Code(builder, alu.flags)
    part, half = _PART.fullmatch(name), _HALF.fullmatch(name)
    if alu.width > 1 or not (part or half or name in _FORMULAS):
        return None
    srcs = [code.parts(src, *lanes) for src, lanes in zip(alu.srcs, alu.swizzles, strict=True)]
    if half:
        return code.parts(code(f"unpack_{half[1]}", *srcs), "xy".index(half[2]))
    if not part:
        return _FORMULAS[name](code, *srcs)
    if isinstance(place := alu.srcs[1], Const):
        return _part(code, part, srcs[0], place.values[alu.swizzles[1][0]] % 8)
    return None


def _put_into_blocks(stage: Shader) -> None:
    """What a pointer reaches becomes a buffer, and each buffer's variable a block."""
    blocks: dict[object, Variable] = {}

    def member(builder: Builder, root: Instr) -> Instr | None:
        assert isinstance(root, Deref)
        var, is_block = root.var, isinstance(root.type, Struct) and root.type.interface
        is_pointer = root.kind == "cast" and not isinstance(root.srcs[0], Deref)
        is_bare = var and var.mode & (Mode.SSBO | Mode.UBO) and not is_block
        if not is_bare and not (is_pointer and root.modes == Mode.GLOBAL):
            return None
        if (key := var or (root.srcs[0], root.type)) not in blocks:
            block = Struct(f"Block{len(blocks)}", (Field("all", root.type, 0),), True)
            fresh = Variable("", Mode.SSBO, block, binding=_FIRST_FREE_BINDING + len(blocks))
            blocks[key] = replace(var, type=block) if var else fresh
        return builder.deref_struct(builder.deref_var(blocks[key]), 0)

    rewrite(stage, member, (Deref,))
    stage.variables = [var for var in stage.variables if var not in blocks] + [*blocks.values()]


def as_assembly(shader: Shader) -> dict[str, str]:
    """By stage. Raises `NotExpressibleError`."""
    preserves = any(alu.flags & AluFlag.PRESERVE for alu in shader.every(Alu))
    stages = clone(shader).stages
    for stage in stages:
        rewrite(stage, _respelt, (Alu,))
        _put_into_blocks(stage)
        say_only_what_spirv_can(stage, preserves)
    return {stage.stage: write_spirv(stage) for stage in stages}
