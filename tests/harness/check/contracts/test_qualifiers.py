"""For each qualifier, steps that break it and steps that do not."""

import pytest

from nirfuzz.harness.check.checker import judge_pair
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.model.pass_spec import PassCall, PassRequest, PassSpec
from nirfuzz.harness.passes.catalogue import BY_ANY_NAME
from nirfuzz.harness.passes.declaring import qualifiers
from support import shader

BUFFERS = "num_ssbos: 4\nnum_ubos: 1\nnum_images: 2"
GROUP = f"workgroup_size: 4, 1, 1\nshared_size: 64\n{BUFFERS}"
FRAGMENT = "shader: MESA_SHADER_FRAGMENT\nnum_ssbos: 4"
BLOCKS = """interface Block {{
    uint[4,stride=4] w (offset=0);
}}
num_ssbos: 4
decl_var ssbo INTERP_MODE_NONE {} Block a (0, 0, 2)
decl_var ssbo INTERP_MODE_NONE {} Block b (0, 0, 3)"""
OK, DOUBT = "ok", "not checked"


def load(name, offset=0, access="none", buffer=2, width=1, bits=32, align=4):
    shape = f"{bits}x{width}" if width > 1 else bits
    where = f"{buffer if isinstance(buffer, str) else f'#{buffer}'}, {place(offset)}"
    return f"{shape} {name} = @load_ssbo ({where}) (access={access}, align_mul={align})\n"


def store(value, offset=0, access="none", buffer=2, mask="x"):
    where = f"#{buffer}, {place(offset)}"
    return f"@store_ssbo ({value}, {where}) (wrmask={mask}, access={access}, align_mul=4)\n"


def place(offset):
    return offset if isinstance(offset, str) else f"#{offset}"


def member(name, var, index):
    return (
        f"32 {name}0 = deref_var &{var} (ssbo Block)\n"
        f"32 {name}1 = deref_struct &{name}0->w (ssbo uint[4,stride=4])\n"
        f"32 {name} = deref_array &(*{name}1)[#{index}] (ssbo uint)\n"
    )


def judged(before, after, header=BUFFERS, after_header=None, call=None):
    """`ok`, `not checked`, or the verdict and its message."""
    source, result = shader(before, header), shader(after, after_header or header)
    outcome = judge_pair(Oracle(source, 0, 64, rival=result), source, result, [call] * bool(call))
    if outcome.verdict != "ok":
        return f"{outcome.verdict}: {outcome.message}"
    return DOUBT if any(note.startswith("not checked:") for note in outcome.notes) else OK


def flagged(body, old, new, *more, **named):
    return judged(body.replace("FLAG", old), body.replace("FLAG", new), *more, **named)


def expect(found, wanted):
    if wanted in (OK, DOUBT):
        assert found == wanted
    else:
        assert found.startswith("contract: ")
        assert wanted in found


def call_of(name, **arguments):
    return PassRequest(BY_ANY_NAME[name], arguments).call()


V = "volatile"
FIRST, SECOND, OUT = load("%1", 0, V), load("%2", 4, V), "out 0 %1\nout 1 %2\n"
WIDE = load("%3", 0, V, width=2) + "32 %1 = mov %3.x\n32 %2 = mov %3.y\n"


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        (FIRST + SECOND + OUT, SECOND + FIRST + OUT, "moved past another"),
        (FIRST + SECOND + OUT, WIDE + OUT, "merged with another"),
        (FIRST + SECOND + OUT, FIRST + load("%2", 4) + OUT, "load is no longer volatile"),
        (FIRST + load("%2", 0, V) + OUT, FIRST + "32 %2 = mov %1\n" + OUT, "load is removed"),
        (FIRST + SECOND + "out 0 %1", FIRST + "out 0 %1", "load is removed"),
        (FIRST + "out 0 %1", FIRST + SECOND + "out 0 %1", "invented"),
        (FIRST + "out 0 %1", FIRST + load("%2", 0, V) + "out 0 %1", "invented"),
        (store("#1", 0, V) + store("#2", 0, V), store("#2", 0, V), "store is removed"),
        (store("#1", 0, V), store("#1"), "store is no longer volatile"),
        (WIDE + OUT, FIRST + SECOND + OUT, DOUBT),
        (FIRST + load("%2", 4) + OUT, FIRST + SECOND + OUT, OK),
        (FIRST + load("%2", 4) + OUT, load("%2", 4) + FIRST + OUT, OK),
    ],
)
def test_volatile(before, after, wanted):
    expect(judged(before, after), wanted)


