import pytest

from nirfuzz.harness.check.checker import judge_pair
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.interp.policy import Policy
from support import shader, verdict

XY = "32 %1 = in 0\n32 %2 = in 1\n"
STRICT = "// exact, preserve:sz,inf,nan"
ONE, ZERO = "#0x3f800000", "#0"


def computing(*lines, beside="out 1 %1"):
    """Each line defines the next value from %3 on. The last is stored, `beside` a defined one."""
    numbered = "".join(f"32 %{3 + n} = {line}\n" for n, line in enumerate(lines))
    return f"{XY}{numbered}out 0 %{2 + len(lines)}\n{beside}"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["undefined"], ["mov %1"], "ok"),
        (["mov #0"], ["undefined"], "miscompile"),
        (["mov #-1"], ["undefined"], "miscompile"),
        (["mov #0"], ["undefined", "iand %3, #0"], "ok"),
        (["iadd.nuw %1, %2"], ["iadd %1, %2"], "ok"),
        (["iadd %1, %2"], ["iadd.nuw %1, %2"], "miscompile"),
        (["imul %1, %2"], ["imul.nsw %1, %2"], "miscompile"),
        (["udiv %1, %1"], ["mov #1"], "ok"),
        (["ishl %1, #33"], ["iadd %1, %1"], "ok"),
        ([f"ftrunc %1 {STRICT}", "f2u32 %3 // exact"], ["f2u32 %1"], "ok"),
    ],
)
def test_undefined_values(before, after, expected):
    assert verdict(computing(*before), computing(*after)) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([f"fmul %1, {ONE} {STRICT}"], ["mov %1"], "ok"),
        ([f"fadd %1, {ZERO} {STRICT}"], ["mov %1"], "miscompile"),
        ([f"fadd %1, {ZERO} // exact, preserve:inf,nan"], ["mov %1"], "ok"),
        ([f"fmul %1, {ZERO} // exact, preserve:nan"], ["mov #0"], "miscompile"),
        ([f"fmul %1, {ZERO} // exact"], ["mov #0"], "ok"),
        (["fadd %1, %2 // exact", "fsub %3, %1 // exact"], ["mov %2"], "miscompile"),
        (["fadd %1, %2", "fsub %3, %1"], ["mov %2"], "ok"),
        (["fadd %1, %2"], ["fsub %1, %2"], "miscompile"),
        (["fmul %1, #0x3dcccccd"], ["fmul %1, #0x3e4ccccd"], "miscompile"),
        (["fmul %1, %2", "fadd %3, %1"], ["ffma %1, %2, %1"], "ok"),
        ([f"fmul %1, %2 {STRICT}", f"fadd %3, %1 {STRICT}"], ["ffma %1, %2, %1"], "miscompile"),
        ([f"fmul %1, {ZERO} // exact", "ushr %3, #31"], ["mov #0"], "ok"),
        ([f"fdiv %1, %2 {STRICT}"], ["frcp %2", "fmul %1, %3"], "ok"),
        (["fadd %1, %2", "iadd %1, #1"], ["iadd %1, #2"], "miscompile"),
    ],
)
def test_float_tiers_follow_the_flags(before, after, expected):
    assert verdict(computing(*before), computing(*after)) == expected


def test_a_quotient_is_held_to_its_bound():
    before = computing(f"fdiv %1, %2 {STRICT}", beside="")
    assert verdict(before, before) == "ok"
    assert verdict(before, computing("mov #0", beside="")) == "miscompile"


def test_denormals_count_only_where_the_mode_keeps_them():
    before = computing(f"fmul #1, {ONE} {STRICT}")
    assert verdict(before, computing("mov #0")) == "ok"
    assert (
        verdict(before, computing("mov #0"), header="float_controls_execution_mode: 2")
        == "miscompile"
    )


def test_older_releases_are_not_held_to_the_preserve_flags():
    assert (
        verdict(computing(f"fadd %1, {ZERO} {STRICT}"), computing("mov %1"), Policy.BY_EXACTNESS)
        == "ok"
    )


def test_passes_that_only_move_floats_must_keep_every_bit():
    assert verdict(computing("fadd %1, %2"), computing("fadd %2, %1"), Policy.BIT_EXACT) == "ok"
    assert verdict(computing("fsin %1"), computing("fsin %2"), Policy.BIT_EXACT) == "miscompile"


