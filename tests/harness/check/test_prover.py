"""The prover, on pairs that random inputs cannot tell apart, and on what it must not claim."""

import subprocess
import tempfile
import time
from collections import Counter

import pytest

from mutants import mutant_pair
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.proofs.claim import Claim
from nirfuzz.interp.policy import Policy
from nirfuzz.interp.symbolic.graph import GaveUpError
from nirfuzz.interp.symbolic.solvers import Z3Process, executable, solver_for_bits
from nirfuzz.ir import UnsupportedError
from support import DUMPS, GOTOS, SCALE, assert_refused, nirfuzz, shader, shader_text

RARE = "32 %101 = imul %1, #0x9e3779b1\n1 %102 = ieq %101, #0x12345677\n"
"""%102 holds for one value of %1, which is no constant of the shader."""
RARE_VALUE = 0x12345677 * pow(0x9E3779B1, -1, 2**32) % 2**32
IMAGE = "image_dim=1D, format=r32_uint"
SYNC = "@barrier (execution_scope=WORKGROUP, memory_scope=WORKGROUP, mem_semantics=ACQ|REL, mem_modes=shared)"
COUNTER = """
    32 %1 = in 0
    32 %2 = {limit}
    loop {{
        block b1:
        32 %3 = phi b0: #0, b4: %6
        1 %4 = uge %3, %2
        if %4 {{
            block b2:
            break
        }} else {{
            block b3:
        }}
        block b4:
        32 %6 = iadd %3, #1
    }}
    block b5:
    {rest}
"""


@pytest.fixture
def prove(tmp_path):
    def run(before, after, *options, header="", functions=""):
        paths = [tmp_path / "before.nir", tmp_path / "after.nir"]
        for path, body in zip(paths, (before, after), strict=True):
            path.write_text(shader_text(body, header, functions))
        result = nirfuzz("prove", *paths, "--timeout", 60, "--inputs", 16, *options, "--json")
        assert result.out, result.err
        return result.json

    return run


def pair(name):
    return DUMPS / name / "before.nir", DUMPS / name / "after.nir"


def test_one_value_in_four_billion():
    assert nirfuzz("check", *pair("wrong/uub-imul-wrap")).code == 0
    result = nirfuzz("prove", *pair("wrong/uub-imul-wrap"), "--json")
    assert (result.code, result.json["verdict"]) == (1, "miscompile")
    assert result.json["input"]["words"] == {"ssbo0": {"0": 0x49249249}}


