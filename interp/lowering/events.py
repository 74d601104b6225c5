"""Rewrites the intrinsics that a tree declares and that cannot be reordered.

An event uses its own identity and then its operands, so both sides must show the same events in the
same order. A result is a function of the operands, and of how many events came before. An intrinsic
that may be dropped when it is unused is no event itself, and only has such a result.
"""

import zlib
from dataclasses import replace

from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.foreign import EVENT, READING, indices_in
from ...ir.nodes import Instr, Intrinsic, Shader, Variable
from .rewriting import is_pointer, rewrite, unsigned


def _written_parts(builder: Builder, instr: Intrinsic) -> list[Instr]:
    """Its operands, less the components that a write mask leaves out."""
    raw = indices_in(instr.op).get("write_mask", "")
    mask = int(raw) if raw.isdecimal() else instr.op.io.write_mask
    parts = list(instr.srcs)
    if mask and (position := instr.op.sources.get("value")) is not None:
        value = parts.pop(position)
        parts += (builder.swizzle(value, n) for n in range(value.width) if mask >> n & 1)
    return parts


def lower_events(shader: Shader) -> None:
    count = Variable("event count", Mode.SHADER_TEMP, unsigned(32), initializer=((0,),))

    def expand(builder: Builder, instr: Instr) -> Instr | None:
        if not isinstance(instr, Intrinsic) or (op := instr.op).action not in (EVENT, READING):
            return None
        if any(map(is_pointer, instr.srcs)):
            raise UnsupportedError(f"no semantics for what {op.name} does through a deref")
        if count not in shader.variables:
            shader.variables.append(count)
        so_far = builder.intrinsic("load_deref", counter := builder.deref_var(count))
        if op.action == EVENT:
            identity = builder.const(32, zlib.crc32(f"{op.name} {op.index_text}".encode()))
            for part in (identity, *_written_parts(builder, instr)):
                builder.intrinsic("use", part)
            builder.intrinsic(
                "store_deref", counter, builder.alu("iadd", so_far, builder.const(32, 1))
            )
        if not instr.width:
            return instr
        function = replace(op, action="function")
        builder.add(
            result := Intrinsic(instr.bits, instr.width, [so_far, *instr.srcs], function, {})
        )
        return result

    rewrite(shader, expand, (Intrinsic,))
