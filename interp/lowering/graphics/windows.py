"""The memory of a frame: windows of slots, and each invocation's state.

A window has a row for each vertex, and each row of a slot has four cells of 32 bits. What nothing
has written to is undefined. So a read from a wrong slot shows, and so does a lost output.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Final, NamedTuple

from ....ir.errors import UnsupportedError
from ....ir.locations import COMPONENTS, VARYINGS, number_of
from ....ir.nodes import Deref, Instr, Variable
from ....ir.slots import Capture, Location, Slot
from ....ir.types import Vector
from ..rewriting import unsigned
from .code import Code, Count

SLOT_BYTES: Final = 16
NAMED: Final = "NAMED"
"""The family of the locations that variables get which have none of their own."""
EMITTED: Final = len(VARYINGS)
"""The slot in which a geometry shader notes each vertex."""
FIRST_CAPTURE: Final = EMITTED + 1
SLOTS_OF_A_BUFFER: Final = 8
"""As much of one vertex as transform feedback can capture here."""
FIRST_NAMED: Final = FIRST_CAPTURE + 4 * SLOTS_OF_A_BUFFER

_HALF = 2
_SECOND_SOURCE = number_of("FRAG_RESULT_DUAL_SRC_BLEND")
_BLENDED = ("FRAG_RESULT_DATA0", "FRAG_RESULT_COLOR")


def slot_number(slot: Slot) -> int:
    """Of its first slot in a window."""
    location = slot.location or Location("")
    # An old dump gives only a base.
    if location.family == NAMED or (location.family == "driver_location" and location.number < 256):
        return FIRST_NAMED + location.number
    number = number_of(location)
    if "dualsrc" in slot.halves:
        number = _SECOND_SOURCE if str(location) in _BLENDED else None
    if number is None:
        raise UnsupportedError(f"no semantics for {' '.join([str(location), *slot.halves])}")
    return number + ("high_dvec2" in slot.halves)


def captured_cell(capture: Capture, component: int) -> tuple[int, int]:
    """The slot and the component that stand for its place in a buffer."""
    slot, cell = divmod(capture.offset // 4 + component - capture.component, COMPONENTS)
    if slot >= SLOTS_OF_A_BUFFER:
        raise UnsupportedError("no semantics for capturing over 128 bytes of a vertex")
    return FIRST_CAPTURE + capture.buffer * SLOTS_OF_A_BUFFER + slot, cell


class Cell(NamedTuple):
    """Where a value starts."""

    slot: Count
    component: Count = 0
    row: Count = 0
    is_high: bool = False
    """Whether a value of 16 bits takes the upper half of each cell."""


class Window(NamedTuple):
    """One of a frame's variables, as an array of slots."""

    variable: Variable
    rows: int = 1

    def pointer(self, code: Code, cell: Cell, type_: Vector) -> Deref:
        builder, var = code.builder, self.variable
        halves = _HALF * COMPONENTS
        terms = (cell.slot, halves * self.rows), (cell.row, halves), (cell.component, _HALF)
        # Known terms first, so that they fold.
        ordered = sorted(terms, key=lambda term: isinstance(term[0], Instr))
        start: Count = int(cell.is_high)
        offset = reduce(lambda total, term: code.sum(total, *term), ordered, start)
        base = builder.deref_cast(builder.deref_var(var), var.mode, type_, ptr_stride=_HALF)
        return builder.deref_ptr_as_array(base, code.value(offset))

    def _pieces(
        self, code: Code, cell: Cell, bits: int, width: int
    ) -> Iterator[tuple[Deref, int, int]]:
        """Each with its first component, and how many it has. Doubles run into the next slot."""
        if bits not in (16, 32, 64):
            raise UnsupportedError(f"no semantics for an input or an output of {bits} bits")
        done = 0
        while done < width:
            room = COMPONENTS - (cell.component if isinstance(cell.component, int) else 0)
            if (count := min(width - done, room // (1 + (bits == 64)))) < 1:
                raise UnsupportedError("no semantics for a value that is not within its slot")
            stride = 4 * (bits == 16 and count > 1)
            type_ = Vector(unsigned(bits).base, count, stride)
            yield self.pointer(code, cell, type_), done, count
            if (done := done + count) < width:
                cell = cell._replace(slot=code.sum(cell.slot, 1), component=0)

    def load(self, code: Code, cell: Cell, bits: int = 32, width: int = 1) -> Instr:
        parts = [
            code.builder.intrinsic("load_deref", pointer, bits=bits, width=count)
            for pointer, _, count in self._pieces(code, cell, bits, width)
        ]
        return code.vector(*parts) if parts[1:] else parts[0]

    def store(self, code: Code, cell: Cell, value: Instr, mask: int = -1) -> None:
        for pointer, first, count in self._pieces(code, cell, value.bits, value.width):
            if lanes := mask >> first & (1 << count) - 1:
                part = code.parts(value, *range(first, first + count))
                code.builder.intrinsic("store_deref", pointer, part, write_mask=lanes)


_STATE_NAMES = """
    helper was_helper emitted counts cuts miscounts centre steps weights smooth centroid
    pixel depth point_coord front_face sample_id coverage vertex_id_zero_base first_vertex
    is_indexed_draw instance_id base_instance draw_id invocation_id primitive_id view_index
    patch_vertices_in tess_coord viewport_scale viewport_offset textures
"""
STATE: Final = {name: slot for slot, name in enumerate(_STATE_NAMES.split())}
"""The slot of each thing that an invocation knows. The textures run on from the last."""


class State(NamedTuple):
    """What one invocation knows beside its inputs and outputs."""

    code: Code
    window: Window

    def get(self, name: str, width: int = 1, component: Count = 0, after: Count = 0) -> Instr:
        cell = Cell(self.code.sum(STATE[name], after), component)
        return self.window.load(self.code, cell, 32, width)

    def set(self, name: str, value: Count, component: Count = 0, after: int = 0) -> None:
        self.window.store(self.code, Cell(STATE[name] + after, component), self.code.value(value))