def test_a_volatile_load_stays_in_its_branch_and_its_loop():
    branch = "32 %5 = in 0\n1 %6 = ieq %5, #1\n{}if %6 {{\nblock b1:\n{}out 0 %1\n}} else {{\nblock b2:\n}}\nblock b3:"
    expect(judged(branch.format("", FIRST), branch.format(FIRST, "")), "invented")
    loop = (
        "{}loop {{\nblock b1:\n32 %7 = phi b0: #0, b4: %8\n{}out 0 %1\n32 %8 = iadd %7, #1\n"
        "1 %9 = ieq %8, #3\nif %9 {{\nblock b2:\nbreak\n}} else {{\nblock b3:\n}}\nblock b4:\n}}\nblock b5:"
    )
    expect(judged(loop.format("", FIRST), loop.format(FIRST, "")), "load is removed")


def test_what_a_pass_declares_is_its_right():
    assert judged(FIRST + SECOND + "out 0 %1", FIRST + "out 0 %1", call=call_of("opt_dce")) == OK
    merged = FIRST + load("%2", 0, V) + OUT, FIRST + "32 %2 = mov %1\n" + OUT
    expect(judged(*merged, call=call_of("opt_dce")), "load is removed")
    assert judged(WIDE + OUT, FIRST + SECOND + OUT, call=call_of("lower_var_copies")) == OK
    unused = (
        FIRST + SECOND + "32 %3 = iand %2, #0\n32 %4 = ior %1, %3\nout 0 %4",
        FIRST + "out 0 %1",
    )
    expect(judged(*unused, call=call_of("opt_dce")), "load is removed")
    assert judged(*unused, call=call_of("lower_io_passes")) == OK
    mine = PassCall(PassSpec("mine", contracts=qualifiers(drops="volatile")), ())
    assert judged(store("#1", 0, V), store("#1"), call=mine) == OK


COPY = (
    member("%1", "a", 0)
    + member("%2", "b", 0)
    + ("32 %3 = @load_deref (%1) (access=none)\n@store_deref (%2, %3) (wrmask=x, access=FLAG)")
)


@pytest.mark.parametrize("flag", ["volatile", "coherent"])
def test_a_variables_flag_counts_for_its_accesses(flag):
    plain, marked = BLOCKS.format("none", "none"), BLOCKS.format("none", flag)
    assert flagged(COPY, flag, "none", plain, marked) == OK
    assert flagged(COPY, "none", flag, marked, plain) == OK
    expect(flagged(COPY, "none", "none", marked, plain), f"no longer {flag}")


def test_a_copy_may_become_its_load_and_its_store():
    ends = member("%1", "a", 0) + member("%2", "b", 0)
    copy = ends + "@copy_deref (%2, %1) (dst_access=4, src_access=0)"
    header = BLOCKS.format("none", "none")
    assert judged(copy, COPY.replace("FLAG", V), header) == OK
    expect(judged(copy, COPY.replace("FLAG", "none"), header), "no longer volatile")


C = "coherent"
AVAILABLE = (
    "@barrier (execution_scope=NONE, memory_scope=DEVICE, mem_semantics=AVAILABLE, mem_modes=ssbo)"
)


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        (store("#1", 0, C), store("#1"), "store is no longer coherent"),
        (store("#1") + store("#2", 0, C), store("#2"), "store is no longer coherent"),
        (store("#1", 0, C) + store("#2", 4), store("#1") + store("#2", 4, C), "no longer coherent"),
        (load("%1", 0, C) + store("%1", 4), load("%1") + store("%1", 4), "load is no longer"),
        (store("#1", 0, C) + store("#2"), store("#2"), OK),
        (store("#1"), store("#1", 0, C), OK),
        (
            load("%1", 0, C) + load("%2", 0, C) + OUT,
            load("%1", 0, C) + "32 %2 = mov %1\n" + OUT,
            OK,
        ),
        (
            load("%1", 0, "coherent|readonly") + "out 0 %1",
            load("%1", 0, "readonly") + "out 0 %1",
            OK,
        ),
    ],
)
def test_coherent(before, after, wanted):
    expect(judged(before, after), wanted)


