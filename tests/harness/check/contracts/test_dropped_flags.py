"""Flags that change no ordinary run, and that a pass must keep all the same."""

import pytest

from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.targets.python.target import PythonTarget
from nirfuzz.ir.flags import Access, AluFlag
from nirfuzz.ir.nodes import Alu, Intrinsic, Tex
from support import execute, first_defect, outcomes, shader, verdict

GROUP = "workgroup_size: 2, 1, 1\nnum_ssbos: 4"
PICKS = "32 %1 = @load_local_invocation_index\n32 %2 = imul %1, #4\n32 %3 = iadd {index}, #2\n"
OUT = "\n@store_ssbo (%4, #1, %2) (wrmask=x, access=restrict, align_mul=4)"
LOAD = "32 %4 = @load_ssbo (%3, #0) (access={access}, align_mul=4)"
STORE = "@store_ssbo (#7, %3, %2) (wrmask=x, access={access}, align_mul=4)"


def indexed(access, index, flag):
    return (PICKS + access).format(index=index, access=flag)


@pytest.mark.parametrize("access", [LOAD + OUT, STORE])
@pytest.mark.parametrize(("index", "expected"), [("%1", "miscompile"), ("#1", "ok")])
def test_only_a_uniform_index_may_lose_its_flag(access, index, expected):
    before, after = (indexed(access, index, flag) for flag in ("non-uniform", "none"))
    assert verdict(before, after, header=GROUP) == expected


def test_a_source_must_flag_an_index_that_is_not_uniform():
    assert "not uniform" in execute(shader(indexed(LOAD + OUT, "%1", "none"), GROUP))


def test_a_target_may_make_such_a_load_if_it_goes_unused():
    before = indexed("32 %4 = mov %1" + OUT, "%1", "none")
    after = before + "\n" + LOAD.replace("%4", "%5").format(access="none")
    assert verdict(before, after, header=GROUP) == "ok"


def from_buffers(instr):
    if isinstance(instr, Intrinsic) and "block" in instr.op.sources:
        instr.indices["access"] &= ~Access.NON_UNIFORM


def from_textures(instr):
    if isinstance(instr, Tex):
        instr.params = instr.params._replace(sampler_non_uniform=False)


def target_that(edit, name):
    def run(source):
        for instr in source.instructions():
            edit(instr)

    return PythonTarget("mine", "", {name: run})


@pytest.mark.parametrize("drop", [from_buffers, from_textures])
def test_a_campaign_sees_a_lost_non_uniform_flag(drop):
    name = "opt_non_uniform_access"
    assert first_defect(target_that(drop, name), name, seed=1, cases=60).verdict == "miscompile"


def drops(flag, opcode=None):
    def edit(instr):
        if isinstance(instr, Alu) and opcode in (None, instr.op.name):
            instr.flags &= ~flag

    return target_that(edit, "opt_fp_math_ctrl")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flag", [AluFlag.PRESERVE_SIGNED_ZERO, AluFlag.PRESERVE_INF, AluFlag.PRESERVE_NAN]
)
def test_a_campaign_sees_a_lost_float_flag(flag):
    found = first_defect(drops(flag), "opt_fp_math_ctrl", seed=1, cases=60)
    assert (found.verdict, "float flag" in found.message) == ("contract", True)


def test_the_flags_that_a_shader_never_had_are_not_missed():
    target = drops(AluFlag.NO_WRAP)
    checks = list(outcomes(target, "opt_fp_math_ctrl", seed=1, cases=60))
    assert any(outcome.compared for outcome in checks)
    assert not any(outcome.verdict.is_defect for outcome in checks)


@pytest.mark.parametrize(("use", "expected"), [("fabs", "ok"), ("fneg", "contract")])
def test_a_zeros_sign_may_go_if_no_use_shows_it(use, expected):
    flags = "// exact, preserve:sz,inf,nan"
    source = shader(
        f"32 %1 = in 0\n32 %2 = fmul %1, #0 {flags}\n32 %3 = {use} %2 {flags}\nout 0 %3"
    )
    target = drops(AluFlag.PRESERVE_SIGNED_ZERO, "fmul")
    chain = [target.passes["opt_fp_math_ctrl"].with_defaults()]
    (outcome,) = Checker(target, Oracle(source, 0, 32)).check(chain)
    assert outcome.verdict == expected


def test_a_flag_that_an_earlier_pass_made_useless_may_go():
    one = "#0x3f800000 // exact, preserve:sz,inf,nan"
    source = shader(
        f"32 %1 = fmul #0, {one}\n32 %2 = fmin %1, {one}\n32 %3 = fmin %2, {one}\nout 0 %3"
    )

    def drop_from(opcode):
        def run(shader):
            for instr in shader.instructions():
                if isinstance(instr, Alu) and instr.op.name == opcode:
                    instr.flags &= ~AluFlag.PRESERVE_SIGNED_ZERO

        return run

    passes = {"lower_alu": drop_from("fmin"), "opt_fp_math_ctrl": drop_from("fmul")}
    target = PythonTarget("mine", "", passes)
    chain = [target.passes[name].with_defaults() for name in passes]
    assert [o.verdict for o in Checker(target, Oracle(source, 0, 8)).check(chain)] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("other", "expected"), [("#0x3f800000", "ok"), ("#0x80000000", "contract")]
)
def test_a_minimum_needs_its_zeros_sign_only_between_two_zeros(other, expected):
    source = shader(f"32 %1 = in 0\n32 %2 = fmin %1, {other} // exact, preserve:sz\nout 0 %2")
    target = drops(AluFlag.PRESERVE_SIGNED_ZERO)
    chain = [target.passes["opt_fp_math_ctrl"].with_defaults()]
    (outcome,) = Checker(target, Oracle(source, 0, 32)).check(chain)
    assert outcome.verdict == expected