@pytest.mark.slow
@pytest.mark.parametrize(
    "after", sorted(DUMPS.rglob("after*.nir")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_the_samples(after):
    before = after.with_name(after.name.replace("after", "before"))
    before = before if before.exists() else after.with_name("before.nir")
    checked, proved = (
        nirfuzz(*command, before, after, "--json")
        for command in (
            ["check"],
            ["prove", "--timeout", 3 if "inexact" in after.parent.name else 60],
        )
    )
    if checked.code:
        assert proved.code == checked.code
        assert checked.code == 2 or proved.json["verdict"] == checked.json["verdict"]
    elif any(note.startswith("not checked:") for note in checked.json["notes"]):
        assert proved.json["verdict"] == "unknown"
        assert set(checked.json["notes"]) <= set(proved.json["notes"])
    elif after.parent.name == "inexact-float":
        assert proved.json["verdict"] in ("proved", "unknown")
    elif after.parent.name == "uub-imul-wrap":
        # Random inputs miss the one value that shows it.
        assert (proved.code, proved.json["verdict"]) == (1, "miscompile")
    else:
        assert (proved.code, proved.json["verdict"]) in ((0, "proved"), (0, "bounded"))


ROUND_TRIPS = {
    "global": "64 %5 = u2u64 %1\n@store_global ({}, %5) (wrmask=x, align_mul=4)",
    "global through a pointer in global memory": """
        64 %5 = load_const (0x1000)
        64 %6 = @load_global (%5) (align_mul=8)
        32 %7 = @load_global (%6) (align_mul=4)
        32 %8 = imul %7, {}
        out 0 %8""",
    "image": f"32x4 %5 = vec4 #1, #0, #0, #0\n32x4 %6 = vec4 {{}}, #0, #0, #0\n@image_store (#0, %5, #0, %6, #0) ({IMAGE})",
    "atomic": "32 %5 = @ssbo_atomic (#1, #0, {}) (atomic_op=umax)",
    "shared": "@store_shared ({}, #4) (wrmask=x, align_mul=4)\n16 %5 = @load_shared (#4) (align_mul=2)\nout 0 %5",
    "branch": "1 %5 = ine {}, #0\nif %5 {{\nblock b1:\nout 0 #7\n}} else {{\nblock b2:\n}}\nblock b3:",
    "vector": "32x2 %5 = vec2 #3, {}\n32x2 %6 = imul %5.yx, %5\n32 %7 = mov %6.y\nout 0 %7",
}


@pytest.mark.slow
@pytest.mark.parametrize("use", ROUND_TRIPS.values(), ids=ROUND_TRIPS)
def test_a_rare_difference_is_found_wherever_it_goes(prove, use):
    start = f"32 %2 = in 1\n32 %9 = in 0\n32 %1 = ishl %9, #2\n{RARE.replace('%1,', '%2,')}"
    start += "32 %3 = b2i32 %102\n32 %4 = bcsel %102, #1, #0\n"
    assert prove(start + use.format("%3"), start + use.format("%4"))["verdict"] == "proved"
    result = prove(start + use.format("%3"), start + use.format("#0"))
    assert result["verdict"] == "miscompile"
    assert result["input"]["words"]["ssbo0"]["4"] == RARE_VALUE


def test_a_counterexample_has_small_values(prove):
    start = f"32 %1 = in 0\n32 %2 = in 1\n32 %3 = in 2\n{RARE}1 %4 = ult #20, %2\n1 %5 = iand %4, %102\n"
    result = prove(start + "32 %6 = bcsel %5, %3, #5\nout 0 %6", start + "out 0 #5")
    words = result["input"]["words"]["ssbo0"]
    assert words.keys() == {"0", "4"}
    assert words["4"] < 256


@pytest.mark.parametrize(("store", "load"), [(400, 0), (0, 400), (8, 8)])
def test_buffers_may_overlap_at_any_distance(prove, store, load):
    load = f"@load_ssbo (#0, #{load}) (align_mul=4)"
    body = f"32 %1 = {load}\n{RARE}32 %2 = b2i32 %102\n32 %3 = iadd %1, %2\n@store_ssbo (%3, #2, #{store}) (wrmask=x, align_mul=4{{}})\n32 %4 = {load}\nout 0 {{}}"
    result = prove(body.format("", "%4"), body.format("", "%1"))
    assert result["verdict"] == "miscompile"
    assert result["input"]["aliases"]
    apart = ", access=restrict"
    assert prove(body.format(apart, "%4"), body.format(apart, "%1"))["verdict"] == "proved"


def test_a_buffer_may_lie_in_global_memory(prove):
    body = f"32 %1 = in 3\n{RARE}32 %2 = b2i32 %102\n32 %3 = iadd %1, %2\n64 %5 = load_const (0x7040)\n@store_global (%3, %5) (wrmask=x, align_mul=4)\n32 %4 = in 3\nout 0 {{}}"
    assert prove(body.format("%4"), body.format("%1"))["verdict"] == "miscompile"


@pytest.mark.slow
def test_a_buffer_may_be_larger_than_the_shader_suggests(prove):
    start = "32 %1 = in 0\n32 %2 = @load_ssbo (#2, %1) (align_mul=4)\n1 %3 = ult %1, #70000\n"
    result = prove(start + "32 %4 = bcsel %3, %2, #0\nout 0 %4", start + "out 0 %2")
    assert result["verdict"] == "miscompile"
    assert result["input"]["sizes"]["ssbo2"] > 70000
    start = start.replace("70000", "70000000")
    result = prove(start + "32 %4 = bcsel %3, %2, #0\nout 0 %4", start + "out 0 %2")
    assert result["verdict"] == "unknown"
    assert "over the limit of 16 MiB" in result["message"]


def test_any_workgroup_may_run(prove):
    start = "32x3 %1 = @load_workgroup_id\n32 %2 = mov %1.y\n"
    result = prove(start + "out 0 %2", start + "32 %3 = iand %2, #255\nout 0 %3")
    assert result["verdict"] == "miscompile"
    assert result["input"]["workgroup"][1] > 255


def test_no_workgroups_index_has_wrapped(prove):
    """Of over 2**32 workgroups, the last may have an index that is less than its own z."""
    start = "32x3 %1 = @load_workgroup_id\n32 %2 = @load_workgroup_index\n"
    before = start + "1 %3 = ult %2, %1.z\n32 %4 = b2i32 %3\nout 0 %4"
    assert prove(before, "out 0 #0", "--timeout", 2)["verdict"] in ("proved", "unknown")


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("32 %3 = undefined", "32 %3 = mov %1", "vacuous"),
        ("32 %2 = undefined\n32 %3 = bcsel %102, %2, %1", "32 %3 = mov %1", "proved"),
        ("32 %2 = undefined\n32 %4 = iand %2, #1\n32 %3 = ishl %4, #3", "32 %3 = mov #0", "proved"),
        ("32 %2 = undefined\n32 %4 = bcsel %102, %2, %1\n32 %3 = ushr %4, #3", "32 %3 = ushr %1, #3", "proved"),
        ("32 %2 = undefined\n32 %3 = iand %2, #1", "32 %3 = bcsel %102, #2, #0", "miscompile"),
        ("32 %2 = undefined\n32 %4 = umin %2, #3\n32 %3 = bcsel %102, %4, #0", "32 %3 = bcsel %102, #4, #0", "unknown"),
        ("1 %2 = undefined\n32 %4 = bcsel %2, #1, #2\n32 %3 = bcsel %102, %4, #0", "32 %3 = bcsel %102, #4, #0", "unknown"),
        ("32 %3 = mov %1", "32 %2 = undefined\n32 %3 = bcsel %102, %2, %1", "miscompile"),
        ("32 %3 = mov #0", "32 %2 = undefined\n32 %3 = iand %2, #0", "proved"),
        ("32 %2 = iadd.nsw %1, #1\n1 %4 = ilt %1, %2\n32 %3 = b2i32 %4", "32 %3 = mov #1", "proved"),
        ("32 %3 = iadd %101, #0x6dcba989", "32 %3 = iadd.nuw %101, #0x6dcba989", "miscompile"),
        ("32 %3 = mov #0", "32 %2 = undefined\n1 %4 = ieq %2, %101\n1 %5 = iand %4, %102\n32 %3 = b2i32 %5", "unknown"),
    ],
)  # fmt: skip
def test_undefined_values(prove, before, after, verdict):
    result = prove(*(f"32 %1 = in 0\n{RARE}{body}\nout 0 %3" for body in (before, after)))
    assert result["verdict"] == verdict
    assert verdict != "unknown" or "undefined" in result["message"]


