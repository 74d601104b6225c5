"""`pipeline`, and `--stage`."""

import shutil

import pytest

from graphics_pairs import ENDS, passed
from nirfuzz.harness.importing.reader import read_pipeline
from nirfuzz.ir import parse
from stage_text import FRAGMENT, GEOMETRY, pipeline_text, store
from support import assert_refused, nirfuzz

needs_glslang = pytest.mark.skipif(not shutil.which("glslangValidator"), reason="it needs glslang")

LIT_VERT = """#version 450
in vec4 position; out vec2 uv; out float gain;
void main() { gl_Position = position; uv = position.xy; gain = 2.0; }
"""
LIT_FRAG = """#version 450
in float gain; in vec2 uv; out vec4 colour;
void main() { colour = vec4(gain, 0.0, uv); }
"""
DUAL_SOURCE = store("#1", "DATA0") + store("#2", "DATA0", component=1, more=" dualsrc")


def written(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("_", ".")).write_text(text)
    return [folder / name.replace("_", ".") for name in texts]


@needs_glslang
def test_linked_glsl_goes_through_the_default_chain(tmp_path, mesa):
    files = written(tmp_path, lit_vert=LIT_VERT, lit_frag=LIT_FRAG)
    result = nirfuzz("pipeline", *files, "--target", mesa.name, "--inputs", 16, "--json")
    steps = result.json["steps"]
    assert (result.code, {step["verdict"] for step in steps}) == (0, {"ok"})
    assert {"lower_io_passes", "opt_varyings"} <= {s["pass"] for s in steps if s["changed"]}


@needs_glslang
def test_glsl_without_locations_is_linked_by_name(tmp_path, new_mesa):
    files = written(tmp_path, lit_vert=LIT_VERT, lit_frag=LIT_FRAG)
    producer, consumer = (
        {var.name: var.slot.location for var in stage.variables}
        for stage in read_pipeline(files, new_mesa, None).shader.stages
    )
    assert all(producer[name] == consumer[name] for name in ("uv", "gain"))


def test_it_goes_on_after_a_step_that_fails_or_is_skipped(tmp_path, new_mesa):
    (file,) = written(
        tmp_path, a_nir=pipeline_text((FRAGMENT, "32 %1 = iadd #1, #2\n" + DUAL_SOURCE))
    )
    passes = "lower_gs_intrinsics,opt_vectorize_io,opt_cse"
    result = nirfuzz("pipeline", file, "--target", new_mesa.name, "--pass", passes, "--json")
    verdicts = {step["pass"]: step["verdict"] for step in result.json["steps"]}
    assert result.code == 1
    assert [verdicts[name] for name in passes.split(",")] == ["skipped", "miscompile", "ok"]


def test_stages_out_of_order_are_refused(tmp_path):
    vertex, fragment = (pipeline_text(stage) for stage in passed())
    files = written(tmp_path, b_nir=fragment, a_nir=vertex)
    assert_refused(nirfuzz("pipeline", *files), "cannot follow", "in order")


def test_check_has_a_default_chain(tmp_path, new_mesa):
    (file,) = written(
        tmp_path,
        a_nir=pipeline_text((GEOMETRY, ENDS + store("%1", "POS") + "@emit_vertex (stream_id=0)")),
    )
    result = nirfuzz("check", file, "--target", new_mesa.name, "--inputs", 16, "--json")
    assert result.json["verdict"] == "ok"
    assert "opt_dce" in {step["pass"] for step in result.json["steps"] if step["changed"]}


@pytest.mark.parametrize(("name", "stages"), [("tess_ctrl", 1), ("linked", 2)])
def test_gen_makes_the_stage_that_is_asked_for(name, stages):
    shader = parse(nirfuzz("gen", "--stage", name).out)
    assert len(shader.stages) == stages and (stages > 1 or shader.stage == "TESS_CTRL")


def test_a_misspelt_stage_is_refused():
    assert_refused(nirfuzz("fuzz", "--stage", "fragmant"), "fragmant", "fragment")


def test_a_pass_for_no_named_stage_is_refused(new_mesa, tmp_path):
    arguments = (
        "--target",
        new_mesa.name,
        "--pass",
        "lower_gs_intrinsics",
        "--out",
        tmp_path / "o",
    )
    assert_refused(nirfuzz("fuzz", *arguments, "--stage", "vertex"), "none of the stages")


def test_a_campaign_finds_and_reduces_a_defect_of_a_stage(new_mesa, tmp_path):
    result = nirfuzz(
        *("fuzz", "--target", new_mesa.name, "--pass", "normalize_cubemap_coords", "--seed", 1),
        *("--stage", "vertex", "--cases", 40, "--jobs", 1, "--prove-share", 0),
        *("--out", tmp_path / "out", "--json"),
    )
    texts = [path.read_text() for path in (tmp_path / "out/findings").glob("*.nir")]
    assert result.code == 1
    assert any("txd" in t and sum(1 for _ in parse(t).instructions()) < 15 for t in texts)
