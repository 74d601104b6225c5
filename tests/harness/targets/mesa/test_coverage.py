"""`fuzz --coverage`. A tiny C program, laid out as Mesa's build is, stands in for a target."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from nirfuzz.harness.cli.coverage_report import coverage_json, coverage_lines, save_listings
from nirfuzz.harness.targets.mesa.home import target_folder
from nirfuzz.harness.targets.mesa.line_coverage import FileCoverage, LineCounter
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import NirfuzzError
from paper_targets import paper_target
from support import assert_refused, nirfuzz

SOURCES = {
    "nir_opt_cse.c": """\
#include "inline.h"
int nir_opt_cse(int n) {
    if (n == 1)
        return twice(n);
    /* no code */
    n += 3;
    return n;
}
""",
    "nir_instr_set.c": "int set_add(void) { return 1; }\n",
    "nir_opt_dce.c": "int nir_opt_dce(void) { return 1; }\n",
    "nir_search.c": "int search(void) { return 1; }\n",
    "nir_print.c": "int print(void) { return 1; }\n",
    # Two functions on one line, of which gcov reports each.
    "nir_two.c": "int nir_opt_if(void) { return 1; } int nir_opt_loop(void) { return 2; }\n",
    "bridge.c": """\
#include <unistd.h>
int nir_opt_cse(int), nir_opt_if(void), nir_opt_loop(void);
int main(void) {
    int request[2], empty = 0;
    while (read(0, request, 8) == 8) {
        nir_opt_cse(request[1]), nir_opt_if(), nir_opt_loop();
        write(1, &empty, 4);
    }
}
""",
}
PASSES = ["opt_cse", "opt_dce", "opt_if", "opt_loop"]
FILES = [
    FileCoverage(Path("nir_a.c"), ["a"], {1: 4, 2: 0, 5: 0, 6: 1, 9: 0}),
    FileCoverage(Path("nir_b.c"), ["b", "c"], {3: 1, 4: 1, 7: 1}),
    FileCoverage(Path("nir_search.c"), [], {1: 0, 2: 9}),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """It has the targets `plain` and `counted`, neither of which is compiled yet."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NIRFUZZ_HOME", str(tmp_path_factory.mktemp("a home")))
        paper_target("plain", PASSES)
        paper_target("counted", PASSES, ["COVERAGE"])
        yield


@pytest.fixture(scope="module")
def compiled(home):
    if not (shutil.which("gcc") and shutil.which("gcov")):
        pytest.skip("there is no gcc with gcov")
    build = target_folder("counted") / "build"
    (objects := build / "src/compiler/nir/libnir.a.p").mkdir(parents=True)
    (build.parent / "inline.h").write_text("static inline int twice(int n) { return 2 * n; }\n")
    for name, text in SOURCES.items():
        (build.parent / name).write_text(text)
        output = objects.relative_to(build) / f"{name}.o"
        command = ["gcc", "--coverage", "-w", "-c", f"../{name}", "-o", output]
        subprocess.run(command, cwd=build, check=True)
    link = ["gcc", "--coverage", *objects.glob("*.o"), "-o", build.parent / "bridge"]
    subprocess.run(link, check=True)


def measure(passes, *requests):
    """A request is the argument of `nir_opt_cse`, or `None` to restart the bridge."""
    with open_target("counted") as target, LineCounter(target) as counter:
        target.client.bridge.line_counts = counter.folder
        for request in (*requests, None):
            if request is None:
                target.client.bridge.close()
            else:
                target.client.bridge.exchange(struct.pack("i", request), 10)
        files = counter.read([target.passes[name] for name in passes])
    return {file.path.name: file for file in files}


@pytest.mark.parametrize("target", ["builtin", "plain"])
def test_a_target_without_coverage_is_refused(home, tmp_path, target):
    result = nirfuzz("fuzz", "--coverage", "--target", target, "--out", tmp_path / "out")
    assert_refused(result, "mesa build --coverage", target)
    assert not (tmp_path / "out").exists()


