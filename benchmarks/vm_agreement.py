"""Runs generated shaders on the native VM and on the interpreter, and compares all they leave.

python benchmarks/vm_agreement.py --shaders 1000000

They are the shaders of a default campaign. A third run as sources under each float policy, and
every fourth compute shader also as a target.
"""

import argparse
import gc
import sys
from collections import Counter
from pathlib import Path

from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.vm.machine import DeclinedError
from nirfuzz.harness.targets.mesa.target import MesaTarget

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))

from both_interpreters import LEFT_TO_THE_INTERPRETER, POLICIES, disagreement

_BETWEEN_REPORTS = 10_000
_EXPECTED_DECLINES = {*LEFT_TO_THE_INTERPRETER, "an instruction that has no routine"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shaders", type=int, default=_BETWEEN_REPORTS)
    parser.add_argument("--inputs", type=int, default=12, help="12 are one of each kind")
    given = parser.parse_args()
    target, counts = MesaTarget(given.target), Counter[str]()
    passes = ",".join(name for name, spec in target.passes.items() if spec.in_default_set)
    trials = Trials(target, Settings(target.name, passes, given.seed))
    reasons = Counter[str]()
    gc.freeze()
    gc.set_threshold(5000)
    for number in range(given.shaders):
        policy = POLICIES[number * len(POLICIES) // given.shaders]
        shader = trials.numbered(number).shader
        try:
            found = disagreement(target, shader, number, policy, number % 4 == 0, given.inputs)
        except DeclinedError as declined:
            if str(declined) in _EXPECTED_DECLINES:
                counts["declined"] += 1
                reasons[str(declined)] += 1
                continue
            found = f"declined: {declined}"
        counts["differ" if found else "agree"] += 1
        if found:
            print(f"shader {number}: {found}", flush=True)
        if counts.total() % _BETWEEN_REPORTS == 0:
            print(f"{counts['agree']:,} of {counts.total():,} agree", flush=True)
    print(
        f"{counts['agree']:,} agree, {counts['differ']:,} differ, {counts['declined']:,} declined"
    )
    for reason, count in reasons.most_common():
        print(f"  {count:,} for {reason}")
    return int(counts["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
