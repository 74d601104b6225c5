"""Images of many sizes, images that alias, and buffers that overlap in either order."""

import shutil

import pytest

from both_interpreters import disagreement
from nirfuzz.generators.inputs.image_sizes import SHAPES
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.model.case import Case
from nirfuzz.interp.concrete.inputs import Input, Inputs
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import Policy
from nirfuzz.ir.text.scanner import Source
from support import nirfuzz, shader

ARRAY = "decl_var image INTERP_MODE_NONE {} r32_uint uimage2D[2] pair (~0, 0, 0)"
AT = "32x4 %1 = vec4 #1, #0, #0, #0\n32x4 %2 = vec4 #77, #0, #0, #0\n"
ELEMENTS = """32 %5 = deref_var &pair (image uimage2D[2])
    32 %6 = deref_array &(*%5)[#0] (image uimage2D)
    32 %7 = deref_array &(*%5)[#1] (image uimage2D)
""".replace("[#0]", "[0]").replace("[#1]", "[1]")


def kind(dim="2D", access="none", array="false"):
    return f"image_dim={dim}, image_array={array}, format=r32_uint, access={access}"


def load(image="#0", prefix="image", **how):
    return f"32x4 %3 = @{prefix}_load ({image}, %1, #0, #0) ({kind(**how)}, dest_type=uint32)\n"


def store(image="#1", value="%2", prefix="image", **how):
    return f"@{prefix}_store ({image}, %1, #0, {value}, #0) ({kind(**how)}, src_type=uint32)\n"


def size(name, image="#0", axis="x", **how):
    return f"32x3 %1{name} = @image_size ({image}, #0) ({kind(**how)})\n32 %{name} = mov %1{name}.{axis}\n"


def swapped(first, second, start=AT, end="32 %4 = mov %3.x\nout 0 %4", header=""):
    return start + first + second + end, start + second + first + end, header


def either(both, ours="%1", theirs="%2"):
    return f"{both}out 0 {ours}", f"{both}out 0 {theirs}", ""


def word_load(buffer, at):
    return f"32 %3 = @load_ssbo (#{buffer}, #{at}) (align_mul=4)\n"


def word_store(buffer, at, value=99, access="none"):
    return f"@store_ssbo (#{value}, #{buffer}, #{at}) (wrmask=x, access={access}, align_mul=4)\n"


def on_elements(access):
    accesses = load("%6", "image_deref"), store("%7", prefix="image_deref")
    return swapped(*accesses, AT + ELEMENTS, header=ARRAY.format(access))


CHOSEN = "32 %8 = in 0\n32 %9 = iand %8, #1\n" + size(1, "%9")
WRONG = {
    "height for width": either(size(1) + size(2, axis="y")),
    "depth for height": either(size(1, axis="y", dim="3D") + size(2, axis="z", dim="3D")),
    "another image's width": either(size(1) + size(2, "#1")),
    "a chosen image's width": either(CHOSEN + size(2)),
    "a constant length": either(size(1, dim="Buf"), theirs="#8"),
    "a load passes a store": swapped(load(), store()),
    "a store to the first": swapped(load("#1"), store("#0")),
    "buffer images": swapped(load(dim="Buf"), store(dim="Buf")),
    "a layer of an array": swapped(load(), store(array="true")),
    "bindless images": swapped(load(prefix="bindless_image"), store(prefix="bindless_image")),
    "writeonly images": swapped(store("#0", "%1", access="writeonly"), store(access="writeonly"), end=""),
    "elements of an array": on_elements("none"),
    "writeonly buffers": swapped(word_store(0, 0, 1, "writeonly"), word_store(2, 0, 2), "", ""),
    **{
        f"bytes {ours} and {theirs}": swapped(word_load(0, ours), word_store(2, theirs), "", "out 0 %3")
        for ours, theirs in ((0, 32), (32, 0), (4, 100), (200, 12))
    },
}  # fmt: skip
RIGHT = {
    "a restrict image": swapped(load(access="restrict"), store()),
    "a readonly image": swapped(load(access="readonly"), store()),
    "a buffer image and another": swapped(load(dim="Buf"), store()),
    "a restrict array": on_elements("restrict"),
    "two loads": swapped(load(), load("#1").replace("%3", "%9")),
    "a size passes a store": swapped(size(4), store(), end="out 0 %4"),
    "a size is never 0": either(size(1) + "32 %2 = umax %1, #1\n"),
}
RARE = {
    "a width that fits a byte": either(size(1) + "32 %2 = iand %1, #255\n"),
    "a height of 1": either(size(1, axis="y") + "32 %2 = umax %1, #2\n"),
    "another texel": swapped(load(), store().replace("%1,", "%8,"), AT + "32x4 %8 = vec4 #3, #3, #0, #0\n"),
}  # fmt: skip


