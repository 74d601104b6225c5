"""Where a stage's inputs and outputs lie, as typed values.

A variable and a lowered I/O intrinsic both have a `Slot`. Its parts are read from text once, by the
parser, and a place prints exactly as it was written.
"""

import re
from enum import StrEnum
from typing import Final, NamedTuple

_LOCATION = re.compile(r"(.*?)(\d{0,4})(_16BIT)?", re.DOTALL)

VARIABLE_FLAGS: Final = (
    "patch", "invariant", "per_view", "per_primitive", "per_vertex", "fb_fetch_output", "compact",
    "always_active",
)  # fmt: skip
HALVES: Final = ("dualsrc", "high_16bits", "high_dvec2")
SEMANTICS_FLAGS: Final = (
    "explicit_strict", "fbfetch", "perview", "no_varying", "no_sysval_output", "no_signed_zero",
)  # fmt: skip


class Interpolation(StrEnum):
    """How a fragment's input varies over its primitive. Each equals its word in a dump."""

    NONE = "INTERP_MODE_NONE"
    SMOOTH = "INTERP_MODE_SMOOTH"
    FLAT = "INTERP_MODE_FLAT"
    NOPERSPECTIVE = "INTERP_MODE_NOPERSPECTIVE"
    EXPLICIT = "INTERP_MODE_EXPLICIT"


class Precision(StrEnum):
    """A precision qualifier. Each equals its word in a dump."""

    NONE = ""
    HIGH = "highp"
    MEDIUM = "mediump"
    LOW = "lowp"


class Location(NamedTuple):
    """One of a family of locations, such as `VARYING_SLOT_VAR3`, or one that has no number."""

    family: str
    digits: str = ""
    is_16bit: bool = False

    @classmethod
    def named(cls, name: str) -> "Location":
        found = _LOCATION.fullmatch(name)
        assert found
        return cls(found[1], found[2], bool(found[3]))

    def __str__(self) -> str:
        return self.family + self.digits + "_16BIT" * self.is_16bit

    @property
    def number(self) -> int:
        return int(self.digits or 0)

    @property
    def is_fragment_result(self) -> bool:
        return "FRAG_RESULT" in self.family


def _letters(width: int) -> str:
    return "xyzw" if width <= 4 else "abcdefghijklmnop"


class Slot(NamedTuple):
    """The place of an input, an output or a system value, and how its values get there."""

    location: Location | None = None
    component: int = 0
    """The first one that it takes."""
    width: int = 0
    """How many it takes, or 0 where the text does not say."""
    interpolation: Interpolation = Interpolation.NONE
    precision: Precision = Precision.NONE
    halves: tuple[str, ...] = ()
    """The flags that pick the second of two values at one location, such as `dualsrc`."""
    sampling: str = ""
    """`centroid` or `sample`, if it is not interpolated at the centre of the pixel."""
    flags: frozenset[str] = frozenset()
    """Of a variable, any of `VARIABLE_FLAGS`. Of an intrinsic, any of `SEMANTICS_FLAGS`."""
    stream: int = 0
    """Of a geometry shader's output variable."""

    @property
    def place(self) -> str:
        """Its location and components, as in `VARYING_SLOT_VAR3.zw`. Empty if it has none."""
        width = self.width or bool(self.component)
        letters = _letters(width)[self.component : self.component + width]
        return f"{self.location or ''}{'.' * bool(letters)}{letters}"

    def at(self, place: str) -> "Slot":
        """The same, but with this `place`."""
        name, _, letters = place.rpartition(".")
        first = _letters(len(letters)).find(letters)
        if not name or not letters or first < 0:
            name, letters, first = place, "", 0
        location = Location.named(name) if name else None
        return self._replace(location=location, component=first, width=len(letters))


class Capture(NamedTuple):
    """Components of an output that transform feedback writes to a buffer."""

    component: int
    width: int
    buffer: int
    offset: int
    """In bytes."""


class IoIndices(NamedTuple):
    """What the indices of a stage's intrinsic say."""

    slot: Slot = Slot()
    base: int = 0
    slot_count: int | None = 1
    """How many locations its offset may span. `None` if that cannot be read."""
    write_mask: int | None = 0
    """`None` if it cannot be read."""
    has_odd_component: bool = False
    """Whether the component is written as anything but a plain number."""
    range: int = 0
    type: str = "invalid"
    streams: int = 0
    """Two bits for each component of a stored value. Of an `emit_vertex`, its stream."""
    captures: tuple[Capture, ...] = ()

    def span(self, is_offset_constant: bool) -> int:
        """`nir_lower_clip.c` reaches the second slot of distances by an offset, and claims one."""
        may_go_on = is_offset_constant and str(self.slot.location) == "VARYING_SLOT_CLIP_DIST0"
        return max(self.slot_count or 1, 1 + may_go_on)
