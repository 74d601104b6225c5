"""The forms of 2017 to 2020, each against the same code in today's syntax."""

import pytest

from pasting import judged, verdict_of

ZERO = "vec1 32 ssa_0 = load_const (0x00000000 /* 0.000000 */)"
WORDS = "vec4 32 ssa_1 = intrinsic load_ubo (ssa_0, ssa_0) () ()"
STORE = "intrinsic store_ssbo (ssa_9, ssa_0, ssa_0) () (1) /* wrmask=x */"
OUTPUT = "intrinsic store_output (ssa_9, ssa_0) () (4, 15, 0) /* base=4 */ /* wrmask=xyzw */ /* component=0 */\t/* colour */"
COLOURS = "decl_var shader_out INTERP_MODE_NONE vec4 colour (FRAG_RESULT_DATA0, 4)\ndecl_var shader_out INTERP_MODE_NONE vec4 glow (FRAG_RESULT_DATA1, 5)"
TABLE = "decl_var uniform INTERP_MODE_NONE uvec2[4] table (0, 0, 0)\ndecl_var uniform INTERP_MODE_NONE Light light (1, 0, 0)"
IMAGE = "decl_var uniform INTERP_MODE_NONE restrict r32ui uimage2D img (0, 0, 0)"
TEXEL = "32 %5 = deref_var &img (image uimage2D)\n32x4 %6 = mov %0.xxxx\n32x4 %7 = @image_deref_load (%5, %6, %0, %0) (image_dim=2D)\n32 %9 = mov %7.x"


def early(body, declarations="", stage="COMPUTE", last=STORE):
    return (
        f"shader: MESA_SHADER_{stage}\nname: GLSL1\ninputs: 0\nshared: 0\n{declarations}\n"
        "decl_function main returning void\n\nimpl main {\n\tblock block_0:\n\t/* preds: */\n"
        f"\t{ZERO}\n\t{WORDS}\n\t{body}\n\t{last}\n\t/* succs: block_0 */\n\tblock block_0:\n}}\n"
    )


def today(body, declarations=""):
    declarations = declarations.replace(
        "uniform INTERP_MODE_NONE restrict r32ui", "image INTERP_MODE_NONE restrict r32_uint"
    )
    return (
        f"shader: MESA_SHADER_COMPUTE\n{declarations}\nimpl main {{\n32 %0 = load_const (0x0)\n"
        f"32x4 %1 = @load_ubo (%0, %0) (align_mul=4, range=-1)\n{body}\n"
        "@store_ssbo (%9, %0, %0) (wrmask=x, align_mul=4)\n}\n"
    )  # fmt: skip


