"""What a proof says of floats. The prover gets each pair alone, with no `check` before it."""

import pytest

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.proof_limits import ProofLimits
from nirfuzz.harness.check.prover import Prover
from nirfuzz.interp.alu.ieee import float_bits
from nirfuzz.interp.policy import Policy
from support import shader

START = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = in 2\n32 %4 = in 3\n32 %101 = imul %4, #0x9e3779b1\n1 %102 = ieq %101, #0x12345677\n"
"""%102 holds for one value of %4, which is no constant of the shader."""
EXACT = "// exact, preserve:sz,inf,nan"
KEEPS = "// preserve:sz,inf,nan"
SPREAD = "32 %5 = fmul %1, %2; 32 %6 = fmul %1, %3; 32 %7 = fadd %5, %6"
FACTORED = "32 %5 = fadd %2, %3; 32 %7 = fmul %1, %5"
BRANCH = (
    "1 %8 = flt %7, %1; if %8 {{; block b1:; {}; out 0 %9; }} else {{; block b2:; }}; block b3:"
)


def f(value):
    return f"#{float_bits(value, 32):#x}"


def prove(before, after, seconds=60):
    bodies = (body if "out" in body else f"{body}; out 0 %9" for body in (before, after))
    source, target = (shader(START + body.replace("; ", "\n")) for body in bodies)
    with Prover(ProofLimits(seconds)) as prover:
        return prover.prove(Oracle(source, 0, 24), target, Policy.BY_FLAGS, Policy.BY_FLAGS)


@pytest.mark.parametrize(
    ("before", "after", "basis"),
    [
        ("32 %9 = fsub %1, %2", "32 %5 = fneg %2; 32 %9 = fadd %5, %1", "identical"),
        (f"32 %9 = fmul %1, {f(-1)} {EXACT}", f"32 %9 = fneg %1 {EXACT}", "bits"),
        ("32 %9 = fadd %1, #0 // exact", "32 %9 = mov %1", "bits"),
        (f"{SPREAD}; out 0 %7", f"{FACTORED}; out 0 %7", "reals"),
        (f"{SPREAD}; 32 %8 = fsqrt %7; 32 %9 = fmax %8, %3", f"{FACTORED}; 32 %8 = fsqrt %7; 32 %9 = fmax %8, %3", "reals"),
        (f"{SPREAD}; {BRANCH.format('32 %9 = mov #7')}", f"{FACTORED}; {BRANCH.format('32 %9 = mov #7')}", "reals"),
        ("32 %5 = fadd %2, %3; 32 %9 = fdiv %1, %5", "32 %5 = fadd %3, %2; 32 %6 = frcp %5; 32 %9 = fmul %6, %1", "reals"),
        (f"32 %5 = fadd %1, {f(1e8)}; 32 %6 = fsub %5, {f(1e8)}; 32 %9 = fadd %6, %2", "32 %9 = fadd %1, %2", "reals"),
        ("32 %5 = fadd %1, %2; 32 %9 = fsub %5, %2", "32 %9 = mov %1", "reals"),
        ("32 %9 = flrp %1, %2, %3", "32 %5 = fsub %2, %1; 32 %9 = ffma %5, %3, %1", "reals"),
        ("32 %9 = fpow %1, %2", "32 %5 = flog2 %1; 32 %6 = fmul %5, %2; 32 %9 = fexp2 %6", "reals"),
    ],
)  # fmt: skip
def test_a_proof_says_what_it_rests_on(before, after, basis):
    proof = prove(before, after)
    assert (proof.verdict, proof.basis) == ("proved", basis)
    assert ("over the reals" in proof.message) == (basis == "reals")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "wrong"),
    [
        ("32 %9 = fneg %1", "32 %7 = fneg %1; 32 %8 = mov #0"),
        ("32 %9 = frcp %1", "32 %7 = frcp %1; 32 %8 = mov %1"),
        ("32 %9 = fsin %1", "32 %7 = fsin %1; 32 %8 = fcos %1"),
        (f"{SPREAD}; out 0 %7", f"{FACTORED}; 32 %8 = fmul %2, %5"),
        (f"{SPREAD}; out 0 %7", f"{FACTORED}; 32 %8 = fmul %7, {f(1.001)}"),
        (f"{SPREAD}; 32 %9 = fsqrt %7", f"{SPREAD.replace('%7', '%10')}; 32 %7 = fsqrt %10; 32 %8 = mov #0"),
        ("32 %9 = mov %1", f"32 %7 = mov %1; 32 %5 = fadd %1, {f(1e8)}; 32 %8 = fsub %5, {f(1e8)}"),
    ],
)  # fmt: skip
def test_an_error_behind_a_rare_condition_is_a_miscompile(before, wrong):
    assert prove(before, f"{wrong}; 32 %9 = bcsel %102, %8, %7").verdict == "miscompile"


