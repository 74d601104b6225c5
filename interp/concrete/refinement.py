"""Decides whether a target's run refines its source's, and says where it does not."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from ..alu.ieee import infinity_bits
from ..interface import GLOBAL_KEY
from ..marks import loose_extent, loose_pattern
from ..policy import INDETERMINATE, INEXACT, LOOSE
from .lane_masks import OUT_OF_FUEL
from .numpy_floats import Lanes
from .run import Run


class Severity(IntEnum):
    """How badly a target's run departs from its source's. A higher one is worse."""

    NONE = 0
    SUSPECT = auto()
    """The source's value depends on inexact floats."""
    ENDLESS = auto()
    WRONG = auto()


@dataclass(frozen=True)
class Difference:
    """The first word that differs. Each value is hex, with `??` for an undefined byte."""

    location: str
    source: str
    target: str


def _is_nan(data: Lanes) -> bool:
    bits = 8 * len(data)
    return int.from_bytes(data.tobytes(), "little") % (1 << bits - 1) > infinity_bits(bits)


def _loose_float_matches(source: Run, target: Run, lane: int, position: int) -> bool:
    size, place = loose_extent(int(source.marks[lane, position]))
    span = slice(max(0, position - place), position - place + size)
    marks = source.marks[lane, span] & (0xFF ^ INEXACT)
    if marks.tobytes() != loose_pattern(size):
        # Partly overwritten, so which of its bytes are open is no longer known.
        return True
    ours, theirs = source.memory[lane, span], target.memory[lane, span]
    if _is_nan(ours):
        return _is_nan(theirs)
    return not theirs[:-1].any() and not theirs[-1] & 0x7F


def wrong_bytes(source: Run, target: Run) -> Lanes:
    """The bytes that the source defines, and that the target leaves otherwise."""
    wrong: Lanes = source.memory != target.memory
    if np.count_nonzero(wrong):
        wrong &= (source.marks & INDETERMINATE == 0) & source.finished[:, None]
        for lane, position in np.argwhere(wrong & (source.marks & LOOSE != 0)).tolist():
            wrong[lane, position] = not _loose_float_matches(source, target, lane, position)
    return wrong


def severities(source: Run, target: Run) -> Lanes:
    """How badly the target fails on each input."""
    result = np.zeros(source.inputs.count, np.int64)
    wrong = wrong_bytes(source, target)
    if not target.stops and not np.count_nonzero(wrong):
        return result
    result[wrong.any(axis=1)] = Severity.SUSPECT
    result[(wrong & (source.marks & INEXACT == 0)).any(axis=1)] = Severity.WRONG
    for stopped, reason in target.stops:
        result[stopped] = Severity.ENDLESS if reason == OUT_OF_FUEL else Severity.WRONG
    return np.where(source.inexact_path, np.minimum(result, Severity.SUSPECT), result)


def first_difference(source: Run, target: Run, lane: int) -> Difference | None:
    wrong = wrong_bytes(source, target)[lane]
    certain = wrong & (source.marks[lane] & INEXACT == 0)
    if not wrong.any():
        return None
    position = int(np.argmax(certain if certain.any() else wrong)) // 4 * 4
    return Difference(
        locate(source, lane, position),
        word_at(source, lane, position),
        word_at(target, lane, position),
    )


def word_at(run: Run, lane: int, position: int) -> str:
    digits = [
        "??"
        if run.marks.size and run.marks[lane, at] & INDETERMINATE
        else f"{run.memory[lane, at]:02x}"
        for at in range(position, position + 4)
    ]
    return "0x" + "".join(reversed(digits))


def locate(run: Run, lane: int, position: int) -> str:
    """A position in a lane's memory, as each buffer that covers it knows it."""
    names = []
    resources, size = run.inputs.interface.resources, run.inputs.interface.page_bytes
    for resource, start in zip(resources, run.inputs.starts[:, lane].tolist(), strict=True):
        offset = position - start
        if not 0 <= offset < resource.size:
            continue
        if resource.key != GLOBAL_KEY:
            names.append(f"{resource.name}+{offset}")
        elif (page := int(run.pages[offset // size, lane])) >= 0:
            names.append(f"global address 0x{page * size + offset % size:x}")
    return " = ".join(names)
