"""The search through a range of commits. It knows nothing of how one is built or judged."""

from collections.abc import Callable
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from ...ir.errors import NirfuzzError
from ..targets.mesa.checkout import Checkout

NIR_SOURCES = (
    "meson.build",
    "meson.options",
    "meson_options.txt",
    "include/c*",
    "src/meson.build",
    "src/c11",
    "src/compiler",
    "src/util",
    *(f":!src/compiler/{folder}" for folder in ("clc", "glsl", "isaspec", "rust")),
    ":!*/tests/*",
)
"""What NIR's libraries are built from, as git's pathspecs."""


class State(StrEnum):
    """What a case does at one commit."""

    GOOD = "good"
    BAD = "bad"
    SKIPPED = "skipped"


class Trial(NamedTuple):
    """One commit that was tried."""

    commit: str
    state: State
    reason: str


class Bisection(NamedTuple):
    """Where the case changes its state."""

    finds_a_fix: bool
    candidates: list[str]
    """The commit that does it, or all that may, oldest first."""


def bisect(checkout: Checkout, good: str, bad: str, judge: Callable[[str], Trial]) -> Bisection:
    """If `good` is the later commit, this finds the fix. `judge` is asked about `bad` first."""
    for flag, commit, wanted in (("--bad", bad, State.BAD), ("--good", good, State.GOOD)):
        if (trial := judge(commit)).state is not wanted:
            raise NirfuzzError(_wrong_end(flag, checkout.title(commit), trial))
    # A release branch and main have both moved on since they parted.
    start = checkout.merge_base(good, bad)
    state = {good: State.GOOD, bad: State.BAD}.get(start) or (trial := judge(start)).state
    if state is State.SKIPPED:
        raise NirfuzzError(
            f"the two revisions part at {checkout.title(start)}, which cannot be judged: "
            f"{trial.reason}; give two of one branch"
        )
    end = good if state is State.BAD else bad
    relevant = checkout.commits(start, end, NIR_SOURCES)
    # The end stays in the list, so that no commit is blamed without having been tried.
    commits = list(dict.fromkeys([start, *relevant, end]))
    low, high = _narrow(len(commits), lambda n: judge(commits[n]).state, state)
    candidates = commits[low + 1 : high + 1]
    if commits[high] not in relevant:
        # Either a skipped commit did it, or one that seemed to touch nothing of NIR.
        candidates = candidates[:-1] or checkout.commits(commits[low], end)
    return Bisection(state is State.BAD, candidates)


def _narrow(count: int, state_at: Callable[[int], State], first: State) -> tuple[int, int]:
    """The last place known to be in the `first` state, and the next that is known not to be."""
    low, high, skipped = 0, count - 1, set[int]()
    while True:
        # Commits that do not build come in runs, so the next try is as far from them as can be.
        tried = sorted({low, high, *(place for place in skipped if low < place < high)})
        before, after = max(pairwise(tried), key=lambda gap: gap[1] - gap[0])
        if after - before == 1:
            return low, high
        state = state_at(place := (before + after) // 2)
        if state is State.SKIPPED:
            skipped.add(place)
        elif state is first:
            low = place
        else:
            high = place


def _wrong_end(flag: str, title: str, trial: Trial) -> str:
    if trial.state is State.SKIPPED:
        return f"the case cannot be judged at {flag}, {title}: {trial.reason}"
    does = "fails" if trial.state is State.BAD else "does not fail"
    return (
        f"the case {does} at {flag}, {title}: {trial.reason}. It must pass at --good and fail at "
        "--bad; to find a fix, give the later revision as --good"
    )
