"""Gives each variable, register and offset-addressed window of a run its place in memory."""

from collections.abc import Sequence

import numpy as np

from ...ir.errors import UnsupportedError
from ...ir.flags import MODE_NAMES, Mode, flag_names
from ...ir.nodes import Function, Intrinsic, Shader, Variable, block_at
from ...ir.types import Struct, leaves
from ..interface import access_reach, is_external
from ..policy import INDETERMINATE
from .memory import Memory, padded
from .numpy_floats import Lanes
from .pointers import Region
from .state import State

_INTERNAL = Mode.TEMPS | Mode.SHARED | Mode.CONSTANT | Mode.UNIFORM


def register_size(declaration: Intrinsic) -> int:
    """Of one element. A boolean takes 4 bytes, as it does anywhere in memory."""
    indices = declaration.indices
    return indices["num_components"] * (indices["bit_size"] // 8 or 4)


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


class Allocations:
    def __init__(self, state: State, intrinsics: Sequence[Intrinsic], pages: Lanes | None) -> None:
        self.state = state
        self._sizes = sizes = internal_sizes(state.shader, intrinsics)
        shared = sum(padded(size) for size, mode in sizes.values() if mode == Mode.SHARED)
        private = sum(padded(size) for size, _ in sizes.values()) - shared
        self.memory = Memory(state, shared, private, pages)
        self.regions = {owner: self.memory.allocate(*sizes[owner]) for owner in sizes}
        if data := state.shader.constant_data:
            self._fill(self.regions[Mode.CONSTANT], list(enumerate(data)))
        for var in state.shader.variables:
            self._initialise(var)

    def of_variable(self, var: Variable) -> Region:
        region = self.regions.get(var)
        if region is None:
            if is_shared_block(var):
                region = Region(self.regions[Mode.SHARED].start, var.type.size, var.mode)
            elif is_external(var):
                region = self.memory.resource(
                    self.state.inputs.interface.match(var, self.state.shader)
                )
                region.access, region.format = var.access, var.format
            else:
                raise unsupported_variable(var)
            self.regions[var] = region
        return region

    def enter(self, function: Function) -> None:
        """Each call has fresh locals. Nothing recurses, so no other lane holds live ones."""
        if self.state.calls and self.state.is_source:
            for owner in owned_by_call(function):
                offsets = np.arange(self._sizes[owner][0])[:, None]
                self.memory.marks[self.regions[owner].start + offsets] = INDETERMINATE
        for var in function.locals:
            self._initialise(var)

    def _initialise(self, var: Variable) -> None:
        if var.initializer is not None:
            self._fill(self.of_variable(var), initial_bytes(var))

    def _fill(self, region: Region, contents: list[tuple[int, int]]) -> None:
        offsets, data = np.array(contents, np.int64).reshape(-1, 2).T[:, :, None]
        self.memory.data[region.start + offsets] = data
        if self.state.is_source:
            self.memory.marks[region.start + offsets] = 0
