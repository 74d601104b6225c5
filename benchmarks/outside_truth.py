"""Checks the interpreter against results that nirfuzz had no part in.

python benchmarks/outside_truth.py piglit       piglit's compute tests, with their expected results
python benchmarks/outside_truth.py lavapipe     the sample shaders, here and on lavapipe

It needs the `test` extra, and Debian's glslang-tools and mesa-vulkan-drivers.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from nirfuzz.harness.targets.registry import open_target

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))

from outside.dispatch import CannotRunError, Runner
from outside.interpreter import Interpreter
from outside.lavapipe import open_lavapipe
from outside.piglit import play
from outside.piglit_files import compute_tests
from outside.samples import SAMPLES

_SEEDS = 3


def piglit(interpreter: Runner, wanted: str) -> Iterator[tuple[str, str]]:
    for name, path in compute_tests().items():
        if wanted in name:
            result = play(path, interpreter)
            yield name, f"{result.outcome}: {result.reason}".removesuffix(": ")


def lavapipe(interpreter: Runner, wanted: str) -> Iterator[tuple[str, str]]:
    with open_lavapipe() as reference:
        for name in (name for name in SAMPLES if wanted in name):
            sample = SAMPLES[name]
            try:
                differences = (
                    sample.first_difference(dispatch, reference(dispatch), interpreter(dispatch))
                    for dispatch in map(sample.dispatch, range(_SEEDS))
                )
                yield name, next(filter(None, differences), "agrees")
            except CannotRunError as error:
                yield name, str(error)


def main() -> None:
    sources = {source.__name__: source for source in (piglit, lavapipe)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", choices=sources)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--only", default="", metavar="TEXT", help="those with this in their name")
    parser.add_argument("--raw", action="store_true", help="as `nirfuzz import --raw`")
    arguments = parser.parse_args()
    names = defaultdict[str, list[str]](list)
    with open_target(arguments.target) as target:
        interpreter = Interpreter(target, arguments.raw)
        for name, outcome in sources[arguments.source](interpreter, arguments.only):
            names[outcome].append(name)
            print(name, outcome, file=sys.stderr)
    for outcome, group in sorted(names.items(), key=lambda item: -len(item[1])):
        print(f"{len(group):5}  {outcome}  ({Path(group[0]).name}{', …' * bool(group[1:])})")


if __name__ == "__main__":
    main()
