"""Executes the intrinsics that address no memory, and hands the others to `operations`."""

from collections.abc import Callable

import numpy as np

from ...ir.flags import WORKGROUP_SCOPE
from ...ir.nodes import Intrinsic
from ..lowering.addressing import (
    ACCESS_LOWERINGS,
)
from ..walker import argument_of
from .access import Accessor
from .addresses import Addresses
from .numpy_floats import UNSIGNED, Lanes
from .operations import Operations
from .pointers import Pointer
from .state import State, filled
from .subgroups import Subgroups


class Intrinsics:
    """Executes the intrinsics of one run, by their action."""

    def __init__(self, state: State, addresses: Addresses, accessor: Accessor) -> None:
        self.state = state
        self.allocations = addresses.allocations
        self.accessor = accessor
        self.operations = Operations(state, addresses, accessor)

    def execute(self, instr: Intrinsic, mask: Lanes) -> None:
        if (action := instr.op.action) in ACCESS_LOWERINGS:
            self.operations.execute(instr, mask)
        else:
            _ACTIONS[action](self, instr, mask)

    def _barrier(self, instr: Intrinsic, mask: Lanes) -> None:
        """Lanes run in step, which orders all that a barrier orders."""
        state, indices = self.state, instr.indices
        if not self.accessor.races:
            return
        if meets := indices["execution_scope"] >= WORKGROUP_SCOPE:
            absent = state.per_lane(state.per_input(mask)) & ~mask
            state.stop(absent, "only some invocations reach a barrier")
        modes = indices["memory_modes"] if indices["memory_scope"] >= WORKGROUP_SCOPE else 0
        self.accessor.races.barrier(meets, indices["memory_semantics"], modes, mask)

    def _declare_register(self, instr: Intrinsic, _mask: Lanes) -> None:
        self.state.values[instr] = [Pointer(self.allocations.regions[instr], 0)]

    def _parameter(self, instr: Intrinsic, _mask: Lanes) -> None:
        state, argument = self.state, argument_of(instr, self.state.calls)
        state.define(instr, state.values[argument], state.marks.get(argument))

    def _system_value(self, instr: Intrinsic, _mask: Lanes) -> None:
        state = self.state
        x, y, z = (size or 1 for size in state.shader.workgroup_size)
        index = np.arange(state.lanes) % state.invocations
        position = [index % x, index // x % y, index // (x * y)]
        group, dispatch = state.per_lane(state.inputs.workgroup), state.inputs.interface.dispatch
        components = {
            "load_local_invocation_index": [index],
            "load_local_invocation_id": position,
            "load_global_invocation_id": list(group * [[x], [y], [z]] + position),
            "load_workgroup_id": list(group),
            "load_base_workgroup_id": list(group * 0),
            "load_base_global_invocation_id": list(group * 0),
            "load_num_workgroups": list(map(np.maximum, group + 1, dispatch)),
            "load_workgroup_size": [filled(size, 32, state.lanes) for size in (x, y, z)],
        }[instr.op.name]
        state.values[instr] = [part.astype(UNSIGNED[instr.bits]) for part in components]


# Not bound methods: those would tie each run into a cycle that only the collector frees.
_ACTIONS: dict[str, Callable[[Intrinsics, Intrinsic, Lanes], None]] = {
    "barrier": Intrinsics._barrier,
    "decl_reg": Intrinsics._declare_register,
    "param": Intrinsics._parameter,
    "system_value": Intrinsics._system_value,
    "subgroup": lambda self, instr, mask: Subgroups(
        self.state, self.accessor.arithmetic, instr, mask
    ).execute(),
    "nop": lambda self, instr, mask: None,
}
