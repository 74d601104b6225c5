"""The defects of the shipped corpus that a target still has, as known defects."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source
from ..check.failing import Failing
from ..check.replay import SHIPPED_CORPUS, case_files, run_case
from ..model.case import Case, remarks
from ..model.target import Target
from ..model.verdict import Verdict
from ..reduction.shape import shape_of
from .known import KnownDefect


def shipped_defects(
    target: Target, passes: Collection[str] | None = None, corpus: Path = SHIPPED_CORPUS
) -> Iterator[KnownDefect]:
    """Of these passes, or of all.

    A case that fails where the corpus expects it to pass shows a regression, and excuses nothing.
    """
    for path in case_files([corpus]):
        case = Case.parse(source := Source.read(path))
        expected = case.expected_on(target.name, target.release)
        is_wanted = passes is None or any(name in case.passes for name in passes)
        if expected is Verdict.OK or not is_wanted:
            continue
        with suppress(NirfuzzError):
            failing = Failing(case.shader, run_case(case, target))
            name, verdict, signature = failing.symptom
            if verdict is expected and (verdict.is_defect or verdict is Verdict.SUSPECT):
                note = f"{path.stem}: {' '.join(remarks(source).split())}"
                shape = sorted(shape_of(failing, is_reduced=True))
                yield KnownDefect(name, verdict, signature, shape, note, is_shipped=True)
