"""What a campaign sends to its workers, and what comes back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from ..check.failing import Failing, Symptom
from ..check.render import outcome_detail
from ..model.reach import Reached
from ..model.suspects import Suspects
from ..reduction.shape import Shape, shape_of
from .tally import Tally


class Origin(NamedTuple):
    """What it takes to make a failing shader again."""

    seed: int
    case: int | None
    """`None` if a mutator or the reducer made the shader, so that no number leads to it."""
    version: str
    """Of nirfuzz."""

    def __str__(self) -> str:
        place = "a campaign with" if self.case is None else f"case {self.case} of"
        return f"Found in {place} seed {self.seed}, by nirfuzz {self.version}."


@dataclass(frozen=True)
class Sample:
    """One failure, as text and plain data."""

    symptom: Symptom
    origin: Origin
    text: str
    size: int
    shape: Shape
    detail: dict[str, Any]

    @classmethod
    def of(cls, failing: Failing, target_name: str, origin: Origin, is_reduced: bool) -> "Sample":
        detail = outcome_detail(failing.outcome)
        text = failing.text(target_name, str(origin))
        shape = shape_of(failing, is_reduced)
        return cls(failing.symptom, origin, text, failing.size, shape, detail)

    @property
    def key(self) -> str:
        """It stays the same while the case is reduced further, and when stores are merged."""
        return " ".join([self.symptom.label, *sorted(self.shape)])


class Batch(NamedTuple):
    """A task: run the cases with these numbers."""

    numbers: list[int]
    resting: frozenset[str] = frozenset()
    """Passes that have had more than their share of time, and so stay out of others' chains."""


class Reduction(NamedTuple):
    """A task: shrink this failing case."""

    key: int
    """Its place in the store's queue."""
    symptom: Symptom
    origin: Origin
    text: str


class Search(NamedTuple):
    """A task: find the reach of this reduced case."""

    key: str
    """That of its sample."""
    symptom: Symptom
    text: str
    is_decisive: bool
    """Whether the campaign's exit code rests on it."""


class Inquiry(NamedTuple):
    """A task: find the suspect lines of this reduced case."""

    key: str
    symptom: Symptom
    text: str


Task: TypeAlias = Batch | Reduction | Search | Inquiry


@dataclass
class Result:
    """A worker's answer to one task."""

    tally: Tally = field(default_factory=Tally)
    hits: Counter[Symptom] = field(default_factory=Counter)
    samples: list[Sample] = field(default_factory=list)
    """Some of the hits. The first that a worker meets of each symptom is among them."""
    tracebacks: dict[str, str] = field(default_factory=dict)
    """One for each place in the tally's errors."""
    disputed: dict[str, str] = field(default_factory=dict)
    """For each of those that is a dispute with the native VM, its case."""
    unfinished: list[int] = field(default_factory=list)
    """The cases of a batch that took too long to reach them."""
    reduced: Sample | None = None
    """`None` if the case of a reduction did not fail again."""
    is_exposed: bool = False
    """Whether `reduced` shows a defect that the baseline has, and does not reach on that shader."""
    reached: Reached | None = None
    suspects: Suspects | None = None
