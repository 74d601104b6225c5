"""Vertex and fragment shaders in dumps, and operations that are only functions."""

import subprocess
import sys

import pytest

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.mesa.tree import MesaTree
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import UnsupportedError, parse, print_shader
from nirfuzz.ir.foreign import FUNCTIONS, is_function
from nirfuzz.ir.intrinsics import INTRINSICS
from nirfuzz.ir.stage_intrinsics import DERIVATIVES
from stage_text import GEOMETRY
from support import execute, shader, shader_text

VERTEX, FRAGMENT = "shader: MESA_SHADER_VERTEX", "shader: MESA_SHADER_FRAGMENT"
VARIABLES = f"""{FRAGMENT}
decl_var shader_in INTERP_MODE_FLAT none uint a (VARYING_SLOT_VAR0.x, 0, 0)
decl_var shader_in INTERP_MODE_FLAT none uint b (VARYING_SLOT_VAR0.y, 0, 0)
decl_var shader_out INTERP_MODE_NONE none uint colour (FRAG_RESULT_DATA0.x, 0, 0)
decl_var system INTERP_MODE_NONE none int id (SYSTEM_VALUE_SAMPLE_ID)
decl_var uniform INTERP_MODE_NONE none sampler2D near (~0, 0, 0)
decl_var uniform INTERP_MODE_NONE none sampler2D far (~0, 0, 1)
"""
READS = """
    32 %1 = deref_var &a (shader_in uint)
    32 %2 = @load_deref (%1) (access=none)
    32 %3 = deref_var &b (shader_in uint)
    32 %4 = @load_deref (%3) (access=none)
    32 %5 = deref_var &colour (shader_out uint)
    1 %6 = ult %2, %4
"""


def load(name, slot, component=0, offset="#0", shape="32"):
    return f"{shape} {name} = @load_input ({offset}) (base=0, component={component}, dest_type=uint32, io location=VERT_ATTRIB_GENERIC{slot} slots=2)\n"


def store(value, slot=0, component=0, mask="x", offset="#0"):
    return f"@store_output ({value}, {offset}) (base=0, wrmask={mask}, component={component}, src_type=uint32, io location=VARYING_SLOT_VAR{slot} slots=2, xfb(), xfb2())\n"


def colour(value):
    return f"@store_deref (%5, {value}) (wrmask=x, access=none)\n"


def sample(name="near", op="tex", more=""):
    return f"""32 %7 = deref_var &{name} (uniform sampler2D)
        32x2 %8 = vec2 %2, %4
        32x4 %9 = (float32){op} %7 (texture_deref), %7 (sampler_deref), %8 (coord){more}, 2D
        32 %10 = mov %9.y
    """ + colour("%10")


SUM = load("%1", 0) + load("%2", 1) + "32 %3 = iadd %1, %2\n"
ATOMIC = "32 %7 = @ssbo_atomic (#0, #0, #1) (atomic_op=iadd)\n"
SYSTEM_VARIABLE = "32 %7 = deref_var &id (system int)\n32 %8 = @load_deref (%7) (access=none)\n"
TEXEL = "32 %1 = (float32)txf #0 (coord), 0 (texture), 1D\n1 %3 = ilt %1, #0\n"
SAMPLE_ID = "32 %8 = @load_sample_id\n"

