"""An outside agent, which shows what a barrier forbids when only one invocation runs.

At each acquire or make-visible barrier it changes the writable memory of the barrier's modes. At
each release it takes a snapshot of them. It does the same to a source and to its target.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from ...ir.flags import SCOPES, Access, Mode, Semantics
from ...ir.nodes import Instr, Intrinsic
from ..policy import INDETERMINATE, LOOSE
from ..sampling import scramble
from .access import Accessor
from .inputs import UNDEF_ONES, Inputs
from .numpy_floats import Lanes

MAX_BARRIERS: Final = 64
"""The agent ignores an input's later barriers."""

_LETS_IN = Semantics.ACQUIRE | Semantics.MAKE_VISIBLE

Spared = dict[int, Lanes]
"""For the n-th barrier of each input, the bytes that the agent must leave alone."""


def involves_agent(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic) or instr.op.action != "barrier":
        return False
    indices = instr.indices
    return bool(
        indices["memory_semantics"] & (_LETS_IN | Semantics.RELEASE)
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
    memory: Lanes
    """Just before the agent acts."""
    marks: Lanes
    details: Lanes
    write_counts: Lanes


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
        self._write_counts = np.zeros(inputs.data.shape, np.uint16)
        accessor.write_counts = self._write_counts.reshape(-1)
        self._byte_modes = byte_modes(inputs)
        self._count = np.zeros(inputs.count, np.int64)
        # A barrier on one mode says nothing of a buffer of another that overlaps it.
        self._present = (inputs.starts == Inputs.zeros(inputs.interface, 1).starts).all(axis=0)

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        if not involves_agent(instr):
            return
        reached = self._present & ~self._state.per_input(~mask)
        crossing = reached & (self._count < MAX_BARRIERS)
        self.fell_behind |= bool((reached & ~crossing).any())
        for number in np.unique(self._count[crossing]).tolist():
            self._cross(instr, number, np.flatnonzero(crossing & (self._count == number)))
        self._count += crossing

    def _cross(self, barrier: Intrinsic, number: int, rows: Lanes) -> None:
        state, memory = self._state, self._memory.external
        if number not in self.crossings:
            flags, data = (
                np.zeros((3, len(memory)), np.int64),
                np.zeros((3, *memory.shape), np.uint8),
            )
            counts = np.zeros_like(self._write_counts)
            self.crossings[number] = Crossing(
                flags[0], flags[1], flags[2], data[0], data[1], data[2], counts
            )
        crossing = self.crossings[number]
        semantics, modes = barrier.indices["memory_semantics"], barrier.indices["memory_modes"]
        crossing.semantics[rows], crossing.modes[rows] = semantics, modes
        crossing.scopes[rows] = barrier.indices["memory_scope"]
        crossing.memory[rows] = memory[rows]
        crossing.write_counts[rows] = self._write_counts[rows]
        marks = self._memory.external_marks
        if state.is_source:
            crossing.marks[rows] = marks[rows]
            crossing.details[rows] = self._memory.external_details[rows]
        if not semantics & _LETS_IN:
            return
        # Flipping bits, unlike overwriting, does not hide a difference that is already there.
        flips = self._flips(number, rows) * (self._byte_modes & modes != 0)
        if number in self.spared:
            flips[self.spared[number][rows]] = 0
        memory[rows] ^= flips
        if state.is_source:
            marks[rows] = np.where(
                (marks[rows] & LOOSE != 0) & (flips != 0), INDETERMINATE, marks[rows]
            )

    def _flips(self, number: int, rows: Lanes) -> Lanes:
        """Some inputs get only a word's lowest bits flipped, so that an index stays in range."""
        positions = np.arange(len(self._byte_modes), dtype=np.uint64)
        noise = (scramble(scramble(positions + (number + 1 << 32))) >> 40).astype(np.uint8)
        gentle = np.where(positions % 4 == 0, noise % 3 + 1, 0)
        return np.where(self._state.inputs.undef[rows, None] <= UNDEF_ONES, gentle, noise | 1)
