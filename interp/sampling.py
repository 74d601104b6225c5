"""What a texture op gives: a well-mixed function of all that tells it from another.

It is written once, over lanes or terms. The input's `undef` picks the function, so that a branch on
a texel goes both ways. That is enough for passes that move, merge or delete texture ops. It says
nothing of filtering.
"""

import hashlib
from functools import lru_cache
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..ir.nodes import Tex
from ..ir.textures import COUNTS, LARGEST_COUNT
from .terms import Term

Words = TypeVar("Words", NDArray[Any], Term)

_FLOAT_SOURCES = ("coord", "lod", "bias", "min_lod", "comparator", "projector", "ddx", "ddy")


def scramble(seeds: Words) -> Words:
    """Well-mixed 64-bit words. Zero stays zero."""
    seeds = (seeds ^ seeds >> 31) * 0x9E3779B97F4A7C15
    mixed: Words = seeds ^ seeds >> 29
    return mixed


@lru_cache(maxsize=4096)
def _salt(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "little") | 1


def _with_one_zero(value: Words, bits: int) -> Words:
    """A sampler cannot tell -0 from 0, and `nir_opt_fp_math_ctrl.c` counts on that."""
    distance = value ^ (1 << 64) - (1 << bits - 1)
    kept: Words = value * ((distance | ~distance + 1) >> 63)
    return kept


def sampled(
    tex: Tex,
    operands: list[tuple[int, list[Words]]],
    zero: Words,
    seed: Words,
    largest: int = LARGEST_COUNT,
) -> list[Words]:
    """The 64-bit words that the result is cut from.

    Each operand is its bit size, and its components sign-extended to 64 bits.
    """
    params = tex.params
    floats = _FLOAT_SOURCES if params.uses_sampler else ()
    sources = {
        kind: [_with_one_zero(part, bits) for part in parts] if kind in floats else parts
        for kind, (bits, parts) in zip(tex.kinds, operands, strict=True)
    }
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
    total = seed + _salt.__wrapped__(identity, sorted(sources.keys() - {"offset"}))
    for kind, components in sorted(sources.items()):
        for number, component in enumerate(components):
            total = total + scramble(component * _salt(kind, number))
    words = [scramble(total * _salt(n)) for n in range(tex.width)]
    return [(word & largest - 1) + 1 for word in words] if params.op in COUNTS else words
