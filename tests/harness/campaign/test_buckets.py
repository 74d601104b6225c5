"""Telling defects apart, and the known-defects file."""

from dataclasses import replace
from itertools import permutations

import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, TWO_BUGS, module
from nirfuzz.generators.choices import SeededChoices
from nirfuzz.harness.campaign.buckets import buckets_of
from nirfuzz.harness.campaign.known import read_known
from nirfuzz.harness.campaign.ledger import Ledger
from nirfuzz.harness.campaign.runner import Runner
from nirfuzz.harness.campaign.settings import Job, Settings
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.campaign.tasks import Origin, Sample
from nirfuzz.harness.campaign.trials import Trial
from nirfuzz.harness.check.failing import Symptom
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.targets.registry import open_target
from support import GOTOS, assert_refused, nirfuzz, shader

SYMPTOM = Symptom("opt_if", Verdict.MISCOMPILE, "wrong result")


def sample(words, size=5):
    return Sample(SYMPTOM, Origin(1, 0, "0"), words, size, frozenset(words.split()), {})


def test_buckets_do_not_depend_on_the_order_of_arrival(tmp_path):
    for number, order in enumerate(permutations(["copy", "copy cast", "memcpy", "memcpy copy"])):
        with writing(tmp_path / str(number)) as store:
            ledger = Ledger(store)
            ledger.count(SYMPTOM, 101)
            for words in order:
                ledger.keep(sample(words), 1, 0, "")
            buckets = buckets_of(store)
            assert {bucket.example.sample.text for bucket in buckets} == {"copy", "memcpy"}
            assert sum(bucket.count for bucket in buckets) == 101
            assert sum(bucket.reductions for bucket in buckets) == 4
            assert all(store.case_path(name).exists() for name in ledger.added)


def test_a_hit_that_no_bucket_explains_is_reduced_first(tmp_path):
    with writing(tmp_path) as store:
        ledger = Ledger(store)
        ledger.count(SYMPTOM, 1)
        ledger.keep(sample("copy"), 1, 0, "")
        for words in ["copy loop"] * 20 + ["memcpy loop"] + ["copy cast"] * 20:
            ledger.add_hit(sample(words), 0)
        assert [b.example.sample.text for b in buckets_of(store)] == ["copy", "memcpy loop"]
        task = ledger.next_reduction(True, [])
        assert task.text == "memcpy loop"
        ledger.finish(task, sample("memcpy"), 1, 0)
        assert [b.example.sample.text for b in buckets_of(store)] == ["copy", "memcpy"]
        assert ledger.next_reduction(True, []) is None
        assert ledger.next_reduction(False, []).text == "copy cast"


def test_a_hit_stays_until_a_shape_explains_it(tmp_path):
    with writing(tmp_path) as store:
        ledger = Ledger(store)
        ledger.count(SYMPTOM, 2)
        ledger.add_hit(sample("copy loop"), 0)
        ledger.keep(sample("memcpy"), 1, 0, "")
        assert {b.example.sample.text for b in buckets_of(store)} == {"copy loop", "memcpy"}


HIDDEN_FAULT = """
from nirfuzz.ir import Builder, Intrinsic, Undef, blocks, replace_uses

def guilty(shader):
    for block in blocks(shader.entrypoint.body):
        for at, store in reversed(list(enumerate(block.instrs))):
            if isinstance(store, Intrinsic) and store.op.name == "store_ssbo":
                b, value = Builder.detached(), store.srcs[0]
                store.srcs[0] = b.alu("ixor", value, b.undef(value.bits, value.width))
                block.instrs[at:at] = b.block.instrs

def innocent(shader):
    for block in blocks(shader.entrypoint.body):
        for at, undef in enumerate(block.instrs):
            if isinstance(undef, Undef):
                block.instrs[at] = Builder.detached().const(undef.bits, *[1] * undef.width)
                replace_uses(shader.entrypoint, {undef: block.instrs[at]})
"""


def test_a_fault_that_shows_a_step_late_is_not_put_down_to_that_step(tmp_path):
    """On the one input, an undef is 0 and does no harm, until the later pass picks 1."""
    (target := tmp_path / "hidden.py").write_text(HIDDEN_FAULT)
    options = ["--pass", "guilty,innocent", "--inputs", 1, "--cases", 6, "--out", tmp_path / "out"]
    findings = nirfuzz("fuzz", "--target", target, *QUICK, *options, "--json").json["findings"]
    assert {finding["pass"] for finding in findings} == {"guilty"}


