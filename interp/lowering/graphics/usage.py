"""What one stage reads and writes, as far as its text shows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....ir.builder import Builder
from ....ir.flags import Mode
from ....ir.locations import COMPONENTS, spans_of
from ....ir.nodes import Const, Deref, Instr, Intrinsic, Shader, Tex, Variable
from ....ir.slots import Slot
from ....ir.stage_intrinsics import STAGE_INTRINSICS
from ....ir.stages import Stage
from ....ir.types import Opaque
from .code import Code
from .expansions import is_of_a_quad, stage_variable
from .sampler import index_of, is_modelled
from .system_values import NAMES, OF_FRAGMENT_INPUTS, name_of_variable
from .windows import captured_cell, slot_number

_PICKED_FROM = 4
"""How many textures a computed offset may choose among."""

Cells = dict[tuple[int, int], set[int]]
"""By slot and component, the sizes of the values there."""


@dataclass
class Side:
    """The inputs of a stage, or its outputs."""

    variables: dict[Variable, None] = field(default_factory=dict)
    """Only those that it uses. Passes that split or lower one leave it declared."""
    lowered: dict[int, Slot] = field(default_factory=dict)
    """The slots that intrinsics reach, each with one of those."""
    cells: Cells = field(default_factory=lambda: defaultdict(set))

    @property
    def slots(self) -> set[int]:
        return {slot for slot, _ in self.cells}

    def add_cells(self, slot: int, first: int, count: int, bits: int) -> None:
        for cell in range(first, first + count):
            self.cells[slot + cell // COMPONENTS, cell % COMPONENTS].add(bits)


def used_variables(shader: Shader) -> list[Variable]:
    operands = (s for i in shader.own_instructions() if not isinstance(i, Deref) for s in i.srcs)
    roots = {src.root().var for src in operands if isinstance(src, Deref)}
    return [var for var in shader.variables if var in roots]


class Usage:
    """Of one stage, whose variables all have locations."""

    def __init__(self, shader: Shader) -> None:
        self._stage = shader.stage
        self.inputs, self.outputs = Side(), Side()
        self.system_values: set[str] = set()
        self.textures: dict[int, set[str]] = defaultdict(set)
        """For each, the dimensionalities that it is used with, and `implicit` if it is so."""
        self.streams = {0}
        self.needs_a_quad = False
        self.only_varyings: set[int] = set()
        """The output slots of which some store says that no fixed function reads them."""
        for instr in shader.own_instructions():
            self.add(instr)

    def add(self, instr: Instr) -> None:
        self.needs_a_quad |= self._stage == Stage.FRAGMENT and is_of_a_quad(instr)
        if isinstance(instr, Tex) and is_modelled(instr):
            kinds = {instr.params.dim} | ({"implicit"} if is_of_a_quad(instr) else set())
            for index in _textures_of(instr):
                self.textures[index] |= kinds
        if not isinstance(instr, Intrinsic):
            return
        for var in filter(None, map(stage_variable, instr.srcs)):
            self._add_variable(var)
        op = instr.op
        if op.name not in STAGE_INTRINSICS:
            return
        if (name := op.name.removeprefix("load_")) in NAMES:
            self.system_values.add(name)
        elif op.action == "emit" and not op.name.startswith("set_"):
            self.streams.add(op.io.streams & 3)
        elif "slot" in op.sources and op.io.slot.location:
            self._add_lowered(instr)

    def _is_system_value(self, slot: Slot) -> bool:
        name = self._stage == Stage.FRAGMENT and OF_FRAGMENT_INPUTS.get(str(slot.location))
        self.system_values.update([name] if name else [])
        return bool(name)

    def _add_variable(self, var: Variable) -> None:
        if var.mode == Mode.SYSTEM:
            self.system_values.add(name_of_variable(var) or "")
            return
        side = self.inputs if var.mode == Mode.SHADER_IN else self.outputs
        if var in side.variables or (side is self.inputs and self._is_system_value(var.slot)):
            return
        side.variables[var] = None
        for slot, component, count, bits in spans_of(var, self._stage):
            side.add_cells(slot_number(var.slot) + slot, component, count, bits)

    def _add_lowered(self, instr: Intrinsic) -> None:
        io, offset = instr.op.io, instr.source("slot")
        side = self.inputs if instr.op.action == "function" else self.outputs
        if side is self.inputs and self._is_system_value(io.slot):
            return
        data = instr.source("value") if instr.op.action == "output" else instr
        count = data.width * (1 + (data.bits == 64))
        most = min(io.span(isinstance(offset, Const)), 64)
        offsets = [min(offset.values[0], most - 1)] if isinstance(offset, Const) else range(most)
        for slot in (slot_number(io.slot) + number for number in offsets):
            side.add_cells(slot, io.slot.component % COMPONENTS, count, data.bits)
            for later in range((io.slot.component % COMPONENTS + count + 3) // COMPONENTS):
                side.lowered.setdefault(slot + later, io.slot)
            self.only_varyings.update([slot] if "no_sysval_output" in io.slot.flags else [])
        for capture in io.captures:
            for component in range(capture.component, capture.component + capture.width):
                slot, cell = captured_cell(capture, component)
                side.add_cells(slot, cell, 1, 32)
                side.lowered.setdefault(slot, Slot())


def _textures_of(tex: Tex) -> Iterator[int]:
    index = index_of(Code(Builder.detached()), tex, "texture")
    handle = dict(zip(tex.kinds, tex.srcs, strict=True)).get("texture_deref")
    if isinstance(index, int):
        yield index
    elif isinstance(handle, Deref) and (var := handle.root().var):
        yield from range(var.binding, var.binding + var.type.size // Opaque.size)
    else:
        yield from range(tex.params.texture, tex.params.texture + _PICKED_FROM)
