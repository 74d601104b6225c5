"""How a pass is declared, and how a user names one with its arguments."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import NamedTuple, TypeAlias

from ...generators.choices import Choices
from ...ir.errors import NirfuzzError, nearest_hint
from ...ir.traits import Trait

Argument: TypeAlias = int | bool | frozenset[str]


@dataclass(frozen=True)
class Number:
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
    default: bool = False

    def draw(self, choices: Choices) -> bool:
        return choices.chance(0.5)

    def parse(self, text: str) -> bool:
        if text.lower() not in ("true", "false", "1", "0"):
            raise ValueError("true or false")
        return text.lower() in ("true", "1")


@dataclass(frozen=True)
class Flags:
    enumerators: Mapping[str, str]
    """The C name of each flag. A flag that a tree lacks has no effect there."""
    default: frozenset[str] = frozenset()

    def draw(self, choices: Choices) -> frozenset[str]:
        if choices.chance(0.5):
            return self.default
        count = len(self.enumerators)
        five_in_eight = choices.bits(count) | choices.bits(count) & choices.bits(count)
        return frozenset(
            [name for n, name in enumerate(self.enumerators) if five_in_eight >> n & 1]
        )

    def parse(self, text: str) -> frozenset[str]:
        names = frozenset(name.strip() for name in text.split("|")) - {"none", "0"}
        if not names <= self.enumerators.keys():
            raise ValueError(f"none, or any of {'|'.join(self.enumerators)}")
        return names


Parameter: TypeAlias = Number | Switch | Flags


class Barriers(Enum):
    """What a pass does to barriers, which decides the oracle for its memory ordering."""

    KEEPS = auto()
    CHANGES = auto()
    LOWERS_MEMORY_MODEL = auto()
    UNKNOWN = auto()


class Contract(IntEnum):
    """What a step owes to memory ordering, beyond refinement."""

    NONE = 0
    ORDERING = auto()
    SAME_BARRIERS = auto()
    """Ordering, through the very barriers that the source runs."""
    OBLIGATIONS = auto()


@dataclass(frozen=True, eq=False)
class PassSpec:
    name: str
    profile: str = "default"
    """The generator profile that gives the pass most to do."""
    rewrites_floats: bool = False
    """False for a pass that only moves, copies and deletes float operations."""
    rejects: Trait = Trait.NONE
    """What Mesa requires to be lowered before this pass."""
    removes: Trait = Trait.NONE
    adds: Trait = Trait.NONE
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    calls: tuple[str, ...] = ()
    """C expressions over `shader` and the parameters. The first that compiles is used."""
    aliases: tuple[str, ...] = ()
    enabled_by: tuple[str, ...] = ()
    """Compiler options without which it has little to do."""
    in_default_set: bool = True
    barriers: Barriers = Barriers.KEEPS
    cleans_up_after: tuple[str, ...] = ()
    """For a pass that only releases memory: passes that leave it some, and then use the rest."""

    def with_defaults(self) -> "PassCall":
        return PassCall(self, tuple(parameter.default for parameter in self.parameters.values()))


class PassCall(NamedTuple):
    spec: PassSpec
    arguments: tuple[Argument, ...]
    """In the order of the pass's parameters."""

    def __str__(self) -> str:
        return _spelt(self.spec, zip(self.spec.parameters, self.arguments, strict=True))


def _spelt(spec: PassSpec, arguments: Iterable[tuple[str, Argument]]) -> str:
    text = ", ".join(f"{name}={format_argument(value)}" for name, value in arguments)
    return f"{spec.name}({text})" if text else spec.name


def format_argument(value: Argument) -> str:
    if isinstance(value, frozenset):
        return "|".join(sorted(value)) or "none"
    return str(value).lower()


@dataclass(frozen=True, eq=False)
class PassRequest:
    """A pass as a user named it. The arguments left out are defaulted, or drawn."""

    spec: PassSpec
    given: Mapping[str, Argument] = field(default_factory=dict)

    def __str__(self) -> str:
        return _spelt(self.spec, self.given.items())

    @cached_property
    def _only_call(self) -> PassCall:
        return PassCall(self.spec, ())

    def call(self, choices: Choices | None = None) -> PassCall:
        if not self.spec.parameters:
            return self._only_call
        arguments = [
            self.given.get(name, parameter.draw(choices) if choices else parameter.default)
            for name, parameter in self.spec.parameters.items()
        ]
        return PassCall(self.spec, tuple(arguments))


_REQUEST = re.compile(r"\s*(\w+)\s*(?:\(([^()]*)\))?\s*(?:,|$)")


def parse_passes(text: str, known: Sequence[PassSpec]) -> list[PassRequest]:
    """Read a list such as `opt_cse,opt_peephole_select(limit=8)`. A `nir_` prefix is allowed."""
    by_name = {name: spec for spec in known for name in (spec.name, *spec.aliases)}
    requests: list[PassRequest] = []
    position = 0
    while not requests or position < len(text):
        found = _REQUEST.match(text, position)
        if found is None:
            raise NirfuzzError(
                f"cannot read the pass list '{text}' at column {position + 1}; "
                "write it as in opt_cse,opt_peephole_select(limit=8)"
            )
        position = found.end()
        name = found[1] if found[1] in by_name else found[1].removeprefix("nir_")
        if name not in by_name:
            raise NirfuzzError(f"unknown pass '{found[1]}'{nearest_hint(name, by_name)}")
        requests.append(PassRequest(by_name[name], _parse_arguments(by_name[name], found[2] or "")))
    return requests


def _parse_arguments(spec: PassSpec, text: str) -> dict[str, Argument]:
    given: dict[str, Argument] = {}
    for item in filter(str.strip, text.split(",")):
        name, _, value = (part.strip() for part in item.partition("="))
        if name not in spec.parameters:
            takes = ", ".join(f"{known}=" for known in spec.parameters) or "none"
            raise NirfuzzError(f"{spec.name} has no argument '{name}'; it takes {takes}")
        try:
            given[name] = spec.parameters[name].parse(value)
        except ValueError as error:
            raise NirfuzzError(f"{name} of {spec.name} must be {error}, not '{value}'") from error
    return given
