"""Passes that nirfuzz knows only by their signatures, built against a real Mesa."""

import shutil
from pathlib import Path

import pytest

from cpp_runner import Compiler, run_test
from nirfuzz.generators.choices import SeededChoices
from nirfuzz.harness.check.subject import Subject
from nirfuzz.harness.model.pass_spec import PassRequest
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.passes.lists import saved_chain
from nirfuzz.harness.support.home import home
from nirfuzz.harness.targets.mesa.home import target_folder
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import parse
from support import DUMPS, nirfuzz

HERE = Path(__file__).parent
SAMPLE = DUMPS / "right/peeled-if/before.nir"
QUICKLY = ("--seed", 1, "--jobs", 1, "--prove-share", 0, "--json")


@pytest.fixture(scope="module")
def workplace(new_mesa, tmp_path_factory):
    """A home whose target `mine` shares its libraries with the usual one, and the user's files."""
    folder, libraries = tmp_path_factory.mktemp("found"), target_folder(new_mesa.name) / "build"
    for file in HERE.glob("option_passes.*"):
        shutil.copy(file, folder)
    (folder / "home/targets/mine").mkdir(parents=True)
    (folder / "home/targets/mine/build").symlink_to(libraries.resolve())
    for cache in home().iterdir():
        if cache.is_dir() and cache.name not in ("targets", "workshop"):
            (folder / "home" / cache.name).symlink_to(cache)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NIRFUZZ_HOME", str(folder / "home"))
        built = build(new_mesa, "--extra-pass", folder / "option_passes.c")
        assert built.code == 0, built.err
        yield folder, built


@pytest.fixture
def mine(workplace):
    with open_target("mine") as target:
        yield target


def build(mesa, *options):
    return nirfuzz("mesa", "build", mesa.manifest.source, "--name", "mine", *options)


def check(passes):
    return nirfuzz("check", SAMPLE, "--pass", passes, "--target", "mine", "--json").json


def fuzz(passes, cases, out):
    return nirfuzz(
        "fuzz", "--target", "mine", "--pass", passes, "--cases", cases, "--out", out, *QUICKLY
    )


def test_arguments_follow_from_the_types(mine):
    spec = mine.passes["right_rewrite"]
    assert str(spec.with_defaults()) == (
        "right_rewrite(ops=neg|not|sub, limits_min_bit_size=32, limits_max_components=1, "
        "style=plain, vectors_too=false, assume_no_overflow=false, filter=0)"
    )
    calls = [PassRequest(spec).call(SeededChoices(seed)) for seed in range(200)]
    drawn = {name: {call.named_arguments[name] for call in calls} for name in spec.parameters}
    assert drawn["limits_min_bit_size"] == {8, 16, 32, 64}
    assert drawn["style"] == {frozenset(["plain"]), frozenset(["swapped"])}
    assert (drawn["vectors_too"], drawn["assume_no_overflow"]) == ({False, True}, {False})
    assert len(drawn["ops"]) == 8 and max(drawn["limits_max_components"]) < 8
    assert [saved_chain(str(call), mine)[0] for call in calls] == calls
    # The first tests its callback, and the second would follow a null pointer.
    assert 0 in drawn["filter"] and 0 not in mine.passes["picky"].parameters["width"].choices


def test_only_a_new_pass_joins_the_default_set(mine, new_mesa):
    assert {name for name, spec in new_mesa.passes.items() if spec.in_default_set} == {*CATALOGUE}
    assert mine.passes["right_rewrite"].in_default_set and not mine.passes["trips"].in_default_set
    assert check("lower_flrp(lowering_mask=32)")["verdict"] == "ok"


def test_functions_lead_to_passes_or_to_a_reason(mine):
    assert [spec.name for spec in mine.passes_calling("nir_lower_alu_width")] == [
        "lower_alu_width",
        "lower_alu_vec8_16_srcs",
    ]
    assert mine.passes["lower_explicit_io"].c_functions == {"nir_lower_explicit_io"}
    assert "is const nir_shader *" in mine.why_no_pass("nir_link_shader_functions")
    assert "struct hash_table *" in mine.why_no_pass("needs_a_table")
    assert "by its name" in mine.why_no_pass("nir_has_divergent_loop")
    assert "no header" in mine.why_no_pass("nir_instr_remove")


