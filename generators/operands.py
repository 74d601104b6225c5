"""Operands on which to try one opcode: edges, small counts and random bits."""

import numpy as np

from ..interp.concrete.numpy_floats import UNSIGNED, Lanes
from ..ir.opcodes import AluOp, Operand
from .choices import Choices
from .edge_values import float_edges, integer_edges, ordinary_floats, tame_floats

_STYLES = ("plain", "edge", "mixed", "mixed", "random")


def _draw(choices: Choices, kind: str, bits: int, style: str) -> int:
    if kind == "b":
        return choices.pick((0, (1 << bits) - 1))
    style = choices.pick(("plain", "edge", "random")) if style == "mixed" else style
    if style == "random":
        return choices.bits(bits)
    if style == "edge":
        return choices.pick(float_edges(bits) if kind == "f" else integer_edges(bits))
    if kind == "f":
        return choices.pick(choices.pick((tame_floats, ordinary_floats))(bits))
    return choices.choose(choices.pick((4, 34, 66))) % (1 << bits)


def _kind(choices: Choices, operand: Operand, bits: int) -> str:
    """Some opcodes take a float as an integer."""
    return "f" if operand.kind in "iu" and bits >= 16 and choices.chance(0.1) else operand.kind


def draw_operands(choices: Choices, op: AluOp, size: int, count: int) -> list[Lanes]:
    """For each source, an array with a row for each component and a column for each sample."""
    styles = [choices.pick(_STYLES) for _ in range(count)]
    operands: list[Lanes] = []
    for part in op.inputs:
        bits = part.bits or size
        rows = [
            [_draw(choices, _kind(choices, part, bits), bits, style) for style in styles]
            for _ in range(part.width or 1)
        ]
        values = np.array(rows, UNSIGNED[bits])
        if operands and (operands[-1].shape, operands[-1].dtype) == (values.shape, values.dtype):
            # Comparisons and differences turn on operands that are equal.
            values[:, len(operands) :: 11] = operands[-1][:, len(operands) :: 11]
        operands.append(values)
    return operands
