"""The record that holds all that is known of a pass, and a pass together with its arguments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Final, NamedTuple, TypeAlias

from ...generators.choices import Choices
from ...ir.stages import Stage
from ...ir.traits import Trait
from .c_call import Call, Expression, Helper, parts_of
from .parameters import Argument, Parameter, fits, format_argument

EVERY_STAGE: Final = frozenset(map(str, Stage))
_MOST_SPELT = 16
"""Of a pass with more parameters, only those that differ from their defaults are written."""


class Barriers(Enum):
    """What a pass does to barriers, which decides the oracle for its memory ordering."""

    KEEPS = auto()
    CHANGES = auto()
    RULES_OUT_WRITERS = auto()
    """It keeps them, but may mark memory as written by nobody, which frees later passes."""
    LOWERS_MEMORY_MODEL = auto()
    UNKNOWN = auto()


class Footprint(Flag):
    """What a pass can put into a shader. A step of a log that shows more was not that pass alone.

    Any pass may add moves, phis and derefs, and the few selects and constants that reshaping takes.
    """

    PLAIN = 0
    ONLY_MOVES = auto()
    """It removes and moves instructions, and copies constants."""
    ONLY_COMPUTES = auto()
    """It replaces arithmetic by arithmetic."""
    ONLY_STEERS = auto()
    """It reshapes control flow, and makes no constant but true and false."""
    LOWERS = auto()
    """It removes all of some kinds of instruction."""
    BRANCHES = auto()
    VARIABLES = auto()
    INTEGER_CODE = auto()
    FLOAT_CODE = auto()
    """New float operations, though no float result changes."""
    DEREF_ACCESSES = auto()
    DUPLICATES = auto()
    """Another of any instruction that the shader has."""
    NEW_INTERFACE = auto()
    """Its result rests on layouts, address formats or constant data, which no dump shows."""


@dataclass(frozen=True, eq=False)
class PassSpec:
    """All that is known of one pass. Other code asks this record, and never a pass's name."""

    name: str
    """Mesa's, without `nir_`."""
    aliases: tuple[str, ...] = ()
    """Its names in other releases."""
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    calls: tuple[Expression, ...] = ()
    """The ways to call it from C. The first that compiles against a tree is used."""
    was_void: bool = False
    """Whether some release's function reports no progress."""
    helper_files: tuple[str, ...] = ()
    """Mesa's files that do its real work, beside the one that defines it."""
    undrawn: tuple[str, ...] = ()
    """Arguments, fields and flags of Mesa's that the call leaves out, and that must stay off."""

    added: frozenset[str] = frozenset()
    """The parameters that one tree has beyond those declared. They are spelt only when set."""
    unused: frozenset[str] = frozenset()
    """The declared parameters that one tree has no place for. They are never drawn."""
    c_names: frozenset[str] = frozenset()
    """Of the arguments and fields whose values are made up from their types."""
    c_arguments: frozenset[str] = frozenset()
    """Those of them that are arguments of its function."""
    source_file: str = ""
    """The name of the file that defines it, if that was found."""
    declarations: tuple[str, ...] = ()
    """The lines of C that a caller needs besides `nir.h`."""
    is_as_declared: bool = True
    """Whether the catalogue's own calls of it mean the same in this tree."""
    is_guessed: bool = False
    """Whether only its signature is known, so that its preconditions are a guess."""

    runs_after: tuple[tuple[str, Mapping[str, Argument]], ...] = ()
    """The passes that must come right before it, each with the arguments that are not defaults."""
    rejects: Trait = Trait.NONE
    """What Mesa requires to be lowered before this pass."""
    removes: Trait = Trait.NONE
    adds: Trait = Trait.NONE
    footprint: Footprint = Footprint.PLAIN

    rewrites_floats: bool = False
    """False for a pass that only moves, copies and deletes float operations."""
    barriers: Barriers = Barriers.KEEPS
    checks_bounds: bool = False
    """Whether it discards all of an access that an earlier pass has left partly out of bounds."""
    is_repeated: bool = False
    """Whether its progress keeps a loop going in some driver, so that it must settle."""
    contracts: Mapping[str, Mapping[str, Argument]] = field(default_factory=dict)
    """The contracts that it has beyond those of every pass, by name, each with its terms."""

    in_default_set: bool = True
    profile: str = "default"
    """The generator profile that gives the pass most to do."""
    is_costly: bool = False
    """Whether the native VM cannot check it. A campaign then runs it only on its own shaders."""
    needs_peers: bool = False
    """Whether it is checked by comparing invocations, of which a lone stage may run just one."""
    mentions: tuple[str, ...] = ()
    """The opcodes that its source names, of which some of its shaders have many."""
    enabled_by: tuple[str, ...] = ()
    """Compiler options without which it has little to do."""
    cleans_up_after: tuple[str, ...] = ()
    """For a pass that only releases memory: passes that leave it some, and then use the rest."""
    stages: frozenset[str] = EVERY_STAGE
    """Those that it runs on. Of a pass that links two, those that the first may be."""
    links: bool = False
    """Whether it takes a stage together with the next."""
    effect: str = ""
    """For a pass that changes a shader's meaning on purpose: the name of that effect."""
    effect_parameters: frozenset[str] = frozenset()
    """Those that turn the effect on. With none, it is always on."""

    @property
    def is_analysis(self) -> bool:
        """It changes nothing, and claims facts."""
        return "facts" in self.contracts

    def suits(self, stages: Sequence[str]) -> bool:
        """Whether it has anything to run on, in a pipeline of these."""
        return not self.stages.isdisjoint(stages[: len(stages) - self.links])

    @cached_property
    def c_functions(self) -> frozenset[str]:
        """The functions of Mesa's, or of the user's, that its call uses."""
        if self.is_analysis:
            return frozenset(f"nir_{name}" for name in (self.name, *self.aliases))
        called = {p.function for form in self.calls for p in parts_of(form) if isinstance(p, Call)}
        # A helper of ours stands in front of the function that the pass is named for.
        return frozenset(f"nir_{self.name}" if isinstance(f, Helper) else f for f in called)

    def with_arguments(self, given: Mapping[str, Argument]) -> "PassCall":
        """Those that it does not take are left out, and the rest have their defaults."""
        arguments = (
            given[name] if name in given and fits(parameter, given[name]) else parameter.default
            for name, parameter in self.parameters.items()
        )
        return PassCall(self, tuple(arguments))

    def with_defaults(self) -> "PassCall":
        return PassCall(self, tuple(parameter.default for parameter in self.parameters.values()))


