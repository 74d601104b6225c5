"""Stages and slots are typed, print as they were read, and still work as the text that they were."""

import pickle
from dataclasses import replace

import pytest

from nirfuzz.interp.lowering import to_core
from nirfuzz.ir import Shader, Stage, UnsupportedError, Variable, clone, parse, print_shader
from nirfuzz.ir.flags import Mode
from nirfuzz.ir.foreign import foreign_op
from nirfuzz.ir.slots import Interpolation, IoIndices, Location, Precision, Slot
from nirfuzz.ir.types import Vector

TEXT = """shader: MESA_SHADER_{}
{}
decl_function main () (entrypoint)
impl main {{
    block b0:
    block b1:
}}
"""


@pytest.mark.parametrize("stage", Stage)
def test_every_stage_survives_text_and_pickling(stage):
    shader = parse(print_shader(parse(TEXT.format(stage.name, ""))))
    assert shader.stage is stage
    assert pickle.loads(pickle.dumps(shader)).stage is stage


def test_a_stage_of_a_later_mesa_is_read_and_printed_but_not_run():
    shader = parse(TEXT.format("WORK_GRAPH", ""))
    assert "shader: MESA_SHADER_WORK_GRAPH\n" in print_shader(shader)
    with pytest.raises(UnsupportedError, match="no semantics for work_graph shaders"):
        to_core(shader)


def test_a_name_stands_for_its_stage():
    shader = parse(TEXT.format("COMPUTE", ""))
    assert shader.stage == "COMPUTE" == f"{shader.stage}" == Shader().stage
    shader.stage = "FRAGMENT"
    assert parse(print_shader(shader)).stage is Stage.FRAGMENT
    assert "discarded" in [var.name for var in to_core(shader).variables]
    named = Shader(stage="COMPUTE", functions=shader.functions)
    assert to_core(named) is named


def test_a_variables_slot_is_parsed_and_printed_back():
    line = "decl_var shader_in INTERP_MODE_FLAT none mediump vec2 uv (VARYING_SLOT_VAR3.zw, 1, 0)"
    shader = parse(TEXT.format("FRAGMENT", line))
    location = Location("VARYING_SLOT_VAR", "3")
    assert shader.variables[0].slot == Slot(location, 2, 2, Interpolation.FLAT, Precision.MEDIUM)
    assert line in print_shader(clone(shader))


@pytest.mark.parametrize(
    "place", ["", "FRAG_RESULT_DEPTH", "VAR07_16BIT.y", "VAR1.abcdef", "VAR1.zx", "VAR1.", ".x"]
)
def test_a_location_is_still_a_field_of_text(place):
    var = Variable("v", Mode.SHADER_IN, Vector("float"), 0, 0, 0, 0, "none", None, place, 5)
    assert (var.location, var.element) == (place, 5)
    assert replace(var, name="w").location == place
    assert replace(var, location="VAR2.y").slot == Slot(Location("VAR", "2"), 1, 1)
    var.location = "POS"
    assert var.slot == Slot(Location("POS"))


def test_an_intrinsics_slot_is_parsed():
    text = "base=2, wrmask=xz, component=1, io location=FRAG_RESULT_DATA0 slots=3 dualsrc mediump"
    location = Location("FRAG_RESULT_DATA", "0")
    slot = Slot(location, 1, precision=Precision.MEDIUM, halves=("dualsrc",))
    assert foreign_op("store_output", 2, text).io == IoIndices(slot, 2, 3, 0b101)
