"""An outside agent, which shows what a barrier forbids when only one invocation runs.

At each acquire or make-visible barrier it changes the writable memory of the barrier's modes. At
each release it takes a snapshot of them. It does the same to a source and to its target.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from ...ir.flags import SCOPES, Access, Mode, Semantics
from ...ir.nodes import Instr, Intrinsic
from ..lowering.core import READ, WRITE
from ..policy import INDETERMINATE, LOOSE
from ..sampling import scramble
from .access import Accessor, Visit
from .inputs import UNDEF_ONES, Inputs
from .numpy_floats import Lanes

MAX_BARRIERS: Final = 64
"""The agent ignores an input's later barriers."""

READS, PLAIN_READS, WRITES, PLAIN_WRITES = range(4)
"""The planes of the counts of accesses to each byte. A plain access is one that is no flag."""

LETS_IN: Final = Semantics.ACQUIRE | Semantics.MAKE_VISIBLE
FORM: Final = ("memory_semantics", "memory_modes", "memory_scope")
"""All that the agent asks of a barrier."""

Spared = dict[int, Lanes]
"""For the n-th barrier of each input, the bytes that the agent must leave alone."""


def involves_agent(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic) or instr.op.action != "barrier":
        return False
    indices = instr.indices
    return bool(
        indices["memory_semantics"] & (LETS_IN | Semantics.RELEASE)
        and indices["memory_modes"] & Mode.OBSERVABLE
        and indices["memory_scope"] > SCOPES.index("INVOCATION")
    )


@dataclass
class Crossing:
    """What the agent saw at the n-th barrier of each input.

    Where an input has fewer, its row is zero.
    """

    semantics: Lanes
    modes: Lanes
    scopes: Lanes
    times: Lanes
    """How many accesses to external memory came before it."""
    memory: Lanes
    """Just before the agent acts."""
    marks: Lanes
    details: Lanes
    counts: Lanes

    def holds(self, semantics: int, modes: Lanes) -> Lanes:
        """For each input and byte, whether it has one of `semantics` on the byte's mode."""
        held = np.where(self.semantics & semantics, self.modes, 0)
        kinds, rows = np.unique(held, return_inverse=True)
        return np.asarray((modes & kinds[:, None] != 0)[rows])


def byte_modes(inputs: Inputs) -> Lanes:
    """The mode of each byte of a lane that something outside may write, and 0 for the others."""
    modes = np.zeros(inputs.interface.size, np.int64)
    for resource in inputs.interface.resources:
        if not resource.access & Access.NEVER_WRITTEN:
            modes[resource.home : resource.home + resource.size] = resource.key.mode
    return modes & Mode.OBSERVABLE


