"""A pass that changes a shader's meaning on purpose is held to its effect."""

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.checker import Checker, judge_pair
from nirfuzz.harness.check.effects import EFFECTS
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.rules_in_force import flag_policy
from nirfuzz.harness.model.pass_spec import PassRequest
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.passes.lists import parse_passes
from nirfuzz.harness.passes.textures import PLANES
from nirfuzz.ir.errors import UnsupportedError
from stage_text import FRAGMENT, GEOMETRY, VERTEX, load, pipeline, smooth, store

SIZE = load("32 %1", "GENERIC0")
CLAMPED = SIZE + "32 %2 = fmax %1, #0x3f800000\n32 %3 = fmin %2, #0x42800000\n"
CALLS = {
    **{name: name for name, spec in CATALOGUE.items() if spec.effect},
    # With more planes or targets, they meet defects that the corpus has.
    "lower_clip_fs": "lower_clip_fs(ucp_enables=3)",
    "lower_fragcolor": "lower_fragcolor(max_draw_buffers=1)",
    "lower_tex": "lower_tex(saturate_s=3, lower_tg4_broadcom_swizzle=true)",
}


def chain_of(text, known=CATALOGUE):
    return [request.call() for request in parse_passes(text, list(known.values()))]


def differs(before, after, policy):
    """In a value, or in the outputs that there are."""
    try:
        return Oracle(before, 0, 8).judge(after, policy, True).verdict == "miscompile"
    except UnsupportedError as error:
        return "only its pipeline knows" in str(error) or "only the driver knows" in str(error)


def test_each_effect_belongs_to_a_pass():
    assert {spec.effect for spec in CATALOGUE.values()} - {""} == set(EFFECTS)


@pytest.mark.parametrize(
    ("stored", "verdict"), [("%3", "ok"), ("%2", "miscompile"), ("%1", "miscompile")]
)
def test_half_an_effect_or_none_is_a_miscompile(stored, verdict):
    before = pipeline((VERTEX, SIZE + store("%1", "PSIZ")))
    after = pipeline((VERTEX, CLAMPED + store(stored, "PSIZ")))
    outcome = judge_pair(Oracle(before, 0, 64), before, after, chain_of("lower_point_size"))
    assert outcome.verdict == verdict


@pytest.mark.parametrize("name", CALLS)
def test_mesa_has_each_effect_and_it_changes_the_meaning(name, new_mesa):
    trials, differing = Trials(new_mesa, Settings(new_mesa.name, CALLS[name], inputs=8)), 0
    for number in range(120):
        shader = trials.numbered(number).shader
        chain = chain_of(CALLS[name], new_mesa.passes)
        subject = Checker(new_mesa, Oracle(shader, 0, 8)).subject
        if not subject.run(subject.plan(chain))[-1].result:
            continue
        *_, last = Checker(new_mesa, Oracle(shader, 0, 8)).check(chain)
        assert not last.verdict.is_defect
        is_right = last.verdict == "ok" and last.reference
        if differing := is_right and differs(last.before, last.after, flag_policy(new_mesa)):
            break
    assert differing


def test_the_passes_after_an_effect_start_from_its_result(new_mesa):
    source = pipeline((VERTEX, CLAMPED + store("%1", "PSIZ")))
    chain = chain_of("lower_point_size,opt_dce", new_mesa.passes)
    outcomes = list(Checker(new_mesa, Oracle(source, 0, 32)).check(chain))
    assert [(o.pass_name, o.verdict, o.compared) for o in outcomes] == [
        ("lower_point_size", "ok", True),
        ("opt_dce", "ok", True),
    ]


def test_a_pass_whose_effect_is_not_stated_is_not_blamed(new_mesa):
    source = pipeline((FRAGMENT, smooth("32x4 %1", "VAR0") + store("%1", "DATA0", mask="xyzw")))
    chain = chain_of("lower_bitmap", new_mesa.passes)
    (outcome,) = Checker(new_mesa, Oracle(source, 0, 32)).check(chain)
    assert outcome.verdict == "unsupported" and "meant to change" in outcome.message


