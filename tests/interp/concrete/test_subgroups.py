"""Four invocations. Each has its index in %1, and its own word of SSBO 0 in %3."""

import math

import pytest

from nirfuzz.interp.alu.ieee import float_bits
from support import execute, shader, verdict

GROUP = "workgroup_size: 4, 1, 1"
START = """
    32 %1 = @load_local_invocation_index
    32 %2 = imul %1, #4
    32 %3 = @load_ssbo (#0, %2) (access=restrict, align_mul=4)
    1 %4 = ine %3, #0
"""
STORE = "@store_ssbo (%9, #1, %2) (wrmask=x, access=restrict, align_mul=4)"
ONES = 0xFFFFFFFF
WORDS = [5, 3, 12, 6]


def body(operation):
    """`operation` gives a word, or a truth, or is several lines that end by defining %9."""
    if "\n" in operation:
        return f"{operation}\n{STORE}"
    if operation.startswith(("@vote", "@elect", "@inverse")):
        return f"1 %8 = {operation}\n32 %9 = b2i32 %8\n{STORE}"
    return f"32 %9 = {operation}\n{STORE}"


def in_all(operation, *inputs):
    return execute(shader(START + body(operation), GROUP), *inputs)


def if_not_zero(operation):
    """Invocations whose word is 0 stay out, and store 99."""
    idle = STORE.replace("%9", "#99")
    return f"{START}if %4 {{\n{body(operation)}\n}} else {{\n{idle}\n}}"


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("@reduce (%3) (reduction_op=iadd)", [26] * 4),
        ("@reduce (%3) (reduction_op=imul)", [1080] * 4),
        ("@reduce (%3) (reduction_op=ixor)", [12] * 4),
        ("@reduce (%3) (reduction_op=iadd, cluster_size=2)", [8, 8, 18, 18]),
        ("@reduce (%3) (reduction_op=umin, cluster_size=1)", WORDS),
        ("@inclusive_scan (%3) (reduction_op=iadd)", [5, 8, 20, 26]),
        ("@exclusive_scan (%3) (reduction_op=iadd)", [0, 5, 8, 20]),
        ("@exclusive_scan (%3) (reduction_op=imul)", [1, 5, 15, 180]),
        ("@exclusive_scan (%3) (reduction_op=iand)", [ONES, 5, 1, 0]),
        ("@exclusive_scan (%3) (reduction_op=ior)", [0, 5, 7, 15]),
        ("@exclusive_scan (%3) (reduction_op=umin)", [ONES, 5, 3, 3]),
        ("@exclusive_scan (%3) (reduction_op=umax)", [0, 5, 5, 12]),
        ("@exclusive_scan (%3) (reduction_op=imin)", [0x7FFFFFFF, 5, 3, 3]),
        ("@exclusive_scan (%3) (reduction_op=imax)", [0x80000000, 5, 5, 12]),
        (
            "8 %5 = u2u8 %3\n8 %6 = @inclusive_scan (%5) (reduction_op=imul)\n32 %9 = u2u32 %6",
            [5, 15, 180, 1080 % 256],
        ),
        ("@read_invocation (%3, #2)", [12] * 4),
        ("@shuffle_up (%3, #1)", [None, 5, 3, 12]),
        ("@shuffle_down (%3, #2)", [12, 6, None, None]),
        ("@shuffle_down_intel (%3, %1, #1)", [3, 12, 6, None]),
        ("@shuffle_down_intel (%3, %1, #32)", [0, 1, 2, 3]),
        ("@shuffle_up_intel (%3, %1, #1)", [None, 0, 1, 2]),
        ("@shuffle_up_intel (%3, %1, #32)", WORDS),
        ("@quad_broadcast (%3, #1)", [3] * 4),
        ("@quad_swap_horizontal (%3)", [3, 5, 6, 12]),
        ("@quad_swap_vertical (%3)", [12, 6, 5, 3]),
        ("@quad_swap_diagonal (%3)", [6, 12, 3, 5]),
        ("1 %5 = ult %3, #4\n1 %6 = @quad_vote_any (%5)\n32 %9 = b2i32 %6", [1] * 4),
        ("1 %5 = ult %3, #4\n1 %6 = @quad_vote_all (%5)\n32 %9 = b2i32 %6", [0] * 4),
        ("32 %5 = isub #3, %1\n32 %9 = @shuffle (%3, %5)", [6, 12, 3, 5]),
        ("@shuffle_xor (%3, #1)", [3, 5, 6, 12]),
        ("@rotate (%3, #1) (cluster_size=4)", [3, 12, 6, 5]),
        ("@rotate (%3, #1) (cluster_size=2)", [3, 5, 6, 12]),
        ("32 %5 = iadd %1, #1\n32 %9 = @shuffle (%3, %5)", [3, 12, 6, None]),
        ("@inverse_ballot (#6)", [0, 1, 1, 0]),
        ("@load_subgroup_invocation", [0, 1, 2, 3]),
        ("@load_subgroup_size", [32] * 4),
        ("@load_subgroup_id", [0] * 4),
        ("@load_num_subgroups", [1] * 4),
        ("@load_subgroup_eq_mask", [1, 2, 4, 8]),
        ("@load_subgroup_lt_mask", [0, 1, 3, 7]),
        ("@load_subgroup_le_mask", [1, 3, 7, 15]),
        ("@load_subgroup_gt_mask", [ONES - 1, ONES - 3, ONES - 7, ONES - 15]),
        ("@load_subgroup_ge_mask", [ONES, ONES - 1, ONES - 3, ONES - 7]),
    ],
)
def test_with_all_invocations_active(operation, expected):
    assert in_all(operation, WORDS) == expected


