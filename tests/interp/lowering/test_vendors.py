"""Drivers' own forms mean what plain NIR does, so a slip in one is a miscompile."""

import pytest

from nirfuzz.interp.lowering.graphics.sampler import is_modelled
from nirfuzz.ir import Tex
from stage_text import VERTEX, load, pipeline, pipeline_text, store
from support import nirfuzz, shader_text

ALIGNED = "align_mul=4, align_offset=0"
HANDLES = "32 %1 = @bindless_resource_ir3 (#3) (desc_set=1)\n32 %2 = @bindless_resource_ir3 (#4) (desc_set=1)\n"
TABLE = (
    "32 %1 = @load_scalar_arg_amd (base=1)\n64 %2 = pack_64_2x32_split %1, #0xffff8000\n"
    "64 %3 = u2u64 #32\n64 %4 = iadd %2, %3\n"
)
THROUGH = f"@store_ssbo (#7, %5, #0) (wrmask=x, {ALIGNED})"
PREAMBLE = "decl_function early ()\nimpl early {{\nblock b0:\n32 %1 = load_const (0x8)\n32 %2 = @load_ubo (%1, %1) (align_mul=4, range=-1)\n@store_preamble (%2) (base={})\n}}"

PAIRS = {
    "a shifted offset": (
        HANDLES + f"32 %3 = @load_ssbo (%1, #20) ({ALIGNED})\nout 0 %3",
        HANDLES
        + f"32 %3 = @load_ssbo_ir3 (%1, #0, #2) (base={{}}, {ALIGNED}, offset_shift=2)\nout 0 %3",
        (3, 2),
    ),
    "a handle": (
        HANDLES
        + f"32 %3 = @load_ssbo (%1, #0) ({ALIGNED})\n32 %4 = @load_ssbo (%2, #0) ({ALIGNED})\nout 0 %3\nout 1 %4",
        HANDLES
        + f"32 %3 = @load_ssbo (%{{}}, #0) ({ALIGNED})\n32 %4 = @load_ssbo (%2, #0) ({ALIGNED})\nout 0 %3\nout 1 %4",
        (1, 2),
    ),
    "a descriptor's place": (
        TABLE + f"32x4 %5 = @load_global (%4) ({ALIGNED})\n" + THROUGH,
        TABLE + f"32x4 %5 = @load_global_amd (%2, #16) (base={{}}, {ALIGNED})\n" + THROUGH,
        (16, 0),
    ),
    "a word of a table": (
        TABLE + f"32x2 %5 = @load_global (%4) ({ALIGNED})\n32 %6 = mov %5.y\nout 0 %6",
        TABLE + f"32 %6 = @load_global_amd (%2, #32) (base={{}}, {ALIGNED})\nout 0 %6",
        (4, 8),
    ),
    "a pair in shared memory": (
        "32x2 %1 = in 0\n@store_shared (%1, #4) (wrmask=xy, align_mul=4)\n32 %3 = @load_shared (#8) (align_mul=4)\nout 0 %3",
        "32x2 %1 = in 0\n@store_shared2_amd (%1, #0) (offset0=1, offset1={}, st64=0)\n32 %3 = @load_shared (#8) (align_mul=4)\nout 0 %3",
        (2, 3),
    ),
    "a row of four": (
        "32 %1 = @load_ubo (#0, #36) (align_mul=4, range=-1)\nout 0 %1",
        "32 %1 = @load_ubo_vec4 (#0, #1) (base=1, component={})\nout 0 %1",
        (1, 0),
    ),
    "the constant file": (
        "32 %1 = @load_ubo (#0, #36) (align_mul=4, range=-1)\nout 0 %1",
        "@copy_ubo_to_uniform_ir3 (#0, #1) (base=8, range=2)\n32 %1 = @load_const_ir3 (#4) (base={})\nout 0 %1",
        (9, 8),
    ),
}


def verdict(tmp_path, before, after):
    paths = tmp_path / "before.nir", tmp_path / "after.nir"
    for path, text in zip(paths, (before, after), strict=True):
        path.write_text(text)
    return nirfuzz("check", *paths, "--inputs", 32, "--json").json["verdict"]


@pytest.mark.parametrize("name", PAIRS)
def test_the_right_number_passes_and_a_wrong_one_fails(tmp_path, name):
    before, after, numbers = PAIRS[name]
    source = shader_text(before, header := "shared_size: 32")
    verdicts = [verdict(tmp_path, source, shader_text(after.format(n), header)) for n in numbers]
    assert verdicts == ["ok", "miscompile"]


@pytest.mark.parametrize(("base", "wanted"), [(2, "ok"), (3, "miscompile")])
def test_a_preamble_runs_first(tmp_path, base, wanted):
    before = shader_text("32 %1 = @load_ubo (#8, #8) (align_mul=4, range=-1)\nout 0 %1")
    body = "32 %1 = @load_preamble (base=2)\nout 0 %1"
    after = shader_text(body, functions=PREAMBLE.format(base))
    assert (
        verdict(tmp_path, before, after.replace("impl main {", "impl main {\npreamble early"))
        == wanted
    )


@pytest.mark.parametrize(("value", "wanted"), [("%2", "ok"), ("%1", "miscompile")])
def test_what_a_vertex_gives_its_wave_is_compared(tmp_path, value, wanted):
    def text(stored):
        body = load("32 %1", "GENERIC0") + "32 %2 = iadd %1, #1\n" + store("%1", "POS")
        return pipeline_text(
            (VERTEX, f"{body}@store_shared ({stored}, #4) (wrmask=x, align_mul=4)")
        )

    assert verdict(tmp_path, text("%2"), text(value)) == wanted


def test_a_cube_whose_coordinates_a_driver_has_packed_is_an_unknown_function():
    sampled = (
        "32x4 %2 = (float32)txl %1 (coord), #0 (lod), 0 (texture), 0 (sampler), Cube array (dim)\n"
    )
    stage = pipeline((VERTEX, load("32x4 %1", "GENERIC0") + load("32x3 %3", "GENERIC1") + sampled))
    (tex,) = stage.every(Tex)
    assert tex.params.is_array and is_modelled(tex)
    tex.srcs[0] = next(instr for instr in stage.instructions() if instr.width == 3)
    assert not is_modelled(tex)


def test_an_unknown_name_is_no_vendors(tmp_path):
    text = shader_text("@stoer_ssbo (#1, #0, #0)")
    assert verdict(tmp_path, text, text) == "unsupported"