FORMS = {
    "32-bit booleans": ("vec1 32 ssa_2 = ult ssa_1.x, ssa_1.y\nvec1 32 ssa_9 = bcsel ssa_2, ssa_1.z, ssa_2", "1 %2 = ult %1.x, %1.y\n32 %9 = bcsel %2, %1.z, %0", ""),
    "reductions": ("vec1 32 ssa_2 = bany_inequal2 ssa_1.xy, ssa_1.zw\nvec1 32 ssa_9 = b2i ssa_2", "1 %2 = bany_inequal2 %1.xy, %1.zw\n32 %9 = b2i32 %2", ""),
    "unsized conversions": ("vec1 32 ssa_2 = i2b ssa_1.y\nvec1 32 ssa_3 = b2f ssa_2\nvec1 32 ssa_4 = fne ssa_3, ssa_0\nvec1 32 ssa_9 = iand ssa_4, ssa_3", "1 %2 = ine %1.y, %0\n32 %9 = b2f32 %2", ""),
    "a swizzle left out": ("vec1 32 ssa_9 = iadd ssa_1, -ssa_1.y", "32 %9 = isub %1.x, %1.y", ""),
    "a padded constant": ("vec1 64 ssa_2 = load_const (0x       500000000 /* 0.000000 */)\nvec1 32 ssa_9 = unpack_double_2x32_split_y ssa_2", "32 %9 = load_const (0x5)", ""),
    "load_ubo of 2020": ("vec1 32 ssa_9 = intrinsic load_ubo (ssa_0, ssa_0) (0, 4, 0) /* access=0 */ /* align_mul=4 */ /* align_offset=0 */", "32 %9 = mov %1.x", ""),
    "no comments": ("vec1 32 ssa_9 = intrinsic load_ubo (ssa_0, ssa_0) (4, 0)", "32 %9 = mov %1.x", ""),
    "load_var": ("vec1 32 ssa_2 = load_const (0x00000001 /* 0.000000 */)\nvec1 32 ssa_3 = iand ssa_1.x, ssa_2\nvec2 32 ssa_4 = intrinsic load_var () (table[2 + ssa_3]) ()\nvec1 32 ssa_9 = imov ssa_4.y", "32 %2 = load_const (0x1)\n32 %3 = iand %1.x, %2\n32 %4 = load_const (0x2)\n32 %5 = ior %3, %4\n32 %6 = deref_var &table (uniform uvec2[4])\n32 %7 = deref_array &(*%6)[%5] (uniform uvec2)\n32x2 %8 = @load_deref (%7)\n32 %9 = mov %8.y", TABLE),
    "store_var": ("decl_var  INTERP_MODE_NONE uvec4 @0\ndecl_var  INTERP_MODE_NONE uvec4 t@1\nintrinsic store_var (ssa_1) (@0) (15) /* wrmask=xyzw */\nintrinsic copy_var () (t@1, @0) ()\nvec4 32 ssa_2 = intrinsic load_var () (t@1) ()\nvec1 32 ssa_9 = imov ssa_2.z", "32 %9 = mov %1.z", ""),
    "the modes of 2018": ("decl_var  INTERP_MODE_NONE uvec4 t\nvec1 32 ssa_2 = deref_var &t (local uvec4) \nvec1 32 ssa_3 = deref_var &g (global uvec4) \nintrinsic store_deref (ssa_2, ssa_1) (15) /* wrmask=xyzw */\nintrinsic copy_deref (ssa_3, ssa_2) (0, 0) /* dst-access=0 */ /* src-access=0 */\nvec4 32 ssa_4 = intrinsic load_deref (ssa_3) ()\nvec1 32 ssa_9 = imov ssa_4.w", "32 %9 = mov %1.w", "decl_var  INTERP_MODE_NONE uvec4 g"),
    "shared memory": ("intrinsic store_shared (ssa_1, ssa_0) () (0, 15) /* base=0 */ /* wrmask=xyzw */\nintrinsic barrier () () ()\nvec1 32 ssa_9 = intrinsic load_shared (ssa_0) () (4) /* base=4 */", "32 %9 = mov %1.y", ""),
    "an image of 2017": ("vec4 32 ssa_2 = imov ssa_0.xxxx\nvec4 32 ssa_3 = intrinsic image_load (ssa_2, ssa_0) (img) ()\nvec1 32 ssa_9 = imov ssa_3.x", TEXEL, IMAGE),
    "an image of 2019": ("vec4 32 ssa_2 = imov ssa_0.xxxx\nvec1 32 ssa_4 = deref_var &img (uniform uimage2D) \nvec4 32 ssa_3 = intrinsic image_deref_load (ssa_4, ssa_2, ssa_0) (0) /* access=0 */\nvec1 32 ssa_9 = imov ssa_3.x", TEXEL, IMAGE),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
def test_an_early_form_means_what_it_does_today(name, tmp_path):
    then, now, declarations = FORMS[name]
    then, now = early(then, declarations), today(now, declarations)
    assert verdict_of(tmp_path, now, then) == "ok"
    assert verdict_of(tmp_path, then, now.replace("(%9, %0", "(%0, %0")) == "miscompile"


@pytest.mark.parametrize(
    ("body", "right", "wrong"),
    [
        ("vec4 32 ssa_9 = imov ssa_1", "(4, 15, 0) /* base=4", "(5, 15, 0) /* base=5"),
        ("vec4 32 ssa_9 = intrinsic load_uniform (ssa_0) (0, 16, 160) /* base=0 */ /* range=16 */ /* type=float32 */", "base=0", "base=16"),
        ("vec4 32 ssa_9 = intrinsic load_input (ssa_0) () (1, 0)", "(1, 0)", "(2, 0)"),
        ("vec2 32 ssa_2 = imov ssa_1.xy\nvec4 32 ssa_9 = tex ssa_2 (coord), 1 (texture) 1 (sampler)", "1 (texture)", "2 (texture)"),
        ("vec2 32 ssa_2 = imov ssa_1.xy\nvec4 32 ssa_9 = (float)tex ssa_2 (coord), 1 (texture), 1 (sampler), ", ".xy", ".yx"),
        ("vec2 32 ssa_2 = imov ssa_1.xy\nvec4 32 ssa_9 = tex ssa_2 (coord), sky (texture)sky (sampler)", ".xy", ".yx"),
        ("vec3 32 ssa_2 = intrinsic load_var () (light.tint) ()\nvec4 32 ssa_9 = imov ssa_2.xyzz", "xyzz", "xyzx"),
        ("vec1 32 ssa_2 = ilt ssa_1.x, ssa_1.y\nintrinsic discard_if (ssa_2) () ()\nvec4 32 ssa_9 = imov ssa_1", "ilt", "ige"),
    ],
    ids=["output", "uniform", "input", "tex", "typed tex", "sampler", "member", "discard"],
)  # fmt: skip
def test_an_early_fragment_shader_is_judged(body, right, wrong, tmp_path):
    sampler = "decl_var uniform INTERP_MODE_NONE sampler2D sky (2, 0)"
    both = OUTPUT + "\n" + OUTPUT.replace("4", "5").replace("ssa_9", "ssa_8")
    text = early(
        f"{body}\nvec4 32 ssa_8 = inot ssa_1", f"{COLOURS}\n{TABLE}\n{sampler}", "FRAGMENT", both
    )
    assert verdict_of(tmp_path, text, text.replace("imov", "mov")) == "ok"
    assert verdict_of(tmp_path, text, text.replace(right, wrong)) == "miscompile"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("vec1 32 ssa_9 = intrinsic load_var () (lost) ()", "add its decl_var line"),
        ("vec1 32 ssa_9 = intrinsic load_var () (light.a[1].b) ()", "the types along"),
        ("vec1 64 ssa_2 = load_const (0x00000000 /* 0.000000 */)", "half of this 64-bit"),
        ("vec1 32 ssa_9 = intrinsic load_kernel_input (ssa_0) () (8, 4)", "lack the comments"),
        ("vec1 32 ssa_9 = intrinsic vulkan_resource_index (ssa_0) () (0, 1) /* desc-set=0 */ /* binding=1 */", "a UBO or an SSBO"),
    ],
)  # fmt: skip
def test_what_an_early_dump_does_not_say_is_not_guessed(body, cause, tmp_path):
    result = judged(tmp_path, early(body, TABLE), early(body, TABLE))
    assert result.code == 3 and cause in result.out


def test_a_32_bit_comparison_is_invalid_beside_1_bit_booleans(tmp_path):
    right = early("vec1 1 ssa_2 = ult ssa_1.x, ssa_1.y\nvec1 32 ssa_9 = b2i32 ssa_2")
    assert (
        verdict_of(tmp_path, right, right.replace("b2i32 ssa_2", "ult ssa_0, ssa_0")) == "invalid"
    )
