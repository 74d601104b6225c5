"""The engine in which atheris picks what to mutate, by the coverage that each case reached.

libFuzzer never returns, so it has a process of its own, which takes batches from inside its
callback. An entry of its corpus is a case file.
"""

import ctypes
import inspect
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from multiprocessing.connection import Connection
from types import FunctionType, ModuleType
from typing import Any

from ...generators.choices import SeededChoices
from ...generators.mutators import mutate
from ...generators.profiles import Limits
from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source
from ..model.case import Case
from ..model.target import Target
from ..support.children import Child, ChildLostError, reporting_errors
from .settings import Job
from .tasks import Batch, Result, Task
from .trials import Trial
from .worker import Worker

_CORPUS = "corpus"
_LOG = "atheris.log"
_FRESH_SHARE = 0.4
"""Of the new cases, how many come from the generator and not from the corpus."""
_MOST_BYTES = 1 << 20
_REMEMBERED = 4096
_MOST_GROWTH = 3


def check_atheris_can_guide(target: Target) -> None:
    if find_spec("atheris") is None:
        raise NirfuzzError("--engine atheris needs its extra: pip install 'nirfuzz[atheris]'")
    if not target.python_modules and target.edge_counters is None:
        raise NirfuzzError(
            f"--engine atheris needs a build with --coverage, which {target.name} is not"
        )


class AtherisWorker(Worker):
    """It reduces by itself, so that libFuzzer does not see what the reducer reaches."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._fuzzer = Child(partial(_fuzz, job))
        self._resources.callback(self._fuzzer.close)

    def run(self, task: Task) -> Result:
        if not isinstance(task, Batch):
            return super().run(task)
        self._fuzzer.send(task)
        try:
            result: Result = self._fuzzer.receive()
        except ChildLostError:
            # The pool starts both anew.
            os._exit(1)
        return result


def _fuzz(job: Job, parent: Connection) -> None:
    _Fuzzer(Worker(job), parent).run()


def _libfuzzer() -> ctypes.CDLL:
    """The loaded library that has libFuzzer's own interface, whatever atheris calls it."""
    files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    # A preloaded sanitizer brings its own libFuzzer, which atheris then uses.
    for file in (None, *(file for file in files if "atheris" in file and file.endswith(".so"))):
        if hasattr(library := ctypes.CDLL(file), "LLVMFuzzerRunDriver"):
            return library
    raise NirfuzzError("this atheris does not expose libFuzzer, so it cannot follow Mesa's edges")


def _functions_of(module: ModuleType) -> Iterator[FunctionType]:
    owners = [module, *(kind for _, kind in inspect.getmembers(module, inspect.isclass))]
    for member in (value for owner in owners for value in vars(owner).values()):
        if isinstance(member, FunctionType) and member.__module__ == module.__name__:
            yield inspect.unwrap(member)


class _Fuzzer:
    def __init__(self, worker: Worker, parent: Connection) -> None:
        self.worker = worker
        self.trials = worker.runner.trials
        self.parent = parent
        self.cases: dict[bytes, Case] = {}
        self.counters: ctypes.Array[ctypes.c_uint8] | None = None
        self._take_batch()

    def _take_batch(self) -> None:
        batch: Batch = self.parent.recv()
        self.worker.check_builds()
        self.numbers, self.worker.runner.resting = batch.numbers, batch.resting
        self.choices = SeededChoices(self.trials.settings.seed, "mutations", batch.numbers[0])
        self.started = time.monotonic()

    def run(self) -> None:
        import atheris

        target, out = self.worker.target, self.worker.job.out
        (corpus := out / _CORPUS).mkdir(exist_ok=True)
        os.dup2(os.open(out / _LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666), 2)
        sys.setrecursionlimit(20_000)
        for module in target.python_modules:
            for function in _functions_of(module):
                atheris.instrument_func(function)
        flags = {
            "seed": self.choices.bits(30) + 1,
            "max_len": _MOST_BYTES,
            "len_control": 0,
            "rss_limit_mb": 0,
            # Each pass has a time limit of our own.
            "timeout": 1 << 30,
            "artifact_prefix": f"{out}/",
        }
        atheris.Setup(
            ["nirfuzz", *(f"-{name}={value}" for name, value in flags.items()), str(corpus)],
            self._guarded(self._check),
            custom_mutator=self._guarded(lambda data, *_: self._next(data, data)),
            custom_crossover=self._guarded(lambda data, donor, *_: self._next(data, donor)),
        )
        atheris.Fuzz()

    def _register(self, edges: memoryview) -> None:
        """libFuzzer takes the bridge's counters for those of a module of its own."""
        library = _libfuzzer()
        self.counters = (ctypes.c_uint8 * len(edges)).from_buffer(edges)
        # It wants an address and flags for each counter.
        self.table = (ctypes.c_size_t * (2 * len(edges)))()
        self.table[::2] = [*range(1, len(edges) + 1)]
        for name, array in (("8bit_counters", self.counters), ("pcs", self.table)):
            ends = ctypes.byref(array), ctypes.byref(array, ctypes.sizeof(array))
            library[f"__sanitizer_cov_{name}_init"](*ends)

    def _guarded(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        """libFuzzer would take an exception for a finding. The parent's leaving is one too."""

        def guarded(*arguments: object) -> Any:
            with reporting_errors(self.parent):
                if not self.numbers:
                    self.parent.send(self.worker.finish("fuzzing", self.started))
                    self._take_batch()
                return callback(*arguments)
            self.worker.close()
            os._exit(0)

        return guarded

    def _case(self, data: bytes) -> Case | None:
        """`None` for libFuzzer's empty first input, and for a file that is no case."""
        if data not in self.cases:
            try:
                self._remember(data, Case.parse(Source(data.decode())))
            except (NirfuzzError, UnicodeDecodeError):
                return None
        return self.cases[data]

    def _remember(self, data: bytes, case: Case) -> None:
        self.cases[data] = case
        if len(self.cases) > _REMEMBERED:
            del self.cases[next(iter(self.cases))]

    def _next(self, data: bytes, donor_data: bytes) -> bytes:
        trials, choices = self.trials, self.choices
        old, donor = self._case(data), self._case(donor_data)
        is_large = (
            old and sum(1 for _ in old.shader.instructions()) > _MOST_GROWTH * trials.settings.size
        )
        if old and donor and not is_large and not choices.chance(_FRESH_SHARE):
            limits = Limits(trials.target.rejects, trials.knows)
            shader = mutate(choices, old.shader, donor.shader, limits)
            case = Case(shader, old.passes, choices.bits(32))
        else:
            focus = trials.focus_of(self.numbers[0])
            case = Case(trials.draw(choices, focus).shader, focus.spec.name, choices.bits(32))
        self._remember(new := case.text().encode()[:_MOST_BYTES], case)
        return new

    def _check(self, data: bytes) -> None:
        runner, trials = self.worker.runner, self.trials
        # atheris loads libFuzzer only when it starts, and loses our mutator if we load it sooner.
        if self.counters is None and (edges := trials.target.edge_counters) is not None:
            self._register(edges)
        if case := self._case(data):
            named = (request for request in trials.passes if request.spec.name == case.passes)
            focus = next(named, trials.focus_of(case.seed))
            trial = Trial(case.shader, focus, focus.spec.profile, SeededChoices(case.seed))
            runner.run_case(None, lambda: trial)
            del self.numbers[0]
        elif data.strip():
            runner.result.tally.undecided["skipped: a file of the corpus is not a case"] += 1
