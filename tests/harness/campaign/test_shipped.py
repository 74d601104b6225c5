"""`fuzz --shipped-known`."""

from functools import partial

import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, TWO_BUGS, module
from nirfuzz.harness.campaign.baseline import Baseline
from nirfuzz.harness.campaign.known import KnownDefect
from nirfuzz.harness.campaign.precedent import is_regression, release_beside
from nirfuzz.harness.campaign.shipped import shipped_defects
from nirfuzz.harness.campaign.tasks import Origin, Sample
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.failing import Failing, Symptom
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.cli import fuzzing
from nirfuzz.harness.model.step import FALSE_PROGRESS, STALE_METADATA
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.interp.concrete.ordering import CROSSINGS
from support import nirfuzz, shader, shader_text

MINIMUM = "32 %1 = in 0\n32 %2 = umin %1, #5\nout 0 %2"


@pytest.fixture
def fuzz(tmp_path, monkeypatch):
    """With a corpus of one case, in which the pass turns a `umin` into a `umax`."""
    (corpus := tmp_path / "corpus").mkdir()
    monkeypatch.setattr(fuzzing, "shipped_defects", partial(shipped_defects, corpus=corpus))

    def run(code, expected):
        header = f"// nirfuzz: pass first\n// nirfuzz: expect mine.py {expected}\n// | Old."
        (corpus / "minimum.nir").write_text(shader_text(MINIMUM, header))
        target = module(tmp_path / "mine.py", first=code)
        arguments = "--target", target, *QUICK, "--cases", 40, "--out", tmp_path / "out"
        return nirfuzz("fuzz", *arguments, "--shipped-known", "--json")

    return run


def test_what_the_corpus_has_fails_no_campaign_and_no_later_report(fuzz, tmp_path):
    result = fuzz(ONE_BUG, "miscompile")
    assert result.code == 0 and [f["known"] for f in result.json["findings"]] == [True]
    assert [(d["note"], d["state"]) for d in result.json["known"]] == [("minimum: Old.", "seen")]
    (own := tmp_path / "known.toml").write_text("format = 1\n[[defect]]\npass = 'other'\n")
    assert nirfuzz("report", tmp_path / "out", "--known", own).code == 0


def test_a_new_defect_in_the_same_pass_comes_first(fuzz):
    result = fuzz(TWO_BUGS, "miscompile")
    found = [(finding["shape"], finding["known"]) for finding in result.json["findings"]]
    assert (result.code, found) == (1, [(["imax"], False), (["umin"], True)])


@pytest.mark.parametrize(("code", "is_known"), [(ONE_BUG, True), (HARMLESS, False)])
def test_what_looks_known_is_new_if_the_release_lacks_it(
    fuzz, tmp_path, monkeypatch, code, is_known
):
    release = str(module(tmp_path / "release.py", first=code))
    monkeypatch.setattr(fuzzing, "release_beside", lambda target: release)
    (finding,) = fuzz(ONE_BUG, "miscompile").json["findings"]
    assert (finding["known"], finding["passes_on"]) == (is_known, None if is_known else release)


def test_what_the_release_has_only_now_and_then_is_no_regression(tmp_path):
    mark = repr(str(tmp_path / "has-run"))
    has_run = f"os.path.exists({mark}) or bool(os.mkdir({mark}))"
    target = open_target(str(module(tmp_path / "mine.py", first=ONE_BUG)))
    release = open_target(str(module(tmp_path / "old.py", first=f"({has_run}) and {ONE_BUG}")))
    source, chain = shader(MINIMUM), [target.passes["first"].with_defaults()]
    (outcome,) = Checker(target, Oracle(source, 0, 32)).check(chain)
    assert not is_regression(Baseline(target, release), Failing(source, outcome))


