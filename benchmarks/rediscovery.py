"""How long a blind campaign takes to find each sample defect of tests/dumps/wrong.

python benchmarks/rediscovery.py --seed 1

A pass can hold several defects, so a failure counts only if it has the marks of the sample's.
"""

import argparse
import time
import tomllib
from itertools import count
from pathlib import Path
from typing import NamedTuple

from nirfuzz.harness.campaign.proof_budget import ProofBudget
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.target import Target
from nirfuzz.harness.reduction.reducer import Reducer
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import Shader, print_shader

OLD, NEW = "mesa-25.0", "mesa-26.1"


class Sample(NamedTuple):
    name: str
    target: str
    passes: str
    verdict: str
    has: str
    """Words in the chain, or in the reduced case or its message."""
    lacks: str = ""


_MARKS = Path(__file__).parents[1] / "tests/dumps/wrong/marks.toml"
SAMPLES = [Sample(name, **marks) for name, marks in tomllib.loads(_MARKS.read_text()).items()]


def _as_sample(sample: Sample, target: Target, new: Target, oracle: Oracle, found: Outcome) -> str:
    """The reduced case, if it is the sample's. One of 25.0 must be gone from 26.1."""

    def text_with_its_words(shader: Shader, failure: Outcome) -> str:
        text = f"{','.join(map(str, found.chain))} {failure.message} {print_shader(shader)}"
        text = text.replace("= ", "=")
        return text if all(word in text for word in sample.has.split()) else ""

    if found.verdict != sample.verdict or not text_with_its_words(oracle.shader, found):
        return ""
    reduced = Reducer(target, Failing(oracle.shader, found), 3, is_screened=True).reduce()
    if sample.target == OLD:
        # The whole shader may hold another defect too, or an opcode that the new release lacks.
        *_, later = Checker(new, oracle.like(reduced.shader)).check(reduced.outcome.chain)
        if later.verdict != "ok":
            return ""
    text = text_with_its_words(reduced.shader, reduced.outcome)
    return "" if any(word in text for word in sample.lacks.split()) else text


def seconds_to_find(sample: Sample, seed: int, limit: float) -> tuple[float, str] | None:
    """Counts the campaign's time, and not that of telling its findings apart."""
    with open_target(sample.target) as target, open_target(NEW) as new:
        trials = Trials(target, Settings(target.name, sample.passes, seed))
        started = time.monotonic()
        with ProofBudget(target, 0.1) as budget:
            for number in count():
                for checker, outcome in trials.outcomes(number):
                    proof, now = budget.prove(checker.oracle, outcome), time.monotonic()
                    found = proof if proof and proof.signature else outcome
                    if case := _as_sample(sample, target, new, checker.oracle, found):
                        return now - started, case
                    started += time.monotonic() - now
                if time.monotonic() - started > limit:
                    break
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[sample.name for sample in SAMPLES])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--time", type=float, default=300)
    parser.add_argument("--show", action="store_true", help="print each reduced case")
    arguments = parser.parse_args()
    for sample in (sample for sample in SAMPLES if sample.name in arguments.names):
        found = seconds_to_find(sample, arguments.seed, arguments.time)
        print(f"{sample.name}: {f'{found[0]:.1f} s' if found else 'not found'}", flush=True)
        if found and arguments.show:
            print(found[1])


if __name__ == "__main__":
    main()
