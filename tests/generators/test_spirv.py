"""Generated shaders as SPIR-V."""

import base64
import shutil
import subprocess

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.spirv.drawing import PIPELINES, PROFILES, draw_for_spirv
from nirfuzz.generators.spirv.writer import write_spirv
from nirfuzz.harness.support.spirv_tools import assemble, capabilities_of, require_valid
from nirfuzz.ir import NirfuzzError
from support import assert_refused, command, execute, nirfuzz, shader

pytestmark = [
    pytest.mark.outside,
    pytest.mark.skipif(not shutil.which("spirv-val"), reason="it needs spirv-tools"),
]


@pytest.mark.parametrize("profile", PROFILES)
def test_each_profile_is_valid_and_keeps_to_its_device(profile):
    lacks = {"Float64", "Int8"} if len(profile) % 2 else set()
    for number, stages in enumerate(PIPELINES):
        for stage in draw_for_spirv(SeededChoices(number), profile, 80, stages, lacks).stages:
            require_valid(module := assemble(write_spirv(stage)))
            assert "Shader" in capabilities_of(module) and not capabilities_of(module) & lacks


def test_gen_writes_one_module_of_a_pipeline():
    arguments = "gen", "--spirv", "--seed", 4, "--stage"
    modules = nirfuzz(*arguments, "linked", "--json").json["modules"]
    assert [module["stage"] for module in modules] == ["vertex", "fragment"]
    written = subprocess.run(command(*arguments, "fragment"), capture_output=True, check=True)
    assert written.stdout == base64.b64decode(modules[1]["base64"])
    assert_refused(nirfuzz(*arguments, "linked"), "one stage")
    assert_refused(nirfuzz(*arguments, "geometry"), "vertex with fragment")


def test_a_binding_that_no_driver_could_lay_out_is_refused():
    with pytest.raises(NirfuzzError, match="a binding of 1024 or more"):
        write_spirv(shader("@store_ssbo (#1, #0x7fffffff, #0) (wrmask=x, align_mul=4)"))


def test_a_buffer_whose_size_is_asked_for_has_whole_words():
    body = "16 %1 = @load_ssbo (#0, #60) (align_mul=2)\n32 %2 = @get_ssbo_size (#0)\nout 0 %2"
    assert execute(shader(body))[0] == 64
