"""Runs case files, and judges each by what it expects of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ...ir.errors import NirfuzzError, UnsupportedError
from ..model.case import Case, series
from ..model.outcome import Outcome
from ..model.target import Target
from ..model.verdict import Verdict
from ..passes.lists import NoSuchArgumentError, saved_chain
from ..targets.registry import open_target
from .checker import Checker
from .oracle import Oracle
from .render import outcome_lines

SHIPPED_CORPUS = Path(__file__).parents[2] / "corpus"

REPLAY_INPUTS = 64


class Status(StrEnum):
    """How a case's verdict compares with the one that it expects."""

    AS_EXPECTED = "as expected"
    FIXED = "fixed"
    SKIPPED = "skipped"
    UNEXPECTED = "unexpected"


def run_case(case: Case, target: Target) -> Outcome:
    """The outcome of the first step that is not `ok`, or else of the last."""
    chain, given = saved_chain(case.passes, target), [case.input] if case.input else []

    def check(count: int) -> Outcome:
        *_, last = Checker(target, Oracle(case.shader, case.seed, count, given)).check(chain)
        return last

    try:
        outcome = check(REPLAY_INPUTS)
        # Other inputs may show the same defect as a plain wrong result, which would come first.
        if outcome.verdict is Verdict.MISCOMPILE and Verdict.CONTRACT in case.expected.values():
            outcome = own if given and (own := check(0)).verdict.is_defect else outcome
    except UnsupportedError as error:
        return Outcome(Verdict.UNSUPPORTED, str(error), chain=tuple(chain))
    return outcome


@dataclass(frozen=True)
class Replayed:
    """What became of one case file."""

    path: Path
    pass_name: str
    verdict: Verdict
    expected: Verdict
    message: str
    report: list[str]
    """All that `check` would say, if the verdict is unexpected."""

    @property
    def status(self) -> Status:
        return _status(self.verdict, self.expected)


def _status(verdict: Verdict, expected: Verdict) -> Status:
    if verdict is Verdict.SKIPPED:
        return Status.SKIPPED
    if verdict is expected:
        return Status.AS_EXPECTED
    is_fixed = verdict is Verdict.OK and (expected.is_defect or expected is Verdict.SUSPECT)
    return Status.FIXED if is_fixed else Status.UNEXPECTED


class Replayer:
    """Replays case files on one target. It is also a worker's handler."""

    def __init__(self, target_name: str, expect_like: str | None) -> None:
        self.target = open_target(target_name)
        if expect_like is None:
            self._names = self.target.name, self.target.release
        elif series(expect_like):
            self._names = expect_like, expect_like
        else:
            with open_target(expect_like) as model:
                self._names = model.name, model.release
            self.target.lend_names()

    def replay(self, path: Path) -> Replayed:
        case = Case.read(path)
        expected = case.expected_on(*self._names)
        if not case.passes:
            return Replayed(path, "", Verdict.SKIPPED, expected, "the file names no pass", [])
        if not case.suits(self.target.driver.name if self.target.driver else None):
            reason = f"it is for {', '.join(case.expected)}"
            return Replayed(path, "", Verdict.SKIPPED, expected, reason, [])
        try:
            outcome = run_case(case, self.target)
        except NirfuzzError as error:
            # A case that has run only on other releases has no slip in it.
            releases = set(filter(series, case.expected))
            is_of_another_tree = releases and not releases & {self.target.name, self.target.release}
            if isinstance(error, NoSuchArgumentError) and is_of_another_tree:
                return Replayed(path, "", Verdict.SKIPPED, expected, str(error), [])
            raise NirfuzzError(f"{path}: {error}") from error
        is_unexpected = _status(outcome.verdict, expected) is Status.UNEXPECTED
        report = outcome_lines(outcome) if is_unexpected else []
        return Replayed(path, outcome.pass_name, outcome.verdict, expected, outcome.message, report)

    def run(self, paths: Sequence[Path]) -> list[Replayed]:
        return list(map(self.replay, paths))

    def close(self) -> None:
        self.target.close()


def case_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths or [SHIPPED_CORPUS]:
        if not path.exists():
            raise NirfuzzError(f"{path}: no such file or folder")
        if not (found := sorted(path.rglob("*.nir")) if path.is_dir() else [path]):
            raise NirfuzzError(f"{path} holds no .nir file")
        files += found
    return list(dict.fromkeys(files))
