"""Decides which cases to run next, so that every pass gets the same time."""

from collections.abc import Sequence
from typing import Any

from .settings import Settings
from .tally import Tally
from .tasks import Batch

_SECONDS_FOR_A_BATCH = 0.4
_ASSUMED_SECONDS_FOR_A_CASE = 0.05
_MOST_CASES_IN_A_BATCH = 200
_REST_FACTOR = 2
_REST_MARGIN_SECONDS = 5
_PATCH_WEIGHT = 4
"""A pass that differs from the baseline's gets this many times the time of all the others."""


class Schedule:
    """Case `n` is made for pass `n % len(names)`. Each pass goes through its cases in order."""

    def __init__(
        self, names: Sequence[str], settings: Settings, state: dict[str, Any] | None
    ) -> None:
        self._names = names
        self._settings = settings
        self._issued: list[int] = state["issued"] if state else [0] * len(names)
        self._returned: list[int] = state["unfinished"] if state else []
        self._running: set[int] = set()

    def state(self) -> dict[str, object]:
        return {"issued": self._issued, "unfinished": sorted([*self._returned, *self._running])}

    def _upcoming(self, place: int) -> int:
        shard, shards = self._settings.shard, self._settings.shards
        turn = self._issued[place] * shards + (shard - 1 - place) % shards
        return turn * len(self._names) + place

    def next_batch(self, tally: Tally, limit: int | None) -> Batch | None:
        """With a `limit`, all cases below it run in full, however long each takes."""
        names = self._names
        weights = [_PATCH_WEIGHT * len(names) if tally.differing[n] else 1 for n in names]
        costs = [
            (tally.pass_seconds[name] + _ASSUMED_SECONDS_FOR_A_CASE) / (tally.shaders[name] + 1)
            for name in names
        ]
        resting = self._resting(tally, weights) if limit is None else frozenset()
        # One by one, so that a case that kills its worker takes no other with it.
        if again := [n for n in self._returned if limit is None or n < limit][:1]:
            self._returned.remove(again[0])
            self._running.update(again)
            return Batch(again, resting)

        def time_had(place: int) -> float:
            return self._issued[place] * costs[place] / weights[place]

        numbers: list[int] = []
        seconds = 0.0
        while seconds < _SECONDS_FOR_A_BATCH and len(numbers) < _MOST_CASES_IN_A_BATCH:
            place = min(range(len(names)), key=time_had if limit is None else self._upcoming)
            if limit is not None and self._upcoming(place) >= limit:
                break
            numbers.append(self._upcoming(place))
            self._issued[place] += 1
            seconds += costs[place]
        self._running.update(numbers)
        return Batch(numbers, resting) if numbers else None

    def _resting(self, tally: Tally, weights: Sequence[int]) -> frozenset[str]:
        had = {n: tally.pass_seconds[n] / w for n, w in zip(self._names, weights, strict=True)}
        most = _REST_FACTOR * min(had.values()) + _REST_MARGIN_SECONDS
        return frozenset(name for name, seconds in had.items() if seconds > most)

    def finish(self, batch: Batch, unfinished: Sequence[int]) -> None:
        self._running.difference_update(batch.numbers)
        self._returned += unfinished
