"""`nirfuzz rules`, on rules of our own and on those of real trees."""

import json
import math
import operator
import re
import time
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np
import pytest

from nirfuzz.generators.rules.conditions import STRICTEST_MODE, enabling_setting
from nirfuzz.generators.rules.instance import instances_of
from nirfuzz.generators.rules.rule import Rule
from nirfuzz.harness.check.proof_limits import ProofLimits
from nirfuzz.harness.check.prover import Prover
from nirfuzz.harness.rules.proof import prove_rule
from nirfuzz.harness.rules.reals import FORMULAS, LAWS, PRELUDE, RealClaim
from nirfuzz.harness.targets.mesa.home import target_folder
from nirfuzz.harness.targets.mesa.rule_loader import load_rules
from nirfuzz.interp.alu.ieee import float_bits
from nirfuzz.interp.alu.kernels import KernelKey, build_kernel
from nirfuzz.interp.concrete.numpy_floats import FLOAT, UNSIGNED
from nirfuzz.interp.policy import Policy
from nirfuzz.interp.symbolic.graph import Graph
from nirfuzz.interp.symbolic.nodes import operands_first
from nirfuzz.interp.symbolic.solvers import Z3Process
from nirfuzz.ir import ALU_OPS, UnsupportedError
from nirfuzz.ir.opcodes import is_vendor_opcode
from support import assert_refused, nirfuzz

a, b, c = "abc"


@pytest.fixture(scope="module")
def prove():
    with Prover(ProofLimits(seconds=60)) as prover:
        yield lambda *sides: prove_rule(Rule("", *sides), STRICTEST_MODE, Policy.BY_FLAGS, prover)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("search", "licence", "replace"),
    [
        (("fadd{}", a, 0.0), "(nsz)", a),
        (("feq{}", a, a), "(nnan)", True),
        (("fge(nnan{})", 65504.0, "a@16"), ",ninf", True),
        (("{}fadd@16", ("fneg", a), ("fadd", a, b)), "~", b),
        (("fadd@16{}", ("fmul", a, 3.0), b), "(contract)", ("ffma", a, 3.0, b)),
        (("umod@16", a, "#b{}"), "(is_pos_power_of_two)", ("iand", a, ("isub", b, 1))),
        (("ushr", "a@32{}", 16), "(is_upper_half_zero)", 0),
        (("flt", "a{}", 0.0), "(is_not_negative)", False),
        (("fge", "a{}", 0.0), "(is_a_number_not_negative)", True),
        (("ffloor", "a@16{}"), "(is_integral)", a),
        (("ilt", a, ("iadd@32{}", a, 1)), "(no_signed_wrap)", True),
        (("iand@32{}", a, 255), "(only_lower_8_bits_used)", a),
        (("bcsel{}", ("flt(nnan)", a, b), a, b), "(is_only_used_as_float_nsz)", ("fmin", a, b)),
        (("bcsel", a, b, "c{}"), "(is_undef)", b),
    ],
    ids=lambda part: part if isinstance(part, str) and len(part) > 1 else "",
)
def test_a_marker_or_predicate_licenses_what_is_wrong_without_it(prove, search, licence, replace):
    def filled(pattern, text):
        if isinstance(pattern, tuple):
            return tuple(filled(part, text) for part in pattern)
        return pattern.format(text) if isinstance(pattern, str) else pattern

    assert prove(filled(search, licence), replace).verdict == "proved"
    assert prove(filled(search, ""), replace).counterexamples


def test_a_predicate_gives_no_more_than_it_says(prove):
    assert prove(("fge", "a(is_not_negative)", 0.0), True).counterexamples
    assert prove(("ine", "a(is_not_const_zero)", 0), True).counterexamples
    assert prove(("ine", "#a(is_not_const_zero)", 0), True).verdict == "proved"
    assert prove(("iand@32(is_used_once)", a, 255), a).counterexamples


def test_every_legal_size_is_tried(prove):
    proof = prove(("ishl", a, 32), a)
    assert (proof.proved_at, proof.refuted_at) == (["a@1", "a@8", "a@16", "a@32"], ["a@64"])
    assert len(prove(("ine", ("b2i", "a@1"), 0), a).proved_at) == 4
    assert prove(("fmul", a, 65537.0), ("fmul", 65537.0, a)).proved_at == ["a@32", "a@64"]


def test_a_rule_that_only_vectors_break(prove):
    assert prove(("iadd@32", a, 0), "a.x").refuted_at == ["a@32 x2"]
    assert prove(("flt", "a@32", "#b(is_any_comp_nan)"), False).refuted_at == ["a@32 b@32 x2"]
    narrow = prove(("pack_64_2x32_split", a, b), ("pack_64_2x32", ("vec2", a, b)))
    assert (narrow.proved_at, narrow.refuted_at) == (["a@32 b@32"], ["a@32 b@32 x2"])


