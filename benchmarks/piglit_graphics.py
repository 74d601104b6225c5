"""Measures nirfuzz on piglit's graphics tests.

python benchmarks/piglit_graphics.py colours     the interpreter, against the expected colours
python benchmarks/piglit_graphics.py pipeline    how many have every step of `pipeline` decided

It needs the `test` extra, and Debian's glslang-tools.
"""

import argparse
import sys
import zlib
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.pipelines import default_chain, each_step
from nirfuzz.harness.importing.linking import link_stages, match_by_name
from nirfuzz.harness.model.target import Target
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import NirfuzzError
from nirfuzz.ir.clone import clone

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))

from outside.drawing.player import play_drawing, stages_in
from outside.drawing.stage import stage_of
from outside.glslang import CompileError
from outside.piglit_files import graphics_tests
from outside.piglit_glsl import NotAdaptableError

_INPUTS = 32


def colours(path: Path, target: Target) -> str:
    result = play_drawing(path, target)
    return f"{result.outcome}: {result.reason}"


def pipeline(path: Path, target: Target) -> str:
    try:
        sources = stages_in(path.read_text(errors="replace"))
        stages = [clone(stage_of(target, glsl, suffix).shader) for suffix, glsl in sources.items()]
        shader = link_stages(stages, [path] * len(stages)) if stages else None
    except (NotAdaptableError, CompileError, NirfuzzError):
        shader = None
    if shader is None:
        return "not imported"
    for producer, consumer in pairwise(stages):
        match_by_name(producer, consumer)
    try:
        oracle = Oracle.fitted(shader, 0, _INPUTS)
        steps = [step for _, step in each_step(target, oracle, default_chain(shader, target))]
    except NirfuzzError as error:
        return f"unsupported: {error}"
    others = [step for step in steps if step.verdict is not Verdict.OK]
    others.sort(key=lambda step: step.verdict.is_defect)
    if not others:
        return "every step is ok"
    return f"{others[0].verdict}: {others[0].pass_name}: {others[0].message.splitlines()[0]}"


def main() -> None:
    measures = {measure.__name__: measure for measure in (colours, pipeline)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--only", default="", metavar="TEXT", help="those with this in their name")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="one in N, by a hash")
    arguments = parser.parse_args()
    names = defaultdict[str, list[str]](list)
    with open_target(arguments.target) as target:
        for name, path in graphics_tests().items():
            if arguments.only in name and not zlib.crc32(name.encode()) % arguments.every:
                names[outcome := measures[arguments.measure](path, target)].append(name)
                print(name, outcome, file=sys.stderr, flush=True)
    for outcome, group in sorted(names.items(), key=lambda item: -len(item[1])):
        print(f"{len(group):5}  {outcome}  ({Path(group[0]).name}{', …' * bool(group[1:])})")


if __name__ == "__main__":
    main()
