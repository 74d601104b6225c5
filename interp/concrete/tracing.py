"""Records what a run touches, and the values that it is asked to watch."""

from typing import NamedTuple

import numpy as np

from ...ir.flags import Mode
from ...ir.nodes import Instr, Intrinsic
from ..lowering.core import READ, UPDATE
from .access import Accessor
from .numpy_floats import Lanes
from .pointers import GLOBAL_SPACE, Pointer, as_bits

WATCH = "watch"
"""The index that makes a `nop` report its sources, under the number that it holds."""


class Touch(NamedTuple):
    """One execution of an access. Arrays have a row for each word, and a column for each lane."""

    site: int
    """The instruction's place among those of the shader's core."""
    action: int
    mode: int
    size: int
    """Of a word."""
    offsets: Lanes
    """From the start of the allocation. In global memory they are addresses."""
    positions: Lanes
    """In the run's memory."""
    mask: Lanes
    inside: Lanes
    """The words of active lanes that lie in their allocation."""


class Sighting(NamedTuple):
    """One execution of a watching `nop`."""

    number: int
    mask: Lanes
    values: list[Lanes]
    """For each source, a row for each component."""
    undefined: list[Lanes]
    """The same, for whether a source's run has marked it."""


class Tracer:
    """An observer that changes nothing, unless it makes some modes robust."""

    def __init__(self, robust_modes: int = 0) -> None:
        self.touches: list[Touch] = []
        self.sightings: list[Sighting] = []
        self._robust_modes = robust_modes
        self._site = 0
        self._repeats = False

    def start(self, accessor: Accessor) -> None:
        self._state = accessor.state
        self._sites = {instr: n for n, instr in enumerate(self._state.shader.instructions())}
        accessor.on_reach, accessor.robust_modes = self._record, self._robust_modes

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        self._site = self._sites[instr]
        if (number := instr.indices.get(WATCH)) is not None:
            values = [np.array([*map(as_bits, self._state.values[src])]) for src in instr.srcs]
            undefined = [self._undefined(src) for src in instr.srcs]
            self.sightings.append(Sighting(number, mask, values, undefined))

    def _undefined(self, value: Instr) -> Lanes:
        nowhere = ~self._state.everyone
        return np.array([nowhere if m is None else m != 0 for m in self._state.marks_of(value)])

    def _record(
        self,
        pointer: Pointer,
        offsets: Lanes,
        size: int,
        mask: Lanes,
        action: int,
        located: tuple[Lanes, Lanes | None],
    ) -> None:
        positions, outside = located
        is_repeat, self._repeats = self._repeats, False
        if is_repeat:
            return
        # A target's load that strays comes a second time, byte by byte.
        self._repeats = (
            outside is not None and size > 1 and action == READ and not self._state.is_source
        )
        shape = positions.shape
        self.touches.append(
            Touch(
                self._site,
                min(action, UPDATE),
                Mode.GLOBAL if pointer.region is GLOBAL_SPACE else pointer.region.mode,
                size,
                np.broadcast_to(pointer.offset + offsets, shape),
                positions,
                mask,
                np.broadcast_to(mask, shape) if outside is None else mask & ~outside,
            )
        )
