"""Barriers: workgroups, races, the outside agent and the obligation trace."""

import pytest

from nirfuzz.harness import assert_refines
from nirfuzz.harness.check import oracle
from support import DUMPS, execute, nirfuzz, shader, shader_text

GROUP = "workgroup_size: 4, 1, 1\nshared_size: 16"
SYNC = "@barrier (execution_scope=WORKGROUP, memory_scope=WORKGROUP, mem_semantics=ACQ|REL, mem_modes=shared)"
EXCHANGE = """
    32 %1 = @load_local_invocation_index
    32 %2 = imul %1, #4
    @store_shared (%1, %2) (wrmask=x, align_mul=4)
    {}
    32 %3 = ixor %2, #4
    32 %4 = @load_shared (%3) (align_mul=4)
    @store_ssbo (%4, #1, %2) (wrmask=x, align_mul=4)
"""


def barrier(semantics, modes="ssbo"):
    return f"@barrier (execution_scope=NONE, memory_scope=DEVICE, mem_semantics={semantics}, mem_modes={modes})"


@pytest.fixture
def check(tmp_path):
    def run(before, after, *options, header=""):
        paths = [tmp_path / "before.nir", tmp_path / "after.nir"]
        for path, body in zip(paths, (before, after), strict=True):
            path.write_text(shader_text(body, header))
        return nirfuzz("check", *paths, *options, "--inputs", 64, "--json").json

    return run


def test_invocations_exchange_values_across_a_barrier():
    assert execute(shader(EXCHANGE.format(SYNC), GROUP)) == [1, 0, 3, 2]


def test_a_racy_source_is_dropped(check):
    result = check(EXCHANGE.format(""), EXCHANGE.format(""), header=GROUP)
    assert result["verdict"] == "vacuous"
    assert "race" in result["message"]


def test_losing_a_control_barrier_is_a_defect(check):
    result = check(EXCHANGE.format(SYNC), EXCHANGE.format(""), header=GROUP)
    assert result["verdict"] == "miscompile"


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (barrier("ACQ"), "contract"),
        (barrier("NONE|VISIBLE"), "contract"),
        (barrier("REL"), "ok"),
        (barrier("ACQ", "shared"), "ok"),
    ],
)
@pytest.mark.parametrize("in_parts", [False, True])
def test_reusing_a_load_across_a_barrier(check, between, expected, in_parts, monkeypatch):
    if in_parts:
        monkeypatch.setattr(oracle, "_BYTES_BESIDE_AN_AGENT", 1)
    body = f"32 %1 = in 0\nout 0 %1\n{between}\n32 %2 = in 0\nout 1 {{}}"
    assert check(body.format("%2"), body.format("%1"), "--pass", "opt_cse")["verdict"] == expected


@pytest.mark.parametrize(("semantics", "expected"), [("REL", "contract"), ("ACQ", "ok")])
@pytest.mark.parametrize("after", ["{}\nout 0 #2", "{}\nout 0 #1\nout 0 #2"])
def test_dropping_or_delaying_a_store_across_a_barrier(check, after, semantics, expected):
    between = barrier(semantics)
    result = check(f"out 0 #1\n{between}\nout 0 #2", after.format(between), "--pass", "opt_dce")
    assert result["verdict"] == expected


@pytest.mark.parametrize(
    ("case", "name", "fixed_source", "message"),
    [
        ("historic/mm-dropped-progress", "lower_memory_model", "before.nir", "obligation is lost"),
        ("wrong/cpv-make-visible", "opt_copy_prop_vars", "before-fixed.nir", "value is reused"),
    ],
)
def test_mesas_ordering_defects(case, name, fixed_source, message):
    def result(before, after):
        files = (DUMPS / case / before, DUMPS / case / after)
        return nirfuzz("check", *files, "--pass", name, "--json").json

    faulty = result("before.nir", "after.nir")
    assert faulty["verdict"] == "contract"
    assert message in faulty["message"]
    assert result(fixed_source, "after-fixed.nir")["verdict"] == "ok"


def test_a_correct_lowering_is_accepted_and_no_lowering_is_not():
    before, after = (DUMPS / "right/coherent-lowering" / f"{n}.nir" for n in ("before", "after"))
    assert nirfuzz("check", before, after, "--pass", "lower_memory_model").code == 0
    assert nirfuzz("check", before, before, "--pass", "lower_memory_model").code == 1


def test_a_store_of_what_is_already_there_may_pass_an_acquire(check):
    store, acquire = "out 0 #0", barrier("ACQ")
    for earlier in ("", f"{store}\n"):
        before, after = f"{earlier}{store}\n{acquire}", f"{earlier}{acquire}\n{store}"
        assert check(before, after, "--pass", "opt_dce")["verdict"] == "ok"


