from itertools import islice

import pytest

from injected_faults import FAULTS
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.targets.python.target import PythonTarget
from nirfuzz.interp.policy import Policy
from support import SCALE


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_the_ordinary_generator_catches_it_and_the_prover_never_passes_it(fault, prover):
    name, function = FAULTS[fault]
    target = PythonTarget("faulty", "", {name: function})
    trials = Trials(target, Settings(target.name, name))
    defects = (
        (checker.oracle, outcome)
        for number in range(3000)
        for checker, outcome in trials.outcomes(number)
        if outcome.verdict.is_defect
    )
    caught = list(islice(defects, SCALE))
    assert caught
    # `prove` tests the contracts on concrete inputs. The prover's part is a wrong result.
    for oracle, outcome in caught:
        if outcome.after and outcome.verdict in ("miscompile", "hang"):
            assert prover.prove(oracle, outcome.after, Policy.BIT_EXACT).verdict.exit_code
