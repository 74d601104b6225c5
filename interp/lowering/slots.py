"""What tells the inputs and outputs of a shader apart, from one dump to the next."""

import re
from typing import NamedTuple

from ...ir.flags import Mode
from ...ir.intrinsics import IntrinsicOp
from ...ir.nodes import Shader, Variable

_LOCATION = re.compile(r"\blocation=(\w*?)(\d{0,4})(_16BIT)?(?!\w)")
_HALVES = re.compile(r"\b(dualsrc|high_16bits|high_dvec2)\b")


class Slot(NamedTuple):
    """A location such as `VARYING_SLOT_VAR3`. An offset adds to its number."""

    family: str
    number: int

    @classmethod
    def of(cls, op: IntrinsicOp) -> "Slot | None":
        if not (found := _LOCATION.search(op.index_text or "")):
            return None
        name, number, is_narrow = found.groups("")
        halves = "".join(f".{half}" for half in _HALVES.findall(op.index_text or ""))
        return cls(f"{name}{{}}{is_narrow}{halves}", int(number or 0))

    def name(self, offset: int) -> str:
        return self.family.format(self.number + offset)


def stable_name(var: Variable, shader: Shader) -> str:
    """A dump numbers unnamed variables afresh, so those go by their place, if that is unique."""

    def place(other: Variable) -> str:
        return other.location if other.mode & Mode.STAGE_IO else f"binding{other.binding}"

    is_numbered = not var.name or re.search(r"#\d+$", var.name)
    places = [place(other) for other in shader.variables if other.mode == var.mode]
    return place(var) if is_numbered and place(var) and places.count(place(var)) == 1 else var.name
