"""A real Vulkan driver, with the hook inside it."""

import base64
from dataclasses import replace

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.harness.campaign.baseline import Baseline
from nirfuzz.harness.campaign.driver_baseline import narrow_to_the_patch
from nirfuzz.harness.campaign.driver_trials import DriverTrials
from nirfuzz.harness.campaign.presets import record_preset
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.shipped import shipped_defects
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.render import outcome_json
from nirfuzz.harness.check.replay import SHIPPED_CORPUS, run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.step import Failure
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.reduction.reducer import Reducer
from nirfuzz.harness.support.spirv_tools import require_valid
from nirfuzz.harness.targets.drivers.target import DriverTarget
from nirfuzz.ir import ALU_OPS, Alu, clone
from nirfuzz.ir.text.scanner import Source
from support import assert_refused, nirfuzz, shader

pytestmark = pytest.mark.long

SUM = """#version 450
layout(local_size_x = 4) in;
layout(set = 1, binding = 3) buffer Data { uint words[]; };
layout(push_constant) uniform Given { uint step; };
void main() { words[gl_LocalInvocationIndex] = words[gl_LocalInvocationIndex] / 7u + step; }
"""
LIT = """#version 450
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D paint;
void main() { colour = texture(paint, normal.xy) * max(normal.z, 0.25); }
"""
DIFFERENCE = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = ixor %1, %2\n32 %4 = udiv %3, #3\nout 0 %4"


def pipeline(radv, tmp_path, name, text, *more):
    (path := tmp_path / name).write_text(text)
    tree, _, driver = radv.name.partition(":")
    return nirfuzz("pipeline", path, "--target", tree, "--driver", driver, "--inputs", 8, *more)


def whole(target):
    return [target.passes["driver"].with_defaults()]


@pytest.mark.parametrize(("name", "text"), [("sum.comp", SUM), ("lit.frag", LIT)])
def test_most_steps_of_a_pipeline_are_decided(radv, tmp_path, name, text):
    result = pipeline(radv, tmp_path, name, text, "--json")
    steps = result.json["steps"]
    assert result.code == 0 and all(step["changed"] for step in steps)
    assert result.json["verdicts"]["ok"] > 0.8 * len(steps) > 12
    assert all(step["message"] for step in steps if step["verdict"] != "ok")
    own = next(step for step in steps if step["pass"] == "ac_nir_lower_global_access")
    assert own["verdict"] == "ok" and own["called_at"].startswith("src/amd/vulkan/")


def test_a_pass_names_the_steps_to_check(radv, tmp_path):
    steps = pipeline(radv, tmp_path, "sum.comp", SUM, "--pass", "opt_dce", "--json").json["steps"]
    assert {step["pass"] for step in steps} == {"opt_dce"}
    idle = pipeline(radv, tmp_path, "sum.comp", SUM, "--pass", "opt_loop_unroll")
    assert idle.code == 0 and "no change" in idle.out


def test_what_is_no_pipeline_is_refused(radv, tmp_path):
    assert_refused(pipeline(radv, tmp_path, "a.nir", "shader: MESA_SHADER_COMPUTE"), "takes SPIR-V")
    assert_refused(nirfuzz("fuzz", "--target", radv.name + "k"), "no driver 'radvk'", "radv")
    assert_refused(nirfuzz("fuzz", "--target", radv.name, "--stage", "geometry"), "SPIR-V is")


def test_what_vulkan_forbids_is_no_defect(radv, tmp_path):
    large = SUM.replace(
        "void main() {",
        "shared uint all[20000];\nvoid main() { all[step] = step; barrier(); words[9] = all[words[8]];",
    )
    result = pipeline(radv, tmp_path, "large.comp", large)
    assert result.code == 3 and "beyond the device's limits" in result.out
    (control := tmp_path / "a.tesc").write_text(
        "#version 450\nlayout(vertices = 3) out;\nvoid main() {}"
    )
    result = pipeline(radv, tmp_path, "a.vert", "#version 450\nvoid main() {}", control)
    assert result.code == 3 and "both tessellation stages" in result.out


def test_an_undecided_step_of_the_baseline_excuses_no_crash(radv):
    class Crashing(DriverTarget):
        def compile(self, sources):
            return replace(radv.compile(sources), failure=Failure(Verdict.CRASH, "died", "died"))

    source = shader(
        "32x3 %1 = @load_workgroup_id\n32 %2 = mov %1.y\n32 %3 = @load_push_constant (#0) (range=4, align_mul=4)\nout 0 %2\nout 1 %3",
        "num_ssbos: 2",
    )
    *_, there = Checker(radv, Oracle(source, 0, 8)).check(whole(radv))
    with Crashing(*radv.name.split(":")) as crashing:
        *_, last = Checker(crashing, Oracle(source, 0, 8)).check(whole(radv))
        assert (there.verdict, last.verdict) == ("unsupported", "crash")
        assert Baseline(crashing, radv).blame(Failing(source, last)) == "patch"


