"""Loads and stores of inputs and outputs, through variables or as lowered intrinsics."""

from collections.abc import Iterator
from typing import NamedTuple

from ...ir.flags import Mode
from ...ir.locations import COMPONENTS, locations_of, number_of, slot_count
from ...ir.nodes import Deref, Instr, Variable
from ...ir.slots import Capture, Interpolation, IoIndices, Location, Precision, Slot
from ...ir.stages import Stage, facts_of
from ...ir.traits import Trait
from ...ir.types import SCALARS, Array, Matrix, Struct, Type, Vector, without_arrays
from ..scope import Scope
from .header import StagePlan
from .interface import Varying

_LARGEST_PATCH = 32
_TRIANGLE = 3
_SLOTS_IN_A_BUFFER = 8
_EACH_COMPONENT = 0b01010101


class Leaf(NamedTuple):
    """One vector of a varying, with the field numbers and indices that lead to it."""

    varying: Varying
    steps: tuple[int | Instr, ...]
    type: Vector


def _members(whole: Type) -> list[Type]:
    if isinstance(whole, Struct):
        return [field.type for field in whole.fields]
    assert isinstance(whole, Array | Matrix)
    return [whole.element] * whole.length


def leaves_of(varying: Varying) -> Iterator[Leaf]:
    pending: list[tuple[tuple[int, ...], Type]] = [((), varying.type)]
    while pending:
        steps, whole = pending.pop(0)
        if isinstance(whole, Vector):
            yield Leaf(varying, steps, whole)
        else:
            pending += (((*steps, n), member) for n, member in enumerate(_members(whole)))


