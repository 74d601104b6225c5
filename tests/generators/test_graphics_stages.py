"""Generated graphics shaders are valid and defined, and reach what their passes look for."""

from collections import Counter

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.generators.stages import interface
from nirfuzz.harness.campaign.stages import NAMES, draw_pipeline, pipelines_for
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.vm.screen import Screening
from nirfuzz.interp.concrete.run import drop_reasons
from nirfuzz.ir import Intrinsic, parse, print_shader, validate
from nirfuzz.ir.nodes import Tex
from nirfuzz.ir.stages import Stage
from nirfuzz.ir.textures import TEX_OPS
from nirfuzz.ir.traits import Trait, traits_of
from nirfuzz.ir.types import Array, Vector

GRAPHICS = [name for name in NAMES if name not in ("compute", "all")]


def shaders(name, count, limits=None):
    for seed in range(count):
        choices = SeededChoices(name, seed)
        stages = draw_pipeline(choices, pipelines_for(None, [name]))
        profile = choices.pick(("varyings", "sampling", "stages", choices.pick(list(PROFILES))))
        yield generate(choices, profile, 80, limits, stages=stages)


@pytest.mark.parametrize("name", GRAPHICS)
def test_they_are_valid_and_round_trip(name):
    for shader in shaders(name, 12):
        validate(shader)
        assert print_shader(parse(text := print_shader(shader))) == text


@pytest.mark.slow
@pytest.mark.parametrize("name", GRAPHICS)
def test_few_of_their_runs_are_dropped(name):
    runs = [run for shader in shaders(name, 12) for run in Oracle(shader, 0, 8).source_runs()]
    assert len(runs) == 12
    assert drop_reasons(runs).total() < 0.05 * 8 * 12


@pytest.mark.slow
def test_they_reach_each_kind_of_operation():
    seen = Counter()
    for shader in (
        shader for name in GRAPHICS for shader in shaders(name, 200 if name == "fragment" else 50)
    ):
        seen.update(instr.op.name for instr in shader.every(Intrinsic))
        seen.update(tex.params.op for tex in shader.every(Tex))
        seen.update("xfb" for instr in shader.every(Intrinsic) if instr.op.io.captures)
    wanted = (
        "load_input load_per_vertex_input load_interpolated_input load_per_vertex_output xfb "
        "store_per_vertex_output interp_deref_at_offset load_barycentric_at_sample ddy_fine "
        "demote_if terminate is_helper_invocation emit_vertex end_primitive load_tess_coord barrier"
    )
    # Only a lowering asks a sampler for its bias.
    assert [name for name in (*wanted.split(), *TEX_OPS) if not seen[name]] == ["lod_bias"]


@pytest.mark.parametrize("trait", [Trait.IO_VARIABLES, Trait.LOWERED_IO, Trait.INDEXED_COMPONENTS])
def test_limits_are_kept(trait):
    assert not any(trait in traits_of(s) for s in shaders("linked", 15, Limits(avoid=trait)))


@pytest.mark.parametrize("name", GRAPHICS)
def test_mesa_takes_them_and_the_native_vm_passes_a_right_pass(name, mesa):
    screening = Screening()
    chain = [mesa.passes[each].with_defaults() for each in ("opt_copy_prop", "opt_cse", "opt_dce")]
    for shader in shaders(name, 6, Limits(mesa.rejects | Trait.CONTINUE_CONSTRUCTS, mesa.knows)):
        outcomes = list(Checker(mesa, Oracle(shader, 0, 8), screening).check(chain))
        assert {(outcome.verdict, outcome.is_disputed) for outcome in outcomes} == {("ok", False)}
    assert screening.counts["passed"] >= 6


def test_a_stage_has_an_output_even_if_its_first_is_too_large(monkeypatch):
    monkeypatch.setattr(interface, "_draw_type", lambda *_: Array(Vector("float", 4), 17))
    for seed in range(20):
        assert interface.draw_outputs(SeededChoices(seed), Stage.VERTEX, False, None, False)
