"""The defects of the shipped corpus that a target still has, as known defects."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source
from ..check.failing import Failing
from ..check.replay import SHIPPED_CORPUS, case_files, run_case
from ..model.case import Case, remarks
from ..model.target import Target
from ..model.verdict import Verdict
from ..reduction.shape import needs_unreachable_code, shape_of
from ..support.files import read_toml
from .known import KnownDefect, read_entry

CAUSES_FILE: Final = "causes.toml"
UNREACHABLE_CODE: Final = "unreachable-code"


def shipped_defects(target: Target, corpus: Path = SHIPPED_CORPUS) -> Iterator[KnownDefect]:
    """One for each case that still fails, and one for each other symptom of such a case's cause."""
    path = corpus / CAUSES_FILE
    causes: dict[str, dict[str, Any]] = read_toml(path) if path.exists() else {}
    cause_of = {case: name for name, cause in causes.items() for case in cause.get("cases", ())}
    present = {}
    for defect in _failing_cases(target, corpus):
        is_unreachable = needs_unreachable_code(frozenset(defect.shape or ()))
        name = UNREACHABLE_CODE if is_unreachable else cause_of.get(defect.cause, defect.cause)
        present[name] = defect.note
        yield replace(defect, cause=name)
    for name, cause in causes.items():
        # No case fails on every build where the defect depends on what the heap holds.
        if target.release in cause.get("releases", ()):
            present[name] = f"{name}: {cause['note']}"
        for fields in cause.get("shows_as", ()) if name in present else ():
            symptom = read_entry(dict(fields), f"{path}: {name}")
            yield replace(symptom, note=present[name], is_shipped=True, cause=name)


def _failing_cases(target: Target, corpus: Path) -> Iterator[KnownDefect]:
    """A case that fails where the corpus expects it to pass is a regression, and no excuse."""
    for path in case_files([corpus]):
        case = Case.parse(source := Source.read(path))
        expected = case.expected_on(target.name, target.release)
        if not expected.is_defect and expected is not Verdict.SUSPECT:
            continue
        with suppress(NirfuzzError):
            failing = Failing(case.shader, run_case(case, target))
            name, verdict, signature = failing.symptom
            if verdict is expected:
                note = f"{path.stem}: {' '.join(remarks(source).split())}"
                shape = sorted(shape_of(failing, is_reduced=True))
                yield KnownDefect(
                    name, verdict, signature, shape, note, is_shipped=True, cause=path.stem
                )