@pytest.mark.parametrize(
    ("index", "after", "wanted"),
    [
        (1, "@copy_deref (%1, %1) (dst_access=1, src_access=1)", OK),
        (1, "", OK),
        (2, "@copy_deref (%1, %2) (dst_access=1, src_access=0)", "load is no longer"),
        (2, "@copy_deref (%1, %2) (dst_access=0, src_access=1)", "store is no longer"),
    ],
)
def test_a_coherent_copy_onto_itself_may_be_merged_or_removed(index, after, wanted):
    start = member("%1", "a", 1) + member("%2", "a", index) + "@store_deref (%1, #7) (wrmask=x)\n"
    before = start + "@copy_deref (%1, %2) (dst_access=1, src_access=1)"
    expect(judged(before, start + after, BLOCKS.format("none", "none")), wanted)


def test_coherent_cannot_matter_in_shared_memory():
    body = "32 %1 = @load_local_invocation_index\n32 %2 = imul %1, #4\n"
    body += "@store_shared (%1, %2) (base=0, wrmask=x, access=FLAG, align_mul=4)\n" + store(
        "%1", "%2"
    )
    assert flagged(body, C, "none", GROUP) == OK


A = "coherent|atomic"
ADD = "32 %1 = @ssbo_atomic (#2, #0, {}) (access=none, atomic_op=iadd)\n"
HALVES = load("%2", 0, A) + load("%3", 4, A) + "64 %1 = pack_64_2x32_split %2, %3\n"


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        (store("#1", 0, A), store("#1", 0, C), "becomes a plain store"),
        (load("%1", 0, A) + "out 0 %1", load("%1", 0, C) + "out 0 %1", "becomes a plain load"),
        (
            ADD.format("#1"),
            load("%1") + "32 %2 = iadd %1, #1\n" + store("%2"),
            "a load and a store",
        ),
        (
            ADD.format("#1"),
            load("%1", 0, A) + "32 %2 = iadd %1, #1\n" + store("%2", 0, A),
            "and a store",
        ),
        (load("%1", 0, A, bits=64) + "out 0 %1", HALVES + "out 0 %1", "split or widened"),
        (HALVES + "out 0 %1", load("%1", 0, A, bits=64) + "out 0 %1", "split or widened"),
        (ADD.format("#0") + "out 0 %1", load("%1", 0, A) + "out 0 %1", OK),
        (ADD.format("#0") + "out 0 %1", load("%1", 0, C) + "out 0 %1", "becomes a plain load"),
        (load("%1", 0, A) + load("%2", 4, A) + OUT, WIDE.replace(V, A) + OUT, OK),
        (store("#1", 0, C), store("#1", 0, A), OK),
        (
            ADD.format("#0").replace("none", V) + "out 0 %1",
            load("%1", 0, f"{A}|{V}") + "out 0 %1",
            OK,
        ),
    ],
)
def test_atomicity(before, after, wanted):
    expect(judged(before, after), wanted)


@pytest.mark.parametrize("flag", [A, C])
def test_a_load_that_is_made_from_a_copys_origin_is_no_weakened_one(flag):
    start = "decl_var INTERP_MODE_NONE none uint v\n"
    copy = "32 %1 = deref_var &v (function_temp uint)\n" + member("%2", "a", 0)
    copy += "@copy_deref (%1, %2)\n32 %4 = @load_deref (%2) (access=none)\n"
    before = f"32 %3 = @load_deref (%1) (access=none)\n32 %5 = @load_deref (%2) (access={flag})\n"
    after = "32 %3 = @load_deref (%2) (access=none)\n32 %5 = mov %4\n"
    bodies = (f"{start}{copy}{loads}out 0 %3\nout 1 %5" for loads in (before, after))
    expect(judged(*bodies, BLOCKS.format("none", "none")), DOUBT)


