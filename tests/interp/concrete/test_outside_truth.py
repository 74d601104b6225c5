"""The interpreter against piglit's expected results and against lavapipe.

`benchmarks/outside_truth.py` runs all of piglit.
"""

import random
import re
import shutil
from contextlib import ExitStack
from importlib import import_module

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.spirv.drawing import PIPELINES, draw_for_spirv
from outside.dispatch import change_nothing
from outside.drawing.player import play_drawing
from outside.generated import AGREES, compare_with
from outside.interpreter import Interpreter
from outside.piglit import Outcome, play
from outside.piglit_files import DownloadError, compute_tests, graphics_tests
from outside.samples import SAMPLES

pytestmark = pytest.mark.skipif(not shutil.which("glslangValidator"), reason="it needs glslang")

_PIGLIT_SAMPLE = 48


@pytest.fixture(scope="module")
def lavapipe():
    with ExitStack() as stack:
        try:
            run = stack.enter_context(import_module("outside.lavapipe").open_lavapipe())
        except OSError as error:
            pytest.skip(f"it needs Vulkan's loader and lavapipe: {error}")
        yield run


@pytest.fixture(scope="module")
def piglit():
    try:
        return compute_tests()
    except DownloadError as error:
        pytest.skip(str(error))


@pytest.mark.skipif(not shutil.which("spirv-as"), reason="it needs spirv-tools")
def test_generated_spirv_agrees_with_lavapipe(lavapipe):
    results = []
    for number, profile in enumerate(("integers", "control", "buffers", "workgroup", "locals")):
        generated = draw_for_spirv(SeededChoices(number), profile, 60, PIPELINES[0])
        results.append(compare_with(lavapipe, generated, 0))
        if results[-1] == AGREES:
            assert compare_with(change_nothing, generated, 0) == "differs"
    assert results.count(AGREES) >= 4 and "differs" not in results


@pytest.mark.parametrize("name", SAMPLES)
def test_a_real_shader_agrees_with_lavapipe(name, lavapipe, old_mesa, new_mesa):
    sample = SAMPLES[name]
    dispatch = sample.dispatch()
    expected = lavapipe(dispatch)
    assert sample.first_difference(dispatch, expected, change_nothing(dispatch))
    for interpreter in (Interpreter(new_mesa, is_raw=False), Interpreter(old_mesa, is_raw=True)):
        assert sample.first_difference(dispatch, expected, interpreter(dispatch)) is None


@pytest.mark.long
def test_a_sample_of_piglit_gives_its_expected_results(piglit, new_mesa):
    assert len(piglit) > 1500
    paths = random.Random(0).sample([piglit[name] for name in sorted(piglit)], _PIGLIT_SAMPLE)
    results = {path.name: play(path, Interpreter(new_mesa, is_raw=False)) for path in paths}
    assert not {name: r.reason for name, r in results.items() if r.outcome is Outcome.FAILED}
    passed = [path for path in paths if results[path.name].outcome is Outcome.PASSED]
    assert len(passed) >= 0.9 * _PIGLIT_SAMPLE
    assert {play(path, change_nothing).outcome for path in passed} == {Outcome.FAILED}


@pytest.mark.long
def test_a_sample_of_piglit_draws_its_expected_colours(new_mesa, tmp_path):
    try:
        tests = graphics_tests()
    except DownloadError as error:
        pytest.skip(str(error))
    paths = random.Random(0).sample([tests[name] for name in sorted(tests)], _PIGLIT_SAMPLE)
    results = {path: play_drawing(path, new_mesa) for path in paths}
    assert not [path for path, result in results.items() if result.outcome is Outcome.FAILED]
    passed = {r.reason: path for path, r in results.items() if r.outcome is Outcome.PASSED}
    assert {"vert frag", "vert geom frag", "vert tesc tese frag"} <= passed.keys()
    for path in passed.values():
        spoilt = tmp_path / path.name
        spoilt.write_text(re.sub(r"(?m)^(.*probe.*?) 1\.0", r"\1 0.37", path.read_text()))
        assert play_drawing(spoilt, new_mesa).outcome is Outcome.FAILED
