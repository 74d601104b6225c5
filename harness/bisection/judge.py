"""Builds one commit after another, and says what a case does at each."""

from collections.abc import Callable

from ...ir.errors import NirfuzzError
from ..check.replay import run_case
from ..model.case import Case
from ..model.omissions import LACKED
from ..model.outcome import Outcome
from ..model.target import Target
from ..model.verdict import Verdict
from .search import State, Trial


class Judge:
    """The first failure that it sees is the one sought. Another would hide that, and is skipped."""

    def __init__(self, case: Case, build: Callable[[str], Target]) -> None:
        self._case, self._build = case, build
        self.sought: Outcome | None = None
        self.trials: list[Trial] = []

    def __call__(self, commit: str) -> Trial:
        self.trials.append(trial := Trial(commit, *self._judge(commit)))
        return trial

    def _judge(self, commit: str) -> tuple[State, str]:
        try:
            target = self._build(commit)
        except NirfuzzError as error:
            return State.SKIPPED, f"it does not build: {error}"
        with target:
            if self.sought and _lacks(target, self.sought.pass_name):
                return State.GOOD, f"it has no {self.sought.pass_name}"
            try:
                outcome = run_case(self._case, target)
            except NirfuzzError as error:
                return State.SKIPPED, str(error)
        said = ": ".join(filter(None, (outcome.verdict, outcome.message.partition("\n")[0])))
        if outcome.verdict is Verdict.OK:
            return State.GOOD, said
        if not outcome.verdict.is_defect and outcome.verdict is not Verdict.SUSPECT:
            return State.SKIPPED, said
        sought = self.sought = self.sought or outcome
        if (outcome.pass_name, outcome.verdict) != (sought.pass_name, sought.verdict):
            return State.SKIPPED, f"it fails in another way, in {outcome.pass_name}: {said}"
        return State.BAD, said


def _lacks(target: Target, name: str) -> bool:
    """Whether its tree has no such pass, as opposed to one that nirfuzz cannot call."""
    return name not in target.passes and target.unavailable.get(name, LACKED) == LACKED