class Agent:
    """Observes one run, and acts on its memory at each barrier."""

    def __init__(self, spared: Spared) -> None:
        self.spared = spared
        self.crossings: dict[int, Crossing] = {}
        self.fell_behind = False
        """Whether it has ignored a barrier for coming too late."""

    def start(self, accessor: Accessor) -> None:
        self._state, self._memory = accessor.state, accessor.memory
        inputs = self._state.inputs
        accessor.watcher = self._touch
        self.counts = np.zeros((4, *inputs.data.shape), np.uint16)
        self.constant = np.zeros(inputs.data.shape, bool)
        """The bytes that a load has claimed that nobody writes."""
        self.history = np.zeros(inputs.count, np.uint64)
        """A hash of each input's accesses to external memory, in their order."""
        self._byte_modes = byte_modes(inputs)
        self._count, self._time = np.zeros((2, inputs.count), np.int64)
        self.reached = np.zeros(inputs.count, np.int64)
        """How many barriers each input ran, with those that came too late."""
        # A barrier on one mode says nothing of a buffer of another that overlaps it.
        self.present = (inputs.starts == Inputs.zeros(inputs.interface, 1).starts).all(axis=0)

    def finish(self) -> None:
        """Called once the run has ended."""

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        if not involves_agent(instr):
            return
        reached = self.present & ~self._state.per_input(~mask)
        crossing = reached & (self._count < MAX_BARRIERS)
        self.reached += reached
        self.fell_behind |= bool((reached & ~crossing).any())
        semantics, modes, scope = (instr.indices[name] for name in FORM)
        for number in np.unique(self._count[crossing]).tolist():
            rows = np.flatnonzero(crossing & (self._count == number))
            self._cross(number, rows, semantics, modes, scope)

    def _touch(self, touch: Visit) -> None:
        if not touch.mode & Mode.OBSERVABLE:
            return
        state, size = self._state, self.constant.size
        inside = touch.mask & (touch.positions < size)
        places = (touch.positions[inside] + np.arange(touch.size)[:, None]).ravel()
        counts, is_plain = self.counts.reshape(4, -1), not touch.is_flag
        if touch.action != WRITE:
            counts[READS : PLAIN_READS + is_plain, places] += 1
        if touch.action != READ:
            counts[WRITES : PLAIN_WRITES + is_plain, places] += 1
        elif touch.access & Access.NEVER_WRITTEN:
            self.constant.reshape(-1)[places] = True
        words = np.where(inside, touch.positions * 64 + touch.size * 4 + min(touch.action, 3), 0)
        sums = scramble(words.astype(np.uint64)).sum(axis=0).reshape(-1, state.invocations).sum(1)
        took_part = state.per_input(touch.mask)
        self.history = np.where(took_part, scramble(self.history + sums), self.history)
        self._time += took_part

    def _cross(
        self,
        number: int,
        inputs: Lanes,
        semantics: int | Lanes,
        modes: int | Lanes,
        scope: int | Lanes,
    ) -> None:
        state, memory = self._state, self._memory.external
        rows = slice(None) if len(inputs) == len(memory) else inputs
        if number not in self.crossings:
            flags, data = (
                np.zeros((4, len(memory)), np.int64),
                np.zeros((3, *memory.shape), np.uint8),
            )
            self.crossings[number] = Crossing(
                flags[0],
                flags[1],
                flags[2],
                flags[3],
                data[0],
                data[1],
                data[2],
                np.zeros(self.counts.shape, np.uint16),
            )
        crossing = self.crossings[number]
        crossing.semantics[rows], crossing.modes[rows] = semantics, modes
        crossing.scopes[rows], crossing.times[rows] = scope, self._time[rows]
        crossing.memory[rows] = memory[rows]
        crossing.counts[:, rows] = self.counts[:, rows]
        self._count[rows] += 1
        marks = self._memory.external_marks
        if state.is_source:
            crossing.marks[rows] = marks[rows]
            crossing.details[rows] = self._memory.external_details[rows]
        if not np.any(semantics & LETS_IN):
            return
        # Flipping bits, unlike overwriting, does not hide a difference that is already there.
        flips = self._flips(number, rows) * crossing.holds(LETS_IN, self._byte_modes)[rows]
        if number in self.spared:
            flips[self.spared[number][rows]] = 0
        memory[rows] ^= flips
        if state.is_source and (loose := marks[rows] & LOOSE).any():
            marks[rows] = np.where((loose != 0) & (flips != 0), INDETERMINATE, marks[rows])

    def _flips(self, number: int, rows: Lanes | slice) -> Lanes:
        """Some inputs get only a word's lowest bits flipped, so that an index stays in range."""
        positions = np.arange(len(self._byte_modes), dtype=np.uint64)
        noise = (scramble(scramble(positions + (number + 1 << 32))) >> 40).astype(np.uint8)
        gentle = np.where(positions % 4 == 0, noise % 3 + 1, 0)
        is_gentle = self._state.inputs.undef[rows] <= UNDEF_ONES
        return np.asarray(np.stack([noise | 1, gentle])[is_gentle.astype(np.intp)])


class Follower(Agent):
    """For a target that has other barriers: acts between the same accesses as the source's agent.

    What it sees counts only on inputs where both runs make the same accesses.
    """

    def __init__(self, leader: Agent) -> None:
        super().__init__(leader.spared)
        self._script = leader.crossings

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        """The target's own barriers play no part."""

    def _touch(self, touch: Visit) -> None:
        if touch.mode & Mode.OBSERVABLE:
            self._catch_up()
        super()._touch(touch)

    def finish(self) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        for number in range(int(self._count.min()), len(self._script)):
            step = self._script[number]
            is_due = (self._count == number) & (step.scopes != 0) & (step.times <= self._time)
            if len(rows := np.flatnonzero(is_due)):
                self._cross(number, rows, step.semantics[rows], step.modes[rows], step.scopes[rows])
