import struct

import pytest

from nirfuzz.ir import ParseError, UnsupportedError, parse, print_shader
from support import DUMPS, execute, nirfuzz

IABS = DUMPS / "wrong/alg-iabs-ishr"
LOAD = "intrinsic load_ssbo (ssa_100, ssa_100) (access=0, align_mul=4, align_offset=0)"


def old(body, declarations="", out="ssa_2", mask="xyzw"):
    """`ssa_1` holds the four input words, and `out` is stored."""
    return (
        "shader: MESA_SHADER_COMPUTE\nworkgroup-size: 1, 1, 1\nshared-size: 16\n"
        f"decl_function main (0 params)\n\nimpl main {{\n{declarations}\n"
        "\tblock block_0:\n\t/* preds: */\n"
        "\tvec1 32 ssa_100 = load_const (0x00000000 = 0.000000)\n"
        "\tvec1 32 ssa_101 = load_const (0x00000001 /* 0.000000 */)\n"
        f"\tvec4 32 ssa_1 = {LOAD}\n{body}\n"
        f"\tintrinsic store_ssbo ({out}, ssa_101, ssa_100) (wrmask={mask} /*15*/, access=2, align_mul=4, align_offset=0)\n"
        "}\n"
    )


def floats(*values):
    return list(struct.unpack(f"{len(values)}I", struct.pack(f"{len(values)}f", *values)))


def test_a_defect_of_22_3_is_refuted_and_its_fix_proved():
    wrong = nirfuzz("prove", IABS / "before.nir", IABS / "after.nir", "--json").json
    assert wrong["verdict"] == "miscompile"
    assert wrong["input"]["words"]["ssbo0"]["0"] == 0x80000000
    for before in ("before.nir", "before-fixed.nir"):
        assert nirfuzz("prove", IABS / before, IABS / "after-fixed.nir").out.startswith("proved")


@pytest.mark.parametrize(
    ("line", "given", "expected"),
    [
        ("vec4 32 ssa_2 = iadd -ssa_1, abs(ssa_1.wzyx)", [1, 2, 3, -9], [8, 1, -1, 10]),
        ("vec4 32 div ssa_2 = imul -abs(ssa_1), ssa_101.xxxx", [1, -2, 3, 0], [-1, -2, -3, 0]),
        (
            "vec4 32 ssa_2 = fadd!.sat -ssa_1, abs(ssa_1.yyyy)",
            floats(0.25, -0.5, 3, -4),
            floats(0.25, 1, 0, 1),
        ),
        ("vec4 32 ssa_2 = fmov -ssa_1", floats(1, -2, 3, 4), floats(-1, 2, -3, -4)),
        ("vec4  1 ssa_3 = i2b1 ssa_1\nvec4 32 ssa_2 = b2i32 ssa_3", [0, 5, -1, 0], [0, 1, 1, 0]),
        ("vec4 32 ssa_2 = f2b32 ssa_1", floats(0.0, -0.0, 2, -1), [0, 0, -1, -1]),
        ("vec4 32 ssa_2 = mov ssa_1 /*(0x1)*/.yyxx /* note */", [1, 2, 0, 0], [2, 2, 1, 1]),
    ],
)
def test_modifiers_and_former_opcodes(line, given, expected):
    assert execute(parse(old(line)), given) == [word % 2**32 for word in expected]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r0.yw = iadd r0.xz, ssa_101.xx", [10, 11, 30, 31]),
        ("r0.z = imul r0.y, ssa_1.x", [10, 20, 200, 40]),
        ("r0 = mov r0.wzyx", [40, 30, 20, 10]),
        ("r0.yz = vec4 ssa_1.w, ssa_1.z, ssa_1.y, ssa_1.x", [10, 30, 20, 40]),
        ("r1[2] = mov ssa_1.y\nr2 = mov ssa_101\nr0.x = mov r1[1 + r2]", [20, 20, 30, 40]),
        ("r1[1 + ssa_101] = mov ssa_1.w\nr0.x = mov r1[2]", [40, 20, 30, 40]),
        ("r2 = ilt32 r0.x, r0.y\nif r2 /* flatten */ {\nr0.w = mov r0.x\n}", [10, 20, 30, 10]),
    ],
)
def test_registers(body, expected):
    registers = "decl_reg vec4 32 r0\ndecl_reg vec1 32 r1[4]\ndecl_reg vec1 32 r2"
    assert (
        execute(parse(old(f"r0 = {LOAD}\n{body}", registers, "r0")), [10, 20, 30, 40]) == expected
    )


@pytest.mark.parametrize(
    ("name", "operands", "left"),
    [
        ("add", "", 13),
        ("umin", "", 6),
        ("xor", "", 1),
        ("exchange", "", 7),
        ("comp_swap", "ssa_3, ", 7),
    ],
)
def test_atomics(name, operands, left):
    body = f"""
        vec1 32 ssa_3 = mov ssa_1.x
        vec1 32 ssa_4 = mov ssa_1.y
        vec1 32 ssa_5 = intrinsic ssbo_atomic_{name} (ssa_100, ssa_100, {operands}ssa_4) (access=0)
        vec1 32 ssa_6 = {LOAD}
        vec2 32 ssa_2 = vec2 ssa_5, ssa_6
    """
    assert execute(parse(old(body, mask="xy")), [6, 7])[:2] == [6, left]


