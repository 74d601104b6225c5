"""A pass that corrupts Mesa's heap must not get a later one blamed."""

import signal

import pytest

from nirfuzz.harness.campaign.recurrence import Recurrence
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.replay import SHIPPED_CORPUS, run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.step import FALSE_PROGRESS, NO_RETURN, QUICK, ChainRequest
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.mesa.process import BridgeDiedError
from nirfuzz.harness.wire import stream
from support import shader

PLAIN = "32 %1 = in 0\nout 0 %1"


def chain_of(mesa, *names):
    return tuple(mesa.passes[name].with_defaults() for name in names)


@pytest.fixture
def run_after_death(new_mesa, monkeypatch):
    """Runs passes, whose first request dies of a corrupted heap as described."""
    deaths, exchange = [], new_mesa.client.bridge.exchange

    def die_once(*request):
        if deaths:
            raise deaths.pop()
        return exchange(*request)

    def run(names, step=0, stage=stream.STAGE_PASS, *, was_fresh):
        deaths.append(BridgeDiedError(step, stage, -signal.SIGABRT, "corrupted size", was_fresh))
        return new_mesa.load(shader(PLAIN)).run(ChainRequest(chain_of(new_mesa, *names), QUICK))

    monkeypatch.setattr(new_mesa.client.bridge, "exchange", die_once)
    monkeypatch.setattr(new_mesa.client, "own_deaths", set())
    return run


def test_a_death_after_another_pass_vouches_for_no_later_one(run_after_death):
    run_after_death(["opt_cse", "sweep"], step=1, was_fresh=True)
    (step,) = run_after_death(["sweep"], was_fresh=False)
    assert step.failure is None and "did not repeat" in step.unchecked


def test_a_pass_that_corrupts_the_heap_does_not_make_later_sources_invalid(run_after_death):
    (step,) = run_after_death(["opt_cse"], was_fresh=True)
    assert step.failure.signature == "corrupted heap"
    (step,) = run_after_death(["opt_cse"], stage=stream.STAGE_IMPORT, was_fresh=False)
    assert step.failure is None and "did not repeat" in step.unchecked


@pytest.mark.parametrize(
    ("verdict", "signature"), [(Verdict.CONTRACT, FALSE_PROGRESS), (Verdict.HANG, NO_RETURN)]
)
def test_a_failure_that_a_new_process_lacks_is_not_confirmed(new_mesa, verdict, signature):
    outcome = Outcome(verdict, signature, signature, chain_of(new_mesa, "opt_copy_prop"))
    assert not Recurrence(new_mesa).confirms(Failing(shader(PLAIN), outcome))


def test_each_defect_of_the_corpus_is_confirmed(new_mesa):
    confirmed = {}
    for path in SHIPPED_CORPUS.glob("*.nir"):
        case = Case.read(path)
        if case.expected.get("mesa-26.1", Verdict.OK).is_defect:
            failing = Failing(case.shader, run_case(case, new_mesa))
            confirmed[path.stem] = Recurrence(new_mesa).confirms(failing)
    assert len(confirmed) > 100
    assert [name for name, is_confirmed in confirmed.items() if not is_confirmed] == []
