"""Gives a meaning to what an AMD shader has in its registers when it starts."""

from typing import Final

from ....ir.builder import Builder
from ....ir.nodes import Alu, Const, Instr, Intrinsic, Shader
from ....ir.stages import Stage
from ..graphics.code import Code
from ..rewriting import rewrite
from .indices import fixed_word, index
from .tracing import as_sum, origin

ARGUMENTS: Final = ("load_scalar_arg_amd", "load_vector_arg_amd")


def _is_widened(address: Instr, depth: int = 0) -> bool:
    """Whether it comes of a 32-bit pointer. Only the driver's own tables have one."""
    value, component = origin(address)
    if not isinstance(value, Alu) or depth > 8:
        return False
    if value.op.name == "iadd":
        return any(_is_widened(src, depth + 1) for src in value.srcs)
    places = {"pack_64_2x32_split": (1, component), "pack_64_2x32": (0, 1)}
    if value.op.name not in places:
        return False
    position, lane = places[value.op.name]
    return isinstance(origin(value.srcs[position], value.swizzles[position][lane])[0], Const)


def _from_a_table(code: Code, load: Intrinsic) -> Instr:
    """By the word, so that a pass may split, merge or shrink such loads."""
    start, size, parts = code("u2u32", load.source("offset")), load.bits // 8, []

    def word(offset: int) -> Instr:
        return fixed_word(code.builder, "tables", code("iand", code("iadd", start, offset), ~3))

    for offset in range(0, size * load.width, size):
        if load.bits == 64:
            parts.append(code("pack_64_2x32_split", word(offset), word(offset + 4)))
        elif load.bits == 32:
            parts.append(word(offset))
        else:
            shift = code("ishl", code("iadd", start, offset), 3)
            parts.append(code(f"u2u{load.bits}", code("ushr", word(offset), shift)))
    return code.vector(*parts)


def _argument(code: Code, load: Intrinsic, stage: Shader) -> Instr | None:
    """Passes rely on its bound. Invocations that all had one ID would race."""
    if not (bound := index(load, "arg_upper_bound_u32_amd")):
        return None
    axes = [axis for axis, size in enumerate(stage.workgroup_size) if size == bound + 1]
    if axes and (load.op.name, load.width, stage.stage) == (ARGUMENTS[1], 1, Stage.COMPUTE):
        place = code.builder.intrinsic("load_local_invocation_id")
        return code.parts(place, axes[index(load, "base") % len(axes)])
    code.builder.add(twin := Intrinsic(load.bits, load.width, [], load.op, {}))
    return code("umin", twin, bound)


def lower_arguments(stage: Shader) -> None:
    def expand(builder: Builder, instr: Instr) -> Instr | None:
        if not isinstance(instr, Intrinsic):
            return None
        if instr.op.name == "load_global":
            address = instr.source("offset")
            is_in_a_table = as_sum(address).argument is not None and _is_widened(address)
            return _from_a_table(Code(builder), instr) if is_in_a_table else None
        return _argument(Code(builder), instr, stage) if instr.op.name in ARGUMENTS else None

    rewrite(stage, expand, (Intrinsic,))
