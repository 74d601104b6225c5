"""Gives each variable, register and offset-addressed window of a run its place in memory."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...ir.flags import Mode
from ...ir.nodes import Function, Intrinsic, Variable
from ...ir.types import leaves
from ..interface import is_external
from ..policy import FLAG_BITS, INDETERMINATE, INEXACT, LOOSE
from ..storage import (
    initial_bytes,
    internal_sizes,
    is_shared_block,
    owned_by_call,
    unsupported_variable,
)
from .byte_marks import to_bytes
from .memory import Memory, padded
from .numpy_floats import Lanes
from .pointers import Region
from .state import State


class Allocations:
    """The region of each owner in one run, with its initialiser applied."""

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
        self.memory.held.release()
        if self.state.calls and self.state.is_source:
            for owner in owned_by_call(function):
                offsets = np.arange(self._sizes[owner][0])[:, None]
                self.memory.marks[self.regions[owner].start + offsets] = INDETERMINATE
        for var in function.locals:
            self._initialise(var)

    def _initialise(self, var: Variable) -> None:
        if var.initializer is not None:
            self._fill(self.of_variable(var), initial_bytes(var))
            if var.radii and self.state.is_source:
                self._loosen(var, var.radii)

    def _loosen(self, var: Variable, radii: Mapping[tuple[int, int], float]) -> None:
        start, places = self.of_variable(var).start, list(leaves(var.type))
        for (number, component), radius in radii.items():
            at, leaf = places[number]
            detail = (np.array([radius]).view(np.uint64) >> FLAG_BITS) << FLAG_BITS
            marks, details = to_bytes(detail | LOOSE | INEXACT, size := leaf.scalar_size)
            self.memory.mark_words[size][start + at + component * leaf.step] = marks
            self.memory.detail_words[size][start + at + component * leaf.step] = details

    def _fill(self, region: Region, contents: list[tuple[int, int]]) -> None:
        offsets, data = np.array(contents, np.int64).reshape(-1, 2).T[:, :, None]
        self.memory.data[region.start + offsets] = data
        if self.state.is_source:
            self.memory.marks[region.start + offsets] = 0
