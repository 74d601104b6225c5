"""The kinds of argument that a pass takes: how each is drawn, read and written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ...generators.choices import Choices

Argument: TypeAlias = int | bool | frozenset[str]


@dataclass(frozen=True)
class Number:
    """A parameter that is an unsigned 32-bit number."""

    choices: tuple[int, ...]
    """The default, then the other values that a campaign draws."""
    closed: bool = False
    """Whether the pass is only defined for these."""

    @property
    def default(self) -> int:
        return self.choices[0]

    def draw(self, choices: Choices) -> int:
        return choices.pick(self.choices)

    def parse(self, text: str) -> int:
        number = re.fullmatch(r"(0x[0-9a-fA-F]{1,8})|\d{1,10}", text)
        value = int(text, 16 if number[1] else 10) if number else -1
        if self.closed and value not in self.choices:
            raise ValueError(f"one of {', '.join(map(str, sorted(self.choices)))}")
        if not 0 <= value < 1 << 32:
            raise ValueError("a number from 0 to 4294967295")
        return value


@dataclass(frozen=True)
class Switch:
    """A parameter that is true or false."""

    default: bool = False
    is_drawn: bool = True

    def draw(self, choices: Choices) -> bool:
        return choices.chance(0.5) if self.is_drawn else self.default

    def parse(self, text: str) -> bool:
        if text.lower() not in ("true", "false", "1", "0"):
            raise ValueError("true or false")
        return text.lower() in ("true", "1")


@dataclass(frozen=True)
class Flags:
    """A parameter that is a set of Mesa's enumerators."""

    enumerators: Mapping[str, str]
    """The C name of each flag. A flag that a tree lacks has no effect there."""
    default: frozenset[str] = frozenset()
    c_type: str = ""
    """The enumeration's name, if every release has it. C++ wants a cast to it."""
    values: Mapping[str, int] = field(default_factory=dict)
    """Of the flags that were read from a tree. The bridge tells those of the others."""
    undrawn: frozenset[str] = frozenset()
    """The flags that a campaign leaves as the default has them."""

    @classmethod
    def of(cls, pattern: str, names: str, *, on: bool = True, c_type: str = "") -> "Flags":
        """`pattern` makes an enumerator of each name. By default they are all `on`, or all off."""
        enumerators = {name: pattern.format(name) for name in names.split()}
        return cls(enumerators, frozenset(enumerators if on else ()), c_type)

    def draw(self, choices: Choices) -> frozenset[str]:
        if choices.chance(0.25 if self.values else 0.5):
            return self.default
        if self.values and choices.chance(0.25):
            # Of flags that were read from a tree, some may not go together.
            drawn = [choices.pick(list(self.enumerators))]
        else:
            count = len(self.enumerators)
            five_in_eight = choices.bits(count) | choices.bits(count) & choices.bits(count)
            drawn = [name for n, name in enumerate(self.enumerators) if five_in_eight >> n & 1]
        return frozenset(drawn) - self.undrawn | self.default & self.undrawn

    def parse(self, text: str) -> frozenset[str]:
        names = frozenset(self._short(name.strip()) for name in text.split("|"))
        names -= {"none", "0"} - self.enumerators.keys()
        if not names <= self.enumerators.keys():
            raise ValueError(f"none, or any of {'|'.join(self.enumerators)}")
        return names

    def _short(self, name: str) -> str:
        """A flag may also be given as C spells it."""
        return next((short for short, full in self.enumerators.items() if full == name), name)


@dataclass(frozen=True)
class OneOf(Flags):
    """A parameter that is exactly one of an enumeration's members."""

    def draw(self, choices: Choices) -> frozenset[str]:
        names = [name for name in self.enumerators if name not in self.undrawn]
        return frozenset([choices.pick(names)]) if names else self.default

    def parse(self, text: str) -> frozenset[str]:
        if (name := self._short(text)) not in self.enumerators:
            raise ValueError(f"one of {', '.join(self.enumerators)}")
        return frozenset([name])


Parameter: TypeAlias = Number | Switch | Flags


def fits(parameter: Parameter, value: Argument) -> bool:
    """Whether a value for a namesake in another build means anything to this parameter."""
    if isinstance(parameter, OneOf) and isinstance(value, frozenset):
        return len(value) == 1 and value <= parameter.enumerators.keys()
    return isinstance(parameter, Flags) == isinstance(value, frozenset)


def format_argument(value: Argument) -> str:
    if isinstance(value, frozenset):
        return "|".join(sorted(value)) or "none"
    return str(value).lower()
