"""Executes the intrinsics that address no memory, and hands the others to `operations`."""

from collections.abc import Callable, Sequence

from ...ir.nodes import Intrinsic
from ..lowering.addressing import ACCESS_LOWERINGS
from ..terms import Term
from ..walker import argument_of
from .access import Accessor
from .addresses import Addresses
from .operations import Operations
from .state import State
from .subgroups import Subgroups
from .workgroup import Workgroup


class Intrinsics:
    """Executes the intrinsics of one symbolic run, by their action."""

    def __init__(
        self, state: State, addresses: Addresses, accessor: Accessor, subgroups: Subgroups
    ) -> None:
        self.state = state
        self.subgroups = subgroups
        self.operations = Operations(state, addresses, accessor)
        self.workgroup = Workgroup(state, addresses.memory, accessor.footprint)

    def execute(self, instr: Intrinsic) -> None:
        if (action := instr.op.action) in ACCESS_LOWERINGS:
            self.operations.execute(instr)
        else:
            _ACTIONS[action](self, instr)

    def _parameter(self, instr: Intrinsic) -> None:
        self.state.define(instr, self.state.value(argument_of(instr, self.state.calls)))

    def _system_value(self, instr: Intrinsic) -> None:
        world = self.state.world
        sizes = [size or 1 for size in self.state.shader.workgroup_size]
        (x, y, _), index = sizes, world.invocation
        position = [index % x, index // x % y, index // (x * y)]
        axes = zip(world.workgroup, sizes, position, strict=True)
        components: dict[str, Sequence[Term]] = {
            "load_local_invocation_index": [index],
            "load_local_invocation_id": position,
            "load_global_invocation_id": [group * size + at for group, size, at in axes],
            "load_workgroup_id": [*world.workgroup],
            "load_base_workgroup_id": [index.like(0)] * 3,
            "load_base_global_invocation_id": [index.like(0)] * 3,
            "load_num_workgroups": [*world.workgroups],
            "load_workgroup_size": list(map(index.like, sizes)),
        }
        self.state.define_bits(
            instr, [part.resize(instr.bits) for part in components[instr.op.name]]
        )


_ACTIONS: dict[str, Callable[[Intrinsics, Intrinsic], None]] = {
    "decl_reg": lambda self, instr: self.state.define(instr, []),
    "param": Intrinsics._parameter,
    "system_value": Intrinsics._system_value,
    "barrier": lambda self, instr: self.workgroup.cross(instr),
    "subgroup": lambda self, instr: self.subgroups.execute(instr),
    "nop": lambda self, instr: None,
}
