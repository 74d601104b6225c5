"""Executes texture ops, with the results that `interp.sampling` defines."""

import numpy as np

from ...ir.nodes import Tex
from ..sampling import sampled
from .numpy_floats import SIGNED, UNSIGNED, Lanes
from .pointers import as_bits
from .state import State, filled, steered
from .uniformity import require_uniform


def sample(state: State, tex: Tex, mask: Lanes) -> None:
    operands = [
        (
            src.bits,
            [
                as_bits(part).view(SIGNED[max(8, src.bits)]).astype(np.uint64)
                for part in state.values[src]
            ],
        )
        for src in tex.srcs
    ]
    words = sampled(tex, operands, filled(0, 64, state.lanes), state.per_lane(state.inputs.undef))
    values = [word.astype(UNSIGNED[tex.bits]) for word in words]
    mark = None
    for part in (part for src in tex.srcs for part in state.marks.get(src, ()) if part is not None):
        part = steered(part)
        mark = part if mark is None else mark | part
    state.define(tex, list(values), [mark] * tex.width)
    must_be_uniform = {
        "texture_offset": not tex.params.texture_non_uniform,
        "sampler_offset": not tex.params.sampler_non_uniform,
    }
    for kind, src in zip(tex.kinds, tex.srcs, strict=True):
        if must_be_uniform.get(kind):
            require_uniform(state, tex, src, mask, is_read=True)