@pytest.mark.parametrize(
    ("search", "replace", "verdict", "basis"),
    [
        (("fsub@16", a, b), ("fadd", a, ("fneg", b)), "proved", "identical"),
        (("fmul@16", a, 2.0), ("fadd", a, a), "proved", "bits"),
        (("~fadd@16", ("fmul", a, b), ("fmul", a, c)), ("fmul", a, ("fadd", b, c)), "proved", "reals"),
        (("~flt(nnan,ninf)", ("fadd@16(nnan,ninf)", a, b), a), ("flt", b, 0.0), "proved", "reals"),
        (("frcp@16", ("frcp", a)), a, "proved", "reals"),
        (("~fsqrt@32", ("fmul", a, a)), ("fabs", a), "proved", "reals"),
        (("~fexp2@32", ("flog2", a)), a, "proved", "reals"),
        (("~fpow@32", a, 3.0), ("fmul", ("fmul", a, a), a), "proved", "reals"),
        (("~fsin@32", ("fneg", a)), ("fneg", ("fsin", ("fmul", a, 1.0))), "ok", "samples"),
        (("fsqrt@32", a), ("frcp", ("frsq", a)), "ok", "samples"),
    ],
)  # fmt: skip
def test_a_result_says_what_it_rests_on(prove, search, replace, verdict, basis):
    proof = prove(search, replace)
    assert (proof.verdict, proof.basis) == (verdict, basis)
    assert bool(proof.proved_at) != bool(proof.sampled_at)


@pytest.mark.parametrize(
    ("search", "replace"),
    [
        (("~fadd@32", ("fmul", a, b), ("fmul", a, c)), ("fmul", b, ("fadd", a, c))),
        (("flrp@32", a, b, c), ("flrp", b, a, c)),
        (("fdiv@32", a, b), ("fmul", b, ("frcp", a))),
        (("~fmul@32", a, 0.375), ("fmul", a, 0.3751)),
        (("fsqrt@32", a), ("frsq", a)),
        (("fsin@32", a), ("fcos", a)),
        (("~fexp2@32", ("fadd", a, b)), ("fadd", ("fexp2", a), ("fexp2", b))),
        (("~fmul@32", a, 3.0), ("bcsel", ("flt", ("fabs", ("fadd", a, -777.0)), 0.01), 0.0, ("fmul", a, 3.0))),
    ],
)  # fmt: skip
def test_a_wrong_inexact_rule_is_refuted(prove, search, replace):
    assert any(example.is_gross for example in prove(search, replace).counterexamples)


@pytest.mark.parametrize(
    ("search", "replace"),
    [
        (("~fmul@32", a, b), ("fdiv", ("fmul", ("fmul", a, b), b), b)),
        (("fmulz", ("fmulz", ("~fadd", a, a), b), c), ("fmulz", ("fadd", a, a), ("fmulz", b, c))),
        (("fadd@32(contract)", ("fadd", a, b), c), ("fadd", a, ("fadd", b, c))),
        (("fadd@32", ("fadd", ("~fmul", a, a), b), c), ("fadd", ("fmul", a, a), ("fadd", b, c))),
        (("~fsqrt@32", ("fmul", a, a)), a),
        (("~fmul@32", a, a), ("fpow", a, 2.0)),
        (("~flog2@32", ("fmul", a, b)), ("fadd", ("flog2", a), ("flog2", b))),
        (("~fpow@32", a, 2.0), ("fexp2", ("fmul", ("flog2", a), 2.0))),
        (("~fpow@32", a, 0.25), ("fsqrt", a)),
    ],
)
def test_the_reals_excuse_no_new_pole_and_no_change_to_exact_steps(search, replace):
    (instance,) = instances_of(Rule("", search, replace), STRICTEST_MODE)
    with Z3Process(2048) as z3:
        assert not RealClaim(instance, z3, 60).decide().holds


