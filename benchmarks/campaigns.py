"""Measures the command line's campaigns and replays.

python benchmarks/campaigns.py rate --time 120         changed checks a second, with 1 job and 2
python benchmarks/campaigns.py memory --time 7200      memory and disk as a campaign goes on
python benchmarks/campaigns.py kills --target T:radv   what twenty `kill -9`s lose of the findings
python benchmarks/campaigns.py replay                  1,000 cases, copied from the corpus
python benchmarks/campaigns.py reduction --from DIR    the findings of a campaign, reduced again
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import psutil

from nirfuzz.harness.campaign.store import FILE_NAME, reading
from nirfuzz.harness.campaign.summary import summarise
from nirfuzz.harness.campaign.worker import REDUCTION_SECONDS
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.replay import run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.reduction.reducer import Reducer
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir.text.scanner import Source

_NIRFUZZ = str(Path(sys.executable).with_name("nirfuzz"))
_WINDOWS = 24
_KILLS = 20
_CASES_TO_REPLAY = 1000


def start(*arguments: object) -> subprocess.Popen[bytes]:
    command = [_NIRFUZZ, *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def report_of(process: subprocess.Popen[bytes]) -> Any:
    return json.loads(process.communicate()[0])


def start_campaign(
    given: argparse.Namespace, out: Path, *options: object
) -> subprocess.Popen[bytes]:
    fixed = ["--target", given.target, "--seed", given.seed, "--time", given.time, "--out", out]
    return start("fuzz", *fixed, *options)


def rate(given: argparse.Namespace, folder: Path) -> None:
    """Reduction is off, since it takes up to half of a short campaign and little of a long one."""
    rates = []
    for jobs in (1, 2):
        options = ["--jobs", jobs, "--reduce-share", 0]
        report = report_of(start_campaign(given, folder / str(jobs), *options))
        rates.append(report["changed"] / report["seconds"])
        print(f"--jobs {jobs}: {rates[-1]:.0f} changed checks/s", flush=True)
    print(f"{rates[1] / rates[0]:.2f} times as many")


def megabytes(root: psutil.Process) -> float:
    total = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def memory(given: argparse.Namespace, folder: Path) -> None:
    """Of the README's nightly campaign. Each window's median, as a bridge or z3 comes and goes."""
    campaign = start_campaign(given, folder, "--jobs", 1, "--stage", "all", "--shipped-known")
    root, started = psutil.Process(campaign.pid), time.monotonic()
    for window in range(1, _WINDOWS + 1):
        samples = []
        while time.monotonic() - started < window * given.time / _WINDOWS:
            samples.append(megabytes(root))
            time.sleep(1)
        disk = sum(f.stat().st_size for f in (folder / FILE_NAME, *folder.glob("findings/*.nir")))
        print(
            f"{time.monotonic() - started:5.0f} s: {statistics.median(samples):4.0f} MB, "
            f"{max(samples):4.0f} at most; {disk / 1e6:.1f} MB on disk",
            flush=True,
        )
    report = report_of(campaign)
    print(f"{report['changed']} changed checks, {len(report['findings'])} findings")


def kills(given: argparse.Namespace, folder: Path) -> None:
    """Each run resumes the last. It dies as it shows a finding, or else within `--time`."""
    command = [_NIRFUZZ, "fuzz", "--target", given.target, f"--seed={given.seed}", "--jobs=1"]
    command += ["--time=86400", f"--out={folder}"]
    moments, shown, log = random.Random(given.seed), set[str](), folder.with_suffix(".log")
    for _ in range(_KILLS):
        with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as campaign:
            deadline = time.monotonic() + moments.uniform(0, given.time)
            while time.monotonic() < deadline and "found: " not in log.read_text():
                time.sleep(0.005)
            if campaign.poll() is not None:
                sys.exit(log.read_text())
            campaign.kill()
        shown.update(re.findall(r"^found: (.*\.nir)$", log.read_text(), re.MULTILINE))
    log.unlink()
    report = report_of(start("report", folder))
    kept = {path for f in report["findings"] for path in (f["case"], *f["related"])}
    lost = sorted(path for path in shown if path not in kept or not Path(path).exists())
    print(f"{report['changed']} changed checks, {len(shown)} findings shown, lost: {lost}")


def replay(given: argparse.Namespace, folder: Path) -> None:
    cases = report_of(start("replay", "--target", given.target))["cases"]
    paths = cycle(case["path"] for case in cases if case["status"] != "skipped")
    for number in range(_CASES_TO_REPLAY):
        shutil.copy(next(paths), folder / f"{number}.nir")
    started = time.monotonic()
    report = report_of(start("replay", folder, "--target", given.target))
    print(f"{report['counts']} in {time.monotonic() - started:.1f} s")


def reduction(given: argparse.Namespace, _: Path) -> None:
    with reading(given.source) as store:
        summary = summarise(store)
    rows = []
    with open_target(summary.settings.target) as target:
        for finding in summary.findings:
            case = Case.parse(Source(finding.bucket.example.original))
            failing, started = Failing(case.shader, run_case(case, target)), time.monotonic()
            # One that the reducer made was small from the start.
            if finding.sample.origin.case is not None and failing.outcome.signature:
                best = Reducer(target, failing, REDUCTION_SECONDS, is_screened=True).reduce()
                rows.append((failing.size, best.size, time.monotonic() - started))
    before, after, seconds = zip(*rows, strict=True)
    print(
        f"{len(rows)} findings; medians: {statistics.median(before)} instructions before, "
        f"{statistics.median(after)} after, {statistics.median(seconds):.1f} s; "
        f"at most: {max(after)} after, {max(seconds):.1f} s"
    )


def main() -> None:
    measures = {measure.__name__: measure for measure in (rate, memory, kills, replay, reduction)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time", type=float, default=120)
    parser.add_argument("--from", dest="source", type=Path, default=Path("nirfuzz-out"))
    parser.add_argument("--out", type=Path, help="keep the campaigns in this folder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measures[given.measure](given, given.out or Path(scratch))


if __name__ == "__main__":
    main()
