"""The reach that nirfuzz works out for each case of the corpus that fails on a target.

python benchmarks/corpus_reach.py --target mesa-26.1
"""

import argparse
from collections import Counter
from contextlib import closing
from pathlib import Path

from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.replay import case_files, run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.reach.search import ReachFinder
from nirfuzz.harness.targets.registry import open_target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--target", default="mesa-26.1")
    arguments, counts = parser.parse_args(), Counter[str]()
    with open_target(arguments.target) as target, closing(ReachFinder(target)) as finder:
        for path in case_files(arguments.cases):
            case = Case.read(path)
            if (outcome := run_case(case, target)).verdict.is_defect:
                reached = finder.find(Failing(case.shader, outcome))
                counts[reached.reach] += 1
                details = ", ".join(reached.drivers) or reached.obstacle
                print(
                    f"{reached.reach:<10} {outcome.verdict:<11} {path.stem}: {details}", flush=True
                )
    print(", ".join(f"{number} {reach}" for reach, number in counts.most_common()))


if __name__ == "__main__":
    main()
