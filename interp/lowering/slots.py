"""The names by which variables and slots are known, from one dump to the next."""

import re

from ...ir.flags import Mode
from ...ir.nodes import Shader, Variable
from ...ir.slots import Slot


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
