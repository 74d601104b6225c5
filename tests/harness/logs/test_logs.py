import bz2
import gzip
import json
import lzma
import re
import shlex
import subprocess

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.program import generate
from nirfuzz.harness.logs import lookahead, steps, versions
from nirfuzz.ir import print_shader
from pasting import MARGINS, dressed
from support import DUMPS, assert_refused, command, nirfuzz, shader_text

WRONG = (DUMPS / "logs/atomic-25.0.7.log").read_text()
RIGHT = (DUMPS / "logs/atomic-26.1.6.log").read_text()
BLAMED = [("opt_dead_write_vars", "miscompile")]

ADDS = "32 %1 = in 0\n32 %2 = iadd %1, #5\nout 0 %2"
SUBTRACTS = ADDS.replace("iadd", "isub")
DEAD = "\n32 %7 = imul %1, %1\n32 %8 = ixor %7, %1\n32 %9 = ior %8, %1"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check_log(tmp_path):
    def check(text, *flags):
        (path := tmp_path / "print.log").write_bytes(text if type(text) is bytes else text.encode())
        return nirfuzz("log", path, "--inputs=64", *flags)

    return check


def dump(name, body, source=1, header=""):
    digest = f"source_blake3: {{0x{source:08x}}}\n" * bool(source)
    text = shader_text(body, f"shader: MESA_SHADER_COMPUTE\n{digest}{header}")
    return f"{name}\n" + text.replace("// nirfuzz: format 1\n", "") + "\n"


def verdicts(result):
    return [step["verdict"] for step in result.json["steps"]]


def not_ok(result):
    return [(s["pass"], s["verdict"]) for s in result.json["steps"] if s["verdict"] != "ok"]


def chunks(text):
    """Each dump with the names before it."""
    return [chunk for chunk in re.split(r"(?<=\n\}\n\n)", text) if chunk]


def test_the_faulty_pass_is_blamed_at_its_line(check_log):
    result = check_log(WRONG, "--json")
    assert result.code == 1
    assert not_ok(result) == BLAMED
    blamed, lines = result.json["blamed"], ["", *WRONG.splitlines()]
    assert lines[blamed["line"]] == "nir_opt_dead_write_vars"
    assert lines[blamed["before_line"] - 1] == "nir_opt_copy_prop_vars"
    assert blamed["after_line"] == blamed["line"] + 1
    assert [first["pass"] for first in result.json["first_dumps"]] == ["opt_cse"]
    assert check_log(WRONG).out.endswith(
        "first defect: opt_dead_write_vars, at line 177 (miscompile)\n"
    )


@pytest.mark.parametrize(("name", "count"), [("atomic-26.1.6", 6), ("registers-22.3.6", 7)])
def test_every_step_of_a_right_log_is_accepted(name, count):
    result = nirfuzz("log", DUMPS / f"logs/{name}.log", "--json", "--inputs=64")
    assert (result.code, verdicts(result)) == (0, ["ok"] * count)


def test_check_reproduces_the_saved_step(check_log):
    blamed = check_log(dressed(WRONG, MARGINS["gitlab"]), "--json", "--seed=3").json["blamed"]
    again = nirfuzz(*shlex.split(blamed["command"])[1:], "--json").json
    for key in ("verdict", "pass", "input", "difference"):
        assert again[key] == blamed[key]


def test_a_folder_that_cannot_be_written_costs_no_verdict(check_log, tmp_path):
    (tmp_path / "file").touch()
    result = check_log(WRONG, "--json", "--out=file")
    assert (result.code, result.json["blamed"]["files"]) == (1, [])
    assert "cannot save" in result.err


