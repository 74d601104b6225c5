"""Faults of lowerings that no run shows: work left undone, work not asked for, and wrong bases."""

from dataclasses import replace

import pytest

from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.jobs import JOBS
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.passes.lists import requested_passes
from nirfuzz.harness.targets.python.target import PythonTarget
from stage_text import FRAGMENT, VERTEX, load, pipeline, store
from support import first_defect, shader

LOWERINGS = {n: spec for n, spec in CATALOGUE.items() if "postconditions" in spec.contracts}
ONLY_BOUNDED = [
    name
    for name, spec in LOWERINGS.items()
    if spec.contracts["postconditions"]["jobs"] == {"variables_of_other_modes"}
]
"""These may do nothing."""
OF_A_TREE = "lower_convert_alu_types"
"""Its intrinsic is generated only once a Mesa target has lent its record."""
CONDITION = load("32 %1", "VAR0") + store("%1", "DATA0") + "1 %2 = ieq %1, #7\n"
CONDITIONAL, BRANCHING = "@demote_if (%2)\n", "if %2 {\n@demote\n} else {\n}\n"


def giving(name, result=None):
    """A target whose pass makes `result` of any shader, and whose other passes do nothing."""

    def run(source):
        if result:
            source.functions = result.functions
        return bool(result)

    others = {other: lambda source: False for other, _ in CATALOGUE[name].runs_after}
    target = PythonTarget("mine", "", {**others, name: run})
    target.passes[name] = replace(target.passes[name], parameters=CATALOGUE[name].parameters)
    return target


def last_outcome(target, passes, source):
    chain = [request.call() for request in requested_passes(passes, target)]
    *_, outcome = Checker(target, Oracle(source, 0, 16)).check(chain)
    return outcome


def test_each_job_belongs_to_a_pass():
    named = {job for spec in LOWERINGS.values() for job in spec.contracts["postconditions"]["jobs"]}
    assert named == set(JOBS)


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n in LOWERINGS if n not in (*ONLY_BOUNDED, OF_A_TREE)])
def test_a_campaign_sees_a_lowering_that_does_nothing(name):
    assert first_defect(giving(name), name, 1, 400, lambda o: "which it is to lower" in o.message)


def test_a_conversion_that_is_left_is_seen(new_mesa):
    name = OF_A_TREE
    assert first_defect(giving(name), name, 1, 40, lambda o: "which it is to lower" in o.message)


@pytest.mark.parametrize("name", ONLY_BOUNDED)
@pytest.mark.parametrize(
    ("modes", "verdict"), [("function_temp", "ok"), ("shader_temp", "contract")]
)
def test_a_pass_on_variables_keeps_to_its_modes(name, modes, verdict):
    source = shader("decl_var INTERP_MODE_NONE none uint[2] unused\nout 0 #1")
    outcome = last_outcome(giving(name, shader("out 0 #1")), f"{name}(modes={modes})", source)
    assert outcome.verdict == verdict


@pytest.mark.parametrize(
    ("option", "result", "message"),
    [
        ("lower_demote_if_to_cf", BRANCHING, ""),
        ("lower_demote_if_to_cf", "", "the pass leaves a demote_if, which it is to lower"),
        ("lower_terminate_if_to_cf", "", ""),
        ("lower_terminate_if_to_cf", BRANCHING, "lowers a demote_if, which it is to leave"),
    ],
)
def test_a_lowering_does_what_its_arguments_say_and_no_more(option, result, message):
    target = giving("lower_discard_if", result and pipeline((FRAGMENT, CONDITION + result)))
    source = pipeline((FRAGMENT, CONDITION + CONDITIONAL))
    outcome = last_outcome(target, f"lower_discard_if(options={option})", source)
    assert outcome.verdict == ("contract" if message else "ok") and message in outcome.message


def test_a_python_pass_is_not_held_to_arguments_that_it_lacks():
    target = giving(name := "lower_discard_if", pipeline((FRAGMENT, CONDITION + BRANCHING)))
    target.passes[name] = replace(target.passes[name], parameters={})
    source = pipeline((FRAGMENT, CONDITION + CONDITIONAL))
    assert last_outcome(target, name, source).verdict == "ok"


def numbered(*bases):
    places = (("VAR0", 0), ("VAR0", 1), ("VAR1", 0))
    stores = (
        store("%1", place, component=component).replace("base=0", f"base={base}")
        for (place, component), base in zip(places, bases, strict=True)
    )
    return pipeline((VERTEX, load("32 %1", "GENERIC0") + "".join(stores)))


@pytest.mark.parametrize(
    ("bases", "modes", "message"),
    [
        ((0, 0, 1), "out", ""),
        ((1, 1, 1), "out", "the pass gives two slots one base"),
        ((0, 1, 2), "out", "the pass gives one slot two bases"),
        ((1, 1, 1), "in", ""),
    ],
)
def test_each_slot_gets_a_base_of_its_own(bases, modes, message):
    target = giving("recompute_io_bases", numbered(*bases))
    outcome = last_outcome(target, f"recompute_io_bases(modes={modes})", numbered(4, 4, 9))
    assert (outcome.verdict, outcome.message) == ("contract" if message else "ok", message)