@pytest.mark.parametrize(
    ("then", "today"),
    [
        ("intrinsic control_barrier () ()", "execution_scope=WORKGROUP, memory_scope=NONE"),
        ("intrinsic memory_barrier_buffer () ()", "mem_semantics=ACQ|REL, mem_modes=ssbo|global"),
        (
            "intrinsic scoped_barrier () (execution_scope=SUBGROUP /*2*/, memory_scope=NONE /*0*/, mem_semantics=NONE /*0*/, mem_modes= /*0*/)",
            "@barrier (execution_scope=SUBGROUP",
        ),
        ("@scoped_barrier () (execution_scope=WORKGROUP)", "@barrier (execution_scope=WORKGROUP"),
        (
            f"vec1 32 ssa_3 = {LOAD.replace('access=0', 'access=81')}",
            "coherent|readonly|reorderable",
        ),
        (
            "vec1 32 ssa_3 = intrinsic load_shared (ssa_100) (8, 4, 0) /* base=8 */ /* align_mul=4 */",
            "(base=8, access=none, align_mul=4",
        ),
        ("vec2 32 ssa_3 = fddx_fine ssa_1.zw", "@ddx_fine"),
        (
            "vec4 32 ssa_3 = (float32)txf ssa_101 (coord), ssa_100 (lod), 3 (texture), 0 (sampler)",
            "3 (texture)",
        ),
    ],
)
def test_how_it_is_spelt_today(then, today):
    assert today in print_shader(parse(old(then, out="ssa_1")))


def test_names_that_look_like_operands_are_kept():
    variables = "decl_reg vec1 32 r0\n" + "".join(
        f"decl_var  INTERP_MODE_NONE uint {name}\n" for name in ("r0", "ssa_1", "@0", "r0@1")
    )
    body = "\n".join(
        f"vec1 32 ssa_{n} = deref_var &{name} (function_temp uint) "
        for n, name in enumerate(("r0", "ssa_1", "@0", "r0@1"), 2)
    )
    names = [var.name for var in parse(old(body, variables, "ssa_1")).all_variables()]
    assert names == ["r0", "ssa_1", "#0", "r0#1"]


def test_the_releases_between_differ_only_in_a_few_lines():
    today = (DUMPS / "right/peeled-if/before.nir").read_text()
    between = today.replace("main ()", "main (0 params)").replace(
        "workgroup_size", "workgroup-size"
    )
    assert between != today
    assert print_shader(parse(between)) == print_shader(parse(today))


def test_a_real_dump_with_calls_barriers_and_atomics():
    result = nirfuzz("run", DUMPS / "old/calls-and-atomics.nir", "--input", "ssbo0=5,1,0")
    assert "ssbo0+0 0x00000005 0x0000000b 0x00000009" in result.out


def test_a_real_dump_with_registers_and_modifiers():
    words = [*floats(-0.5, 9, 9, 2, 1, 0.25, 1, 0.75), 1, 3]
    given = f"ssbo3={','.join(map(str, words))}"
    result = nirfuzz("run", DUMPS / "old/registers.nir", "--input", given)
    for offset, word in zip((48, 52, 56, 60), floats(-0.5, 0.5, 0.25, 0.5), strict=True):
        assert f"ssbo3+{offset} 0x{word:08x}" in result.out


@pytest.mark.parametrize(
    ("line", "culprit", "message"),
    [
        ("\tvec4 32 ssa_2 = iaddd ssa_1, ssa_1", "iaddd", "did you mean 'iadd'"),
        ("\tvec4 32 ssa_2 = iadd -ssa_1, r7", "r7", "expected a value"),
        ("\tvec4 32 ssa_2 = iadd ssa_1, ssa_77", "ssa_77", "never defined"),
        ("\tvec4 16 ssa_2 = iadd ssa_1, ssa_1", "vec4", "gives 32 bits, not 16"),
        ("\tvec1 32 ssa_2 = deref_var &lost (ssbo|ubo uint) ", "&lost", "unknown variable"),
        (
            "\tvec1 32 ssa_2 = intrinsic load_ssbo (ssa_100, ssa_100) (access=0 /*0*/, align_mul=x)",
            "x)",
            "a value for",
        ),
    ],
)
def test_an_error_points_into_the_old_text(line, culprit, message):
    text = old(line)
    with pytest.raises(ParseError, match=message) as caught:
        parse(text)
    assert text.splitlines()[caught.value.line - 1] == line
    assert line[caught.value.column - 1 :].startswith(culprit)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("vec4 32 ssa_2 = sad_u8x4 ssa_1, ssa_1, ssa_1", "sad_u8x4"),
        (f"vec4 32 ssa_2 = {LOAD.replace('access=0', 'access=256')}", "access flags 256"),
        ("vec4 32 ssa_2 = intrinsic shader_clock () ()", "shader_clock"),
    ],
)
def test_what_has_no_meaning_today_is_named(line, name):
    with pytest.raises(UnsupportedError, match=f"<text>:13:.*{name}"):
        parse(old(line))
