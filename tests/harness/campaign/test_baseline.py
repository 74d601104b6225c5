"""`fuzz --baseline`: only what a patch breaks."""

from pathlib import Path

import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, TWO_BUGS, module
from support import nirfuzz

pytestmark = pytest.mark.slow


@pytest.fixture
def compare(tmp_path):
    def run(mine, main, *options):
        targets = module(tmp_path / "mine.py", **mine), module(tmp_path / "main.py", **main)
        fixed = ["--target", targets[0], "--baseline", targets[1], "--out", tmp_path / "out"]
        return nirfuzz("fuzz", *fixed, *QUICK, "--cases", 60, *options)

    return run


def test_a_new_bug_beside_an_old_one_is_the_only_finding(compare):
    result = compare({"tidy": TWO_BUGS}, {"tidy": ONE_BUG}, "--cases", 200, "--json")
    assert (result.code, [f["shape"] for f in result.json["findings"]]) == (1, [["imax"]])
    assert result.json["baseline"]["shared"] > 0


def test_a_patch_makes_one_finding_in_a_pass(compare):
    (finding,) = compare({"tidy": TWO_BUGS}, {"tidy": "False"}, "--json").json["findings"]
    cases = "".join(Path(path).read_text() for path in (finding["case"], *finding["related"]))
    assert " umin " in cases and " imax " in cases


def test_a_harmless_change_gives_none_and_is_proved(compare):
    patched = {"tidy": f"{ONE_BUG} | {HARMLESS}"}
    result = compare(patched, {"tidy": ONE_BUG}, "--prove-share", 1, "--cases", 20, "--json")
    counts = result.json["baseline"]
    assert (result.code, result.json["findings"]) == (0, [])
    assert counts["differing"] >= counts["ran"] >= counts["proved"] > 0
    # Shaders that reach the patch are mutated, so there are more of them than were generated.
    assert counts["passes"] == {"tidy": counts["differing"]}
    assert counts["differing"] > 3 * result.json["passes"]["tidy"]["changed_shaders"] > 0


def test_a_harmless_change_is_not_blamed_for_the_bug_that_it_feeds(compare):
    """The later pass always got the new form wrong, but the baseline never makes it."""
    feeds = "[setattr(shader, 'name', 'fed')] != []"
    later = f"shader.name == 'fed' and {ONE_BUG}"
    result = compare({"early": feeds, "late": later}, {"early": "False", "late": later}, "--json")
    assert (result.code, result.json["findings"]) == (0, [])
    assert result.json["baseline"]["shared"] > 0


def test_a_right_patch_is_not_blamed_for_an_old_defect_of_its_own_pass(compare, tmp_path):
    """Both builds break a `umin`, unless it is beside an `iand`. The patch looks through those."""
    has_iand = "any(isinstance(i, Alu) and i.op.name == 'iand' for i in shader.instructions())"
    blocked = f"not {has_iand} and {ONE_BUG}"
    # The reducer may not cut the `iand`, or the baseline would fail too.
    result = compare({"tidy": f"{HARMLESS} | {ONE_BUG}"}, {"tidy": blocked}, "--json")
    assert (result.json["findings"], result.json["baseline"]["exposed"] > 0) == ([], True)
    assert " iand " in (tmp_path / "out/exposed.nir").read_text()
    assert not list((tmp_path / "out/findings").glob("*.nir"))


def test_a_pass_that_the_baseline_lacks_is_checked(compare):
    result = compare({"old": HARMLESS, "new": ONE_BUG}, {"old": HARMLESS}, "--json")
    assert [finding["pass"] for finding in result.json["findings"]] == ["new"]


def test_a_patch_that_changes_no_output_was_never_exercised(compare):
    result = compare({"tidy": f"({ONE_BUG})"}, {"tidy": ONE_BUG})
    assert result.code == 3
    assert "the patch was never exercised" in result.out


def test_one_release_is_the_baseline_of_another(old_mesa, new_mesa, tmp_path):
    """Only 25.0 drops a store that an atomic or a memcpy reads."""
    builds = ["--target", old_mesa.name, "--baseline", new_mesa.name, "--out", tmp_path, "--json"]
    options = ["--pass", "opt_dead_write_vars", "--seed", 1, "--cases", 40, "--prove-share", 0]
    findings = nirfuzz("fuzz", *builds, *options, "--jobs", 1).json["findings"]
    assert [finding["verdict"] for finding in findings] == ["miscompile"]
    for finding in findings:
        assert nirfuzz("check", finding["case"], "--target", new_mesa.name).code == 0


def test_a_patch_that_hangs_is_found_however_short_the_time(tmp_path, monkeypatch):
    monkeypatch.setattr("nirfuzz.harness.campaign.coordinator._OVERTIME_SECONDS", 0)
    mine = module(tmp_path / "mine.py", tidy="any(zero for zero in iter(int, 1))")
    builds = ["--target", mine, "--baseline", module(tmp_path / "main.py", tidy="False")]
    result = nirfuzz("fuzz", *builds, *QUICK, "--time", 0.5, "--out", tmp_path, "--json")
    assert (result.code, [f["verdict"] for f in result.json["findings"]]) == (1, ["hang"])


def test_a_known_defect_does_not_hide_a_new_one_in_its_pass(compare, tmp_path):
    (known := tmp_path / "known.toml").write_text(
        "format = 1\n[[defect]]\npass = 'tidy'\nshape = ['umin']"
    )
    result = compare({"tidy": TWO_BUGS}, {"tidy": "False"}, "--known", known, "--json")
    assert result.code == 1
    assert [f["shape"] for f in result.json["findings"] if not f["known"]] == [["imax"]]


def test_a_fault_that_comes_and_goes_is_no_pass(compare):
    """The wrapper counts its runs in an attribute, and miscompiles in every third."""
    count = "(setattr(os, 'runs', getattr(os, 'runs', 0) + 1) or os.runs)"
    result = compare({"tidy": f"{HARMLESS} | ({count} % 3 == 0 and {ONE_BUG})"}, {"tidy": "False"})
    assert result.code == 3
    assert "did not recur" in result.out and "has too" not in result.out


def test_a_patch_whose_results_are_mostly_unsupported_is_no_pass(compare):
    resizes = "[setattr(shader, 'workgroup_size', (7, 1, 1))] != []"
    mostly = f"{resizes} if sum(1 for _ in shader.instructions()) % 8 else {HARMLESS}"
    result = compare({"tidy": mostly}, {"tidy": "False"}, "--cases", 40, "--json")
    counts = result.json["baseline"]
    assert (result.code, counts["ran"] > 0) == (3, True)
    assert (
        f"{counts['unsupported']} of the {counts['checks']} differing" in result.json["doubts"][0]
    )


def test_a_difference_in_a_pass_that_only_prepares_exercises_nothing(old_mesa, new_mesa, tmp_path):
    builds = "--target", new_mesa.name, "--baseline", old_mesa.name, "--pass", "opt_dce,opt_cse"
    run = "--seed", 1, "--cases", 6, "--jobs", 1, "--prove-share", 0, "--out", tmp_path, "--json"
    assert nirfuzz("fuzz", *builds, *run).json["baseline"]["passes"].keys() <= {
        "opt_dce",
        "opt_cse",
    }
