"""Measures campaigns side by side: against NumPy, against Mesa alone, and against llvmpipe.

python benchmarks/speed.py --time 600

Everything runs on one core, with one job and no proofs. Rates are changed checks for each second of
CPU time, in all processes.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

from campaigns import report_of, start
from llvmpipe_baseline import checks_per_second
from rediscovery import SAMPLES, seconds_to_find

_BASELINE_SHADERS = 300
_SIZES = (100, 1000)
_SECONDS_FOR_A_SIZE = 30
_MOST_SECONDS_TO_FIND = 300


def campaign(given: argparse.Namespace, seconds: float, *options: object) -> Any:
    fixed = ["--target", given.target, "--seed", given.seed, "--jobs", 1, "--prove-share", 0]
    out = tempfile.mkdtemp(dir=given.out)
    return report_of(start("fuzz", *fixed, "--time", seconds, "--out", out, *options))


def rates(given: argparse.Namespace) -> None:
    default = campaign(given, given.time)
    rate = default["changed"] / default["cpu_seconds"]
    share = default["target_seconds"] / default["cpu_seconds"]
    reducing = default["reduce_seconds"] / default["seconds"]
    print(f"default: {rate:,.0f}/s; Mesa takes {share:.1%}, and reduction {reducing:.1%}")
    print(f"Mesa alone: {default['changed'] / default['target_seconds']:,.0f}/s", flush=True)
    plain = campaign(given, given.numpy_time or given.time, "--interpreter", "numpy")
    for name, other in (
        ("NumPy", plain["changed"] / plain["cpu_seconds"]),
        ("llvmpipe", checks_per_second(_BASELINE_SHADERS)),
    ):
        print(f"{name}: {other:,.0f}/s, and the default is {rate / other:.1f} times that")


def sizes(given: argparse.Namespace) -> None:
    """Without reduction, whose share of the time does not depend on the size."""
    for size in _SIZES:
        report = campaign(given, _SECONDS_FOR_A_SIZE, "--size", size, "--reduce-share", 0)
        own = (report["cpu_seconds"] - report["target_seconds"]) / report["changed"] / size
        print(f"--size {size}: {1e6 * own:.2f} µs outside Mesa for each instruction of a check")


def findings(given: argparse.Namespace) -> None:
    for sample in SAMPLES:
        found = seconds_to_find(sample, given.seed, _MOST_SECONDS_TO_FIND)
        print(f"{sample.name}: {f'{found[0]:.1f} s' if found else 'not found'}", flush=True)


def main() -> None:
    parts = {"rates": rates, "sizes": sizes, "findings": findings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time", type=float, default=600)
    parser.add_argument("--numpy-time", type=float, help="if it is to differ")
    parser.add_argument("--out", type=Path, help="keep the campaigns in this folder")
    given = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        given.out = given.out or Path(scratch)
        given.out.mkdir(parents=True, exist_ok=True)
        for name in [given.only] if given.only else parts:
            parts[name](given)


if __name__ == "__main__":
    main()
