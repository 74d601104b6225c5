"""Ordering in chains and campaigns, with faults planted in Python passes."""

import random

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.check.checker import Checker, judge_pair
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.rules_in_force import BarrierRule
from nirfuzz.harness.check.vm.machine import DeclinedError, machine_of
from nirfuzz.harness.check.vm.protocol import Answer
from nirfuzz.harness.check.vm.screen import Screening
from nirfuzz.harness.passes.lists import saved_chain
from nirfuzz.interp.concrete.synchronisation import is_barrier
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import parse
from nirfuzz.ir.clone import clone
from support import ROOT, nirfuzz

PASSES = """
from nirfuzz.ir.flags import Mode, Semantics

def _changing(shader, index, change):
    found = [i for i in shader.instructions() if index in getattr(i, "indices", ())]
    old = [barrier.indices[index] for barrier in found]
    for barrier in found:
        barrier.indices[index] = change(barrier.indices[index])
    return old != [barrier.indices[index] for barrier in found]

def widens(shader):
    return _changing(shader, "memory_modes", lambda modes: modes | Mode.SSBO | Mode.IMAGE)

def narrows(shader):
    return _changing(shader, "memory_scope", lambda scope: min(scope, 4))

def forgets_acquire(shader):
    return _changing(shader, "memory_semantics", lambda bits: bits & ~Semantics.ACQUIRE or Semantics.RELEASE)

def forgets_available(shader):
    return _changing(shader, "memory_semantics", lambda bits: bits & ~Semantics.MAKE_AVAILABLE)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("widens", None),
        ("narrows", "only at WORKGROUP scope"),
        ("forgets_acquire", "no longer waits for an acquire"),
        pytest.param("forgets_available", "no longer made available", marks=pytest.mark.slow),
    ],
)
def test_a_campaign_catches_a_pass_that_weakens_barriers(tmp_path, name, message):
    (module := tmp_path / "mine.py").write_text(PASSES)
    # Few shaders have a plain write, both barriers and a flag, in that order.
    cases = 50 if name == "forgets_available" else 12
    options = "--profile", "barriers", "--seed", 1, "--cases", cases, "--jobs", 1, "--json"
    shares = "--prove-share", 0, "--reduce-share", 0, "--out", tmp_path / "out"
    report = nirfuzz("fuzz", "--target", module, "--pass", name, *options, *shares).json
    found = [f["message"] for f in report["findings"]]
    assert any(message in text for text in found) if message else not found


@pytest.mark.parametrize("screening", [None, Screening()], ids=["interpreter", "vm"])
def test_a_later_pass_is_checked_after_one_has_changed_the_barriers(mesa, screening):
    text = (ROOT / "corpus/opt_load_store_vectorize-global-barrier.nir").read_text()
    barrier = next(line for line in text.splitlines(keepends=True) if "@barrier" in line)
    source = parse(text.replace(barrier, barrier * 2))
    chain = saved_chain("opt_combine_barriers,opt_load_store_vectorize", mesa)
    first, second = Checker(mesa, Oracle(source, 0, 16), screening).check(chain)
    assert (first.verdict, first.compared, first.notes) == ("ok", True, [])
    assert (second.verdict, second.is_disputed) == ("contract", False)


@pytest.mark.parametrize("screening", [None, Screening()], ids=["interpreter", "vm"])
def test_memory_that_a_pass_has_found_constant_is_left_alone(old_mesa, screening):
    text = (ROOT / "corpus/opt_copy_prop_vars-make-visible.nir").read_text()
    source = parse(text.replace("INTERP_MODE_NONE none", "INTERP_MODE_NONE restrict"))
    outcomes = list(
        Checker(old_mesa, Oracle(source, 0, 16), screening).check(
            saved_chain("opt_access,opt_cse", old_mesa)
        )
    )
    assert [(o.verdict, o.compared) for o in outcomes] == [("ok", True)] * 2


def test_the_vm_passes_no_change_of_barriers_that_the_interpreter_refuses(new_mesa):
    machine, encode, seen = machine_of(new_mesa), new_mesa.client.encode, set()
    for seed in range(30):
        limits, rng = Limits(new_mesa.rejects, new_mesa.knows), random.Random(seed)
        source = generate(SeededChoices("order", seed), "barriers", limits=limits)
        after = clone(source)
        if not (barriers := list(filter(is_barrier, after.instructions()))):
            continue
        indices = rng.choice(barriers).indices
        name = rng.choice(["memory_modes", "memory_semantics", "memory_scope", "execution_scope"])
        indices[name] = (
            indices[name] // 3 * 2 if "scope" in name else indices[name] & indices[name] - 1
        )
        oracle = Oracle(source, seed, 8)
        machine.load(encode(source), oracle.batches[0], oracle.fuel)
        try:
            arguments = Policy.BIT_EXACT, BarrierRule.ORDERING, encode(source)
            passes = machine.judge(encode(after), *arguments) is Answer.PASSES
        except DeclinedError:
            passes = False
        seen.add((passes, judge_pair(oracle, source, after).verdict.is_defect))
        assert (True, True) not in seen, seed
    assert {(True, False), (False, True)} <= seen
