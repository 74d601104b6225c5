"""Inputs that ordinary draws seldom reach: those on which a sum wraps or an offset is negative."""

import numpy as np

from ....generators.inputs.drawn import draw_inputs
from ....interp.concrete.inputs import UNDEF_ZEROS, Inputs
from ....interp.interface import MAX_WORKGROUPS, Interface
from ....ir.nodes import Const, Shader

_WORD = 1 << 32
_PLAIN = (*range(-8, 17), -12, -16, -32, 20, 24, 28, 32, 48, 60, 63, 64)
_EDGES = tuple((1 << bits) - less for bits in (7, 8, 15, 16, 28, 30, 31) for less in (0, 1))


def _words(shaders: list[Shader]) -> list[int]:
    """The likeliest come first."""
    constants = dict.fromkeys(
        value
        for shader in shaders
        for instr in shader.instructions()
        if isinstance(instr, Const) and instr.bits > 1
        for value in instr.values
    )
    near = (
        word
        for c in constants
        for word in (-c, c, -c - 4, -c // 4, -c // 4 - 1, -c // 16, (1 << 31) - c, c - 1)
    )
    return list(dict.fromkeys(word % _WORD for word in (-1, -4, *near, *_PLAIN, *_EDGES)))


def probe_inputs(before: Shader, after: Shader, interface: Interface, count: int) -> Inputs:
    """A third has one word everywhere, a third has it in some places, and the rest are mixed."""
    inputs = draw_inputs(before, interface, count, 0, after)
    pool, words = np.array(_words([after, before]), np.uint32), inputs.data.view("<u4")
    noise = np.random.PCG64(0).random_raw(words.shape).astype(np.int64) >> 8
    lanes = np.arange(count)[:, None]
    picks = np.where(lanes % 3 == 2, noise >> 8, lanes // 3) % len(pool)
    others = np.where(noise & 2, words, 0)
    words[:] = np.where((lanes % 3 == 0) | (noise & 1 == 0), pool[picks], others)
    inputs.undef[:] = UNDEF_ZEROS
    inputs.workgroup[:, 2::9], inputs.workgroup[0, 5::9] = MAX_WORKGROUPS - 1, 3
    return inputs
