"""Chains of passes: loops that never settle, what a pass rejects, and what a campaign makes of them."""

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.harness.campaign.runner import Runner
from nirfuzz.harness.campaign.settings import Job, Settings
from nirfuzz.harness.campaign.trials import Trial, Trials
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.oracle import NOTHING_DEFINED, Oracle
from nirfuzz.harness.check.subject import Subject
from nirfuzz.harness.model.step import QUICK, THOROUGH
from nirfuzz.harness.model.target import NotAcceptedError
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.passes.driver_loops import CLEAN_UPS
from nirfuzz.harness.passes.lists import requested_passes
from nirfuzz.harness.targets.python.target import PythonTarget
from nirfuzz.ir import ALU_OPS, Alu, Deref, Shader
from nirfuzz.ir.traits import Trait, traits_of
from nirfuzz.ir.types import Array
from stage_text import VERTEX, load, pipeline, store
from support import GOTOS, shader

SAME = "32 %1 = in 0\n32 %2 = iand %1, %1\nout 0 %2"
HELPER = "decl_function helper ()\nimpl helper {\n@nop\n}"
DOT = "32 %1 = in 0\n32x2 %2 = vec2 %1, %1\n32 %3 = {} %2, %2\nout 0 %3"
REVERSE = "32 %1 = in 0\n{0} %2 = u2u{0} %1\n{0} %3 = bitfield_reverse %2"
WILDCARDS = """decl_var INTERP_MODE_NONE none uint[3] a
decl_var INTERP_MODE_NONE none uint[3] b
32 %1 = deref_var &a (function_temp uint[3])
32 %2 = deref_var &b (function_temp uint[3])
32 %3 = deref_array &(*%1)[*] (function_temp uint)
32 %4 = deref_array &(*%2)[*] (function_temp uint)
@copy_deref (%3, %4)"""
NEIGHBOURS = (
    """32 %1 = deref_var &pair (shared uint[2,stride=4])
32 %2 = deref_array &(*%1)[0] (shared uint)
32 %3 = deref_array &(*%1)[1] (shared uint)
@store_deref (%2, #1) (wrmask=x)
@store_deref (%3, #2) (wrmask=x)""",
    "decl_var shared INTERP_MODE_NONE none uint[2,stride=4] pair",
)
LOWERS_REVERSALS = "options: lower_bitfield_reverse=1"


def rewrites(old, new):
    def rewrite(source):
        found = [i for i in source.instructions() if isinstance(i, Alu) and i.op.name == old]
        for instr in found:
            instr.op = ALU_OPS[new]
        return bool(found)

    return rewrite


def target_with(*idle, **passes):
    return PythonTarget("mine", "", {name: lambda source: False for name in idle} | passes)


def looped(passes, rounds=3, clean_ups=CLEAN_UPS):
    target = target_with(*clean_ups, **passes)
    chain = [target.passes[name].with_defaults() for name in (*passes, *sorted(clean_ups))]
    return list(Checker(target, Oracle(shader(SAME), 0, 4)).check(chain * rounds))


def result_of(target, names, body):
    """What a campaign makes of one shader, which it takes to be for its first pass."""
    runner = Runner(Job(Settings(target.name, names)), target, None)
    trial = Trial(shader(body), runner.trials.focus_of(0), "default", SeededChoices(1))
    runner.run_case(0, lambda: trial)
    assert not runner.result.tracebacks
    return runner.result


RIVALS = {"opt_if": rewrites("iand", "ior"), "opt_algebraic": rewrites("ior", "iand")}


def test_passes_that_undo_each_other_are_a_hang():
    *earlier, last = looped(RIVALS)
    assert [outcome.verdict for outcome in earlier] == ["ok"] * (2 + len(CLEAN_UPS))
    assert last.verdict == "hang"
    assert last.message.startswith("opt_algebraic and opt_if undo each other")


def test_a_pass_that_settled_first_is_not_blamed():
    passes = {"opt_deref": rewrites("iand", "umin")}
    passes |= {"opt_if": rewrites("umin", "ior"), "opt_algebraic": rewrites("ior", "umin")}
    last = looped(passes)[-1]
    assert last.verdict == "hang"
    assert last.message.startswith("opt_algebraic and opt_if undo each other")


