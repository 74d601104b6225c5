"""How much harm a finding does, by which reports are sorted."""

import re
from enum import StrEnum

from ..model.verdict import Verdict
from .tasks import Sample

_FLOAT_CODE = re.compile(r"= (?:f(?!ind)\w+|\w*2f\w*)\b")
_ZEROS = ({0, 0x8000_0000}, {0, 0x8000})
_LEAST_NORMAL_HALF = 0x400


class Harm(StrEnum):
    """Gravest first. These words are public."""

    WRONG_CODE = "wrong code"
    CRASH = "crash"
    CONTRACT = "contract"
    LAST_BIT = "last bit"
    """Or the sign of a zero."""
    UNCLEAR = "unclear"

    @property
    def rank(self) -> int:
        return list(Harm).index(self)


def _is_slight(sample: Sample) -> bool:
    """Memory has no types, so this goes by the two words, where the shader has float code."""
    difference = sample.detail["difference"]
    if not difference or not _FLOAT_CODE.search(sample.detail["before"]):
        return False
    if "?" in difference["source"] + difference["target"]:
        return False
    low, high = sorted(int(difference[side], 16) for side in ("source", "target"))
    return {low, high} in _ZEROS or (high - low == 1 and _LEAST_NORMAL_HALF <= low < 2**32 - 2)


def harm_of(sample: Sample) -> Harm:
    verdict = sample.symptom.verdict
    if verdict is Verdict.MISCOMPILE:
        return Harm.LAST_BIT if _is_slight(sample) else Harm.WRONG_CODE
    if verdict is Verdict.HANG and sample.detail["input"]:
        return Harm.WRONG_CODE
    if verdict is Verdict.CONTRACT:
        return Harm.CONTRACT
    return Harm.CRASH if verdict.is_defect else Harm.UNCLEAR