def test_forwarding_a_store_across_an_acquire(check):
    body = f"out 0 #5\n{barrier('ACQ')}\n32 %1 = @load_ssbo (#1, #0) (align_mul=4)\nout 1 {{}}"
    assert check(body.format("%1"), body.format("#5"), "--pass", "opt_dce")["verdict"] == "contract"


STORE, LOAD = (line.strip() for line in EXCHANGE.splitlines() if "_shared" in line)
FENCE = (
    "@barrier (execution_scope=NONE, memory_scope=WORKGROUP, mem_semantics={}, mem_modes=shared)\n"
)
MEET = (
    "@barrier (execution_scope=WORKGROUP, memory_scope=NONE, mem_semantics=NONE, mem_modes=none)\n"
)
SYNCED = EXCHANGE.format(SYNC)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (EXCHANGE.replace(STORE, SYNC).format(STORE), "miscompile"),
        (EXCHANGE.format("").replace(LOAD, f"{LOAD}\n{SYNC}"), "miscompile"),
        (SYNCED.replace("mem_modes=shared", "mem_modes=ssbo"), "miscompile"),
        (
            SYNCED.replace(STORE, f"@store_shared (%1, #0) (wrmask=x, align_mul=4)\n{STORE}"),
            "miscompile",
        ),
        (EXCHANGE.format(MEET + FENCE.format("ACQ")), "miscompile"),
        (EXCHANGE.format(FENCE.format("REL") + MEET + FENCE.format("ACQ")), "ok"),
        (EXCHANGE.format(FENCE.format("ACQ|REL") + MEET), "ok"),
        (EXCHANGE.format(f"32 %9 = @load_shared (#0) (align_mul=4)\n{SYNC}"), "ok"),
    ],
)
def test_a_target_may_not_use_what_it_races_for(check, after, expected):
    assert check(SYNCED, after, header=GROUP)["verdict"] == expected


def test_a_wide_load_races_only_for_its_neighbours_bytes(check):
    def reading(load):
        return EXCHANGE.format("").replace(LOAD, load)

    own = reading("32 %4 = @load_shared (%2) (align_mul=4)")
    wide = "64 %8 = @load_shared (%2) (align_mul=4)\n32 %4 = unpack_64_2x32_split_x %8"
    assert check(own, reading(wide), header=GROUP.replace("16", "32"))["verdict"] == "ok"


def test_a_source_may_split_its_barrier_but_not_around_an_access(check):
    rest = MEET + FENCE.format("ACQ")
    split = EXCHANGE.format(FENCE.format("REL") + rest)
    late = EXCHANGE.replace(STORE, FENCE.format("REL") + STORE).format(rest)
    assert check(split, SYNCED, header=GROUP)["verdict"] == "ok"
    assert check(late, late, header=GROUP)["verdict"] == "vacuous"


@pytest.mark.parametrize("weaker", ["", barrier("ACQ").replace("DEVICE", "WORKGROUP")])
def test_only_a_pass_that_keeps_barriers_must_keep_an_idle_one(check, weaker):
    before, after = f"{barrier('ACQ')}\nout 0 #1", f"{weaker}\nout 0 #1"
    assert check(before, after, "--pass", "opt_cse")["verdict"] == "contract"
    result = check(before, after)
    assert (result["verdict"], result["notes"]) == ("ok", [])


