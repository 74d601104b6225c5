"""The native VM judges graphics stages as the interpreter does."""

import pytest

from graphics_pairs import RIGHT, WRONG
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.rules_in_force import flag_policy
from nirfuzz.harness.check.vm.screen import Claim, Screening
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.step import QUICK, Step
from nirfuzz.harness.model.verdict import Verdict
from stage_text import EVALUATION, pipeline
from support import shader


def screened(mesa, before, after):
    """What the VM did. The interpreter is made to find every result wrong."""
    screening, result = Screening(), pipeline(*after)
    checker = Checker(mesa, Oracle(pipeline(*before), 0, 32), screening)
    step = Step(result=lambda: result, snapshot=mesa.client.encode(result))
    claim = Claim(Step(), step, flag_policy(mesa))
    checker.screen.judge(claim, lambda: Outcome(Verdict.MISCOMPILE))
    return screening


@pytest.mark.parametrize("name", WRONG)
def test_it_passes_no_planted_fault(name, new_mesa):
    assert not screened(new_mesa, *WRONG[name]).counts["passed"]


def test_it_passes_most_right_pairs_and_fails_none(new_mesa):
    counts = [screened(new_mesa, *pair).counts for pair in RIGHT.values()]
    assert sum(each["passed"] for each in counts) >= 0.7 * len(RIGHT)
    assert not any(each["failed"] for each in counts)


@pytest.mark.parametrize(("array", "verdict"), [("[32][12]", "ok"), ("[32][300]", "unsupported")])
def test_a_source_without_semantics_is_counted_and_ends_no_campaign(array, verdict, new_mesa):
    """The vertices of a patch do not count toward the limit on slots."""
    declared = f"decl_var shader_in INTERP_MODE_FLAT none uint{array} a (VARYING_SLOT_VAR0.x, 0, 0)"
    body = f"""32 %1 = deref_var &a (shader_in uint{array})
        32 %2 = deref_array &(*%1)[#1] (shader_in uint{array[4:]})
        32 %3 = deref_array &(*%2)[#1] (shader_in uint)
        32 %4 = @load_deref (%3)
        32 %5 = iadd %4, %4
        out 0 %4"""
    source = shader(body, f"{EVALUATION}\n{declared}")
    checker = Checker(new_mesa, Oracle(source, 0, 8), Screening())
    (step,) = checker.check([new_mesa.passes["opt_dce"].with_defaults()], QUICK)
    assert step.verdict == verdict
