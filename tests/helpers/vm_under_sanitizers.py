"""Runs in a process that has the address sanitizer preloaded: `… TARGET CASES`."""

import os
import random
import sys
from contextlib import suppress

from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.rules_in_force import BarrierRule
from nirfuzz.harness.check.vm.build import build_vm
from nirfuzz.harness.check.vm.machine import MACHINES, DeclinedError, Machine
from nirfuzz.harness.targets.mesa.target import MesaTarget
from nirfuzz.interp.policy import Policy

FLAGS = (
    "-O1",
    "-g",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
)


def main(name, cases):
    # The bridge must not inherit it.
    del os.environ["LD_PRELOAD"]
    with MesaTarget(name) as target:
        MACHINES[target] = machine = Machine(
            build_vm(target.client.dialect, FLAGS), target.client.dialect
        )
        passes = ",".join(name for name, spec in target.passes.items() if spec.in_default_set)
        trials, cuts = Trials(target, Settings(name, passes, 5)), random.Random(5)
        for number in range(cases):
            *_, (checker, _) = trials.outcomes(number)
            words = checker.subject.runner.words
            with suppress(DeclinedError):
                machine.judge(
                    words[: cuts.randrange(len(words))], Policy.BIT_EXACT, BarrierRule.NONE, b""
                )
                raise AssertionError("a stream that was cut short is judged")
        print(trials.screening.counts["passed"], *trials.screening.declined, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
