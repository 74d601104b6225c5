"""Keeps the words of private variables as values, until something needs their bytes.

A shader that is not yet in SSA form spends most of its run on such loads and stores, and each
would otherwise scatter or gather over all lanes.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...ir.flags import Mode
from .numpy_floats import Lanes
from .pointers import Pointer, Region


def _places(pointer: Pointer, offsets: Lanes, size: int) -> list[int] | None:
    """The offset of each word, if they are whole words of one variable, the same in all lanes."""
    region, first = pointer.region, pointer.offset
    if type(first) is not int or type(region.size) is not int or not region.mode & Mode.TEMPS:
        return None
    places = [first + offset for (offset,) in offsets.tolist()]
    end = region.size - size
    return places if all(0 <= at <= end and not at % size for at in places) else None


class HeldWords:
    """Fully defined words that a run has stored, and that are not yet in its memory.

    Those of one variable have one size and are aligned, so no two overlap.
    """

    def __init__(self, write: Callable[[Lanes, Lanes], None], everyone: Lanes) -> None:
        """`write` takes positions, and the words for them."""
        self._write = write
        self._everyone = everyone
        self._held: dict[Region, tuple[int, dict[int, Lanes]]] = {}

    def load(self, pointer: Pointer, offsets: Lanes, size: int) -> list[Lanes] | None:
        """`None` unless it holds them all."""
        held_size, words = self._held.get(pointer.region, (0, {}))
        places = _places(pointer, offsets, size) if size == held_size else None
        if places is None or not all(at in words for at in places):
            return None
        return [words[at] for at in places]

    def store(self, pointer: Pointer, offsets: Lanes, values: Sequence[Lanes], mask: Lanes) -> bool:
        """Whether it took them."""
        size = values[0].itemsize
        if (places := _places(pointer, offsets, size)) is None:
            return False
        if mask is not self._everyone:
            if (old := self.load(pointer, offsets, size)) is None:
                return False
            values = [np.where(mask, *pair) for pair in zip(values, old, strict=True)]
        held_size, words = self._held.setdefault(pointer.region, (size, {}))
        if size == held_size:
            words.update(zip(places, values, strict=True))
        return size == held_size

    def release(self, region: Region | None = None) -> None:
        """Write out all that an access to `region` might touch, or else everything."""
        if not self._held or (region and not region.mode & Mode.TEMPS):
            return
        # A choice between variables has a size for each lane.
        for owner in [region] if region and type(region.size) is int else list(self._held):
            for offset, word in self._held.pop(owner, (0, {}))[1].items():
                self._write(owner.start + offset, word)