@pytest.mark.parametrize(
    ("folder", "name", "verdict"),
    [
        ("wrong/alg-iabs-ishr", "opt_algebraic", "miscompile"),
        ("wrong/cf-uadd-sat16", "opt_constant_folding", "miscompile"),
        ("wrong/cpv-make-visible", "opt_copy_prop_vars", "contract"),
        ("wrong/cpv-stale-source", "opt_copy_prop_vars", "miscompile"),
        ("wrong/dwv-atomic-read", "opt_dead_write_vars", "miscompile"),
        ("wrong/lsv-shift-mask", "opt_load_store_vectorize", "miscompile"),
        ("wrong/phiprec-8bit", "opt_phi_precision", "invalid"),
        ("historic/memcpy-store-to-src", "opt_memcpy", "miscompile"),
        ("historic/mm-dropped-progress", "lower_memory_model", "contract"),
        ("right/coherent-lowering", "lower_memory_model", "ok"),
        ("right/memcpy-to-copy-deref", "opt_memcpy", "ok"),
        ("right/peeled-if", "opt_if", "ok"),
        ("right/undef-select", "opt_undef", "ok"),
    ],
)
def test_a_step_gets_the_verdict_of_check(check_log, folder, name, verdict):
    before, after = ((DUMPS / folder / f"{part}.nir").read_text() for part in ("before", "after"))
    log = f"nir_sweep\n{before}nir_opt_dce\nnir_{name}\n{after}"
    assert verdicts(check_log(log, "--json", "--inputs=1024")) == [verdict]


@pytest.mark.parametrize("form", MARGINS.values(), ids=MARGINS)
def test_margins_change_nothing(check_log, form):
    result = check_log(dressed(WRONG, form), "--json", "--first")
    assert (not_ok(result), result.json["blamed"]["line"]) == (BLAMED, 177)


@pytest.mark.parametrize(
    "save",
    [gzip.compress, bz2.compress, lzma.compress, lambda data: data.decode().encode("utf-16")],
    ids=["gzip", "bzip2", "xz", "utf-16"],
)
def test_the_way_it_was_saved_changes_nothing(check_log, save):
    assert (
        not_ok(check_log(save(WRONG.replace("\n", "\r\n").encode()), "--json", "--first")) == BLAMED
    )


def test_standard_input():
    data = gzip.compress(WRONG.encode())
    done = subprocess.run(command("log", "-", "--json"), input=data, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["blamed"]["line"]) == (1, 177)


def test_other_output_anywhere_changes_nothing(check_log):
    noise = [
        "MESA: warning: slow path",
        "Test case 'dEQP-VK.a.b'..",
        "  Pass (ok)",
        "done",
        "",
        "\udcff 50%",
    ]
    choices = SeededChoices("noise")
    lines = [f"{line}\n{choices.pick(noise)}\n" for line in WRONG.splitlines()]
    result = check_log("".join(lines).encode(errors="surrogateescape"), "--json")
    assert not_ok(result) == BLAMED


def test_output_that_splits_a_line_never_brings_blame(check_log):
    loop = "32 %1 = in 0\n1 %2 = ieq %1, #0\nif %2 {\n    return\n}\nout 0 #7"
    first, second = dump("nir_opt_cse", loop), dump("nir_opt_dce", loop)
    for position in range(second.index("if %2"), len(second)):
        split = f"{second[:position]}MESA: warning: slow path\n{second[position:]}"
        assert check_log(first + split).code in (0, 3), split


