"""Intrinsics whose meaning follows from others, and that lowerings trade for those."""

from typing import Final

from ...ir.builder import Builder
from ...ir.nodes import Instr, Intrinsic, Shader
from .conversions import CONVERSION, expand_conversion
from .graphics.code import Code
from .rewriting import rewrite
from .vendors.accesses import ACCESSES

_OF_A_DISPATCH = ("load_workgroup_index", "load_global_size")
DERIVED: Final = (*_OF_A_DISPATCH, "load_ubo_vec4", CONVERSION)


def _of_a_dispatch(builder: Builder, instr: Intrinsic) -> Instr:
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


def lower_derived(shader: Shader) -> None:
    def expand(builder: Builder, instr: Instr) -> Instr | None:
        if not isinstance(instr, Intrinsic) or (name := instr.op.name) not in DERIVED:
            return None
        if name == CONVERSION:
            return expand_conversion(Code(builder), instr, shader.float_controls)
        return (
            ACCESSES[name](Code(builder), instr)
            if name in ACCESSES
            else _of_a_dispatch(builder, instr)
        )

    if any(instr.op.name in DERIVED for instr in shader.every(Intrinsic)):
        rewrite(shader, expand, (Intrinsic,))
