"""Proves rules in this process, or in a pool of others."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ...generators.rules.rule import Rule
from ...interp.policy import Policy
from ...ir.errors import NirfuzzError
from ..check.proof_limits import ProofLimits
from ..check.prover import Prover
from .proof import Proof, prove_rule


class Task(NamedTuple):
    """All that a proof depends on."""

    rule: Rule
    controls: int
    policy: Policy

    @property
    def claim(self) -> str:
        rule = self.rule
        return repr((rule.search, rule.replace, rule.guard, self.controls, self.policy.name))


class Provers:
    """It keeps its processes between batches."""

    def __init__(self, jobs: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._others = set(multiprocessing.active_children())
        self._pool = ProcessPoolExecutor(jobs, context, _start_worker) if jobs > 1 else None

    def prove(
        self, tasks: Mapping[str, Task], limits: ProofLimits, deadline: float
    ) -> Iterator[tuple[str, Proof]]:
        if self._pool is None:
            with Prover(limits) as prover:
                for claim, task in tasks.items():
                    yield claim, _prove(task, prover, limits, deadline)
            return
        try:
            futures = {
                self._pool.submit(_prove_in_worker, task, limits, deadline): claim
                for claim, task in tasks.items()
            }
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        except BrokenProcessPool:
            raise NirfuzzError(
                "a worker was killed; run it again to go on from the cache"
            ) from None

    def close(self) -> None:
        if self._pool:
            for worker in set(multiprocessing.active_children()) - self._others:
                worker.terminate()
            self._pool.shutdown(cancel_futures=True)


def _prove(task: Task, prover: Prover, limits: ProofLimits, deadline: float) -> Proof:
    seconds = min(limits.seconds, max(deadline - time.monotonic(), 0))
    prover.limits = replace(limits, seconds=seconds)
    return prove_rule(*task, prover, deadline)


def _start_worker() -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def end_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


_worker_prover = cache(Prover)


def _prove_in_worker(task: Task, limits: ProofLimits, deadline: float) -> Proof:
    return _prove(task, _worker_prover(replace(limits, seconds=0)), limits, deadline)
