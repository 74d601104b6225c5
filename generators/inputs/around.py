"""Inputs around one of z3's, whose floats are often too extreme to show an error."""

import numpy as np

from ...interp.concrete.inputs import Input, Inputs
from ...interp.interface import Interface

_FORMATS = ("<f4", "<f4", "<f2", "<f8")
_SHARES_KEPT = (0.5, 0.8, 0.25)


def with_ordinary_floats(given: Input, interface: Interface, count: int) -> Inputs:
    """`given`, and then inputs in which some of its words are floats of a middling size."""
    inputs = Inputs.of(interface, [given]).take([0] * count)
    words, raw = inputs.data.view("<u4"), np.random.PCG64(0).random_raw
    for lane, row in enumerate(words[1:]):
        kind = np.dtype(_FORMATS[lane % len(_FORMATS)])
        noise = raw(row.nbytes // kind.itemsize)
        sizes = np.exp2((noise >> 11) / 2**53 * 7 - 2)
        floats = np.where(noise & 3, sizes, -sizes).astype(kind).view("<u4")
        is_kept = raw(len(row)) / 2**64 < _SHARES_KEPT[lane % len(_SHARES_KEPT)]
        row[:] = np.where(is_kept, row, floats)
    return inputs