def test_a_known_pass_gains_the_fields_that_the_catalogue_lacks(mine):
    [old] = saved_chain("opt_peephole_select(limit=1)", mine)
    assert str(old) == "opt_peephole_select(limit=1, indirect_load_ok=true, expensive_alu_ok=true)"
    [new] = saved_chain("opt_peephole_select(discard_ok=true)", mine)
    assert str(new).endswith("discard_ok=true)")
    assert "load_uniform" in mine.passes["opt_sink"].parameters["options"].enumerators


def test_a_filter_decides_what_a_pass_touches(mine):
    shader = parse(
        "32x2 %0 = undefined\n32x2 %1 = iadd %0, %0\n32x2 %2 = imul %1, %1\n32x2 %3 = ixor %2, %1"
    )
    subject = Subject(mine, shader)

    def result(seed):
        return subject.run(saved_chain(f"lower_alu_to_scalar(cb={seed})", mine))[0].state

    assert result(0) == result(1) and result(2) is None
    assert result(5) == result(5) and len({result(seed) for seed in range(3, 12)}) > 2


def test_a_right_pass_gives_no_finding(workplace, tmp_path):
    campaign = fuzz("right_rewrite,picky,refined", 45, tmp_path / "out")
    assert (campaign.code, campaign.json["findings"]) == (0, [])
    assert campaign.json["passes"]["right_rewrite"]["changed"] > 5
    assert any("`words <= 4`" in reason for reason in campaign.json["undecided"])


@pytest.mark.parametrize(
    ("call", "verdict", "message"),
    [
        ("right_rewrite(limits_min_bit_size=64)", "skipped", "min_bit_size != 64"),
        ("picky(modes=ubo)", "skipped", "does not take these arguments"),
        ("picky(modes=ssbo, chunk_size=32)", "skipped", "words <= 4"),
        ("trips(in_the_builder=true)", "crash", "nir_builder.c"),
        ("trips(bit_size=32)", "crash", "def.bit_size != bit_size"),
        ("refined(level=4)", "crash", "SIGABRT"),
    ],
)
def test_a_refusal_is_told_from_a_crash(workplace, call, verdict, message):
    result = check(call)
    assert result["verdict"] == verdict and message in result["message"]


def test_the_toml_beside_a_file_refines_its_passes(mine):
    spec = mine.passes["refined"]
    assert (spec.profile, spec.rewrites_floats) == ("constants", False)
    assert sorted(spec.parameters["level"].choices) == [5, 6, 7]
    subject = Subject(mine, parse(SAMPLE.read_text()))
    planned = subject.plan([spec.with_defaults()])
    assert [call.spec.name for call in planned[-2:]] == ["lower_load_const_to_scalar", "refined"]
    assert subject.plan(planned) == planned


def test_what_drops_out_is_in_every_report(workplace, tmp_path):
    assert "left out needs_a_table: 'table' is" in workplace[1].out
    fuzz("trips(in_the_builder=true)", 1, tmp_path)
    assert "left out needs_a_table" in nirfuzz("report", tmp_path).out
    for pattern in ("index.html", "junit.xml", "report.json", "*.md"):
        text = next((tmp_path / "report").glob(pattern)).read_text()
        assert "needs_a_table" in text and "link_shader_functions" in text, pattern


@pytest.mark.slow
def test_a_fault_under_some_options_is_found_and_its_test_outlasts_a_rebuild(
    workplace, new_mesa, tmp_path
):
    findings = fuzz("wrong_rewrite", 60, tmp_path).json["findings"]
    # A reduction that a slow machine stops early leaves the one fault in several buckets.
    wrong = [finding for finding in findings if finding["verdict"] == "miscompile"]
    finding = min(wrong, key=lambda finding: finding["instructions"])
    for other in findings:
        assert "style=swapped, vectors_too=true" in Path(other["case"]).read_text()

    source = workplace[0] / "option_passes.c"
    source.write_text(source.read_text().replace("&options, true)", "&options, false)"))
    assert f"Keeping --extra-pass {source}" in build(new_mesa).err
    assert nirfuzz("check", finding["case"], "--target", "mine").code == 0

    nirfuzz("report", tmp_path)
    test = tmp_path / "report" / f"{Path(finding['case']).stem}.cpp"
    with open_target("mine") as target:
        compiler = Compiler(target, tmp_path)
    for name, file, status in (("faulty", HERE / source.name, 1), ("fixed", source, 0)):
        program = compiler.build(name, test.read_text(), [compiler.c_object(file)])
        assert run_test(program, finding["name"]).returncode == status

    assert f"Dropping --extra-pass {source}" in build(new_mesa, "--no-extras").err
    assert "wrong_rewrite" not in open_target("mine").passes
