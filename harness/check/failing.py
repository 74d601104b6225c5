"""A shader together with the check that it fails."""

import hashlib
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ...interp.concrete.run import DEFAULT_FUEL
from ...ir.nodes import Shader
from ..model.case import Case
from ..model.outcome import Outcome
from ..model.verdict import Verdict
from .oracle import WRONG_RESULT, Oracle

_INPUTS = 32


class Symptom(NamedTuple):
    """What a failure looks like before it is reduced."""

    pass_name: str
    verdict: Verdict
    signature: str

    @property
    def label(self) -> str:
        """Fit to be part of a file's name."""
        digest = hashlib.sha256(self.signature.encode(errors="replace")).hexdigest()
        return f"{self.pass_name}-{self.verdict}-{digest[:8]}"


@dataclass(frozen=True)
class Failing:
    """A source and the outcome that it fails with: what is reduced, saved and replayed."""

    shader: Shader
    outcome: Outcome

    @property
    def symptom(self) -> Symptom:
        outcome = self.outcome
        # One wrong address gives a wrong result here, and an access out of bounds there.
        signature = WRONG_RESULT if outcome.verdict is Verdict.MISCOMPILE else outcome.signature
        return Symptom(outcome.pass_name, outcome.verdict, signature)

    @property
    def size(self) -> int:
        return sum(1 for _ in self.shader.instructions())

    def oracle(
        self, shader: Shader | None = None, fuel: int = DEFAULT_FUEL, undefs: int = 0
    ) -> Oracle:
        """One for this shader or for a variation of it, which tries the failing input first.

        It tries that again with so many other `undefs`.
        """
        given = [witness.input] if (witness := self.outcome.witness) else []
        given += [replace(first, undef=seed) for first in given for seed in range(undefs)]
        return Oracle(shader or self.shader, 0, _INPUTS, given, fuel)

    def text(self, target_name: str, origin: str = "") -> str:
        """A case file that expects this failure of the target."""
        outcome = self.outcome
        given = outcome.witness.input if outcome.witness else None
        passes = ",".join(map(str, outcome.chain))
        case = Case(self.shader, passes, 0, given, {target_name: outcome.verdict})
        return case.text(f"{outcome.pass_name}: {outcome.message}\n{origin}")


def check_command(path: Path | str, target_name: str) -> str:
    return shlex.join(["nirfuzz", "check", str(path), "--target", target_name])
