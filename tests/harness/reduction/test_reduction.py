"""What the reducer keeps, and how far it gets."""

from dataclasses import replace

import pytest

from faulty_modules import module
from nirfuzz.generators.gotos import flatten_to_gotos
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.replay import run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.passes.lists import requested_passes
from nirfuzz.harness.reduction.reducer import Reducer, neighbours
from nirfuzz.harness.reduction.shape import shape_of
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import Loop, validate, walk
from nirfuzz.ir.nodes import Alu, Deref
from nirfuzz.ir.text.scanner import Source
from support import DUMPS, ROOT, nirfuzz, outcomes, shader, shader_text

HAS = "any(getattr(getattr(i, 'op', 0), 'name', 0) == {!r} for i in shader.instructions())".format
LOOP = """
    loop {
    block b1:
    32 %1 = phi b0: #0, b4: %3
    1 %2 = uge %1, #4
    if %2 {
    block b2:
    break
    } else {
    block b3:
    }
    block b4:
    32 %3 = iadd %1, #1
    32 %4 = in 0
    32 %5 = imul %4, %3
    out 0 %5
    }
    block b5:
"""


def reducer_for(target, source, passes):
    chain = [request.call() for request in requested_passes(passes, target)]
    *_, outcome = Checker(target, Oracle(source, 0, 32)).check(chain)
    assert outcome.signature
    return Reducer(target, Failing(source, outcome), 120)


@pytest.mark.parametrize(
    ("name", "passes", "most", "shape"),
    [
        ("dwv-atomic-read", "opt_cse,opt_dead_write_vars", 8, {"atomic"}),
        ("cf-uadd-sat16", "opt_dce,opt_constant_folding", 5, {"uadd_sat"}),
        ("cpv-stale-source", "opt_copy_prop_vars", 15, {"copy"}),
        ("phiprec-8bit", "opt_phi_precision", 8, set()),
    ],
)
def test_real_defects_shrink_to_their_core(old_mesa, name, passes, most, shape):
    source = Case.read(DUMPS / "wrong" / name / "before.nir").shader
    reducer = reducer_for(old_mesa, source, passes)
    first, best = reducer.best, reducer.reduce()
    assert (best.size <= most, shape_of(best, is_reduced=True)) == (True, shape), best.text("")
    assert [call.spec.name for call in best.outcome.chain] == passes.split(",")[-1:]
    again = Case.parse(Source(best.text(old_mesa.name)))
    assert Failing(again.shader, run_case(again, old_mesa)).symptom == first.symptom


def test_options_arguments_and_the_input_shrink_too(new_mesa):
    body = (
        "32 %1 = in 3\n32 %2 = iand %1, #1\n32 %3 = imax %2, #2\n32 %4 = in 1\nout 0 %3\nout 1 %4"
    )
    source = shader(body, "options: lower_fdiv=1, max_unroll_iterations=32")
    best = reducer_for(new_mesa, source, "opt_uub(opt_imul=true)").reduce()
    assert not best.shader.options
    assert best.outcome.chain == (new_mesa.passes["opt_uub"].with_defaults(),)
    assert sum(map(len, best.outcome.witness.input.words.values())) <= 1


def test_the_input_of_a_fault_in_memory_ordering_shrinks(old_mesa):
    source = Case.read(ROOT / "corpus" / "opt_copy_prop_vars-make-visible.nir").shader
    reducer = reducer_for(old_mesa, source, "opt_copy_prop_vars")
    outcome = reducer.best.outcome
    noisy = {name: dict.fromkeys(range(0, 8, 4), 0x1234) for name in ("ssbo0", "ssbo1", "ssbo2")}
    outcome.witness = replace(outcome.witness, input=replace(outcome.witness.input, words=noisy))
    best = reducer.reduce()
    assert (best.outcome.verdict, best.outcome.witness.input.words) == ("contract", {})


def test_generated_shaders_shrink_to_a_few_instructions():
    target = open_target("historic")
    wrong = (o for o in outcomes(target, "opt_memcpy", 1, 400) if o.verdict == "miscompile")
    for outcome in (next(wrong), next(wrong), next(wrong)):
        best = Reducer(target, Failing(outcome.before, outcome), 120).reduce()
        validate(best.shader)
        assert best.size <= 15 < Failing(outcome.before, outcome).size


