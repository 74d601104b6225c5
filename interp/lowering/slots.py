"""What tells the inputs and outputs of a shader apart, from one dump to the next."""

import re
from typing import NamedTuple

from ...ir.flags import Mode
from ...ir.nodes import Shader, Variable
from ...ir.slots import Interpolation, Location, Slot
from ...ir.types import Array, Matrix, Type, Vector, leaves

_NOT_ASSIGNED = "UNKNOWN"
_NUMBERED = ("_VAR", "_TEX", "_DATA", "_GENERIC")
"""The families in which each element of an array takes the next location."""
_NOT_VARYING = ("VARYING_SLOT_POS", "VARYING_SLOT_FACE", "VARYING_SLOT_PNTC")
_COLOURS = ("VARYING_SLOT_COL", "VARYING_SLOT_BFC")
_MOST_CELLS = 256


class Cell(NamedTuple):
    """One 32-bit component of a variable."""

    indices: tuple[int, ...]
    """Into its arrays, its columns and its vector."""


def is_placed(var: Variable) -> bool:
    return var.slot.location is not None and var.slot.location.family != _NOT_ASSIGNED


def _vectors(type_: Type) -> list[tuple[tuple[int, ...], Type]]:
    if not isinstance(type_, Array | Matrix):
        return [((), type_)]
    inner = _vectors(type_.element)
    return [((n, *indices), leaf) for n in range(type_.length) for indices, leaf in inner]


def cells_of(var: Variable) -> dict[tuple[Location, int], Cell]:
    """By location and component. Empty unless a dump makes plain where each of them lies."""
    location, cells = var.slot.location, {}
    if not location or not is_placed(var) or var.type.size > 4 * _MOST_CELLS:
        return {}
    for offset, (indices, leaf) in enumerate(_vectors(var.type)):
        if not isinstance(leaf, Vector) or leaf.bits != 32:
            return {}
        if indices and not location.family.endswith(_NUMBERED):
            return {}
        here = location._replace(digits=str(location.number + offset)) if offset else location
        for n in range(leaf.width):
            cells[here, var.slot.component + n] = Cell((*indices, n) if leaf.width > 1 else indices)
    return cells


def interpolation_of(var: Variable) -> str:
    """Of a fragment's input, in words that are the same for all qualifiers of one effect."""
    slot, family = var.slot, var.slot.location.family if var.slot.location else ""
    if family in _NOT_VARYING:
        return ""
    mode = slot.interpolation
    if mode != Interpolation.EXPLICIT and not any(
        leaf.base in ("float", "float16_t") for _, leaf in leaves(var.type)
    ):
        mode = Interpolation.FLAT
    # With no qualifier, the state of OpenGL decides for a colour.
    if mode == Interpolation.NONE and family not in _COLOURS:
        mode = Interpolation.SMOOTH
    is_sampled = mode not in (Interpolation.FLAT, Interpolation.EXPLICIT)
    return f"{mode.name.lower()} {slot.sampling if is_sampled else ''}".strip()


def slot_name(slot: Slot, offset: int | None) -> str:
    """Of the slot that lies `offset` locations on or, with `None`, of its whole family."""
    assert slot.location
    digits = "{}" if offset is None else str(slot.location.number + offset)
    return ".".join((str(slot.location._replace(digits=digits)), *slot.halves))


def stable_name(var: Variable, shader: Shader) -> str:
    """A dump numbers unnamed variables afresh, so those go by their place, if that is unique."""

    def place(other: Variable) -> str:
        return other.slot.place if other.mode & Mode.STAGE_IO else f"binding{other.binding}"

    is_numbered = not var.name or re.search(r"#\d+$", var.name)
    places = [place(other) for other in shader.variables if other.mode == var.mode]
    return place(var) if is_numbered and place(var) and places.count(place(var)) == 1 else var.name
