"""A tree whose interfaces have moved since 26.1. It and its build are kept with the others."""

import pytest

from cpp_runner import Compiler, joined, run_test
from drifted_tree import make_drifted_tree
from nirfuzz.harness.campaign.baseline import Baseline
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.folders import check_folder
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.replay import run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.step import LOST_IN_SERIALISING
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.report.cpp import cpp_test
from nirfuzz.harness.review.changed_operations import changed_operations
from nirfuzz.harness.support.home import home
from nirfuzz.harness.targets.mesa.build import build_from_path
from nirfuzz.harness.targets.registry import open_target
from support import DUMPS, GOTOS, ROOT, nirfuzz, shader, shader_text

NAME = "drifted"
LOST = "this Mesa has no 'nir_metadata_check_validation_flag'"


@pytest.fixture(scope="module")
def drifted(new_mesa):
    tree = make_drifted_tree(new_mesa.origin.source, home() / "drifted-mesa")
    build_from_path(tree, NAME, [], lambda *progress: None)
    with open_target(NAME) as target:
        yield target


def test_it_loses_no_pass_and_names_what_it_followed(drifted, new_mesa):
    assert drifted.passes.keys() >= new_mesa.passes.keys()
    assert "hoist_tex_from_loops" in drifted.passes["opt_gcm"].parameters
    assert list(drifted.omissions.parts.values()) == [LOST]
    assert {mend.symbol for mend in drifted.origin.mends} >= {
        *("nir_block_create", "nir_if_create", "nir_loop_create", "spirv_to_nir"),
        *("in_bounds", "ACCESS_NON_WRITEABLE", "nir_instr_def", "nir_serialize.h", "nir_def_init"),
    }


def test_a_release_needs_no_mending(mesa):
    assert (mesa.origin.mends, mesa.omissions.parts) == ([], {})


@pytest.mark.parametrize("name", ["reduction", "structs_std430", "stack_machine"])
def test_it_imports_spirv_as_the_release_does(drifted, new_mesa, name):
    source = ROOT / f"tests/helpers/outside/shaders/{name}.comp"
    mine, theirs = (nirfuzz("import", source, "--target", t.name) for t in (drifted, new_mesa))
    assert (mine.code, mine.out) == (0, theirs.out)


def test_a_campaign_runs_and_owns_up_to_what_is_not_checked(drifted, tmp_path):
    passes = "opt_licm,opt_gcm,lower_undef_to_zero,opt_algebraic_late,lower_goto_ifs,opt_cse"
    budget = ["--cases", 30, "--jobs", 1, "--prove-share", 0, "--reduce-share", 0, "--seed", 1]
    report = nirfuzz(
        "fuzz", "--target", NAME, "--pass", passes, *budget, "--out", tmp_path, "--json"
    ).json
    # The release has defects in that pass too.
    found = {finding["pass"] for finding in report["findings"]}
    assert (found - {"opt_gcm"}, report["errors"]) == (set(), {})
    assert all(report["passes"][name]["changed"] for name in passes.split(","))
    assert list(report["left_out"]["parts"].values()) == [LOST]
    assert any(LOST in reason for reason in report["undecided"])


def test_its_new_opcodes_are_checked(drifted, tmp_path):
    body = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = fmad %1, %2, %1\nout 0 %3"
    (path := tmp_path / "fmad.nir").write_text(shader_text(body))
    arguments = [path, "--pass", "opt_algebraic_late", "--target", NAME]
    assert nirfuzz("check", *arguments).code == 0
    assert " fmad " not in nirfuzz("opt", *arguments).out


@pytest.mark.parametrize(
    "text", ["ffma_weak", "fmad", "(uint)", "(vec4)", "('usub_borrow', 'a', 'b'), 0)"]
)
def test_its_rules_are_proved(drifted, text):
    result = nirfuzz("rules", "--target", NAME, "--filter", text, "--jobs", 1, "--json")
    assert (result.code, {rule["verdict"] for rule in result.json["rules"]}) == (0, {"proved"})


def test_its_changed_opcodes_are_those_that_were_edited(drifted, new_mesa):
    added = {"ffma_weak", "fmad", "fmadz", "lopsided_pco", "mean_pco", "gap_pco"}
    assert {*changed_operations(drifted, new_mesa)} == {*added, "irhadd"}


@pytest.mark.parametrize(
    ("name", "passes"),
    [
        ("irhadd", ["opt_constant_folding"]),
        ("lopsided_pco", ["opt_cse"]),
        ("mean_pco", ["opt_reassociate"]),
        ("gap_pco", []),
        ("ffma_weak", []),
        # Toward zero, its sum is first rounded to the nearest double.
        ("fmad", ["opt_constant_folding"]),
    ],
)
def test_a_wrong_folder_or_property_is_found(drifted, new_mesa, name, passes):
    drifted.lend_names()
    report = check_folder(drifted, name, base=new_mesa)
    assert report.compared
    assert [failing.outcome.pass_name for failing in report.failures] == passes
    assert all(failing.outcome.verdict.is_defect for failing in report.failures)


def test_a_folder_that_the_base_gets_as_wrong_is_left_out(drifted):
    assert not check_folder(drifted, "irhadd", base=drifted).failures


def test_an_old_defect_beside_a_new_opcode_is_not_the_patchs(drifted, new_mesa):
    drifted.lend_names()
    body = "32 %2 = gap_pco #1, #0\n32 %3 = undefined\n32x3 %4 = vec3 %2, %3, #0\n"
    source = shader(body + "@store_ssbo (%4, #0, #0) (wrmask=xyz, align_mul=4)")
    call = drifted.passes["opt_gcm"].with_arguments({"value_number": True})
    (outcome,) = Checker(drifted, Oracle(source, 0, 8)).check([call])
    assert outcome.verdict == "contract"
    assert Baseline(drifted, new_mesa).blame(Failing(source, outcome)) == "shared"


def test_exported_tests_compile_in_it(drifted, tmp_path):
    case = Case.read(DUMPS / "wrong/memcpy-cast-strip-then-cpv/before.nir")
    case.passes = "opt_licm,opt_memcpy,opt_copy_prop_vars"
    lost = Outcome(Verdict.CONTRACT, "lost", LOST_IN_SERIALISING)
    lost.chain = (drifted.passes["lower_goto_ifs"].with_defaults(),)
    files = [
        cpp_test(drifted, case.shader, run_case(case, drifted), "wrong"),
        cpp_test(drifted, shader(GOTOS), lost, "gotos"),
    ]
    program = Compiler(drifted, tmp_path).build("tests", joined(files))
    assert "folded.stored" in run_test(program, "wrong").stdout
    assert "[  PASSED  ] 1 test" in run_test(program, "gotos").stdout
