"""A result is a hang only if its loop never ends."""

import pytest

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.interp.policy import Policy
from support import shader

CLOSED = "32 %1 = in 0\n32 %2 = {}\n32 %3 = imul %2, #3\nout 0 %3"
LOOP = """32 %1 = in 0
    32 %2 = {bound}
    loop {{
    block b1:
    32 %3 = phi b0: {start}, b4: %6
    32 %4 = phi b0: #0, b4: %7
    32 %8 = {counter}
    1 %5 = {test}
    if %5 {{
    block b2:
    break
    }} else {{
    block b3:
    }}
    block b4:
    32 %6 = {step}
    32 %7 = iadd %4, #3
    }}
    block b5:
    out 0 {result}"""
IN_VARIABLES = """32 %1 = in 0
    32 %2 = iand %1, #7
    32 %10 = deref_var &i (shader_temp uint)
    32 %11 = deref_var &sum (shader_temp uint)
    @store_deref (%10, #0) (wrmask=x)
    @store_deref (%11, #0) (wrmask=x)
    loop {{
    32 %3 = @load_deref (%10)
    1 %5 = uge %3, %2
    if %5 {{
    break
    }}
    32 %4 = @load_deref (%11)
    32 %7 = iadd %4, #3
    @store_deref (%11, %7) (wrmask=x)
    32 %6 = iadd %3, {}
    @store_deref (%10, %6) (wrmask=x)
    }}
    32 %9 = @load_deref (%11)
    out 0 %9"""
VARIABLES = "".join(f"decl_var INTERP_MODE_NONE none uint {name}\n" for name in ("i", "sum"))
FEW = "iand %1, #7"


def loop(bound=FEW, start="#0", test="uge %8, %2", step="iadd %3, #1", counter="mov %3", result="%4"):  # fmt: skip
    return LOOP.format(**locals())


def judged(before, after):
    oracle = Oracle(shader(before, VARIABLES), 0, 24, fuel=64)
    return oracle, oracle.judge(shader(after, VARIABLES), Policy.BIT_EXACT)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CLOSED.format(FEW), loop(step="mov %3")),
        (CLOSED.format(FEW), loop(step="ixor %3, #1")),
        (CLOSED.format(FEW), loop(test="ult %2, #0")),
        (CLOSED.format(FEW), IN_VARIABLES.format("#0")),
        (CLOSED.format("iand %1, #6"), loop("iand %1, #6", counter="iadd %3, #1", test="ieq %8, %2", result="%4").replace("b0: #0, b4: %7", "b0: #3, b4: %7")),
        (loop(), loop(start="%2", step="mov %8", counter="iadd %3, #-1", test="ieq %8, #0").replace("b0: #0, b4: %7", "b0: #3, b4: %7")),
    ],
    ids=["no step", "a cycle", "no exit", "in variables", "a missed bound", "down from 0"],
)  # fmt: skip
def test_a_loop_that_never_ends_is_a_hang(before, after):
    assert judged(before, after)[1].verdict == "hang"


def test_a_closed_form_may_become_a_long_loop(prover):
    after = loop("iand %1, #2047")
    oracle, outcome = judged(CLOSED.format("iand %1, #2047"), after)
    assert (outcome.verdict, outcome.notes) == ("ok", [])
    assert prover.prove(oracle, shader(after), Policy.BIT_EXACT).verdict == "bounded"


def test_a_fault_late_in_a_long_loop_shows():
    after = loop("iand %1, #2047", test="uge %8, %9").replace("loop {", "32 %9 = umin %2, #1500\nloop {")  # fmt: skip
    assert judged(CLOSED.format("iand %1, #2047"), after)[1].verdict == "miscompile"


@pytest.mark.parametrize("bound", ["mov %1", "iadd %1, #-1"])
@pytest.mark.parametrize(
    "form", [{}, {"start": "%2", "step": "iadd %3, #-1", "test": "ieq %8, #0"}]
)
def test_inputs_that_use_up_the_fuel_are_counted(bound, form):
    outcome = judged(CLOSED.format(bound), loop(bound, **form))[1]
    assert outcome.verdict == "ok" and "used up its fuel" in outcome.notes[0]


def test_with_no_other_input_it_is_unknown():
    slowly = loop("ior %1, #1", counter="ushr %3, #16", result="%1")
    assert judged("32 %1 = in 0\nout 0 %1", slowly)[1].verdict == "unknown"