@pytest.mark.parametrize("layout", PLANES)
def test_a_video_frame_is_decoded_as_its_layout_says(layout, new_mesa):
    sampled = "32x4 %2 = (float32)tex %1 (coord), 4 (texture), 2 (sampler), External\n"
    body = "32x2 %1 = unpack_unorm_2x16 %3\n" + sampled + store("%2", "POS", mask="xyzw")
    oracle = Oracle(pipeline((VERTEX, load("32 %3", "GENERIC0") + body)), 0, 8)
    colours = ("bt709_external", "bt2020_external", "yuv_full_range_external")
    option = f"lower_{layout}_external=16, {colours[len(layout) % 3]}=16"
    (step,) = Checker(new_mesa, oracle).check(chain_of(f"lower_tex({option})", new_mesa.passes))
    assert (step.strictly().verdict, step.compared) == ("ok", True)
    other = chain_of(f"lower_tex(lower_{layout}_external=16)", new_mesa.passes)
    assert judge_pair(oracle, oracle.shader, step.after, other).verdict == "miscompile"


@pytest.mark.parametrize("is_split", ["true", "false"])
def test_four_offsets_go_with_a_clamp_and_another_order_of_texels(is_split, new_mesa):
    offsets = "{ (2, 2), (3, 2), (-1, -2), (3, -2) } (offsets)"
    gather = f"32x4 %2 = (float32)tg4 %1 (coord), 1 (gather_component), {offsets}, 2 (texture), 1 (sampler), 2D\n"
    body = "32x2 %1 = unpack_snorm_2x16 %3\n" + gather + store("%2", "POS", mask="xyzw")
    oracle = Oracle(pipeline((VERTEX, load("32 %3", "GENERIC0") + body)), 0, 32)
    options = f"saturate_s=2, lower_tg4_broadcom_swizzle=true, lower_tg4_offsets={is_split}"
    (step,) = Checker(new_mesa, oracle).check(chain_of(f"lower_tex({options})", new_mesa.passes))
    assert (step.strictly().verdict, step.compared) == ("ok", True)


def test_a_clip_vertex_of_another_stream_is_no_longer_an_output(new_mesa):
    point = store("%1", "CLIP_VERTEX", mask="xyzw").replace(
        "slots=1", "slots=1 gs_streams(x=1 y=1 z=1 w=1)"
    )
    emits = (
        "@emit_vertex (stream_id=1)\n"
        + store("%1", "POS", mask="xyzw")
        + "@emit_vertex (stream_id=0)"
    )
    body = "32x4 %1 = unpack_unorm_4x8 #0x80c04020\n" + point + emits
    oracle = Oracle(pipeline((f"{GEOMETRY}\nactive_stream_mask: 3", body)), 0, 8)
    chain = chain_of("lower_clip_gs(ucp_enables=3)", new_mesa.passes)
    (step,) = Checker(new_mesa, oracle).check(chain)
    assert (step.strictly().verdict, step.compared) == ("ok", True)


def test_an_effect_that_a_tree_does_not_offer_is_skipped_and_never_drawn(old_mesa):
    chain = chain_of("lower_tex(lower_sampler_lod_bias=true)", old_mesa.passes)
    (outcome,) = Checker(old_mesa, Oracle(pipeline((FRAGMENT, "")), 0, 8)).check(chain)
    assert outcome.verdict == "skipped"
    assert outcome.message == "this Mesa's lower_tex has no 'lower_sampler_lod_bias'"
    request = PassRequest(old_mesa.passes["lower_tex"])
    calls = [request.call(SeededChoices(seed), draws_effect=True) for seed in range(50)]
    assert any(call.has_effect for call in calls)
    assert not any(call.lacked_effects for call in calls)
