"""How many of the float bytes that a default campaign's sources store are left open.

python benchmarks/open_floats.py --target mesa-26.1 --cases 400

A stored component is a float if it comes from a float operation, through any moves, selects and
phis. Each store to observable memory counts once for each changed check that compared it. A
check is after a float pass if its chain has one, even one that changed nothing.
"""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np

from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.rules_in_force import policy_after
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.interp.alu.kernels import MOVES, SELECTS
from nirfuzz.interp.concrete.access import Accessor
from nirfuzz.interp.concrete.numpy_floats import Lanes
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.policy import INDETERMINATE, Policy
from nirfuzz.ir import Alu, Instr, Intrinsic, Phi
from nirfuzz.ir.flags import Mode


def origins(value: Instr, component: int, seen: set[tuple[Instr, int]]) -> Iterator[Instr]:
    if (value, component) in seen:
        return
    seen.add((value, component))
    if isinstance(value, Phi):
        parts = [(src, component) for src in value.srcs]
    elif isinstance(value, Alu) and value.op in MOVES and value.srcs[1:]:
        parts = [(value.srcs[component], value.swizzles[component][0])]
    elif isinstance(value, Alu) and (value.op in MOVES or value.op in SELECTS):
        arms = list(zip(value.srcs, value.swizzles, strict=True))[-2:]
        parts = [(src, swizzle[component]) for src, swizzle in arms]
    else:
        yield value
        return
    for part in parts:
        yield from origins(*part, seen)


class FloatStores:
    """Counts, for each lane, the float bytes that it stores and those of them that are open."""

    def start(self, accessor: Accessor) -> None:
        self.state = accessor.state
        self.stored, self.open = np.zeros((2, self.state.lanes), np.int64)

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        if "value" not in instr.op.sources or not instr.modes & Mode.OBSERVABLE:
            return
        value = instr.source("value")
        for component, mark in enumerate(self.state.marks_of(value)):
            made_by = origins(value, component, set())
            is_float = any(isinstance(i, Alu) and i.op.output.kind == "f" for i in made_by)
            if is_float and instr.indices.get("write_mask", -1) >> component & 1:
                self.stored += mask * (value.bits // 8)
                if mark is not None:
                    self.open += (mask & (mark & INDETERMINATE != 0)) * (value.bits // 8)


def float_bytes(oracle: Oracle, policy: Policy) -> Lanes:
    totals = np.zeros(2, np.int64)
    for inputs in oracle.batches:
        run_source(oracle.shader, inputs, policy, oracle.fuel, stores := FloatStores())
        totals += [counts[stores.state.alive].sum() for counts in (stores.stored, stores.open)]
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    totals = {is_bit_exact: np.zeros(2, np.int64) for is_bit_exact in (False, True)}
    with open_target(arguments.target) as target:
        passes = ",".join(name for name, spec in target.passes.items() if spec.in_default_set)
        trials = Trials(target, Settings(target.name, passes, arguments.seed))
        for number in range(arguments.cases):
            checks = Counter[tuple[Oracle, Policy]]()
            for checker, outcome in trials.outcomes(number):
                if outcome.compared:
                    checks[checker.oracle, policy_after(outcome.chain, target)] += 1
            for (oracle, policy), count in checks.items():
                totals[policy is Policy.BIT_EXACT] += count * float_bytes(oracle, policy)
    rows = {"all checks": totals[False] + totals[True], "after a float pass": totals[False]}
    for name, (stored, left_open) in rows.items():
        print(f"{name}: {left_open:,} of {stored:,} float bytes are open, {left_open / stored:.1%}")


if __name__ == "__main__":
    main()
