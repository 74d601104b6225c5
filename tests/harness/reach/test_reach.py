"""Whether a finding recurs from SPIR-V."""

import shutil
from base64 import b64decode
from contextlib import closing

import pytest

from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.replay import SHIPPED_CORPUS, run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.reach.hardening import hardened
from nirfuzz.harness.reach.search import ReachFinder
from nirfuzz.harness.reach.spelling import as_assembly
from nirfuzz.harness.support.spirv_tools import assemble, require_valid
from nirfuzz.ir import Alu, Const, validate
from support import assert_refused, execute, nirfuzz, shader

needs_tools = pytest.mark.skipif(not shutil.which("spirv-as"), reason="it needs spirv-tools")
FOLDABLE = "32 %1 = imax #3, #5\nout 0 %1"


def reach_of(name, target):
    case = Case.read(SHIPPED_CORPUS / f"{name}.nir")
    with closing(ReachFinder(target)) as finder:
        return finder.find(Failing(case.shader, run_case(case, target)))


def module_of(reached, tmp_path):
    (path := tmp_path / "shown.spv").write_bytes(b64decode(reached.spirv["compute"]))
    return path


def imax_of(source):
    return next(alu for alu in source.every(Alu) if alu.op.name == "imax")


def test_hardening_hides_each_constant_that_the_failure_can_do_without():
    hardest, plain = hardened(shader(FOLDABLE), lambda s: isinstance(imax_of(s).srcs[1], Const))
    validate(hardest)
    assert [isinstance(src, Const) for src in imax_of(hardest).srcs] == [False, True]
    assert execute(hardest)[0] == execute(plain)[0] == 5


def test_hardening_keeps_dead_code_alive():
    hardest, *_ = hardened(shader("32 %2 = in 0\n32 %1 = imax %2, %2"), lambda _: True)
    assert imax_of(hardest) in hardest.used_values()


@needs_tools
@pytest.mark.outside
@pytest.mark.parametrize(
    "code",
    [
        "32 %2 = extract_i8 %1, #2",
        "32 %2 = insert_u16 %1, #1",
        "32 %2 = uadd_sat %1, %1",
        "64 %3 = u2u64 %1\n64 %4 = deref_cast (uint *)%3 (global uint) (ptr_stride=0, align_mul=0, align_offset=0)\n32 %2 = @load_deref (%4)",
    ],
)
def test_what_spirv_lacks_is_spelt_otherwise(code):
    (text,) = as_assembly(shader(f"32 %1 = in 0\n{code}\nout 0 %2")).values()
    require_valid(assemble(text))


@needs_tools
def test_code_that_no_front_end_writes_stays_nir(new_mesa):
    reached = reach_of("opt_move-condition-after-a-jump", new_mesa)
    assert (reached.reach, reached.spirv) == ("nir", {}) and "after a jump" in reached.obstacle


@needs_tools
def test_the_kept_module_fails_through_the_kept_chain(new_mesa, tmp_path):
    reached = reach_of("mod_analysis-unmasked-shift", new_mesa)
    assert (reached.reach, reached.drivers) == ("front-end", [])
    arguments = "--target", new_mesa.name, "--pass", reached.passes, "--json"
    result = nirfuzz("check", module_of(reached, tmp_path), *arguments)
    assert (result.json["verdict"], result.json["pass"]) == ("contract", "mod_analysis")


@pytest.mark.long
def test_the_kept_module_fails_inside_the_driver(new_mesa, radv, tmp_path):
    reached = reach_of("opt_algebraic-ffract-twice", new_mesa)
    assert reached.reach == "driver" and "radv" in reached.drivers
    assert "fract(" in reached.glsl["compute"]
    arguments = "--target", new_mesa.name, "--driver", "radv", "--pass", "opt_algebraic", "--json"
    result = nirfuzz("pipeline", module_of(reached, tmp_path), *arguments)
    assert result.code == 1 and result.json["verdicts"]["miscompile"]


@needs_tools
def test_less_reach_fails_no_campaign_unless_the_search_was_cut_short(
    new_mesa, tmp_path, monkeypatch
):
    case = SHIPPED_CORPUS / "opt_shrink_vectors-replicated-dot.nir"
    (seeds := tmp_path / "seeds").mkdir()
    shutil.copy(case, seeds)
    fixed = "--target", new_mesa.name, "--pass", "opt_shrink_vectors", "--seeds", seeds, "--seed", 1
    out = "--cases", 12, "--jobs", 1, "--prove-share", 0, "--out", tmp_path / "out"
    (tools := tmp_path / "tools").mkdir()
    for name in filter(shutil.which, ("cc", "gcc", "addr2line")):
        (tools / name).symlink_to(shutil.which(name))
    with monkeypatch.context() as without_spirv_tools:
        without_spirv_tools.setenv("PATH", str(tools))
        assert nirfuzz("fuzz", *fixed, *out).code == 1
    unsettled = nirfuzz("report", tmp_path / "out", "--reach", "front-end")
    assert unsettled.code == 3 and "is not settled" in unsettled.out
    result = nirfuzz("fuzz", *fixed, *out, "--reach", "front-end", "--json")
    assert {(f["reach"], f["verdict"]) for f in result.json["findings"]} == {("nir", "miscompile")}
    assert result.code == 0
    assert "of less reach" in nirfuzz("report", tmp_path / "out").out
    assert nirfuzz("report", tmp_path / "out", "--reach", "nir").code == 1


def test_a_reach_that_nothing_could_have_is_refused(tmp_path):
    result = nirfuzz("fuzz", "--target", "historic", "--reach", "driver", "--out", tmp_path / "out")
    assert_refused(result, "needs a Mesa target")
    assert not (tmp_path / "out").exists()