def test_nor_is_the_fault_of_a_lowering_that_had_to_run_first(tmp_path):
    passes = HIDDEN_FAULT.replace("guilty", "lower_goto_ifs").replace("innocent", "opt_if")
    (path := tmp_path / "hidden.py").write_text(passes)
    runner = Runner(Job(Settings(str(path), "opt_if", inputs=1)), open_target(str(path)), None)
    trial = Trial(shader(GOTOS), runner.trials.focus_of(0), "default", SeededChoices(1))
    runner.run_case(0, lambda: trial)
    assert not runner.result.hits
    assert list(runner.result.tally.undecided) == [
        "skipped: lower_goto_ifs, which had to run first, gave miscompile"
    ]


@pytest.mark.slow
def test_known_defects_excuse_only_themselves(tmp_path):
    def fuzz(name, code, *options):
        target = module(tmp_path / "mine.py", tidy=code)
        fixed = ["--cases", 150, "--out", tmp_path / name, "--json"]
        return nirfuzz("fuzz", "--target", target, *QUICK, *fixed, *options)

    def found(result):
        return {(*f["shape"], f["known"]) for f in result.json["findings"]}

    assert found(fuzz("monday", ONE_BUG)) == {("umin", False)}
    (known := tmp_path / "known.toml").write_text("# Ours.\nformat = 1\n")
    for added in (1, 0):
        result = nirfuzz("known", tmp_path / "monday", "--to", known, "--note", 'a """ b')
        assert f"added {added}" in result.out
    assert known.read_text().startswith("# Ours.")

    tuesday = fuzz("tuesday", ONE_BUG, "--known", known, "--seed", 2)
    assert (tuesday.code, found(tuesday)) == (0, {("umin", True)})
    assert [(k["state"], k["note"]) for k in tuesday.json["known"]] == [("seen", 'a """ b')]
    assert nirfuzz("report", tmp_path / "tuesday").code == 0

    wednesday = fuzz("wednesday", TWO_BUGS, "--known", known)
    assert (wednesday.code, found(wednesday)) == (1, {("umin", True), ("imax", False)})

    unreduced = fuzz("hasty", TWO_BUGS, "--known", known, "--reduce-share", 0, "--cases", 40)
    assert unreduced.code in (1, 3) and "not reduced" in unreduced.json["doubts"][0]
    assert "left out" in nirfuzz("known", tmp_path / "hasty", "--to", tmp_path / "new.toml").err

    thursday = fuzz("thursday", HARMLESS, "--known", known)
    assert (thursday.code, [k["state"] for k in thursday.json["known"]]) == (0, ["gone"])
    assert "a known defect is gone" in nirfuzz("report", tmp_path / "thursday").out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "starts with 'format = 1'"),
        ("format = 2", "has format 2"),
        ("format = 1\n[defect]\npass = 'a'", "only be [[defect]] tables"),
        ("format = 1\n[[defect]]\nverdict = 'crash'", "defect 1 names no pass"),
        ("format = 1\n[[defect]]\npass = 'a'\nverdict = 'crsh'", "did you mean 'crash'"),
        ("format = 1\n[[defect]]\npass = 'a'\nsignatur = ''", "did you mean 'signature'"),
        ("format = 1\n[[defect]]\npass = 'a'\nshape = 'copy'", "a list of strings"),
        ("format = 1\n[[defect]]\npass = 'a'\ncase = 'impl {'", "defect 1, case:1"),
    ],
)
def test_a_bad_known_defects_file_is_refused_first(tmp_path, text, cause):
    (known := tmp_path / "known.toml").write_text(text)
    assert_refused(
        nirfuzz("fuzz", "--known", known, "--out", tmp_path / "out"), "known.toml", cause
    )
    assert not (tmp_path / "out").exists()


def test_an_entry_matches_by_alias_and_by_a_shape_one_word_longer(tmp_path):
    (known := tmp_path / "known.toml").write_text(
        "format = 1\n[[defect]]\npass = 'nir_copy_prop'\nshape = ['a', 'b', 'c']"
    )
    (defect,) = read_known(known)
    symptom = SYMPTOM._replace(pass_name="opt_copy_prop")
    shapes = ["a b c", "a b c d", "a b", "a", "a b d"]
    matches = [defect.matches(replace(sample(words), symptom=symptom)) for words in shapes]
    assert matches == [True, True, True, False, False]
