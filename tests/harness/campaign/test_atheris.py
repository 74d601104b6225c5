"""`fuzz --engine atheris`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nirfuzz.harness.model.case import Case
from nirfuzz.ir.text.scanner import Source
from paper_targets import paper_target
from support import assert_refused, command, nirfuzz, shader_text

pytest.importorskip("atheris")

CASES = 40


def guided(out, target, *options):
    """Its exit code and report. All that the process prints must be that one object."""
    fixed = [
        "--engine",
        "atheris",
        "--seed",
        2,
        "--size",
        30,
        "--jobs",
        1,
        "--prove-share",
        0,
        "--json",
    ]
    arguments = ["fuzz", "--target", target, "--out", out, *fixed, *options]
    run = subprocess.run(command(*arguments), capture_output=True, text=True)
    assert "#" not in run.stderr, "libFuzzer's chatter belongs in its log"
    return run.returncode, json.loads(run.stdout)


def corpus_of(out):
    return {path.name: path.read_text() for path in (out / "corpus").iterdir()}


@pytest.fixture(scope="module")
def historic(tmp_path_factory):
    out = tmp_path_factory.mktemp("guided") / "new folder"
    return out, *guided(out, "historic", "--pass", "opt_memcpy", "--cases", CASES)


@pytest.mark.slow
def test_it_finds_a_historic_defect_that_check_reproduces(historic):
    _, code, report = historic
    assert (code, report["engine"], report["cases"]) == (1, "atheris", CASES)
    finding = next(f for f in report["findings"] if f["verdict"] == "miscompile")
    assert finding["pass"] == "opt_memcpy"
    assert "Found in a campaign with seed 2" in Path(finding["case"]).read_text()
    assert nirfuzz("check", finding["case"], "--target", "historic").code == 1
    assert nirfuzz("check", finding["case"], "--target", "builtin").code == 0


@pytest.mark.slow
def test_the_correct_passes_are_clean(tmp_path):
    code, report = guided(tmp_path, "builtin", "--cases", 25)
    assert (code, report["findings"]) == (0, [])
    assert len(report["passes"]) == 5
    assert report["changed"] > 20


def test_only_cases_that_reach_new_code_are_kept(historic):
    corpus = corpus_of(historic[0])
    assert 3 < len(corpus) < CASES / 2
    assert {Case.parse(Source(text)).passes for text in corpus.values()} == {"opt_memcpy"}


@pytest.mark.slow
def test_the_next_campaign_starts_from_the_corpus(historic, tmp_path):
    shutil.copytree(historic[0] / "corpus", tmp_path / "corpus")
    wrong = next(f for f in historic[2]["findings"] if f["verdict"] == "miscompile")
    shutil.copy(wrong["case"], tmp_path / "corpus")
    before = corpus_of(tmp_path)
    options = ["--pass", "opt_memcpy", "--cases", len(before), "--reduce-share", 0]
    _, report = guided(tmp_path, "historic", *options)
    assert corpus_of(tmp_path) == before
    kept = [tmp_path / "corpus" / name for name in before]
    failing = sum(nirfuzz("check", path, "--target", "historic").code == 1 for path in kept)
    assert sum(finding["count"] for finding in report["findings"]) == failing > 0


@pytest.mark.slow
def test_a_users_files_in_the_corpus_are_checked_or_counted(tmp_path):
    (module := tmp_path / "mine.py").write_text(
        "def picky(shader):\n    assert shader.shared_size != 12340, 'my seed'\n"
    )
    (corpus := tmp_path / "corpus").mkdir()
    (corpus / "seed.nir").write_text(shader_text("out 0 #1", "shared_size: 12340"))
    (corpus / "notes.txt").write_text("not a shader")
    (corpus / "binary").write_bytes(b"\xff\xfe")
    code, report = guided(tmp_path, module, "--cases", 5)
    assert code == 1
    assert ["my seed" in finding["message"] for finding in report["findings"]] == [True]
    assert report["undecided"]["skipped: a file of the corpus is not a case"] == 2


def test_without_atheris_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "atheris", None)
    result = nirfuzz("fuzz", "--engine", "atheris", "--cases", 1, "--out", tmp_path / "out")
    assert_refused(result, "pip install 'nirfuzz[atheris]'")
    assert not (tmp_path / "out").exists()


def test_a_mesa_without_coverage_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path))
    paper_target("plain", ["opt_cse"])
    options = ["--target", "plain", "--cases", 1, "--out", tmp_path / "out"]
    assert_refused(nirfuzz("fuzz", "--engine", "atheris", *options), "--coverage", "plain")
    assert not (tmp_path / "out").exists()
