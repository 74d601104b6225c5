"""Tells a target's loop that never ends from one that is only long.

It never ends if all that steers it comes back to an earlier state. A counter that has missed its
bound would take 2^32 iterations to do so, so that is told by how far it has run.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

import numpy as np

from ...ir.flags import Mode
from ...ir.nodes import Alu, Instr, Loop, Phi
from ..steering import Steering
from .allocations import Allocations
from .lane_masks import OUT_OF_FUEL
from .numpy_floats import SIGNED, Lanes
from .pointers import GLOBAL_SPACE, Pointer
from .state import State

LONG: Final = 4096
"""After this many iterations, a counter is judged."""
_SMALL = 256
_LONGEST_PERIOD = 512
_COUNTING = ("iadd", "isub", "mov")
_PRIVATE = Mode.TEMPS | Mode.SHARED

Arrivals = Sequence[tuple[Lanes, Mapping[Phi, Any]]]
"""The lanes that start an iteration, in groups, each with the values of the loop's phis."""


class LoopWatch:
    """Stops the inputs of one run on which a loop never ends."""

    def __init__(self, allocations: Allocations, source_loops: bool) -> None:
        self.allocations = allocations
        self.source_loops = source_loops
        inputs = allocations.state.inputs
        self.is_tame = allocations.state.per_lane(
            np.asarray((inputs.data.view("<u4") < _SMALL).all(axis=1))
        )
        """The lanes whose input holds no number that could explain a long loop."""
        self._steering: dict[Loop, Steering] = {}

    def __call__(self, loop: Loop) -> Callable[[Arrivals], None]:
        if loop not in self._steering:
            self._steering[loop] = Steering(loop)
        return _Entry(self, self._steering[loop]).iterate


class _Entry:
    """One run of a loop. Its state is saved at each power of two, as in Brent's method."""

    def __init__(self, watch: LoopWatch, steering: Steering) -> None:
        self._watch, self._steering = watch, steering
        self._state: State = watch.allocations.state
        self._count = self._saved_at = 0
        self._saved: list[Lanes] = []
        self._first: dict[Alu, list[Lanes]] = {}

    def iterate(self, arrivals: Arrivals) -> None:
        state, self._count = self._state, self._count + 1
        is_saved = self._count.bit_count() == 1
        if not is_saved and self._count - self._saved_at > _LONGEST_PERIOD:
            return
        mask = np.logical_or.reduce([lanes for lanes, _ in arrivals])
        now = [mask, *self._phis(arrivals), *self._memory()]
        if self._saved:
            pairs = zip(now, self._saved, strict=True)
            moved = [(a != b).reshape(state.inputs.count, -1).any(axis=1) for a, b in pairs]
            state.stop(mask & ~state.per_lane(np.logical_or.reduce(moved)), OUT_OF_FUEL)
        if is_saved:
            self._saved, self._saved_at = [part.copy() for part in now], self._count
            self._first = self._operands() | self._first if self._count > 1 else {}
        if self._count == LONG:
            state.stop(mask & self._watch.is_tame & self._has_run_away(), OUT_OF_FUEL)

    def _phis(self, arrivals: Arrivals) -> list[Lanes]:
        """Each component has two numbers for a lane, as a pointer needs."""
        rows = []
        for phi in self._steering.phis:
            for component in range(phi.width):
                row = np.zeros((self._state.lanes, 2), np.uint64)
                for lanes, values in arrivals:
                    value = values[phi][0][component]
                    parts = [value]
                    if type(value) is Pointer:
                        is_global = value.region is GLOBAL_SPACE
                        parts = [value.offset, 0 if is_global else value.region.start]
                    for column, part in enumerate(parts):
                        np.copyto(row[:, column], np.asarray(part), "unsafe", lanes)
                rows.append(row)
        return rows

    def _memory(self) -> list[Lanes]:
        """Each has equal parts for the inputs, in their order."""
        allocations, rows = self._watch.allocations, []
        memory, modes = allocations.memory, 0
        memory.held.release()
        regions = []
        for place_modes, owner in self._steering.places:
            if owner is None:
                modes |= place_modes
            else:
                regions.append(allocations.regions[owner])
        if modes & ~_PRIVATE:
            rows.append(memory.external)
        if modes & _PRIVATE:
            regions = list(allocations.regions.values())
        for region in regions:
            if region.mode & _PRIVATE and region.size:
                rows.append(memory.data[region.start[:, None] + np.arange(int(region.size))])
        return rows

    def _operands(self) -> dict[Alu, list[Lanes]]:
        """Of the comparisons that have run, as signed numbers."""
        values = self._state.values
        return {
            test: [
                values[src][swizzle[0]].view(SIGNED[src.bits]).astype(np.int64)
                for src, swizzle in zip(test.srcs, test.swizzles, strict=True)
            ]
            for test in self._steering.comparisons
            if test in values and all(type(values[src][0]) is not Pointer for src in test.srcs)
        }

    def _has_run_away(self) -> Lanes:
        """Where a counter has left a small bound far behind, and no test has begun far apart."""
        is_far, is_explained = np.zeros((2, self._state.lanes), bool)
        # A loop that counts down from -1 may be meant to, unless it replaces one that was short.
        least = -_SMALL if self._watch.source_loops else 0
        for test, now in self._operands().items():
            first = self._first[test]
            steps = [np.abs(new - old) for new, old in zip(now, first, strict=True)]
            is_small = np.logical_and.reduce([(least <= n) & (n < _SMALL) for n in first])
            is_explained |= ~is_small & ((steps[0] | steps[1]) != 0)
            for src, ours, theirs in zip(test.srcs, steps, steps[::-1], strict=True):
                if _can_count(src) and not test.op.float_flags:
                    is_far |= (theirs == 0) & (ours > LONG // 2) & (ours < LONG * _SMALL)
        return np.asarray(is_far & ~is_explained)


def _can_count(value: Instr) -> bool:
    """Whether it would go on for millions of iterations before it wraps."""
    return value.bits >= 32 and (not isinstance(value, Alu) or value.op.name in _COUNTING)
