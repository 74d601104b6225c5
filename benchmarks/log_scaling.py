"""Times `nirfuzz log --json` on logs of 10 MB and 100 MB, and reads its peak memory.

python benchmarks/log_scaling.py [MEGABYTES…]

Time for each megabyte, and the peak memory of all its processes, should stay level. Every shader is
drawn from a seed of its own, and several take turns. Their steps are those of the Python passes.
With many inputs, the peak is that of the costliest shader, so a run with few shows better whether
anything piles up.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.passes.own import OWN_TARGETS
from nirfuzz.ir import print_shader
from nirfuzz.ir.traits import Trait

_PROFILES = ("default", "control", "duplicates", "copies", "variables", "peeling", "buffers")
_PASSES = [run for run in OWN_TARGETS["builtin"][1] if run.__name__.startswith("opt_")] * 2
_AT_ONCE = 3
_INPUTS = (16, 1024)
_START = "import sys; from nirfuzz.harness.cli import main; sys.exit(main(sys.argv[1:]))"


def compilation(seed: int) -> Iterator[str]:
    choices = SeededChoices(seed)
    limits = Limits(Trait.CALLS | Trait.CONTINUE_CONSTRUCTS | Trait.GOTOS)
    shader = generate(choices, choices.pick(_PROFILES), 40 + choices.choose(160), limits)
    digest = hashlib.sha256(str(seed).encode()).hexdigest()[:8]

    def dump() -> str:
        _, stage, rest = print_shader(shader).split("\n", 2)
        return f"{stage}\nsource_blake3: {{0x{digest}}}\n{rest}\n"

    yield f"Test case {seed}..\nnir_first_pass\n{dump()}"
    for run in _PASSES:
        yield f"nir_{run.__name__}\n" + (dump() if run(shader) else "")


def write_log(path: Path, size: int) -> None:
    seeds = count()
    running = deque(compilation(next(seeds)) for _ in range(_AT_ONCE))
    with path.open("w") as file:
        while file.tell() < size:
            running.rotate()
            if (text := next(running[0], None)) is None:
                running[0] = compilation(next(seeds))
            file.write(text or "")


def mebibytes(root: psutil.Process) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total / 2**20


def measure(path: Path, inputs: int) -> tuple[dict[str, int], float, float]:
    """The verdicts, seconds and peak MiB."""
    result, started, peak = path.with_suffix(".json"), time.monotonic(), 0.0
    command = [sys.executable, "-P", "-c", _START, "log", "--json", f"--inputs={inputs}", path.name]
    with result.open("w") as output:
        child = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL, cwd=path.parent)
        while child.poll() is None:
            peak = max(peak, mebibytes(child))
            time.sleep(0.05)
    return json.loads(result.read_text())["verdicts"], time.monotonic() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=(10, 100))
    parser.add_argument("--inputs", type=int, nargs="+", default=_INPUTS)
    given = parser.parse_args()
    print(f"{'MB':>5}{'inputs':>8}{'steps':>8}{'s':>8}{'s/MB':>7}{'peak MiB':>10}  verdicts")
    for megabytes in given.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            write_log(path := Path(folder, "print.log"), megabytes * 10**6)
            for inputs in given.inputs:
                verdicts, seconds, peak = measure(path, inputs)
                sizes = f"{megabytes:5}{inputs:8,}{sum(verdicts.values()):8,}"
                costs = f"{seconds:8.1f}{seconds / megabytes:7.2f}{peak:10.1f}"
                print(f"{sizes}{costs}  {verdicts}", flush=True)


if __name__ == "__main__":
    main()
