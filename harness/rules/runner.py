"""Checks many rules: from the cache, or in parallel, and then through the real pass."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ...generators.rules.changes import opcodes_of
from ...generators.rules.conditions import (
    MODE_TESTS,
    MODES,
    Setting,
    enabling_setting,
    possible_setting,
)
from ...generators.rules.instance import instances_of
from ...generators.rules.rule import Rule
from ...interp.policy import Policy
from ...interp.symbolic.solver_process import DIED
from ...ir.errors import UnsupportedError
from ...ir.opcodes import ALU_OPS
from ..check.proof_limits import ProofLimits
from ..model.target import RuleBook, Target
from ..model.verdict import Verdict
from .cache import ProofCache
from .confirm import Confirmer, Refutation
from .proof import OUT_OF_TIME, Proof
from .provers import Provers, Task

_BRIEF_SECONDS = 1


@dataclass
class Judgement:
    """The last word on a rule: its proof and, if that failed, what confirms that."""

    rule: Rule
    proof: Proof
    refutation: Refutation | None
    was_cached: bool
    case: Path | None = None
    replaced: Path | None = None
    """The case as the rule would leave it, if there is no real pass to run."""

    @property
    def borrowed(self) -> list[str]:
        """The rule's opcodes that mean what the tree's constant folder does."""
        ops = filter(None, map(ALU_OPS.get, sorted(opcodes_of(self.rule))))
        return [op.name for op in ops if op.folder]

    @property
    def is_decided(self) -> bool:
        return self.refutation is not None or self.proof.verdict is Verdict.PROVED

    @property
    def verdict(self) -> Verdict:
        return (self.refutation or self.proof).verdict

    @property
    def reason(self) -> str:
        return (self.refutation or self.proof).reason


def _modes_for(rule: Rule) -> tuple[int, ...]:
    """The float modes that its guard allows."""
    with suppress(UnsupportedError):
        if any(test in rule.guard for test in MODE_TESTS):
            return tuple(mode for mode in MODES if instances_of(rule, mode)) or MODES
    return MODES


class RuleChecker:
    """Proves a book's rules, each distinct one once, and confirms those that are refuted."""

    def __init__(
        self,
        book: RuleBook,
        target: Target,
        limits: ProofLimits,
        cache: ProofCache,
        is_built: Callable[[Rule], bool],
    ) -> None:
        """`is_built` says whether the target's pass is to be asked about a rule."""
        self._book = book
        self._target = target
        self._limits = limits
        self._cache = cache
        self._is_built = is_built
        self._policy = Policy.BY_FLAGS if book.honours_preserve_flags else Policy.BY_EXACTNESS

    def check(self, jobs: int, seconds: float = math.inf) -> Generator[tuple[int, Judgement]]:
        """Each rule's number and judgement, as they become known.

        Within a time limit, all rules are first sampled, and then given to z3 briefly, so that a
        hard proof keeps no refutation waiting.
        """
        rules, deadline = self._book.rules, time.monotonic() + seconds
        find = cache(self._setting)
        settings = [find(r.condition, _modes_for(r), self._is_built(r)) for r in rules]
        tasks: dict[str, Task] = {}
        numbers: dict[str, list[int]] = defaultdict(list)
        for number, (rule, setting) in enumerate(zip(rules, settings, strict=True)):
            controls = setting.float_controls if setting else _modes_for(rule)[0]
            task = Task(replace(rule, siblings=()), controls, self._policy)
            tasks[task.claim] = task
            numbers[task.claim].append(number)

        def judged(claim: str, proof: Proof, was_cached: bool) -> list[tuple[int, Judgement]]:
            controls = tasks[claim].controls
            return [
                (n, self._judge(rules[n], proof, settings[n], controls, was_cached))
                for n in numbers[claim]
            ]

        for claim in list(tasks):
            if proof := self._cache.get(claim):
                yield from judged(claim, proof, True)
                del tasks[claim]
        with closing(Provers(min(jobs, len(tasks)), self._target)) as provers:
            for limits in self._rounds(seconds):
                is_last = limits == self._limits
                for claim, proof in provers.prove(dict(tasks), limits, deadline):
                    results = judged(claim, proof, False)
                    is_wrong = all(judgement.verdict.is_defect for _, judgement in results)
                    if is_last or is_wrong or proof.is_whole or time.monotonic() > deadline:
                        is_cut = proof.reason.startswith((DIED, OUT_OF_TIME))
                        if proof.is_whole or (is_last and not is_cut and seconds == math.inf):
                            self._cache.put(claim, proof)
                        yield from results
                        del tasks[claim]

    def _rounds(self, seconds: float) -> Iterator[ProofLimits]:
        for brief in (0, _BRIEF_SECONDS) if seconds < math.inf else ():
            if brief < self._limits.seconds:
                yield replace(self._limits, seconds=brief)
        yield self._limits

    def _setting(self, condition: str, modes: Sequence[int], is_built: bool) -> Setting | None:
        find = enabling_setting if is_built else possible_setting
        return find(condition, self._flags, modes)

    @property
    def _flags(self) -> Mapping[str, int]:
        return self._book.option_flags

    def _judge(
        self, rule: Rule, proof: Proof, setting: Setting | None, controls: int, was_cached: bool
    ) -> Judgement:
        refutation = None
        if proof.counterexamples:
            target = self._target if self._is_built(rule) else None
            confirmer = Confirmer(target, self._policy, rule, setting, self._flags)
            refutation = confirmer.confirm(proof, controls)
        return Judgement(rule, proof, refutation, was_cached)