ACQ, REL, BOTH = map(barrier, ("ACQ", "REL", "ACQ|REL"))
READ, USE = "32 %1 = in 0", "out 0 %1"
COHERENT_READ = "32 %1 = @load_ssbo (#0, #0) (access=coherent, align_mul=4)"
COHERENT_WRITE = "@store_ssbo (#7, #1, #0) (wrmask=x, access=coherent, align_mul=4)"
FOLLOW = "32 %2 = iand %1, #12\n32 %3 = @load_ssbo (#0, %2) (align_mul=4)"
MOVES = {
    "a load sinks past an acquire": ([READ, ACQ, USE], [ACQ, READ, USE], "ok"),
    "a load sinks past two": ([READ, ACQ, ACQ, USE], [ACQ, ACQ, READ, USE], "ok"),
    "a load and one that it steers sink": (
        [READ, FOLLOW, ACQ, "out 0 %3"],
        [ACQ, READ, FOLLOW, "out 0 %3"],
        "ok",
    ),
    "a load gives way to a later one": (
        [READ, ACQ, "32 %2 = in 0", USE, "out 1 %2"],
        [ACQ, READ, USE, "out 1 %1"],
        "ok",
    ),
    "a load rises above an acquire": ([ACQ, READ, USE], [READ, ACQ, USE], "reused"),
    "a later load gives way": (
        [READ, "32 %3 = in 0", ACQ, "32 %2 = in 0", "out 0 %3", "out 1 %2"],
        [READ, ACQ, USE, "out 1 %1"],
        "reused",
    ),
    "a load is made again": (
        [READ, USE, ACQ, "out 1 %1"],
        [READ, USE, ACQ, "32 %2 = in 0", "out 1 %2"],
        "reused",
    ),
    "a coherent load sinks": ([COHERENT_READ, ACQ, USE], [ACQ, COHERENT_READ, USE], "reused"),
    "a load sinks past a full barrier": ([READ, BOTH, USE], [BOTH, READ, USE], "reused"),
    "a load sinks past a release too": ([READ, REL, ACQ, USE], [REL, ACQ, READ, USE], "reused"),
    "a store rises above a release": ([REL, "out 0 #7"], ["out 0 #7", REL], "ok"),
    "a store rises above two": ([REL, REL, "out 0 #7"], ["out 0 #7", REL, REL], "ok"),
    "a store rises onto another": (["out 0 #5", REL, "out 0 #7"], ["out 0 #7", REL], "ok"),
    "a store sinks past a release": (["out 0 #7", REL], [REL, "out 0 #7"], "at a release"),
    "a coherent store rises": ([REL, COHERENT_WRITE], [COHERENT_WRITE, REL], "at a release"),
    "a store rises above a full barrier": ([BOTH, "out 0 #7"], ["out 0 #7", BOTH], "at a release"),
    "a store rises above an acquire": ([ACQ, "out 0 #7"], ["out 0 #7", ACQ], "moved above"),
    "a wrong value is released": (
        ["out 0 #5", REL, "out 0 #7"],
        ["out 0 #6", REL, "out 0 #7"],
        "at a release",
    ),
}


@pytest.mark.parametrize("options", [(), ("--pass", "opt_sink")])
@pytest.mark.parametrize("move", MOVES)
def test_an_access_may_enter_a_critical_section_but_not_leave_it(check, move, options):
    before, after, expected = MOVES[move]
    result = check("\n".join(before), "\n".join(after), *options)
    if expected == "ok":
        assert (result["verdict"], result["notes"]) == ("ok", [])
    else:
        assert result["verdict"] == "contract"
        assert expected in result["message"]


def test_reuse_shows_across_barriers_that_were_merged(check):
    body = "32 %1 = in 0\nout 0 %1\n{}\n32 %2 = in 0\nout 1 {}"
    before = body.format(f"{REL}\n{ACQ}", "%2")
    assert check(before, body.format(BOTH, "%2"))["verdict"] == "ok"
    assert "reused" in check(before, body.format(BOTH, "%1"))["message"]


@pytest.mark.parametrize("repeats", [1, 40])
def test_barriers_that_are_alike_by_coincidence_are_not_paired(check, repeats):
    """The agent's flips steer the result into a branch that makes up for the missing barriers."""
    step = f"{REL}\n32 %{{}} = @ssbo_atomic (#1, #8, #1) (atomic_op=xchg)\n{ACQ}\n"
    steps = "".join(step.format(100 + n) for n in range(repeats + 1))
    rest = f"{READ}\n1 %2 = ine %1, #0\nif %2 {{\n}} else {{\n{REL}\n{ACQ}\n}}\n{USE}"
    after = steps.replace(f"{ACQ}\n{REL}\n", "", 1)
    options = "--pass", "opt_acquire_release_barriers"
    assert check(steps + rest, after + rest, *options)["verdict"] == "ok"


def test_barriers_that_the_agent_ignores_are_noted(check):
    body = "32 %1 = in 0\n" + f"{barrier('ACQ')}\n" * 65 + "out 0 %1"
    assert check(body, body)["notes"] == [
        "not checked: memory ordering, as a run has over 64 barriers"
    ]


def test_an_assertion_warns_of_what_it_did_not_check():
    with pytest.warns(UserWarning, match="not checked: memory ordering"):
        assert_refines(shader(f"{READ}\n{ACQ}\nout 0 #1"), shader("out 0 #1"))


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("32 %1 = @ssbo_atomic (#1, #0, #0) (atomic_op=xchg)", "ok"),
        ("@store_ssbo (#0, #1, #0) (wrmask=x, access=atomic, align_mul=4)", "ok"),
        ("@store_ssbo (#0, #1, #0) (wrmask=x, align_mul=4)", "miscompile"),
        ("32 %1 = @ssbo_atomic (#1, #0, #1) (atomic_op=xchg)", "miscompile"),
    ],
)
def test_a_targets_atomics_do_not_race(check, after, expected):
    before = "32 %1 = @ssbo_atomic (#1, #0, #0) (atomic_op=umin)"
    assert check(before, after, header=GROUP)["verdict"] == expected
