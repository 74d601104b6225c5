"""Verdicts, and the exit codes that go with them."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Final

EXIT_DEFECT: Final = 1
EXIT_BAD_INPUT: Final = 2
EXIT_NO_RESULT: Final = 3
EXIT_INTERNAL_ERROR: Final = 70


class Verdict(StrEnum):
    """The result of a check, in one word. These words are public."""

    OK = "ok"
    PROVED = "proved"
    BOUNDED = "bounded"
    MISCOMPILE = "miscompile"
    CRASH = "crash"
    HANG = "hang"
    INVALID = "invalid"
    CONTRACT = "contract"
    SUSPECT = "suspect"
    UNKNOWN = "unknown"
    UNSUPPORTED = "unsupported"
    VACUOUS = "vacuous"
    SKIPPED = "skipped"

    @property
    def is_defect(self) -> bool:
        return self in _DEFECTS

    @property
    def exit_code(self) -> int:
        return exit_code([self])


class Basis(StrEnum):
    """What a claim about all inputs rests on, strongest first. These words are public."""

    IDENTICAL = "identical"
    BITS = "bits"
    REALS = "reals"
    SAMPLES = "samples"
    """Only for a rule that is `ok`."""


_PASSES = {Verdict.OK, Verdict.PROVED, Verdict.BOUNDED}
_DEFECTS = {Verdict.MISCOMPILE, Verdict.CRASH, Verdict.HANG, Verdict.INVALID, Verdict.CONTRACT}


def exit_code(verdicts: Iterable[Verdict]) -> int:
    """1 if any verdict is a defect, else 3 if none is a result, else 0."""
    seen = set(verdicts)
    if seen & _DEFECTS:
        return EXIT_DEFECT
    return 0 if seen & _PASSES else EXIT_NO_RESULT
