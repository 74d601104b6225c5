"""Decides whether a target's run refines its source's, and says where it does not."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from ...ir.nodes import Shader
from ..interface import GLOBAL_KEY
from ..marks import SHAPE
from ..policy import INDETERMINATE, INEXACT, LOOSE
from .lane_masks import OUT_OF_FUEL, UNFINISHED
from .loose_floats import are_within, loose_spans
from .numpy_floats import Lanes
from .run import Run, run_for_bounds


class Severity(IntEnum):
    """How badly a target's run departs from its source's. A higher one is worse."""

    NONE = 0
    SUSPECT = auto()
    """The source's value depends on inexact floats, or on the order of atomics."""
    ENDLESS = auto()
    WRONG = auto()


_STOPS = {OUT_OF_FUEL: Severity.ENDLESS, UNFINISHED: Severity.NONE}


@dataclass(frozen=True)
class Difference:
    """The first word that differs. Each value is hex, with `??` for an undefined byte."""

    location: str
    source: str
    target: str


class Stored(NamedTuple):
    """How many bytes a source's finished runs store, and of how many any value will do."""

    bytes: int = 0
    left_open: int = 0


def stored_by(*runs: Run) -> Stored:
    marks = [run.marks[run.written() & run.finished[:, None]] for run in runs]
    left_open = sum(int(np.count_nonzero(part & INDETERMINATE)) for part in marks)
    return Stored(sum(map(len, marks)), left_open)


def wrong_bytes(source: Run, target: Run) -> Lanes:
    """The bytes that the target leaves otherwise than the source's marks allow."""
    wrong: Lanes = source.memory != target.memory
    if np.count_nonzero(wrong):
        wrong &= (source.marks & INDETERMINATE == 0) & source.finished[:, None]
        by_bit = np.divmod(np.flatnonzero(wrong & (source.marks & SHAPE == LOOSE)), wrong.shape[1])
        changed = source.memory[by_bit] ^ target.memory[by_bit]
        wrong[by_bit] = changed & ~source.details[by_bit] != 0
        for index, spans in loose_spans(source, wrong):
            is_near = are_within(spans.values(source), spans.values(target), spans.radii(source))
            wrong[index] = spans.are_whole(source) & ~is_near
    return wrong


def severities(source: Run, target: Run) -> Lanes:
    """How badly the target fails on each input. `weigh` can settle most that are `SUSPECT`."""
    result = np.zeros(source.inputs.count, np.int64)
    wrong = wrong_bytes(source, target)
    if not target.stops and not np.count_nonzero(wrong):
        return result
    result[wrong.any(axis=1)] = Severity.SUSPECT
    result[(wrong & (source.marks & INEXACT == 0)).any(axis=1)] = Severity.WRONG
    _add_stops(result, target)
    return np.where(source.inexact_path, np.minimum(result, Severity.SUSPECT), result)


def _add_stops(levels: Lanes, target: Run) -> None:
    for stopped, reason in target.stops:
        levels[stopped] = _STOPS.get(reason, Severity.WRONG)


class Weighing(NamedTuple):
    """A target's failures, with its own rounding errors allowed for."""

    levels: Lanes
    """As `severities`. `SUSPECT` is left where the target's errors have no bound."""
    wrong: Lanes | None
    """The bytes that nothing excuses or else are in doubt, if the errors were looked at."""


def weigh(source: Run, after: Shader, target: Run) -> Weighing:
    """`target` is the run of `after`. A float is wrong only if its ball misses the source's.

    A right target may err more than its source, as when it multiplies a difference out.
    """
    levels, wrong = severities(source, target), wrong_bytes(source, target)
    chosen = (levels == Severity.SUSPECT) & ~source.order_matters
    doubtful = wrong & (source.marks & INEXACT != 0)
    if not chosen.any():
        return Weighing(levels, _prefer(wrong & ~doubtful, wrong))
    bounded = run_for_bounds(after, source, chosen)
    has_bounds = bounded.finished[:, None]
    is_open = bounded.marks & (INDETERMINATE | INEXACT) == INDETERMINATE | INEXACT
    for index, spans in loose_spans(bounded, doubtful & has_bounds):
        reach = spans.radii(source) + spans.radii(bounded)
        is_open[index] = ~spans.are_whole(bounded)
        wrong[index] = ~are_within(spans.values(source), spans.values(target), reach)
    certain = wrong & np.where(chosen[:, None], has_bounds & ~is_open, ~doubtful)
    settled = np.where(certain.any(axis=1), Severity.WRONG, wrong.any(axis=1) * Severity.SUSPECT)
    _add_stops(settled, target)
    # The target may have gone another way at a branch that its own errors leave open.
    settled[~bounded.finished & bounded.inexact_path] = Severity.SUSPECT
    return Weighing(np.where(chosen, settled, levels), _prefer(certain, wrong))


def _prefer(certain: Lanes, wrong: Lanes) -> Lanes:
    return np.where(certain.any(axis=1, keepdims=True), certain, wrong)


def first_difference(
    source: Run, target: Run, lane: int, wrong: Lanes | None = None
) -> Difference | None:
    """`wrong` is that of a `Weighing`, if there has been one."""
    if wrong is None:
        wrong = wrong_bytes(source, target)
        wrong = _prefer(wrong & (source.marks & INEXACT == 0), wrong)
    if not wrong[lane].any():
        return None
    position = int(np.argmax(wrong[lane])) // 4 * 4
    return Difference(
        locate(source, lane, position),
        word_at(source, lane, position),
        word_at(target, lane, position),
    )


def float_difference(source: Run, target: Run, lane: int, wrong: Lanes) -> str:
    """The first wrong byte's float in words, if it has a radius."""
    first = np.zeros_like(wrong)
    first[lane, np.argmax(wrong[lane])] = wrong[lane].any()
    for _, spans in loose_spans(source, first):
        if radius := spans.radii(source)[0]:
            ours, theirs = spans.values(source)[0], spans.values(target)[0]
            return f"{theirs:.9g} is stored for {ours:.9g} ± {radius:.2g}"
    return ""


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
