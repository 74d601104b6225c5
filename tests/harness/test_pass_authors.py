"""What a pass author uses: strategies, assertions, a module as a target, and the pytest plugin."""

import re
import subprocess
import sys

import pytest
from hypothesis import Phase, find, given, settings, strategies

from nirfuzz.generators import shaders
from nirfuzz.generators.profiles import PROFILES
from nirfuzz.harness import CheckFailedError, assert_pass_correct, assert_refines
from nirfuzz.ir import Loop, NirfuzzError, nir_pass, validate, walk
from nirfuzz.ir.passes import lower_memory_model, opt_cse
from support import ROOT, assert_refused, nirfuzz, shader, shader_text

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=15)
ADD = "32 %1 = in 0\n32 %2 = iadd %1, %1\nout 0 %2"
MODULE = """
from nirfuzz.ir import ALU_OPS, Alu

def swaps_add(shader):
    found = [i for i in shader.instructions() if isinstance(i, Alu) and i.op.name == "iadd"]
    for instr in found:
        instr.op = ALU_OPS["isub"]
    return bool(found)

def raises(shader):
    print("noise")
    raise BaseException("no")
"""


def run_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_each_profile_gives_valid_shaders(profile):
    sizes = []

    @SEEDED
    @given(shaders(profile))
    def holds(drawn):
        validate(drawn)
        assert_pass_correct(opt_cse, drawn)
        sizes.append(len(list(drawn.instructions())))

    holds()
    assert max(sizes) > 15


@pytest.mark.slow
def test_a_shader_shrinks_to_little_but_what_matters():
    def has_loop(drawn):
        return any(isinstance(n, Loop) for f in drawn.functions for n in walk(f.body))

    phases = [Phase.generate, Phase.shrink]
    smallest = find(
        shaders("control", max_size=30),
        has_loop,
        settings=settings(SEEDED, max_examples=200, phases=phases),
    )
    assert len(list(smallest.instructions())) <= 25


def test_an_unknown_profile_is_named():
    with pytest.raises(NirfuzzError, match="did you mean 'control'"):
        shaders("contrl")


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (ADD, ADD.replace("iadd %1, %1", "iadd %1, #1"), "miscompile"),
        ("loop {\nblock b1:\n}\nout 0 #1", ADD, "vacuous"),
    ],
)
def test_assert_refines_passes_nothing_but_ok(before, after, verdict):
    assert_refines(shader(ADD), shader(ADD.replace("iadd %1, %1", "ishl %1, #1")))
    with pytest.raises(CheckFailedError) as failure:
        assert_refines(shader(before), shader(after))
    assert failure.value.verdict == verdict


@pytest.mark.slow
def test_a_users_module_is_a_target_and_its_exceptions_end_nothing(tmp_path):
    (module := tmp_path / "my passes.py").write_text(MODULE)
    options = ["--seed", 1, "--cases", 20, "--out", tmp_path, "--json"]
    report = nirfuzz("fuzz", "--target", module, *options).json
    found = {(finding["pass"], finding["verdict"]): finding for finding in report["findings"]}
    assert report["cases"] == 20
    assert found["raises", "crash"]["count"] >= 20
    assert nirfuzz("check", found["swaps_add", "miscompile"]["case"], "--target", module).code == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [("def broken(:", "SyntaxError"), ("1 / 0", "mine.py:1"), ("x = 1", "defines no pass")],
)
def test_a_module_that_is_no_target(tmp_path, text, cause):
    (module := tmp_path / "mine.py").write_text(text)
    assert_refused(nirfuzz("passes", "--target", module), cause)


@pytest.mark.slow
def test_cases_are_collected_under_xdist(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    for name, directives in {
        "regressed": "// nirfuzz: pass swaps_add",
        "known": "// nirfuzz: pass swaps_add\n// nirfuzz: expect ../mine.py miscompile",
        "foreign": "// nirfuzz: pass opt_gcm",
        "no_case": "",
    }.items():
        (tmp_path / f"{name}.nir").write_text(shader_text(ADD, directives))
    result = run_pytest(tmp_path, "-n", "2", "--nirfuzz-target=mine.py")
    assert "1 failed, 1 passed, 1 skipped" in result.stdout
    assert "FAILED regressed.nir::mine.py" in result.stdout
    assert "first difference at ssbo1+0" in result.stdout


@pytest.mark.slow
def test_the_manuals_example_works(tmp_path):
    manual = (ROOT / "docs/pass-authors.md").read_text()
    examples = re.findall(r"```python\n# (\S+)\n(.*?)```", manual, re.DOTALL)
    for name, code in examples:
        (tmp_path / name).write_text(code)
    result = run_pytest(tmp_path, "--hypothesis-seed=0")
    assert "1 passed" in result.stdout, result.stdout
    options = ["--seed", 1, "--cases", 40, "--profile", "alu", "--out", tmp_path]
    assert nirfuzz("fuzz", "--target", tmp_path / examples[0][0], *options).code == 0


def test_hypothesis_discards_a_shader_that_a_pass_does_not_accept():
    helper = "decl_function helper ()\nimpl helper {\nblock b0:\n}"
    calling, reached = shader(f"call helper\n{ADD}", functions=helper), []

    @SEEDED
    @given(strategies.booleans())
    def holds(calls):
        assert_pass_correct(lower_memory_model, calling if calls else shader(ADD))
        reached.append(calls)

    holds()
    assert set(reached) == {False}
    with pytest.raises(CheckFailedError, match="does not accept calls"):
        assert_pass_correct(lower_memory_model, calling)


def test_the_promise_to_keep_barriers_is_checked():
    def drops_the_barrier(source):
        return bool(source.functions[0].body[0].instrs.pop())

    fence = (
        "@barrier (execution_scope=NONE, memory_scope=DEVICE, mem_semantics=REL, mem_modes=ssbo)"
    )
    source = shader(f"{ADD}\n{fence}")
    assert_pass_correct(drops_the_barrier, source)
    with pytest.raises(CheckFailedError, match="barriers that run are not the same"):
        assert_pass_correct(nir_pass(keeps_barriers=True)(drops_the_barrier), source)


def test_a_package_that_only_gathers_passes_is_a_target():
    listing = nirfuzz("passes", "--target", "nirfuzz.ir.passes")
    assert listing.code == 0
    assert "opt_copy_prop" in listing.out
