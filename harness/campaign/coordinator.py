"""Hands tasks to a pool of workers, and files what comes back."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from ..support.children import ChildLostError
from ..support.files import write_whole
from ..workers.pool import Pool, WorkerRefusedError
from .inquiries import keep_suspects, open_inquiries
from .ledger import Ledger
from .schedule import Schedule
from .searches import Searches
from .settings import Budget, Settings
from .store import EXPOSED_CASE, Store
from .summary import summarise
from .tasks import Batch, Inquiry, Reduction, Result, Search, Task

_SECONDS_BETWEEN_COMMITS = 1
_SECONDS_TO_WAIT = 0.1
_URGENT_SHARE = 0.5
"""The most of the workers' time that goes to the first reductions of new findings."""
_SEARCH_SHARE = 0.1
"""The most of their time that goes to finding out the reach of findings."""
_TRACING_SHARE = 0.05
_SECONDS_FOR_A_TRACING = 4
"""It takes about that, so a short campaign leaves it all to `report`."""
_OVERTIME_SECONDS = 12
"""How long past its time a campaign may take over its last findings."""
_LOSSES_TO_GIVE_UP = 2


class Coordinator:
    """Runs a campaign. It is the only writer of the store, and workers only answer it."""

    def __init__(
        self, store: Store, settings: Settings, names: Sequence[str], budget: Budget
    ) -> None:
        self.store = store
        self.ledger = Ledger(store)
        self.tally = store.tally()
        self.budget = budget
        self.planned_cases = (budget.cases or 0) / settings.shards
        self._is_interrupted = False
        self._schedule = Schedule(names, settings, store.fact("schedule"))
        self._searches = Searches(store)
        self._inquired: set[str] = set()
        self._may_have_inquiries = True
        self._running: list[Task] = []
        self._losses = Counter[object]()
        self._tracebacks: dict[str, str] = store.fact("tracebacks") or {}
        # A run that was cut short goes on to its end. After a whole one, the time starts anew.
        self._run_start: float = store.fact("run_start") or 0

    @property
    def seconds_left(self) -> float | None:
        seconds = self.budget.seconds
        return None if seconds is None else self._run_start + seconds - self.tally.seconds["wall"]

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self._is_interrupted = True

    def run(self, pool: Pool, on_commit: Callable[[list[str]], None]) -> None:
        """`on_commit` gets the names of the examples that have just become safe to show."""
        self.store.set_fact("finished", False)
        clock = last_commit = time.monotonic()
        cpu_before = time.process_time()
        while not self._is_interrupted and not self._is_overdue():
            while pool.has_room and (task := self._next_task()):
                self._running.append(task)
                pool.submit(task)
            if not self._running and (pool.has_room or self._is_out_of_time()):
                break
            for task, reply in pool.replies(_SECONDS_TO_WAIT):
                self._running.remove(task)
                self._file(task, self._after_loss(task, reply))
            now, cpu = time.monotonic(), time.process_time()
            self.tally.seconds["wall"] += now - clock
            self.tally.seconds["cpu"] += cpu - cpu_before
            clock, cpu_before = now, cpu
            if self.ledger.added or now - last_commit > _SECONDS_BETWEEN_COMMITS:
                on_commit(self._commit())
                last_commit = now
        if not self._is_interrupted:
            self._run_start = self.tally.seconds["wall"]
            self.store.set_fact("finished", True)
        on_commit(self._commit())

    def _is_overdue(self) -> bool:
        """A batch is always waited for: the slow one may be the one that holds a hang."""
        has_batch = any(isinstance(task, Batch) for task in self._running)
        return self._is_past_overtime() and not has_batch and not self.budget.needs_reach

    def _is_past_overtime(self) -> bool:
        return (self.seconds_left or 0) < -_OVERTIME_SECONDS

    def _is_out_of_time(self) -> bool:
        return self.seconds_left is not None and self.seconds_left <= 0

    def _next_task(self) -> Task | None:
        seconds, share = self.tally.seconds, self.budget.reduce_share
        used = seconds["reducing"] / (seconds["reducing"] + seconds["fuzzing"] or 1)
        if not self._is_out_of_time():
            may_reduce = share and used < max(share, _URGENT_SHARE)
            reduction = self._next_reduction(only_urgent=used >= share) if may_reduce else None
            may_search = seconds["reaching"] < _SEARCH_SHARE * seconds["fuzzing"]
            task: Task | None = reduction or (self._next_search() if may_search else None)
            task = task or self._next_inquiry()
            if found := task or self._schedule.next_batch(self.tally, self.budget.cases):
                return found
        return (self._next_reduction(only_urgent=True) if share else None) or self._next_search()

    def _next_inquiry(self) -> Inquiry | None:
        seconds = self.tally.seconds
        is_due = seconds["tracing"] + _SECONDS_FOR_A_TRACING < _TRACING_SHARE * seconds["fuzzing"]
        if not (is_due and self.budget.traces and self._may_have_inquiries):
            return None
        waiting = (i for i in open_inquiries(summarise(self.store)) if i.key not in self._inquired)
        if inquiry := next(waiting, None):
            self._inquired.add(inquiry.key)
        self._may_have_inquiries = inquiry is not None
        return inquiry

    def _next_search(self) -> Search | None:
        return self._searches.next(self._is_past_overtime()) if self.budget.seeks_reach else None

    def _next_reduction(self, only_urgent: bool) -> Reduction | None:
        running = [task for task in self._running if isinstance(task, Reduction)]
        return self.ledger.next_reduction(only_urgent, running)

    def _after_loss(self, task: Task, reply: Result | ChildLostError) -> Result | None:
        """A task whose worker died runs again, and is counted as an error if that one dies too."""
        if isinstance(reply, Result):
            return reply
        key = tuple(task.numbers) if isinstance(task, Batch) else task.key
        self._losses[key] += not isinstance(reply, WorkerRefusedError)
        if self._losses[key] < _LOSSES_TO_GIVE_UP:
            return None
        result = Result()
        what = f"case {task.numbers[0]}" if isinstance(task, Batch) else task.symptom.label
        result.tally.errors[place := f"a worker {reply}"] += 1
        result.tally.totals["cases"] += isinstance(task, Batch)
        result.tracebacks[place] = f"in {what}, twice"
        return result

    def _file(self, task: Task, result: Result | None) -> None:
        if isinstance(task, Batch):
            self._schedule.finish(task, result.unfinished if result else task.numbers)
        if isinstance(task, Search) and result is None:
            self._searches.retry(task)
        if result is None:
            return
        now = self.tally.seconds["wall"]
        self.tally.add(result.tally)
        for place in result.tracebacks.keys() & self.tally.errors.keys():
            if place not in self._tracebacks:
                self._tracebacks[place] = result.tracebacks[place] + self._saved(result, place)
        for symptom, hits in result.hits.items():
            self.ledger.count(symptom, hits)
        for sample in result.samples:
            self.ledger.add_hit(sample, now)
        if isinstance(task, Search):
            self._searches.finish(task, result.reached)
        elif isinstance(task, Inquiry) and result.suspects:
            keep_suspects(self.store, task, result.suspects)
        elif isinstance(task, Reduction) and result.reduced and result.is_exposed:
            self.tally.baseline["exposed"] += 1
            write_whole(self.store.folder / EXPOSED_CASE, result.reduced.text)
            self.ledger.withdraw(task)
        elif isinstance(task, Reduction):
            self.ledger.finish(task, result.reduced, result.tally.seconds["reducing"], now)
            self._searches.findings_changed()
            self._may_have_inquiries = True
            if result.reduced is None and not result.tally.errors:
                self.tally.undecided[f"not reduced: {task.symptom.label} did not recur"] += 1

    def _saved(self, result: Result, place: str) -> str:
        if place not in result.disputed:
            return ""
        path = self.store.folder / f"disputed-{len(self._tracebacks) + 1}.nir"
        write_whole(path, result.disputed[place])
        return f" Its case is {path.name}, in the campaign's folder."

    def _commit(self) -> list[str]:
        self.store.set_tally(self.tally)
        self.store.set_fact("schedule", self._schedule.state())
        self.store.set_fact("run_start", self._run_start)
        self.store.set_fact("tracebacks", self._tracebacks)
        self.store.commit()
        added, self.ledger.added = self.ledger.added, []
        return added
