"""Campaigns see lost and invented qualifiers, whether or not the VM screens their checks."""

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.check.checker import judge_pair
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.vm.machine import machine_of
from nirfuzz.harness.check.vm.screen import Claim, Screen, Screening
from nirfuzz.harness.model.step import Step
from nirfuzz.harness.passes.declaring import qualifiers
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import Alu, Intrinsic, clone
from nirfuzz.ir.flags import Access, AluFlag, Mode
from support import first_defect


def accesses(shader, *actions):
    return [
        instr
        for instr in shader.instructions()
        if isinstance(instr, Intrinsic) and instr.op.action in actions and "access" in instr.indices
    ]


def dropping(flag):
    def edit(shader):
        for access in accesses(shader, "load", "store"):
            access.indices["access"] &= ~flag

    return edit


def adding(flag, action):
    def edit(shader):
        for access in accesses(shader, action):
            access.indices["access"] |= flag * bool(access.modes & Mode.SSBO)

    return edit


def halve_ranges(shader):
    for instr in shader.instructions():
        if isinstance(instr, Intrinsic) and "range" in instr.indices:
            instr.indices["range"] = max(1, instr.indices["range"] // 2)


def promise_no_wrap(shader):
    for instr in shader.instructions():
        if isinstance(instr, Alu) and instr.op.name == "iadd":
            instr.flags |= AluFlag.NO_UNSIGNED_WRAP


FAULTS = {
    "no longer volatile": dropping(Access.VOLATILE),
    "no longer coherent": dropping(Access.COHERENT),
    "becomes a plain": dropping(Access.ATOMIC),
    "marked restrict": adding(Access.RESTRICT, "load"),
    "marked writeonly": adding(Access.NON_READABLE, "store"),
    "outside the range": halve_ranges,
    "wraps": promise_no_wrap,
}


def is_passed_by_the_vm(mesa, oracle, after):
    screen = Screen(machine_of(mesa), oracle, mesa.client.encode(oracle.shader), Screening())
    claim = Claim(Step(), Step(snapshot=mesa.client.encode(after)), Policy.BIT_EXACT)
    asked = []
    screen.judge_qualifiers(claim, True, lambda: asked.append(True))
    return not asked


@pytest.mark.parametrize("reason", FAULTS)
def test_generated_shaders_show_each_fault_and_the_vm_hands_it_on(new_mesa, reason):
    limits, found = Limits(new_mesa.rejects, new_mesa.knows), 0
    for seed in range(400):
        source = generate(SeededChoices("tallies", seed), "buffers", 20, limits)
        FAULTS[reason](after := clone(source))
        if new_mesa.client.encode(after) == new_mesa.client.encode(source):
            continue
        outcome = judge_pair(oracle := Oracle(source, seed, 16), source, after)
        if outcome.verdict == "contract" and reason in outcome.message:
            assert not is_passed_by_the_vm(new_mesa, oracle, after)
            if (found := found + 1) == 2:
                return
    pytest.fail(f"only {found} shaders showed it")


def test_the_vm_passes_a_step_that_forgets_promises(new_mesa):
    limits = Limits(new_mesa.rejects, new_mesa.knows)
    for seed in range(12):
        source = generate(SeededChoices("tallies", seed), "buffers", 20, limits)
        dropping(Access.RESTRICT | Access.NEVER_WRITTEN | Access.CAN_SPECULATE)(
            after := clone(source)
        )
        assert is_passed_by_the_vm(new_mesa, Oracle(source, seed, 16), after)


@pytest.mark.slow
def test_a_campaign_sees_a_vectoriser_that_ignores_robustness(new_mesa, monkeypatch):
    """Mesa's is right, so it is held to robustness where it was not asked for it."""
    name = "opt_load_store_vectorize"
    terms = qualifiers(is_robust="wide", robust_modes="modes")["qualifiers"]
    monkeypatch.setitem(new_mesa.passes[name].contracts, "qualifiers", terms)
    passes = f"{name}(wide=true, robust=false, modes=ssbo)"
    assert first_defect(new_mesa, passes, 1, 400, lambda outcome: "robust" in outcome.message)
