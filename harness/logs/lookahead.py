"""Has other processes judge the steps that are about to come.

Which dump precedes another can depend on earlier verdicts, so this only guesses: the last one with
the same header. Only an `ok` is taken from a worker. The reader judges any other step itself.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from ..model.verdict import Verdict
from ..support.memory import keep_free_memory
from ..targets.registry import DEFAULT_TARGET, open_target
from ..workers.pool import LocalPool, Pool
from .doubts import spec_of
from .framing import Dump, Rejection
from .lineages import identity_of, pass_of
from .steps import StepChecker
from .versions import Version

SECONDS_ALONE = 1.0
"""Starting the workers takes about half of that, so a short log goes without."""
_EVENTS_FOR_A_JOB = 16
_MOST_CHARACTERS_AHEAD = 32 << 20
_MOST_SHADERS = 64
_MOST_REMEMBERED = 4096

_Event: TypeAlias = Dump | Rejection


@dataclass(eq=False)
class _Guess:
    before: Dump
    after: Dump
    is_judged: bool = False
    notes: list[str] | None = None
    """If it is `ok`."""


class _Judge:
    def __init__(self, lender: str | None, seed: int, inputs: int, fuel: int) -> None:
        keep_free_memory()
        self._targets = ExitStack()
        if lender is not None:
            self._targets.enter_context(open_target(lender))
        target = self._targets.enter_context(open_target(DEFAULT_TARGET))
        self._checker = StepChecker(target, seed, inputs, fuel)

    def run(self, task: _Guess) -> list[str] | None:
        spec = spec_of(pass_of(task.after) or "")
        outcome = self._checker.judge(Version(task.before), Version(task.after), spec)
        return outcome.notes if outcome.verdict is Verdict.OK else None

    def close(self) -> None:
        self._targets.close()


class Lookahead:
    """Reads a little ahead of a `StepChecker`, and keeps a pool busy with what it sees there."""

    def __init__(self, checker: StepChecker, lender: str | None, jobs: int) -> None:
        self._make_judge = partial(_Judge, lender, checker.seed, checker.inputs, checker.fuel)
        self._jobs = jobs
        self._pool: Pool | None = None
        self._latest: dict[object, Dump] = {}
        self._seen: dict[tuple[int, int, str | None], None] = {}
        self._guesses: dict[Dump, _Guess] = {}
        self._waiting = deque[_Guess]()

    def events(self, events: Iterable[_Event]) -> Iterator[_Event]:
        """The same ones, a little later."""
        ahead, characters, started = deque[_Event](), 0, time.monotonic()
        for event in events:
            if not self._pool and time.monotonic() - started >= SECONDS_ALONE:
                self._pool = LocalPool(self._make_judge, self._jobs)
            ahead.append(event)
            if isinstance(event, Dump):
                characters += event.size
                self._guess(event)
            room = _EVENTS_FOR_A_JOB * self._jobs if self._pool else 0
            while len(ahead) > room or characters > _MOST_CHARACTERS_AHEAD:
                yield (due := ahead.popleft())
                if isinstance(due, Dump):
                    characters -= due.size
                    self._guesses.pop(due, None)
        yield from ahead

    def _guess(self, dump: Dump) -> None:
        before = self._latest.pop(identity := identity_of(dump), None)
        self._latest[identity] = dump
        if len(self._latest) > _MOST_SHADERS:
            del self._latest[next(iter(self._latest))]
        if not self._pool or not before or before.fault or dump.fault:
            return
        # The reader needs no run for a step that changes nothing, or that it has seen pass.
        step = before.digest(), dump.digest(), pass_of(dump)
        if step[0] != step[1] and step not in self._seen:
            self._seen[step] = None
            if len(self._seen) > _MOST_REMEMBERED:
                del self._seen[next(iter(self._seen))]
            self._guesses[dump] = guess = _Guess(before, dump)
            self._waiting.append(guess)
            self._exchange(0)

    def _exchange(self, seconds: float) -> None:
        assert self._pool
        for guess, reply in self._pool.replies(
            0 if self._waiting and self._pool.has_room else seconds
        ):
            guess.is_judged, guess.notes = True, reply if isinstance(reply, list) else None
        while self._waiting and self._pool.has_room:
            if (guess := self._waiting.popleft()).after in self._guesses:
                self._pool.submit(guess)

    def passed(self, before: Dump, after: Dump) -> list[str] | None:
        """The notes of that step, if it was foreseen and is `ok`. It waits for the verdict."""
        guess = self._guesses.get(after)
        if guess is None or guess.before is not before:
            return None
        while not guess.is_judged:
            self._exchange(1)
        return guess.notes

    def close(self) -> None:
        if self._pool:
            self._pool.close()
