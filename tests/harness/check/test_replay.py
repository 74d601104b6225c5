"""`replay`, `promote` and the shipped corpus."""

import shutil
import subprocess
import sys

import pytest

from faulty_modules import HARMLESS, ONE_BUG, module
from nirfuzz.harness.check.replay import SHIPPED_CORPUS
from nirfuzz.harness.model.case import Case
from nirfuzz.ir.text.scanner import Source
from support import assert_refused, nirfuzz, shader_text

MINIMUM = "32 %1 = in 0\n32 %2 = umin %1, #5\nout 0 %2"


def case(path, *directives):
    path.write_text(shader_text(MINIMUM, "\n".join(f"// nirfuzz: {d}" for d in directives)))
    return path


def assert_corpus_holds(target):
    result = nirfuzz("replay", "--target", target, "--strict", "--json")
    assert result.code == 0, [c for c in result.json["cases"] if c["verdict"] != c["expected"]]
    assert result.json["counts"]["as expected"] >= 5
    return {entry["verdict"] for entry in result.json["cases"]}


def test_the_corpus_holds_on_the_python_targets():
    assert assert_corpus_holds("builtin") == {"ok", "skipped"}
    assert assert_corpus_holds("historic") >= {"miscompile", "contract", "invalid"}


def test_the_corpus_holds_on_mesa(mesa):
    assert assert_corpus_holds(mesa.name) >= {"ok", "miscompile", "crash"}


@pytest.mark.slow
def test_pytest_runs_the_installed_corpus(tmp_path):
    options = ["-n", "2", "--pyargs", "nirfuzz.corpus", "--nirfuzz-target", "historic"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    counts = nirfuzz("replay", "--target", "historic", "--json").json["counts"]
    assert f"{counts['as expected']} passed, {counts['skipped']} skipped" in out


@pytest.mark.parametrize(
    ("code", "expected", "status", "codes"),
    [
        (ONE_BUG, "miscompile", "as expected", (0, 0)),
        (HARMLESS, "miscompile", "fixed", (0, 1)),
        (ONE_BUG, "ok", "unexpected", (1, 1)),
        (ONE_BUG, "crash", "unexpected", (1, 1)),
        (HARMLESS, "vacuous", "unexpected", (3, 3)),
    ],
)
def test_it_judges_by_expectation(tmp_path, code, expected, status, codes):
    target = ["--target", module(tmp_path / "mine.py", tidy=code)]
    case(tmp_path / "a.nir", "pass tidy", f"expect mine.py {expected}")
    case(tmp_path / "b.nir", "pass opt_gcm")
    lax, strict = (nirfuzz("replay", tmp_path, *target, flag) for flag in ("--json", "--strict"))
    assert (lax.code, strict.code) == codes
    assert [entry["status"] for entry in lax.json["cases"]] == [status, "skipped"]
    assert "1 skipped" in strict.out and ("a.nir" in strict.out) == (status != "as expected")


@pytest.mark.parametrize(
    ("name", "release", "verdict"),
    [
        ("mine", "mesa-24.3", "ok"),
        ("mine", "mesa-25.0", "crash"),
        ("mine", "mesa-26.0", "crash"),
        ("mine", "mesa-26.10", "invalid"),
        ("branch", "mesa-26.2", "hang"),
        ("builtin", "builtin", "ok"),
    ],
)
def test_a_tree_takes_the_nearest_release_at_or_below_it(name, release, verdict):
    lines = ["mesa-26.2 invalid", "mesa-25.0 crash", "mesa-26.1 miscompile", "branch hang"]
    text = shader_text(MINIMUM, "\n".join(f"// nirfuzz: expect {line}" for line in lines))
    assert Case.parse(Source(text)).expected_on(name, release) == verdict


def test_expect_like_overrides_that(old_mesa, new_mesa):
    options = ["--target", old_mesa.name, "--expect-like", new_mesa.name]
    assert nirfuzz("replay", *options).code == 1
    assert_refused(nirfuzz("replay", "--expect-like", "histric"), "did you mean 'historic'")


@pytest.mark.slow
def test_many_cases_on_several_processes_keep_their_order(tmp_path):
    target = ["--target", module(tmp_path / "mine.py", tidy=ONE_BUG)]
    for number in range(200):
        case(tmp_path / f"{number:03}.nir", "pass tidy" if number % 7 else "pass opt_gcm")
    cases = nirfuzz("replay", tmp_path, *target, "--jobs", 2, "--json").json["cases"]
    assert [entry["verdict"] == "skipped" for entry in cases] == [n % 7 == 0 for n in range(200)]
    (tmp_path / "150.nir").write_text("impl {")
    assert_refused(nirfuzz("replay", tmp_path, *target, "--jobs", 2), "150.nir:1")


def test_nothing_to_replay_is_refused(tmp_path):
    assert_refused(nirfuzz("replay", tmp_path), "holds no .nir file")
    assert_refused(nirfuzz("replay", tmp_path / "gone"), "no such file")
    assert_refused(nirfuzz("replay", case(tmp_path / "a.nir", "pass nope")), "a.nir", "'nope'")


def test_promote_records_each_targets_verdict(old_mesa, new_mesa, tmp_path):
    finding = shutil.copy(SHIPPED_CORPUS / "opt_dead_write_vars-atomic-reads.nir", tmp_path)
    names = [word for target in (old_mesa, new_mesa) for word in ("--target", target.name)]
    options = [finding, "--to", tmp_path / "corpus", "--name", "kept", *names]
    assert nirfuzz("promote", *options, "--note", "Why.").code == 0
    kept = tmp_path / "corpus/kept.nir"
    assert Case.read(kept).expected == {old_mesa.name: "miscompile", new_mesa.name: "ok"}
    assert "// | Why." in kept.read_text()
    assert_refused(nirfuzz("promote", *options), "exists")
    assert_refused(nirfuzz("promote", finding, "--name", "../up"), "cannot name a case")


@pytest.mark.parametrize(("name", "verdict"), [("opt_cse", "ok"), ("lower_tex", "skipped")])
def test_arguments_that_only_some_tree_has_do_not_stop_a_replay_elsewhere(tmp_path, name, verdict):
    path = case(tmp_path / "newer.nir", f"pass {name}(added_last_week=1)")
    [replayed] = nirfuzz("replay", path, "--target", "builtin", "--json").json["cases"]
    assert replayed["verdict"] == verdict


def test_an_argument_that_this_release_lacks_skips_a_case_of_another(tmp_path, old_mesa):
    call = "pass lower_sysvals_to_varyings(layer_id=true)"
    slip = case(tmp_path / "slip.nir", call, "expect mesa-25.0 ok", "expect mesa-26.1 crash")
    assert_refused(nirfuzz("replay", slip, "--target", old_mesa.name), "no argument 'layer_id'")
    newer = case(tmp_path / "newer.nir", call, "expect mesa-26.1 crash")
    result = nirfuzz("replay", newer, "--target", old_mesa.name, "--json")
    assert (result.code, result.json["cases"][0]["status"]) == (0, "skipped")
