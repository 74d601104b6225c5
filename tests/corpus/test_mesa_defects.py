"""The page on Mesa's defects says what the corpus and the shaders in `reaching/` show."""

import re
import shutil
from pathlib import Path

import pytest

from nirfuzz.harness.campaign.shipped import CAUSES_FILE
from nirfuzz.harness.check.replay import SHIPPED_CORPUS
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.support.files import read_toml
from nirfuzz.harness.support.spirv_tools import assemble
from support import ROOT, nirfuzz

PAGE = (ROOT / "docs" / "mesa-defects.md").read_text()
SHADERS = sorted((Path(__file__).parent / "reaching").glob("*.comp"))
OF_DRIVERS = sorted(p for p in (SHIPPED_CORPUS / "drivers").iterdir() if p.suffix != ".nir")


def header(shader):
    return dict(re.findall(r"^(?://|;) (pass|fails in|verdict): (.*)", shader.read_text(), re.M))


def rows(folder, suffix=r"\w+"):
    """By the name of each file in `folder` that they link to."""
    link = re.compile(rf"\(\.\./{folder}/([\w-]+)\.(?:{suffix})\)")
    return {name: row for row in PAGE.splitlines() for name in link.findall(row)}


def test_each_case_that_fails_on_the_newest_release_has_its_row():
    listed = rows("corpus")
    for path in SHIPPED_CORPUS.glob("*.nir"):
        verdict = Case.read(path).expected.get("mesa-26.1", Verdict.OK)
        assert (verdict.is_defect or verdict is Verdict.SUSPECT) == (path.stem in listed), path
        if (row := listed.pop(path.stem, "")).count(".nir)") == 1 and "corpus/drivers" not in row:
            assert f"| `{verdict}` |" in row, path
    assert not listed
    assert rows("tests/corpus/reaching").keys() <= {path.stem for path in SHADERS}


def test_the_cases_of_one_cause_share_a_row():
    listed = rows("corpus") | rows("corpus/drivers", "nir")
    for name, cause in read_toml(SHIPPED_CORPUS / CAUSES_FILE).items():
        assert name in listed or cause["releases"], name
        assert all(f"/{name}." in listed[case] for case in cause.get("cases", ())), name


def test_the_headline_counts_the_shaders_that_drivers_fail_on():
    listed = rows("corpus/drivers", "comp|frag|spvasm")
    assert listed.keys() == {path.stem for path in OF_DRIVERS}
    wrong = sum("| wrong code |" in row for row in listed.values())
    for text in (PAGE, (ROOT / "README.md").read_text()):
        assert re.search(rf"\b{len(listed)} causes\b.*?\b{wrong} of those give wrong", text, re.S)


@pytest.mark.long
@pytest.mark.parametrize(
    "shader",
    [path for path in OF_DRIVERS if "radv" in header(path)["fails in"]],
    ids=lambda path: path.stem,
)
def test_a_shader_fails_inside_its_driver(radv, shader, tmp_path):
    fields = header(shader)
    if shader.suffix == ".spvasm":
        module = assemble(shader.read_text())
        (shader := tmp_path / "module.spv").write_bytes(module)
    result = nirfuzz("pipeline", shader, "--target", radv.name, "--pass", fields["pass"], "--json")
    assert result.code == 1 and fields["verdict"] in result.json["verdicts"]


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="it needs glslang")
@pytest.mark.parametrize("shader", SHADERS, ids=lambda path: path.stem)
def test_glsl_reaches_the_defect(new_mesa, shader):
    passes = re.search(r"// passes: (.*)", shader.read_text())[1]
    result = nirfuzz("check", shader, "--target", new_mesa.name, "--pass", passes, "--json")
    assert (result.code, result.json["pass"]) == (1, shader.stem.split("-")[0])
