"""Bare code, code without its variables, and `use`."""

import re

import pytest

from nirfuzz.ir import parse, print_shader
from pasting import dressed, judged, verdict_of
from support import DUMPS, assert_refused, nirfuzz, shader_text

STORE = "@store_ssbo ({}, %2, %30) (wrmask={}, access=none, align_mul=4, align_offset=0)\n"
TIMES_16 = "32 %41 = load_const (0x10 = 16)\n32 %42 = imul %17, %41 (0x10)\n"
SHIFTED = "32 %50 = load_const (0x4)\n32 %51 = ishl %17, %50 (0x4)\n"
TWO = "32 %5 = isub %1, %2\n32 %6 = iand %1, %2\n"
CHOICE = "if %1 {\nblock b4:\n32 %5 = iadd %2, %3\n} else {\nblock b5:\n}\nblock b6:\n"

# Each has a source, a right result, and one edit that makes the result wrong.
SNIPPETS = {
    "stored": (TIMES_16 + STORE.format("%42", "x"), SHIFTED + STORE.format("%51", "x"), "ishl", "ushr"),
    "renamed result": (TIMES_16, SHIFTED, "(0x4)\n32", "(0x3)\n32"),
    "constants defined elsewhere": ("32 %4 = imul %1, %2 (0x8)", "32 %4 = ishl %1, %9 (0x3)", "0x3", "0x2"),
    "floats defined elsewhere": ("32 %4 = fmul %1, %2 (2.000000)", "32 %4 = fadd %1, %1", "fadd", "fmax"),
    "a large float": ("32 %4 = fmin %1, %2 (1.677722e+07)", "32 %3 = load_const (0x4b800000)\n32 %4 = fmin %1, %3", "fmin", "fmax"),
    "folded": ("32 %4 = ixor %1, %1", "32 %7 = load_const (0x0)", "0x0", "0x1"),
    "litter": ("32 %3 = iadd %1, %2\n32 %4 = isub %3, %2", "32 %3 = iadd %1, %2\n32 %5 = mov %1", "mov %1", "mov %2"),
    "an operand is the result": ("32 %3 = ushr %1, %8 (0x18)\n32 %4 = iand %3, %9 (0xff)", "32 %3 = ushr %1, %8 (0x18)", "0x18", "0x10"),
    "two, reordered": (TWO, "32 %6 = iand %2, %1\n32 %5 = isub %1, %2", "isub %1, %2", "isub %2, %1"),
    "two, renumbered": (TWO, "32 %4 = isub %1, %2\n32 %5 = iand %2, %1", "iand", "ior"),
    "vectors": ("32x2 %4 = iadd %1.zx, %2", "32x2 %4 = iadd %2, %1.zx", "zx", "zy"),
    "booleans": ("1 %3 = inot %1\n16 %4 = bcsel %3, %5, %6", "16 %4 = bcsel %1, %6, %5", "%6, %5", "%5, %6"),
    "sized by a peer": ("64 %3 = iadd %1, %2\n1 %4 = ieq %3, %5", "64 %3 = iadd %2, %1\n1 %4 = ieq %5, %3", "ieq", "uge"),
    "control flow": (CHOICE + "32 %6 = phi b4: %5, b5: %2", "32 %5 = iadd %2, %3\n32 %6 = bcsel %1, %5, %2", "%5, %2", "%2, %5"),
    "pointers": ("32 %3 = @load_deref (%1) (access=none)\n32 %4 = iadd %3, %3\n@store_deref (%2, %4) (wrmask=x, access=none)", "32 %3 = @load_deref (%1) (access=none)\n32 %4 = ishl %3, %9 (0x1)\n@store_deref (%2, %4) (wrmask=x, access=none)", "0x1", "0x2"),
    "a local": ("32 %1 = deref_var &t (function_temp int)\n32 %2 = @load_deref (%1)\n32 %3 = iadd %2, %2", "32 %1 = deref_var &t (function_temp int)\n32 %2 = @load_deref (%1)\n32 %3 = imul %2, %7 (0x2)", "0x2", "0x3"),
    "a declared local": ("decl_var  INTERP_MODE_NONE none int t\n32 %1 = deref_var &t (function_temp int)\n32 %2 = @load_deref (%1)\n32 %3 = ineg %2", "32 %1 = deref_var &t (function_temp int)\n32 %2 = @load_deref (%1)\n32 %3 = imul %2, %7 (0xffffffff)", "ffffffff", "ffff"),
    "no indices": ("32 %3 = @load_ubo (%1 (0x0), %2 (0x4)) (access=none, align_mul=4, align_offset=0, range_base=0, range=-1)", "32 %3 = @load_ubo (%1 (0x0), %2 (0x4))", "0x4", "0x8"),
    "a function's tail": ("32 %3 = ineg %1\n// succs: b9\nblock b9:\n}", "32 %3 = isub %8 (0x0), %1\nblock b9:\n}", "0x0", "0x1"),
    "old": ("vec1 32 ssa_5 = iadd ssa_1.y, -ssa_2.z", "vec1 32 ssa_9 = isub ssa_1.y, ssa_2.z", "ssa_2.z", "ssa_2.x"),
    "old booleans": ("vec1 32 ssa_3 = inot ssa_1\nvec1 32 ssa_4 = bcsel ssa_3, ssa_5, ssa_6", "vec1 32 ssa_4 = bcsel ssa_1, ssa_6, ssa_5", "ssa_6, ssa_5", "ssa_5, ssa_6"),
    "an output": ("32x2 %4 = vec2 %1, %1\n@store_output (%4, %0 (0x0)) (base=0, wrmask=xy, component=0, src_type=float32, io location=VARYING_SLOT_VAR0 slots=1)", "32x2 %4 = mov %1.xx\n@store_output (%4, %0 (0x0)) (base=0, wrmask=xy, component=0, src_type=float32, io location=VARYING_SLOT_VAR0 slots=1)", "%1.xx", "%1.xy"),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", SNIPPETS)
def test_a_right_snippet_passes_and_a_wrong_one_fails(name, tmp_path):
    before, after, right, wrong = SNIPPETS[name]
    assert verdict_of(tmp_path, before, after) == "ok"
    assert verdict_of(tmp_path, before, after.replace(right, wrong)) == "miscompile"


def test_the_result_says_what_was_assumed(tmp_path):
    result = judged(
        tmp_path, "1 %3 = ult %1, %2", "1 %4 = uge %1, %2\n1 %5 = inot %4", command="prove"
    )
    assert result.out.startswith("proved")
    for note in ("does not define %1, %2", "32 bits for %1", "compared: %3 with %5"):
        assert note in result.out
    dead = "32 %3 = iadd %1, %1\n" + STORE.format("%1", "x")
    result = judged(tmp_path, dead, STORE.format("%1", "x"), command="prove")
    assert result.out.startswith("unknown") and "not checked: %3" in result.out


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: f"I get this, where %17 is an index:\n\n```\n{text.rstrip()}```\nWhy?",
        lambda text: f"A wrote:\n{dressed(text, '> {}')}\n\nThat is wrong.\n",
        lambda text: (
            f"nir: fold it\n\nBefore:\n\n    ...\n{dressed(text, '    {}')}\n    ...\n\nFixes: 12ab"
        ),
        lambda text: f"```glsl\nif (a) {{\n  b = c;\n}}\n```\n```nir\n{text}```",
    ],
    ids=["issue", "mail", "commit", "beside GLSL"],
)
def test_what_surrounds_a_snippet_changes_nothing(dress):
    clean = SNIPPETS["stored"][0]
    assert print_shader(parse(dress(clean))) == print_shader(parse(clean))


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ("32 %42 = imul %18, %9 (0x10)", "numbered afresh"),
        ("32 %42 = imul %41, %17", "copy that line"),
        ("32 %17 = load_const (0x1)\n32 %42 = mov %17", "start both snippets at the same place"),
        (SHIFTED + "} else {\n32 %60 = mov %17\n}", "starts inside an if"),
        (SHIFTED + "if %3 {\n32 %60 = mov %17", "ends inside an if"),
        (SHIFTED.replace("\n", "\n...\n", 1), "left out"),
        (SHIFTED + "%52 = mov %51", "needs its size"),
        (SHIFTED + "32 %52 = iadd %51,", "expected a value"),
        (SHIFTED + "32", "expected an instruction"),
        ("-32 %42 = imul %17, %17\n+32 %42 = ishl %17, %17", "this is a diff"),
        (f"```\n{TIMES_16}```\nbecomes\n```\n{SHIFTED}```", "a second snippet"),
        (shader_text("out 0 #1"), "two snippets or two shaders"),
    ],
)
def test_an_unclear_snippet_is_refused_with_the_cause(after, cause, tmp_path):
    assert_refused(judged(tmp_path, TIMES_16, after), cause)


