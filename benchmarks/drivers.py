"""Measures the checks of real drivers, and the SPIR-V that they are given.

python benchmarks/drivers.py decided --driver radv    the share of piglit's steps with a verdict
python benchmarks/drivers.py speed --driver radv      compute pipelines a second, on one core
python benchmarks/drivers.py valid --count 10000      generated shaders that spirv-val accepts
python benchmarks/drivers.py lavapipe --count 1000    those on which it agrees with the interpreter

It needs the `test` extra, and Debian's glslang-tools and mesa-vulkan-drivers.
"""

import argparse
import re
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.program import DEFAULT_SIZE
from nirfuzz.generators.spirv.drawing import PIPELINES, draw_for_spirv, draw_profile
from nirfuzz.generators.spirv.writer import write_spirv
from nirfuzz.harness.campaign.driver_trials import DriverTrials
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.check.driver_steps import StepJudge, fitting_oracles
from nirfuzz.harness.importing.glsl import glsl_stage
from nirfuzz.harness.importing.whole_pipelines import completed
from nirfuzz.harness.model.driver import WHOLE_DRIVER, StageSource, with_driver
from nirfuzz.harness.model.target import NotAcceptedError
from nirfuzz.harness.support.spirv_tools import RejectedError, assemble, require_valid
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.interp.concrete.run import DEFAULT_FUEL
from nirfuzz.ir import Shader

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))

from outside.drawing.player import stages_in
from outside.drawing.stage import LENIENT
from outside.generated import compare_with
from outside.glslang import CompileError, compile_glsl
from outside.lavapipe import open_lavapipe
from outside.piglit import sections_of
from outside.piglit_files import compute_tests, graphics_tests
from outside.piglit_glsl import NotAdaptableError, adapt

_INPUTS = 16
Results = Iterator[tuple[str, object]]
"""Each is what happened, and to what."""


def _sources(path: Path) -> list[StageSource]:
    text = path.read_text(errors="replace")
    if compute := sections_of(text).get("compute shader"):
        formats = re.findall(r"^image texture \d+ GL_(\w+)", text, re.MULTILINE)
        modules = {"comp": compile_glsl(adapt(compute, set(map(str.lower, formats))).glsl)}
    else:
        modules = {s: compile_glsl(glsl, s, LENIENT) for s, glsl in stages_in(text).items()}
    for module in modules.values():
        require_valid(module)
    return [StageSource(glsl_stage(Path(f"x.{s}")), module) for s, module in modules.items()]


def _piglit() -> Iterator[tuple[str, list[StageSource]]]:
    """Compute and graphics in turn, each in the order of a hash of its name."""
    kinds = (
        sorted(tests.items(), key=lambda test: zlib.crc32(test[0].encode()))
        for tests in (compute_tests(), graphics_tests())
    )
    for name, path in (test for pair in zip_longest(*kinds) for test in pair if test):
        try:
            if sources := _sources(path):
                yield Path(name).name, sources
        except (NotAdaptableError, CompileError, RejectedError):
            continue


def decided(target_name: str, count: int) -> Results:
    with open_target(target_name) as target:
        for name, sources in _piglit():
            try:
                trace = target.compile(completed(sources, target.driver))
            except NotAcceptedError as refusal:
                print(f"{name}: {refusal}", file=sys.stderr)
                continue
            judge = StepJudge(target, trace, fitting_oracles(0, _INPUTS, DEFAULT_FUEL))
            for step in judge.outcomes():
                reason = re.sub(r"\d+", "N", step.message.partition("\n")[0])
                yield f"{step.verdict} {reason}", f"{step.pass_name} of {name}"
            if not (count := count - 1):
                return


def speed(target_name: str, count: int) -> Results:
    with open_target(target_name) as target:
        trials = DriverTrials(target, Settings(target_name, WHOLE_DRIVER, stages=("compute",)))
        started = time.monotonic()
        for number in range(count):
            yield from ((outcome.verdict, number) for _, outcome in trials.outcomes(number))
        print(f"{count / (time.monotonic() - started):.2f} pipelines a second")


def _generated(number: int, pipeline: int) -> Shader:
    choices, stages = SeededChoices(number), PIPELINES[pipeline]
    return draw_for_spirv(choices, draw_profile(choices, stages), DEFAULT_SIZE, stages)


def valid(_: str, count: int) -> Results:
    stages = ((n, stage) for n in range(count) for stage in _generated(n, n % 2).stages)
    for number, stage in islice(stages, count):
        try:
            require_valid(assemble(write_spirv(stage)))
            yield "valid", number
        except RejectedError as error:
            yield re.sub(r"\d+", "N", str(error)), number


def lavapipe(_: str, count: int) -> Results:
    with open_lavapipe() as runner:
        yield from ((compare_with(runner, _generated(n, 0), n), n) for n in range(count))


def main() -> None:
    measures = {measure.__name__: measure for measure in (decided, speed, valid, lavapipe)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--driver", default="radv")
    parser.add_argument("--count", type=int, default=200, metavar="N", help="of shaders")
    arguments = parser.parse_args()
    groups = defaultdict[str, list[object]](list)
    target = with_driver(arguments.target, arguments.driver)
    for result, subject in measures[arguments.measure](target, arguments.count):
        groups[result].append(subject)
    total = sum(map(len, groups.values()))
    for result, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        examples = ", ".join(map(str, group[:3]))
        print(f"{len(group):6} {len(group) / total:6.1%}  {result}  ({examples})")


if __name__ == "__main__":
    main()