def test_gotos_shrink_too(tmp_path):
    target = open_target(
        str(module(tmp_path / "mine.py", lower_goto_ifs=f"1 // (not {HAS('imul')})"))
    )
    flatten_to_gotos((source := shader(LOOP)).entrypoint)
    best = reducer_for(target, source, "lower_goto_ifs").reduce()
    validate(best.shader)
    assert (len(best.shader.entrypoint.body), best.size) == (1, 4)


def test_a_crash_stays_defined_and_still_ends(tmp_path):
    """Without its exit, the loop would crash this pass just as well."""
    crashes = "1 // (len(shader.functions[0].body) == 1)"
    target = open_target(str(module(tmp_path / "mine.py", tidy=crashes)))
    best = reducer_for(target, shader(LOOP), "tidy").reduce()
    assert any(isinstance(node, Loop) for node in walk(best.shader.functions[0].body))
    assert best.size <= 2
    assert all(run.finished.all() for run in best.oracle().source_runs())


@pytest.mark.parametrize(
    ("needed", "size"),
    [(HAS("imul"), 2), ("len(shader.functions) > 1", 0), ("shader.variables", 0)],
)
def test_a_failure_may_need_what_nothing_uses(tmp_path, needed, size):
    target = open_target(str(module(tmp_path / "mine.py", tidy=f"1 // (not ({needed}))")))
    body = "32 %1 = in 0\n32 %2 = iadd %1, %1\n32 %3 = imul %2, %2\nout 0 %2"
    header, helper = "decl_var shared INTERP_MODE_NONE none uint v", "decl_function f ()"
    assert reducer_for(target, shader(body, header, helper), "tidy").reduce().size == size


def test_bindings_stay_within_those_declared(tmp_path):
    target = open_target(str(module(tmp_path / "mine.py", tidy=f"1 // (not {HAS('store_ssbo')})")))
    best = reducer_for(target, shader("out 7 #28", "num_ssbos: 2"), "tidy").reduce()
    *_, store = best.shader.instructions()
    assert store.source("block").values[0] < best.shader.num_ssbos


@pytest.mark.parametrize(("needed", "is_kept"), [("load_constant", True), ("store_ssbo", False)])
def test_constant_data_stays_while_it_is_loaded(tmp_path, needed, is_kept):
    target = open_target(str(module(tmp_path / "mine.py", tidy=f"1 // (not {HAS(needed)})")))
    source = shader("32 %1 = @load_constant (#0) (base=0, range=4, align_mul=4)\nout 0 %1")
    source.constant_data = bytes(range(4))
    assert bool(reducer_for(target, source, "tidy").reduce().shader.constant_data) == is_kept


@pytest.mark.slow
def test_a_pass_that_hangs_is_reduced_and_one_that_is_slow_is_not_blamed(tmp_path):
    slow = "[sum(range(10**4)) for _ in iter(lambda t=time.process_time(): time.process_time() < t + 0.2, False)]"
    code = f"any(zero for zero in iter(int, 1)) if {HAS('imul')} else {slow} and False"
    target = open_target(str(module(tmp_path / "mine.py", tidy=code)))
    body = "32 %1 = in 0\n32 %2 = imul %1, %1\nout 0 %2\nout 1 %1"
    reducer = reducer_for(target, shader(body), "tidy")
    assert "imul" in reducer.reduce().text("")
    assert not reducer.others


def test_other_failures_on_the_way_are_saved(tmp_path):
    code = f"1 // 0 if {HAS('imul')} else [][0] if {HAS('load_ssbo')} else False"
    target = ["--target", module(tmp_path / "mine.py", tidy=code)]
    (case := tmp_path / "case.nir").write_text(shader_text(LOOP, "// nirfuzz: pass tidy"))
    result = nirfuzz("reduce", case, *target, "--others", tmp_path / "others", "--json").json
    assert "ZeroDivisionError" in result["message"] and result["instructions"] <= 5
    (other,) = result["others"]
    assert "IndexError" in nirfuzz("check", other, *target).out


def test_no_edit_takes_an_address_for_the_value_at_it():
    body = (
        "32 %1 = deref_var &v (shared uint)\n32 %2 = @load_deref (%1) (access=none)\n"
        "32 %3 = ixor %2, #5\n32 %4 = imul %3, %3\nout 0 %4"
    )
    near = list(neighbours(shader(body, "decl_var shared INTERP_MODE_NONE none uint v")))
    operands = (src for each in near for alu in each.every(Alu) for src in alu.srcs)
    assert len(near) > 20 and not any(isinstance(src, Deref) for src in operands)
