"""What a contract is, and the evidence that it judges."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from ....interp.policy import Policy
from ....ir.nodes import Shader
from ...model.outcome import Outcome
from ...model.pass_spec import Chain, PassSpec
from ...model.step import CheckSettings, Step
from ...model.target import Target
from ...model.verdict import Verdict
from ..oracle import Oracle
from ..rules_in_force import policy_after
from ..subject import Subject
from ..vm.screen import Claim, Screen


@dataclass(slots=True)
class LiveRun:
    """A chain as a target has just run it. A contract may use the target for runs of its own."""

    subject: Subject
    planned: Chain
    settings: CheckSettings
    screen: Screen | None
    number: int = 0
    """Of the step that is being judged, from 1."""
    changes: list[tuple[int, Step]] = field(default_factory=list)
    """The steps that changed the shader and passed, by number, but for those of earlier chains."""


@dataclass(slots=True)
class Evidence:
    """One step of a chain, and all that a contract may ask about it."""

    oracle: Oracle
    """It holds the chain's first source, and that shader's runs."""
    target: Target | None
    chain: Chain
    """The passes that have changed the shader since that source, and then this step's."""
    earlier: Step
    """The last that changed the shader, or one that stands for the source."""
    step: Step
    live: LiveRun | None = None
    """`None` where two shaders are given, and no pass has run."""

    @property
    def spec(self) -> PassSpec:
        return self.chain[-1].spec

    @property
    def is_changed(self) -> bool:
        return self.step.result is not None

    @property
    def before(self) -> Shader:
        assert self.earlier.result
        return self.earlier.result()

    @property
    def after(self) -> Shader:
        """Decoding it costs as much as the VM's whole check, so a contract asks only if it must."""
        return self.step.result() if self.step.result else self.before

    @property
    def policy(self) -> Policy:
        return policy_after(self.chain, self.target)


class Contract(ABC):
    """One promise of a pass. A module of this package gives its instance as `CONTRACT`."""

    is_screened = False
    """Only for one that the native VM checks in C: a step that the VM passes is not judged."""
    terms: tuple[str, ...] = ()
    """What a `PassSpec` that names it must give."""
    optional_terms: tuple[str, ...] = ()
    outranks_doubt = False
    """Whether it also judges a step on which the earlier contracts reached no result."""

    def binds(self, spec: PassSpec) -> bool:
        return True

    def extend(self, claim: Claim, evidence: Evidence) -> Claim:
        """For a screened contract: `claim`, with what the VM must confirm for this one too."""
        return claim

    @abstractmethod
    def judge(self, evidence: Evidence) -> Outcome | None:
        """A failure, an `ok` that has something to tell, or `None` if there is nothing to add."""


def breach(message: str, signature: str = "", verdict: Verdict = Verdict.CONTRACT) -> Outcome:
    """A failure that needs no input to show. Its message is its signature, unless one is given."""
    return Outcome(verdict, message, signature or message)