def test_an_approximation_is_held_to_its_bound():
    oracle = Oracle(shader(computing("fsin %1")), 0, 64)
    assert judge_pair(oracle, oracle.shader, shader(computing("fsin %1"))).verdict == "ok"
    assert judge_pair(oracle, oracle.shader, shader(computing("fcos %1"))).verdict == "miscompile"


def test_a_loose_zero_stays_loose_through_memory():
    def through_scratch(operation):
        return (
            f"{XY}32 %3 = {operation}\n@store_scratch (%3, #0) (wrmask=x, align_mul=4)\n"
            "32 %4 = @load_scratch (#0) (align_mul=4)\nout 0 %4"
        )

    before = through_scratch(f"fmul %1, {ZERO} // exact")
    assert verdict(before, through_scratch("mov #0x80000000")) == "ok"
    assert verdict(before, through_scratch("mov #1")) == "miscompile"


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("32 %8 = @load_ssbo (#0, #4096) (align_mul=4)", "ok"),
        ("@store_ssbo (#0, #0, #4096) (wrmask=x, align_mul=4)", "miscompile"),
        ("@store_ssbo (%2, #0, #4) (wrmask=x, align_mul=8)", "miscompile"),
        ("32 %8 = @load_ssbo (#1, #0) (access=reorderable, align_mul=4)", "miscompile"),
        ("@store_shared (#0, #0) (wrmask=x, align_mul=4)", "ok"),
        ("loop {\n}", "hang"),
    ],
)
def test_what_a_target_may_add(extra, expected):
    assert verdict(computing("mov %1"), computing("mov %1") + "\n" + extra) == expected


def test_a_pass_must_allow_for_aliasing_unless_it_is_promised_none():
    def store_then_load(access, stale):
        load = "32 %3 = in 0" if not stale else "32 %3 = mov %1"
        store = f"@store_ssbo (#7, #2, #0) (wrmask=x, access={access}, align_mul=4)"
        return f"{XY}{store}\n{load}\nout 0 %3"

    assert verdict(store_then_load("none", False), store_then_load("none", True)) == "miscompile"
    assert verdict(store_then_load("restrict", False), store_then_load("restrict", True)) == "ok"


def test_a_source_with_no_defined_run_is_vacuous():
    assert verdict("loop {\n}", "out 0 #1") == "vacuous"


def test_a_target_may_merge_global_accesses_across_the_edge_of_a_page():
    addresses = "64 %1 = load_const (0x10fc)\n64 %2 = load_const (0x20fc)\n"
    split = """
        32x2 %3 = @load_global (%1) (align_mul=4)
        @store_global (%3, %2) (wrmask=xy, align_mul=4)
    """
    merged = """
        64 %3 = @load_global (%1) (align_mul=4)
        64 %4 = {}
        @store_global (%4, %2) (wrmask=x, align_mul=4)
    """
    assert verdict(addresses + split, addresses + merged.format("mov %3")) == "ok"
    assert verdict(addresses + split, addresses + merged.format("urol %3, #32")) == "miscompile"


@pytest.mark.parametrize("conversion", ["f2u32", "f2i32", "f2i32_sat", "f2u32_sat"])
def test_a_whole_number_from_a_ball_that_straddles_it_is_open(conversion):
    before = computing("iand %1, #0x3fffffff", "u2f32 %3", f"{conversion} %4")
    assert verdict(before, computing("iand %1, #0x3fffffff")) == "ok"
    assert verdict(before, computing("iand %1, #0x3fffffff", "iadd %3, #1")) == "miscompile"


@pytest.mark.parametrize(
    ("factor", "folded", "is_excused"),
    [
        ("#0x60ad78ec", "#0x7f800000", True),
        ("#0x1e3ce508", "#0", True),
        ("#0x40400000", "#0x7f800000", False),
        ("#0x3e99999a", "#0", False),
    ],
)
def test_constants_that_fold_out_of_range_are_no_miscompile(factor, folded, is_excused):
    before = computing(f"fmul %1, {factor}", f"fmul %3, {factor}")
    assert (verdict(before, computing(f"fmul %1, {folded}")) != "miscompile") == is_excused


@pytest.mark.parametrize(("shift", "expected"), [("ishl.nuw", "ok"), ("ishl", "miscompile")])
def test_a_shift_of_an_undef_that_must_not_wrap_has_no_defined_bit(shift, expected):
    source = f"32 %1 = undefined\n32 %2 = {shift} %1, #1\nout 0 %2\nout 1 #1"
    assert verdict(source, "out 0 #1\nout 1 #1") == expected
