"""A texture op gives a well-mixed function of all that tells it from another.

The input's `undef` picks the function, so that a branch on a texel goes both ways. That is enough
for passes that move, merge or delete texture ops. It says nothing of filtering.
"""

import hashlib

import numpy as np

from ...ir.nodes import Tex
from ...ir.textures import COUNTS, LARGEST_COUNT
from ..policy import INDETERMINATE, INEXACT, LOOSE
from .inputs import Words, scramble
from .numpy_floats import SIGNED, UNSIGNED, Lanes
from .pointers import as_bits
from .state import State, filled
from .uniformity import require_uniform


def _salt(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "little") | 1


def sampled(tex: Tex, operands: list[list[Words]], zero: Words, seed: Words) -> list[Words]:
    """The 64-bit words that the result is cut from. `operands` are sign-extended to 64 bits."""
    params, sources = tex.params, dict(zip(tex.kinds, operands, strict=True))
    # Constant folding moves a constant texture or sampler offset into the index.
    for kind, index in (("texture", params.texture), ("sampler", params.sampler)):
        (offset,) = sources.pop(f"{kind}_offset", [zero])
        if kind == "texture" or params.uses_sampler:
            sources[kind] = [offset + index & 0xFFFFFFFF]
    identity = (
        params.op,
        params.dest_type,
        params.dim,
        params.is_array,
        params.component,
        params.gather_offsets,
    )
    # It also drops a texel offset of zero, so only that source may be absent without a trace.
    total = seed + _salt(identity, sorted(sources.keys() - {"offset"}))
    for kind, components in sorted(sources.items()):
        for number, component in enumerate(components):
            total = total + scramble(component * _salt(kind, number))
    words = [scramble(total * _salt(n)) for n in range(tex.width)]
    return [(word & LARGEST_COUNT - 1) + 1 for word in words] if params.op in COUNTS else words


def sample(state: State, tex: Tex, mask: Lanes) -> None:
    operands = [
        [
            as_bits(part).view(SIGNED[max(8, src.bits)]).astype(np.uint64)
            for part in state.values[src]
        ]
        for src in tex.srcs
    ]
    words = sampled(tex, operands, filled(0, 64, state.lanes), state.per_lane(state.inputs.undef))
    values = [word.astype(UNSIGNED[tex.bits]) for word in words]
    mark = None
    for part in (part for src in tex.srcs for part in state.marks.get(src, ()) if part is not None):
        part = part & INEXACT | (part & (INDETERMINATE | LOOSE) != 0)
        mark = part if mark is None else mark | part
    state.define(tex, list(values), [mark] * tex.width)
    must_be_uniform = {
        "texture_offset": not tex.params.texture_non_uniform,
        "sampler_offset": not tex.params.sampler_non_uniform,
    }
    for kind, src in zip(tex.kinds, tex.srcs, strict=True):
        if must_be_uniform.get(kind):
            require_uniform(state, tex, src, mask, is_read=True)