def counter(limit, rest="out 0 %3"):
    return COUNTER.format(limit=limit, rest=rest)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "unroll", "verdict"),
    [("umin %1, #8", 8, "proved"), ("umin %1, #9", 8, "bounded"), ("umin %1, #9", 9, "proved"), ("mov %1", 8, "bounded"), ("mov #300", 0, "proved")],
)  # fmt: skip
def test_proved_needs_the_bound_to_suffice(prove, limit, unroll, verdict):
    result = prove(counter(limit), counter(limit, "out 0 %2"), "--unroll", unroll)
    assert (result["verdict"], result["bound"]) == (
        verdict,
        unroll if verdict == "bounded" else None,
    )
    if verdict == "bounded":
        assert f"over {unroll} times" in result["message"]
        assert "past the bound" in result["notes"][0]


def test_inputs_past_the_bound_are_run(prove):
    limit = "imul %1, #0x9e3779b1\n1 %9 = ult %10, #200\n32 %2 = bcsel %9, %10, #0"
    before, after = (
        counter(limit, rest).replace("%2 = imul", "%10 = imul")
        for rest in ("out 0 %3", "32 %8 = umin %3, #8\nout 0 %8")
    )
    assert prove(before, after)["verdict"] == "miscompile"


@pytest.mark.slow
def test_a_loop_that_only_the_target_has_is_proved_to_end_or_found_to_hang(prove):
    start = "32 %1 = in 0\n32 %2 = umin %1, #12\nout 0 %2"
    assert prove(start, counter("umin %1, #12"))["verdict"] == "proved"
    endless = counter("mov #0", "out 0 #0").replace("1 %4 = uge %3, %2", f"{RARE}1 %4 = inot %102")
    assert prove("32 %1 = in 0\nout 0 #0", endless)["verdict"] == "hang"