def test_each_input_has_its_own_votes_and_ballot():
    inputs = [0, 0, 0, 0], [7, 0, 7, 7], [7, 7, 7, 7], [7, 7, 7, 8]
    for operation, expected in {
        "@ballot (%4)": [0, 0b1101, 15, 15],
        "@vote_any (%4)": [0, 1, 1, 1],
        "@vote_all (%4)": [0, 0, 1, 1],
        "@vote_ieq (%3)": [1, 0, 1, 0],
    }.items():
        assert in_all(operation, *inputs) == [[word] * 4 for word in expected], operation


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("reduce", [3, 3, 3, 3]), ("inclusive", [1, 1, 2, 3]), ("exclusive", [0, 1, 1, 2])],
)
def test_counting_a_ballots_bits(kind, expected):
    operation = f"32x4 %5 = @ballot (%4)\n32 %9 = @ballot_bit_count_{kind} (%5)"
    assert in_all(operation, [1, 0, 1, 1]) == expected


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("1 %5 = ieq %3, %3\n32 %9 = @ballot (%5)", (0b0110, 0b0110)),
        ("@vote_all (%4)", (1, 1)),
        ("1 %5 = inot %4\n1 %6 = @vote_any (%5)\n32 %9 = b2i32 %6", (0, 0)),
        ("1 %5 = @vote_ieq (%4)\n32 %9 = b2i32 %5", (1, 1)),
        ("@elect", (1, 0)),
        ("@first_invocation", (1, 1)),
        ("@last_invocation", (2, 2)),
        ("@read_first_invocation (%3)", (7, 7)),
        ("@reduce (%3) (reduction_op=umin)", (4, 4)),
        ("@inclusive_scan (%3) (reduction_op=imul)", (7, 28)),
        ("@exclusive_scan (%3) (reduction_op=imul)", (1, 7)),
        ("@shuffle_xor (%3, #3)", (4, 7)),
        ("@shuffle_xor (%3, #1)", (None, None)),
        ("@read_invocation (%3, #0)", (None, None)),
    ],
)
def test_only_those_in_the_branch_take_part(operation, expected):
    assert execute(shader(if_not_zero(operation), GROUP), [0, 7, 4, 0]) == [99, *expected, 99]


def test_those_that_left_a_loop_take_no_part_until_it_ends():
    """Each runs as many rounds as its word says, and adds up the ballots that it sees."""
    loop = """
        1 %5 = ieq %1, %1
        loop {
            block b1:
            32 %10 = phi b0: #0, b4: %13
            32 %11 = phi b0: #0, b4: %15
            1 %12 = uge %10, %3
            if %12 {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
            32 %13 = iadd %10, #1
            32 %14 = @ballot (%5)
            32 %15 = iadd %11, %14
        }
    """
    rounds = [1, 3, 0, 2]
    assert in_all(f"{loop}32 %9 = mov %11", rounds) == [11, 11 + 10 + 2, 0, 11 + 10]
    assert in_all(f"{loop}32 %9 = @ballot (%5)", rounds) == [15] * 4


