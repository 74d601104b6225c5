"""The accesses and barriers of a run, in their order, as far as other invocations can see them."""

from dataclasses import dataclass, fields, replace
from typing import Final, NamedTuple

import numpy as np

from ...ir.flags import Mode
from ...ir.nodes import Instr, Intrinsic
from ..lowering.core import READ, WRITE
from .access import Accessor, Visit
from .numpy_floats import Lanes

SHARED_MODES: Final = Mode.OBSERVABLE | Mode.SHARED
"""The memory that several invocations can reach."""
_MOST_POSITIONS = 1 << 24


def is_by_offset(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and bool(instr.op.mode & SHARED_MODES)


class Fence(NamedTuple):
    """One barrier on one input."""

    time: int
    lanes: Lanes
    """Which of the input's invocations ran it."""
    meeting: int
    """Its execution scope."""
    scope: int
    semantics: int
    modes: int


@dataclass
class Bytes:
    """The accesses on one input. Each array has an element for each byte that one touched."""

    time: Lanes
    lane: Lanes
    place: Lanes
    """In external memory or, past its end, in shared memory."""
    mode: Lanes
    access: Lanes
    reads: Lanes
    """Whether its instruction gives a value that is used."""
    writes: Lanes
    is_flag: Lanes
    is_atomic: Lanes

    def where(self, kept: Lanes) -> "Bytes":
        return Bytes(*(getattr(self, field.name)[kept] for field in fields(self)))


class History(NamedTuple):
    """What the invocations did on one input. They run in step, so they share one clock."""

    touched: Bytes
    fences: list[Fence]

    def backwards(self) -> "History":
        """An acquire is a release with time reversed."""
        fences = [fence._replace(time=-fence.time) for fence in reversed(self.fences)]
        return History(replace(self.touched, time=-self.touched.time), fences)


class Trace:
    """Records a run."""

    def __init__(self, only_derefs: bool) -> None:
        self._only_derefs = only_derefs
        self._events: list[tuple[Intrinsic, Visit | None, Lanes]] = []
        self._positions = 0

    @property
    def is_whole(self) -> bool:
        return self._positions <= _MOST_POSITIONS

    def start(self, accessor: Accessor) -> None:
        self._state, self._memory = accessor.state, accessor.memory
        self._used = self._state.shader.used_values()
        self.shared_size = self._memory.shared_size
        accessor.watcher = self._touch

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        self._instr = instr
        if instr.op.action == "barrier" and self.is_whole:
            self._positions += mask.size
            self._events.append((instr, None, mask))

    def _touch(self, touch: Visit) -> None:
        if self._only_derefs and is_by_offset(self._instr):
            return
        if touch.mode & SHARED_MODES and self.is_whole:
            self._positions += touch.positions.size
            self._events.append((self._instr, touch, touch.mask))

    def paths(self) -> Lanes:
        """For each input, whether some invocation took part in each event, and whether not all."""
        shape = (len(self._events), self._state.inputs.count, self._state.invocations)
        masks = np.array([mask for _, _, mask in self._events], bool).reshape(shape)
        return np.concatenate([masks.any(axis=2), ~masks.all(axis=2)]).T

    def history(self, number: int) -> History:
        """Of that input."""
        count, size = self._state.invocations, self._state.inputs.interface.size
        own = slice(number * count, (number + 1) * count)
        fences, facts, lanes, positions = [], [], [], []
        for time, (instr, touch, mask) in enumerate(self._events):
            if not len(active := np.flatnonzero(mask[own])):
                continue
            if touch is None:
                names = ("execution_scope", "memory_scope", "memory_semantics", "memory_modes")
                fences.append(Fence(time, mask[own], *(instr.indices[name] for name in names)))
                continue
            reads = touch.action != WRITE and (instr in self._used or not instr.width)
            flags = reads, touch.action != READ, touch.is_flag, touch.action > WRITE
            facts.append((time, touch.mode, touch.access, *flags))
            starts = touch.positions[:, own][:, active]
            positions.append((starts + np.arange(touch.size)[:, None, None]).ravel())
            lanes.append(np.tile(active, len(starts) * touch.size))
        table = np.array(facts, np.int64).reshape(-1, 7).repeat(list(map(len, lanes)), axis=0).T
        lane, position = (np.concatenate([np.zeros(0, np.int64), *a]) for a in (lanes, positions))
        shared = position - self._memory.external.size - number * self.shared_size
        place = np.where(shared < 0, position - number * size, size + shared)
        mode = np.where(shared < 0, table[1] & Mode.OBSERVABLE, Mode.SHARED)
        touched = Bytes(table[0], lane, place, mode, table[2], *table[3:].astype(bool))
        return History(touched.where(shared < self.shared_size), fences)
