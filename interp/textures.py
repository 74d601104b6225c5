"""A texture op gives a fixed, well-mixed function of all that tells it from another.

That is enough for passes that move, merge or delete texture ops. It says nothing of filtering.
"""

import hashlib

import numpy as np

from ..ir.nodes import Tex
from .inputs import scramble
from .numpy_floats import SIGNED, UNSIGNED, Lanes
from .pointers import as_bits
from .policy import INDETERMINATE, INEXACT, LOOSE
from .state import State, filled


def _salt(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "little") | 1


def sample(state: State, tex: Tex) -> None:
    params = tex.params
    sources = {
        kind: list(map(as_bits, state.values[src]))
        for kind, src in zip(tex.kinds, tex.srcs, strict=True)
    }
    # Constant folding moves a constant texture or sampler offset into the index.
    for kind, index in (("texture", params.texture), ("sampler", params.sampler)):
        (offset,) = sources.pop(f"{kind}_offset", [filled(0, 32, state.lanes)])
        if kind == "texture" or params.uses_sampler:
            sources[kind] = [offset.astype(np.uint32) + np.uint32(index)]
    identity = (
        params.op,
        params.dest_type,
        params.dim,
        params.is_array,
        params.component,
        params.gather_offsets,
    )
    # It also drops a texel offset of zero, so only that source may be absent without a trace.
    total: Lanes = filled(_salt(identity, sorted(sources.keys() - {"offset"})), 64, state.lanes)
    for kind, components in sources.items():
        for number, component in enumerate(components):
            wide = component.view(SIGNED[max(8, component.itemsize * 8)]).astype(np.uint64)
            total = total + scramble(wide * _salt(kind, number))
    values = [scramble(total * _salt(n)).astype(UNSIGNED[tex.bits]) for n in range(tex.width)]
    mark = None
    for part in (part for src in tex.srcs for part in state.marks.get(src, ()) if part is not None):
        part = part & INEXACT | (part & (INDETERMINATE | LOOSE) != 0)
        mark = part if mark is None else mark | part
    state.define(tex, list(values), [mark] * tex.width)
