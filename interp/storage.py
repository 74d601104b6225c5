"""The memory that a shader keeps to itself: which allocations it has, their sizes and first bytes.

`interface` describes the rest. An allocation's owner is a variable, a register's declaration, or a
mode, which stands for the one window that accesses by offset reach.
"""

from collections.abc import Sequence

from ..ir.errors import UnsupportedError
from ..ir.flags import MODE_NAMES, Mode, flag_names
from ..ir.nodes import Function, Intrinsic, Shader, Variable, block_at
from ..ir.types import Struct, leaves
from .interface import access_reach, is_external
from .lowering.addressing import register_size

_INTERNAL = Mode.TEMPS | Mode.SHARED | Mode.CONSTANT | Mode.UNIFORM


def is_shared_block(var: Variable) -> bool:
    return var.mode == Mode.SHARED and isinstance(var.type, Struct) and var.type.interface


def unsupported_variable(var: Variable) -> UnsupportedError:
    mode = flag_names(var.mode, MODE_NAMES)[0]
    return UnsupportedError(f"no semantics for the {mode} variable '{var.name}'")


def initial_bytes(var: Variable) -> list[tuple[int, int]]:
    """The offset and value of each byte that a variable's initialiser sets."""
    assert var.initializer is not None
    return [
        (at + component * leaf.step + place, byte)
        for values, (at, leaf) in zip(var.initializer, leaves(var.type), strict=True)
        for component, value in enumerate(values)
        for place, byte in enumerate(value.to_bytes(leaf.scalar_size, "little"))
    ]


def owned_by_call(function: Function) -> list[Variable | Intrinsic]:
    """The allocations that each call of `function` has afresh."""
    first = block_at(function.body, 0).instrs
    registers = [i for i in first if isinstance(i, Intrinsic) and i.op.action == "decl_reg"]
    return [*function.locals, *registers]


def internal_sizes(
    shader: Shader, intrinsics: Sequence[Intrinsic]
) -> dict[object, tuple[int, int]]:
    """The size and mode of each allocation that the outside cannot see. A mode keys its window."""
    windows = {Mode.SHARED: shader.shared_size, Mode.FUNCTION_TEMP: shader.scratch_size}
    # Hand-built shaders often leave these sizes out.
    unstated = [mode for mode, size in windows.items() if not size]
    sizes: dict[object, tuple[int, int]] = {}
    for instr in intrinsics:
        mode = instr.op.mode
        if instr.op.action == "decl_reg":
            count = instr.indices["num_array_elems"] or 1
            sizes[instr] = (register_size(instr) * count, Mode.FUNCTION_TEMP)
        elif mode in unstated:
            windows[mode] = max(windows[mode], access_reach(instr, shader))
    for var in shader.all_variables():
        if is_shared_block(var):
            windows[Mode.SHARED] = max(windows[Mode.SHARED], var.type.size)
        elif var.mode & _INTERNAL and not is_external(var):
            sizes[var] = (var.type.size, var.mode)
    windows[Mode.CONSTANT] = len(shader.constant_data)
    return sizes | {mode: (size, mode) for mode, size in windows.items()}


def check_window(shader: Shader, mode: int) -> None:
    if mode == Mode.CONSTANT and not shader.constant_data:
        raise UnsupportedError(
            "no semantics for load_constant without its data, which a dump leaves out; "
            "declare it with a header line such as 'constant_data: 01000000'"
        )
