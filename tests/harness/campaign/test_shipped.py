"""`fuzz --shipped-known`."""

from functools import partial

import pytest

from faulty_modules import ONE_BUG, QUICK, TWO_BUGS, module
from nirfuzz.harness.campaign.shipped import shipped_defects
from nirfuzz.harness.campaign.tasks import Origin, Sample
from nirfuzz.harness.check.failing import Symptom
from nirfuzz.harness.cli import fuzzing
from nirfuzz.harness.model.verdict import Verdict
from support import nirfuzz, shader_text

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
        own = [d for d in known if d.shape and d.pass_name == name]
        symptom = Symptom(name, Verdict(own[0].verdict), own[0].signature)
        sample = Sample(symptom, Origin(0, 0, ""), "", 1, frozenset(shape), {})
        return any(defect.matches(sample) for defect in own)

    for name in ("opt_loop_unroll", "loop_analyze"):
        assert is_known(name, "loop", "plain", "large") and not is_known(name, "loop", "plain")