RIGHT = {
    "commuted": (VERTEX, SUM + store("%3"), SUM.replace("%1, %2", "%2, %1") + store("%3")),
    "an offset becomes a location": (VERTEX, load("%1", 0, offset="#1") + store("%1", offset="#1"), load("%1", 1) + store("%1", 1)),
    "scalarised": (VERTEX, load("%1", 0, shape="32x2") + store("%1", 0, 1, "xy"), load("%1", 0) + load("%2", 0, 1) + store("%1", 0, 1) + store("%2", 0, 2)),
    "an undefined output gets a value": (VERTEX, SUM + store("%3"), SUM + store("%3") + store("%1", 0, 1)),
    "an offset becomes a base": (VERTEX, "32 %1 = @load_uniform (#3) (base=1, range=8, dest_type=uint32)\n" + store("%1"), "32 %1 = @load_uniform (#0) (base=4, range=1, dest_type=uint32)\n" + store("%1")),
    "a condition joins its discard": (VARIABLES, READS + "if %6 {\n@terminate\n}\n" + colour("%2"), READS + "@terminate_if (%6)\n" + colour("%2")),
    "a discard rises above an output": (VARIABLES, READS + colour("%2") + "@terminate_if (%6)", READS + "@terminate_if (%6)\n" + colour("%2")),
    "a demoted fragment writes nothing": (VARIABLES, READS + "@demote_if (%6)\n" + ATOMIC + colour("%7"), READS + "@terminate_if (%6)\n" + ATOMIC + colour("%7")),
    "a system variable is lowered": (VARIABLES, READS + SYSTEM_VARIABLE + colour("%8"), READS + SAMPLE_ID + colour("%8")),
    "a helper is asked for": (VARIABLES, READS + "1 %7 = @is_helper_invocation\n@demote_if (%7)\n" + colour("%2"), READS + colour("%2")),
}  # fmt: skip
WRONG = {
    "another input": (VERTEX, SUM + store("%3"), SUM.replace("%1, %2", "%1, %1") + store("%3")),
    "another component": (VERTEX, load("%1", 0) + store("%1"), load("%1", 0, 1) + store("%1")),
    "another output": (VERTEX, SUM + store("%3") + store("%1", 1), SUM + store("%3", 1) + store("%1")),
    "a lost output": (VERTEX, SUM + store("%3") + store("%1", 1), SUM + store("%3")),
    "a lost index": (VERTEX, SUM + store("%1", offset="%2"), SUM + store("%1")),
    **{
        f"input {n} in place of the first": (VERTEX, load("%1", 0) + load("%2", n // 4, n % 4) + store("%1") + store("%2", 1), load("%1", 0) + store("%1") + store("%1", 1))
        for n in range(1, 32, 3)
    },
    "a branch on a texel": ("", TEXEL + "if %3 {\nout 0 #1\n}", TEXEL + "if %3 {\nout 0 #2\n}"),
    "the other way of that branch": ("", TEXEL + "if %3 {\n} else {\nout 0 #1\n}", TEXEL),
    "a store within a texture's size": ("", "32x2 %1 = (int32)txs #0 (lod), 0 (texture), 2D\n1 %2 = ilt #20, %1.x\nif %2 {\nout 0 #1\n}", ""),
    "another variable": (VARIABLES, READS + colour("%2"), READS + colour("%4")),
    "a lost discard": (VARIABLES, READS + "@terminate_if (%6)\n" + colour("%2"), READS + colour("%2")),
    "a new discard": (VARIABLES, READS + colour("%2"), READS + colour("%2") + "@demote_if (%6)"),
    "a discard rises above a write": (VARIABLES, READS + ATOMIC + "@demote_if (%6)", READS + "@demote_if (%6)\n" + ATOMIC),
    "another coordinate": (VARIABLES, READS + sample(), READS + sample().replace("%2, %4", "%4, %2")),
    "another texture": (VARIABLES, READS + sample(), READS + sample("far")),
    "a system value is off by one": (VARIABLES, READS + SAMPLE_ID + colour("%8"), READS + SAMPLE_ID + "32 %9 = iadd %8, #1\n" + colour("%9")),
}  # fmt: skip


def judged(header, before, after):
    oracle = Oracle.fitted(shader(before, header), 0, 256)
    return oracle, oracle.judge(shader(after, header), Policy.BY_FLAGS)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_transformation_is_ok_and_proved(name, prover):
    header, _, after = RIGHT[name]
    oracle, outcome = judged(*RIGHT[name])
    assert outcome.verdict is Verdict.OK
    assert prover.prove(oracle, shader(after, header), Policy.BY_FLAGS).verdict is Verdict.PROVED


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_transformation_is_a_miscompile(name):
    assert judged(*WRONG[name])[1].verdict is Verdict.MISCOMPILE


def test_z3_finds_the_one_input_that_discards(prover):
    before = READS + "1 %7 = ieq %2, %4\n32 %8 = imul %2, #0x9e3779b1\n1 %9 = ieq %8, #0x1234567\n"
    oracle, outcome = judged(VARIABLES, before + "@terminate_if (%9)", before)
    proof = prover.prove(oracle, shader(before, VARIABLES), Policy.BY_FLAGS)
    assert (outcome.verdict, proof.verdict) == (Verdict.OK, Verdict.MISCOMPILE)
    assert proof.witness.difference.location == "system:discarded+0"
    assert proof.witness.input.words["shader_in:a"][0] * 0x9E3779B1 % 2**32 == 0x1234567


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        (SAMPLE_ID + colour("%8"), colour("#0"), "load_sample_id"),
        (
            "32 %7 = @ldc_nv (#0, #0)\n32 %8 = @ldc_nv (#0, #4)\n32 %9 = isub %7, %8\n"
            + colour("%9"),
            "32x2 %7 = @ldc_nv (#0, #0)\n32 %9 = isub %7.x, %7.y\n" + colour("%9"),
            "ldc_nv",
        ),
    ],
)
def test_what_a_pass_may_know_of_a_function_is_only_suspect(before, after, named):
    outcome = judged(VARIABLES, READS + before, READS + after)[1]
    assert outcome.verdict is Verdict.SUSPECT and named in outcome.message


def test_a_lowered_texture_op_of_a_compute_shader_is_only_suspect():
    fetch = "32 %1 = in 0\n32 %2 = (float32){} %1 (coord){}, 0 (texture), 0 (sampler), 1D\nout 0 %2"
    outcome = judged("", fetch.format("tex", ""), fetch.format("txl", ", #0 (lod)"))[1]
    assert outcome.verdict is Verdict.SUSPECT and "txl" in outcome.message


