"""Plans a copy between derefs: leaf by leaf, each side in its own layout, over all wildcards."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ...ir.nodes import Deref, as_deref
from ...ir.types import Indexable, Type, Vector, leaves
from .core import Booleans, Copy, Ends, Offsets


class _Layout(NamedTuple):
    data: Offsets
    """The bytes that hold numbers."""
    padding: Offsets
    booleans: list[tuple[int, Vector]]


@lru_cache(maxsize=64)
def _layout(type_: Type) -> _Layout:
    parts = list(leaves(type_))
    scalars = [(at + n * leaf.step, leaf) for at, leaf in parts for n in range(leaf.width)]
    data = [at + n for at, leaf in scalars if leaf.bits > 1 for n in range(leaf.scalar_size)]
    used = {at + n for at, leaf in scalars for n in range(leaf.scalar_size)}
    # The gaps in a column of a row-major matrix are the other columns.
    padded_size = 0 if isinstance(type_, Vector) else max(used, default=0)
    padding = [at for at in range(padded_size) if at not in used]
    booleans = [(at, leaf) for at, leaf in parts if leaf.bits == 1]
    return _Layout(np.array(data, np.int64), np.array(padding, np.int64), booleans)


def _wildcard_offsets(deref: Deref) -> list[int]:
    arrays = [as_deref(link.srcs[0]).type for link in deref.path() if link.kind == "array_wildcard"]
    spans = [range(0, a.length * a.step, a.step) for a in arrays if isinstance(a, Indexable)]
    return [sum(offsets) for offsets in product(*spans)]


def _tiled(offsets: Offsets, starts: list[int]) -> Offsets:
    return offsets if starts == [0] else (np.array(starts, np.int64)[:, None] + offsets).ravel()


def planned_copy(ends: Ends) -> Copy:
    dst, src = as_deref(ends.goal), as_deref(ends.origin)
    goal, origin = _layout(dst.type), _layout(src.type)
    goal_starts, origin_starts = _wildcard_offsets(dst), _wildcard_offsets(src)
    booleans = [
        Booleans(goal_start + to, goal_leaf.step, origin_start + at, leaf.step, leaf.width)
        for (goal_start, origin_start), ((to, goal_leaf), (at, leaf)) in product(
            zip(goal_starts, origin_starts, strict=True),
            zip(goal.booleans, origin.booleans, strict=True),
        )
    ]
    goals, origins = _tiled(goal.data, goal_starts), _tiled(origin.data, origin_starts)
    return Copy(ends, goals, origins, booleans, _tiled(goal.padding, goal_starts))