def test_a_bound_that_no_run_keeps_is_no_result(prove):
    body = counter("umax %8, #32").replace("32 %2 =", "32 %8 = iand %1, #63\n32 %2 =")
    result = prove(body, body)
    assert result["verdict"] == "unknown"
    assert "raise --unroll" in result["message"]


def test_unstructured_control_flow(prove):
    assert prove(GOTOS, GOTOS.replace("iadd %2, #2", "isub %2, #-2"))["verdict"] == "bounded"


@pytest.mark.slow
def test_a_source_is_vacuous_only_if_no_input_defines_it(prove):
    branch = (
        "32 %1 = in 0\n"
        + RARE
        + "1 %2 = undefined\n1 %3 = bcsel {}, %102, %2\nif %3 {{\nblock b1:\nout 0 {}\n}} else {{\nblock b2:\n}}\nblock b3:"
    )
    assert prove(branch.format("%2", "#1"), branch.format("%2", "#2"))["verdict"] == "vacuous"
    assert prove(branch.format("%102", "#1"), branch.format("%102", "#1"))["verdict"] == "proved"
    assert (
        prove(branch.format("%102", "#1"), branch.format("%102", "#2"))["verdict"] == "miscompile"
    )
    assert prove("loop {\n}", "loop {\n}")["verdict"] == "vacuous"
    store = "@store_shared (#1, #0) (wrmask=x, access=reorderable, align_mul=4)"
    assert prove(store, store)["verdict"] == "vacuous"


def test_a_workgroup_of_any_size(prove):
    exchange = """
        32 %1 = @load_local_invocation_index
        32 %2 = {}
        32 %5 = @load_ssbo (#0, %2) (access=restrict, align_mul=4)
        @store_shared (%5, %2) (wrmask=x, align_mul=4)
        {}
        32 %3 = ixor %2, #4
        32 %4 = @load_shared (%3) (align_mul=4)
        @store_ssbo (%4, #1, %2) (wrmask=x, align_mul=4)
    """
    header = "workgroup_size: 256, 1, 1\nshared_size: 1024"
    before, after = exchange.format("imul %1, #4", SYNC), exchange.format("ishl %1, #2", SYNC)
    assert prove(before, after, header=header)["verdict"] == "proved"
    # Only a neighbour sees this value.
    rare = RARE.replace("%1,", "%5,") + "32 %6 = bcsel %102, #0, %5\n@store_shared (%6,"
    assert (
        prove(before, after.replace("@store_shared (%5,", rare), header=header)["verdict"]
        == "miscompile"
    )


