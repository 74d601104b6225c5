"""Tells when failures with different symptoms are of one kind, and so may have one cause."""

import re
from typing import Final

from ...interp.concrete.ordering import CROSSINGS
from ..check.failing import Symptom
from ..model.step import FALSE_PROGRESS, STALE_METADATA
from ..model.verdict import Verdict
from ..passes.composites import RUNS

DAMAGED_MEMORY: Final = "damaged memory"
_BROKEN_LIST = re.compile(r"corrupted heap|list_validate: ")
_KINDS = {
    "an access loses a flag": re.compile(r"a (coherent|volatile) \w+ is no longer \1"),
    "a volatile access changes": re.compile(r"a volatile \w+ is .*"),
    "an access crosses a barrier": re.compile("|".join(CROSSINGS)),
    "stale liveness": re.compile(rf"{STALE_METADATA}: .*live_(in|out).*"),
}
_OWN_ASSERTION = re.compile(r"(?!_?(nir|glsl|exec|list|validate)_)\w+: .*")
"""One in a function that few passes share."""


def kind_of(symptom: Symptom) -> str:
    """Its signature, or a wider one where that varies with the shader and not with the cause."""
    _, verdict, signature = symptom
    # The pass had returned, so a signal shows only where its damage was noticed.
    is_later_death = verdict is not Verdict.CRASH and "killed by " in signature
    if is_later_death or _BROKEN_LIST.search(signature):
        return DAMAGED_MEMORY
    return next((kind for kind, form in _KINDS.items() if form.fullmatch(signature)), signature)


def may_run(name: str, inner: str) -> bool:
    return name == inner or inner in RUNS.get(name, ())


def is_of_kind(symptom: Symptom, other: Symptom) -> bool:
    """Whether `symptom` may be how the defect behind `other` shows."""
    kind = kind_of(symptom)
    # A pass that reports no progress keeps all metadata, whatever it has changed.
    if other.signature == FALSE_PROGRESS and symptom.signature.startswith(STALE_METADATA):
        return may_run(symptom.pass_name, other.pass_name)
    if kind != kind_of(other) or (symptom.verdict != other.verdict and kind != DAMAGED_MEMORY):
        return False
    is_one_place = symptom.verdict is Verdict.CRASH and _OWN_ASSERTION.fullmatch(kind)
    return bool(is_one_place) or may_run(symptom.pass_name, other.pass_name)
