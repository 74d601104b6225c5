"""Times proofs of what real passes do to generated shaders, of every stage.

python benchmarks/proofs.py --each 3

Each pair is the work of one pass on a shader of its own, as a campaign on that pass draws it.
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from nirfuzz.harness.campaign.proof_budget import prove_passed
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.stages import read_stages
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.proof_limits import ProofLimits
from nirfuzz.harness.check.prover import Prover
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.target import Target
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.registry import open_target

_DECIDED = (Verdict.PROVED, Verdict.BOUNDED, Verdict.MISCOMPILE, Verdict.HANG)
_MOST_SHADERS = 40
"""For one pass. A few never change a generated shader."""


def changed_pairs(target: Target, settings: Settings) -> Iterator[tuple[int, Oracle, Outcome]]:
    """Those that the concrete inputs accept."""
    trials, first = (
        Trials(target, settings),
        _MOST_SHADERS * sorted(target.passes).index(settings.passes),
    )
    for number in range(first, first + _MOST_SHADERS):
        checker = trials.checker(trial := trials.numbered(number))
        *_, outcome = checker.check(*next(trials.chains(trial, checker)))
        if outcome.pass_name == settings.passes and outcome.verdict is Verdict.OK and outcome.after:
            yield number, checker.oracle, outcome


def summary(name: str, results: list[tuple[float, Verdict, int]]) -> str:
    seconds, verdicts, sizes = zip(*results, strict=True)
    decided = sum(verdict in _DECIDED for verdict in verdicts)
    return (
        f"{name}: {len(results)} pairs of {statistics.median(sizes):.0f} instructions (median), "
        f"median {1000 * statistics.median(seconds):.1f} ms, "
        f"mean {1000 * statistics.mean(seconds):.0f} ms, "
        f"{decided / len(results):.1%} decided; "
        + ", ".join(f"{n} {verdict}" for verdict, n in Counter(verdicts).most_common())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--passes", help="if not all of the default set")
    parser.add_argument("--stage", default="all")
    parser.add_argument("--each", type=int, default=3, help="pairs for a pass")
    parser.add_argument("--size", type=int, default=40, help="the generator's, which overshoots")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=5)
    given, stages = parser.parse_args(), dict[str, list[tuple[float, Verdict, int]]]()
    with open_target(given.target) as target, Prover(ProofLimits(given.timeout)) as prover:
        usual = [
            n for n, spec in target.passes.items() if spec.in_default_set and not spec.is_analysis
        ]
        for name in given.passes.split(",") if given.passes else usual:
            settings = Settings(
                target.name, name, given.seed, size=given.size, stages=read_stages(given.stage)
            )
            for number, oracle, outcome in islice(changed_pairs(target, settings), given.each):
                started, shader = time.perf_counter(), oracle.shader
                proof = prove_passed(prover, oracle, outcome, target)
                seconds = time.perf_counter() - started
                size = sum(1 for stage in shader.stages for _ in stage.instructions())
                stages.setdefault(shader.stage.lower(), []).append((seconds, proof.verdict, size))
                if proof.verdict not in (Verdict.PROVED, Verdict.BOUNDED):
                    where = f"{name}, {shader.stage.lower()} case {number}"
                    print(f"  {where}: {proof.verdict}: {proof.message}", flush=True)
    for stage, results in sorted(stages.items()):
        print(summary(stage, results))
    print(summary("all", [result for results in stages.values() for result in results]))


if __name__ == "__main__":
    main()