def test_a_race_that_one_invocation_cannot_see_is_not_proved(prover):
    def claim(before, after):
        header = "workgroup_size: 4, 1, 1"
        return Claim(shader(before, header), shader(after, header), Policy.BIT_EXACT, True)

    atomic = "32 %1 = @ssbo_atomic (#1, #0, #1) (atomic_op=iadd)"
    plain = "32 %1 = @load_ssbo (#1, #0) (align_mul=4)\n32 %2 = iadd %1, #{}\n@store_ssbo (%2, #1, #0) (wrmask=x, align_mul=4)"
    assert prover.decide(claim(atomic, atomic)).verdict == "proved"
    assert prover.decide(claim(atomic, plain.format(1))).verdict == "miscompile"
    assert (
        prover.decide(claim("32 %1 = @load_ssbo (#1, #0) (align_mul=4)", plain.format(0))).verdict
        == "miscompile"
    )


@pytest.mark.parametrize(("load", "store"), [("reorderable", "none"), ("none", "writeonly")])
def test_a_promise_that_another_invocation_breaks_is_not_proved(prover, load, store):
    body = f"""
        32 %1 = @load_local_invocation_index
        32 %2 = imul %1, #4
        @store_ssbo (%1, #0, %2) (wrmask=x, access={{}}, align_mul=4)
        {SYNC.replace("shared", "ssbo")}
        32 %3 = ixor %2, #4
        32 %4 = @load_ssbo (#0, %3) (access={{}}, align_mul=4)
    """
    before, after = (
        shader(body.format(*flags), "workgroup_size: 4, 1, 1")
        for flags in (("none", "none"), (store, load))
    )
    assert prover.decide(Claim(before, after, Policy.BIT_EXACT, True)).verdict == "miscompile"


def test_a_load_that_races_only_in_the_target_is_not_proved(prover):
    body = """
        32 %1 = @load_local_invocation_index
        32 %2 = imul %1, #4
        32 %3 = ixor %2, #4
        32 %4 = {0}
        @store_ssbo (%1, #0, %2) (wrmask=x, align_mul=4)
        32 %5 = {0}
        32 %6 = isub %5, %4
        @store_ssbo (%6, #1, %2) (wrmask=x, access=restrict, align_mul=4)
    """
    before, after = (
        shader(body.format(value), "workgroup_size: 2, 1, 1")
        for value in ("mov #0", "@load_ssbo (#0, %3) (align_mul=4)")
    )
    assert prover.decide(Claim(before, after, Policy.BIT_EXACT, True)).verdict.exit_code


IN_A_BRANCH = """
    32 %1 = @load_local_invocation_index
    32 %2 = imul %1, #4
    32 %3 = @load_ssbo (#0, %2) (access=readonly|restrict, align_mul=4)
    {rare}
    1 %4 = {test}
    if %4 {{
        block b1:
        32 %5 = {operand}
        32 %6 = @{operation}
        32 %7 = mov {stored}
        1 %8 = ult %1, #2
        32 %9 = bcsel %8, %2, #64
        if %8 {{
            block b2:
            @store_ssbo (%7, #1, %9) (wrmask=x, access=restrict, align_mul=4)
        }} else {{
            block b3:
        }}
        block b4:
    }} else {{
        block b5:
    }}
    block b6:
"""
SUMS = {
    "rare": RARE.replace("%1,", "%3,"),
    "test": "ult %1, #3",
    "operand": "imul %3, #2",
    "operation": "reduce (%5) (reduction_op=iadd, cluster_size=0)",
    "stored": "%6",
}