@pytest.mark.parametrize("name", LAWS)
def test_a_law_is_true_of_the_real_functions(name):
    functions = {
        "root": math.sqrt, "log2": math.log2, "exp2": math.exp2, "*": operator.mul,
        "/": operator.truediv, "+": operator.add, "-": operator.neg, ">": operator.gt,
        ">=": operator.ge, "=": partial(math.isclose, abs_tol=1e-9), "and": lambda *all_: all(all_),
    }  # fmt: skip

    def value(tree):
        if not isinstance(tree, list):
            return tree
        if tree[0] == "=>":
            return not value(tree[1]) or value(tree[2])
        return functions[tree[0]](*map(value, tree[1:]))

    # These two speak of a logarithm or a root where it has no value, and may be any number.
    for operands in product(
        [0.3, 1.0, 7.0] + [-2.0, 0.0] * (name not in ("fpow", "frsq")), repeat=2
    ):
        text = re.sub(r"\((\S+) ", r'["\1" ', f"(and {LAWS[name].format(*operands)})")
        assert value(json.loads(re.sub(r" |(?<=\])(?=\[)", ",", text.replace(")", "]")))), operands


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMULAS)
def test_a_real_formula_is_the_opcode_where_nothing_rounds(name):
    op = ALU_OPS[name]
    numbers = [True, False] if op.inputs[0].kind == "b" else [-2.0, 0.5, 0.0, 4.0, -0.25]
    with Z3Process(2048) as z3:
        for operands in islice(
            product(numbers, repeat=len(op.inputs)), 0, None, 1 + 6 * (len(op.inputs) > 2)
        ):
            if name in ("fdiv", "frcp", "fmod", "frem") and not operands[-1]:
                continue
            bits = 1 if op.inputs[0].kind == "b" else 32
            kernel = build_kernel(KernelKey(op, bits, 0, False, 0, Policy.TARGET))
            graph = Graph(math.inf)
            given = {
                term: graph.const(x if bits == 1 else float_bits(x, 32), bits)
                for term, x in zip(kernel.inputs, operands, strict=True)
            }
            result = graph.instantiate(operands_first(kernel.outputs), given)[kernel.outputs[0]]
            value = bool(result.value)
            if result.bits > 1:
                value = float(
                    np.array(result.value, UNSIGNED[result.bits]).view(FLOAT[result.bits])
                )
            texts = [str(x).lower() if x >= 0 else f"(- {abs(x)})" for x in (*operands, value)]
            claim = f"(= {FORMULAS[name].format(*texts)} {texts[-1].replace('-0', '0')})"
            assert (
                z3.ask(f"{PRELUDE}(simplify {claim})", time.monotonic() + 60).strip() == "true"
            ), operands


@pytest.mark.slow
def test_a_counterexample_meets_the_predicates(prove):
    assert not prove(("fpow@16", "#a(is_nan)", b), math.nan).counterexamples


def test_a_rare_counterexample_takes_z3(prove):
    proof = prove(("ieq", ("imul@32", a, 0x9E3779B1), 0x12345677), False)
    assert [e.values[a][0] * 0x9E3779B1 % 2**32 for e in proof.counterexamples] == [0x12345677]


def test_vectors_swizzles_and_lanes(prove):
    assert (
        prove(
            ("ball_iequal2", a, b), ("iand", ("ieq", "a.x", "b.x"), ("ieq", "a.y", "b.y"))
        ).verdict
        == "proved"
    )
    assert prove(("ball_iequal2", a, b), ("ieq", "a.x", "b.x")).counterexamples
    halves = ("unpack_64_2x32", a), ("unpack_64_2x32.y", a)
    assert prove(("pack_64_2x32_split", *halves), a).verdict == "proved"
    assert prove(("pack_64_2x32_split", *halves[::-1]), a).counterexamples


@pytest.mark.parametrize(
    ("search", "replace", "verdict", "reason"),
    [
        (("iadd@32", "a@16", b), a, "vacuous", "never match"),
        (("fadd", "#a(is_pos_power_of_two)", b), b, "vacuous", "never match"),
        (("~fmul", a, 0.1), ("fdiv", a, 10.0), "unknown", "not shown equal over the reals"),
        (("fdot2@16", a, 0.0), 0.0, "unknown", "floats differ"),
        (("iadd", "a(is_lucky)", b), b, "unsupported", "is_lucky"),
        (("iadd(is_lucky)", a, b), b, "unsupported", "is_lucky"),
        (("imad17_none", a, b, c), a, "unsupported", "imad17_none"),
        (("iadd", a), a, "unsupported", "takes 2 sources"),
        (("iadd", a, b), c, "unsupported", "no variable c"),
        (("iadd", a, None), a, "unsupported", "cannot read"),
    ],
)
def test_what_is_not_proved_says_why(prove, search, replace, verdict, reason):
    proof = prove(search, replace)
    assert proof.verdict == verdict
    assert reason in proof.reason


@pytest.mark.parametrize(
    ("condition", "options"),
    [
        ("true", {}),
        ("!options->x", {}),
        ("options->x && !options->y", {"x": 1}),
        ("!options->x & !(options->y & low)", {}),
        ("(options->x & (low | high)) == high", {"x": 4}),
        ("options->x && !options->x", None),
        ("info->stage == MESA_SHADER_VERTEX", None),
        ("__import__('os').abort()", None),
    ],
)
def test_a_condition_is_met_with_the_fewest_options(condition, options):
    setting = enabling_setting(condition, {"low": 1, "high": 4})
    assert (setting and setting.options) == options


