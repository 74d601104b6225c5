"""The meaning of `convert_alu_types`, against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest

from nirfuzz.interp.lowering.conversions import ROUNDINGS, type_number
from support import execute, shader

DIRECTED = {"ru": math.ceil, "rd": math.floor, "rtz": math.trunc, "rtne": round}
NUMBERS = [0.5, -0.5, 1.5, 2.5, -2.5, 127.5, 255.5, -128.5, 300.25, -1e9, 1.0009, -2049.0, 65519.0]


def converted(source, result, bits, rounding, words, saturate=0):
    indices = (
        f"src_type={type_number(source, 32)}, dest_type={type_number(result, bits)}, "
        f"rounding_mode={ROUNDINGS.index(rounding)}, saturate={saturate}, fp_math_ctrl=63"
    )
    body = f"32 %1 = in 0\n{bits} %2 = @convert_alu_types (%1) ({indices})\n"
    results = execute(shader(body + "32 %3 = u2u32 %2\nout 0 %3"), *([w] for w in words))
    return [outputs[0] for outputs in results]


def half_beside(exact, rounding):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)].astype(np.float64)
    is_up = rounding == "ru" or (rounding == "rtz" and exact < 0)
    nearest = halves[halves >= exact].min() if is_up else halves[halves <= exact].max()
    return int(np.float16(nearest).view(np.uint16))


@pytest.mark.parametrize("rounding", DIRECTED)
@pytest.mark.parametrize(("result", "least", "most"), [("int", -128, 127), ("uint", 0, 255)])
def test_a_float_is_rounded_and_then_saturated(result, least, most, rounding):
    floats = np.array(NUMBERS, np.float32)
    wholes = (DIRECTED[rounding](Fraction(float(number))) for number in floats)
    expected = [min(max(whole, least), most) % 256 for whole in wholes]
    assert converted("float", result, 8, rounding, floats.view(np.uint32).tolist(), 1) == expected


@pytest.mark.parametrize("rounding", ["ru", "rd", "rtz"])
def test_a_narrower_float_is_the_neighbour_on_that_side(rounding):
    floats, wholes = np.array(NUMBERS, np.float32), [2049, -2049, 4095, 70000, -70000, 3]
    expected = [half_beside(float(number), rounding) for number in (*floats, *wholes)]
    of_floats = converted("float", "float", 16, rounding, floats.view(np.uint32).tolist())
    assert of_floats + converted("int", "float", 16, rounding, wholes) == expected
