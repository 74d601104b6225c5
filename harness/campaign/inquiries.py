"""Decides whose suspect lines are sought next, seeks them, and keeps them."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

from ...ir.text.scanner import Source
from ..check.failing import Failing
from ..check.replay import run_case
from ..model.case import Case
from ..model.suspects import Suspects
from ..model.target import Target
from ..model.verdict import Verdict
from ..suspects.contrast import Passing, suspects_of
from .settings import Settings
from .store import Store
from .summary import Summary
from .tasks import Inquiry
from .trials import Trials

_ORDINARY_SHADERS = 60
_SECONDS_FOR_ORDINARY_SHADERS = 1.5
_CHAINS_FOR_EACH = 3


def open_inquiries(summary: Summary) -> list[Inquiry]:
    """Into the new findings that are reduced, most urgent first."""
    new = (f for f in summary.findings if not (f.known or f.suspects) and f.bucket.reductions)
    return [Inquiry(f.sample.key, f.sample.symptom, f.sample.text) for f in new]


def inquire(target: Target, inquiry: Inquiry) -> Suspects:
    case = Case.parse(Source(inquiry.text))
    failing = Failing(case.shader, run_case(case, target))
    if failing.symptom != inquiry.symptom:
        return Suspects(basis="its case did not fail again")
    return suspects_of(target, failing, _ordinary_cases(target, failing))


def _ordinary_cases(target: Target, failing: Failing) -> Iterator[Passing]:
    stages = ("linked" if failing.shader.consumer else failing.shader.stage.lower(),)
    trials = Trials(target, Settings(target.name, failing.outcome.pass_name, stages=stages))
    deadline = time.process_time() + _SECONDS_FOR_ORDINARY_SHADERS
    for trial in map(trials.numbered, range(_ORDINARY_SHADERS)):
        if time.process_time() > deadline:
            return
        checker = trials.checker(trial)
        for request in islice(trials.chains(trial, checker), _CHAINS_FOR_EACH):
            if all(outcome.verdict is Verdict.OK for outcome in checker.check(*request)):
                yield trial.shader, request.chain


def keep_suspects(store: Store, inquiry: Inquiry, suspects: Suspects) -> None:
    store.set_fact("suspects", (store.fact("suspects") or {}) | {inquiry.key: asdict(suspects)})
