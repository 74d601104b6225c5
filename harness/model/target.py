"""What every target offers: passes, a way to run them, and a word on what else it can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from ...generators.choices import Choices
from ...generators.rules.rule import Rule
from ...ir.borrowed import IntrinsicRecord
from ...ir.errors import NirfuzzError
from ...ir.nodes import Instr, Shader
from ...ir.stages import Stage
from ...ir.traits import Trait
from .driver import Driver, StageSource, Trace
from .omissions import Omissions
from .opcode_record import OpcodeRecord
from .pass_spec import PassSpec
from .rarity import Rarity
from .step import ChainRequest, Step
from .suspects import LineTracer


class NotAcceptedError(Exception):
    """The target lacks a pass, or does not take this source. The verdict is `skipped`."""


class Mend(NamedTuple):
    """What makes C that was written for one release of Mesa compile against another."""

    symbol: str
    """The name or the header that has changed."""
    summary: str
    macro: str = ""
    header: str = ""
    """The one that now declares it."""


@dataclass(frozen=True)
class MesaOrigin:
    """The Mesa tree that a target was built from."""

    version: str
    source: Path
    extra_passes: Mapping[str, str]
    """The target's passes that are the user's and not the tree's, each with its file's name."""
    mends: Sequence[Mend] = ()
    features: Sequence[str] = ()
    """Those that the bridge's C may test, without `HAVE_`."""


@dataclass(frozen=True)
class RuleBook:
    """Algebraic rules, with what their tree says that a proof of them needs."""

    rules: Sequence[Rule]
    option_flags: Mapping[str, int]
    """The enumerators that the rules' conditions may name."""
    notes: list[str]
    honours_preserve_flags: bool = True
    is_the_targets: bool = True
    """Whether a pass of the target with a rule's pass's name is meant to have that rule."""


class ChainRunner(ABC):
    """Runs any number of chains on one shader, each of which starts from it afresh."""

    words = b""
    """The shader as the target takes it, if that is as a stream."""
    seconds_ahead = 0.0
    """The time that has gone to the failures of chains that are still to be asked for."""

    @abstractmethod
    def run(self, request: ChainRequest) -> list[Step]:
        """A step for each pass. A step that failed is the last."""

    def expect(self, requests: Iterable[ChainRequest]) -> None:  # noqa: B027
        """`run` is about to be asked for these, so it may run them together."""

    def trace(self) -> Trace:
        """What the target's driver does to the shader."""
        raise NotAcceptedError("the target has no driver")

    def sources(self) -> Sequence[StageSource]:
        """The shader as that driver is given it."""
        return ()