def test_a_loop_that_settles_in_its_second_round_is_ok():
    outcomes = looped({"opt_if": rewrites("ior", "umin"), "opt_algebraic": rewrites("iand", "ior")})
    assert {outcome.verdict for outcome in outcomes} == {"ok"}
    assert [o.pass_name for o in outcomes if o.compared] == ["opt_algebraic", "opt_if"]


@pytest.mark.parametrize(
    ("passes", "options", "changes"),
    [
        (RIVALS, {"rounds": 1}, 2),
        (RIVALS, {"clean_ups": CLEAN_UPS - {"opt_dce"}}, 6),
        ({"opt_if": RIVALS["opt_if"], "opt_algebraic_late": RIVALS["opt_algebraic"]}, {}, 6),
    ],
    ids=["one round", "a clean-up is missing", "a pass that drivers run later"],
)
def test_only_a_drivers_loop_has_to_settle(passes, options, changes):
    outcomes = looped(passes, **options)
    assert {outcome.verdict for outcome in outcomes} == {"ok"}
    assert sum(outcome.compared for outcome in outcomes) == changes


def test_a_loop_without_the_targets_algebraic_pass_need_not_settle():
    passes = {"opt_if": RIVALS["opt_if"], "opt_deref": RIVALS["opt_algebraic"]}
    assert looped(passes)[-1].verdict == "hang"
    target = target_with(*CLEAN_UPS, "opt_algebraic", **passes)
    chain = [target.passes[name].with_defaults() for name in (*passes, *sorted(CLEAN_UPS))]
    outcomes = Checker(target, Oracle(shader(SAME), 0, 4)).check(chain * 3)
    assert {outcome.verdict for outcome in outcomes} == {"ok"}


def test_a_result_without_a_meaning_is_invalid_though_its_target_accepts_it(monkeypatch):
    def shortens(source):
        deref = next(i for i in source.instructions() if isinstance(i, Deref))
        deref.type = deref.var.type = Array(deref.type.element, 2)
        return True

    monkeypatch.setattr("nirfuzz.harness.targets.python.target.validate", lambda source: None)
    target = target_with(shortens=shortens)
    chain = [target.passes["shortens"].with_defaults()]
    (outcome,) = Checker(target, Oracle(shader(WILDCARDS), 0, 4)).check(chain, QUICK)
    assert (outcome.verdict, "do not pair up" in outcome.message) == ("invalid", True)


def alone_with_clean_ups(name, function, settings=THOROUGH, **clean_ups):
    target = target_with(*CLEAN_UPS, **clean_ups, **{name: function})
    checker = Checker(target, Oracle(shader(SAME), 0, 4))
    (outcome,) = checker.check([target.passes[name].with_defaults()], settings)
    return outcome


@pytest.mark.parametrize(("name", "expected"), [("opt_shrink_stores", "hang"), ("opt_move", "ok")])
def test_endless_progress_is_a_hang_if_drivers_loop_on_the_pass(name, expected):
    assert alone_with_clean_ups(name, lambda source: True, settings=QUICK).verdict == expected


def test_idle_progress_may_wait_for_a_clean_up():
    def has_an_and(source):
        return any(isinstance(i, Alu) and i.op.name == "iand" for i in source.instructions())

    assert alone_with_clean_ups("opt_if", has_an_and).verdict == "hang"
    outcome = alone_with_clean_ups("opt_if", has_an_and, opt_cse=rewrites("iand", "ior"))
    assert outcome.verdict == "ok"


def test_a_pass_of_the_main_loop_may_wait_for_opt_algebraic():
    undone = {"opt_cse": rewrites("ior", "iand"), "opt_algebraic": rewrites("ior", "umin")}
    assert alone_with_clean_ups("opt_if", RIVALS["opt_if"], **undone).verdict == "ok"
    assert alone_with_clean_ups("opt_gcm", RIVALS["opt_if"], **undone).verdict == "hang"


def test_a_pass_that_a_clean_up_undoes_is_a_hang():
    outcome = alone_with_clean_ups("opt_if", RIVALS["opt_if"], opt_cse=rewrites("ior", "iand"))
    assert outcome.verdict == "hang"
    assert "progress for ever" in outcome.message


def test_the_returns_that_gotos_become_are_lowered_in_turn():
    names = ["lower_goto_ifs", "lower_returns", "opt_uniform_atomics"]
    planned = Subject(target_with(*names), shader(GOTOS)).plan(
        [CATALOGUE[names[-1]].with_defaults()]
    )
    assert [call.spec.name for call in planned] == names


