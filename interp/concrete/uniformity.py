"""Checks that the index of a buffer, image or texture is uniform, where its access promises so."""

import numpy as np

from ...ir.nodes import Const, Instr
from .numpy_floats import Lanes
from .pointers import as_bits
from .state import State, any_lane


def require_uniform(state: State, instr: Instr, index: Instr, mask: Lanes, is_read: bool) -> None:
    """Call it after `instr` has run. A target's read may be speculative, and gives any bits."""
    if state.invocations == 1 or type(index) is Const:
        return
    values = as_bits(state.values[index][0]).reshape(-1, state.invocations)
    first = mask.reshape(values.shape).argmax(axis=1)[:, None]
    differs = mask & (values != np.take_along_axis(values, first, axis=1)).ravel()
    if not any_lane(differs):
        return
    if state.is_source or not is_read:
        state.stop(differs, "a resource's index is not uniform, and its access does not say so")
    else:
        spoilt = state.per_lane(state.per_input(differs))
        junk = state.junk(instr, instr.bits, instr.width)
        state.values[instr] = list(np.where(spoilt, junk, state.values[instr]))
