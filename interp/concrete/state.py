"""The values of a run, and which of its lanes are still going.

A lane is one invocation on one input. Every instruction computes for all lanes, and a mask says in
which of them it takes effect.
"""

from functools import cached_property, lru_cache
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from ...ir.nodes import Call, Instr, Shader
from ..policy import BY_BIT, INDETERMINATE, INEXACT, LOOSE, Policy
from .inputs import Inputs
from .numpy_floats import UNSIGNED, Lanes

_MOST_LANES_TO_SHARE = 256

Component: TypeAlias = Any
"""`Lanes` of bits, or a `Pointer`."""
Marks: TypeAlias = list[Lanes | None]
"""For each component, the marks of each lane, or `None` where there are none."""

any_lane = np.count_nonzero


def steered(mark: Lanes) -> Lanes:
    """The mark of a result that every bit of a value with this mark goes into."""
    return np.asarray(mark & INEXACT | (mark & (INDETERMINATE | LOOSE) != 0))


def _filled(value: int, bits: int, lanes: int) -> Lanes:
    return np.full(lanes, value, UNSIGNED[bits])


_remembered = lru_cache(maxsize=4096)(_filled)


def filled(value: int, bits: int, lanes: int) -> Lanes:
    """A small one is shared between runs, as no value is ever changed in place."""
    return (_remembered if lanes <= _MOST_LANES_TO_SHARE else _filled)(value, bits, lanes)


class State:
    """The values and marks of one run, and the lanes that are alive.

    No value is changed in place, and an input stops in all its invocations at once.
    """

    def __init__(self, shader: Shader, inputs: Inputs, policy: Policy, invocations: int) -> None:
        self.shader = shader
        self.inputs = inputs
        self.policy = policy
        self.is_source = policy is not Policy.TARGET
        self.liberties = 0
        """In a target, the float flags whose lack each operation makes the worst of."""
        self.invocations = invocations
        self.lanes = inputs.count * self.invocations
        self.values: dict[Instr, list[Component]] = {}
        self.marks: dict[Instr, Marks] = {}
        """Only for the values that have any. A target has none."""
        self.calls: list[Call] = []
        self.everyone = self.alive = filled(1, 1, self.lanes)
        self.unmarked = filled(0, 64, self.lanes)
        self.undefined = filled(INDETERMINATE | BY_BIT, 64, self.lanes)
        self.inexact_path = filled(0, 1, self.lanes)
        """The lanes where a branch or an address depended on inexact floats."""
        self.order_matters = self.inexact_path
        """The lanes of each input on which the source's result depends on the order of atomics."""
        self.bytes_copied = 0
        self.stops: list[tuple[Lanes, str]] = []
        """Which inputs stopped early, and why."""

    def per_lane(self, per_input: Lanes) -> Lanes:
        return per_input if self.invocations == 1 else per_input.repeat(self.invocations, axis=-1)

    def per_input(self, mask: Lanes) -> Lanes:
        """Whether any invocation of each input is in `mask`."""
        return np.asarray(mask.reshape(-1, self.invocations).any(axis=1))

    def stop(self, mask: Lanes, reason: str) -> None:
        """End these lanes' inputs. That drops a source's run, and fails a target's."""
        if any_lane(mask := mask & self.alive):
            self.stops.append((stopped := self.per_input(mask), reason))
            self.alive = self.alive & ~self.per_lane(stopped)

    def define(self, instr: Instr, values: list[Component], marks: Marks | None = None) -> None:
        self.values[instr] = values
        if marks and any(mark is not None for mark in marks):
            self.marks[instr] = marks
        elif self.marks:
            self.marks.pop(instr, None)

    def marks_of(self, instr: Instr) -> Marks:
        return self.marks.get(instr) or [None] * instr.width

    def require_defined(self, instr: Instr, mask: Lanes, use: str, width: int = 1) -> None:
        """The first `width` components steer control flow or pick an address."""
        for mark in self.marks.get(instr, ())[:width]:
            if mark is not None:
                self.stop(mask & (mark & (INDETERMINATE | LOOSE) != 0), f"{use} is undefined")
                self.inexact_path = self.inexact_path | mask & (mark & INEXACT != 0)

    @cached_property
    def _sites(self) -> dict[Instr, int]:
        return dict(zip(self.shader.instructions(), count(0, 3)))

    def junk(self, instr: Instr, bits: int, width: int = 1) -> list[Lanes]:
        """What a target gets from `instr` where NIR gives it no value."""
        table = self.inputs.junk
        rows = self.per_lane(table.take(self._sites[instr] + np.arange(width), 0, mode="wrap"))
        return list((rows & 1 if bits == 1 else rows).astype(UNSIGNED[bits]))
