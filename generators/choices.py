"""The one source of every random decision."""

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")

_CHANCE_STEPS = 256


class Choices(ABC):
    """A stream of decisions, from which everything random is made.

    By convention 0 is the simplest, so a stream of zeros ends soon.
    """

    @abstractmethod
    def choose(self, count: int) -> int:
        """A number from 0 to `count - 1`. `count` is at most 2**32."""

    def section(self) -> None:  # noqa: B027
        """Marks the start of a statement, where a stream may be cut and joined to another."""

    def chance(self, probability: float) -> bool:
        return self.choose(_CHANCE_STEPS) >= _CHANCE_STEPS * (1 - probability)

    def between(self, low: int, high: int) -> int:
        return low + self.choose(high - low + 1)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.choose(len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        remaining = self.choose(sum(weights.values()))
        for option, weight in weights.items():
            remaining -= weight
            if remaining < 0:
                return option
        raise AssertionError("choose returned a number that is out of range")

    def some_of(self, weights: Mapping[T, int], share: float) -> dict[T, int]:
        """Swarm testing: what is left out makes room for the rest to meet more often."""
        return {option: weight for option, weight in weights.items() if self.chance(share)}

    def bits(self, count: int) -> int:
        if count > 32:
            return self.bits(count - 32) << 32 | self.bits(32)
        return self.choose(1 << count)


class SeededChoices(Choices):
    """The decisions that a seed gives.

    They are the same on any machine and any version of Python, because it uses only
    `Random.random`, whose sequence Python promises to keep.
    """

    def __init__(self, *seed: int | str) -> None:
        self._random = random.Random("/".join(map(str, seed))).random

    def choose(self, count: int) -> int:
        return int(self._random() * count)

    # These two give what the base class would, without a second call: most draws are theirs.
    def chance(self, probability: float) -> bool:
        return int(self._random() * _CHANCE_STEPS) >= _CHANCE_STEPS * (1 - probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]


class SectionedChoices(SeededChoices):
    """A stream with a seed for each section, so that changing one leaves the others' decisions."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._generator = random.Random(seeds[0])
        self._random = self._generator.random
        self._seeds = seeds
        self.used = [seeds[0]]
        """They give the same stream again. Past the given seeds, it draws its own."""

    def section(self) -> None:
        place = len(self.used)
        self.used.append(self._seeds[place] if place < len(self._seeds) else self.bits(32))
        self._generator.seed(self.used[-1])
