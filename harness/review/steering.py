"""Learns which choices reach a change, and keeps the cases that reached its rarest blocks.

Each block has a weight, which is shared among all the runs that reach it. A choice is worth what
its runs have earned, on average. So effort flows to whatever reaches blocks that others seldom do.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...generators.choices import Choices

Option = TypeVar("Option")
Case = TypeVar("Case")

_IMAGINED_RUNS = 6
"""An untried choice counts as this many runs of average worth."""
_RUNS_BETWEEN_UPDATES = 64
_LEAST_WORTH = 0.03
_CASES_FOR_A_BLOCK = 6


def _pick(choices: Choices, weights: Sequence[float] | NDArray[np.float64]) -> int:
    ends = np.cumsum(weights)
    return int(np.searchsorted(ends, ends[-1] * choices.bits(30) / 2**30, side="right"))


class Steering(Generic[Case]):
    """What one worker has learnt so far."""

    def __init__(self, weights: Sequence[float]) -> None:
        self._weights = np.array(weights)
        self._hits = np.zeros(len(weights))
        self._hits_by: dict[Hashable, NDArray[np.float32]] = defaultdict(
            lambda: np.zeros(len(weights), np.float32)
        )
        self._runs, self._runs_by = 0, Counter[Hashable]()
        self._worth: dict[Hashable, float] = {}
        self._cases: dict[int, list[Case]] = defaultdict(list)

    def learn(
        self, choices_made: Iterable[Hashable], reached: NDArray[np.bool_], case: Case
    ) -> None:
        self._hits += reached
        self._runs += 1
        for choice in choices_made:
            self._hits_by[choice] += reached
            self._runs_by[choice] += 1
        # A block keeps its first cases, and then a later one now and again.
        is_kept = (self._hits <= _CASES_FOR_A_BLOCK) | (self._hits % 16 == 0)
        for block in np.flatnonzero(reached & is_kept).tolist():
            self._cases[block] = [*self._cases[block][1 - _CASES_FOR_A_BLOCK :], case]
        if self._runs % _RUNS_BETWEEN_UPDATES == 0:
            self._update()

    def _shares(self) -> NDArray[np.float64]:
        return np.asarray(self._weights * (self._hits > 0) / np.maximum(self._hits, 1))

    def _update(self) -> None:
        shares = self._shares()
        if average := float(shares @ self._hits) / self._runs:
            self._worth = {
                choice: (float(shares @ hits) / average + _IMAGINED_RUNS)
                / (self._runs_by[choice] + _IMAGINED_RUNS)
                for choice, hits in self._hits_by.items()
            }

    def choose(
        self,
        choices: Choices,
        options: Sequence[Option],
        made_of: Callable[[Option], Iterable[Hashable]],
        prior: Callable[[Option], float] = lambda option: 1,
    ) -> Option:
        weights = [prior(option) for option in options]
        for position, option in enumerate(options):
            for choice in made_of(option):
                weights[position] *= max(self._worth.get(choice, 1) ** 2, _LEAST_WORTH)
        return options[_pick(choices, weights)]

    def rare_case(self, choices: Choices) -> Case | None:
        if not self._cases:
            return None
        # The root keeps one block that is hard to reach again from taking all the time.
        shares = self._weights * (self._hits > 0) / np.sqrt(np.maximum(self._hits, 1))
        return choices.pick(self._cases[_pick(choices, shares)])
