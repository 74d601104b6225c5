"""What a target is asked to run, and what it reports of each pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, NamedTuple, Self

from ...ir.errors import ValidationError
from ...ir.nodes import Shader
from ...ir.text.printer import print_shader
from ..support.printable import encodable
from .facts import Facts
from .pass_spec import Chain
from .verdict import Verdict

FALSE_PROGRESS = "false progress"
UNDECLARED_METADATA = "metadata not declared"
NO_RETURN = "no return"
LOST_IN_CLONING = "the result does not survive cloning"
LOST_IN_SERIALISING = "the result does not survive serialising"
NEEDS_NO_METADATA = "the pass fails when metadata is already there"
STALE_METADATA = "metadata that the pass says it kept is stale"
"""Signatures, or how they start, that more than one place knows. Known-defects files hold them."""


class CheckSettings(NamedTuple):
    """How much goes into checking one chain. It travels whole, from its owner to the target."""

    is_thorough: bool
    """Whether the costly contracts are checked: round trips, kept metadata, zeroing, settling."""
    seconds: float | None = None
    """The CPU time of a pass, if less than usual. A hang then needs confirming without it."""

    @property
    def quick(self) -> "CheckSettings":
        return self._replace(is_thorough=False)


THOROUGH: Final = CheckSettings(is_thorough=True)
QUICK: Final = THOROUGH.quick


class ChainRequest(NamedTuple):
    """A chain to run, and how closely to watch it."""

    chain: Chain
    settings: CheckSettings


@dataclass(frozen=True)
class Failure:
    """A pass did not hand back a valid shader."""

    verdict: Verdict
    message: str
    signature: str
    """The part of the message that stays the same from one shader to the next."""

    def __post_init__(self) -> None:
        # Both quote the pass, which may say anything.
        for name in ("message", "signature"):
            object.__setattr__(self, name, encodable(getattr(self, name)))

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
    facts: Facts | None = None
    """What it claims, if it is an analysis."""

    @property
    def state(self) -> bytes | str | None:
        """Equal for steps of one target that leave equal shaders."""
        return self.snapshot or (print_shader(self.result()) if self.result else None)