def test_a_log_cut_anywhere_blames_nothing(check_log):
    for length in range(40, len(RIGHT) // 2, 211):
        result = check_log(RIGHT[:length], "--json")
        assert result.code in (0, 3)
        assert set(verdicts(result)) <= {"ok", "unknown"}
    assert "cut off after line" in check_log(RIGHT[: RIGHT.rindex("@store")]).out


def test_a_dump_cut_between_functions_blames_nothing(check_log):
    text = (DUMPS / "old/calls-and-atomics.nir").read_text()
    header, main, callee = text.split("decl_function")
    helper = "decl_function helper (0 params)\nimpl helper {\n}\n"
    whole = f"{header}{helper}decl_function{main}decl_function{callee}"
    for cut in re.finditer(r"^(?:decl_function|impl)", whole, re.MULTILINE):
        assert check_log(f"nir_opt_cse\n{whole}nir_opt_dce\n{whole[: cut.start()]}").code == 3


@pytest.mark.parametrize("notice", ["[...]", "Suppressed 12 messages from user.slice"])
def test_lines_that_were_left_out_blame_nothing(check_log, notice):
    after = re.sub("@store_ssbo.*", notice, dump("nir_opt_dce", ADDS))
    assert verdicts(check_log(dump("nir_opt_cse", ADDS) + after, "--json")) == ["unknown"]


def test_a_log_that_lost_its_start(check_log):
    step = WRONG.index("nir_opt_copy_prop_vars")
    assert not_ok(check_log(WRONG[WRONG.index("decl_var", step) :], "--json")) == BLAMED
    assert check_log(WRONG[WRONG.index("%3 =") :]).code == 1


def test_a_log_without_any_header(check_log):
    bare = re.sub(r"^\w+: .*\n", "", WRONG, flags=re.MULTILINE)
    assert not_ok(check_log(bare, "--json")) == BLAMED


def test_a_damaged_archive_is_read_as_far_as_it_goes(check_log):
    result = check_log(gzip.compress(WRONG.encode() * 8)[:-8], "--json")
    assert result.code == 1
    assert "can be read" in result.json["notes"][0]


def test_shaders_that_take_turns_are_kept_apart(check_log):
    other = RIGHT.replace("0xcbdb8b45", "0x11111111")
    vertex = WRONG.replace("MESA_SHADER_COMPUTE", "MESA_SHADER_MESH")
    turns = zip(chunks(other), chunks(WRONG), chunks(vertex), strict=False)
    result = check_log("".join(chunk for turn in turns for chunk in turn), "--json")
    by_shader = {
        n: {s["verdict"] for s in result.json["steps"] if s["shader"] == n} for n in (1, 2, 3)
    }
    assert by_shader == {1: {"ok"}, 2: {"ok", "miscompile"}, 3: {"unsupported"}}
    assert result.json["blamed"]["pass"] == "opt_dead_write_vars"


def test_a_shader_that_is_compiled_again_starts_afresh(check_log):
    result = check_log(WRONG * 3, "--json")
    assert not_ok(result) == BLAMED * 3
    assert len(result.json["first_dumps"]) == 3


def variant(constant, source=1):
    body = ADDS.replace("#5", f"#{constant}")
    names = ("nir_opt_cse", "nir_opt_dce", "nir_copy_prop")
    bodies = (body + DEAD, body + "\n32 %7 = mov %1", body)
    return [dump(name, text, source) for name, text in zip(names, bodies, strict=True)]


@pytest.mark.slow
@pytest.mark.parametrize("source", [1, 0], ids=["hashed", "nameless"])
def test_variants_of_one_source_are_never_blamed_on_each_other(check_log, source):
    in_turn = check_log("".join(variant(5, source) + variant(6, source)), "--json")
    assert verdicts(in_turn) == ["ok", "ok", "skipped", "ok", "ok"]
    choices = SeededChoices("variants")
    for _ in range(12):
        threads, log = [variant(constant, source) for constant in (5, 6, 7)], ""
        while running := list(filter(None, threads)):
            log += choices.pick(running).pop(0)
        assert check_log(log).code != 1, log


def test_a_clone_of_an_earlier_state_is_not_blamed(check_log):
    log = [
        dump("nir_opt_cse", ADDS + DEAD),
        dump("nir_opt_dce", ADDS),
        dump("drv_lower_state", SUBTRACTS),
        dump("nir_opt_algebraic", ADDS + DEAD),
    ]
    result = check_log("".join(log), "--json")
    assert verdicts(result) == ["ok", "suspect", "suspect"]
    assert "different variants" in result.json["steps"][2]["message"]


@pytest.mark.parametrize("name", ["opt_dce", "opt_algebraic", "opt_if", "opt_memcpy"])
def test_unrelated_shaders_with_one_header_are_not_blamed(check_log, name):
    shaders = [print_shader(generate(SeededChoices(seed), "integers", 40)) for seed in range(8)]
    log = "".join(
        f"nir_{name if number else 'sweep'}\n{text}" for number, text in enumerate(shaders)
    )
    result = check_log(re.sub(r"(?m)^name: .*$", "", log), "--json")
    assert result.json["steps"]
    assert result.json["blamed"] is None


@pytest.mark.parametrize(
    ("name", "after", "verdict", "phrase"),
    [
        ("nir_opt_dce", SUBTRACTS, "miscompile", "the results differ"),
        ("drv_opt_fuse", SUBTRACTS, "miscompile", "the results differ"),
        ("drv_lower_clamp", SUBTRACTS, "suspect", "does not know this pass"),
        ("drv_lower_clamp", ADDS + DEAD, "ok", ""),
        ("", SUBTRACTS, "suspect", "which passes"),
        ("nir_opt_dce\nNIR (final form) for compute shader:", SUBTRACTS, "suspect", "which passes"),
        ("nir_opt_dce", SUBTRACTS + DEAD, "suspect", "leaves no trace"),
        ("drv_apply_layout", ADDS.replace("in 0", "@load_push_constant (#0) (range=4)"), "unsupported", "push_const"),
        ("drv_apply_layout", ADDS.replace("in 0", "@load_ssbo (#1, #0) (align_mul=4)"), "suspect", "does not know"),
        ("nir_opt_dce", ADDS.replace("in 0", "@load_local_invocation_index"), "suspect", "interface changes"),
        ("nir_lower_explicit_io", SUBTRACTS, "unsupported", "no dump shows"),
        ("drv_outer\nnir_opt_dce", SUBTRACTS, "suspect", "does not make such changes"),
        ("nir_opt_if\nnir_opt_dce\nnir_opt_if (finished)", ADDS.replace("%2 = iadd %1, #5", "%2 = mov %1"), "miscompile", ""),
    ],
)  # fmt: skip
def test_a_pass_is_blamed_only_if_the_step_is_surely_its_work(
    check_log, name, after, verdict, phrase
):
    (step,) = check_log(dump("nir_opt_cse", ADDS) + dump(name, after), "--json").json["steps"]
    assert step["verdict"] == verdict
    assert phrase in step["message"]
    assert step["doubted"] == (verdict == "suspect")
    assert bool(step["files"]) == (verdict in ("suspect", "miscompile"))


def test_nested_passes_each_get_their_own_step(check_log):
    lock = "max_subgroup_size: 128"
    log = [
        dump("nir_opt_cse", ADDS + DEAD, header=lock),
        dump("drv_optimize\nnir_opt_dce\nnir_opt_dce (finished)", ADDS, header=lock),
        dump("nir_opt_if\ndrv_optimize (finished)", SUBTRACTS, header=lock),
    ]
    steps = check_log("".join(log), "--json").json["steps"]
    assert [(s["pass"], s["verdict"]) for s in steps] == [
        ("opt_dce", "ok"),
        ("drv_optimize", "miscompile"),
    ]


@pytest.mark.parametrize(
    ("names", "verdict"),
    [
        ("nir_opt_cse", "miscompile"),
        ("nir_opt_algebraic", "ok"),
        ("drv_outer\nnir_opt_cse", "suspect"),
    ],
)
def test_the_name_selects_the_float_tier(check_log, names, verdict):
    sums = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = in 2\n32 %4 = fadd %1, %{}\n32 %5 = fadd %4, %{}\nout 0 %5"
    log = dump("nir_opt_dce", sums.format(2, 3)) + dump(names, sums.format(3, 2))
    assert verdicts(check_log(log, "--json", "--inputs=1024")) == [verdict]


@pytest.mark.parametrize(
    ("line", "verdict"), [("@made_up (%1)", "unsupported"), ("32 %5 = iadd %1", "unknown")]
)
def test_a_dump_that_cannot_be_used_is_counted_and_the_log_goes_on(check_log, line, verdict):
    bodies = (ADDS + DEAD, f"{ADDS}\n{line}", ADDS, SUBTRACTS)
    names = ("nir_opt_cse", "nir_opt_dce", "nir_copy_prop", "nir_opt_algebraic")
    log = "".join(map(dump, names, bodies))
    result, number = check_log(log, "--json"), log.splitlines().index(line) + 1
    assert verdicts(result) == [verdict, verdict, "miscompile"]
    assert f"print.log:{number}:" in result.json["steps"][0]["message"]
    assert f"2 {verdict} (from line {number})" in check_log(log).out
    assert check_log(log[: log.index("nir_opt_algebraic")]).code == 3


def test_a_failure_of_mesas_validator_is_a_defect(check_log):
    failure = "NIR validation failed after nir_opt_if in ../src/drv.c\n1 errors:"
    log = (
        dump("nir_opt_cse", ADDS) + "nir_opt_if\n" + dump(failure, SUBTRACTS + "\nerror: x (y.c:1)")
    )
    assert not_ok(check_log(log + RIGHT, "--json")) == [("opt_if", "invalid")]


def test_each_dump_is_parsed_once(check_log, monkeypatch):
    parsed, parse = [], versions.parse_source
    monkeypatch.setattr(versions, "parse_source", lambda *a: parsed.append(a[0]) or parse(*a))
    assert check_log(RIGHT).code == 0
    assert len(parsed) == len(set(parsed)) == 6


def test_text_from_the_log_stays_text(check_log):
    header = "name: [bold]\x9b31m\x1b]0;title\x07../../up"
    result = check_log(
        dump("nir_opt_cse", ADDS, 1, header) + dump("nir_opt_dce", SUBTRACTS, 1, header)
    )
    assert "[bold]?31m../../up" in result.out
    assert not re.search(r"[\x1b\x07\x9b]", result.out)


@pytest.mark.parametrize("log", ["nir_opt_dce\nnir_opt_cse\n", dump("nir_opt_cse", ADDS)])
def test_a_log_with_no_step_has_no_result(check_log, log):
    result = check_log(log)
    assert (result.code, result.out.splitlines()[-1]) == (3, "no result: no step could be checked")


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"", "no NIR pass or dump"),
        (b"Test run totals:\nsome_word\n", "NIR_DEBUG=print"),
        (b"\x03\x02\x23\x07\x00\x00\x01\x00" * 9, "binary"),
        (b"\x28\xb5\x2f\xfd1234", "zstd -dc"),
        (b"\x1f\x8b not gzip", "cannot read"),
    ],
)
def test_bad_input_gets_one_message(check_log, data, phrase):
    assert_refused(check_log(data, "--json"), phrase)


