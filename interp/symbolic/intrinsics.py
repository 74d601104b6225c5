"""Executes intrinsics on a symbolic input. Those that go through derefs are handed on."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Instr, Intrinsic, Undef
from ...ir.types import Image
from ..concrete.allocations import register_size
from ..concrete.images import Texel, extent_of, reported_size
from ..interface import IMAGE_BYTES
from ..lowering.addressing import binding_of, claimed_alignment, counted_unit, register_of
from ..terms import Term, any_of, select
from ..walker import argument_of
from .access import Accessor
from .derefs import Derefs, misaligned
from .memory import Memory
from .state import State
from .values import Pointer, Scalar, as_bits, pointer_to
from .workgroup import Workgroup

_KEPT_WHEN_ALONE = ("read_first_invocation", "vote_any", "vote_all")


class Intrinsics:
    def __init__(self, state: State, memory: Memory, accessor: Accessor) -> None:
        self.state = state
        self.graph = state.graph
        self.memory = memory
        self.accessor = accessor
        self.derefs = Derefs(state, memory, accessor)
        self.workgroup = Workgroup(state, memory, accessor.footprint)

    def execute(self, instr: Intrinsic) -> None:
        _ACTIONS[instr.op.action](self, instr)

    def _base(self, instr: Intrinsic) -> Pointer:
        """The start of the buffer, image or window that `instr` reaches."""
        graph, op = self.graph, instr.op
        if "deref" in op.sources:
            return self.derefs.pointer(instr.srcs[0])
        if "block" not in op.sources:
            return pointer_to(graph, self.memory.bound(op.mode))
        binding = self.state.steering_bits(binding_of(instr))
        if binding.value is not None:
            return pointer_to(graph, self.memory.bound(op.mode, binding.value))
        numbers = {key.binding for key in self.state.world.placements if key.mode == op.mode}
        regions = ((graph(binding.eq(n)), self.memory.bound(op.mode, n)) for n in sorted(numbers))
        chosen = tuple((when, region) for when, region in regions if region and not when.is_zero)
        return pointer_to(graph, None)._replace(regions=chosen)

    def _address(self, instr: Intrinsic) -> Pointer:
        indices, base = instr.indices, self._base(instr)
        offset = self.state.steering_bits(instr.source("offset")).resize(64)
        offset <<= indices.get("offset_shift", 0)
        if indices.get("base"):
            offset = (offset.resize(32) + indices["base"]).resize(64)
        pointer = self.derefs.moved(base, offset)
        return self.derefs.voided(pointer, misaligned(pointer.offset, *claimed_alignment(instr)))

    def _texel(self, instr: Intrinsic) -> tuple[Pointer, Texel]:
        state, graph, image = self.state, self.graph, self._base(instr)
        formats = {region.format for _, region in image.regions} or {"none"}
        if len(formats) > 1:
            raise UnsupportedError("no semantics for a choice between images of different formats")
        texel, extent = Texel.of(instr, formats.pop()), extent_of(instr)
        coordinates = list(map(as_bits, state.steering(instr.source("coord"), len(extent))))
        index: Term = graph.const(0, 64)
        for size, coordinate in zip(extent[::-1], coordinates[::-1], strict=True):
            index = index * size + coordinate.resize(64)
        outside = any_of(~at.ult(size) for size, at in zip(extent, coordinates, strict=True))
        if "lod" in instr.op.sources and not isinstance(lod := instr.source("lod"), Undef):
            outside |= state.steering_bits(lod).ne(0)
        offset = graph(image.offset // Image.size * IMAGE_BYTES + index * texel.size)
        return self.derefs.voided(image._replace(offset=offset), outside), texel

    def _load(self, instr: Intrinsic) -> None:
        state, accessor, bits = self.state, self.accessor, instr.bits
        if not instr.op.mode:
            self.derefs.access(instr)
        elif instr.op.mode != Mode.IMAGE:
            accessor.load_vector(instr, self._address(instr), bits // 8, False)
        else:
            pointer, texel = self._texel(instr)
            offsets = (n * bits // 8 for n in range(min(texel.channels, instr.width)))
            loaded = [
                accessor.load(pointer, at, bits, instr.indices["access"], False) for at in offsets
            ]
            absent = (self.graph.const(value, bits) for value in texel.absent_channels(instr.width))
            state.define(instr, [*loaded, *(Scalar(value, state.unmarked) for value in absent)])

    def _store(self, instr: Intrinsic) -> None:
        state, accessor, value = self.state, self.accessor, instr.source("value")
        if not instr.op.mode:
            self.derefs.access(instr)
        elif instr.op.mode != Mode.IMAGE:
            accessor.store_vector(instr, self._address(instr), value.bits // 8, False)
        else:
            pointer, texel = self._texel(instr)
            missing = state.undefs(value.bits, texel.channels - value.width)
            for n, scalar in enumerate(state.value(value)[: texel.channels] + missing):
                accessor.store(pointer, n * value.bits // 8, scalar, instr.indices["access"], False)

    @cached_property
    def _used_values(self) -> Collection[Instr]:
        return self.state.shader.used_values()

    def _atomic(self, instr: Intrinsic) -> None:
        if instr.op.mode == Mode.IMAGE:
            pointer = self._texel(instr)[0]
        else:
            pointer = self._address(instr) if instr.op.mode else self._base(instr)
        self.accessor.atomic(instr, pointer, instr in self._used_values)

    def _size(self, instr: Intrinsic) -> None:
        graph = self.graph
        if instr.op.mode == Mode.IMAGE:
            self.state.define_bits(
                instr, [graph.const(n, instr.bits) for n in reported_size(instr)]
            )
            return
        size: Term = graph.const(0, 64)
        for when, region in (pointer := self._base(instr)).regions:
            size = select(when, region.size, size)
        rest = select(size.ult(pointer.offset), 0, size - pointer.offset)
        self.state.define_bits(instr, [graph(rest // counted_unit(instr)).resize(instr.bits)])

    def _access_register(self, instr: Intrinsic) -> None:
        accessor, register = self.accessor, register_of(instr)
        element: Term = self.graph.const(instr.indices["base"], 32)
        if "index" in instr.op.sources:
            element += self.state.steering_bits(instr.source("index")).resize(32)
        size = register_size(register)
        pointer = pointer_to(self.graph, self.memory.internal(register))
        act = accessor.store_vector if instr.op.action == "store_reg" else accessor.load_vector
        act(
            instr,
            self.derefs.moved(pointer, element.resize(64) * size),
            size // register.indices["num_components"],
            register.indices["bit_size"] == 1,
        )

    def _subgroup(self, instr: Intrinsic) -> None:
        """Only what an invocation on its own gives back unchanged, whatever a subgroup's size."""
        name = instr.op.name
        if self.state.world.invocations > 1 or name not in _KEPT_WHEN_ALONE:
            raise UnsupportedError(f"no proof for the subgroup operation {name}")
        self.state.define(instr, self.state.value(instr.srcs[0]))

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
    "load": Intrinsics._load,
    "store": Intrinsics._store,
    "atomic": Intrinsics._atomic,
    "copy": lambda self, instr: self.derefs.copy(instr),
    "memcpy": lambda self, instr: self.derefs.memcpy(instr),
    "size": Intrinsics._size,
    "decl_reg": lambda self, instr: self.state.define(instr, []),
    "load_reg": Intrinsics._access_register,
    "store_reg": Intrinsics._access_register,
    "param": Intrinsics._parameter,
    "system_value": Intrinsics._system_value,
    "barrier": lambda self, instr: self.workgroup.cross(instr),
    "subgroup": Intrinsics._subgroup,
    "nop": lambda self, instr: None,
}
