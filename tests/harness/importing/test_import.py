"""GLSL and SPIR-V as operands and as seeds, and the inputs that are found for them."""

import shutil
import struct

import pytest

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.importing.reader import read_case
from nirfuzz.ir import parse, print_shader
from outside.glslang import compile_glsl
from outside.samples import SHADERS
from support import DUMPS, assert_refused, nirfuzz

pytestmark = pytest.mark.skipif(not shutil.which("glslangValidator"), reason="it needs glslang")

ATOMIC = next(DUMPS.rglob("atomic.comp"))
CHAIN = "--pass", "lower_vars_to_ssa,opt_dead_write_vars"
HEAD = "#version 450\nlayout(binding = 0) buffer Data { uint words[]; };\n"
SPECIALISED = """#version 450
layout(constant_id = 3) const int whole = 1;
layout(constant_id = 4) const float part = 1.0;
layout(constant_id = 5) const bool flag = false;
layout(binding = 0) buffer Data { int a; float b; uint c; };
void main() { a = whole; b = part; c = flag ? 7 : 8; }
"""


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="shader.comp"):
        (path := tmp_path / name).write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return path

    return save


def test_a_glsl_shader_shows_the_defect_of_the_release_that_has_it(old_mesa, new_mesa):
    old, new = (nirfuzz("check", ATOMIC, "--target", t.name, *CHAIN, "--json") for t in (old_mesa, new_mesa))  # fmt: skip
    assert (old.code, old.json["verdict"], old.json["pass"]) == (1, "miscompile", "opt_dead_write_vars")  # fmt: skip
    assert (new.code, new.json["verdict"]) == (0, "ok")
    assert nirfuzz("prove", ATOMIC, "--target", new_mesa.name, *CHAIN).out.startswith("proved")


def test_spirv_and_glsl_give_one_shader_however_they_are_saved(mesa, saved):
    text = ATOMIC.read_text()
    spirv = compile_glsl(text)
    words = struct.unpack(f"<{len(spirv) // 4}I", spirv)
    files = [
        saved(spirv, "a.spv"),
        saved(struct.pack(f">{len(words)}I", *words), "big endian"),
        saved(text.replace("\n", "\r\n").encode("utf-16"), "-o 'x'.comp"),
        saved("\ufeff" + text, "no-suffix"),
    ]
    first, *others = (nirfuzz("import", path, "--target", mesa.name).out for path in (ATOMIC, *files))  # fmt: skip
    assert others == [first] * len(files) and print_shader(parse(first)) == first


def test_specialisation_constants_take_values_of_their_type(new_mesa, saved):
    path = saved(SPECIALISED)
    imported = nirfuzz("import", path, "--spec", "3=-2", "--spec", "4=0.5", "--spec", "5=true")
    memory = nirfuzz("run", saved(imported.out, "a.nir"), "--json").json["memory"]
    assert memory["ssbo0"][:3] == ["0xfffffffe", "0x3f000000", "0x00000007"]
    assert_refused(nirfuzz("import", path, "--spec", "9=1"), "ID 9", "3, 4, 5")
    assert_refused(nirfuzz("import", path, "--spec", "3=0.5"), "'0.5'", "constant 3")
    assert_refused(nirfuzz("import", path, "--entry", "mian"), "did you mean 'main'")


def test_functions_stay_only_where_they_are_asked_about(new_mesa):
    path, target = SHADERS / "insertion_sort.comp", ("--target", new_mesa.name)
    counts = [len(parse(nirfuzz("import", path, *raw).out).functions) for raw in ([], ["--raw"])]
    assert counts == [1, 3]
    report = nirfuzz("check", path, *target, "--pass", "inline_functions", "--inputs", 8, "--json")
    assert (report.code, report.json["steps"][-1]["changed"]) == (0, True)


def test_a_workgroup_of_real_size_runs_on_buffers_that_fit_it(new_mesa, saved):
    code = "layout(local_size_x = 512) in;\nvoid main() { for (uint i = 0; i < 2; i++) words[2 * gl_LocalInvocationIndex + i] = i + 1; }"
    changed = nirfuzz("run", saved(HEAD + code), "--json").json["changed"]
    assert changed == {f"ssbo0+{4 * n}": f"0x{n % 2 + 1:08x}" for n in range(1024)}


def test_shaders_for_opengl_and_with_samplers_are_taken(new_mesa, saved):
    code = """uniform uint scale; layout(binding = 2) uniform usampler2D maps[2];
        uint fetch(usampler2D map) { return texelFetch(map, ivec2(words[1], scale), 0).x; }
        void main() { words[0] = fetch(maps[scale & 1]) + fetch(maps[0]); }"""
    passes = "--pass", "lower_vars_to_ssa,opt_copy_prop,opt_cse,opt_dce"
    result = nirfuzz("check", saved(HEAD + code), "--target", new_mesa.name, *passes)
    assert result.out.startswith("ok: no difference on 1,024 inputs")


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["sparse_multiply", "scatter", "device_addresses", "image_rgba8_blur", "tiled_multiply"]
)
def test_lengths_and_indices_are_brought_into_range(name, new_mesa):
    shader = read_case(SHADERS / f"{name}.comp", new_mesa, None).shader
    runs = Oracle.fitted(shader, 0, 16, fuel=256).source_runs()
    stored = [row for run in runs for row in run.memory[run.finished & run.written().any(axis=1)]]
    assert len({memory.tobytes() for memory in stored}) >= 8