def test_results_that_may_pair_up_otherwise_are_no_defect(tmp_path):
    swapped = "32 %6 = iand %1, %2\n32 %8 = mov %6\n32 %7 = ineg %2\n32 %9 = iadd %1, %7\n"
    result = judged(tmp_path, TWO, swapped)
    assert result.code == 3 and "'@use (%1)' for each result" in result.out
    assert (
        verdict_of(tmp_path, TWO + "@use (%5)\n@use (%6)", swapped + "@use (%9)\n@use (%8)") == "ok"
    )


def test_mesa_takes_a_snippet(new_mesa, tmp_path):
    (path := tmp_path / "snippet").write_text(TIMES_16)
    result = nirfuzz("prove", path, "--target", new_mesa.name, "--pass", "opt_algebraic")
    assert result.code == 0 and "opt_algebraic: proved" in result.out


def without_variables(text):
    return re.sub(r".*decl_var .*\n", "", text)


COPY = """shader: MESA_SHADER_{stage}
decl_var {source} INTERP_MODE_NONE none uvec2 a ({places[0]}, 0, 0)
decl_var {goal} INTERP_MODE_NONE restrict uvec2 b ({places[1]}, 0, 1)
impl main {{
    decl_var  INTERP_MODE_NONE none uvec2 t
    32 %0 = deref_var &a ({source} uvec2)
    32 %1 = deref_var &t (function_temp uvec2)
    @copy_deref (%1, %0) (dst_access=0, src_access=0)
    32x2 %2 = @load_deref (%1) (access=none)
    32x2 %3 = iadd %2, %2.yy
    32 %4 = deref_var &b ({goal} uvec2)
    @store_deref (%4, %3) (wrmask=xy, access=none)
}}
"""