OTHER_GROUP = (
    "32x3 %5 = @load_workgroup_id\n1 %6 = ieq %5.x, #0\nif %6 {\nblock b1:\n"
    + store("#7", "OFFSET", "restrict")
    + "} else {\nblock b2:\n"
    + load("%1", 0, "FLAG")
    + "out 0 %1\n}\nblock b3:"
)
READ = load("%1", 0, "FLAG")


@pytest.mark.parametrize(
    ("body", "old", "new", "wanted"),
    [
        (READ + store("%1", buffer=3), "none", "readonly", "writes a possible alias"),
        (READ + store("%1", buffer=3), "none", "reorderable", "writes a possible alias"),
        (READ + store("%1", buffer=3), "none", "restrict", "uses a possible alias"),
        (load("%1") + store("%1", 0, "FLAG", 3), "none", "writeonly", "reads a possible alias"),
        (load("%1") + store("%1", 0, "FLAG", 3), "none", "restrict", "uses a possible alias"),
        (OTHER_GROUP.replace("OFFSET", "#0"), "restrict", "restrict|readonly", "another workgroup"),
        (OTHER_GROUP.replace("OFFSET", "#4"), "restrict", "restrict|readonly", OK),
        (READ + store("%1", buffer=3), "readonly", "readonly|reorderable", OK),
        (READ + store("%1", buffer=3), "restrict", "restrict|readonly|reorderable", OK),
        (READ + store("%1", buffer=3), "restrict|readonly", "none", OK),
        (READ + "out 0 %1", "none", "restrict|readonly|reorderable", OK),
        (READ + store("%1", 4), "none", "restrict", OK),
        (store("#1", 0, "FLAG"), "none", "writeonly", OK),
    ],
)
def test_promises_about_aliases(body, old, new, wanted):
    found = flagged(body, old, new)
    # Inputs that lay one buffer over another show some of these as a run that breaks its claim.
    if not (wanted.endswith("possible alias") and "that it marks" in found):
        expect(found, wanted)


def test_a_promise_on_a_variable_is_held_to_the_same():
    plain = BLOCKS.format("none", "none")
    expect(flagged(COPY, "none", "none", plain, BLOCKS.format("restrict", "none")), "restrict")
    before, after = (
        BLOCKS.format("none", "restrict"),
        BLOCKS.format("readonly", "restrict writeonly"),
    )
    assert flagged(COPY, "none", "restrict|writeonly", before, after) == OK


def test_whether_an_image_can_be_a_buffer_depends_on_the_api():
    body = READ + (
        "32x4 %2 = vec4 #0, #0, #0, #0\n32x4 %3 = vec4 %1, %1, %1, %1\n"
        "@image_store (#0, %2, #0, %3, #0) (image_dim=DIM, format=r32_uint, src_type=uint32)"
    )
    assert flagged(body.replace("DIM", "2D"), "none", "readonly") == DOUBT
    expect(flagged(body.replace("DIM", "Buf"), "none", "readonly"), "possible alias")


def test_shared_memory_that_is_written_is_not_reorderable():
    body = (
        "@store_shared (#3, #0) (base=0, wrmask=x, align_mul=4)\n"
        "32 %1 = @load_shared (#0) (base=0, access=FLAG, align_mul=4)\nout 0 %1"
    )
    expect(flagged(body, "none", "reorderable", "shared_size: 16"), "that the shader writes")


PICKED = "\n32 %3 = iand %2, #1\n32 %4 = iadd %3, #2\n" + load("%1", 0, "FLAG", "%4") + "out 0 %1"
VARYING = "32 %2 = @load_input (#0) (base=0, range=1, component=0, dest_type=uint32, io location=VARYING_SLOT_VAR0 slots=1)"


