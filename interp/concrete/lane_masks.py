"""The walker's masks, as sets of NumPy lanes."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ...ir.nodes import Instr
from .numpy_floats import Lanes
from .pointers import as_bits, blend
from .state import Component, Marks, State, any_lane

OUT_OF_FUEL = "it runs past the limit on loop iterations"
"""Why a source is dropped, or why a target is a hang."""
UNFINISHED = "it used up its fuel, and may yet end"
"""Why a target's run says nothing."""

_Value: TypeAlias = tuple[list[Component], Marks | None]


class LaneMasks:
    """The interpreter's side of the walker's `Masks`.

    It also counts loop iterations against the fuel.
    """

    def __init__(self, state: State, fuel: int, reason: str = OUT_OF_FUEL) -> None:
        self.reason = reason
        self.state = state
        self.fuel = fuel
        self.iterations = np.zeros(state.lanes, np.int64)
        self._rounds = 0

    def gather(self, masks: Sequence[Lanes]) -> Lanes:
        mask = masks[0]
        if len(masks) == 1:
            return mask
        for more in masks[1:]:
            mask = mask | more
        return self.state.everyone if any_lane(mask) == self.state.lanes else mask

    def split(self, mask: Lanes, condition: Instr) -> tuple[Lanes | None, Lanes | None]:
        self.state.require_defined(condition, mask, "a branch's condition")
        truth = as_bits(self.state.values[condition][0])
        taken = mask & (truth if condition.bits == 1 else truth != 0)
        count = any_lane(taken)
        if count == 0:
            return None, mask
        return (mask, None) if count == any_lane(mask) else (taken, mask ^ taken)

    def loop_limiter(self) -> Callable[[Sequence[Lanes]], Sequence[Lanes | None]]:
        return self._burn_fuel

    def _burn_fuel(self, masks: Sequence[Lanes]) -> Sequence[Lanes | None]:
        state = self.state
        for mask in masks:
            self.iterations += mask
        self._rounds += 1
        if self._rounds > self.fuel:
            state.stop(self.iterations > self.fuel, self.reason)
        if not state.stops:
            return masks
        return [living if any_lane(living := mask & state.alive) else None for mask in masks]

    def value(self, instr: Instr) -> _Value:
        return self.state.values[instr], self.state.marks.get(instr)

    def save(self, instr: Instr) -> _Value | None:
        return self.value(instr) if instr in self.state.values else None

    def restore(self, instr: Instr, saved: _Value, mask: Lanes) -> None:
        if mask is not self.state.everyone:
            self.merge(instr, [(mask, saved), (mask, self.value(instr))])

    def merge(self, phi: Instr, parts: Sequence[tuple[Lanes, _Value]]) -> None:
        values, marks = parts[0][1]
        unmarked = self.state.unmarked
        for mask, (more, more_marks) in parts[1:]:
            values = [blend(mask, new, old) for new, old in zip(more, values, strict=True)]
            if marks or more_marks:
                none: Marks = [None] * phi.width
                marks = [
                    np.where(
                        mask, unmarked if new is None else new, unmarked if old is None else old
                    )
                    for new, old in zip(more_marks or none, marks or none, strict=True)
                ]
        self.state.define(phi, values, marks)
