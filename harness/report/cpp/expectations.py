"""Picks the stored values that a test asks for: those that the faulty result gets wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....interp.concrete.loose_floats import loose_spans
from ....interp.concrete.run import Run
from ....interp.policy import GROUPED, INEXACT, LOOSE

_MOST = 8


class Expectation(NamedTuple):
    """The `size` bytes at `position`, under `mask`, equal `value`, or else must exceed it."""

    position: int
    size: int
    mask: int
    value: int
    description: str
    is_exceeded: bool = False

    def holds(self, run: Run) -> bool:
        got = _stored(run, self.position, self.size) & self.mask
        return got > self.value if self.is_exceeded else got == self.value


def broken_expectations(source: Run, result: Run) -> list[Expectation]:
    """Each asks only for what the source's run defines."""
    candidates = [*_exact_words(source, result), *_loose_floats(source)]
    return [expected for expected in candidates if not expected.holds(result)][:_MOST]


def _stored(run: Run, position: int, size: int) -> int:
    return int.from_bytes(run.memory[0, position : position + size].tobytes(), "little")


def _defined_bits(source: Run, position: int) -> int:
    mark = int(source.marks[0, position]) & ~GROUPED
    return 0xFF ^ int(source.details[0, position]) if mark == LOOSE else 0xFF * (not mark)


def _exact_words(source: Run, result: Run) -> Iterator[Expectation]:
    for at in np.unique(np.flatnonzero(source.memory[0] != result.memory[0]) // 4 * 4).tolist():
        mask = sum(_defined_bits(source, at + n) << 8 * n for n in range(4))
        value = _stored(source, at, 4) & mask
        description = f"{value:#x}" + f" in the bits {mask:#x}" * (mask != 0xFFFFFFFF)
        yield Expectation(at, 4, mask, value, description)


def _loose_floats(source: Run) -> Iterator[Expectation]:
    """The zeros and NaNs. How far another float may be off depends on what a right pass gives."""
    for _, spans in loose_spans(source, source.marks & INEXACT == 0):
        starts = spans.positions[spans.are_whole(source) & (spans.radii(source) == 0), 0]
        yield from (_loose_float(source, at, spans.size) for at in np.unique(starts).tolist())


def _loose_float(source: Run, position: int, size: int) -> Expectation:
    magnitude = (1 << 8 * size - 1) - 1
    if not _stored(source, position, size) & magnitude:
        return Expectation(position, size, magnitude, 0, "a zero of either sign")
    infinity = int(np.array(np.inf, f"f{size}").view(f"u{size}"))
    return Expectation(position, size, magnitude, infinity, "a NaN", is_exceeded=True)
