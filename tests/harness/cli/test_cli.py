import subprocess
import sys
from pathlib import Path

import pytest

from nirfuzz.harness.cli.commands import COMMANDS
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.interp.concrete.inputs import Input
from support import DUMPS, ROOT, assert_refused, nirfuzz, shader, shader_text

RIGHT = [(path.with_name("before.nir"), path) for path in sorted(DUMPS.glob("right/*/after.nir"))]
FIXED = [
    (path.with_name("before-fixed.nir" if "wrong" in path.parts else "before.nir"), path)
    for path in sorted(DUMPS.rglob("after-fixed.nir"))
]
SAMPLE = DUMPS / "right/peeled-if/before.nir"


def pair(name):
    return DUMPS / name / "before.nir", DUMPS / name / "after.nir"


@pytest.fixture
def write(tmp_path):
    def save(contents, name="shader.nir"):
        (path := tmp_path / name).write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return path

    return save


@pytest.mark.parametrize(("before", "after"), RIGHT + FIXED, ids=lambda path: path.parent.name)
def test_correct_pairs_are_accepted(before, after):
    result = nirfuzz("check", before, after, "--json")
    assert (result.code, result.json["verdict"]) == (0, "ok")


@pytest.mark.parametrize(
    "name",
    [
        "wrong/dwv-atomic-read",
        "wrong/cpv-stale-source",
        "wrong/cf-uadd-sat16",
        "wrong/lsv-shift-mask",
        "wrong/memcpy-cast-strip-then-cpv",
        "historic/memcpy-store-to-src",
    ],
)
def test_miscompiles_are_found(name):
    result = nirfuzz("check", *pair(name), "--json")
    assert (result.code, result.json["verdict"]) == (1, "miscompile")
    assert result.json["difference"]["location"] == "ssbo1+0"


def test_a_miscompile_shows_the_diff_the_input_and_both_values():
    lines = [
        line.strip() for line in nirfuzz("check", *pair("wrong/dwv-atomic-read")).out.splitlines()
    ]
    changes = [line for line in lines if line[:2] in ("- ", "+ ")]
    assert len(changes) == 1
    assert "@store_deref (%1, %4)" in changes[0]
    assert lines[-6:] == [
        "input:",
        "ssbo0+0 0x00000001",
        "everything else is zero",
        "first difference at ssbo1+0:",
        "before: 0x00000001",
        "after:  0x00000000",
    ]


def test_an_invalid_result_is_a_defect_and_an_invalid_source_bad_input():
    before, after = pair("wrong/phiprec-8bit")
    result = nirfuzz("check", before, after, "--json")
    assert (result.code, result.json["verdict"]) == (1, "invalid")
    assert_refused(nirfuzz("check", after, before), "after.nir:34:5: a 8x1 phi has a 16x1 source")


def test_the_pass_picks_the_float_tier():
    assert nirfuzz("check", *pair("right/inexact-float"), "--pass", "opt_algebraic").code == 0
    assert nirfuzz("check", *pair("right/inexact-float"), "--pass", "nir_opt_cse").code == 1


@pytest.mark.parametrize(
    ("body", "verdict"),
    [("loop {\n}", "vacuous"), ("32x2 %1 = @shader_clock", "unsupported")],
)
def test_no_result_is_never_a_pass(write, body, verdict):
    path = write(shader_text(body))
    for result in (nirfuzz("check", path, path, "--json"), nirfuzz("run", path, "--json")):
        assert (result.code, result.json["verdict"]) == (3, verdict)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "shader.nir:1:1: the file is empty"),
        (b"\x03\x02\x23\x07\x00\x00\x01\x00", "SPIR-V is cut short"),
        (b"shader: \xff\xfa", "binary"),
        (b"void main() {}\n", "1:1: expected a NIR dump"),
        (SAMPLE.read_bytes()[:600].rpartition(b"\n")[0], "truncated"),
        (SAMPLE.read_bytes() * 2, "a second shader"),
        (b"// nirfuzz: pas opt_cse\n" + SAMPLE.read_bytes(), "did you mean 'pass'?"),
    ],
    ids=["empty", "spir-v", "latin", "code", "cut", "twice", "directive"],
)
def test_a_bad_file_gets_one_message(write, contents, message):
    assert_refused(nirfuzz("run", write(contents)), message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.nir"], "missing.nir: cannot read the file"),
        (["run", DUMPS], "cannot read the file"),
        (["run", SAMPLE, "--input", "ssbo9=1"], "did you mean 'ssbo1'?"),
        (["opt", SAMPLE], "--pass"),
        (["opt", SAMPLE, "--pass", "opt_sce"], "unknown pass 'opt_sce'; did you mean"),
        (["opt", SAMPLE, "--pass", "opt_cse(limit=1)"], "has no argument 'limit'"),
        (["opt", SAMPLE, "--pass", "opt_peephole_select(limit=x)"], "must be a number"),
        (["opt", SAMPLE, "--pass", "opt_cse("], "cannot read the pass list"),
        (["passes", "--target", "bultin"], "did you mean 'builtin'?"),
        (["passes", "--target", "mesa-19.9"], "nirfuzz mesa build --debian 19.9"),
        (["gen", "--profile", "contol"], "did you mean 'control'?"),
        (["gen", "--seed", "-1"], "--seed"),
        (["fuzz", "--time", "1", "--cases", "1"], "not both"),
        (["chekc"], "No such command"),
        (["mesa", "build"], "either a PATH"),
        (["mesa", "build", DUMPS, "--name", "x"], "is not a Mesa tree"),
        (["mesa", "build", "--debian", "25.0", "--name", "../x"], "cannot name a target"),
        (["mesa", "build", "--debian", "25.0", "--name", "builtin"], "reserved"),
        (["mesa", "build", "--debian", "25.0", "--extra-pass", SAMPLE], "defines no pass"),
    ],
)
def test_bad_usage_gets_one_message(arguments, message):
    assert_refused(nirfuzz(*arguments), message)


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    assert_refused(nirfuzz("mesa", "build", "--debian", "25.0"), "C compiler", "no-such-cc")


