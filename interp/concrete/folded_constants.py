"""Tells when a pass may have folded a source's float constants to one that is out of range.

A ball follows the order in which a shader computes. Where a pass takes another order for the
constants and folds them, the overflow or underflow that excuses its result is in neither shader.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...ir.nodes import Alu, Const, Instr, Intrinsic, Phi, Shader
from ..alu.balls import LARGEST, SMALLEST_NORMAL
from ..alu.kernels import MOVES, SELECTS
from .numpy_floats import FLOAT, UNSIGNED


def _constants_behind(value: Instr) -> Iterator[Const]:
    pending, seen = [value], set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            if isinstance(value, Const):
                yield value
            passes_on = isinstance(value, Alu) and (value.op in MOVES or value.op in SELECTS)
            pending += value.srcs if passes_on or isinstance(value, Phi) else ()


def _sizes(shader: Shader, with_stores: bool) -> dict[int, list[list[float]]]:
    """By bit size, the magnitudes that each float operand has as a constant. NaN counts as Inf."""
    sizes = defaultdict(list)
    for instr in shader.instructions():
        operands = []
        if isinstance(instr, Alu):
            operands = [
                s for s, o in zip(instr.srcs, instr.op.inputs, strict=True) if o.kind == "f"
            ]
        elif with_stores and isinstance(instr, Intrinsic) and "value" in instr.op.sources:
            operands = [instr.source("value")]
        for operand in (o for o in operands if o.bits in LARGEST):
            words = [word for constant in _constants_behind(operand) for word in constant.values]
            values = np.array(words, UNSIGNED[operand.bits]).view(FLOAT[operand.bits]).tolist()
            sizes[operand.bits].append([math.inf if math.isnan(v) else abs(v) for v in values])
    return sizes


def may_have_left_the_range(before: Shader, after: Shader) -> bool:
    """Whether `after` has an Inf, a NaN or a zero that the constants of `before` can fold to."""
    made = _sizes(after, with_stores=True)
    for bits, operands in _sizes(before, with_stores=False).items():
        powers = [[0, *(math.log2(s) for s in sizes if 0 < s < math.inf)] for sizes in operands]
        most, least = sum(map(max, powers)), sum(map(min, powers))
        results = [size for sizes in made[bits] for size in sizes]
        # A quotient turns a small factor into a large one, and a sum may double the product.
        if math.inf in results and most - least + 1 > math.log2(LARGEST[bits]):
            return True
        tiny = SMALLEST_NORMAL[bits]
        if min(results, default=1) < tiny and least < math.log2(tiny):
            return True
    return False