def with_a_fault(radv, step_name):
    """The same driver, but from one of its steps on, each `ixor` is an `ior`."""

    def spoilt(state):
        for alu in (result := clone(state.fetch())).every(Alu):
            alu.op = ALU_OPS["ior"] if alu.op.name == "ixor" else alu.op
        return replace(state, words=state.words + b"spoilt", fetch=lambda: result)

    class Faulty(DriverTarget):
        def compile(self, sources):
            trace = radv.compile(sources)
            names = [step.name for step in trace.steps]
            if step_name == "spirv_to_nir":
                trace.firsts = [*map(spoilt, trace.firsts)]
            elif step_name in names:
                step = trace.steps[place := names.index(step_name)]
                trace.steps[place:] = [step._replace(after=[*map(spoilt, step.after)])]
            return trace

    return Faulty(*radv.name.split(":"))


@pytest.mark.parametrize(
    "name",
    ["spirv_to_nir", "opt_idiv_const", "radv_nir_lower_descriptors", "ac_nir_lower_global_access"],
)
def test_a_fault_is_blamed_on_its_step(radv, name):
    oracle = Oracle(shader(DIFFERENCE, "num_ssbos: 2"), 0, 16)
    assert not narrow_to_the_patch(Checker(radv, oracle), radv)
    assert {outcome.verdict for outcome in Checker(radv, oracle).check(whole(radv))} == {"ok"}
    with with_a_fault(radv, name) as faulty:
        checker = Checker(faulty, oracle)
        assert narrow_to_the_patch(checker, radv)
        *earlier, last = checker.check(whole(faulty))
    assert (last.verdict, last.pass_name) == ("miscompile", name)
    assert len(earlier) <= 1, "the steps that the baseline shares are passed over"


def test_a_defect_is_reduced_through_the_driver_and_comes_with_its_spirv(radv):
    source = shader(DIFFERENCE, "num_ssbos: 2")
    with with_a_fault(radv, "ac_nir_lower_global_access") as faulty:
        *_, outcome = Checker(faulty, Oracle(source, 0, 16)).check(whole(faulty))
        best = Reducer(faulty, Failing(source, outcome), 20).reduce()
        case = Case.parse(Source(best.text(faulty.name)))
        assert [run_case(case, each).verdict for each in (faulty, radv)] == ["miscompile", "ok"]
    assert [alu.op.name for alu in case.shader.every(Alu)] == ["ixor"]
    require_valid(base64.b64decode(outcome_json(best.outcome)["spirv"]["compute"]))


def test_a_campaign_resumes(radv, tmp_path):
    arguments = "--target", radv.name, "--seed", 1, "--jobs", 1, "--size", 30, "--inputs", 8
    counts = []
    for cases in (2, 3):
        result = nirfuzz("fuzz", *arguments, "--cases", cases, "--out", tmp_path, "--json")
        assert result.code == 0, result
        counts.append(result.json["checks"])
    assert 40 < counts[0] < counts[1]


def test_the_front_end_makes_what_was_generated(radv):
    trials = DriverTrials(radv, Settings(radv.name, "spirv_to_nir", seed=3, size=60, inputs=8))
    verdicts = [o.verdict for number in range(24) for _, o in trials.outcomes(number)]
    assert verdicts.count("ok") > 0.8 * len(verdicts) and not any(v.is_defect for v in verdicts)


def test_a_preset_gives_options_orders_and_shaders(radv, new_mesa):
    preset = record_preset(radv, new_mesa)
    assert preset.options["COMPUTE"]["has_bfm"] and len(preset.captured) > 5
    followers = {preset.stretch(SeededChoices(n), "COMPUTE", "opt_copy_prop")[0] for n in range(9)}
    assert "opt_dce" in followers or "opt_remove_phis" in followers
    trials = Trials(new_mesa, Settings(new_mesa.name, "opt_cse,opt_dce", presets=(preset.text(),)))
    drawn = [trials.numbered(number) for number in range(120)]
    assert {trial.seed is None for trial in drawn} == {True, False}
    assert all(trial.shader.options["has_bfm"] for trial in drawn)
    assert {outcome.verdict for _, outcome in trials.outcomes(0)} == {"ok"}


def test_the_corpus_of_drivers_runs_on_its_own_driver_alone(radv):
    counts = nirfuzz("replay", SHIPPED_CORPUS / "drivers", "--target", radv.name, "--json").json[
        "counts"
    ]
    assert (
        counts["as expected"] >= 3
        and counts["skipped"]
        and not counts["unexpected"] + counts["fixed"]
    )
    assert {defect.pass_name for defect in shipped_defects(radv)} >= {"opt_loop_unroll"}
