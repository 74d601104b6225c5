"""What each analysis claims is held against runs, and small cases against all inputs."""

import struct

import pytest

from nirfuzz.harness.model.facts import Facts, Kind, parts_of
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.targets.mesa import chains
from nirfuzz.ir import Intrinsic
from support import first_defect, nirfuzz, shader_text

ANALYSES = [name for name, spec in CATALOGUE.items() if spec.is_analysis]


def overstated(kind, subject, other, component, first, second):
    """The same claim, but a little too bold. `None` if it has no such form."""
    bolder = {
        Kind.AT_MOST: (first - 1, second),
        Kind.KNOWN_BITS: (2 * first + 1, second),
        Kind.FLOAT_CLASS: (first & first - 1, second),
        Kind.BITS_USED: (first & first - 1, second),
        Kind.TRIPS: (first - 1, second),
        Kind.ALIGNED: (2 * first, second),
        Kind.SUMMARY: (first & first - 1, second),
    }.get(kind)
    is_bolder = bolder and first and bolder[0] < 2**64
    return (kind, subject, other, component, *bolder) if is_bolder else None


@pytest.mark.parametrize("name", ANALYSES)
def test_a_campaign_catches_a_planted_false_fact(new_mesa, monkeypatch, name):
    planted, honest = set(), set()

    def lying(words, fetch_shader):
        claims = Facts(words, fetch_shader).numbers
        honest.update(claims)
        kinds = {claim[0] for claim in claims}
        if kinds & {Kind.UNIFORM, Kind.CONVERGED}:
            parts = enumerate(parts_of(fetch_shader()), 1)
            values = (n for n, part in parts if isinstance(part, Intrinsic) and part.width)
            lies = [(Kind.UNIFORM, n, 0, 0, 0, 0) for n in values]
        elif kinds & {Kind.DISJOINT, Kind.CONTAINS}:
            lies = [(Kind.DISJOINT, *rest) for kind, *rest in claims if kind == Kind.CONTAINS]
        else:
            lies = list(filter(None, (overstated(*claim) for claim in claims)))
        planted.update(lies)
        return Facts(b"".join(struct.pack("4I2Q", *each) for each in lies or claims), fetch_shader)

    def is_planted(outcome):
        return outcome.facts and set(outcome.facts.numbers) <= planted - honest

    monkeypatch.setattr(chains, "Facts", lying)
    found = first_defect(new_mesa, name, 1, 60, is_planted)
    assert found and found.verdict == "contract" and found.message.startswith("it claims that")


def proved(tmp_path, mesa, body):
    (path := tmp_path / "bounds.nir").write_text(shader_text(f"32 %1 = in 0\n{body}\nout 0 %9"))
    return nirfuzz("prove", path, "--pass", "unsigned_upper_bound", "--target", mesa.name)


def test_true_bounds_are_proved_for_all_inputs(tmp_path, mesa):
    result = proved(tmp_path, mesa, "32 %2 = iand %1, #255\n32 %9 = iadd %2, #3")
    assert result.code == 0 and result.out.startswith("proved: every fact holds")


def test_z3_finds_the_one_input_that_refutes_a_bound(tmp_path, mesa, monkeypatch):
    def one_too_low(words, fetch_shader):
        *_, last = Facts(words, fetch_shader).numbers
        return Facts(struct.pack("4I2Q", *overstated(*last)), fetch_shader)

    monkeypatch.setattr(chains, "Facts", one_too_low)
    body = "32 %2 = bitfield_reverse %1\n32 %3 = iadd %2, #0x51ed270b\n32 %9 = ushr %3, #1"
    result = proved(tmp_path, mesa, body)
    assert result.code == 1 and "is at most 0x7ffffffe, but it is 0x7fffffff" in result.out


def test_an_analysis_that_claims_nothing_proves_nothing(tmp_path, new_mesa):
    (path := tmp_path / "straight.nir").write_text(shader_text("32 %1 = in 0\nout 0 %1"))
    for command in ("check", "prove"):
        result = nirfuzz(command, path, "--target", new_mesa.name, "--pass", "loop_analyze")
        assert result.code == 3 and result.out.startswith("vacuous")


def test_an_element_of_a_vertex_input_needs_only_its_own_slot(tmp_path, new_mesa):
    declared = "shader_in INTERP_MODE_NONE none uint[3] a (VERT_ATTRIB_GENERIC1.x, 0, 0)"
    body = (
        "32 %1 = deref_var &a (shader_in uint[3])\n"
        "32 %2 = deref_array &(*%1)[#1] (shader_in uint)\n32 %3 = @load_deref (%2)\nout 0 %3"
    )
    text = shader_text(body, f"shader: MESA_SHADER_VERTEX\ndecl_var {declared}")
    (path := tmp_path / "element.nir").write_text(text)
    result = nirfuzz("check", path, "--target", new_mesa.name, "--pass", "shader_gather_info")
    assert result.code == 0 and "none refuted" in result.out


def test_a_gather_that_compares_gives_zeros_and_ones(tmp_path, new_mesa):
    body = (
        "32 %1 = in 0\n32x2 %2 = unpack_unorm_2x16 %1\n32 %3 = mov %2.x\n"
        "32x4 %4 = (float32)tg4 %2 (coord), %3 (comparator), 0 (gather_component), 0 (texture), 1 (sampler), 2D\n"
        "32 %5 = mov %4.y\nout 0 %5"
    )
    (path := tmp_path / "gather.nir").write_text(shader_text(body, "shader: MESA_SHADER_VERTEX"))
    result = nirfuzz("check", path, "--target", new_mesa.name, "--pass", "analyze_fp_class")
    assert result.code == 0 and "none refuted" in result.out
