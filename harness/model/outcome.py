"""The result of one check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ...interp.concrete.inputs import Input
from ...interp.concrete.refinement import Difference
from ...interp.policy import Policy
from ...ir.nodes import Shader
from .driver import StageSource
from .facts import Facts
from .pass_spec import PassCall
from .step import Failure
from .verdict import Basis, Verdict

NOTHING_OBSERVED = "nothing was compared: the source stores no defined value that can be observed"
_NO_FACT_TESTED = "nothing was compared: the analysis claims no fact that a run could test"


@dataclass(frozen=True)
class Witness:
    """An input on which the two shaders part."""

    input: Input
    difference: Difference | None
    policy: Policy


@dataclass(slots=True)
class Outcome:
    """The verdict on one step, with all that it takes to show it."""

    verdict: Verdict
    message: str = ""
    signature: str = ""
    """What tells this failure from others of the same pass and verdict."""
    chain: tuple[PassCall, ...] = ()
    """The passes that ran, ending with the one that this is about."""
    compared: bool = False
    """Whether the shader changed, and both sides ran."""
    is_unobserved: bool = False
    """Whether they ran without a difference, but the source stores nothing that is defined."""
    basis: Basis | None = None
    """In what sense a `proved` or a `bounded` holds."""
    witness: Witness | None = None
    notes: list[str] = field(default_factory=list)
    is_disputed: bool = False
    """Whether the native VM said otherwise, which is a bug in it or in the interpreter."""
    fetch_before: Callable[[], Shader] | None = None
    fetch_after: Callable[[], Shader] | None = None
    """Most of a campaign's shaders are never looked at, and so never decoded."""
    reference: Shader | None = None
    """What the result was compared with, if a pass's effect has made that other than the source."""
    place: str = ""
    """In a driver, the file and the line that call the pass."""
    sources: Sequence[StageSource] = ()
    """For a failure of a driver on a shader of nirfuzz's own: what it was given."""
    facts: Facts | None = None
    """Of an analysis: all that it claims, or the one that is false."""

    @classmethod
    def of(cls, failure: Failure, chain: tuple[PassCall, ...] = ()) -> "Outcome":
        return cls(failure.verdict, failure.message, failure.signature, chain)

    @property
    def pass_name(self) -> str:
        return self.chain[-1].spec.name if self.chain else ""

    @property
    def before(self) -> Shader | None:
        return self.fetch_before() if self.fetch_before else None

    @property
    def after(self) -> Shader | None:
        return self.fetch_after() if self.fetch_after else None

    def set_shaders(self, before: Shader, after: Shader) -> None:
        self.fetch_before, self.fetch_after = (lambda: before), (lambda: after)

    def following(self, earlier: "Outcome") -> "Outcome":
        """This outcome, changed to keep what an earlier contract learnt of the same step."""
        self.compared |= earlier.compared
        self.is_unobserved |= earlier.is_unobserved and self.verdict is Verdict.OK
        self.is_disputed |= earlier.is_disputed
        self.notes[:0] = earlier.notes
        self.facts = self.facts or earlier.facts
        return self

    def strictly(self) -> "Outcome":
        """As a user is told it: an `ok` that rests on nothing is `vacuous`.

        A chain goes on after such a step, as its later passes may still crash or break a contract.
        """
        if self.verdict is not Verdict.OK or not self.is_unobserved:
            return self
        is_analysis = self.chain and self.chain[-1].spec.is_analysis
        message = _NO_FACT_TESTED if is_analysis else NOTHING_OBSERVED
        return replace(self, verdict=Verdict.VACUOUS, message=message, compared=False)

    def about(self, step: "Outcome") -> "Outcome":
        """This verdict, on the passes and shaders of `step`."""
        return replace(
            self, chain=step.chain, fetch_before=step.fetch_before, fetch_after=step.fetch_after
        )
