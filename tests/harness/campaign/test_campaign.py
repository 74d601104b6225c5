"""Campaigns as a whole: jobs, resuming, shards, settings, and the sharing of time."""

import os
import pty
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, SMALL, module, three_faults
from nirfuzz.harness.campaign.schedule import Schedule
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.campaign.tally import Tally
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import parse
from support import ROOT, assert_refused, command, contents, nirfuzz

COUNTS = ("cases", "checks", "changed", "runs", "dropped", "verdicts")
CASES = 60


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return three_faults(tmp_path_factory.mktemp("target") / "faulty.py")


@pytest.fixture(scope="module")
def fuzz(faulty):
    def run(out, *options, seed=("--seed", 1)):
        return nirfuzz("fuzz", "--target", faulty, *SMALL, *seed, "--out", out, "--json", *options)

    return run


def counts(report):
    return {key: report[key] for key in COUNTS}


def symptoms(report):
    return {(f["pass"], f["verdict"], f["signature"]) for f in report["findings"]}


@pytest.fixture(scope="module")
def whole(fuzz, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    return out, fuzz(out, "--cases", CASES, "--jobs", 1).json


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole[0], tmp_path / "copy")


def test_findings_are_reduced_and_replay_runs_them(faulty, whole):
    out, report = whole
    assert len(report["findings"]) >= 3
    assert all(finding["reduced"] for finding in report["findings"])
    assert min(finding["instructions"] for finding in report["findings"]) <= 10
    replayed = nirfuzz("replay", out, "--target", faulty, "--strict", "--json")
    assert replayed.code == 0
    assert {(case["path"], case["verdict"]) for case in replayed.json["cases"]} >= {
        (finding["case"], finding["verdict"]) for finding in report["findings"]
    }


@pytest.mark.slow
def test_more_jobs_run_the_same_cases(fuzz, whole, tmp_path):
    report = fuzz(tmp_path, "--cases", CASES, "--jobs", 3).json
    assert counts(report) == counts(whole[1])
    assert 0 < report["target_seconds"] < report["cpu_seconds"]


@pytest.mark.slow
def test_a_resume_repeats_nothing_and_keeps_the_seed(fuzz, whole, tmp_path):
    assert fuzz(tmp_path, "--cases", CASES // 2).json["cases"] == CASES // 2
    for _ in range(2):
        report = fuzz(tmp_path, "--cases", CASES, "--jobs", 1, seed=()).json
        assert (report["seed"], counts(report)) == (1, counts(whole[1]))


def test_a_finished_campaign_gets_its_time_again(fuzz, copy, whole):
    assert fuzz(copy, "--time", 0.1, "--jobs", 1, "--reduce-share", 0).json["cases"] > CASES


@pytest.mark.slow
def test_shards_merge_into_the_whole(fuzz, faulty, whole, tmp_path):
    shards = [tmp_path / str(n) for n in (1, 2, 3)]
    parts = [fuzz(out, "--cases", CASES, "--shard", f"{out.name}/3").json for out in shards]
    assert [part["cases"] for part in parts] == [CASES // 3] * 3
    merged = nirfuzz("merge", *shards, "--out", tmp_path / "all", "--json")
    assert (merged.code, counts(merged.json)) == (1, counts(whole[1]))
    assert symptoms(merged.json) == set().union(*map(symptoms, parts))
    hits = [sum(f["count"] for f in report["findings"]) for report in (merged.json, *parts)]
    assert hits[0] == sum(hits[1:])
    assert nirfuzz("replay", tmp_path / "all", "--target", faulty, "--strict").code == 0
    for overlapping in (shards[0], whole[0], tmp_path / "all"):
        result = nirfuzz("merge", shards[0], overlapping, "--out", tmp_path / "twice")
        assert_refused(result, "some of the same cases")
    assert not (tmp_path / "twice").exists()
    assert_refused(nirfuzz("merge", *shards, "--out", whole[0]), "already holds a campaign")
    assert_refused(fuzz(tmp_path / "all", "--cases", 1), "it is a merge")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "builtin"], "faulty.py build"),
        (["--baseline", "builtin"], "its baseline was none"),
        (["--seed", 2], "its --seed was 1"),
        (["--pass", "first"], "its --pass was first,second,third"),
        (["--size", 31], "its --size was 25"),
        (["--shard", "2/2"], "its --shard was 1/1"),
    ],
)
def test_another_campaign_is_refused_and_changes_nothing(fuzz, copy, options, cause):
    before = contents(copy)
    assert_refused(fuzz(copy, "--cases", 1, *options), "cannot resume", cause)
    assert contents(copy) == before


