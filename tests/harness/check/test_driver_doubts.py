"""Which differences a driver's step is blamed for."""

import pytest

from nirfuzz.harness.check.driver_doubts import reason_to_excuse
from nirfuzz.harness.check.driver_steps import _has_new_code
from nirfuzz.harness.model.driver import FUSION
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.verdict import Verdict
from stage_text import FRAGMENT, VERTEX, pipeline, store
from support import shader

WRONG = Outcome(Verdict.MISCOMPILE, "the results differ", "wrong result")
SUM = shader("32 %1 = in 0\n32 %2 = fmul %1, %1 // exact\n32 %3 = fadd %2, %1 // exact\nout 0 %3")
FUSED = shader("32 %1 = in 0\n32 %3 = ffma %1, %1, %1 // exact\nout 0 %3")
ELSEWHERE = shader("32 %1 = @load_ssbo (#5, #0) (align_mul=4)\nout 0 %1")
SIZE = shader("32 %1 = @get_ssbo_size (#0)\nout 0 %1")
SCALED = shader("32 %1 = @get_ssbo_size (#0)\n32 %2 = ishl %1, #2\nout 0 %2")
POSITION = pipeline((VERTEX, store("#1", "POS")))


@pytest.mark.parametrize(
    ("name", "before", "after", "lacks", "phrase"),
    [
        ("my_lowering", SUM, FUSED, (), None),
        ("my_lowering", SUM, FUSED, (FUSION,), "does not fuse"),
        ("my_lowering", SUM, SUM, (FUSION,), None),
        ("my_lowering", SUM, ELSEWHERE, (), "numbers or lays out"),
        ("my_lowering", SIZE, SCALED, (), "other units"),
        ("my_opt_sizes", SIZE, SCALED, (), None),
        ("my_lowering", SCALED, SIZE, (), None),
        ("opt_cse", SUM, ELSEWHERE, (), None),
        ("my_lowering", POSITION, POSITION, (), "state of the pipeline"),
        ("my_opt_outputs", POSITION, POSITION, (), None),
        ("lower_io", POSITION, POSITION, (), None),
        ("lower_tex", POSITION, POSITION, (), "meant to change"),
    ],
)
def test_only_a_pass_that_may_know_better_is_excused(name, before, after, lacks, phrase):
    reason = reason_to_excuse(name, before, after, WRONG, lacks)
    assert phrase in reason if phrase else reason is None


def test_distances_that_the_linker_packs_are_excused():
    def reading(flag):
        declared = (
            f"shader_in INTERP_MODE_NONE none float[6] d (VARYING_SLOT_CLIP_DIST0.x, 0, 0){flag}"
        )
        body = (
            "32 %1 = deref_var &d (shader_in float[6])\n"
            "32 %2 = deref_array &(*%1)[#4] (shader_in float)\n32 %3 = @load_deref (%2)\nout 0 %3"
        )
        return shader(body, f"shader: MESA_SHADER_FRAGMENT\ndecl_var {declared}")

    loose, packed = reading(""), reading(" compact")
    assert "array of distances" in reason_to_excuse("untraced", loose, packed, WRONG)
    assert "array of distances" not in reason_to_excuse("untraced", packed, packed, WRONG)


def test_a_later_stages_header_is_no_code():
    def step(change):
        before, after = (pipeline((VERTEX, store("#1", "POS")), (FRAGMENT, "")) for _ in range(2))
        change(after.consumer)
        (outcome := Outcome(Verdict.OK)).set_shaders(before, after)
        return _has_new_code(outcome)

    assert not step(lambda stage: setattr(stage, "info", stage.info._replace(io_lowered=False)))
    assert step(lambda stage: setattr(stage, "functions", POSITION.functions))
