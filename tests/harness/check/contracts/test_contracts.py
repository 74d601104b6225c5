"""A new contract needs only its place in the list."""

import pytest

from nirfuzz.harness.check import checker, contracts
from nirfuzz.harness.check.contracts.contract import Contract, breach
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.vm.screen import Screening
from support import shader


class NeverShrinks(Contract):
    def judge(self, evidence):
        before, after = (len(list(s.instructions())) for s in (evidence.before, evidence.after))
        return breach("it shrinks") if after < before else None


def forget_the_lists():
    contracts.contracts_of.cache_clear()
    checker._by_screening.cache_clear()


@pytest.fixture(params=[2, 99], ids=["among the screened", "last"])
def added(request, monkeypatch):
    listed = list(contracts.CONTRACTS.items())
    listed.insert(request.param, ("never_shrinks", NeverShrinks()))
    monkeypatch.setattr(contracts, "CONTRACTS", dict(listed))
    forget_the_lists()
    yield
    forget_the_lists()


def test_it_judges_a_step_that_the_vm_passes(added, new_mesa):
    source, screening = shader("32 %1 = in 0\n32 %2 = ineg %1\nout 0 %1"), Screening()
    chain = [new_mesa.passes["opt_dce"].with_defaults()]
    (outcome,) = checker.Checker(new_mesa, Oracle(source, 0, 4), screening).check(chain)
    assert (outcome.verdict, outcome.message) == ("contract", "it shrinks")
    assert screening.counts["passed"] == 1