@pytest.mark.parametrize("cut", ["before", "after", "both"])
@pytest.mark.parametrize(
    "text",
    [
        COPY.format(stage="COMPUTE", source="ubo", goal="ssbo", places=["~0", "~0"]),
        COPY.format(stage="VERTEX", source="shader_in", goal="shader_out", places=["VERT_ATTRIB_GENERIC0.xy", "VARYING_SLOT_VAR0.xy"]),
    ],
    ids=["buffers", "stage"],
)  # fmt: skip
def test_variables_need_no_declaration(text, cut, tmp_path):
    before = text if cut == "after" else without_variables(text)
    after = text if cut == "before" else without_variables(text)
    right = judged(tmp_path, before, after.replace("%2, %2.yy", "%2.yy, %2"))
    assert right.code == 0 and "'a', 't', 'b'" in right.out
    assert verdict_of(tmp_path, before, after.replace("%2.yy", "%2.xx")) == "miscompile"


@pytest.mark.parametrize("folder", sorted(DUMPS.glob("right/*")), ids=lambda folder: folder.name)
def test_a_right_pair_without_its_variables_is_no_defect(folder, tmp_path):
    texts = (without_variables((folder / f"{n}.nir").read_text()) for n in ("before", "after"))
    assert judged(tmp_path, *texts).code in (0, 2, 3)


def test_a_constant_without_its_values_is_not_guessed(tmp_path):
    text = without_variables(
        COPY.format(stage="COMPUTE", source="constant", goal="ssbo", places="00")
    )
    result = judged(tmp_path, text, text)
    assert result.code == 3 and "the values of the constant 'a'" in result.out


LOOP = """32 %1 = in 0
32 %2 = iand %1, #7
loop {
block b1:
32 %3 = phi b0: #0, b4: %5
1 %4 = uge %3, %2
if %4 {
break
}
block b4:
@use (%3)
32 %5 = iadd %3, #1
}"""
BY_LANE = "32 %1 = @load_local_invocation_index\n1 %2 = ult %1, #3\n@use (%2)\n64 %3 = u2u64 %1\n@use (%3)"


@pytest.mark.parametrize(
    ("body", "header", "right", "wrong"),
    [
        (LOOP, "", "@use (%3)", "@use (%2)"),
        (LOOP, "", "@use (%3)", ""),
        (LOOP, "", "@use (%3)", "@use (%3)\n@use (%3)"),
        (BY_LANE, "workgroup_size: 8, 1, 1", "#3", "#4"),
        (BY_LANE, "workgroup_size: 8, 1, 1", "u2u64 %1", "u2u64 #0"),
        (
            "32 %1 = in 0\n32x2 %2 = vec2 %1, #1\n@use (%2)",
            "shader: MESA_SHADER_FRAGMENT",
            "#1",
            "#2",
        ),
    ],
    ids=["value", "dropped", "doubled", "boolean", "64 bits", "fragment"],
)
def test_use_observes_its_operand(body, header, right, wrong, tmp_path):
    before = shader_text(body, header)
    assert verdict_of(tmp_path, before, shader_text(f"32 %99 = mov #9\n{body}", header)) == "ok"
    after = shader_text(body.replace(right, wrong), header)
    assert verdict_of(tmp_path, before, after) == "miscompile"
