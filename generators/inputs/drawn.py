"""Draws inputs: a mix of edge values, the shader's own constants and random bits."""

from functools import cache

import numpy as np

from ...interp.concrete.inputs import UNDEF_ONES, UNDEF_ZEROS, Input, Inputs
from ...interp.concrete.numpy_floats import Lanes
from ...interp.interface import WORKGROUPS, Interface
from ...ir.nodes import Alu, Const, Shader
from ...ir.stages import GRAPHICS_STAGES
from ..edge_values import float_edges, integer_edges, ordinary_floats, tame_floats
from .overlaps import overlap

_SMALL, _ALIGNED, _TAME, _TAME_OTHER_SIZES, _EDGE, _FLOAT, _OWN, _RANDOM, _ZERO = range(9)
_ORDINARY, _ORDINARY_OTHER_SIZES, _ORDINARY_AT_ANY_SIZE = range(9, 12)
_POOL = 256
_WORDS_AT_ONCE = 1 << 14
"""Each takes ten times its size while it is drawn, and this many stay in the processor's cache."""
_ALL_ONES = np.uint64(2**64 - 1)

_RECIPES = np.array(
    [
        [_SMALL] * 8,
        [_SMALL, _SMALL, _ALIGNED, _TAME, _EDGE, _FLOAT, _OWN, _RANDOM],
        [_TAME] * 8,
        [_EDGE] * 6 + [_OWN, _SMALL],
        [_OWN] * 5 + [_SMALL] * 3,
        [_RANDOM] * 8,
        [_FLOAT] * 6 + [_TAME, _TAME_OTHER_SIZES],
        [_ALIGNED] * 8,
        [_SMALL] * 4 + [_EDGE, _EDGE, _OWN, _RANDOM],
        [_TAME_OTHER_SIZES] * 8,
        [_EDGE] * 4 + [_OWN] * 2 + [_RANDOM] * 2,
        [_ZERO] * 7 + [_TAME],
    ]
)
"""Inputs take these in turn. Each 8 bytes of an input draw their kind from its recipe."""
_FLOAT_RECIPES = np.array(
    [
        [_ORDINARY] * 8,
        [_ORDINARY_AT_ANY_SIZE] * 8,
        [_ORDINARY] * 5 + [_TAME, _TAME, _OWN],
        [_ORDINARY_AT_ANY_SIZE] * 5 + [_ORDINARY_OTHER_SIZES] * 3,
    ]
)
_WITH_FLOATS = np.concatenate(
    [np.concatenate(part) for part in zip(np.split(_RECIPES, 2), [_FLOAT_RECIPES] * 2, strict=True)]
)
"""For a shader that computes with floats, two inputs in five are ordinary ones."""