def test_an_undefined_operand_spoils_the_result_of_all():
    operation = (
        "32 %5 = undefined\n32 %6 = bcsel %4, %3, %5\n32 %9 = @reduce (%6) (reduction_op=iadd)"
    )
    assert in_all(operation, WORDS, [5, 3, 0, 6]) == [[26] * 4, [None] * 4]


def test_hoisting_out_of_a_branch_is_a_miscompile():
    def judge(operation):
        hoisted = if_not_zero("mov %7").replace("if %4", f"32 %7 = {operation}\nif %4")
        return verdict(if_not_zero(operation), hoisted, header=GROUP)

    assert judge("@reduce (%3) (reduction_op=umin)") == "miscompile"
    # Those that stayed out add only zeros.
    assert judge("@reduce (%3) (reduction_op=iadd)") == "ok"


def test_a_full_subgroup_ends_at_31():
    last = START + body("@last_invocation")
    assert execute(shader(last, "workgroup_size: 8, 4, 1")) == [31] * 4


@pytest.mark.parametrize("size", [4, 8, 16, 32, 64, 128])
def test_a_header_that_fixes_the_size_cuts_the_workgroup_there(size):
    """The last subgroup has just two invocations."""
    header = f"workgroup_size: {size + 2}, 1, 1\napi_subgroup_size: {size}"
    count = f"32 %5 = @reduce (#1) (reduction_op=iadd)\n32 %6 = isub #{size + 1}, %1\n"
    backward = count + "32 %7 = imul %6, #4\n" + STORE.replace("%9", "%5").replace("%2", "%7")
    assert execute(shader(START + backward, header)) == [2, 2, size, size]


def test_a_loop_that_invocations_leave_apart_keeps_the_rest_together():
    loop = f"""
        loop {{
            block b1:
            32 %5 = phi b0: #0, b4: %7
            32 %9 = @reduce (#1) (reduction_op=iadd)
            {STORE}
            1 %6 = ieq %5, %1
            if %6 {{
                break
            }} else {{
            }}
            block b4:
            32 %7 = iadd %5, #1
        }}
    """
    assert execute(shader(START + loop, GROUP)) == [4, 3, 2, 1]


def floats(operation):
    return f"{START}32 %5 = u2f32 %1\n32 %6 = fadd %5, #0x3f800000\n{body(operation)}"


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("@reduce (%6) (reduction_op=fadd)", [10, 10, 10, 10]),
        ("@inclusive_scan (%6) (reduction_op=fmul)", [1, 2, 6, 24]),
        ("@exclusive_scan (%6) (reduction_op=fmax)", [-math.inf, 1, 2, 3]),
    ],
)
def test_floats_are_combined(operation, expected):
    assert execute(shader(floats(operation), GROUP)) == [float_bits(n, 32) for n in expected]


def test_a_sum_of_floats_may_take_any_order_but_no_other_terms():
    total = floats("@reduce (%6) (reduction_op=fadd)")
    by_pairs = "32 %7 = @reduce (%6) (reduction_op=fadd, cluster_size=2)\n"
    by_pairs += "32 %8 = @shuffle_xor (%7, #2)\n32 %9 = fadd %7, %8"
    assert verdict(total, floats(by_pairs), header=GROUP) == "ok"
    assert verdict(total, floats(by_pairs.replace("#2", "#1")), header=GROUP) == "miscompile"


def test_a_lone_nan_may_come_back_with_any_bits():
    alone = "32 %9 = @reduce (#0xffffffff) (reduction_op=fmax)\nout 0 %9\nout 1 #1"
    assert verdict(alone, "out 0 #0xffffffff\nout 1 #1") == "ok"


@pytest.mark.parametrize(("term", "expected"), [("0x7f800000", "ok"), ("0x40000000", "miscompile")])
def test_an_empty_sum_is_open_only_beside_a_term_that_is_not_finite(term, expected):
    scan = f"32 %9 = @exclusive_scan (#{term}) (reduction_op=fadd)\nout 0 %9\nout 1 #1"
    assert verdict(scan, "out 0 #0x7fc00000\nout 1 #1") == expected