def test_a_missing_gcov_is_refused_before_the_campaign(home, tmp_path, monkeypatch):
    monkeypatch.setenv("GCOV", str(tmp_path / "no-gcov"))
    result = nirfuzz("fuzz", "--coverage", "--target", "counted", "--out", tmp_path / "out")
    assert_refused(result, "needs gcov", "$GCOV")
    assert not (tmp_path / "out").exists()


@pytest.mark.outside
def test_a_failure_of_gcov_is_quoted(compiled, tmp_path, monkeypatch):
    (gcov := tmp_path / "gcov").write_text("#!/bin/sh\necho 'wrong version' >&2\nexit 1\n")
    gcov.chmod(0o755)
    monkeypatch.setenv("GCOV", str(gcov))
    with pytest.raises(NirfuzzError, match="gcov failed: wrong version"):
        measure(["opt_cse"])


@pytest.mark.outside
def test_the_files_are_those_of_the_passes_and_then_the_analyses(compiled):
    def owners(*passes):
        return [(name, sorted(file.passes)) for name, file in measure(passes, 1).items()]

    assert owners("opt_cse") == [
        ("nir_instr_set.c", ["opt_cse"]),
        ("nir_opt_cse.c", ["opt_cse"]),
        ("nir_search.c", []),
    ]
    assert owners("opt_dce", "opt_if", "opt_loop") == [
        ("nir_opt_dce.c", ["opt_dce"]),
        ("nir_two.c", ["opt_if", "opt_loop"]),
        ("nir_search.c", []),
    ]


@pytest.mark.outside
def test_counts_add_up_over_restarts_but_not_over_campaigns(compiled):
    first = measure(PASSES, 1, 1, None, 2)
    assert first["nir_opt_cse.c"].counts == {2: 3, 3: 3, 4: 2, 6: 1, 7: 1}
    assert first["nir_two.c"].counts == {1: 6}
    assert first["nir_opt_dce.c"].counts == {1: 0}
    assert measure(PASSES, 1)["nir_opt_cse.c"].counts == {2: 1, 3: 1, 4: 1, 6: 0, 7: 0}
    assert not list(target_folder("counted").rglob("*.gcda"))


@pytest.mark.outside
def test_a_listing_marks_the_lines_that_never_ran(compiled, tmp_path):
    save_listings(list(measure(["opt_cse"], 1, 1).values()), tmp_path / "coverage")
    listing = (tmp_path / "coverage/nir_opt_cse.c.txt").read_text().splitlines()
    assert [" ".join(line.split()) for line in listing[3:7]] == [
        "2 4: return twice(n);",
        "- 5: /* no code */",
        "##### 6: n += 3;",
        "##### 7: return n;",
    ]


def test_the_json_joins_unreached_lines_and_totals_only_passes():
    assert json.loads(json.dumps(coverage_json(FILES))) == {
        "lines": 8,
        "reached": 5,
        "files": {
            "nir_a.c": {"passes": ["a"], "lines": 5, "reached": 2, "unreached": [[2, 5], [9, 9]]},
            "nir_b.c": {"passes": ["b", "c"], "lines": 3, "reached": 3, "unreached": []},
            "nir_search.c": {"passes": [], "lines": 2, "reached": 1, "unreached": [[1, 1]]},
        },
    }


def test_the_text_report():
    assert [" ".join(line.split()) for line in coverage_lines(FILES, Path("out"))] == [
        "coverage:",
        "40.0% of 5 lines nir_a.c",
        "100.0% of 3 lines nir_b.c",
        "50.0% of 2 lines nir_search.c (not a pass)",
        "62.5% of 8 lines in the files of these passes",
        "the lines never reached have ##### in out",
    ]
    assert "0.0% of      0 lines" in coverage_lines(FILES[2:], Path())[-2]