@pytest.mark.parametrize(
    ("header", "before", "after", "named"),
    [
        (VERTEX, "@emit_vertex (stream_id=0)", "", "emit_vertex"),
        (FRAGMENT, "32 %1 = @read_first_invocation (#1)", "", "read_first_invocation"),
        (VERTEX, "32 %1 = @load_output (#0) (base=0)", "", "load_output"),
        (VERTEX, "@terminate", "", "discard"),
        (VERTEX, "32x4 %1 = @load_tess_level_outer", "", "tess_level_outer"),
        ("shader: MESA_SHADER_MESH", "", "", "mesh"),
    ],
)  # fmt: skip
def test_the_rest_is_unsupported_by_name(header, before, after, named):
    with pytest.raises(UnsupportedError, match=named):
        judged(header, before, after)


def test_an_output_that_mesa_does_not_declare_is_taken_from_its_deref():
    second = "32 %7 = deref_var &second (shader_out uint)\n@store_deref (%7, {}) (wrmask=x)"
    before, after = (READS + second.format(value) for value in ("%2", "%4"))
    assert judged(VARIABLES, before, after)[1].witness.difference.location == "shader_out:second+0"


@pytest.mark.parametrize(
    ("header", "size"),
    [
        ("subgroup_size: 0", 32),
        ("subgroup_size: 8", 8),
        ("min_subgroup_size: 8\nmax_subgroup_size: 16", 16),
        ("api_subgroup_size: 64\nmin_subgroup_size: 64\nmax_subgroup_size: 64", 64),
    ],
)
def test_a_subgroup_has_a_size_that_the_header_allows(header, size):
    body = """1 %1 = load_const (true)
        32x4 %2 = @ballot (%1)
        32 %3 = @ballot_bit_count_reduce (%2)
        32 %4 = @ballot_find_msb (%2)
        32 %5 = @load_subgroup_id
        32 %6 = @load_subgroup_invocation
        32 %7 = @load_local_invocation_index
        1 %8 = ieq %7, #69
        if %8 {
        out 0 %3
        out 1 %4
        out 2 %5
        out 3 %6
        }"""
    source = parse(print_shader(shader(body, f"workgroup_size: 100, 1, 1\n{header}")))
    present = min(size, 100 - 69 // size * size)
    assert execute(source) == [present, present - 1, 69 // size, 69 % size]


@pytest.mark.parametrize("name", RIGHT)
def test_they_round_trip(name):
    header, before, _ = RIGHT[name]
    text = print_shader(parse(shader_text(before, header)))
    assert print_shader(parse(text)) == text


def test_mesa_agrees_on_what_is_a_function(mesa):
    listing = "import nir_intrinsics as n\nfor i in n.INTR_OPCODES.values(): print(i.name, i.num_srcs, *i.flags)"
    folder = MesaTree(mesa.origin.source).algebraic_rules.parent
    rows = subprocess.check_output([sys.executable, "-B", "-c", listing], cwd=folder, text=True)  # fmt: skip
    taken = 0
    for name, sources, *flags in map(str.split, rows.splitlines()):
        if name in DERIVATIVES or (name not in INTRINSICS and is_function(name, int(sources))):
            taken += 1
            assert "NIR_INTRINSIC_CAN_ELIMINATE" in flags, name
            assert name not in FUNCTIONS or "NIR_INTRINSIC_CAN_REORDER" in flags, name
    assert taken > 250


@pytest.mark.parametrize(
    ("between", "verdict"), [("", Verdict.MISCOMPILE), ("@emit_vertex (stream_id=0)", Verdict.OK)]
)
def test_an_output_that_is_read_back_after_an_emission_is_undefined(between, verdict):
    output = "decl_var shader_out INTERP_MODE_FLAT none uint v (VARYING_SLOT_VAR0.x, 0, 0)"
    body = f"""32 %1 = deref_var &v (shader_out uint)
    @store_deref (%1, #7) (wrmask=x, access=none)
    {between}
    32 %2 = @load_deref (%1) (access=none)
    @store_deref (%1, {{}}) (wrmask=x, access=none)
    @emit_vertex (stream_id=0)
    """
    outcome = judged(f"{GEOMETRY}\n{output}", body.format("%2"), body.format("#9"))[1]
    assert outcome.verdict is verdict


def test_a_lowered_load_gets_an_output_of_a_stream_that_nothing_emits_to():
    stored = store("#7").replace("slots=2", "slots=1 gs_streams(x=1 y=0 z=0 w=0)")
    loaded = "32 %1 = @load_output (#0) (base=0, component=0, dest_type=uint32, io location=VARYING_SLOT_VAR0 slots=1)\n"
    body = stored + loaded + store("{}", 2) + "@emit_vertex (stream_id=0)"
    header = f"{GEOMETRY}\nio_lowered: true"
    assert judged(header, body.format("#7"), body.format("%1"))[1].verdict is Verdict.OK
