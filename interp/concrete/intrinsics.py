"""Executes intrinsics. Those that address memory by offset are here, and the rest are handed on."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from ...ir.flags import WORKGROUP_SCOPE, Access, Mode
from ...ir.nodes import Const, Instr, Intrinsic
from ..interface import ResourceKey
from ..lowering.addressing import (
    binding_of,
    check_window,
    claimed_alignment,
    counted_unit,
    register_of,
)
from ..walker import argument_of
from .access import Accessor, spaced
from .allocations import Allocations, register_size
from .derefs import Derefs, misaligned
from .images import Images
from .numpy_floats import UNSIGNED, Lanes
from .pointers import GLOBAL_SPACE, Pointer, Region, as_bits, blend
from .state import State, any_lane, filled
from .subgroups import Subgroups
from .uniformity import require_uniform


class Intrinsics:
    def __init__(self, state: State, allocations: Allocations, accessor: Accessor) -> None:
        self.state = state
        self.allocations = allocations
        self.accessor = accessor
        self.derefs = Derefs(state, allocations, accessor)
        self.images = Images(state, accessor)
        self._regions: dict[tuple[int, int], Region] = {}

    def execute(self, instr: Intrinsic, mask: Lanes) -> None:
        op = instr.op
        _ACTIONS[op.action](self, instr, mask)
        is_indexed = self.state.invocations > 1 and "block" in op.sources
        if is_indexed and not instr.indices["access"] & Access.NON_UNIFORM:
            require_uniform(self.state, instr, instr.source("block"), mask, op.eliminable)

    def _bound(self, mode: int, binding: int) -> Region:
        if (mode, binding) not in self._regions:
            window = self.allocations.regions.get(mode)
            check_window(self.state.shader, mode)
            if window is None and not self.state.is_source:
                self.state.inputs.interface.check_lowered_access(mode, binding)
            resource = window or self.allocations.memory.resource(ResourceKey(mode, 0, binding))
            self._regions[mode, binding] = resource
        return self._regions[mode, binding]

    def _base(self, instr: Intrinsic, mask: Lanes) -> Pointer:
        """The start of the buffer, image or window that `instr` reaches."""
        op = instr.op
        if "deref" in op.sources:
            return self.derefs.pointer(instr.srcs[0], mask)
        if "block" not in op.sources:
            return Pointer(GLOBAL_SPACE if op.mode == Mode.GLOBAL else self._bound(op.mode, 0), 0)
        block = binding_of(instr)
        if type(block) is Const:
            return Pointer(self._bound(op.mode, block.values[0]), 0)
        self.state.require_defined(block, mask, "a binding")
        bindings = as_bits(self.state.values[block][0])
        pointer = Pointer(self.allocations.memory.nowhere, 0)
        for binding in np.unique(bindings[mask]).tolist():
            pointer = blend(bindings == binding, Pointer(self._bound(op.mode, binding), 0), pointer)
        return pointer

    def _address(self, instr: Intrinsic, mask: Lanes) -> Pointer:
        state, indices, source = self.state, instr.indices, instr.source("offset")
        region = self._base(instr, mask).region
        offset: int | Lanes
        if type(source) is Const and region is not GLOBAL_SPACE and source.bits <= 32:
            offset = source.values[0]
        else:
            state.require_defined(source, mask, "an address")
            offset = as_bits(state.values[source][0]).astype(np.int64)
        if shift := indices.get("offset_shift"):
            offset = offset << shift
        if base := indices.get("base"):
            offset = offset + base & 0xFFFFFFFF
        pointer = Pointer(region, offset)
        broken = misaligned(offset, *claimed_alignment(instr))
        if broken is False or not any_lane(broken):
            return pointer
        if state.is_source or instr.op.action != "load":
            state.stop(mask & broken, f"{instr.op.name} breaks its alignment")
            return pointer
        return self.derefs.voided(pointer, broken)

    def _load(self, instr: Intrinsic, mask: Lanes) -> None:
        if not instr.op.mode:
            self.derefs.load(instr, mask)
        elif instr.op.mode == Mode.IMAGE:
            self.images.load(instr, self._base(instr, mask), mask)
        else:
            offsets = spaced(instr.bits // 8, (1 << instr.width) - 1)
            pointer, access = self._address(instr, mask), instr.indices.get("access", 0)
            loaded = self.accessor.load(instr, pointer, offsets, instr.bits, mask, access)
            self.state.define(instr, *loaded)

    def _store(self, instr: Intrinsic, mask: Lanes) -> None:
        if not instr.op.mode:
            self.derefs.store(instr, mask)
        elif instr.op.mode == Mode.IMAGE:
            self.images.store(instr, self._base(instr, mask), mask)
        else:
            value, indices = instr.srcs[0], instr.indices
            pointer, access = self._address(instr, mask), indices.get("access", 0)
            self.accessor.store_value(
                value, indices["write_mask"], pointer, value.bits // 8, mask, access
            )

    @cached_property
    def _used_values(self) -> Collection[Instr]:
        return self.state.shader.used_values()

    def _atomic(self, instr: Intrinsic, mask: Lanes) -> None:
        is_used = self.accessor.races is None or instr in self._used_values
        if instr.op.mode == Mode.IMAGE:
            self.images.atomic(instr, self._base(instr, mask), mask, is_used)
        else:
            pointer = self._address(instr, mask) if instr.op.mode else self._base(instr, mask)
            self.accessor.atomic(instr, pointer, mask, is_used)

    def _size(self, instr: Intrinsic, mask: Lanes) -> None:
        pointer = self._base(instr, mask)
        if instr.op.mode == Mode.IMAGE:
            self.images.size(instr, pointer)
            return
        size = np.maximum(pointer.region.size - pointer.offset, 0) // counted_unit(instr)
        self.state.values[instr] = [
            np.broadcast_to(size, self.state.lanes).astype(UNSIGNED[instr.bits])
        ]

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

    def _access_register(self, instr: Intrinsic, mask: Lanes) -> None:
        state, indices, register = self.state, instr.indices, register_of(instr)
        element: int | Lanes = indices["base"]
        if "index" in instr.op.sources:
            state.require_defined(instr.source("index"), mask, "a register's index")
            element = (
                element + as_bits(state.values[instr.source("index")][0]).astype(np.int64)
                & 0xFFFFFFFF
            )
        pointer = Pointer(self.allocations.regions[register], element * register_size(register))
        bits, width = register.indices["bit_size"], register.indices["num_components"]
        step = register_size(register) // width
        if instr.op.action == "store_reg":
            value = instr.srcs[0]
            self.accessor.store_value(
                value, indices["write_mask"], pointer, step, mask, 0, bits == 1
            )
        else:
            load = self.accessor.load_booleans if bits == 1 else self.accessor.load
            state.define(instr, *load(instr, pointer, spaced(step, (1 << width) - 1), bits, mask))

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
    "load": Intrinsics._load,
    "store": Intrinsics._store,
    "atomic": Intrinsics._atomic,
    "copy": lambda self, instr, mask: self.derefs.copy(instr, mask),
    "memcpy": lambda self, instr, mask: self.derefs.memcpy(instr, mask),
    "size": Intrinsics._size,
    "barrier": Intrinsics._barrier,
    "decl_reg": Intrinsics._declare_register,
    "load_reg": Intrinsics._access_register,
    "store_reg": Intrinsics._access_register,
    "param": Intrinsics._parameter,
    "system_value": Intrinsics._system_value,
    "subgroup": lambda self, instr, mask: Subgroups(
        self.state, self.accessor.arithmetic, instr, mask
    ).execute(),
    "nop": lambda self, instr, mask: None,
}
