"""Ports: the memory that holds a run's inputs and outputs, and the copies to and from windows.

A variable of the source has a port of its name, with one of its values for each vertex or
invocation. A slot that only intrinsics reach has one of four words.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.flags import Mode
from ....ir.locations import (
    COMPONENTS,
    is_arrayed,
    is_of_a_patch,
    locations_of,
    spans_of,
    type_of_one_vertex,
)
from ....ir.nodes import Deref, Instr, Variable
from ....ir.stages import Stage
from ....ir.types import Array, Matrix, Struct, Type, Vector
from ..rewriting import element, unsigned
from .code import Code, Count
from .usage import Side
from .windows import FIRST_CAPTURE, SLOTS_OF_A_BUFFER, Cell, Window, slot_number

_OF_THE_PRIMITIVE = ("VARYING_SLOT_PRIMITIVE_ID",)


class Port(NamedTuple):
    """One variable or slot, as the outside sees it."""

    name: str
    type: Type
    """Of one vertex."""
    cells: tuple[Cell, ...]
    """Where each scalar or vector of the type starts."""
    is_per_vertex: bool
    is_mixed: bool = False
    """Whether its words hold values of other sizes, whose marks only a copy of bytes keeps."""

    def variable(self, mode: int, rows: int, prefix: str = "") -> Variable:
        return Variable(prefix + self.name, mode, Array(self.type, rows))


def _slot_name(number: int, stage: Stage | str, mode: int) -> str:
    if number >= FIRST_CAPTURE:
        buffer, slot = divmod(number - FIRST_CAPTURE, SLOTS_OF_A_BUFFER)
        return f"xfb{buffer}.{slot}"
    names = locations_of(stage, mode)
    return names[number] if number < len(names) else f"slot{number}"


def slot_port(side: Side, number: int, stage: Stage | str, mode: int) -> Port:
    used = {cell: sizes for (slot, cell), sizes in side.cells.items() if slot == number}
    name = _slot_name(number, stage, mode)
    # Inputs that the source does not read are free too, so that a pass may widen a load.
    width = COMPONENTS if mode == Mode.SHADER_IN else max(used) + 1
    is_mixed = any(sizes != {32} for sizes in used.values())
    is_per_vertex = not is_of_a_patch(name) and not (
        name in _OF_THE_PRIMITIVE and mode == Mode.SHADER_IN
    )
    return Port(name, unsigned(32, width), (Cell(number),), is_per_vertex, is_mixed)


def ports_of(side: Side, stage: Stage | str, mode: int) -> Iterator[Port]:
    """Those of slots come first, so that a variable's own values lie over them."""
    yield from (slot_port(side, number, stage, mode) for number in sorted(side.lowered))
    for var in side.variables:
        type_, first = type_of_one_vertex(var, stage), slot_number(var.slot)
        spans = list(spans_of(var, stage))
        cells = [Cell(first + span.slot, span.component) for span in spans]
        if "compact" in var.slot.flags:
            places = (divmod(spans[0].component + n, COMPONENTS) for n in range(spans[0].length))
            cells = [Cell(first + slot, component) for slot, component in places]
        has_vertices = stage in (Stage.FRAGMENT, Stage.VERTEX) or (
            mode == Mode.SHADER_OUT and stage != Stage.TESS_CTRL
        )
        yield Port(var.name, type_, tuple(cells), has_vertices or is_arrayed(var, stage))


def _leaves(code: Code, deref: Deref) -> Iterator[Deref]:
    builder, whole = code.builder, deref.type
    if isinstance(whole, Struct):
        for field in range(len(whole.fields)):
            yield from _leaves(code, builder.deref_struct(deref, field))
    elif isinstance(whole, Array | Matrix):
        for index in range(whole.length):
            yield from _leaves(code, builder.deref_array(deref, code.value(index)))
    else:
        yield deref


class Ferry(NamedTuple):
    """Moves the values of one port, one vertex at a time."""

    code: Code
    port: Port
    variable: Variable
    window: Window

    def _ends(self, index: Count, row: Count) -> Iterator[tuple[Deref, Vector, Cell]]:
        whole = element(self.code.builder, self.variable, self.code.value(index))
        for leaf, cell in zip(_leaves(self.code, whole), self.port.cells, strict=True):
            assert isinstance(leaf.type, Vector)
            yield leaf, leaf.type, cell._replace(row=row)

    def bring_in(self, index: Count, row: Count) -> None:
        code = self.code
        for leaf, type_, cell in self._ends(index, row):
            value: Instr = code.builder.intrinsic(
                "load_deref", leaf, bits=type_.bits, width=type_.width
            )
            if type_.bits == 1:
                value = code("ineg", code("b2i32", value))
            self.window.store(code, cell, value)

    def take_out(self, index: Count, row: Count) -> None:
        code = self.code
        for leaf, type_, cell in self._ends(index, row):
            if self.port.is_mixed:
                code.builder.intrinsic("copy_deref", leaf, self.window.pointer(code, cell, type_))
                continue
            value = self.window.load(code, cell, 32 if type_.bits == 1 else type_.bits, type_.width)
            code.builder.intrinsic(
                "store_deref", leaf, code("ine", value, 0) if type_.bits == 1 else value
            )
