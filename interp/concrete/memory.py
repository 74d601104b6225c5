"""A run's memory: one array of bytes that holds every allocation of every lane.

External memory comes first, a row for each input. Shared memory follows, a row for each input, and
then private memory, a row for each lane. The last few bytes take the stores of inactive lanes.
"""

from functools import cached_property, partial

import numpy as np

from ...ir.errors import NirfuzzError
from ...ir.flags import Mode
from ...ir.limits import MAX_MEMORY_BYTES
from ..interface import GLOBAL_KEY, GLOBAL_PAGES, ResourceKey
from ..policy import INDETERMINATE
from .held_words import HeldWords
from .numpy_floats import UNSIGNED, Lanes
from .pointers import GLOBAL_SPACE, Pointer, Region
from .state import State, any_lane, filled

NO_PAGE = -1
TOO_MANY_PAGES = f"it touches over {GLOBAL_PAGES} pages of global memory"


def _word_views(buffer: Lanes) -> dict[int, Lanes]:
    """By size in bytes, a view whose element n is the word that starts at byte n."""
    return {
        size: np.ndarray((len(buffer) - size + 1,), UNSIGNED[8 * size], buffer, strides=(1,))
        for size in (1, 2, 4, 8)
    }


def _write_defined(
    words: dict[int, Lanes], marks: dict[int, Lanes] | None, positions: Lanes, values: Lanes
) -> None:
    words[values.itemsize][positions] = values
    if marks:
        marks[values.itemsize][positions] = 0


def padded(size: int) -> int:
    return -(-size // 8) * 8


class Memory:
    """The bytes of one run, and the way from a pointer to their positions.

    A position that is out of bounds lies in the sink, so no access can touch another allocation by
    mistake.
    """

    def __init__(self, state: State, shared: int, private: int, pages: Lanes | None) -> None:
        """`shared` and `private` are sizes. A target takes the `pages` of its source's run."""
        if shared + private > MAX_MEMORY_BYTES:
            limit = MAX_MEMORY_BYTES >> 20
            raise NirfuzzError(f"the shader's variables are over the limit of {limit} MiB")
        self.state = state
        inputs = state.inputs
        self.shared_size = shared
        self._external_end = inputs.data.size
        self._shared_end = self._external_end + inputs.count * shared
        self.sink = self._shared_end + state.lanes * private
        self.data = np.empty(self.sink + 8, np.uint8)
        self.external = self.data[: self._external_end].reshape(inputs.data.shape)
        self.external[:] = inputs.data
        self.words = _word_views(self.data)
        self._input = state.per_lane(np.arange(inputs.count))
        self._starts = state.per_lane(inputs.starts) + self._input * inputs.interface.size
        self._next_shared = self._external_end + self._input * shared
        self._next_private = self._shared_end + np.arange(state.lanes) * private
        self.pages = np.full((GLOBAL_PAGES, inputs.count), NO_PAGE) if pages is None else pages
        """The global page in each slot, for each input. A source fills slots as it goes."""
        self.external_marks = self.external_details = self.external[:0]
        """A target has none."""
        if state.is_source:
            self.marks = np.zeros_like(self.data)
            self.external_marks = self.marks[: self._external_end].reshape(inputs.data.shape)
            self.marks[self._external_end : self.sink] = INDETERMINATE
            self.mark_words = _word_views(self.marks)
            self.details = np.zeros(len(self.data), np.uint8)
            self.external_details = self.details[: self._external_end].reshape(inputs.data.shape)
            self.detail_words = _word_views(self.details)
        elif self.sink > self._external_end:
            junk = state.per_lane(inputs.junk).T
            self._fill(self.data[self._external_end : self._shared_end], junk[:: state.invocations])
            self._fill(self.data[self._shared_end : self.sink], junk)
        marks = self.mark_words if state.is_source else None
        self.held = HeldWords(partial(_write_defined, self.words, marks), state.everyone)

    @staticmethod
    def _fill(rows: Lanes, junk: Lanes) -> None:
        words = rows.view(np.uint64).reshape(len(junk), -1)
        words[:] = junk[:, np.arange(words.shape[1]) % junk.shape[1]]

    def allocate(self, size: int, mode: int) -> Region:
        if mode == Mode.SHARED:
            start, self._next_shared = self._next_shared, self._next_shared + padded(size)
        else:
            start, self._next_private = self._next_private, self._next_private + padded(size)
        return Region(start, size, mode)

    def clear_sink(self) -> None:
        self.data[self.sink :] = 0
        if self.state.is_source:
            self.marks[self.sink :] = 0

    @cached_property
    def nowhere(self) -> Region:
        return Region(filled(self.sink, 64, self.state.lanes).view(np.int64), 0)

    def resource(self, key: ResourceKey) -> Region:
        interface = self.state.inputs.interface
        number = interface.numbers.get(key)
        if number is None:
            return Region(self.nowhere.start, 0, key.mode)
        resource = interface.resources[number]
        return Region(self._starts[number], resource.size, key.mode, sides=resource.sides)

    def locate(
        self, pointer: Pointer, offsets: Lanes, size: int, mask: Lanes
    ) -> tuple[Lanes, Lanes | None]:
        """The positions of words of `size` bytes at `offsets` from `pointer`.

        `offsets` is a column, which ascends unless the words are single bytes. The result has a
        row for each. It comes with the words that are outside the allocation, if any are. Those
        lie in the sink.
        """
        region, offset = pointer.region, pointer.offset
        if region is GLOBAL_SPACE:
            return self._translate(offset + offsets, size, mask)
        self.held.release(region)
        if type(offset) is int and type(region.size) is int:
            furthest = offsets.item(-1) if size > 1 or len(offsets) == 1 else offsets.max()
            if 0 <= offset <= region.size - size - furthest:
                if len(offsets) == 1:
                    return (region.start + (offset + furthest))[None], None
                return (region.start + offset) + offsets, None
        inside = offset + offsets
        outside = (inside < 0) | (inside > region.size - size)
        if not any_lane(outside):
            return region.start + inside, None
        positions = np.where(outside, self.sink, region.start + inside)
        return positions, np.broadcast_to(outside, positions.shape)

    def _translate(self, addresses: Lanes, size: int, mask: Lanes) -> tuple[Lanes, Lanes | None]:
        state, page_bytes = self.state, self.state.inputs.interface.page_bytes
        tags = (addresses.view(np.uint64) >> page_bytes.bit_length() - 1).view(np.int64)
        within = addresses & page_bytes - 1
        while True:
            matches = tags == state.per_lane(self.pages)[:, None]
            outside = ~matches.any(axis=0)
            if not state.is_source or not self._map_pages(tags, outside & mask & state.alive):
                break
        region = self.resource(GLOBAL_KEY)
        positions = region.start + matches.argmax(axis=0) * page_bytes + within
        outside |= within > (page_bytes - size if region.size else -1)
        if not any_lane(outside):
            return positions, None
        return np.where(outside, self.sink, positions), outside

    def _map_pages(self, tags: Lanes, missing: Lanes) -> bool:
        """Give each input one of the pages that it lacks, and say whether any lacked one."""
        if not any_lane(missing):
            return False
        rows, lanes = np.nonzero(missing)
        used = (self.pages != NO_PAGE).sum(axis=0)[self._input]
        full = (used == GLOBAL_PAGES) & missing.any(axis=0)
        self.state.stop(full, TOO_MANY_PAGES)
        rows, lanes = rows[~full[lanes]], lanes[~full[lanes]]
        self.pages[used[lanes], self._input[lanes]] = tags[rows, lanes]
        return True
