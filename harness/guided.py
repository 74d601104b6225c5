"""A campaign in which atheris picks what to mutate, by the coverage that each case reached.

libFuzzer never returns, so it runs in a forked child that sends its tally back. An entry of its
corpus is a case file.
"""

import ctypes
import inspect
import math
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ..generators.choices import SeededChoices
from ..generators.mutators import mutate
from ..generators.profiles import Limits
from ..ir.errors import NirfuzzError
from ..ir.text.scanner import Source
from .campaign import Campaign
from .case import Case
from .mesa.target import MesaTarget
from .proof_budget import ProofBudget
from .python_target import PythonTarget
from .target import Target

_CORPUS = "corpus"
_FRESH_SHARE = 0.4
"""Of the new cases, how many come from the generator and not from the corpus."""
_MOST_BYTES = 1 << 20
_REMEMBERED = 4096
_SECONDS_BETWEEN_TALLIES = 2
_MOST_GROWTH = 3


def check_can_guide(target: Target) -> None:
    if find_spec("atheris") is None:
        raise NirfuzzError("--engine atheris needs its extra: pip install 'nirfuzz[atheris]'")
    if isinstance(target, MesaTarget) and not target.has_coverage:
        raise NirfuzzError(
            f"--engine atheris needs a build with --coverage, which {target.name} is not"
        )


def run_guided(campaign: Campaign, on_tally: Callable[[], None]) -> None:
    (campaign.settings.out / _CORPUS).mkdir(exist_ok=True)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_Child(campaign, sender).run)
    child.start()
    sender.close()
    try:
        while True:
            try:
                message = receiver.recv()
            except EOFError:
                raise NirfuzzError(
                    f"atheris ended early; see {campaign.settings.out / 'atheris.log'}"
                ) from None
            if isinstance(message, Exception):
                raise message
            tally, campaign.target.target_seconds, is_last = message
            vars(campaign.tally).update(vars(tally))
            on_tally()
            if is_last:
                return
    finally:
        child.kill()
        child.join()


def _functions_of(module: ModuleType) -> Iterator[FunctionType]:
    owners = [module, *(kind for _, kind in inspect.getmembers(module, inspect.isclass))]
    for member in (value for owner in owners for value in vars(owner).values()):
        if isinstance(member, FunctionType) and member.__module__ == module.__name__:
            yield inspect.unwrap(member)


class _Child:
    def __init__(self, campaign: Campaign, parent: Connection) -> None:
        self.campaign = campaign
        self.parent = parent
        self.cases: dict[bytes, Case] = {}
        self.choices = SeededChoices(campaign.settings.seed, "mutations")
        self.drawn = 0
        self.counters: ctypes.Array[ctypes.c_uint8] | None = None
        self.started = self.last_tally = time.monotonic()

    def run(self) -> None:
        import atheris

        campaign, target, out = self.campaign, self.campaign.target, self.campaign.settings.out
        corpus = out / _CORPUS
        os.dup2(os.open(out / "atheris.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), 2)
        os.setpgid(0, 0)
        sys.setrecursionlimit(20_000)
        for module in target.modules if isinstance(target, PythonTarget) else ():
            for function in _functions_of(module):
                atheris.instrument_func(function)
        flags = {
            "seed": campaign.settings.seed % (1 << 31) + 1,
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
        self.budget = ProofBudget(target, campaign.settings.prove_share)
        atheris.Fuzz()

    def _register(self, edges: memoryview) -> None:
        """libFuzzer takes the bridge's counters for those of a module of its own."""
        library = ctypes.CDLL(import_module("atheris.core_with_libfuzzer").__file__)
        self.counters = (ctypes.c_uint8 * len(edges)).from_buffer(edges)
        # It wants an address and flags for each counter.
        self.table = (ctypes.c_size_t * (2 * len(edges)))()
        self.table[::2] = [*range(1, len(edges) + 1)]
        for name, array in (("8bit_counters", self.counters), ("pcs", self.table)):
            ends = ctypes.byref(array), ctypes.byref(array, ctypes.sizeof(array))
            library[f"__sanitizer_cov_{name}_init"](*ends)

    def _guarded(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        """libFuzzer would take an exception for a finding."""

        def guarded(*arguments: object) -> Any:
            try:
                return callback(*arguments)
            except BrokenPipeError:
                os._exit(0)
            except (NirfuzzError, OSError) as error:
                self._end(error)
            except Exception:
                self._end(RuntimeError(traceback.format_exc()))

        return guarded

    def _end(self, message: object) -> NoReturn:
        self.parent.send(message)
        os._exit(0)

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
        campaign, choices, target = self.campaign, self.choices, self.campaign.target
        old, donor = self._case(data), self._case(donor_data)
        is_large = (
            old
            and sum(1 for _ in old.shader.instructions()) > _MOST_GROWTH * campaign.settings.size
        )
        if old and donor and not is_large and not choices.chance(_FRESH_SHARE):
            shader = mutate(choices, old.shader, donor.shader, Limits(target.rejects, target.knows))
            case = Case(shader, old.passes, choices.bits(32))
        else:
            self.drawn += 1
            focus = campaign.focus_of(self.drawn)
            case = Case(campaign.draw_shader(choices, focus)[0], focus.spec.name, choices.bits(32))
        self._remember(new := case.text().encode()[:_MOST_BYTES], case)
        return new

    def _check(self, data: bytes) -> None:
        campaign, settings = self.campaign, self.campaign.settings
        # atheris loads libFuzzer only when it starts, and loses our mutator if we load it sooner.
        if self.counters is None and isinstance(campaign.target, MesaTarget):
            self._register(campaign.target.bridge.edges)
        if case := self._case(data):
            named = (request for request in settings.passes if request.spec.name == case.passes)
            focus = next(named, campaign.focus_of(case.seed))
            outcomes = campaign.check(
                SeededChoices(case.seed), case.shader, focus, focus.spec.profile
            )
            campaign.record_case(outcomes, self.budget, "Found by atheris.", None)
        elif data.strip():
            campaign.tally.undecided["skipped: a file of the corpus is not a case"] += 1
        now = time.monotonic()
        if (
            now - self.started > (settings.seconds or math.inf)
            or campaign.tally.cases == settings.cases
        ):
            self.budget.close()
            campaign.target.close()
            self._end((campaign.tally, campaign.target.target_seconds, True))
        if now - self.last_tally > _SECONDS_BETWEEN_TALLIES:
            self.parent.send((campaign.tally, campaign.target.target_seconds, False))
            self.last_tally = now
