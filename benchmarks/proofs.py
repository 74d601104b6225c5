"""Times proofs of what real passes do to generated shaders.

python benchmarks/proofs.py --target mesa-26.1 --count 1200
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.proof_limits import ProofLimits
from nirfuzz.harness.check.prover import Prover
from nirfuzz.harness.check.rules_in_force import flag_policy, policy_after
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.target import Target
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.registry import open_target

_DECIDED = (Verdict.PROVED, Verdict.BOUNDED, Verdict.MISCOMPILE, Verdict.HANG)


def changed_pairs(
    target: Target, name: str, seed: int, size: int
) -> Iterator[tuple[int, Checker, Outcome]]:
    """Those of an ordinary campaign on one pass, which its concrete inputs accept."""
    trials = Trials(target, Settings(target.name, name, seed, size=size))
    for number in count():
        for checker, outcome in trials.outcomes(number):
            if outcome.pass_name == name and outcome.verdict is Verdict.OK and outcome.after:
                yield number, checker, outcome


def summary(name: str, results: list[tuple[float, Verdict, int]]) -> str:
    seconds, verdicts, sizes = zip(*results, strict=True)
    undecided = sum(verdict not in _DECIDED for verdict in verdicts)
    return (
        f"{name}: {len(results)} pairs of {statistics.median(sizes):.0f} instructions (median), "
        f"median {1000 * statistics.median(seconds):.1f} ms, "
        f"mean {1000 * statistics.mean(seconds):.0f} ms, "
        f"{100 * undecided / len(results):.1f}% undecided; "
        + ", ".join(f"{n} {verdict}" for verdict, n in Counter(verdicts).most_common())
    )


_OPTIMISATIONS = [name for name in open_target("builtin").passes if name.startswith("opt_")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--passes", default=",".join(_OPTIMISATIONS))
    parser.add_argument("--count", type=int, default=1200)
    parser.add_argument("--size", type=int, default=40, help="the generator's, which overshoots")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=5)
    arguments = parser.parse_args()
    names, everything = arguments.passes.split(","), []
    with open_target(arguments.target) as target, Prover(ProofLimits(arguments.timeout)) as prover:
        for name in names:
            pairs, results = changed_pairs(target, name, arguments.seed, arguments.size), []
            for number, checker, outcome in islice(pairs, arguments.count // len(names)):
                assert outcome.after
                policy, started = policy_after(outcome.chain, target), time.perf_counter()
                proof = prover.prove(
                    checker.oracle, outcome.after, policy, flag_policy(target), outcome.notes
                )
                size = sum(1 for _ in checker.oracle.shader.instructions())
                results.append((time.perf_counter() - started, proof.verdict, size))
                if proof.verdict not in (Verdict.PROVED, Verdict.BOUNDED):
                    print(f"  {name}, case {number}: {proof.verdict}: {proof.message}", flush=True)
            print(summary(name, results), flush=True)
            everything += results
    print(summary("all", everything))


if __name__ == "__main__":
    main()