@pytest.mark.parametrize(
    ("change", "is_proved"),
    [
        ({"operand": "iadd %3, %3"}, True),
        ({"test": "uge #2, %1"}, True),
        # Only the peers of the invocations that store are other ones, or bring other values.
        ({"test": "ult %1, #2"}, False),
        ({"test": "ult %1, #4"}, False),
        ({"rare": SUMS["rare"] + "1 %103 = ieq %1, #2\n1 %104 = iand %102, %103\n32 %105 = imul %3, #2", "operand": "bcsel %104, #0, %105"}, False),
        ({"operation": "reduce (%5) (reduction_op=ior, cluster_size=0)"}, False),
        ({"operation": "reduce (%5) (reduction_op=iadd, cluster_size=2)"}, False),
        ({"stored": "%5"}, False),
    ],
)  # fmt: skip
def test_a_subgroup_operation_must_have_the_same_peers_and_operands(prover, change, is_proved):
    before, after = (
        shader(IN_A_BRANCH.format_map(parts), "workgroup_size: 4, 1, 1")
        for parts in (SUMS, SUMS | change)
    )
    verdict = prover.decide(Claim(before, after, Policy.BIT_EXACT, True)).verdict
    assert verdict in (["proved"] if is_proved else ["miscompile", "unknown"])


@pytest.mark.parametrize("name", ["z3", "bitwuzla"])
def test_either_solver_finds_the_rare_input(name, monkeypatch):
    monkeypatch.setenv("NIRFUZZ_SOLVER", name)
    result = nirfuzz("prove", *pair("wrong/uub-imul-wrap"), "--json")
    assert solver_for_bits().name == name
    assert result.json["input"]["words"] == {"ssbo0": {"0": 0x49249249}}


def test_an_unknown_solver_is_refused(monkeypatch):
    monkeypatch.setenv("NIRFUZZ_SOLVER", "cvc5")
    assert_refused(nirfuzz("prove", *pair("wrong/uub-imul-wrap")), "installed are: bitwuzla, z3")


def test_a_long_chain_of_selects(prove):
    rest = "1 %7 = ieq %3, #5\n32 %8 = b2i32 %7\nout 0 %8"
    body = counter("umin %1, #200", rest)
    assert prove(body, body, "--unroll", 200)["verdict"] == "proved"


def test_the_bound_on_a_memcpy_is_named(prove):
    body = """
        32 %1 = in 0
        64 %2 = load_const (0x1000)
        64 %3 = load_const (0x2000)
        64 %4 = deref_cast (uint8_t *)%2 (global uint8_t) (ptr_stride=1, align_mul=0, align_offset=0)
        64 %5 = deref_cast (uint8_t *)%3 (global uint8_t) (ptr_stride=1, align_mul=0, align_offset=0)
        32 %6 = iand %1, #0xfc
        @memcpy_deref (%4, %5, %6)
    """
    result = prove(body, body)
    assert result["verdict"] == "bounded"
    assert result["message"].endswith("in which no memcpy of a variable size moves over 64 bytes")


def test_an_unchanged_shader_without_a_meaning_is_not_proved(tmp_path):
    (path := tmp_path / "shader.nir").write_text(shader_text("loop {\n}"))
    assert nirfuzz("prove", path, "--pass", "opt_memcpy", "--json").json["verdict"] == "vacuous"


def test_a_chain_is_proved_step_by_step():
    sample = DUMPS / "right/peeled-if/before.nir"
    result = nirfuzz("prove", sample, "--pass", "opt_memcpy,opt_if", "--unroll", 2, "--json").json
    assert [(step["verdict"], step["changed"]) for step in result["steps"]] == [
        ("proved", False),
        ("bounded", True),
    ]
    assert (result["verdict"], result["pass"]) == ("bounded", "opt_if")
    assert nirfuzz("prove", sample, "--pass", "opt_if").out.startswith("proved: ")


@pytest.mark.parametrize(
    ("name", "answer"),
    [("wrong/uub-imul-wrap", "sat"), ("wrong/cf-uadd-sat16", "sat"), ("right/peeled-if", "unsat")],
)
def test_the_query_stands_alone(tmp_path, name, answer):
    nirfuzz("prove", *pair(name), "--smt2", query := tmp_path / "query.smt2")
    assert subprocess.check_output([executable(), query], text=True).strip() == answer