def test_a_missing_file_gets_one_message():
    assert_refused(nirfuzz("log", "missing.log"), "missing.log: cannot read the file")


def test_a_line_over_the_limit_costs_only_its_dump(check_log):
    long = "%1" * 2**20
    result = check_log(
        f"{long}\n{dump('nir_opt_cse', ADDS)}{dump('nir_opt_dce', long)}{WRONG}", "--json"
    )
    assert not_ok(result) == [("opt_dce", "unknown"), *BLAMED]
    assert "over the limit" in result.json["steps"][0]["message"]


@pytest.mark.slow
def test_several_jobs_give_the_report_of_one(check_log, monkeypatch):
    monkeypatch.setattr(lookahead, "SECONDS_ALONE", 0)
    bodies = ADDS + DEAD, ADDS, SUBTRACTS, SUBTRACTS + DEAD, "32 %1 = no_such_op #0"
    text = WRONG + "".join(dump("nir_opt_dce", body, n) for body in bodies for n in (1, 2, 3))
    judged, judge = [], steps.StepChecker.judge
    monkeypatch.setattr(
        steps.StepChecker, "judge", lambda *a, **k: judged.append(found := judge(*a, **k)) or found
    )
    alone = check_log(text, "--json", "--jobs=1")
    assert alone.code == 1 and any(outcome.verdict == "ok" for outcome in judged)
    judged.clear()
    assert check_log(text, "--json", "--jobs=2").json == alone.json
    assert judged and not any(outcome.verdict == "ok" for outcome in judged)
