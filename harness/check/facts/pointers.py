"""Tests facts about derefs: their alignment, and how two of them overlap."""

from functools import lru_cache, partial

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.pointers import GLOBAL_SPACE, Pointer
from ....ir.nodes import Deref
from ....ir.types import Type, leaves, nested_types
from ...model.facts import Fact, Kind
from .watching import Sight, Trial, Watched

_MOST_BYTES = 4096
"""Of a pointee that is compared."""


def claim_of(fact: Fact) -> str:
    if fact.kind is Kind.ALIGNED:
        return f"{{subject}} leaves {fact.second} when divided by {fact.first}"
    return f"{{subject}} {'is apart from' if fact.kind is Kind.DISJOINT else 'contains'} {{other}}"


def watch(fact: Fact, watched: Watched) -> None:
    subject, other = fact.subject, fact.other
    assert isinstance(subject, Deref)
    if not isinstance(other, Deref):
        watched.after(subject, partial(_test_alignment, fact), subject)
    elif max(subject.type.size, other.type.size) <= _MOST_BYTES:
        later = max(subject, other, key=watched.parts.index)
        watched.after(later, partial(_test_overlap, fact), subject, other)


def _test_alignment(fact: Fact, sight: Sight) -> Trial | None:
    """A variable lies at its `driver_location`. A pointer's offset is from the variable."""
    (value,), subject = sight.values, fact.subject
    assert isinstance(subject, Deref)
    pointer, root = sight.state.values[value][0], subject.root()
    if not root.var and pointer.region is not GLOBAL_SPACE:
        return None
    offset = pointer.offset + (root.var.driver_location if root.var else 0)
    rest, tested = np.broadcast_to(offset % fact.first, sight.mask.shape), sight.defined(value)
    return Trial(tested, tested & (rest != fact.second), lambda lane: f"it leaves {rest[lane]}")


@lru_cache(maxsize=256)
def _bytes_of(type_: Type) -> frozenset[int]:
    return frozenset(
        start + component * leaf.step + byte
        for start, leaf in leaves(type_)
        for component in range(leaf.width)
        for byte in range(leaf.scalar_size)
    )


def _position(pointer: Pointer) -> int | Lanes:
    return pointer.offset + (0 if pointer.region is GLOBAL_SPACE else pointer.region.start)


def _test_overlap(fact: Fact, sight: Sight) -> Trial | None:
    one, other = (sight.state.values[value][0] for value in sight.values)
    if (one.region is GLOBAL_SPACE) != (other.region is GLOBAL_SPACE):
        return None
    assert isinstance(fact.subject, Deref) and isinstance(fact.other, Deref)
    ours, theirs = _bytes_of(fact.subject.type), _bytes_of(fact.other.type)
    tested = sight.defined(sight.values[0]) & sight.defined(sight.values[1])
    for pointer, held in ((one, ours), (other, theirs)):
        # A pointer past its allocation's end would lie in the next one.
        if pointer.region is not GLOBAL_SPACE:
            end = pointer.offset + max(held, default=0)
            tested = tested & (pointer.offset >= 0) & (end < pointer.region.size)
    distances = np.broadcast_to(_position(other) - _position(one), tested.shape)
    wrong = []
    for distance in np.unique(distances[tested]).tolist():
        moved = {byte + distance for byte in theirs}
        if moved & ours if fact.kind is Kind.DISJOINT else not _holds(fact, ours, moved):
            wrong.append(distance)
    refuted = tested & np.isin(distances, wrong) if wrong else ~sight.state.everyone
    return Trial(tested, refuted, lambda lane: f"the second starts {distances[lane]} bytes on")


def _holds(fact: Fact, ours: frozenset[int], theirs: set[int]) -> bool:
    """An array of no stated length has all that follows its start."""
    assert isinstance(fact.subject, Deref)
    is_open = any(getattr(part, "length", 1) == 0 for part in nested_types(fact.subject.type))
    return min(theirs, default=0) >= 0 if is_open else theirs <= ours
