"""The records with which a target's own source is tied to a failure."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ...ir.nodes import Shader
from .step import ChainRequest


class SourceLine(NamedTuple):
    """A line of a target's source."""

    file: str
    line: int
    function: str
    text: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


class LineTracer(ABC):
    """Tells which lines of some passes' files a chain runs."""

    @abstractmethod
    def lines_run(self, shader: Shader, request: ChainRequest) -> frozenset[SourceLine]:
        """Even if the chain then dies."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True)
class Suspects:
    """Where to look first for the cause of a finding. A campaign's store keeps it."""

    lines: Sequence[SourceLine] = ()
    basis: str = ""
    """Why those lines, or why there are none."""
    own_places: list[str] = field(default_factory=list)
    """All that the failing case runs, and no passing one does."""

    @classmethod
    def read(cls, fields: dict[str, Any]) -> Self:
        return cls(
            [SourceLine(*line) for line in fields["lines"]], fields["basis"], fields["own_places"]
        )