def test_all_of_a_trees_rules_are_understood(mesa):
    rules = load_rules(Path(mesa.manifest.source) / "src/compiler/nir/nir_opt_algebraic.py")
    assert len(rules) > 2500
    for rule in rules[::3]:
        try:
            instances_of(rule, 0)
        except UnsupportedError as error:
            assert is_vendor_opcode(str(error)), rule


@pytest.fixture
def rules(new_mesa, tmp_path, monkeypatch):
    """Runs the command with a cache of its own, on the real pass. `script` replaces its rules."""
    built = target_folder(new_mesa.name)
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path))
    (folder := target_folder("mine")).mkdir(parents=True)
    (folder / "bridge").symlink_to(built / "bridge")
    manifest = json.loads((built / "manifest.json").read_text())

    def run(*options, script=None):
        source = manifest["source"]
        if script is not None:
            path = (source := tmp_path / "tree") / "src/compiler/nir/nir_opt_algebraic.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(script)
        (folder / "manifest.json").write_text(json.dumps(manifest | {"source": str(source)}))
        return nirfuzz("rules", "--target", "mine", "--timeout", 60, *options)

    return run


def script_of(*rules):
    return f"import nir_algebraic\nnir_algebraic.AlgebraicPass('nir_opt_algebraic', {list(rules)})"


def test_a_known_rule_is_confirmed_with_its_options_on(rules, tmp_path):
    result = rules(
        "--filter", "XFAIL", "--filter", "ieq, c, 0", "--out", tmp_path / "out", "--json"
    )
    (rule,) = result.json["rules"]
    assert (result.code, rule["verdict"], rule["known"], rule["confirmed"]) == (
        1,
        "miscompile",
        True,
        True,
    )
    assert "has_shfr32=1" in Path(rule["case"]).read_text()
    assert (
        nirfuzz("check", rule["case"], "--target", "mine", "--json").json["verdict"] == "miscompile"
    )
    assert "miscompile (known" in rules("--filter", "XFAIL", "--filter", "shfr").out


@pytest.mark.parametrize(
    ("text", "verdict", "reason"),
    [
        ("((ffma@32, a, b, c), (fadd", "suspect", "driver's float options"),
        ("((bcsel, (feq, a, 0), b, (fadd, a, b(is_not_zero)))", "suspect", "one NaN to another"),
        ("((usub_borrow, a, b), (b2i", "crash", "Invalid bit size"),
        ("((u2u32, (i2imp, a@32)), a)", "proved", ""),
    ],
)
def test_real_rules(rules, text, verdict, reason):
    (rule,) = rules("--filter", text, "--filter", "lower_ffma" * ("ffma" in text), "--json").json[
        "rules"
    ]
    assert rule["verdict"] == verdict
    assert reason in rule["reason"]


def test_a_wrong_rule_that_the_pass_lacks_is_only_suspect(rules):
    result = rules("--json", script=script_of((("iadd", a, b), ("ior", a, b))))
    (rule,) = result.json["rules"]
    assert (result.code, rule["verdict"], rule["confirmed"]) == (3, "suspect", False)
    assert rule["reason"] == "the real pass does not match it"


def test_only_new_rules_are_proved_again(rules, tmp_path):
    def cached(*listed):
        result = rules("--jobs", 2, "--json", script=script_of(*listed))
        assert (result.code, result.json["verdicts"]) == (0, {"proved": len(listed)})
        return [rule["cached"] for rule in result.json["rules"]]

    first, second, third = (("iadd", a, 0), a), (("iand", a, a), a), (("ior", a, a), a)
    assert cached(first, second) == [False, False]
    assert cached(third, first, second) == [False, True, True]
    (tmp_path / "rule-proofs.sqlite").write_text("not a database" * 100)
    assert cached(first) == [False]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("x = 1\ny = (", "nir_opt_algebraic.py:2: SyntaxError"),
        ("\n\nundefined", "nir_opt_algebraic.py:3: NameError"),
        ("import os; os._exit(0)", "exited early"),
        ("", "has no rules"),
        (script_of(("iadd",)), "no pair"),
    ],
)
def test_a_broken_script_gets_one_message(rules, script, message):
    assert_refused(rules(script=script), message)


def test_bad_usage(rules):
    assert_refused(rules("--filter", "no such rule"), "none of the", "no such rule")
    assert_refused(nirfuzz("rules"), "builtin has no algebraic rules")