class Side:
    """The inputs of one stage, or its outputs."""

    def __init__(self, scope: Scope, plan: StagePlan, mode: int) -> None:
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self.plan, self.mode = plan, mode
        is_input, facts = mode == Mode.SHADER_IN, facts_of(plan.stage)
        self.varyings = list(plan.inputs if is_input else plan.outputs)
        self._is_arrayed = facts.reads_vertices if is_input else facts.writes_vertices
        self._variables: dict[Varying, Variable] = {}
        self._bases = {
            location: number
            for number, location in enumerate(
                sorted(
                    {
                        (number_of(varying.slot.location) or 0) + offset
                        for varying in self.varyings
                        for offset in range(self._slots(varying))
                    }
                )
            )
        }
        for varying in () if plan.info.io_lowered else self.varyings:
            self._declare(varying)

    @staticmethod
    def _slots(varying: Varying) -> int:
        count = slot_count(varying.type)
        return -(-count // COMPONENTS) if varying.is_compact else count

    def has_vertices(self, varying: Varying) -> bool:
        return self._is_arrayed and not varying.is_of_a_patch

    def _declare(self, varying: Varying) -> None:
        plan, type_, is_input = self.plan, varying.type, self.mode == Mode.SHADER_IN
        if self.has_vertices(varying):
            read = plan.vertices if plan.stage == Stage.GEOMETRY else _LARGEST_PATCH
            type_ = Array(type_, read if is_input else plan.info.tcs_vertices_out)
        name = self.scope.program.name("in" if is_input else "out")
        base = self._bases[number_of(varying.slot.location) or 0]
        leaf = without_arrays(type_)
        slot = varying.slot._replace(width=leaf.width if isinstance(leaf, Vector) else 0)
        var = Variable(name, self.mode, type_, driver_location=base, slot=slot)
        self.scope.program.shader.variables.append(var)
        self._variables[varying] = var

    def any_leaf(self, varying: Varying, may_be_indirect: bool = True) -> Leaf:
        scope, whole, steps = self.scope, varying.type, []
        may_be_indirect &= not varying.is_compact or self._may_index_components()
        while not isinstance(whole, Vector):
            step: int | Instr = (number := self.choices.choose(len(_members(whole))))
            has_choice = len(_members(whole)) > 1 and not isinstance(whole, Struct)
            if may_be_indirect and has_choice and self.choices.chance(0.35):
                step = scope.below(len(_members(whole)))
            steps.append(step)
            whole = _members(whole)[number]
        return Leaf(varying, tuple(steps), whole)

    def _may_index_components(self) -> bool:
        return not self.plan.info.io_lowered and self.scope.program.allows(Trait.INDEXED_COMPONENTS)

    def deref(self, leaf: Leaf, vertex: Instr | None) -> Deref:
        builder = self.builder
        link = builder.deref_var(self._variables[leaf.varying])
        for step in (vertex, *leaf.steps) if vertex else leaf.steps:
            if isinstance(step, int) and isinstance(link.type, Struct):
                link = builder.deref_struct(link, step)
            else:
                index = self.scope.constant(step) if isinstance(step, int) else step
                link = builder.deref_array(link, index)
        return link

    def _indices(self, leaf: Leaf, first: int) -> tuple[IoIndices, Instr]:
        """With the offset. A constant one is folded into the location, as drivers have it."""
        varying, step = leaf.varying, next(iter(leaf.steps), 0)
        slot, count = varying.slot, 1
        component, number = slot.component + first, number_of(slot.location) or 0
        if isinstance(step, Instr):
            offset, count = step, self._slots(varying)
        else:
            later, component = divmod(step, COMPONENTS) if varying.is_compact else (step, component)
            offset, number = self.scope.constant(0), number + later
        location = Location.named(locations_of(self.plan.stage, self.mode)[number])
        kind = {"f": "float", "u": "uint", "i": "int"}[leaf.type.base[0]]
        precision = Precision.MEDIUM if slot.precision == Precision.MEDIUM else Precision.NONE
        io = IoIndices(
            Slot(location, component, precision=precision, halves=slot.halves),
            self._bases[number],
            count,
            range=count,
            type=f"{kind}{SCALARS[leaf.type.base].bits}",
        )
        return io, offset

    def load(self, leaf: Leaf, vertex: Instr | None) -> Instr:
        is_of_a_fragment = (self.mode, self.plan.stage) == (Mode.SHADER_IN, Stage.FRAGMENT)
        if is_of_a_fragment and leaf.varying.is_explicit:
            corner = self.scope.constant(self.choices.choose(_TRIANGLE))
            if self.plan.info.io_lowered:
                return self._lowered_load("load_input_vertex", leaf, corner)
            return self.interpolate(leaf, "at_vertex", corner)
        if not self.plan.info.io_lowered:
            deref = self.deref(leaf, vertex)
            return self.builder.intrinsic(
                "load_deref", deref, bits=leaf.type.bits, width=leaf.type.width
            )
        slot, side = leaf.varying.slot, "input" if self.mode == Mode.SHADER_IN else "output"
        if is_of_a_fragment and slot.interpolation != Interpolation.FLAT:
            return self.interpolate(leaf, slot.sampling or "pixel")
        return self._lowered_load(f"load_{'per_vertex_' * bool(vertex)}{side}", leaf, vertex)

    def _lowered_load(self, name: str, leaf: Leaf, source: Instr | None) -> Instr:
        first, width = 0, leaf.type.width
        if self.choices.chance(0.4):
            first = self.choices.choose(width)
            width = self.choices.between(1, width - first)
        io, offset = self._indices(leaf, first)
        srcs = filter(None, (source, offset))
        return self.builder.stage_intrinsic(name, *srcs, bits=leaf.type.bits, width=width, io=io)

    def interpolate(self, leaf: Leaf, where: str, *operands: Instr) -> Instr:
        """`where` is how the name of a barycentric intrinsic ends."""
        builder, (bits, width) = self.builder, (leaf.type.bits, leaf.type.width)
        if not self.plan.info.io_lowered:
            name = f"interp_deref_at_{where.removeprefix('at_')}"
            deref = self.deref(leaf, None)
            return builder.stage_intrinsic(name, deref, *operands, bits=bits, width=width)
        io = IoIndices(Slot(interpolation=leaf.varying.slot.interpolation))
        shares = builder.stage_intrinsic(f"load_barycentric_{where}", *operands, width=2, io=io)
        return self._lowered_load("load_interpolated_input", leaf, shares)

    def store(self, leaf: Leaf, vertex: Instr | None, value: Instr, mask: int) -> None:
        builder, varying = self.builder, leaf.varying
        if not self.plan.info.io_lowered:
            builder.intrinsic("store_deref", self.deref(leaf, vertex), value, write_mask=mask)
            return
        lanes = [lane for lane in range(value.width) if mask >> lane & 1]
        pieces = [(0, value, mask)]
        if value.width > 1 and self.choices.chance(0.4):
            pieces = [(lane, builder.swizzle(value, lane), 1) for lane in lanes]
        for first, piece, written in pieces:
            io, offset = self._indices(leaf, first)
            streams = varying.slot.stream * _EACH_COMPONENT & (1 << 2 * piece.width) - 1
            captures = _captures(io, written, varying.slot.stream) if varying.is_captured else ()
            builder.stage_intrinsic(
                f"store_{'per_vertex_' * bool(vertex)}output",
                *filter(None, (piece, vertex, offset)),
                io=io._replace(write_mask=written, streams=streams, captures=captures),
            )

    def copy(self, goal: Leaf, origin: Deref, vertex: Instr | None) -> None:
        self.builder.intrinsic("copy_deref", self.deref(goal, vertex), origin)


def _captures(io: IoIndices, mask: int, stream: int) -> tuple[Capture, ...]:
    """Each stream has two buffers, in which each of the first slots has its own 16 bytes."""
    buffer, row = divmod(io.base, _SLOTS_IN_A_BUFFER)
    components = (io.slot.component + lane for lane in range(COMPONENTS) if mask >> lane & 1)
    captures = (Capture(c, 1, 2 * stream + buffer, 4 * (COMPONENTS * row + c)) for c in components)
    return tuple(captures) if buffer < 2 else ()
