"""Asks a release whether a failure of the target is its own too.

A shape can be too coarse to tell a new defect from a known one. The release that the corpus
describes settles that: what passes there is none of the corpus's defects.
"""

from contextlib import suppress

from ...ir.errors import NirfuzzError
from ..check.failing import Failing
from ..model.case import series
from ..model.step import NO_RETURN
from ..model.target import Target
from ..targets.registry import open_target, target_names
from .baseline import Baseline, Blame
from .kinds import DAMAGED_MEMORY, kind_of


def release_beside(target: Target) -> str:
    """The newest built release that is no newer than the target, unless that is the target."""
    older = (name for name in target_names() if () < series(name) <= series(target.release))
    if target.driver or not (name := max(older, key=series, default="")):
        return ""
    with suppress(NirfuzzError), open_target(name) as release:
        is_other = release.build != target.build
        target.lend_names()
        return name * is_other
    return ""


def is_regression(release: Baseline, failing: Failing) -> bool:
    """Damage to the heap goes unnoticed by chance, and a hang is slow to repeat.

    It is asked several times, as a pass that goes by addresses fails only in some processes.
    """
    symptom = failing.symptom
    is_dependable = kind_of(symptom) not in (DAMAGED_MEMORY, NO_RETURN)
    return is_dependable and release.blame(failing) is Blame.PATCH
