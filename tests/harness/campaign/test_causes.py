"""One cause makes one finding, and two causes stay two."""

import pytest

from nirfuzz.harness.campaign.buckets import buckets_of
from nirfuzz.harness.campaign.known import KnownDefect
from nirfuzz.harness.campaign.ledger import Ledger
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.campaign.tasks import Origin, Sample
from nirfuzz.harness.check.failing import Failing, Symptom
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.suspects import Suspects
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.reduction.shape import needs_unreachable_code, shape_of
from support import shader


def sample(text):
    name, verdict, signature, words = text.split("|")
    symptom = Symptom(name, Verdict(verdict), signature)
    return Sample(symptom, Origin(1, 0, "0"), text, 5, frozenset(words.split()), {})


def grouped(folder, texts, **how):
    with writing(folder) as store:
        ledger = Ledger(store)
        for each in map(sample, texts):
            ledger.count(each.symptom, 10)
            ledger.keep(each, 1, 0, "")
        buckets = buckets_of(store, **how)
    assert sum(bucket.count for bucket in buckets) == 10 * len(texts)
    return [bucket.example.sample.text for bucket in buckets]


ONE_CAUSE = [
    ("a|contract|a coherent load is no longer coherent|", "a|contract|a volatile store is no longer volatile|"),
    ("a|crash|corrupted heap|", "a|invalid|killed by SIGSEGV in validate_def|"),
    ("a|crash|one: x|+unreachable", "b|invalid|another|+unreachable +functions"),
    ("a|crash|const_value: x|", "b|crash|const_value: x|"),
    ("opt_algebraic|miscompile||fabs", "opt_reassociate_loop|miscompile||fabs fadd"),
    ("a|miscompile||copy +wide", "a|miscompile||copy +branch"),
]  # fmt: skip
TWO_CAUSES = [
    ("a|contract|a volatile load is no longer volatile|", "a|contract|a volatile load is removed|"),
    ("a|contract|a coherent load is no longer coherent|", "b|contract|a coherent load is no longer coherent|"),
    ("a|crash|corrupted heap|", "a|crash|killed by SIGSEGV in visit|"),
    ("a|crash|one: x|+unreachable", "b|crash|other: y|+unreachable +unreduced"),
    ("a|crash|nir_instr_insert: x|", "b|crash|nir_instr_insert: x|"),
    ("a|invalid|entry|", "b|invalid|entry|"),
    ("opt_algebraic|miscompile||fabs", "opt_reassociate_loop|miscompile||fadd"),
    ("opt_algebraic|miscompile||fabs", "opt_cse|miscompile||fabs"),
]  # fmt: skip


@pytest.mark.parametrize("texts", ONE_CAUSE)
def test_symptoms_of_one_kind_are_one_finding(tmp_path, texts):
    assert len(grouped(tmp_path, texts)) == 1


@pytest.mark.parametrize("texts", TWO_CAUSES)
def test_other_symptoms_stay_apart(tmp_path, texts):
    assert len(grouped(tmp_path, texts)) == 2


def test_cases_that_alone_run_the_same_lines_are_one_finding(tmp_path):
    texts = ["a|crash|one: x|", "a|miscompile||copy", "a|miscompile||cast", "a|invalid|entry|"]
    places = [["a.c:1", "a.c:2"], ["a.c:1", "a.c:2", "a.c:3"], ["a.c:3", "a.c:8", "a.c:9"], []]
    suspects = {sample(t).key: Suspects(own_places=p) for t, p in zip(texts, places, strict=True)}
    assert sorted(grouped(tmp_path, texts, suspects=suspects)) == sorted(texts[1:])


def test_a_known_cause_gathers_its_symptoms_and_no_others(tmp_path):
    texts = ["a|crash|one: x|", "a|miscompile||copy +wide", "a|miscompile||copy +branch"]
    leads = grouped(tmp_path, texts, cause_of=lambda each: "old" * (each.text in texts[:2]))
    assert sorted(leads) == sorted(texts[1:])


def test_a_shipped_defect_excuses_only_what_has_its_details():
    known = KnownDefect("a", "miscompile", "", ["copy", "+aliased"], is_shipped=True)
    assert known.matches(sample("a|miscompile||copy +aliased +wide"))
    assert not known.matches(sample("a|miscompile||copy +wide"))


def test_an_entry_of_a_known_file_need_not_list_details():
    assert KnownDefect("a", "miscompile", "", ["plain"]).matches(
        sample("a|miscompile||plain +wide")
    )


@pytest.mark.parametrize(
    ("body", "is_needed"),
    [
        ("loop {\nbreak\n}\nout 0 #1", False),
        ("32 %1 = in 0\n1 %2 = ine %1, #0\nloop {\nif %2 {\nbreak\n} else {\nbreak\n}\n}", False),
        ("32 %1 = in 0\n1 %2 = ine %1, #0\nloop {\nbreak\nif %2 {\n}\n}", True),
        ("loop {\n}\nout 0 #1", True),
    ],
)
def test_unreachable_code_is_part_of_a_crashs_shape(body, is_needed):
    failing = Failing(shader(body), Outcome(Verdict.CRASH))
    assert needs_unreachable_code(shape_of(failing, is_reduced=True)) is is_needed
    assert not needs_unreachable_code(shape_of(failing, is_reduced=False))