def test_an_internal_error_is_not_a_defect(monkeypatch):
    monkeypatch.setattr("nirfuzz.harness.cli.generating.generate", lambda *_: 1 // 0)
    assert nirfuzz("gen").code == 70


def test_run_prints_memory():
    result = nirfuzz("run", SAMPLE, "--input", "ssbo0=3,2", "--json")
    assert result.json["changed"] == {"ssbo1+0": "0x0000003b"}
    assert "ssbo1+0 0x0000003b" in nirfuzz("run", SAMPLE, "--input", "ssbo0=3,2").out


def test_gen_prints_the_same_in_any_process(write):
    command = [Path(sys.executable).with_name("nirfuzz"), "gen", "--seed", "7"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == nirfuzz("gen", "--seed", 7).out != nirfuzz("gen", "--seed", 8).out
    assert nirfuzz("check", write(printed), write(printed)).code == 0


def test_a_case_keeps_its_directives_and_a_message_stays_text(write):
    given = Input({"ssbo0": {0: 1, 4: 2, 64: 3}}, {"ssbo2": ("ssbo0", 8)}, undef=2**63)
    case = Case(shader("out 0 #1"), "opt_if(options=none),opt_cse", 9, given, {"t": Verdict.CRASH})
    again = Case.read(write(case.text("one\nnirfuzz: pass sweep\x1b[2J\u2028}")))
    assert (again.passes, again.seed, again.input, again.expected) == (
        case.passes,
        9,
        given,
        case.expected,
    )


def test_format_1_stays_readable():
    case = Case.read(ROOT / "tests/formats/case-1.nir")
    assert case.passes == "opt_peephole_select(limit=8),opt_cse"
    assert case.input == Input({"ssbo0": {4: 7, 8: 9}}, {"ssbo2": ("ssbo0", 4)}, 1)
    assert case.expected == {"mesa-26.1": Verdict.OK}
    assert case.text() == (ROOT / "tests/formats/case-1.nir").read_text()


@pytest.mark.slow
def test_a_hundred_thousand_instructions(write):
    steps = "".join(f"32 %{n + 1} = iadd %{n}, %10001\n" for n in range(10_001, 110_001))
    path = write(shader_text(f"32 %10001 = in 0\n{steps}out 0 %110001"))
    result = nirfuzz("run", path, "--input", "ssbo0=1", "--json")
    assert result.json["changed"] == {"ssbo1+0": f"0x{100_001:08x}"}


def test_help_needs_no_heavy_import():
    code = "import sys; from nirfuzz.harness.cli import main; main(['--help']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "replay" in output
    assert not {"numpy", "rich", "z3"} & set(output)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_exists(name):
    assert f"Usage: nirfuzz {name} [OPTIONS]" in nirfuzz(name, "--help").out


@pytest.mark.parametrize("place", [0, 1, 4])
def test_verbose_logs_to_standard_error_and_changes_nothing_else(place):
    arguments = ["check", ROOT / "tests/formats/case-1.nir", "--pass=opt_cse", "--json"]
    loud = nirfuzz(*arguments[:place], "--verbose", *arguments[place:])
    plain = nirfuzz(*arguments)
    assert (loud.code, loud.out, plain.err) == (plain.code, plain.out, "")
    assert "opening the target builtin" in loud.err and "opt_cse: ok" in loud.err


def test_verbose_reaches_the_workers(tmp_path, capfd):
    nirfuzz("fuzz", "--cases", "1", "--seed", "1", "--out", tmp_path / "out", "-v")
    assert "campaign.worker: case 0" in capfd.readouterr().err
