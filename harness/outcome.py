"""The result of one check."""

from dataclasses import dataclass, field

from ..interp.inputs import Input
from ..interp.policy import Policy
from ..interp.refinement import Difference
from ..ir.nodes import Shader
from .pass_spec import PassCall
from .verdict import Verdict


@dataclass(frozen=True)
class Witness:
    """An input on which the two shaders part."""

    input: Input
    difference: Difference | None
    policy: Policy


@dataclass
class Outcome:
    verdict: Verdict
    message: str = ""
    signature: str = ""
    """What tells this failure from others of the same pass and verdict."""
    chain: tuple[PassCall, ...] = ()
    """The passes that ran, ending with the one that this is about."""
    compared: bool = False
    """Whether the shader changed, and both sides ran."""
    before: Shader | None = None
    after: Shader | None = None
    witness: Witness | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def pass_name(self) -> str:
        return self.chain[-1].spec.name if self.chain else ""
