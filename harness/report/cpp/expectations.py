"""Picks the stored values that a test asks for: those that the faulty result gets wrong."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ....interp.concrete.run import Run
from ....interp.policy import INDETERMINATE, INEXACT, LOOSE
from ....ir.nodes import Alu, Shader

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


def broken_expectations(shader: Shader, source: Run, result: Run) -> list[Expectation]:
    """Each asks only for what `source`, the run of `shader`, defines."""
    candidates = [*_exact_words(source, result), *_loose_floats(shader, source)]
    return [expected for expected in candidates if not expected.holds(result)][:_MOST]


def _stored(run: Run, position: int, size: int) -> int:
    return int.from_bytes(run.memory[0, position : position + size].tobytes(), "little")


def _exact_words(source: Run, result: Run) -> Iterator[Expectation]:
    for at in np.unique(np.flatnonzero(source.memory[0] != result.memory[0]) // 4 * 4).tolist():
        mask = sum(0xFF << 8 * n for n in range(4) if not source.marks[0, at + n])
        value = _stored(source, at, 4) & mask
        description = f"{value:#x}" + f" in the bits {mask:#x}" * (mask != 0xFFFFFFFF)
        yield Expectation(at, 4, mask, value, description)


def _loose_floats(shader: Shader, source: Run) -> Iterator[Expectation]:
    """For each stretch of loose bytes that floats of only one of the shader's sizes can fill."""
    alus = (instr for instr in shader.instructions() if isinstance(instr, Alu))
    sizes = {alu.bits // 8 for alu in alus if alu.op.output.kind == "f"}
    loose = np.flatnonzero(source.marks[0] & (LOOSE | INEXACT | INDETERMINATE) == LOOSE).tolist()
    for _, pairs in groupby(enumerate(loose), lambda pair: pair[1] - pair[0]):
        stretch = [position for _, position in pairs]
        fitting = [size for size in sizes if len(stretch) % size == 0]
        if len(fitting) == 1:
            yield from (_loose_float(source, at, fitting[0]) for at in stretch[:: fitting[0]])


def _loose_float(source: Run, position: int, size: int) -> Expectation:
    magnitude = (1 << 8 * size - 1) - 1
    if not _stored(source, position, size) & magnitude:
        return Expectation(position, size, magnitude, 0, "a zero of either sign")
    infinity = int(np.array(np.inf, f"f{size}").view(f"u{size}"))
    return Expectation(position, size, magnitude, infinity, "a NaN", is_exceeded=True)