@pytest.mark.parametrize(
    ("index", "header", "wanted"),
    [
        (VARYING, FRAGMENT, "no longer non-uniform"),
        ("32 %2 = @load_ubo (#0, #0) (align_mul=4, range=4)", FRAGMENT, OK),
        ("32x3 %5 = @load_workgroup_id\n32 %2 = mov %5.x", BUFFERS, OK),
        ("32x3 %5 = @load_global_invocation_id\n32 %2 = mov %5.x", BUFFERS, DOUBT),
    ],
)
def test_non_uniform_with_one_invocation(index, header, wanted):
    expect(flagged(index + PICKED, "non-uniform", "none", header), wanted)
    assert flagged(index + PICKED, "non-uniform", "non-uniform|coherent", header) == OK


def test_non_uniform_on_an_array_of_blocks():
    header = BLOCKS.format("none", "none").replace("Block a", "Block[2] a")
    header = header.replace("num_ssbos", "workgroup_size: 4, 1, 1\nnum_ssbos")
    body = (
        "32 %5 = @load_local_invocation_index\n32 %6 = INDEX\n32 %7 = imul %5, #4\n"
        "32 %1 = deref_var &a (ssbo Block[2])\n32 %2 = deref_array &(*%1)[%6] (ssbo Block)\n"
        "32 %3 = deref_struct &%2->w (ssbo uint[4,stride=4])\n"
        "32 %4 = deref_array &(*%3)[%5] (ssbo uint)\n32 %8 = @load_deref (%4) (access=FLAG)\n"
    ) + store("%8", "%7", "restrict", 1)
    for index, wanted in (("iand %5, #1", "no longer non-uniform"), ("ushr %5, #2", OK)):
        expect(flagged(body.replace("INDEX", index), "non-uniform", "none", header), wanted)


POINTER = load("%1", bits=64, align=8) + "64 %2 = u2u64 #0\n1 %3 = ine %1, %2\n"
THROUGH = "32 %4 = @load_global (%1) (access=FLAG, align_mul=1)\n"
GUARDED = POINTER + "{}if %3 {{\nblock b1:\n{}out 0 %4\n}} else {{\nblock b2:\n}}\nblock b3:"


def test_speculation():
    inside, outside = GUARDED.format("", THROUGH), GUARDED.format(THROUGH, "")
    assert flagged(inside, "none", "speculatable") == DOUBT
    assert flagged(inside, "speculatable", "none") == OK
    assert flagged(outside, "none", "speculatable") == OK
    for flag, wanted in (("readonly", DOUBT), ("readonly|speculatable", OK)):
        assert judged(inside.replace("FLAG", flag), outside.replace("FLAG", flag)) == wanted


MASKED = "32 %1 = in 0\n32 %2 = iand %1, #12\n"
UBO = "32 %3 = @load_ubo (#0, %2) (align_mul=4, FLAG)\nout 0 %3"
PUSHED = "32 %3 = @load_push_constant (%2) (base=4, align_mul=4, FLAG)\nout 0 %3"
RARELY = (
    "32 %1 = in 0\n32 %4 = imul %1, %1\n1 %5 = ieq %4, #0x9e370e19\n32 %2 = bcsel %5, #32, #0\n"
)


@pytest.mark.parametrize(
    ("body", "old", "new", "wanted"),
    [
        (MASKED + UBO, "range=-1", "range=12", "outside the range"),
        (MASKED + UBO, "range=16", "range_base=4, range=12", "outside the range"),
        (MASKED + PUSHED, "range=16", "range=8", "outside the range"),
        (RARELY + UBO, "range=-1", "range=4", DOUBT),
        (MASKED + UBO, "range=-1", "range=16", OK),
        (MASKED + UBO, "range=16", "range=-1", OK),
        (MASKED + PUSHED, "range=64", "range=16", OK),
    ],
)
def test_ranges(body, old, new, wanted):
    expect(flagged(body, old, new), wanted)


@pytest.mark.parametrize(("mask", "wanted"), [("#12", "breaks its new alignment"), ("#16", OK)])
def test_the_alignment_of_an_unused_load(mask, wanted):
    body = MASKED.replace("#12", mask) + load("%3", "%2", align="FLAG") + "out 0 %1"
    expect(flagged(body, "4", "16"), wanted)
    assert flagged(body.replace(mask, "#16"), "16", "4") == OK


