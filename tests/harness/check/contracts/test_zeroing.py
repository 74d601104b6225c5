"""Passes that zero shared memory, whose work no defined run of the source can see."""

import pytest

from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.contracts.zeroing import NOT_ZEROED
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.vm.screen import Screening
from nirfuzz.harness.passes.lists import requested_passes
from nirfuzz.harness.targets.python.target import PythonTarget
from nirfuzz.ir import Builder
from nirfuzz.ir.flags import Mode, Semantics
from support import first_defect, shader

EARLY, LATE = ZEROERS = "zero_initialize_shared_memory", "clear_shared_memory"
PAIR = "workgroup_size: 2, 1, 1\nshared_size: 16"


def zeroes(name, pairs=range(2), value=0, waits=True, is_misplaced=False):
    """For two invocations, each of which takes one word of each pair."""

    def run(source):
        builder = Builder.detached()
        offset = builder.alu(
            "imul", builder.intrinsic("load_local_invocation_index"), builder.const(32, 4)
        )
        word = builder.const(32, value)
        for pair in pairs:
            builder.intrinsic("store_shared", word, offset, base=8 * pair, align_mul=4)
        if waits:
            scopes = dict.fromkeys(("execution_scope", "memory_scope"), "WORKGROUP")
            builder.intrinsic(
                "barrier", **scopes, memory_semantics=Semantics.ORDERING, memory_modes=Mode.SHARED
            )
        is_late, body = (name == LATE) != is_misplaced, source.entrypoint.body
        instrs = body[-1 if is_late else 0].instrs
        place = len(instrs) if is_late else 0
        instrs[place:place] = builder.block.instrs
        return True

    return PythonTarget("mine", "", {name: run})


def last_outcome(target, passes, header, screening=None):
    chain = [request.call() for request in requested_passes(passes, target)]
    oracle = Oracle(shader("32 %1 = in 0", header), 0, 4)
    *_, outcome = Checker(target, oracle, screening).check(chain)
    return outcome


@pytest.mark.parametrize("name", ZEROERS)
def test_a_pass_that_zeroes_every_word_is_right(name):
    assert last_outcome(zeroes(name), name, PAIR).verdict == "ok"


@pytest.mark.parametrize("name", ZEROERS)
@pytest.mark.parametrize("fault", [{"pairs": [0]}, {"pairs": [1]}, {"value": 1 << 31}])
def test_a_word_that_is_left_breaks_the_contract(name, fault):
    outcome = last_outcome(zeroes(name, **fault), name, PAIR)
    assert (outcome.verdict, outcome.signature) == ("contract", NOT_ZEROED)


@pytest.mark.parametrize("fault", [{"waits": False}, {"is_misplaced": True}])
def test_the_zeros_must_be_there_before_the_shader_reads(fault):
    assert last_outcome(zeroes(EARLY, **fault), EARLY, PAIR).signature == NOT_ZEROED


@pytest.mark.parametrize("name", ZEROERS)
def test_a_campaign_sees_a_pass_that_does_nothing(name):
    idle = PythonTarget("mine", "", {name: lambda source: False})
    assert first_defect(idle, name, seed=1, cases=200).signature == NOT_ZEROED


@pytest.mark.parametrize("name", ZEROERS)
@pytest.mark.parametrize("arguments", ["chunk_size=4", "chunk_size=16", "chunk_size=8, limit=16"])
@pytest.mark.parametrize("header", ["shared_size: 44", "workgroup_size: 3, 2, 1\nshared_size: 100"])
def test_mesa_zeroes_what_it_is_asked_to(mesa, name, arguments, header):
    outcome = last_outcome(mesa, f"{name}({arguments})", header)
    assert outcome.verdict == "ok" and outcome.compared


@pytest.mark.parametrize("screening", [None, Screening()])
def test_a_long_loop_over_shared_memory_is_no_hang(new_mesa, screening):
    outcome = last_outcome(new_mesa, EARLY, "shared_size: 4400", screening)
    assert outcome.verdict == "ok" and not outcome.is_disputed
