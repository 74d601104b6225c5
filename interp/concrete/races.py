"""Finds data races between the invocations of a workgroup.

Barriers cut a run into *phases*, for each kind of memory. A *place* is one byte in one phase. Two
invocations race if they touch a place and one of them writes it, unless both apply the same
commutative atomic and neither uses its result. Other atomics on one place are no race either, but
their order matters. They run in the order of the invocations, which is only one of those allowed.
"""

from dataclasses import dataclass

import numpy as np

from ...ir.flags import Mode, Semantics
from ..lowering.core import READ, UPDATE, WRITE
from .numpy_floats import UNSIGNED, Lanes
from .state import State

_BUFFERS = Mode.SSBO | Mode.GLOBAL
"""These can be the same bytes, so only a barrier on both ends a phase of either."""
_KINDS = (_BUFFERS, Mode.IMAGE, Mode.SHARED)
_MET = 1 << 8
_SYNCHRONISED = Semantics.ORDERING | _MET
_SEVERAL = -1
_LOG_LIMIT = 256


@dataclass
class Contested:
    """The places that one invocation reads and another writes."""

    places: Lanes
    """In order."""
    writers: Lanes


class RaceDetector:
    """Records the accesses and barriers of one run, and looks for races once it has ended."""

    def __init__(self, state: State, memory_size: int, contested: Contested | None) -> None:
        """`contested` is what an earlier run of the same target found."""
        self._state = state
        self._memory_size = memory_size
        self._contested = contested
        self._phases = {kind: np.zeros(state.lanes, np.int64) for kind in _KINDS}
        self._steps = {kind: np.zeros(state.lanes, np.int64) for kind in _KINDS}
        """What each lane has done toward ending the phase."""
        self._touches: list[Lanes] = []

    def barrier(self, meets: bool, semantics: int, modes: int, mask: Lanes) -> None:
        """A phase ends after a release, a meeting and an acquire, on one barrier or several."""
        state = self._state
        if any(r.key.mode & _BUFFERS & ~modes for r in state.inputs.interface.resources):
            modes &= ~_BUFFERS
        for kind in _KINDS:
            taken = _MET * meets | (semantics & Semantics.ORDERING if kind & modes else 0)
            steps = self._steps[kind] | mask * taken
            ended = ~state.per_lane(state.per_input(steps != _SYNCHRONISED))
            self._phases[kind] = self._phases[kind] + ended
            self._steps[kind] = steps * ~ended

    def _places(self, positions: Lanes, size: int, kind: int) -> Lanes:
        """By byte of the word, component and lane."""
        starts = positions + self._phases[kind] * self._memory_size
        return np.asarray(starts + np.arange(size)[:, None, None])

    def record(self, positions: Lanes, size: int, mask: Lanes, mode: int, action: int) -> None:
        """Accesses of one `action` commute, unless it is `WRITE` or `UPDATE`."""
        if not (kind := _kind_of(mode)):
            return
        # Part of a split barrier does not order an access. A target gets the benefit of the doubt.
        if self._state.is_source:
            self._steps[kind] = self._steps[kind] * ~mask
        lanes = np.flatnonzero(mask)
        places = self._places(positions, size, kind)[:, :, lanes]
        touches = np.zeros((3, *places.shape), np.int64)
        touches[0], touches[1], touches[2] = places, lanes, action
        self._touches.append(touches.reshape(3, -1))
        if len(self._touches) > _LOG_LIMIT:
            self._touches = [_extremes(np.concatenate(self._touches, axis=1))]

    def spoil(self, values: list[Lanes], positions: Lanes, mode: int) -> list[Lanes]:
        """What a load gives, with each byte flipped that another invocation writes meanwhile."""
        contested, kind, size = self._contested, _kind_of(mode), values[0].itemsize
        if contested is None or not kind:
            return values
        places = self._places(positions, size, kind)
        at = np.minimum(np.searchsorted(contested.places, places), len(contested.places) - 1)
        racy = contested.places[at] == places
        racy &= contested.writers[at] != np.arange(self._state.lanes)
        flips = np.ascontiguousarray(np.moveaxis(racy, 0, -1)).view(np.uint8) * np.uint8(0xFF)
        return list(np.array(values) ^ flips.view(UNSIGNED[8 * size])[..., 0])

    def check(self) -> Contested | None:
        """Stop each input that races. A target's racy loads may be unused, so they are returned."""
        if not self._touches or not (touches := np.concatenate(self._touches, axis=1)).size:
            return None
        touches = touches[:, np.argsort(touches[0])]
        places, lanes, are_atomic = _conflicts(touches)
        state = self._state
        if state.is_source:
            ordered = np.isin(np.arange(state.lanes), lanes[are_atomic])
            state.order_matters = state.per_lane(state.per_input(ordered))
            state.inexact_path = state.inexact_path | state.order_matters
        is_race = ~(are_atomic & state.order_matters[lanes])
        places, lanes = places[is_race], lanes[is_race]
        contested = None
        if len(places) and not state.is_source:
            writes = touches[:, (touches[2] != READ) & np.isin(touches[0], places)]
            firsts = _firsts(writes[0])
            least, most = _range(writes[1], firsts)
            contested = Contested(places, np.where(least == most, least, _SEVERAL))
            _, lanes, _ = _conflicts(writes)
        state.stop(np.isin(np.arange(state.lanes), lanes), "two invocations race")
        return contested


def _kind_of(mode: int) -> int:
    return next((kind for kind in _KINDS if kind & mode), 0)


def _firsts(places: Lanes) -> Lanes:
    return np.flatnonzero(np.diff(places, prepend=-1))


def _range(values: Lanes, firsts: Lanes) -> tuple[Lanes, Lanes]:
    return np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)


def _extremes(touches: Lanes) -> Lanes:
    """Of each action on each place, the lowest and the highest lane. Those decide a conflict."""
    places, lanes, actions = touches[:, np.lexsort((touches[2], touches[0]))]
    firsts = np.flatnonzero(np.diff(places, prepend=-1) | np.diff(actions, prepend=-1))
    if not len(firsts):
        return touches
    lowest, highest = (
        np.stack([places[firsts], n, actions[firsts]]) for n in _range(lanes, firsts)
    )
    return np.concatenate([lowest, highest[:, lowest[1] != highest[1]]], axis=1)


def _conflicts(touches: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Where `touches`, sorted by place, conflict; a lane for each; and whether all are atomic."""
    places, lanes, actions = touches
    firsts = _firsts(places)
    lowest, highest = _range(lanes, firsts)
    least, most = _range(actions, firsts)
    conflicts = (lowest != highest) & ((least != most) | (most == WRITE) | (most == UPDATE))
    return places[firsts[conflicts]], lanes[firsts[conflicts]], least[conflicts] >= UPDATE
