"""Measures a default campaign on one core: changed checks a second, and memory over time.

python benchmarks/throughput.py --target mesa-26.1
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from nirfuzz.harness.campaign import Campaign, Settings
from nirfuzz.harness.checker import Checker
from nirfuzz.harness.outcome import Outcome
from nirfuzz.harness.pass_spec import PassRequest
from nirfuzz.harness.targets import open_target

_WINDOWS = 6


def resident_megabytes() -> float:
    """Of this process and its children, which is to say the bridge."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    pages = sum(
        int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in ("self", *children)
    )
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


class MeasuredCampaign(Campaign):
    """Also notes the size of the source of each changed check."""

    instructions = 0

    def _record(self, checker: Checker, outcome: Outcome, origin: str) -> None:
        super()._record(checker, outcome, origin)
        if outcome.compared:
            self.instructions += sum(1 for _ in checker.oracle.shader.instructions())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--time", type=float, default=120)
    arguments = parser.parse_args()
    # The bridge inherits this, so both processes share the one core.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    with open_target(arguments.target) as target, tempfile.TemporaryDirectory() as out:
        passes = [PassRequest(spec) for spec in target.passes.values() if spec.in_default_set]
        settings = Settings(passes, Path(out), seconds=arguments.time)
        campaign = MeasuredCampaign(target, settings)
        samples = [(time.monotonic(), 0, resident_megabytes())]

        def sample() -> None:
            if time.monotonic() - samples[0][0] >= len(samples) * arguments.time / _WINDOWS:
                now = (time.monotonic(), campaign.tally.changed.total(), resident_megabytes())
                rate = (now[1] - samples[-1][1]) / (now[0] - samples[-1][0])
                print(
                    f"{now[0] - samples[0][0]:5.0f} s {rate:6.0f} changed checks/s {now[2]:6.0f} MB"
                )
                samples.append(now)

        campaign.run(sample)
    changed = campaign.tally.changed.total()
    print(f"{changed / (time.monotonic() - samples[0][0]):.0f} changed checks/s over the whole run")
    print(
        f"{campaign.instructions / changed:.0f} instructions and {settings.inputs} inputs in each"
    )
    print(f"{max(sample[2] for sample in samples):.0f} MB at most")


if __name__ == "__main__":
    main()
