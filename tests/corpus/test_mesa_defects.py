"""The page on Mesa's defects says what the corpus and the shaders in `reaching/` show."""

import re
import shutil
from pathlib import Path

import pytest

from nirfuzz.harness.check.replay import SHIPPED_CORPUS
from nirfuzz.harness.model.case import Case
from support import ROOT, nirfuzz

PAGE = (ROOT / "docs" / "mesa-defects.md").read_text()
SHADERS = sorted((Path(__file__).parent / "reaching").glob("*.comp"))


def rows(folder):
    """By the name of the file in `folder` that each links to."""
    link = re.compile(rf"\(\.\./{folder}/([\w-]+)\.\w+\)")
    return {found[1]: row for row in PAGE.splitlines() if (found := link.search(row))}


def test_each_case_that_fails_on_the_newest_release_has_its_row():
    failing = {}
    for path in SHIPPED_CORPUS.glob("*.nir"):
        expected = Case.read(path).expected
        verdicts = {name: expected.get(f"mesa-{name}") for name in ("25.0", "26.1")}
        releases = [name for name, verdict in verdicts.items() if verdict and verdict.is_defect]
        if "26.1" in releases:
            failing[path.stem] = f"| `{expected['mesa-26.1']}` | {', '.join(releases)} |"
    listed = rows("corpus")
    assert listed.keys() == failing.keys()
    assert [name for name, cells in failing.items() if cells not in listed[name]] == []
    assert rows("tests/corpus/reaching").keys() == {path.stem for path in SHADERS}


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="it needs glslang")
@pytest.mark.parametrize("shader", SHADERS, ids=lambda path: path.stem)
def test_glsl_reaches_the_defect(new_mesa, shader):
    passes = re.search(r"// passes: (.*)", shader.read_text())[1]
    result = nirfuzz("check", shader, "--target", new_mesa.name, "--pass", passes, "--json")
    assert (result.code, result.json["pass"]) == (1, shader.stem.split("-")[0])