@pytest.mark.parametrize(
    ("verdict", "shape", "is_known"),
    [
        (Verdict.MISCOMPILE, {"output"}, True),
        (Verdict.MISCOMPILE, {"output", "atomic"}, False),
        (Verdict.CONTRACT, {"atomic"}, True),
    ],
)
def test_a_plain_case_explains_only_what_is_as_plain_or_has_its_own_signature(
    verdict, shape, is_known
):
    defect = KnownDefect("first", verdict, "it", ["plain"], is_shipped=True)
    sample = Sample(Symptom("first", verdict, "it"), Origin(0, 0, ""), "", 1, frozenset(shape), {})
    assert defect.matches(sample) == is_known


def test_a_release_is_not_set_beside_itself(old_mesa, new_mesa):
    assert release_beside(old_mesa) == release_beside(new_mesa) == ""


@pytest.mark.parametrize(("expected", "causes"), [("miscompile", ["minimum"]), ("ok", [None] * 2)])
def test_other_symptoms_of_a_cause_are_known_while_its_case_fails(fuzz, tmp_path, expected, causes):
    symptom = "{ pass = 'first', shape = ['imax'] }"
    (tmp_path / "corpus/causes.toml").write_text(f"[minimum]\nshows_as = [{symptom}]\n")
    assert [finding["cause"] for finding in fuzz(TWO_BUGS, expected).json["findings"]] == causes


def test_a_defect_that_has_come_back_is_new(fuzz):
    result = fuzz(ONE_BUG, "ok")
    assert (result.code, result.json["known"]) == (1, [])


def test_a_release_has_its_own_defects(old_mesa, new_mesa):
    old, new = (
        {d.cause for d in shipped_defects(each) if d.pass_name == "opt_dead_write_vars"}
        for each in (old_mesa, new_mesa)
    )
    assert "opt_dead_write_vars-element-outside-the-mask" in new < old


def test_a_loop_that_does_not_wrap_is_no_known_defect_of_unrolling(new_mesa):
    known = list(shipped_defects(new_mesa))

    def is_known(name, *shape):
        own = [d for d in known if d.pass_name == name and "loop" in (d.shape or ())]
        symptom = Symptom(name, Verdict(own[0].verdict), own[0].signature)
        sample = Sample(symptom, Origin(0, 0, ""), "", 1, frozenset(shape), {})
        return any(defect.matches(sample) for defect in own)

    for name in ("opt_loop_unroll", "loop_analyze"):
        assert is_known(name, "loop", "plain", "large") and not is_known(name, "loop", "plain")


@pytest.mark.parametrize(
    ("known", "seen", "is_known"),
    [
        (("a", "contract", FALSE_PROGRESS, []), ("a", "contract", STALE_METADATA, []), True),
        (("a", "contract", FALSE_PROGRESS, []), ("b", "contract", STALE_METADATA, []), False),
        (("a", "contract", STALE_METADATA, []), ("a", "contract", FALSE_PROGRESS, []), False),
        (("a", "contract", CROSSINGS[0], ["copy"]), ("a", "contract", CROSSINGS[2], ["copy"]), True),
        (("a", "contract", CROSSINGS[0], ["copy"]), ("a", "contract", CROSSINGS[2], ["cast"]), False),
        (("a", "miscompile", "", ["+branch", "copy"]), ("a", "miscompile", "", ["copy", "loop"]), True),
        (("a", "miscompile", "", ["+branch", "copy"]), ("a", "miscompile", "", ["copy"]), False),
        (("opt_varyings", "miscompile", "", ["fmul"]), ("opt_varyings_bulk", "suspect", "", ["fmul"]), True),
        (("opt_varyings_bulk", "miscompile", "", ["fmul"]), ("opt_varyings", "suspect", "", ["fmul"]), False),
    ],
)  # fmt: skip
def test_one_cause_is_known_by_its_other_symptoms(known, seen, is_known):
    name, verdict, signature, shape = seen
    symptom = Symptom(name, Verdict(verdict), signature)
    sample = Sample(symptom, Origin(0, 0, ""), "", 1, frozenset(shape), {})
    assert KnownDefect(*known, is_shipped=True).matches(sample) == is_known
