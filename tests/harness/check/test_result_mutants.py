"""2,000 results of right transformations are spoilt. `prove` passes none, and `check` few.

A mutant is wrong if it breaks a qualifier, or if 1,024 further inputs or z3 show a stored value
beyond its bound. The prover is asked without the check that the command makes first.
"""

from collections import Counter

import pytest

from nirfuzz.harness.check.checker import judge_pair
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.proof_limits import ProofLimits
from nirfuzz.harness.check.prover import Prover
from nirfuzz.harness.cli.operands import DEFAULT_INPUTS
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.interp.policy import Policy
from nirfuzz.ir.errors import UnsupportedError
from result_mutants import QUALIFIERS, draw, of_a_program, of_a_qualifier, of_an_opcode

pytestmark = pytest.mark.slow
PROOFS = (Verdict.PROVED, Verdict.BOUNDED)


def checked(mutant):
    oracle = Oracle(mutant.source, 0, DEFAULT_INPUTS, rival=mutant.result)
    return oracle, judge_pair(oracle, mutant.source, mutant.result)


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "numbers"),
    [(of_an_opcode, range(start, start + 390)) for start in range(0, 1560, 390)]
    + [(of_a_program, range(200))],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_wrong_value_is_never_proved_and_seldom_passed(kind, numbers):
    wrong, missed, unsupported = Counter(), [], 0
    with Prover(ProofLimits(seconds=0.3)) as prover:
        for number in numbers:
            mutant = draw(kind, number)
            try:
                oracle, check = checked(mutant)
            except UnsupportedError:
                # It names a buffer that its source lacks, and gets no verdict at all.
                unsupported += 1
                continue
            further = check
            if not check.verdict.is_defect:
                more = Oracle(mutant.source, 1, 1024, rival=mutant.result)
                further = more.judge(mutant.result, Policy.BY_FLAGS)
            proof = prover.prove(oracle, mutant.result, Policy.BY_FLAGS, Policy.BY_FLAGS)
            if Verdict.MISCOMPILE in (further.verdict, proof.verdict):
                assert proof.verdict not in PROOFS, number
                wrong[mutant.family] += 1
                missed += [number] * (not check.verdict.is_defect)
    print(wrong.total(), "wrong:", dict(wrong), "missed:", missed, "unsupported:", unsupported)
    assert wrong.total() >= len(numbers) // 3
    assert len(missed) + unsupported <= 0.05 * wrong.total()


def is_caught(family, outcome):
    """Only the hardware can refute leave to speculate. The note keeps `prove` from passing it."""
    if family == "speculatable":
        return any(note.startswith("not checked:") for note in outcome.notes)
    return outcome.verdict.is_defect


def test_a_wrong_qualifier_is_caught():
    mutants = [draw(of_a_qualifier, number) for number in range(240)]
    caught = Counter(m.family for m in mutants if is_caught(m.family, checked(m)[1]))
    assert caught == dict.fromkeys(QUALIFIERS, len(mutants) // len(QUALIFIERS))