class PassCall(NamedTuple):
    """A pass with a value for each of its parameters."""

    spec: PassSpec
    arguments: tuple[Argument, ...]
    """In the order of the pass's parameters."""

    @property
    def named_arguments(self) -> dict[str, Argument]:
        return dict(zip(self.spec.parameters, self.arguments, strict=True))

    @property
    def has_effect(self) -> bool:
        spec = self.spec
        switches = spec.effect_parameters
        return bool(spec.effect) and (
            not switches or any(self.named_arguments.get(name) for name in switches)
        )

    @property
    def lacked_effects(self) -> list[str]:
        """The parameters by which it asks for an effect that this tree's pass does not offer."""
        lacked = self.spec.unused & self.spec.effect_parameters
        return sorted(name for name in lacked if self.named_arguments[name])

    def __str__(self) -> str:
        spec = self.spec
        is_long = len(spec.parameters) - len(spec.added) > _MOST_SPELT
        spelt = (
            (name, value)
            for name, value in self.named_arguments.items()
            if not (is_long or name in spec.added) or value != spec.parameters[name].default
        )
        return _spelt(spec, spelt)


Chain: TypeAlias = tuple[PassCall, ...]
"""Passes that run one after another, on one shader."""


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

    def call(self, choices: Choices | None = None, draws_effect: bool = False) -> PassCall:
        if not self.spec.parameters:
            return self._only_call
        kept = self.spec.unused if draws_effect else self.spec.unused | self.spec.effect_parameters
        arguments = [
            self.given.get(
                name, parameter.draw(choices) if choices and name not in kept else parameter.default
            )
            for name, parameter in self.spec.parameters.items()
        ]
        return PassCall(self.spec, tuple(arguments))


def _spelt(spec: PassSpec, arguments: Iterable[tuple[str, Argument]]) -> str:
    text = ", ".join(f"{name}={format_argument(value)}" for name, value in arguments)
    return f"{spec.name}({text})" if text else spec.name
