"""Tests facts about the value of one component: bounds, known bits and classes of floats."""

from functools import partial

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.pointers import Pointer
from ....interp.policy import BY_BIT, FLAG_BITS, INDETERMINATE, LOOSE
from ....ir.flags import FloatControl
from ....ir.nodes import Instr
from ...model.facts import FLOAT_CLASSES, Fact, Kind
from .watching import Sight, Trial, Watched

_FLOATS: dict[int, type[np.floating]] = {16: np.float16, 32: np.float32, 64: np.float64}
_NOT_WHOLE = 1 << FLOAT_CLASSES.index("not whole")


def claim_of(fact: Fact) -> str:
    assert isinstance(fact.subject, Instr)
    what = f"component {fact.component} of {{subject}}" if fact.subject.width > 1 else "{subject}"
    if fact.kind is Kind.AT_MOST:
        return f"{what} is at most {fact.first:#x}"
    if fact.kind is Kind.KNOWN_BITS:
        return f"{what} leaves {fact.second} when divided by {fact.first + 1}"
    classes = [name for bit, name in enumerate(FLOAT_CLASSES[:-1]) if fact.first >> bit & 1]
    return f"{what} is {'whole, and ' * (not fact.first & _NOT_WHOLE)}one of: {', '.join(classes)}"


def watch(fact: Fact, watched: Watched) -> None:
    assert isinstance(fact.subject, Instr)
    test = _test_float if fact.kind is Kind.FLOAT_CLASS else _test_integer
    watched.after(fact.subject, partial(test, fact), fact.subject)


def _test_integer(fact: Fact, sight: Sight) -> Trial | None:
    (value,) = sight.values
    if isinstance(part := sight.state.values[value][fact.component], Pointer):
        return None
    bits, tested = part.astype(np.uint64), sight.defined(value, fact.component)
    is_false = bits > fact.first if fact.kind is Kind.AT_MOST else bits & fact.first != fact.second
    return Trial(tested, tested & is_false, lambda lane: f"it is {int(bits[lane]):#x}")


def _test_float(fact: Fact, sight: Sight) -> Trial | None:
    """A claim stands if it holds of any value that the float flags allow."""
    (value,), state = sight.values, sight.state
    if isinstance(part := state.values[value][fact.component], Pointer):
        return None
    mark = state.marks_of(value)[fact.component]
    mark = state.unmarked if mark is None else mark.astype(np.uint64)
    tested = sight.mask & (mark & (INDETERMINATE | BY_BIT) == 0)
    number, is_loose = part.view(_FLOATS[value.bits]).astype(np.float64), mark & LOOSE != 0
    radius = np.where(is_loose, (mark >> FLAG_BITS << FLAG_BITS).view(np.float64), 0)
    if not state.shader.float_controls & FloatControl.KEEP_DENORMALS << value.bits // 32:
        # Whatever reads a denormal may take it for a zero.
        is_tiny = (number != 0) & (abs(number) < np.finfo(_FLOATS[value.bits]).tiny)
        radius, is_loose = np.where(is_tiny, radius + abs(number), radius), is_loose | is_tiny
    low, high = number - radius, number + radius
    is_allowed = np.zeros(state.lanes, bool)
    for bit, is_possible in enumerate(_classes(low, high, is_loose)):
        is_allowed |= is_possible if fact.first >> bit & 1 else False
    if not fact.first & _NOT_WHOLE:
        is_allowed &= ~(np.ceil(low) > high)
    return Trial(tested, tested & ~is_allowed, lambda lane: f"it is {float(number[lane])!r}")


def _classes(low: Lanes, high: Lanes, is_loose: Lanes) -> tuple[Lanes, ...]:
    """Whether the interval meets each of `FLOAT_CLASSES`."""

    def holds(point: float) -> Lanes:
        return (low <= point) & (point <= high)

    def meets(start: float, end: float) -> Lanes:
        return (low < end) & (start < high)

    is_negative = np.signbit(low)
    zeros = holds(0) & (is_loose | is_negative), holds(0) & (is_loose | ~is_negative)
    below = holds(-np.inf), meets(-np.inf, -1), holds(-1), meets(-1, 0)
    above = meets(0, 1), holds(1), meets(1, np.inf), holds(np.inf)
    return *below, *zeros, *above, np.isnan(low)
