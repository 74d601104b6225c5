"""Compares the guided engine with the blind one, each with the same CPU time.

nirfuzz mesa build --debian 26.1
nirfuzz mesa build --debian 26.1 --coverage
python benchmarks/engines.py lines --time 150        of a campaign on all default passes
python benchmarks/engines.py mutants --time 15       as in mutation_score.py

Only a build with coverage counts lines, so there the blind engine pays for it too. Against mutants,
the blind engine has the plain build, which is faster.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from mutation_score import Builder, cpu_seconds, judge, mutants

from nirfuzz.harness.campaign.settings import BLIND, GUIDED
from nirfuzz.harness.targets.mesa.libraries import Flavour
from nirfuzz.harness.targets.mesa.target import MesaTarget

_FLAVOURS = {BLIND: Flavour.PLAIN, GUIDED: Flavour.COVERAGE}


def lines(given: argparse.Namespace, seed: int, folder: Path) -> None:
    """Each campaign is stopped when it has had its CPU time. Nothing is reduced or proved."""
    command = [Path(sys.executable).with_name("nirfuzz"), "fuzz", "--json", "--coverage"]
    command += ["--target", given.target + Flavour.COVERAGE.value, "--stage", "all", "--jobs=1"]
    command += [f"--seed={seed}", f"--time={9 * given.time}", "--reduce-share=0", "--prove-share=0"]
    for engine in _FLAVOURS:
        started, options = cpu_seconds(), ["--engine", engine, "--out", folder / engine]
        campaign = subprocess.Popen(
            [*command, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        while campaign.poll() is None and cpu_seconds() - started < given.time:
            time.sleep(0.5)
        campaign.terminate()
        report = json.loads(campaign.communicate()[0])
        print(
            f"seed {seed}, {engine}: {report['coverage']['reached']} of "
            f"{report['coverage']['lines']} lines and {len(report['findings'])} findings, in "
            f"{report['cpu_seconds']:.0f} s of CPU; {report['cases']} shaders checked, "
            f"{report['passed_over']} passed over",
            flush=True,
        )


def caught_mutants(given: argparse.Namespace, seed: int, folder: Path) -> None:
    """The seed picks the mutants, and the campaigns' shaders."""
    counts = Counter[str]()
    with ExitStack() as stack:
        builders = {
            engine: Builder(
                stack.enter_context(MesaTarget(given.target + kind.value)), kind, folder
            )
            for engine, kind in _FLAVOURS.items()
        }
        for mutant in mutants(builders[BLIND].original, seed, of_graphics=False):
            for engine, builder in builders.items():
                if not (result := judge(mutant, [builder], given.time, seed)):
                    break
                counts[engine] += result[0].startswith("caught")
                print(f"  {engine}: {result[0]}  {mutant.place}  {result[1]}".rstrip(), flush=True)
            else:
                counts["mutants"] += 1
            if counts["mutants"] == given.count:
                break
    print(f"seed {seed}: {dict(counts)}", flush=True)


def main() -> None:
    measures = {"lines": lines, "mutants": caught_mutants}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--seeds", type=int, nargs="+", default=(1, 2, 3))
    parser.add_argument("--time", type=float, default=150, help="for each campaign")
    parser.add_argument("--count", type=int, default=20, help="of mutants for each seed")
    given = parser.parse_args()
    for seed in given.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            measures[given.measure](given, seed, Path(scratch))


if __name__ == "__main__":
    main()
