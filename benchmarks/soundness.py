"""Checks generated shaders by the thousand: validity, round trips, and how many runs are dropped.

python benchmarks/soundness.py --target mesa-26.1 --count 10000
"""

import argparse
import sys
from collections import Counter

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.targets.mesa.target import MesaTarget
from nirfuzz.interp.concrete.run import drop_reasons, run_source
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import parse, print_shader

_INPUTS = 32


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--count", type=int, default=10_000)
    arguments = parser.parse_args()
    changed, drops = [], Counter[str]()
    with MesaTarget(arguments.target) as target:
        for seed in range(arguments.count):
            profile = list(PROFILES)[seed % len(PROFILES)]
            shader = generate(
                SeededChoices(seed), profile, limits=Limits(target.rejects, target.knows)
            )
            text = print_shader(shader)
            # Parsing runs our validator, and the round trip Mesa's. Either raises on a fault.
            if (
                not print_shader(parse(text))
                == print_shader(target.client.round_trip(shader))
                == text
            ):
                changed.append(seed)
            inputs = draw_inputs(shader, Interface(shader), _INPUTS, seed)
            drops += drop_reasons([run_source(shader, inputs, Policy.BY_FLAGS)])
    print(f"{arguments.count} shaders passed both validators")
    print(f"round trips changed {len(changed)} of them", *changed[:10])
    print(f"{100 * drops.total() / (_INPUTS * arguments.count):.2f}% of runs were dropped")
    for reason, count in drops.most_common():
        print(f"  {count} because {reason}")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main())
