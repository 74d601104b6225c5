"""Quads, the sampler, patches, emitted vertices and linked stages: each with planted faults."""

import pytest

from graphics_pairs import ENDS, FIRST, OWN, RIGHT, WRONG, passed
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.interp.concrete.run import drop_reasons
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import parse, print_shader
from stage_text import CONTROL, GEOMETRY, pipeline, store


def judged(before, after):
    return (
        Oracle(pipeline(*before), 0, 32).judge(pipeline(*after), Policy.BY_FLAGS, True).strictly()
    )


@pytest.mark.parametrize("name", RIGHT)
def test_what_lowerings_rely_on_holds(name):
    assert judged(*RIGHT[name]).verdict == "ok"


@pytest.mark.parametrize("name", WRONG)
def test_a_planted_fault_is_a_miscompile(name):
    assert judged(*WRONG[name]).verdict == "miscompile"


def test_invocations_that_disagree_on_a_patch_leave_it_undefined():
    disagreeing = [(CONTROL, OWN + store("%1", "PATCH0"))]
    assert judged(disagreeing, [(CONTROL, OWN + store("#9", "PATCH0"))]).verdict == "vacuous"


def test_more_vertices_than_the_header_allows_have_no_meaning():
    oracle = Oracle(pipeline((GEOMETRY, ENDS + FIRST * 5)), 0, 8)
    assert drop_reasons(oracle.source_runs()).total() == 8


def test_linked_stages_round_trip():
    text = print_shader(pipeline(*passed()))
    assert [stage.stage for stage in parse(text).stages] == ["VERTEX", "FRAGMENT"]
    assert print_shader(parse(text)) == text