def test_a_fault_behind_an_index_is_found_and_its_input_replays(new_mesa, saved):
    text = (SHADERS / "scatter.comp").read_text()
    wrong = saved(text.replace("reached = permutation[reached]", "reached = permutation[i] + 1"))
    report = nirfuzz("check", SHADERS / "scatter.comp", wrong, "--inputs", 16, "--json")
    assert report.json["verdict"] == "miscompile"


def test_an_append_buffer_runs_and_another_order_is_only_suspect(new_mesa, saved):
    code = HEAD + "layout(local_size_x = 8) in;\nlayout(binding = 1) buffer Count { uint n; };\nvoid main() { words[atomicAdd(n, 1) & 7] = ID; }"  # fmt: skip
    ids = "gl_LocalInvocationIndex", "7 - gl_LocalInvocationIndex"
    first, second = (saved(code.replace("ID", id_), f"{n}.comp") for n, id_ in enumerate(ids))
    assert nirfuzz("check", first, first).code == 0
    report = nirfuzz("check", first, second, "--json").json
    assert report["verdict"] == "suspect" and "order of its atomics" in report["message"]


def test_a_source_that_never_stores_is_vacuous(new_mesa, saved):
    path = saved(HEAD + "void main() { if (gl_WorkGroupID.x == 9) words[0] = 1; }")
    result = nirfuzz("check", path, path)
    assert (result.code, "vacuous: nothing was compared" in result.out) == (3, True)


def test_bad_files_are_refused_with_the_cause(new_mesa, saved, monkeypatch):
    spirv = compile_glsl(ATOMIC.read_text())
    for contents, name, phrase in (
        (HEAD + "void main() { wrods[0] = 1; }", "a.comp", "line 3: 'wrods' : undeclared"),
        (spirv[:-6], "a.spv", "cut short"),
        (spirv[:22], "a.spv", "cut short"),
        (spirv[:12] + struct.pack("<I", 2) + spirv[16:], "a.spv", "out-of-bounds"),
        (b"", "a.spv", "not SPIR-V"),
        ("hello", "a.txt", "neither SPIR-V nor GLSL"),
    ):
        assert_refused(nirfuzz("import", saved(contents, name)), name, phrase)
    sized = saved(HEAD + "layout(local_size_x_id = 0) in;\nvoid main() { words[0] = 1; }")
    assert_refused(nirfuzz("import", sized, "--spec", "0=0"), "a size of 0")
    task = "#version 450\n#extension GL_EXT_mesh_shader : require\nvoid main() {}"
    refused = nirfuzz("import", saved(task, "a.task"))
    assert refused.code == 3 and "not imported" in refused.err
    monkeypatch.setenv("PATH", "")
    assert_refused(nirfuzz("check", ATOMIC, *CHAIN), "glslang-tools")
    monkeypatch.setenv("NIRFUZZ_HOME", str(saved("", "home").parent))
    assert_refused(nirfuzz("run", saved(spirv, "a.spv")), "need a Mesa target")


def test_a_campaign_mutates_seeds_and_its_findings_replay(old_mesa, tmp_path):
    (seeds := tmp_path / "seeds").mkdir()
    shutil.copy(ATOMIC, seeds)
    (seeds / "broken.comp").write_text("#version 450\nnonsense")
    (seeds / "racy.comp").write_text(HEAD + "layout(local_size_x = 2) in;\nvoid main() { words[0] = 1; }")  # fmt: skip
    target = "--target", old_mesa.name
    options = [
        *target,
        "--pass",
        "opt_dead_write_vars",
        "--seeds",
        seeds,
        "--out",
        tmp_path / "out",
    ]
    options += ["--seed", 1, "--cases", 12, "--jobs", 1, "--json"]
    result = nirfuzz("fuzz", *options)
    assert result.code == 1 and result.err.count("left out") == 2
    assert "broken.comp: glslang" in result.err and "racy.comp: no input" in result.err
    (finding,) = result.json["findings"]
    assert nirfuzz("replay", finding["case"], *target, "--strict").code == 0
    assert "vulkan_resource_index" in nirfuzz("regenerate", tmp_path / "out", finding["name"]).out
    (seeds / "broken.comp").write_text(SPECIALISED)
    (seeds / "racy.comp").unlink()
    assert_refused(nirfuzz("fuzz", *options), "--seeds were other shaders")
    assert_refused(nirfuzz("fuzz", "--seeds", tmp_path / "absent"), "no such folder")


@pytest.mark.parametrize("address_format", range(4))
def test_buffers_from_descriptors_are_lowered_in_their_own_format(mesa, saved, address_format):
    path = saved(
        HEAD + "layout(binding = 1) uniform Given { uvec4 steps[2]; };\n"
        "void main() { words[1] = atomicAdd(words[0], steps[1].y) + words.length(); }"
    )
    chain = "--pass", f"lower_explicit_io(modes=ssbo|ubo, format={address_format})"
    result = nirfuzz("check", path, "--target", mesa.name, *chain, "--json").json
    assert result["verdict"] == "ok" and result["compared"]["bytes"]
    assert "@load_ubo" in nirfuzz("opt", path, "--target", mesa.name, *chain).out