@pytest.mark.slow
def test_a_wrong_formula_that_both_shaders_rarely_reach_is_a_miscompile():
    rarely = "32 %9 = bcsel %102, %7, #0"
    wrong = FACTORED.replace("fadd", "fsub")
    assert prove(f"{SPREAD}; {rarely}", f"{wrong}; {rarely}").verdict == "miscompile"


@pytest.mark.slow
def test_an_error_in_a_narrow_range_of_floats_is_a_miscompile():
    rare = f"32 %10 = fadd %1, {f(-777)}; 32 %11 = fabs %10; 1 %12 = flt %11, {f(0.01)}"
    after = f"{FACTORED}; {rare}; 32 %9 = bcsel %12, %2, %7"
    assert prove(f"{SPREAD}; out 0 %7", after).verdict == "miscompile"


@pytest.mark.slow
def test_a_branch_that_no_bound_decides_is_covered():
    cancels = f"32 %5 = fadd %1, {f(1e30)}; 32 %7 = fsub %5, {f(1e30)}; "
    before, after = (cancels + BRANCH.format(f"32 %9 = bcsel %102, #{n}, #0") for n in (7, 8))
    assert prove(before, after, 1).verdict.exit_code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("32 %9 = fmul %1, %2", "32 %5 = fmul %1, %2; 32 %6 = fmul %5, %3; 32 %9 = fdiv %6, %3"),
        ("32 %9 = fmul %1, %2", "32 %5 = fmul %1, %2; 32 %6 = fmul %5, %2; 32 %9 = fdiv %6, %2"),
        ("32 %9 = fmul %1, %2", "32 %5 = fsqrt %2; 32 %6 = ffma %1, %2, %5; 32 %9 = fsub %6, %5"),
        ("32 %9 = fmul %1, %2", "32 %6 = ffma %1, %2, %3; 32 %9 = fsub %6, %3"),
        (f"32 %5 = fadd %1, %2 {EXACT}; 32 %6 = fadd %5, %3 {EXACT}; 32 %9 = fmul %6, %1",
         f"32 %5 = fadd %3, %2 {EXACT}; 32 %6 = fadd %5, %1 {EXACT}; 32 %9 = fmul %6, %1"),
        (f"{SPREAD}; {BRANCH.format(f'32 %9 = fmul %4, #0 {KEEPS}')}", f"{FACTORED}; {BRANCH.format('32 %9 = mov #0')}"),
        (f"{SPREAD}; {BRANCH.format('32 %9 = mov %4')}",
         f"{FACTORED}; {BRANCH.format(f'32 %10 = fadd %4, {f(8)}; 32 %9 = fsub %10, {f(8)}')}"),
        (f"32 %5 = fadd %1, %2 {EXACT}; 32 %9 = bcsel %102, %5, #0", "32 %5 = fadd %1, %2; 32 %9 = bcsel %102, %5, #0"),
    ],
)  # fmt: skip
def test_equal_reals_excuse_no_new_singularity_and_no_broken_flag(before, after):
    assert prove(before, after, 1.5).verdict.exit_code


@pytest.mark.slow
def test_a_right_result_without_a_proof_is_unknown_and_says_why():
    proof = prove("32 %9 = fsqrt %1", "32 %5 = frsq %1; 32 %9 = frcp %5", 2)
    assert proof.verdict == "unknown"
    assert "inexact floats were left open" in proof.message
