"""The lines of Mesa that a report points at."""

import os

import pytest

from nirfuzz.harness.campaign.inquiries import inquire
from nirfuzz.harness.campaign.tasks import Inquiry
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.replay import SHIPPED_CORPUS, run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.suspects import SourceLine
from nirfuzz.harness.suspects.contrast import contrast
from nirfuzz.harness.targets.mesa.libraries import Flavour, Toolchain
from nirfuzz.harness.targets.mesa.relinking import Built
from nirfuzz.ir import NirfuzzError
from support import nirfuzz


def run(*numbers):
    return frozenset(SourceLine("a.c", n, "f", "}" if n == 9 else "x++;") for n in numbers)


def test_lines_that_only_the_failing_case_runs_are_the_suspects():
    found = contrast(run(1, 2, 3, 9), [run(1, 2)], [run(1), run(1, 4)])
    assert ([line.line for line in found.lines], found.own_places) == ([3], ["a.c:3"])


def test_failing_that_the_rarest_lines_are_and_they_join_no_findings():
    found = contrast(run(1, 2, 3), [run(1, 2, 3), run(1)], [run(1, 2), run(1, 4)])
    assert ([line.line for line in found.lines], found.own_places) == ([2, 3], [])


def test_nothing_is_suspect_where_all_cases_run_the_same():
    assert not contrast(run(1, 2), [run(1, 2)], []).lines
    assert not contrast(run(1, 2), [], []).lines


def suspects(target, name):
    text = (path := SHIPPED_CORPUS / f"{name}.nir").read_text()
    failing = Failing((case := Case.read(path)).shader, run_case(case, target))
    return inquire(target, Inquiry("", failing.symptom, text)).lines


def test_the_faulty_function_of_a_real_defect_is_pointed_at(new_mesa):
    lines = suspects(new_mesa, "opt_uub-imax")
    assert "opt_uub_minmax" in {line.function for line in lines}
    source = (new_mesa.origin.source / "src/compiler/nir/nir_opt_uub.c").read_text().split("\n")
    assert all(line.text == source[line.line - 1].strip() for line in lines)


def test_the_wrong_rule_comes_first(new_mesa):
    first, *_ = suspects(new_mesa, "opt_algebraic-unorm16-round-trip")
    script = (new_mesa.origin.source / "src/compiler/nir" / first.file).read_text().split("\n")
    assert "extract_u8" in first.text and "extract_u16" in script[first.line - 1]


def test_a_tree_that_was_edited_after_its_build_is_not_traced(tmp_path):
    (source := tmp_path / "nir.c").touch()
    (built := Built(Toolchain(tmp_path, ["cc"], ["cc"], [], Flavour.PLAIN), [])).save(tmp_path)
    assert Built.load(tmp_path, [source]) == built
    os.utime(source, (0, source.stat().st_mtime + 60))
    with pytest.raises(NirfuzzError, match="has changed"):
        Built.load(tmp_path, [source])


@pytest.mark.slow
def test_each_form_of_the_report_shows_them(new_mesa, tmp_path):
    arguments = "--pass", "lower_atomics", "--seed", 1, "--cases", 150, "--jobs", 1
    assert nirfuzz("fuzz", "--target", new_mesa.name, *arguments, "--out", tmp_path).code == 1
    first = nirfuzz("report", tmp_path, "--json").json["findings"][0]
    assert "build_atomic" in {line["function"] for line in first["suspects"]}
    for name in ("index.html", f"{first['name']}.md"):
        assert "nir_lower_atomics.c, build_atomic" in (tmp_path / "report" / name).read_text()
