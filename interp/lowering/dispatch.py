"""System values of a dispatch that follow from others, and that lowerings trade for those."""

from typing import Final

from ...ir.builder import Builder
from ...ir.nodes import Instr, Intrinsic, Shader
from .graphics.code import Code
from .rewriting import rewrite

DERIVED: Final = ("load_workgroup_index", "load_global_size")


def _expand(builder: Builder, instr: Instr) -> Instr | None:
    if not isinstance(instr, Intrinsic) or instr.op.name not in DERIVED:
        return None
    code, counts = Code(builder), builder.intrinsic("load_num_workgroups")
    if instr.op.name == "load_global_size":
        value = code("imul", counts, builder.intrinsic("load_workgroup_size"))
    else:
        place = builder.intrinsic("load_workgroup_id")
        value = code.parts(place, 2)
        for axis in (1, 0):
            value = code(
                "iadd", code("imul", value, code.parts(counts, axis)), code.parts(place, axis)
            )
    return value if instr.bits == 32 else code(f"u2u{instr.bits}", value)


def lower_dispatch(shader: Shader) -> None:
    if any(instr.op.name in DERIVED for instr in shader.every(Intrinsic)):
        rewrite(shader, _expand)
