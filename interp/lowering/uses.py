"""Rewrites `use`, with which Mesa's tests keep a value alive, as a store that is compared.

Each invocation appends the components to a list of its own, with one list for each bit size. So
both sides must use the same values in the same order.
"""

from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Instr, Intrinsic, Shader, Variable
from ...ir.types import Array
from .entry import invocations
from .rewriting import element, is_pointer, rewrite, unsigned


def lower_uses(shader: Shader) -> None:
    lists: dict[int, tuple[Variable, Variable]] = {}

    def expand(builder: Builder, instr: Instr) -> Instr | None:
        if not isinstance(instr, Intrinsic) or instr.op.action != "use":
            return None
        if is_pointer(value := instr.srcs[0]):
            raise UnsupportedError("no semantics for a use of a deref, which has no known bits")
        if value.bits == 1:
            value = builder.alu("b2i32", value)
        if value.bits not in lists:
            name, type_ = "use" + f".{value.bits}" * (value.bits != 32), unsigned(value.bits)
            lists[value.bits] = (
                Variable(name, Mode.SHADER_OUT, Array(type_, 0, type_.size)),
                Variable(f"{name} count", Mode.SHADER_TEMP, unsigned(32), initializer=((0,),)),
            )
        _append(builder, value, *lists[value.bits], invocations(shader))
        return instr

    rewrite(shader, expand, (Intrinsic,))
    shader.variables += (var for pair in lists.values() for var in pair)


def _append(builder: Builder, value: Instr, used: Variable, count: Variable, lanes: int) -> None:
    """The invocations' lists are interleaved."""
    counter = builder.deref_var(count)
    position: Instr = builder.intrinsic("load_deref", counter)
    for component in range(value.width):
        index = position
        if lanes > 1:
            row = builder.alu("imul", position, builder.const(32, lanes))
            index = builder.alu("iadd", row, builder.intrinsic("load_local_invocation_index"))
        part = builder.swizzle(value, component)
        builder.intrinsic("store_deref", element(builder, used, index), part)
        position = builder.alu("iadd", position, builder.const(32, 1))
    builder.intrinsic("store_deref", counter, position)
