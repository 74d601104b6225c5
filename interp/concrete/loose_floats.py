"""Reads the floats of a run's memory that have a radius, and compares them with others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..marks import EXTENT_SHIFT, FLOAT_SIZES, SHAPE, loose_pattern
from ..policy import INDETERMINATE, LOOSE
from .numpy_floats import FLOAT, UNSIGNED, Lanes
from .run import Run


@dataclass
class Spans:
    """Places in memory that each hold one float, all of one size."""

    inputs: Lanes
    """The input of each, as a column."""
    positions: Lanes
    """A row for each, with the positions of its bytes."""

    @property
    def size(self) -> int:
        return int(self.positions.shape[1])

    def values(self, run: Run) -> Lanes:
        words = run.memory[self.inputs, self.positions].view(FLOAT[8 * self.size])
        with np.errstate(invalid="ignore"):
            return np.asarray(words[:, 0], np.float64)

    def are_whole(self, run: Run) -> Lanes:
        """Whether each is one loose float. Of one that is partly overwritten, nothing is known."""
        pattern = np.frombuffer(loose_pattern(self.size), np.uint8)
        return np.asarray((run.marks[self.inputs, self.positions] & SHAPE == pattern).all(axis=1))

    def radii(self, run: Run) -> Lanes:
        tops = run.details[self.inputs, self.positions].view(UNSIGNED[8 * self.size])[:, 0]
        doubles = (tops * self.are_whole(run)).astype(np.uint64) << 64 - 8 * self.size
        return np.asarray(doubles.view(np.float64))


def loose_spans(run: Run, chosen: Lanes) -> Iterator[tuple[tuple[Lanes, Lanes], Spans]]:
    """By size: the `chosen` bytes that are part of a loose float, as an index, and their floats."""
    inputs, positions = np.nonzero(chosen & (run.marks & (INDETERMINATE | LOOSE) == LOOSE))
    extents = run.marks[inputs, positions].astype(np.int64) >> EXTENT_SHIFT
    for size in FLOAT_SIZES:
        if (mine := (extents >= size) & (extents < 2 * size)).any():
            starts = positions[mine] - (extents[mine] - size)
            spans = (starts[:, None] + np.arange(size)).clip(0, run.memory.shape[1] - 1)
            yield (inputs[mine], positions[mine]), Spans(inputs[mine, None], spans)


def are_within(ours: Lanes, theirs: Lanes, reach: Lanes) -> Lanes:
    """A NaN is near any other."""
    with np.errstate(all="ignore"):
        is_near = (ours == theirs) | (np.abs(ours - theirs) <= reach)
    return np.asarray(is_near | np.isnan(ours) & np.isnan(theirs))