def test_a_missing_shard_or_a_campaign_cut_short_is_no_pass(tmp_path):
    clean = ["--pass", "opt_cse", "--cases", 4, "--jobs", 1, "--shard", "1/2"]
    part = tmp_path / "part"
    assert nirfuzz("fuzz", *clean, "--seed", 1, "--out", part).code == 0
    merged = nirfuzz("merge", part, "--out", tmp_path / "all")
    assert (merged.code, "cover only 1/2 of seed 1" in merged.out) == (3, True)
    with writing(part) as store:
        store.set_fact("finished", False)
        store.commit()
    assert nirfuzz("report", part).code == 3
    assert 'errors="1"' in (part / "report/junit.xml").read_text()


def test_an_edited_target_is_another_build(tmp_path):
    options = ["--target", tmp_path / "mine.py", *QUICK, "--cases", 1, "--out", tmp_path / "out"]
    module(tmp_path / "mine.py", tidy=HARMLESS)
    assert nirfuzz("fuzz", *options).code in (0, 3)
    module(tmp_path / "mine.py", tidy=ONE_BUG)
    assert_refused(nirfuzz("fuzz", *options), "cannot resume", "build")


def test_a_folder_in_use_is_refused(fuzz, copy):
    with writing(copy):
        before = contents(copy)
        assert_refused(fuzz(copy, "--cases", 1), "another campaign is running")
        assert contents(copy) == before
        assert nirfuzz("report", copy).code == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 2", "store format 2"),
        ("PRAGMA application_id = 7", "not a campaign"),
        (None, "not a database"),
    ],
)
def test_a_store_that_is_not_ours_to_read_is_left_alone(fuzz, copy, damage, cause):
    if damage:
        with closing(sqlite3.connect(copy / "campaign.sqlite")) as database:
            database.execute(damage)
    else:
        (copy / "campaign.sqlite").write_text("notes\n" * 100)
    before = contents(copy)
    assert_refused(fuzz(copy, "--cases", 1), cause)
    assert_refused(nirfuzz("report", copy), cause)
    assert contents(copy) == before


def test_a_store_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "campaign.sqlite")) as database:
        database.executescript((ROOT / "tests/formats/campaign-1.sql").read_text())
    known = ROOT / "tests/formats/known-1.toml"
    report = nirfuzz("report", tmp_path, "--known", known, "--json").json
    assert (report["target"], report["seed"], report["cases"]) == ("historic", 1, 80)
    assert {(f["pass"], f["verdict"], f["known"]) for f in report["findings"]} == {
        ("opt_memcpy", "invalid", True),
        ("opt_memcpy", "miscompile", True),
    }
    assert nirfuzz("replay", tmp_path / "findings", "--target", "historic", "--strict").code == 0
    same = "--target", "historic", "--pass", "opt_memcpy", "--size", 40, "--reduce-share", 0
    # The historic passes have changed since, and only its own build resumes a campaign.
    assert_refused(nirfuzz("fuzz", *same, "--out", tmp_path), "was historic build 4e178d107f97")
    with open_target("historic") as target, writing(tmp_path) as store:
        store.set_fact("settings", store.fact("settings") | {"target_build": target.build})
        store.commit()
    assert nirfuzz("fuzz", *same, "--out", tmp_path, "--cases", 82, "--json").json["cases"] == 82