def judged(before, after, header):
    oracle, result = Oracle.fitted(shader(before, header), 0, 1024), shader(after, header)
    return oracle, result, oracle.judge(result, Policy.BIT_EXACT)


def fails_again(oracle, result, outcome):
    saved = Case(oracle.shader, input=outcome.witness.input).text()
    case = Case.parse(Source(saved))
    return Oracle(case.shader, 0, 0, [case.input]).judge(result, Policy.BIT_EXACT).verdict


@pytest.mark.slow
@pytest.mark.parametrize("name", WRONG)
def test_drawn_inputs_and_z3_each_find_a_witness_that_can_be_saved(name, prover):
    oracle, result, drawn = judged(*WRONG[name])
    for outcome in (drawn, prover.prove(oracle, result, Policy.BIT_EXACT)):
        assert outcome.verdict == fails_again(oracle, result, outcome) == "miscompile"


@pytest.mark.parametrize("name", RARE)
def test_z3_covers_the_sizes_and_overlaps_that_are_not_drawn(name, prover):
    oracle, result, _ = judged(*RARE[name])
    outcome = prover.prove(oracle, result, Policy.BIT_EXACT)
    assert outcome.verdict == fails_again(oracle, result, outcome) == "miscompile"


@pytest.mark.parametrize("name", RIGHT)
def test_what_cannot_alias_is_ok_and_proved(name, prover):
    oracle, result, outcome = judged(*RIGHT[name])
    assert outcome.verdict == "ok"
    assert prover.prove(oracle, result, Policy.BIT_EXACT).verdict == "proved"


@pytest.mark.parametrize("name", WRONG)
def test_the_native_vm_agrees(name, new_mesa):
    before, _, header = WRONG[name]
    for seed in range(SHAPES):
        assert disagreement(new_mesa, shader(before, header), seed, Policy.BIT_EXACT) is None


def test_a_saved_input_without_sizes_has_the_usual_images():
    source = shader(size(1) + size(2, axis="y") + "out 0 %1")
    result = shader(size(1) + "out 0 #4")
    assert Oracle(source, 0, 8, [Input()]).judge(result, Policy.BIT_EXACT).verdict == "ok"
    assert Oracle(source, 0, 8).judge(result, Policy.BIT_EXACT).verdict == "miscompile"


def test_every_drawn_overlap_can_be_saved():
    source = shader(word_load(0, 8) + word_store(2, 60) + word_store(3, 24) + word_store(4, 0))
    (inputs,) = Oracle(source, 0, 256).batches
    again = Inputs.of(Interface(source), [inputs.lane(lane) for lane in range(inputs.count)])
    assert (again.starts == inputs.starts).all()
    assert (inputs.starts[0] > inputs.starts[1]).any() and (
        inputs.starts[0] < inputs.starts[1]
    ).any()


KERNEL = """#version 450
layout(local_size_x = {}, local_size_y = {}) in;
layout(binding = 0, r32ui) uniform readonly uimage{dim} a;
layout(binding = 1, r32ui) uniform writeonly uimage{dim} b;
void main() {{ ivec{n} at = ivec{n}(gl_GlobalInvocationID); {} }}
"""
AROUND = "imageStore(b, at, imageLoad(a, at - {0}) + imageLoad(a, at + {0}));"
INSIDE = "if (min(at.x, at.y) < 9 || any(greaterThanEqual(at + 9, imageSize(a)))) return;"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="it needs glslang")
@pytest.mark.parametrize(
    ("x", "y", "n", "body"),
    [
        (16, 16, 2, AROUND.format(4)),
        (1, 1, 2, AROUND.format(12)),
        (4, 4, 2, INSIDE + AROUND.format(9)),
        (8, 8, 2, "imageStore(b, at, imageLoad(a, 2 * at - 1) + imageLoad(a, 2 * at + 2));"),
        (4, 4, 3, AROUND.format(1)),
    ],
)
def test_a_kernel_that_looks_around_itself_has_defined_runs(x, y, n, body, new_mesa, tmp_path):
    (path := tmp_path / "kernel.comp").write_text(KERNEL.format(x, y, body, n=n, dim=f"{n}D"))
    passes = "lower_alu_to_scalar,opt_cse"
    found = nirfuzz("check", path, "--target", new_mesa.name, "--pass", passes, "--inputs", 24, "--json").json  # fmt: skip
    assert found["verdict"] == "ok" and found["dropped"] <= found["inputs"] // 4
    assert not any("store anything" in note for note in found["notes"])
