from collections import Counter

import pytest

from injected_faults import FAULTS
from nirfuzz.harness.python_target import PythonTarget
from support import first_defect


def test_there_are_faults_enough():
    counts = Counter(name for name, _ in FAULTS.values())
    assert counts.total() >= 30
    assert min(counts[name] for name in ("opt_if", "opt_memcpy", "opt_cse")) >= 5


@pytest.mark.parametrize("fault", FAULTS)
def test_the_ordinary_generator_catches_it(fault):
    name, function = FAULTS[fault]
    target = PythonTarget("faulty", "", {name: function})
    assert first_defect(target, name, seed=0, cases=3000)
