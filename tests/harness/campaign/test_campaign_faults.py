"""What may happen to a campaign on the way: signals, kills, a full disk, and floods."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil
import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, SMALL, module, three_faults
from nirfuzz.harness.campaign.buckets import buckets_of
from nirfuzz.harness.campaign.ledger import Ledger
from nirfuzz.harness.campaign.runner import Runner
from nirfuzz.harness.campaign.settings import Job, Settings
from nirfuzz.harness.campaign.store import reading, writing
from nirfuzz.harness.campaign.tally import Tally
from nirfuzz.harness.campaign.tasks import Origin, Sample
from nirfuzz.harness.check.failing import Symptom
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import NirfuzzError
from support import command, contents, nirfuzz, still_running, wait_until

pytestmark = pytest.mark.slow

COUNTS = ("cases", "checks", "changed", "runs", "dropped", "verdicts")
KILLS = 20


@pytest.fixture
def faulty(tmp_path):
    return "--target", three_faults(tmp_path / "faulty.py"), *SMALL, "--seed", 1, "--json"


def start(out, *options, **settings):
    return subprocess.Popen(
        command("fuzz", "--out", out, *options),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **settings,
    )


def shown_in(log):
    return re.findall(r"^found: (.*\.nir)$", log, re.MULTILINE)


def first_shown(campaign):
    """On a busy machine, lines of progress come first."""
    return next(filter(None, map(shown_in, campaign.stderr)))


def assert_all_there(out, shown):
    findings = nirfuzz("report", out, "--json").json["findings"]
    assert set(shown) <= {path for f in findings for path in (f["case"], *f["related"])}


def labels_in(report):
    """Reduction may file one symptom's cases under another's finding."""
    paths = (path for f in report["findings"] for path in (f["case"], *f["related"]))
    return {Path(path).stem.rpartition("-")[0] for path in paths}


def cases_done(out):
    with suppress(NirfuzzError), reading(out) as store:
        return store.tally().totals["cases"]
    return 0


@pytest.mark.long
def test_twenty_kills_at_random_moments_lose_nothing(faulty, tmp_path):
    out, moments, shown = tmp_path / "killed", random.Random(1), []
    for _ in range(KILLS):
        done = cases_done(out)
        with start(out, *faulty, "--cases", 10**6, "--jobs", 1) as campaign:
            own = psutil.Process(campaign.pid)
            wait_until(own.children)
            if moments.random() < 0.7:
                # Past the start, where there is nothing to lose yet.
                wait_until(lambda done=done: cases_done(out) > done)
            time.sleep(moments.uniform(0, 0.6))
            children = own.children(recursive=True)
            assert campaign.poll() is None
            campaign.kill()
            shown += shown_in(campaign.communicate()[1])
        wait_until(lambda children=children: not still_running(children))
        assert all(Case.read(Path(path)).passes for path in shown)
    assert len(shown) == len(set(shown)) >= 3
    assert_all_there(out, shown)
    with reading(out) as store:
        issued = store.fact("schedule")["issued"]
    options = [*faulty, "--cases", max(issued) * len(issued), "--reduce-share", 0]
    resumed, whole = (nirfuzz("fuzz", "--out", o, *options).json for o in (out, tmp_path / "whole"))
    assert [resumed[key] for key in COUNTS] == [whole[key] for key in COUNTS]
    assert labels_in(resumed) >= labels_in(whole)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_a_report_and_the_rest_of_the_time_stays(faulty, tmp_path, number):
    # A shell starts its background jobs with SIGINT ignored, and a campaign would keep that.
    heed = partial(signal.signal, number, signal.SIG_DFL)
    options = [*faulty, "--time", 1000, "--jobs", 2]
    with start(tmp_path, *options, process_group=0, preexec_fn=heed) as campaign:
        shown = first_shown(campaign)
        children = psutil.Process(campaign.pid).children(recursive=True)
        os.killpg(campaign.pid, number)
        report = json.loads(campaign.communicate()[0])
    assert (campaign.returncode, report["finished"], len(shown)) == (1, False, 1)
    assert len(children) == 2 and not still_running(children)
    assert_all_there(tmp_path, shown)
    used_up = ["--time", report["seconds"] - 0.001, "--jobs", 1, "--reduce-share", 0]
    again = nirfuzz("fuzz", "--out", tmp_path, *faulty, *used_up).json
    assert (again["cases"], again["finished"]) == (report["cases"], True)


def test_no_bridge_or_solver_outlives_a_killed_campaign(new_mesa, tmp_path):
    options = ["--target", new_mesa.name, "--pass", "opt_cse", "--size", 20, "--jobs", 1]
    with start(tmp_path, *options, "--time", 1000, "--prove-share", 1) as campaign:
        children = []

        def has_both():
            children[:] = still_running(psutil.Process(campaign.pid).children(recursive=True))
            return len(children) == 3

        wait_until(has_both)
        # Stopped, they cannot notice the end of their input.
        for child in children[1:]:
            child.suspend()
        campaign.kill()
    wait_until(lambda: not still_running(children))


def test_a_full_disk_is_named_and_the_campaign_resumes(faulty, tmp_path):
    with start(tmp_path, *faulty, "--cases", 10**6, "--jobs", 1) as campaign:
        shown = first_shown(campaign)
        resource.prlimit(campaign.pid, resource.RLIMIT_FSIZE, (1, 1))
        log = campaign.communicate()[1]
    assert campaign.returncode == 2
    assert re.match(rf"nirfuzz: {tmp_path}\S*: .*(disk|too large)", log.splitlines()[-1])
    done = cases_done(tmp_path)
    resumed = nirfuzz("fuzz", "--out", tmp_path, *faulty, "--cases", done + 50, "--reduce-share", 0)
    assert resumed.json["cases"] >= done + 50
    assert_all_there(tmp_path, shown + shown_in(log))


def test_a_worker_that_dies_once_loses_no_case(tmp_path):
    once = f"os.path.exists({str(flag := tmp_path / 'died')!r})"
    dies = f"({once} or open({str(flag)!r}, 'w') and os.kill(os.getpid(), 9)) and {HARMLESS}"
    target = module(tmp_path / "mine.py", tidy=dies)
    result = nirfuzz("fuzz", "--target", target, *QUICK, "--cases", 9, "--out", tmp_path, "--json")
    assert flag.exists()
    assert (result.code, result.json["checks"], result.json["errors"]) == (0, 9, {})


def test_a_case_that_always_kills_its_worker_is_no_pass(tmp_path):
    target = module(tmp_path / "mine.py", tidy="os._exit(9)")
    result = nirfuzz("fuzz", "--target", target, *QUICK, "--cases", 1, "--out", tmp_path, "--json")
    assert (result.code, result.json["errors"]) == (70, {"a worker ended with status 9": 1})
    assert "in case 0" in result.err


def test_a_worker_that_no_timer_can_stop_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr("nirfuzz.harness.workers.pool.STUCK_SECONDS", 0.5)
    target = module(tmp_path / "mine.py", tidy="any(iter(int, 1))")
    result = nirfuzz("fuzz", "--target", target, *QUICK, "--cases", 1, "--out", tmp_path, "--json")
    assert (result.code, result.json["errors"]) == (70, {"a worker ended with status -9": 1})


def test_a_bug_of_our_own_costs_one_case():
    runner = Runner(Job(Settings("builtin", "opt_cse")), open_target("builtin"), None)
    runner.run_case(7, lambda: 1 / 0)
    runner.run_case(8, lambda: runner.trials.numbered(8))
    ((place, text),) = runner.result.tracebacks.items()
    assert place.startswith("ZeroDivisionError at ") and "case 7 of seed 0" in text
    assert (runner.result.tally.errors[place], runner.result.tally.checks["opt_cse"]) == (1, 1)


def test_a_target_that_is_rebuilt_meanwhile_stops_the_campaign(tmp_path):
    target = module(tmp_path / "mine.py", tidy=ONE_BUG)
    with start(tmp_path / "out", "--target", target, *QUICK, "--time", 1000) as campaign:
        shown = first_shown(campaign)
        module(target, tidy=HARMLESS)
        psutil.Process(campaign.pid).children()[0].kill()
        assert "but the campaign's is" in campaign.communicate()[1]
    assert campaign.returncode == 2
    assert_all_there(tmp_path / "out", shown)


def test_a_million_hits_leave_a_small_store(tmp_path):
    symptom, shapes = Symptom("opt_if", Verdict.MISCOMPILE, "wrong result"), random.Random(1)
    hit = Sample(symptom, Origin(1, 0, "0"), "x" * 5000, 100, frozenset({"loop"}), {})
    with writing(tmp_path) as store:
        ledger = Ledger(store)
        for now in range(2000):
            ledger.count(symptom, 500)
            ledger.add_hit(hit, now)
            if now % 5 == 0:
                reduced = replace(hit, shape=frozenset({str(shapes.random())}))
                ledger.finish(ledger.next_reduction(False, []), reduced, 1, now)
        store.commit()
        assert sum(bucket.count for bucket in buckets_of(store)) == 1_000_000
    files = contents(tmp_path)
    assert len(files) < 70
    assert sum(map(len, files.values())) < 1_500_000


def test_endless_reasons_are_counted_together():
    tally = Tally()
    for number in range(1000):
        tally.add_row("undecided", f"unsupported: %{number}", 1)
    assert (tally.undecided.total(), len(tally.undecided)) == (1000, 201)