def test_a_finding_is_regenerated_from_its_seed(faulty, whole, copy):
    with closing(sqlite3.connect(copy / "campaign.sqlite")) as database, database:
        originals = dict(database.execute("SELECT name, original FROM examples"))
        database.execute("UPDATE examples SET original = ''")
    numbered = [f for f in whole[1]["findings"] if f["origin"]["case"] is not None]
    assert len(numbered) >= 3
    for finding in numbered:
        made = nirfuzz("regenerate", copy, finding["case"], "--target", faulty).out
        assert made.partition("shader:")[2] == originals[finding["name"]].partition("shader:")[2]
        assert len(list(parse(made).instructions())) > finding["instructions"]
    assert_refused(nirfuzz("regenerate", copy, finding["case"]), "name it with --target")
    assert_refused(nirfuzz("regenerate", copy, "nothing"), "no finding 'nothing'")


def test_a_lost_case_file_comes_back(whole, copy):
    shutil.rmtree(copy / "findings")
    findings = nirfuzz("report", copy, "--json").json["findings"]
    assert [Case.read(Path(f["case"])).passes for f in findings] == [
        ",".join(f["chain"]) for f in whole[1]["findings"]
    ]


@pytest.mark.slow
def test_the_default_folder_differs_by_campaign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--cases", 1, "--jobs", 1, "--reduce-share", 0, "--json"]
    folders = [nirfuzz("fuzz", "--pass", p, *options).json["out"] for p in ("sweep", "opt_if") * 2]
    assert len(set(folders)) == 2
    assert_refused(nirfuzz("report", "nirfuzz-out"), "holds no campaign; these do: nirfuzz-out/")


def test_settings_come_from_a_file_and_the_command_line_wins(tmp_path):
    (path := tmp_path / "night.toml").write_text(
        'pass = ["opt_cse", "opt_if"]\ntime = 28800\nseed = 5\nprove_share = 0\n'
        'out = "tonight"\njson = true\njobs = 1\n'
    )
    report = nirfuzz("fuzz", "--config", path, "--cases", 4, "--seed", 6).json
    assert (report["cases"], report["seed"]) == (4, 6)
    assert (report["out"], [*report["passes"]]) == (f"{tmp_path}/tonight", ["opt_cse", "opt_if"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tiem = 3", "did you mean 'time'"),
        ("time = -1", "time: -1 is not a positive"),
        ("jobs = 1.5", "jobs: '1.5' is not a valid"),
        ("jobs = [1]", "jobs must be a string or a number"),
        ('brief = "no"', "brief must be true or false"),
        ('shard = "0/2"', "count from 1"),
        ("pass = []", "pass is empty"),
        ('out = "a\\u0000"', "null character"),
        ("time = ", "not TOML"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(tmp_path, text, cause):
    (path := tmp_path / "night.toml").write_text(text)
    assert_refused(nirfuzz("fuzz", "--config", path), "night.toml", cause)


def test_a_slow_pass_does_not_starve_the_others():
    costs = {"hangs": 3.0, "quick": 0.01, "usual": 0.05}
    names, tally, resting = list(costs), Tally(), Counter()
    schedule = Schedule(names, Settings("", ""), None)
    while sum(tally.pass_seconds.values()) < 600:
        batch = schedule.next_batch(tally, None)
        resting.update(batch.resting)
        for name in (names[number % 3] for number in batch.numbers):
            tally.shaders[name] += 1
            tally.pass_seconds[name] += costs[name]
            # It also hangs in the chains of other passes' shaders.
            tally.pass_seconds["hangs"] += 0 if "hangs" in batch.resting else 0.5
        schedule.finish(batch, [])
    assert min(tally.pass_seconds.values()) > 100
    assert set(resting) == {"hangs"}


@pytest.mark.slow
def test_a_terminal_gets_a_live_table(faulty, tmp_path):
    master, terminal = pty.openpty()
    options = [
        "--target",
        faulty,
        *SMALL,
        "--seed",
        1,
        "--cases",
        20,
        "--jobs",
        1,
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(
        command("fuzz", *options),
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(master, 1 << 16):
                shown += chunk
    os.close(master)
    for word in ("changed checks", "/s", "left", "findings", "third", "\x1b["):
        assert word in shown.decode()
