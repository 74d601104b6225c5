"""Pointers as values. They pass through phis, selects and calls like any other component."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from ...ir.errors import UnsupportedError
from ..lowering.images import Sides
from .numpy_floats import Lanes
from .state import Component


@dataclass(slots=True, eq=False)
class Region:
    """One allocation, in each lane."""

    start: Lanes
    """Its position in the run's memory."""
    size: int | Lanes
    mode: int = 0
    access: int = 0
    """The flags of its variable."""
    format: str = "none"
    sides: Sides = ()
    """Of an image that does not have the usual size."""


GLOBAL_SPACE: Final = Region(np.zeros(0), 0)
"""Stands for all of global memory. An offset into it is an address."""


@dataclass(slots=True, eq=False)
class Pointer:
    """A region, and an offset into it in each lane. It may lie out of bounds."""

    region: Region
    offset: int | Lanes
    """Signed 64-bit."""

    def moved(self, by: int | Lanes) -> "Pointer":
        return Pointer(self.region, self.offset + by)


def as_bits(component: Component) -> Lanes:
    """Only a global pointer has bits that mean something."""
    if not isinstance(component, Pointer):
        return np.asarray(component)
    if component.region is not GLOBAL_SPACE:
        raise UnsupportedError("no semantics for the bits of a pointer that is not global")
    return np.asarray(component.offset).view(np.uint64)


def _blend_sides(mask: Lanes, a: Region, b: Region) -> Sides:
    if a.sides and b.sides:
        return tuple(np.where(mask, *pair) for pair in zip(a.sides, b.sides, strict=True))
    if (a.sides or b.sides) and np.any((b if a.sides else a).size):
        raise UnsupportedError("no semantics for a choice between images, if just one has a size")
    return a.sides or b.sides


def blend(mask: Lanes, chosen: Component, other: Component) -> Component:
    """`chosen` in the lanes of `mask`, and `other` in the rest."""
    if chosen is other:
        return chosen
    if type(chosen) is not Pointer and type(other) is not Pointer:
        return np.where(mask, chosen, other)
    pointers = [part for part in (chosen, other) if isinstance(part, Pointer)]
    if any(pointer.region is GLOBAL_SPACE for pointer in pointers):
        addresses = np.where(mask, as_bits(chosen), as_bits(other))
        return Pointer(GLOBAL_SPACE, addresses.view(np.int64)) if len(pointers) == 2 else addresses
    # A number in place of such a pointer is a null or an undef, and points at nothing.
    nowhere = Pointer(Region(pointers[0].region.start, 0, access=-1), 0)
    first, second = (part if isinstance(part, Pointer) else nowhere for part in (chosen, other))
    a, b = first.region, second.region
    if a is not b:
        if a.format != b.format and len(pointers) == 2:
            raise UnsupportedError("no semantics for a choice between images of different formats")
        start, size = np.where(mask, a.start, b.start), np.where(mask, a.size, b.size)
        like, sides = pointers[0].region, _blend_sides(mask, a, b)
        a = Region(start, size, a.mode | b.mode, a.access & b.access, like.format, sides)
    return Pointer(a, np.where(mask, first.offset, second.offset))
