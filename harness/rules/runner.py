"""Checks many rules of a target: from the cache, or in parallel, and then through the real pass."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...generators.rules.conditions import STRICTEST_MODE, enabling_setting
from ...generators.rules.rule import Rule
from ...interp.policy import Policy
from ...interp.symbolic.z3_process import DIED
from ...ir.errors import NirfuzzError
from ..check.proof_limits import ProofLimits
from ..check.prover import Prover
from ..model.target import Target
from ..model.verdict import Verdict
from .cache import ProofCache
from .confirm import Confirmer, Refutation
from .proof import Proof, prove_rule


@dataclass
class Judgement:
    """The last word on a rule: its proof and, if that failed, the real pass's part."""

    rule: Rule
    proof: Proof
    refutation: Refutation | None
    was_cached: bool
    case: Path | None = None

    @property
    def is_decided(self) -> bool:
        return self.refutation is not None or self.proof.verdict is Verdict.PROVED

    @property
    def verdict(self) -> Verdict:
        return (self.refutation or self.proof).verdict

    @property
    def reason(self) -> str:
        return (self.refutation or self.proof).reason


class _Task(NamedTuple):
    """All that a proof depends on."""

    rule: Rule
    controls: int
    policy: Policy


class RuleChecker:
    """Proves rules, each distinct one once, and confirms those that are refuted."""

    def __init__(
        self, target: Target, flags: Mapping[str, int], limits: ProofLimits, cache: ProofCache
    ) -> None:
        self._target = target
        self._limits = limits
        self._cache = cache
        self._flags = flags
        self._policy = Policy.BY_FLAGS if target.honours_preserve_flags else Policy.BY_EXACTNESS

    def check(self, rules: Sequence[Rule], jobs: int) -> Generator[tuple[int, Judgement]]:
        """Each rule's number and judgement, as they become known."""
        settings = {c: enabling_setting(c, self._flags) for c in {rule.condition for rule in rules}}
        tasks: dict[str, _Task] = {}
        numbers: dict[str, list[int]] = {}
        for number, rule in enumerate(rules):
            setting = settings[rule.condition]
            task = _Task(rule, setting.float_controls if setting else STRICTEST_MODE, self._policy)
            key = repr((rule.search, rule.replace, task.controls, task.policy.name))
            tasks[key] = task
            numbers.setdefault(key, []).append(number)
        for key, proof, was_cached in self._proofs(tasks, jobs):
            for number in numbers[key]:
                rule, refutation = rules[number], None
                if proof.counterexamples:
                    confirmer = Confirmer(
                        self._target, self._policy, rule, settings[rule.condition]
                    )
                    refutation = confirmer.confirm(proof, tasks[key].controls)
                yield number, Judgement(rule, proof, refutation, was_cached)

    def _proofs(self, tasks: dict[str, _Task], jobs: int) -> Iterator[tuple[str, Proof, bool]]:
        missing = {}
        for key, task in tasks.items():
            if proof := self._cache.get(key):
                yield key, proof, True
            else:
                missing[key] = task
        for key, proof in _prove_all(missing, self._limits, min(jobs, len(missing))):
            if not proof.reason.startswith(DIED):
                self._cache.put(key, proof)
            yield key, proof, False


def _prove_all(
    tasks: dict[str, _Task], limits: ProofLimits, jobs: int
) -> Iterator[tuple[str, Proof]]:
    if jobs <= 1:
        with Prover(limits) as prover:
            yield from ((key, prove_rule(*task, prover)) for key, task in tasks.items())
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    try:
        futures = {pool.submit(_prove_in_worker, task, limits): key for key, task in tasks.items()}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenProcessPool:
        raise NirfuzzError("a worker was killed; run it again to go on from the cache") from None
    finally:
        for worker in multiprocessing.active_children():
            worker.terminate()
        pool.shutdown(cancel_futures=True)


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


def _prove_in_worker(task: _Task, limits: ProofLimits) -> Proof:
    return prove_rule(*task, _worker_prover(limits))
