"""The part of a campaign that runs in each worker process."""

import gc
import logging
import time
from contextlib import ExitStack, closing, suppress

import psutil

from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source
from ..check.failing import Failing, Symptom
from ..check.replay import run_case
from ..model.case import Case
from ..model.reach import Reached
from ..model.step import NO_RETURN
from ..model.target import Target
from ..reach.search import USUAL_SECONDS, ReachFinder
from ..reduction.reducer import Reducer
from ..support.children import Child
from ..support.memory import keep_free_memory, return_free_memory
from ..targets.registry import open_target
from .baseline import Baseline, Blame
from .inquiries import inquire
from .precedent import is_regression
from .runner import Runner
from .settings import Job
from .tasks import Batch, Inquiry, Reduction, Result, Search, Task

_log = logging.getLogger(__name__)

REDUCTION_SECONDS = 10
_SECONDS_PAST_THE_PATCH = 2
_MOST_SECONDS_FOR_A_BATCH = 2
_SECONDS_FOR_A_DECISIVE_SEARCH = 60


class Worker:
    """Holds a process's targets open, and answers the coordinator's tasks."""

    def __init__(self, job: Job) -> None:
        # A shader is thousands of objects, and most die without the collector's help.
        gc.set_threshold(5_000)
        keep_free_memory()
        self.job = job
        self._resources = ExitStack()
        self._builds: dict[Target, str] = {}
        settings = job.settings
        self.target = self._open(settings.target, settings.target_build)
        baseline = None
        if settings.baseline is not None:
            baseline = self._open(settings.baseline, settings.baseline_build)
        self.check_builds()
        if job.line_counts:
            self.target.count_lines_into(job.line_counts)
        self.runner = self.make_runner(baseline)
        if settings.release:
            release = self._resources.enter_context(open_target(settings.release))
            self.runner.release = Baseline(self.target, release)
            self.target.lend_names()
        self._resources.enter_context(self.runner.proofs)
        self._reach_finder = self._resources.enter_context(closing(ReachFinder(self.target)))
        self._counted = {"cpu": 0.0, "target": 0.0}
        gc.freeze()

    def make_runner(self, baseline: Target | None) -> Runner:
        return Runner(self.job, self.target, baseline)

    def _open(self, name: str, build: str) -> Target:
        self._builds[target := self._resources.enter_context(open_target(name))] = build
        return target

    def check_builds(self) -> None:
        for target, build in self._builds.items():
            if target.build != build:
                raise NirfuzzError(
                    f"{target.name} is now build {target.build}, but the campaign's is {build}"
                )

    def run(self, task: Task) -> Result:
        self.check_builds()
        started = time.monotonic()
        if isinstance(task, Batch):
            self._fuzz(task, started + _MOST_SECONDS_FOR_A_BATCH)
            return self.finish("fuzzing", started)
        if isinstance(task, Search):
            with self.runner.surviving(f"the search for the reach of {task.symptom.label}"):
                self._search(task)
            return self.finish("reaching", started)
        if isinstance(task, Inquiry):
            with self.runner.surviving(f"the tracing of {task.symptom.label}"):
                self.runner.result.suspects = inquire(self.target, task)
            return self.finish("tracing", started)
        with self.runner.surviving(f"the reduction of {task.symptom.label}"):
            self._reduce(task)
        return self.finish("reducing", started)

    def finish(self, activity: str, started: float) -> Result:
        """The result so far, with the time that it took."""
        result = self.runner.take_result()
        return_free_memory()
        result.tally.seconds[activity] += time.monotonic() - started
        now = {"cpu": self._cpu_seconds(), "target": sum(t.target_seconds for t in self._builds)}
        for clock, seconds in now.items():
            result.tally.seconds[clock] += seconds - self._counted[clock]
        self._counted = now
        return result

    def _cpu_seconds(self) -> float:
        """Of this process and its bridge and solver, whether those still run or not."""
        own = psutil.Process()
        total = sum(own.cpu_times()[:4])
        # A child that is a worker too counts its own time, and that of its descendants.
        counted = {own.pid}
        for child in own.children(recursive=True):
            with suppress(psutil.NoSuchProcess), child.oneshot():
                if child.ppid() in counted and child.pid not in Child.running:
                    counted.add(child.pid)
                    total += sum(child.cpu_times()[:4])
        return float(total)

    def _fuzz(self, batch: Batch, deadline: float) -> None:
        runner, numbers = self.runner, iter(batch.numbers)
        runner.resting = batch.resting
        for number in numbers:
            _log.debug("case %d", number)
            runner.run_numbered(number)
            if time.monotonic() > deadline:
                break
        runner.result.unfinished = list(numbers)

    def _reduce(self, task: Reduction) -> None:
        _log.debug("reducing %s", task.symptom.label)
        runner, baseline = self.runner, self.runner.baseline
        if (failing := self._failure_of(task.text, task.symptom)) is None:
            return
        if runner.release and is_regression(runner.release, failing):
            # Or the reduction might slip to an old defect.
            baseline = runner.release
        counts = baseline.is_spared if baseline else None
        reducer = Reducer(
            self.target, failing, REDUCTION_SECONDS, counts, bool(runner.trials.screening)
        )
        best = reducer.reduce()
        for disputed in reducer.disputed[:1]:
            runner.report_dispute(disputed, task.origin._replace(case=None))
        sample = runner.sample_of(best, task.origin, is_reduced=True)
        # Some failures depend on addresses, which only a new process changes.
        self.target.close()
        if self._failure_of(sample.text, task.symptom) and self._is_reportable(best):
            runner.result.reduced = sample
            runner.result.is_exposed = self._is_only_exposed(best)
        for other in reducer.others.values():
            if runner.trials.is_asked_about(other.outcome) and self._is_reportable(other):
                runner.add_hit(other, task.origin._replace(case=None))

    def _search(self, task: Search) -> None:
        failing = self._failure_of(task.text, task.symptom)
        lost = Reached(obstacle="its case did not fail again", settles=[])
        seconds = _SECONDS_FOR_A_DECISIVE_SEARCH if task.is_decisive else USUAL_SECONDS
        self.runner.result.reached = self._reach_finder.find(failing, seconds) if failing else lost

    def _is_only_exposed(self, smallest: Failing) -> bool:
        """Whether the patch only leads to an old defect, which remains once that lead is cut."""
        if not (baseline := self.runner.baseline) or smallest.outcome.signature == NO_RETURN:
            return False
        is_screened = bool(self.runner.trials.screening)
        core = Reducer(self.target, smallest, _SECONDS_PAST_THE_PATCH, None, is_screened).reduce()
        return core is not smallest and baseline.has_too(core)

    def _is_reportable(self, failing: Failing) -> bool:
        baseline = self.runner.baseline
        return baseline.blame(failing) is Blame.PATCH if baseline else self.runner.recurs(failing)

    def _failure_of(self, text: str, symptom: Symptom) -> Failing | None:
        """What `replay` makes of a case file, if that is the symptom."""
        try:
            case = Case.parse(Source(text))
        except NirfuzzError as error:
            raise AssertionError(f"a case of our own cannot be read: {error}") from error
        failing = Failing(case.shader, run_case(case, self.target))
        return failing if failing.symptom == symptom else None

    def close(self) -> None:
        self._resources.close()