class Target(ABC):
    """Something whose passes can be tested.

    A subclass must list its passes and run them. All else is optional: the defaults here are those
    of a target that cannot do it. Callers ask for the ability, and never for the class.
    """

    name: str
    description: str
    passes: Mapping[str, PassSpec]
    unavailable: Mapping[str, str]
    """The known passes that it lacks, each with the reason."""
    omissions = Omissions()
    rejects: Trait = Trait.NONE
    honours_preserve_flags = True
    """Whether its passes keep signed zeros, Inf and NaN where an instruction asks for that."""

    origin: MesaOrigin | None = None
    tables: Mapping[str, Any] | None = None
    """Its numbering of opcodes, intrinsics and flags, if its shaders are word streams."""
    can_inherit_damage = False
    """Whether its passes share a heap that one may corrupt, until `close` gives them a new one."""
    reads_spirv = False
    driver: Driver | None = None
    """If it has one, that picks the passes and their order. A chain only names steps to check."""
    coverage_build: Path | None = None
    """The folder with the compiler's notes, if it counts the lines that run."""

    @property
    @abstractmethod
    def build(self) -> str:
        """A short digest of its code, which tells whether two targets are the same."""

    @property
    @abstractmethod
    def target_seconds(self) -> float:
        """CPU time spent so far in the target's import, passes, validation and export."""

    @abstractmethod
    def load(self, shader: Shader) -> ChainRunner:
        """The shader must be valid."""

    @abstractmethod
    def knows(self, name: str) -> bool:
        """Whether its NIR has this ALU opcode, intrinsic, atomic operation or compiler option."""

    @property
    def compiler_options(self) -> Collection[str]:
        """The names of those that a shader can set."""
        return ()

    @property
    def release(self) -> str:
        """The name under which a corpus holds its expectations, such as `mesa-26.1`."""
        return "mesa-" + ".".join(self.origin.version.split(".")[:2]) if self.origin else self.name

    @property
    def opcodes(self) -> Mapping[str, OpcodeRecord]:
        """All that its tree declares. Those of two targets differ where an opcode has changed."""
        return {}

    @property
    def intrinsics(self) -> Mapping[str, IntrinsicRecord]:
        """As `opcodes`."""
        return {}

    def lend_names(self) -> None:  # noqa: B027
        """Its own opcodes and intrinsics now parse and build by name. Opening it does this."""

    def why_not(self, pass_name: str) -> str:
        reason = self.unavailable.get(pass_name, "it has no such pass")
        return f"{self.name} cannot run {pass_name}: {reason}"

    def passes_calling(self, function: str) -> list[PassSpec]:
        return [spec for spec in self.passes.values() if function in spec.c_functions]

    def why_no_pass(self, function: str) -> str:
        """For a C function that none of its passes calls."""
        return "it has no such pass"

    def keep_build(self) -> None:  # noqa: B027
        """Have `earlier_build` give this build, even after the target is built again."""

    def earlier_build(self, build: str) -> "Target | None":
        return None

    def rule_book(self, rules: Sequence[Rule] | None = None) -> RuleBook:
        """Of these rules of its tree, or else of those of NIR itself as the tree has them now."""
        raise NirfuzzError(
            f"{self.name} has no algebraic rules; give a Mesa build with --target, or --file"
        )

    def built_rules(self) -> RuleBook:
        """Those that its passes were built with."""
        return RuleBook([], {}, [])

    def trace_lines(self, passes: Sequence[str]) -> LineTracer:
        raise NirfuzzError("only a Mesa target's own passes can be traced")

    def template(self, pass_name: str, choices: Choices, shader: Shader) -> Instr | None:
        """An expression that one of its algebraic rules looks for, if it has any."""
        return None

    @property
    def rule_keys(self) -> Collection[str]:
        """Of the rules that its passes were built with."""
        return ()

    def aimed_template(
        self, keys: Sequence[str], pass_name: str, choices: Choices
    ) -> Callable[[Choices, Shader], Instr | None]:
        """For one shader: draws instances and near misses of one of these rules."""
        return lambda choices, shader: None

    def translate_spirv(
        self, module: bytes, entry_point: str, is_raw: bool, stage: Stage = Stage.COMPUTE
    ) -> Shader:
        """Unless `is_raw`, the shader is inlined, as it is before any Vulkan driver sees it."""
        raise NirfuzzError(f"{self.name} does not read SPIR-V")

    def compile(self, sources: Sequence[StageSource]) -> Trace:
        """Has its driver make a pipeline. Raises `NotAcceptedError` if that refuses."""
        raise NirfuzzError(f"{self.name} has no driver")

    @property
    def python_modules(self) -> Sequence[ModuleType]:
        """The code of its passes, if a fuzzer can trace that from inside this process."""
        return ()

    @property
    def edge_counters(self) -> memoryview | None:
        """A count for each edge that its passes take, if it keeps them itself."""
        return None

    @property
    def rarity(self) -> Rarity | None:
        return None

    def count_lines_into(self, folder: Path) -> None:
        """From now on, it leaves gcov's counts in `folder` when it is closed."""
        raise NirfuzzError(f"{self.name} cannot count lines")

    def close(self) -> None:  # noqa: B027
        """Release any process that the target holds. It starts another if it is used again."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