def _pool(values: list[int], bits: int) -> Lanes:
    """64-bit words. Each part of a word steps through `values` at its own pace."""
    rows, parts = np.arange(_POOL)[:, None], np.arange(64 // bits)
    picks = rows * (1 + 6 * parts) + rows // 16 * parts
    return np.ravel(np.array(values, f"<u{bits // 8}")[picks % len(values)].view("<u8"))


def _mixed(*pools: Lanes) -> Lanes:
    """An equal stretch of each pool."""
    return np.asarray(np.stack(pools)[np.arange(_POOL) * len(pools) // _POOL, np.arange(_POOL)])


@cache
def _fixed_pools() -> Lanes:
    pools = np.zeros((_ORDINARY_AT_ANY_SIZE + 1, _POOL), np.uint64)
    pools[_SMALL] = _pool([0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 8, 0, 1], 32)
    pools[_ALIGNED] = _pool([0, 16, 32, 0, 4, 8, 64, 0, 48, 12, 0, 128, 0], 32)
    pools[_TAME] = _pool(list(tame_floats(32)), 32)
    pools[_TAME_OTHER_SIZES] = _mixed(*(_pool(list(tame_floats(n)), n) for n in (16, 64)))
    pools[_EDGE] = _mixed(*(_pool(list(integer_edges(n)), n) for n in (32, 32, 32, 8, 16, 64)))
    pools[_FLOAT] = _mixed(*(_pool(list(float_edges(n)), n) for n in (32, 32, 16, 64)))
    pools[_ZERO] = _mixed(*(_pool([0, 1 << n - 1], n) for n in (32, 32, 32, 16, 64)))
    pools[_ORDINARY] = _pool(list(ordinary_floats(32)), 32)
    pools[_ORDINARY_OTHER_SIZES] = _mixed(*(_pool(list(ordinary_floats(n)), n) for n in (16, 64)))
    # With 0x3f00 to 0x40ff in each 16 bits, a float of any size is not far from 1.
    halves = [(0x3F00 + 0x9D * n % 0x200) | (n % 3 == 0) << 15 for n in range(251)]
    pools[_ORDINARY_AT_ANY_SIZE] = _pool(halves, 16)
    return pools


def _own_pool(shaders: list[Shader], noise: Lanes) -> Lanes:
    """The shader's constants and their neighbours, repeated to fill a word where they are small."""
    constants = dict.fromkeys(
        (value, instr.bits)
        for shader in shaders
        for instr in shader.instructions()
        if isinstance(instr, Const) and instr.bits > 1
        for value in instr.values
    )
    values, sizes = np.array([*constants, (0, 32)], np.uint64).T
    ones = _ALL_ONES >> 64 - sizes
    nudges = (noise >> 32) % 5
    firsts, seconds = noise % len(values), (noise >> 16) % len(values)
    low, high = (
        ((values[picks] + (nudges == 3) - (nudges == 4)) & ones[picks]) * (_ALL_ONES // ones[picks])
        for picks in (firsts, seconds)
    )
    return np.asarray(np.where(sizes[firsts] == 64, low, low & 0xFFFFFFFF | high << 32))


def draw_inputs(
    shader: Shader, interface: Interface, count: int, seed: int, rival: Shader | None = None
) -> Inputs:
    """Equal arguments give equal inputs anywhere: NumPy keeps a bit generator's raw stream."""
    raw = np.random.PCG64(seed).random_raw
    inputs = Inputs.zeros(interface, count)
    pools = _fixed_pools().copy()
    pools[_OWN] = _own_pool([shader, rival] if rival else [shader], raw(_POOL))
    lanes = np.arange(count)
    has_floats = shader.stage in GRAPHICS_STAGES or any(
        isinstance(i, Alu) and i.op.float_flags for i in shader.instructions()
    )
    recipes = _WITH_FLOATS if has_floats else _RECIPES
    words = inputs.data.view("<u8")
    words[:] = raw(words.shape)
    step = max(1, _WORDS_AT_ONCE // max(1, words.shape[1]))
    for first in range(0, count, step):
        rows = slice(first, first + step)
        noise, firsts = words[rows], lanes[rows] % len(recipes) * 8
        picks = (noise >> 53).astype(np.intp)
        kinds = recipes.ravel()[firsts[:, None] + (picks & 7)]
        drawn = pools.ravel()[kinds * _POOL + (picks >> 3)]
        # Half of the time the upper 32 bits are drawn again, so that any two neighbours can meet.
        others = pools.ravel()[kinds * _POOL + (noise & _POOL - 1).astype(np.intp)]
        drawn = np.where(noise & _POOL, drawn & 0xFFFFFFFF | others >> 32 << 32, drawn)
        words[rows] = np.where(kinds == _RANDOM, raw(noise.shape), drawn)
    inputs.undef[:] = raw(count)
    inputs.undef[0::4], inputs.undef[1::4] = UNDEF_ZEROS, UNDEF_ONES
    inputs.workgroup[:] = raw((3, count)) % WORKGROUPS * (lanes % 5 > 2)
    overlap(inputs, raw((len(interface.resources), count)))
    return inputs


def inputs_near(given: Input, shader: Shader, count: int) -> Inputs:
    """`given`, and then inputs that have some of its words raised, or drawn afresh."""
    interface = Interface(shader, given.sizes)
    near = Inputs.of(interface, [given]).take([0] * count)
    words, drawn = near.data.view("<u4"), draw_inputs(shader, interface, count, 0).data.view("<u4")
    noise = np.random.PCG64(0).random_raw(words.shape).astype(np.uint32)
    raised = words + (noise >> 8 & 63) * (words != 0)
    words[1:] = np.choose(noise & 3, [words, words, raised, drawn])[1:]
    return near
