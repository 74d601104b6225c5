"""What every target offers: passes, and a way to run a chain of them on a shader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

from ...generators.choices import Choices
from ...ir.errors import ValidationError
from ...ir.nodes import Instr, Shader
from ...ir.text.printer import print_shader
from ...ir.traits import Trait
from .pass_spec import PassCall, PassSpec
from .verdict import Verdict

FALSE_PROGRESS = "false progress"
UNDECLARED_METADATA = "metadata not declared"
NO_RETURN = "no return"
"""Signatures that more than one place knows. Known-defects files hold them, so they stay."""


class NotAcceptedError(Exception):
    """The target lacks a pass, or does not take this source. The verdict is `skipped`."""


@dataclass(frozen=True)
class Failure:
    """A pass did not hand back a valid shader."""

    verdict: Verdict
    message: str
    signature: str
    """The part of the message that stays the same from one shader to the next."""

    @classmethod
    def of_broken_rule(cls, error: ValidationError) -> Self:
        rule = "".join(c for c in str(error).partition(" (in ")[0] if not c.isdigit())
        return cls(Verdict.INVALID, str(error), rule)


class Step(NamedTuple):
    """What one pass of a chain did."""

    progress: bool | None = None
    """What the pass reported, if it reports at all."""
    result: Callable[[], Shader] | None = None
    """Fetches the new shader. `None` if nothing changed."""
    failure: Failure | None = None
    released: bool = False
    """Whether the shader owns less than before."""
    unchecked: str = ""
    """Contracts that could not be checked, and why."""
    snapshot: bytes = b""
    """The new shader as the target sent it, if it did. Equal snapshots need no decoding."""

    @property
    def state(self) -> bytes | str | None:
        """Equal for steps of one target that leave equal shaders."""
        return self.snapshot or (print_shader(self.result()) if self.result else None)


Chain: TypeAlias = tuple[PassCall, ...]


class ChainRunner(ABC):
    """Runs any number of chains on one shader, each of which starts from it afresh."""

    words = b""
    """The shader as the target takes it, if that is as a stream."""
    seconds_ahead = 0.0
    """The time that has gone to the failures of chains that are still to be asked for."""

    @abstractmethod
    def run(self, chain: Chain, thorough: bool) -> list[Step]:
        """A step for each pass. A step that failed is the last.

        If `thorough`, it also checks the costlier contracts: round trips and kept metadata.
        """

    def expect(self, chains: Iterable[tuple[Chain, bool]]) -> None:  # noqa: B027
        """`run` is about to be asked for these, so it may run them together."""


class Target(ABC):
    name: str
    description: str
    passes: Mapping[str, PassSpec]
    unavailable: Mapping[str, str]
    """The known passes that it lacks, each with the reason."""
    rejects: Trait = Trait.NONE
    honours_preserve_flags = True
    """Whether its passes keep signed zeros, Inf and NaN where an instruction asks for that."""
    target_seconds = 0.0
    """CPU time spent so far in the target's import, passes, validation and export."""
    hurried_seconds: float | None = None
    """If set, a pass gets only this much CPU time."""

    @property
    @abstractmethod
    def build(self) -> str:
        """A short digest of its code, which tells whether two targets are the same."""

    @abstractmethod
    def load(self, shader: Shader) -> ChainRunner:
        """The shader must be valid."""

    @abstractmethod
    def knows(self, name: str) -> bool:
        """Whether its NIR has this ALU opcode, intrinsic, atomic operation or compiler option."""

    def template(self, pass_name: str, choices: Choices, shader: Shader) -> Instr | None:
        """An expression that one of its algebraic rules looks for, if it has any."""
        return None

    @contextmanager
    def in_a_hurry(self, seconds: float) -> Iterator[None]:
        """For the many runs of a reduction. A hang that it shows must be confirmed outside it."""
        self.hurried_seconds = seconds
        try:
            yield
        finally:
            self.hurried_seconds = None

    def why_not(self, pass_name: str) -> str:
        reason = self.unavailable.get(pass_name, "it has no such pass")
        return f"{self.name} cannot run {pass_name}: {reason}"

    def close(self) -> None:  # noqa: B027
        """Release any process that the target holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