@pytest.mark.parametrize(
    ("trait", "rejecter", "having", "lacking"),
    [
        (
            Trait.SEVERAL_FUNCTIONS,
            "opt_large_constants",
            (SAME, "", HELPER),
            [(SAME,), (SAME, "", "decl_function helper ()")],
        ),
        (
            Trait.REPLICATED_DOT_PRODUCTS,
            "lower_alu_width",
            (DOT.format("fdot2_replicated"),),
            [(DOT.format("fdot2"),)],
        ),
        (
            Trait.REPLICATED_DOT_PRODUCTS,
            "lower_alu_to_scalar",
            (DOT.format("fdot2_replicated"),),
            [(DOT.format("fdot2"),)],
        ),
        (
            Trait.ODD_SIZED_REVERSALS,
            "lower_alu",
            (REVERSE.format(16), LOWERS_REVERSALS),
            [(REVERSE.format(16),), (REVERSE.format(32), LOWERS_REVERSALS)],
        ),
    ],
    ids=["functions", "dot products", "scalar dot products", "reversals"],
)
def test_a_pass_is_spared_what_it_rejects(trait, rejecter, having, lacking):
    target, chain = target_with(rejecter), [CATALOGUE[rejecter].with_defaults()]
    assert traits_of(shader(*having)) == trait
    with pytest.raises(NotAcceptedError, match=f"{rejecter} does not accept {trait.describe()}"):
        Subject(target, shader(*having)).plan(chain)
    for parts in lacking:
        assert Subject(target, shader(*parts)).plan(chain) == tuple(chain)


def test_late_rules_may_make_replicated_dot_products():
    names = ["lower_alu_width", "opt_algebraic_late"]
    subject = Subject(target_with(*names), shader(DOT.format("fdot2")))
    chain = [CATALOGUE[name].with_defaults() for name in names]
    assert subject.plan(chain) == tuple(chain)
    with pytest.raises(NotAcceptedError, match="replicated dot products"):
        subject.plan(chain[::-1], looks=False)


def test_a_short_list_also_runs_in_the_given_order():
    """Only the whole list, in this order, gets from `iand` to the wrong `ixor`."""
    opcodes = ["iand", "ior", "umin", "umax", "imin", "imax", "ixor"]
    passes = {name: rewrites(*opcodes[n : n + 2]) for n, name in enumerate("fcaebd")}
    target = target_with(**dict(sorted(passes.items())))

    def failing_chains(names):
        return [",".join(s.detail["chain"]) for s in result_of(target, names, SAME).samples]

    assert failing_chains("f,c,a,e,b,d") == ["f,c,a,e,b,d"]
    assert failing_chains("a,b,c,d,e,f") == []


def test_a_difference_that_the_float_flags_leave_open_is_undecided():
    body = "32 %1 = in 0\n32 %2 = fsin %1\n32 %4 = iadd %2, #0x1000000\nout 0 %4"
    result = result_of(target_with(opt_algebraic=rewrites("iadd", "isub")), "opt_algebraic", body)
    assert result.tally.verdicts == {"suspect": 1}
    assert result.tally.undecided == {f"suspect: {NOTHING_DEFINED}": 1}
    assert not result.hits


def test_any_other_suspect_is_a_finding():
    """The tiny sine has no bound on its relative error, and so the quotient has no bound at all."""
    body = "32 %1 = in 0\n32 %2 = fsin #0x30000000\n32 %3 = fmul %1, %2\nout 0 %3\nout 1 %1"
    result = result_of(target_with(opt_algebraic=rewrites("fmul", "fdiv")), "opt_algebraic", body)
    assert [symptom.verdict for symptom in result.hits] == ["suspect"]
    assert not result.tally.undecided


def test_a_filtered_pass_is_not_taken_for_a_prerequisite(new_mesa):
    subject = Subject(new_mesa, pipeline((VERTEX, load("32 %1", "GENERIC0") + store("%1", "POS"))))
    text = "opt_constant_folding,opt_dce,lower_io_to_scalar(filter=7),opt_vectorize_io"
    planned = subject.plan(request.call() for request in requested_passes(text, new_mesa))
    assert str(planned[-2]) == "lower_io_to_scalar(mask=in|out)"
    assert subject.plan(planned) == planned


