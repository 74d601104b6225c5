"""The native VM judges graphics stages as the interpreter does."""

import pytest

from graphics_pairs import RIGHT, WRONG
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.rules_in_force import flag_policy
from nirfuzz.harness.check.vm.screen import Claim, Screening
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.step import Step
from nirfuzz.harness.model.verdict import Verdict
from stage_text import pipeline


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
