"""The promises of access flags, which only a whole run can confirm."""

import numpy as np

from ...ir.flags import Access
from ..lowering.core import READ, UPDATE, WRITE
from .numpy_floats import Lanes
from .state import State

ANY_ATOMIC = UPDATE + 1
"""A target's atomic write with no used result. `umin` by 0 may become an exchange, or a store."""

REORDERABLE_STORE = "a store is marked reorderable"
"""In any memory, as passes take an instruction with that flag to have no effect."""

_LOG_LIMIT = 256


_Entry = tuple[Lanes, int, Lanes]
"""Positions, the size of the word at each, and the lanes that took part."""


class AccessClaims:
    """Checks `readonly`, `reorderable` and `writeonly` against what the run did, byte by byte."""

    def __init__(self, state: State, memory_size: int) -> None:
        self._state = state
        self._memory_size = memory_size
        self._reads, self._writes = _ByteSet(memory_size), _ByteSet(memory_size)
        self._never_read, self._never_written = _ByteSet(memory_size), _ByteSet(memory_size)

    def record(self, positions: Lanes, size: int, mask: Lanes, action: int, access: int) -> None:
        entry = (positions, size, mask)
        if action & READ:
            self._reads.add(entry)
        if action & WRITE:
            self._writes.add(entry)
        if access & Access.NEVER_WRITTEN:
            self._never_written.add(entry)
        if access & Access.NON_READABLE:
            self._never_read.add(entry)

    def written(self) -> Lanes:
        """Whether the run stored to each byte, with a row for each input."""
        return self._writes.bytes().reshape(self._state.inputs.data.shape)

    def check(self) -> None:
        state = self._state
        for claimed, done, reason in (
            (
                self._never_written,
                self._writes,
                "it writes memory that it marks readonly or reorderable",
            ),
            (self._never_read, self._reads, "it reads memory that it marks writeonly"),
        ):
            if claimed.is_used and done.is_used:
                broken = (claimed.bytes() & done.bytes()).reshape(state.inputs.count, -1)
                state.stop(state.per_lane(np.asarray(broken.any(axis=1))), reason)


class _ByteSet:
    """Bytes of external memory. Most runs never ask, so entries wait in a list until one does."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._pending: list[_Entry] = []
        self._starts: dict[int, Lanes] = {}
        """By the size of a word, where one starts. The last place stands for all other memory."""
        self.is_used = False

    def add(self, entry: _Entry) -> None:
        self.is_used = True
        self._pending.append(entry)
        if len(self._pending) > _LOG_LIMIT:
            self._enter_pending()

    def _enter_pending(self) -> None:
        for positions, size, mask in self._pending:
            if size not in self._starts:
                self._starts[size] = np.zeros(self._size + 1, bool)
            taken = positions if mask.all() else positions.compress(mask, axis=1)
            self._starts[size].put(taken, True, mode="clip")
        self._pending.clear()

    def bytes(self) -> Lanes:
        self._enter_pending()
        found = np.zeros(self._size + 16, bool)
        for size, starts in self._starts.items():
            for byte in range(size):
                found[byte : byte + len(starts)] |= starts
        return found[: self._size]