def test_a_pass_declares_each_trait_that_it_adds(new_mesa):
    """Else a later pass gets a shader that it rejects, and takes the blame for the result."""
    names = [name for name, spec in new_mesa.passes.items() if spec.in_default_set]
    trials, undeclared = Trials(new_mesa, Settings(new_mesa.name, ",".join(names))), set()
    sources = [trials.numbered(number).shader for number in range(0, len(names), 2)]
    for source in [shader(*NEIGHBOURS), *sources]:
        subject = Subject(new_mesa, source)
        for call in (request.call() for request in trials.passes):
            traits = subject.traits_after(call.spec, subject.traits)
            if traits is not None and isinstance(after := subject.transform([call]), Shader):
                undeclared |= {(call.spec.name, t) for t in traits_of(after) & ~Trait(traits)}
    assert not undeclared


@pytest.mark.parametrize("has_pointer_phi", [False, True])
def test_what_a_pass_only_may_add_is_looked_up(has_pointer_phi, new_mesa):
    loop = "loop {\n32 %1 = in 0\n32 %2 = deref_var &v (ssbo uint)\n32 %3 = iadd %1, #1\nbreak\n}\n"
    cast = "32 %4 = bcsel %7, %2, %2\n32 %5 = deref_cast (uint *)%4 (ssbo uint) (ptr_stride=0, align_mul=0, align_offset=0)\n"
    pointer = f"1 %7 = ieq %1, #0\n{cast}@store_deref (%5, %3) (wrmask=x)" * has_pointer_phi
    source = shader(
        f"{loop}out 0 %3\n{pointer}", "decl_var ssbo INTERP_MODE_NONE none uint v (0, 0, 2)"
    )
    chain = [
        new_mesa.passes[name].with_defaults() for name in ("convert_to_lcssa", "convert_from_ssa")
    ]
    *_, last = Checker(new_mesa, Oracle(source, 0, 16)).check(chain)
    assert (last.verdict, last.pass_name) == (
        "skipped" if has_pointer_phi else "ok",
        "convert_from_ssa",
    )


def test_a_widened_reduction_of_halves_may_round_less(new_mesa):
    body = "16 %1 = load_const (0x3e80)\n16 %2 = @reduce (%1) (reduction_op=fmul)\n"
    body += "32 %3 = @load_local_invocation_index\n32 %4 = ishl %3, #2\n"
    body += "@store_ssbo (%2, #1, %4) (wrmask=x, align_mul=2)"
    source = shader(body, "workgroup_size: 4, 1, 1\napi_subgroup_size: 4")
    chain = [new_mesa.passes["lower_bit_size"].with_defaults()]
    (outcome,) = Checker(new_mesa, Oracle(source, 0, 4)).check(chain)
    assert (outcome.verdict, outcome.compared) == ("ok", True)


def test_a_load_that_was_widened_past_its_buffer_is_no_fault_of_robust_access(new_mesa):
    body = """32 %1 = @get_ssbo_size (#0)
        32 %2 = iadd %1, #-1
        8 %3 = @load_ssbo (#0, %2) (align_mul=1)
        32 %4 = u2u32 %3
        32 %5 = iadd %1, #-2
        8x2 %6 = @load_ssbo (#0, %5) (align_mul=1)
        32 %7 = u2u32 %6.y
        out 0 %4
        out 1 %7"""
    passes = "lower_mem_access_bit_sizes(style=3),lower_robust_access"
    chain = [request.call() for request in requested_passes(passes, new_mesa)]
    first, second = Checker(new_mesa, Oracle(shader(body), 0, 16)).check(chain)
    assert (first.verdict, second.verdict) == ("ok", "unsupported")
    assert "partly out of bounds" in second.message


def test_a_pass_that_checks_bounds_is_still_blamed_for_its_own_fault():
    target = target_with(first=rewrites("iand", "ior"), lower_robust_access=rewrites("ior", "ixor"))
    chain = [spec.with_defaults() for spec in target.passes.values()]
    assert chain[-1].spec.checks_bounds
    *_, last = Checker(target, Oracle(shader(SAME), 0, 16)).check(chain)
    assert (last.verdict, last.pass_name) == ("miscompile", "lower_robust_access")
