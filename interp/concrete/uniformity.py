"""Checks that the index of a buffer, image or texture is uniform, where its access promises so."""

from functools import lru_cache

import numpy as np

from ...ir.nodes import Const, Instr
from .numpy_floats import Lanes
from .pointers import as_bits
from .state import State, any_lane


@lru_cache(maxsize=64)
def groups_of(lanes: int, invocations: int, size: int) -> tuple[Lanes, Lanes]:
    """For groups of `size` invocations: the first lane of each, and the group of each lane."""
    is_first = np.arange(lanes) % invocations % size == 0
    return np.flatnonzero(is_first), np.cumsum(is_first) - 1


def unlike_the_first(values: Lanes, mask: Lanes, invocations: int, size: int) -> Lanes:
    """The lanes of `mask` whose value is not that of the first such lane of their group."""
    (starts, group), lanes = groups_of(len(mask), invocations, size), np.arange(len(mask))
    first = np.minimum.reduceat(np.where(mask, lanes, lanes[-1]), starts)[group]
    return np.asarray(mask & (values != values[first]))


def require_uniform(state: State, instr: Instr, index: Instr, mask: Lanes, is_read: bool) -> None:
    """Call it after `instr` has run. A target's read may be speculative, and gives any bits."""
    if state.invocations == 1 or type(index) is Const:
        return
    values = as_bits(state.values[index][0])
    differs = unlike_the_first(values, mask, state.invocations, state.shader.subgroup_size)
    if not any_lane(differs):
        return
    if state.is_source or not is_read:
        state.stop(differs, "a resource's index is not uniform, and its access does not say so")
    else:
        spoilt = state.per_lane(state.per_input(differs))
        junk = state.junk(instr, instr.bits, instr.width)
        state.values[instr] = list(np.where(spoilt, junk, state.values[instr]))