@pytest.mark.parametrize(
    ("places", "wanted"), [((0, 0), "sure to get"), ((0, 4), "place"), ((4, 0), OK)]
)
def test_the_alignment_of_a_variable(places, wanted):
    header = "\n".join(
        f"decl_var shared INTERP_MODE_NONE none uint {name} (0, {at}, 0)"
        for name, at in zip("xy", places, strict=True)
    )
    body = (
        "32 %1 = deref_var &y (shared uint)\n"
        "32 %2 = deref_cast (uint *)%1 (shared uint) (ptr_stride=0, align_mul=FLAG, align_offset=0)\n"
        "@store_deref (%2, #1) (wrmask=x)\n32 %3 = @load_deref (%2) (access=none)\nout 0 %3"
    )
    expect(flagged(body, "4", "16", header), wanted)


@pytest.mark.parametrize(
    ("body", "flag", "wanted"),
    [
        ("32 %1 = in 0\n32 %2 = iaddFLAG %1, #5\nout 0 %1", ".nuw", "wraps"),
        ("32 %1 = in 0\n32 %2 = iaddFLAG %1, #5\nout 0 %1", ".nsw", "wraps"),
        (MASKED + "32 %3 = iaddFLAG %2, #5\nout 0 %3", ".nuw", OK),
        (
            "32x3 %1 = @load_workgroup_id\n32 %2 = imulFLAG %1.x, #0x20000\nout 0 %2",
            ".nuw",
            "wraps",
        ),
    ],
)
def test_no_wrap(body, flag, wanted):
    expect(flagged(body, "", flag), wanted)
    assert flagged(body, flag, "") == OK


def test_a_flagged_sum_may_leave_the_branch_that_keeps_it_from_wrapping():
    body = "32 %1 = in 0\n1 %2 = ult %1, #9\n{}if %2 {{\nblock b1:\n{}out 0 %3\n}} else {{\nblock b2:\n}}\nblock b3:"
    flagged_sum = "32 %3 = iadd.nuw %1, #5\n"
    assert (
        judged(body.format("", flagged_sum.replace(".nuw", "")), body.format(flagged_sum, "")) == OK
    )


@pytest.mark.parametrize(
    ("scale", "is_robust", "wanted"), [(4, True, "robust"), (8, True, OK), (4, False, OK)]
)
@pytest.mark.parametrize("is_load", [True, False])
def test_robust_buffer_access(is_load, scale, is_robust, wanted):
    start = f"32 %5 = in 0\n32 %6 = imul %5, #{scale}\n32 %7 = iadd %6, #4\n"
    if is_load:
        before = load("%1", "%6") + load("%2", "%7") + OUT
        after = WIDE.replace("#0", "%6").replace(V, "none") + OUT
    else:
        before = store("#1", "%6") + store("#2", "%7")
        after = "32x2 %1 = vec2 #1, #2\n" + store("%1", "%6", mask="xy")
    call = call_of("opt_load_store_vectorize", robust=is_robust)
    expect(judged(start + before, start + after, call=call), wanted)


@pytest.mark.parametrize(("mask", "wanted"), [("#6", "store breaks its new alignment"), ("#4", OK)])
def test_an_alignment_must_hold_in_a_larger_dispatch(mask, wanted):
    body = f"32x3 %1 = @load_workgroup_id\n32 %2 = iand %1.x, {mask}\n32 %3 = imul %2, #4\n"
    expect(flagged(body + store("#1", "%3").replace("mul=4", "mul=FLAG"), "4", "16"), wanted)


@pytest.mark.parametrize(("goal", "wanted"), [("%2", "another pointer"), ("%1", OK)])
def test_restrict_on_a_global_pointer(goal, wanted):
    body = "".join(load(f"%{n}", 8 * n, "restrict", bits=64, align=8) for n in (1, 2))
    body += "32 %3 = @load_global (%1) (access=FLAG, align_mul=4)\n32 %4 = iadd %3, #1\n"
    body += f"@store_global (%4, {goal}) (wrmask=x, align_mul=4)"
    expect(flagged(body, "none", "restrict"), wanted)
