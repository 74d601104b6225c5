"""Loads, stores, copies and atomics, whatever intrinsic asks for them.

A source that leaves an allocation has no meaning. A target's load may be speculative, so there its
stray bytes are arbitrary. A target's store that does so is a defect.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...ir.flags import Access, AluFlag, Mode
from ...ir.nodes import Instr
from ..lowering.core import BOOL_BYTES, READ, UPDATE, WRITE, Atomic, Ends
from ..policy import INDETERMINATE
from . import byte_marks
from .arithmetic import Arithmetic
from .memory import Memory
from .numpy_floats import UNSIGNED, Lanes
from .pointers import GLOBAL_SPACE, Pointer, as_bits
from .promises import ANY_ATOMIC, REORDERABLE_STORE, AccessClaims
from .races import Contested, RaceDetector
from .state import Marks, State, any_lane, steered

_MANY_INVOCATIONS = 64


@lru_cache(maxsize=1024)
def spaced(step: int, components: int) -> Lanes:
    """A column with the offset of each component in the bit set `components`."""
    return np.array([[n * step] for n in range(16) if components >> n & 1], np.int64)


def _each_byte(offsets: Lanes, size: int) -> Lanes:
    return (offsets + np.arange(size)).reshape(-1, 1)


def _mode_of(pointer: Pointer) -> int:
    return Mode.GLOBAL if pointer.region is GLOBAL_SPACE else pointer.region.mode


class Visit(NamedTuple):
    """An access, as `Accessor.reach` has resolved it."""

    positions: Lanes
    size: int
    mask: Lanes
    mode: int
    action: int
    access: int

    @property
    def is_flag(self) -> bool:
        """Whether invocations can signal to each other through it."""
        signals = Access.COHERENT | Access.VOLATILE | Access.ATOMIC
        return self.action > WRITE or bool(self.access & signals)


class Accessor:
    """Moves a run's bytes and their marks.

    An access passes through `reach`, which checks its bounds and records it for promises and
    races. Only `HeldWords` go round that, and none are held while an observer listens.
    """

    def __init__(
        self, state: State, memory: Memory, arithmetic: Arithmetic, contested: Contested | None
    ) -> None:
        self.state = state
        self.memory = memory
        self.arithmetic = arithmetic
        self.claims = AccessClaims(state, state.inputs.data.size)
        self.watcher: Callable[[Visit], None] | None = None
        """An observer's way to hear of each access, just before it happens."""
        self.on_reach: Callable[..., None] | None = None
        """Told of each access, if an observer asks."""
        self.robust_modes = 0
        """In these, a load that is out of bounds gives zeros, and such a store does nothing."""
        concurrent = state.invocations > 1
        self.races = RaceDetector(state, len(memory.data), contested) if concurrent else None

    def finish(self) -> Contested | None:
        """Check what only the whole run shows. Gives the places of a target's racy loads."""
        self.claims.check()
        return self.races.check() if self.races else None

    def reach(
        self, pointer: Pointer, offsets: Lanes, size: int, mask: Lanes, action: int, access: int
    ) -> tuple[Lanes, Lanes | None]:
        """As `Memory.locate`, for an access that is about to happen.

        `action` is `READ`, `WRITE`, `UPDATE`, or a higher number for each commutative atomic.
        """
        positions, outside = self.memory.locate(pointer, offsets, size, mask)
        if self.on_reach:
            self.on_reach(pointer, offsets, size, mask, action, (positions, outside))
        if outside is not None and self.robust_modes & _mode_of(pointer):
            self.memory.clear_sink()
        elif outside is not None and (action != READ or self.state.is_source):
            what = "a load" if action == READ else "a store"
            self.state.stop(mask & outside.any(axis=0), f"{what} is out of bounds")
        if action != READ and access & Access.CAN_REORDER:
            self.state.stop(mask, REORDERABLE_STORE)
        region, mode = pointer.region, _mode_of(pointer)
        is_constant = (access | region.access) & Access.NEVER_WRITTEN
        if mode & Mode.RESULTS:
            step = self._lanes_alike(positions, mask)
            entry = positions[:, ::step], size, mask[::step]
            self.claims.record(*entry, min(action, UPDATE), access | region.access)
        if self.watcher:
            self.watcher(Visit(positions, size, mask, mode, action, access | region.access))
        # A write to what is claimed to be constant breaks that claim, and needs no race to show.
        if self.races and not (action == READ and mode & Mode.OBSERVABLE and is_constant):
            is_excused = access & Access.ATOMIC and not self.state.is_source
            if not (is_excused and action == READ):
                action = ANY_ATOMIC if is_excused and action == WRITE else action
                self.races.record(positions, size, mask, mode, action)
        return positions, outside

    def _lanes_alike(self, positions: Lanes, mask: Lanes) -> int:
        """A large workgroup's size, if all its invocations touch the same words, and else 1."""
        count = self.state.invocations
        if count < _MANY_INVOCATIONS or mask is not self.state.everyone:
            return 1
        groups = positions.reshape(-1, count)
        return count if (groups == groups[:, :1]).all() else 1

    def _straddles_pages(self, pointer: Pointer, offsets: Lanes, size: int) -> bool:
        """A target may merge two stores from either side of a page's edge. It goes by bytes."""
        if self.state.is_source:
            return False
        page = self.state.inputs.interface.page_bytes
        return bool(any_lane(pointer.offset + offsets & page - 1 > page - size))

    def load(
        self,
        instr: Instr,
        pointer: Pointer,
        offsets: Lanes,
        bits: int,
        mask: Lanes,
        access: int = 0,
    ) -> tuple[list[Lanes], Marks | None]:
        """A value for each offset. `instr` only picks the bits of a load that misses."""
        size = bits // 8
        if held := self.memory.held.load(pointer, offsets, size):
            return held, None
        positions, outside = self.reach(pointer, offsets, size, mask, READ, access)
        # A target may read too much and regroup the words, so each byte strays on its own.
        if outside is not None and size > 1 and not self.state.is_source:
            parts, _ = self.load(instr, pointer, _each_byte(offsets, size), 8, mask, access)
            rows = np.array(parts).T.copy().view(UNSIGNED[bits])
            return list(rows.T.copy()), None
        words = self.memory.words[size]
        if (step := self._lanes_alike(positions, mask)) > 1:
            values = list(words[positions[:, ::step]].repeat(step, axis=1))
        else:
            values = [words[positions[component]] for component in range(len(positions))]
        if self.state.is_source:
            is_plain = step > 1 and not self.memory.mark_words[size][positions[:, ::step]].any()
            return values, None if is_plain else self._marks_at(positions, size)
        if self.races:
            values = self.races.spoil(values, positions, _mode_of(pointer))
        if outside is not None:
            values = list(np.where(outside, self.state.junk(instr, bits, len(values)), values))
        return values, None

    def _marks_at(self, positions: Lanes, size: int) -> Marks | None:
        words = self.memory.mark_words[size][positions]
        if not any_lane(words):
            return None
        details = self.memory.detail_words[size]
        return list(byte_marks.from_bytes(words, size, lambda: details[positions]))

    def store(
        self,
        pointer: Pointer,
        offsets: Lanes,
        values: Sequence[Lanes],
        marks: Marks | None,
        mask: Lanes,
        access: int = 0,
    ) -> None:
        is_plain = not (marks or access & Access.CAN_REORDER or self.on_reach or self.watcher)
        if is_plain and self.memory.held.store(pointer, offsets, values, mask):
            return
        size = values[0].itemsize
        if pointer.region is GLOBAL_SPACE and self._straddles_pages(pointer, offsets, size):
            values = list(np.array(values).T.copy().view(np.uint8).T)
            offsets, size = _each_byte(offsets, size), 1
        positions, _ = self.reach(pointer, offsets, size, mask, WRITE, access)
        self._write(positions, values, marks, mask)

    def _write(
        self, positions: Lanes, values: Sequence[Lanes], marks: Marks | None, mask: Lanes
    ) -> None:
        memory, size = self.memory, values[0].itemsize
        if mask is not self.state.everyone:
            positions = np.where(mask, positions, memory.sink)
        words = memory.words[size]
        for component, value in enumerate(values):
            words[positions[component]] = value
        if marks:
            rows = np.array([self.state.unmarked if mark is None else mark for mark in marks])
            memory.mark_words[size][positions], details = byte_marks.to_bytes(rows, size)
            if details is not None:
                memory.detail_words[size][positions] = details
        elif self.state.is_source:
            memory.mark_words[size][positions] = 0

    def load_booleans(
        self,
        instr: Instr,
        pointer: Pointer,
        offsets: Lanes,
        bits: int,
        mask: Lanes,
        access: int = 0,
    ) -> tuple[list[Lanes], Marks | None]:
        """Memory holds a boolean as a 32-bit 0 or 1. Lowerings disagree about any other word."""
        words, marks = self.load(instr, pointer, offsets, 8 * BOOL_BYTES, mask, access)
        values = [word != 0 if bits == 1 else -(word != 0).astype(UNSIGNED[bits]) for word in words]
        if not self.state.is_source:
            return values, None
        odd = [(word > 1).astype(np.uint64) for word in words]
        for component, mark in enumerate(marks or ()):
            if mark is not None:
                odd[component] |= steered(mark)
        return values, [mark if any_lane(mark) else None for mark in odd]

    def copy(
        self,
        instr: Instr,
        ends: Ends,
        pointers: tuple[Pointer, Pointer],
        offsets: tuple[Lanes, Lanes],
        mask: Lanes,
    ) -> None:
        """Move bytes, marks included. Each pair has the destination first."""
        state, memory = self.state, self.memory
        origin, outside = self.reach(pointers[1], offsets[1], 1, mask, READ, ends.origin_access)
        goal, _ = self.reach(pointers[0], offsets[0], 1, mask, WRITE, ends.goal_access)
        data = memory.data[origin]
        if self.races and len(data):
            data = np.array(self.races.spoil(list(data), origin, _mode_of(pointers[1])))
        state.bytes_copied += len(origin)
        if state.is_source:
            apart = (goal.min(axis=0) > origin.max(axis=0)) | (
                origin.min(axis=0) > goal.max(axis=0)
            )
            for lane in np.flatnonzero(mask & ~apart & (goal != origin).any(axis=0)):
                if np.isin(goal[:, lane], origin[:, lane]).any():
                    state.stop(np.arange(state.lanes) == lane, "a copy overlaps itself in part")
        elif outside is not None:
            data = np.where(outside, state.junk(instr, 8)[0], data)
        goal = np.where(mask, goal, memory.sink)
        memory.data[goal] = data
        if state.is_source:
            memory.marks[goal], memory.details[goal] = memory.marks[origin], memory.details[origin]

    def forget(self, pointer: Pointer, offsets: Lanes, mask: Lanes) -> None:
        """Make these bytes of a source indeterminate."""
        positions, _ = self.memory.locate(pointer, offsets, 1, mask)
        self.memory.marks[np.where(mask, positions, self.memory.sink)] = INDETERMINATE

    def _turns(self, positions: Lanes, mask: Lanes) -> Iterator[Lanes]:
        """`mask` in parts, so that the invocations that share a word take it in their order."""
        if self.state.invocations == 1:
            yield mask
            return
        lanes = np.flatnonzero(mask)
        # Atomics are aligned, and those of one instruction have one size.
        lanes = lanes[np.argsort(positions[lanes], kind="stable")]
        ordered = positions[lanes]
        ranks = np.full(self.state.lanes, -1)
        ranks[lanes] = np.arange(len(lanes)) - np.searchsorted(ordered, ordered)
        for rank in range(ranks.max(initial=0) + 1):
            yield ranks == rank

    def atomic(
        self, instr: Instr, op: Atomic, pointer: Pointer, mask: Lanes, is_used: bool
    ) -> None:
        state, size = self.state, instr.bits // 8
        # A loop that swaps until it succeeds is how any other atomic is lowered.
        is_used = is_used and (state.is_source or len(op.operands) == 1)
        action = UPDATE if is_used else op.action_if_unused if state.is_source else ANY_ATOMIC
        positions, _ = self.reach(pointer, spaced(0, 1), size, mask, action, op.access)
        data = [as_bits(state.values[operand][0]) for operand in op.operands]
        data_marks = [state.marks_of(operand)[0] for operand in op.operands]
        result, result_mark = data[0], None
        for turn in self._turns(positions[0], mask):
            old = self.memory.words[size][positions[0]]
            old_marks = (state.is_source and self._marks_at(positions, size)) or [None]
            new, new_marks = data, data_marks
            if op.update:
                new, new_marks = self.arithmetic.apply(
                    op.update, AluFlag.FLOAT, [old, *data], old_marks + data_marks
                )
            self._write(positions, new, new_marks if state.is_source else None, turn)
            result = np.where(turn, old, result)
            if old_marks[0] is not None:
                result_mark = np.where(
                    turn, old_marks[0], 0 if result_mark is None else result_mark
                )
        state.define(instr, [result], [result_mark])
