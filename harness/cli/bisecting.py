"""The `bisect` command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from ...ir.errors import NirfuzzError
from ..bisection.judge import Judge
from ..bisection.search import Bisection, State, Trial, bisect
from ..model.case import Case
from ..model.target import Target
from ..model.verdict import EXIT_NO_RESULT
from ..support.programs import Progress
from ..targets.mesa.checkout import Checkout
from ..targets.mesa.home import target_folder
from ..targets.mesa.workshop import Revision, open_workshop
from ..targets.registry import open_target
from . import options
from .progress import ProgressDisplay

_TARGET = "bisect-step"


@click.command("bisect")
@click.argument("path", type=options.FILE, metavar="CASE")
@click.option(
    "--tree", type=options.FILE, required=True, metavar="TREE", help="A git checkout of Mesa."
)
@click.option("--good", required=True, metavar="REV", help="A revision where the case passes.")
@click.option("--bad", required=True, metavar="REV", help="One where it fails.")
@options.passes
@options.as_json
def bisect_(
    path: Path, tree: Path, good: str, bad: str, pass_list: str | None, as_json: bool
) -> int:
    """Find the commit at which a case starts to fail. If --good is the later, find the fix.

    It builds in a copy, and writes nothing into TREE. It tries only commits that touch NIR's
    libraries, and skips those that do not build.
    """
    case = Case.read(path)
    if not (case := replace(case, passes=pass_list or case.passes)).passes:
        raise NirfuzzError(f"{path} names no pass; give --pass")
    checkout = Checkout(tree)
    good, bad = checkout.commit(good), checkout.commit(bad)
    if good == bad:
        raise NirfuzzError(f"--good and --bad are both {checkout.title(good)}")
    checkout.merge_base(good, bad)
    with (
        ProgressDisplay(announces_changes=False) as progress,
        building(checkout, progress) as build,
    ):
        judge = Judge(case, build)

        def announced(commit: str) -> Trial:
            trial = judge(commit)
            # A wrong end is an error, which is to be the only message.
            if len(judge.trials) > 2:
                options.note(f"{trial.state}: {checkout.title(commit)}")
            return trial

        found = bisect(checkout, good, bad, announced)
    if as_json:
        options.print_json(_as_json(checkout, found, judge))
    else:
        options.say("\n".join(_as_lines(checkout, found, judge.trials)))
    return 0 if len(found.candidates) == 1 else EXIT_NO_RESULT


@contextmanager
def building(checkout: Checkout, progress: Progress) -> Iterator[Callable[[str], Target]]:
    """Gives what makes a target of a commit. Each replaces the one before."""
    with open_workshop(progress) as workshop:

        def build(commit: str) -> Target:
            workshop.build(Revision(checkout, checkout.files(commit)), _TARGET, "nirfuzz bisect")
            return open_target(_TARGET)

        try:
            yield build
        finally:
            # It is no target any more, but the log of a failed build stays.
            (target_folder(_TARGET) / "manifest.json").unlink(missing_ok=True)


def _as_lines(checkout: Checkout, found: Bisection, trials: list[Trial]) -> Iterator[str]:
    for trial in trials:
        yield f"{trial.state:<8}{checkout.title(trial.commit)}"
        if trial.state is State.SKIPPED:
            yield f"{'':<8}{trial.reason}"
    what = "the fix" if found.finds_a_fix else "the first bad commit"
    if len(found.candidates) == 1:
        yield f"{what} is {checkout.title(found.candidates[0])}"
    else:
        yield f"{what} is one of these {len(found.candidates)}:"
        yield from (f"  {checkout.title(commit)}" for commit in found.candidates)


def _as_json(checkout: Checkout, found: Bisection, judge: Judge) -> dict[str, object]:
    assert judge.sought
    commit = found.candidates[0] if len(found.candidates) == 1 else None
    return {
        "finds": "fix" if found.finds_a_fix else "defect",
        "commit": commit,
        "title": commit and checkout.title(commit),
        "candidates": found.candidates,
        "pass": judge.sought.pass_name,
        "verdict": judge.sought.verdict,
        "steps": [trial._asdict() for trial in judge.trials],
        "skipped": [trial.commit for trial in judge.trials if trial.state is State.SKIPPED],
    }
