"""`nirfuzz rules --file`, on rules whose pass cannot be run."""

import json
import time

import pytest

from nirfuzz.generators.rules.rule import Rule
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.model.target import RuleBook
from nirfuzz.harness.rules.proving import prove_rules
from nirfuzz.harness.rules.report import finding_json
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import ALU_OPS, Alu, Const, clone
from support import assert_refused, nirfuzz

HEAD = "import nir_algebraic\nwhen = nir_algebraic.TransformCondExpr\na, b, c = 'abc'\nrules = [\n"
WRONG = "('iadd', a, b), ('ior', a, b)"
EXPECTED = {
    f"({WRONG})": ("miscompile", "interpreter"),
    "(('iand', ('ushr@32', a, b), 3), ('ubitfield_extract', a, b, 2))": ("suspect", "undefined"),
    "(('iand', ('ushr@32', a, b), 7), ('ubitfield_extract', a, b, 4))": ("miscompile", ""),
    "(('isub', a, b), ('ior', a, b), 'gpu->arch > 7 && options->x')": ("miscompile", ""),
    "(('imul', a, b), ('ior', a, b), 'is_new(gpu)')": ("suspect", "cannot evaluate"),
    "(('imin', a, b), ('ior', a, b), 'arch > 7 && arch < 7')": ("suspect", "cannot evaluate"),
    "(('imax', 'a(is_lucky)', b), b)": ("unsupported", "is_lucky"),
    "(('ixor', 'a(is_lucky)', 0), a)": ("proved", ""),
    "(('umin(is_only_used_by_my_load)', a, b), a)": ("suspect", "users"),
    "(('ishl', a, 32), a)": ("suspect", "sizes"),
    "(('fsin@32', a), ('fsin', ('fmul', a, 0.25)))": ("suspect", "hardware may define"),
    "(('fadd@32', a, 0.0), a)": ("suspect", "special floats"),
    "(('fmax@32', a, 0.0), ('fabs', a))": ("miscompile", ""),
    "(('umax@32', a, 0), a)": ("proved", ""),
    "(('umax@32', a, '#b'), ('umax', a, ('umax', b, 1)))": ("suspect", "earlier rule"),
    "(('iand', a, '#b(uint)'), a, when('b == BITFIELD64_MASK(a->bit_size)'))": ("proved", ""),
    "(('ior', a, '#b(int)'), b, when('b == -1 || b == 0x1234567'))": ("miscompile", ""),
    "(('ushr', a, '#b(uint)'), a, when('b % 32 == 0 && a->bit_size < 64'))": ("proved", ""),
    "(('ishr', a, '#b(uint)'), a, when('is_lucky(b)'))": ("unsupported", "is_lucky"),
    "(('ineg', a), a, when('a->bit_size > 64'))": ("vacuous", ""),
    "(('fcanonicalize@32', '#a'), 0.0, when('a > 0 && a < 1e-39 && "
    "nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)'))": ("proved", ""),
    "(('i2i8', ('unpack_32_4x8.y', ('inot', a))), ('inot(vec4).y', ('unpack_32_4x8', a)))": (
        "proved",
        "",
    ),
    "(('ult8', a, b), ('ult8', ('u2u8', a), ('u2u8', b)))": ("suspect", "sizes"),
    "(('fcsel', a, b, 0.0), ('fmul', b, ('sne', a, 0.0)))": ("suspect", "special floats"),
    "(('inot', a), ('inot(twice)', a))": ("unsupported", "twice"),
    "(('inot', a), nir_algebraic.Macro(a))": ("unsupported", "cannot read"),
    "None": ("unsupported", "cannot read"),
}


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path / "home"))

    def write(*rules):
        listed = "".join(f"{rule},\n" for rule in rules)
        (path := tmp_path / "mine.py").write_text(
            f"{HEAD}{listed}]\nprint(nir_algebraic.AlgebraicPass('my_pass', rules).render())"
        )
        return path

    return write