def test_the_query_overwrites_no_shader(tmp_path):
    (path := tmp_path / "shader.nir").write_text(text := shader_text("out 0 #1"))
    assert_refused(nirfuzz("prove", path, path, "--smt2", path), "would overwrite")
    assert_refused(nirfuzz("prove", path, path, "--smt2", tmp_path / "no/query"), "folder")
    assert path.read_text() == text


HARD = "64 %1 = @load_ssbo (#0, #0) (align_mul=8)\n64 %2 = @load_ssbo (#0, #8) (align_mul=8)\n64 %3 = ior %2, %2\n{}\nout 0 %6"
HARD_PAIR = [
    HARD.format(body)
    for body in (
        "64 %6 = umod %1, %2",
        "64 %4 = udiv %1, %2\n64 %5 = imul %4, %2\n64 %6 = isub %1, %5",
    )
]


def test_a_timeout_is_unknown(prove):
    result = prove(*HARD_PAIR, "--timeout", 0.3)
    assert (result["verdict"], result["message"]) == ("unknown", "timeout")


def test_limits_are_enforced_from_outside():
    huge = "(declare-const x (_ BitVec 8192))(assert (= (bvmul x x x) (bvnot x)))(check-sat)"
    with Z3Process(128) as z3:
        with pytest.raises(GaveUpError, match="timeout"):
            z3.ask(huge, time.monotonic())
        with pytest.raises(GaveUpError, match="over 128 MiB"):
            z3.ask(huge, time.monotonic() + 300)
        assert z3.ask("(check-sat)", time.monotonic() + 300).strip() == "sat"


@pytest.mark.long
@pytest.mark.parametrize("part", range(2))
def test_no_mutant_that_execution_shows_is_proved(prover, part):
    seen = Counter()
    for seed in range(part, 160 * SCALE, 2):
        before, after = mutant_pair(seed)
        oracle, policy = (
            Oracle(before, 0, 64, rival=after),
            (Policy.BIT_EXACT, Policy.BY_FLAGS)[seed % 8 > 5],
        )
        try:
            executed = oracle.judge(after, policy)
        except UnsupportedError:
            continue
        if executed.verdict != "vacuous":
            proof = prover.prove(oracle, after, policy)
            assert not executed.signature or proof.verdict.exit_code, seed
            seen[executed.verdict, proof.verdict] += 1
    assert min(seen["ok", "proved"], seen["miscompile", "miscompile"]) > 20 * SCALE


RARE_FAULT = """
from nirfuzz.ir import Builder, Intrinsic, blocks

def spoil(shader):
    for block in blocks(shader.entrypoint.body):
        for at, store in enumerate(block.instrs):
            if isinstance(store, Intrinsic) and store.op.name == "store_ssbo" and store.srcs[0].bits == 32:
                b, value = Builder.detached(), store.srcs[0]
                rare = b.alu("ieq", b.alu("imul", value, b.const(32, 7)), b.const(32, 0x12345677))
                store.srcs[0] = b.alu("bcsel", rare, b.const(32, 0), value)
                block.instrs[at:at] = b.block.instrs
                return True
    return False
"""


@pytest.mark.slow
def test_a_campaign_proves_what_it_can_and_finds_what_inputs_miss(tmp_path):
    (module := tmp_path / "rare.py").write_text(RARE_FAULT)

    def fuzz(*options):
        fixed = ["--seed", 1, "--cases", 30, "--size", 20, "--jobs", 1, "--json"]
        return nirfuzz("fuzz", "--out", tempfile.mkdtemp(dir=tmp_path), *fixed, *options).json

    assert not fuzz("--target", module, "--prove-share", 0)["findings"]
    assert fuzz("--prove-share", 0)["proofs"] == {"proved": 0, "bounded": 0, "unknown": 0}
    assert fuzz("--prove-share", 1, "--cases", 60)["proofs"]["proved"] >= 20
    finding, *_ = fuzz("--target", module, "--prove-share", 1, "--profile", "buffers")["findings"]
    assert (
        nirfuzz("check", finding["case"], "--target", module, "--json").json["verdict"]
        == "miscompile"
    )