@pytest.mark.slow
def test_each_rule_gets_the_verdict_that_its_evidence_bears(script):
    result = nirfuzz("rules", "--file", script(*EXPECTED), "--jobs", 1, "--timeout", 60, "--json")
    assert result.code == 1
    for line, (text, rule) in enumerate(zip(EXPECTED, result.json["rules"], strict=True), 5):
        verdict, reason = EXPECTED[text]
        assert (rule["verdict"], reason in rule["reason"]) == (verdict, True), rule
        assert rule["line"] == (None if text == "None" else line)


def test_a_saved_counterexample_replays_without_the_pass(script, tmp_path):
    path = script("(('ieq', ('imul@32', a, 0x9E3779B1), 0x12345677), False)")
    result = nirfuzz("rules", "--file", path, "--out", tmp_path / "out", "--timeout", 60, "--json")
    (rule,) = result.json["rules"]
    assert (rule["file"], rule["confirmed"]) == (str(path), False)
    assert (
        nirfuzz("check", rule["case"], rule["replaced"], "--json").json["verdict"] == "miscompile"
    )


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_vendors_opcode_means_what_the_trees_folder_does(new_mesa, tmp_path, jobs):
    search = "('ior', ('iand', 'a@32', b), c)"
    (path := tmp_path / "mine.py").write_text(
        f"{HEAD}({search}, ('andg_ir3', a, b, c)), ({search}, ('andg_ir3', a, c, b))]\n"
        "for rule in rules: nir_algebraic.AlgebraicPass(rule[1][2], [rule])"
    )
    result = nirfuzz("rules", "--file", path, "--jobs", jobs, "--timeout", 60, "--json")
    assert [(rule["verdict"], rule["borrowed"]) for rule in result.json["rules"]] == [
        ("proved", ["andg_ir3"]),
        ("miscompile", ["andg_ir3"]),
    ]


def test_bad_files(script, tmp_path):
    assert_refused(nirfuzz("rules", "--file", tmp_path / "none.py"), "none.py", "not a file")
    assert_refused(nirfuzz("rules", "--file", script()), "has no rules")
    assert_refused(nirfuzz("rules", "--file", script("__import__('nir_opcodes')")), "--target")
    assert_refused(nirfuzz("rules", "--file", script("__import__('sys').exit(4)")), "exited with 4")


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_hard_proof_keeps_no_refutation_waiting(script, tmp_path, jobs):
    quotient = ("imul", ("udiv", "a", "b"), "b")
    hard = Rule("p", ("iadd@64", ("umod", "a", "b(is_odd)"), quotient), "a")
    rules = [hard, Rule("p", ("iadd", "a", "b"), ("ior", "a", "b"))]
    seconds, started = 3 * jobs**2, time.monotonic()
    with open_target("builtin") as target:
        book = RuleBook(rules, {}, [])
        results = prove_rules(book, target, jobs=jobs, seconds=seconds, out=tmp_path)
        number, wrong = next(results)
        assert (number, wrong.verdict) == (1, "miscompile")
        assert json.loads(json.dumps(finding_json(wrong)))["case"] == str(wrong.case)
        assert [number for number, _ in results] == [0]
        assert time.monotonic() - started < seconds + 30
        late = prove_rules(RuleBook([Rule("p", ("ior", "a", 0), "a")], {}, []), target, seconds=0)
        assert [(j.verdict, j.reason) for _, j in late] == [("unknown", "the time ran out")]


def test_aimed_templates_expose_a_predicate_that_lets_in_too_much(new_mesa):
    """The planted pass spoils a `umod` by a vector of which just one part is a power of two."""
    (rule,) = (r for r in new_mesa.rule_book().rules if "'umod', 'a', '#b(is_pos_pow" in str(r))
    settings = Settings(new_mesa.name, rule.pass_name, profile="rules", rules=(rule.key,))
    trials, caught = Trials(new_mesa, settings), 0
    for number in range(12):
        shader = trials.numbered(number).shader
        assert not shader.options.get("lower_bitops")
        for alu in (after := clone(shader)).instructions():
            divisor = alu.srcs[1] if isinstance(alu, Alu) and alu.op.name == "umod" else None
            if isinstance(divisor, Const) and {v.bit_count() for v in divisor.values} == {1, 2}:
                alu.op = ALU_OPS["iand"]
        caught += Oracle(shader, 0, 16).judge(after, Policy.BIT_EXACT).verdict == "miscompile"
    assert caught >= 2
