"""Ball arithmetic against mpmath: a ball holds every right result, and little else."""

import random

import mpmath
import numpy as np
import pytest
from mpmath import mpf

from nirfuzz.interp.concrete.inputs import Input, Inputs
from nirfuzz.interp.concrete.loose_floats import Spans
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import INDETERMINATE, Policy
from support import shader

MANTISSA = {16: 10, 32: 23, 64: 52}
LANES, LEAVES = 24, 3

REAL = {
    "fadd": lambda a, b: a + b,
    "fsub": lambda a, b: a - b,
    "fmul": lambda a, b: a * b,
    "ffma": lambda a, b, c: a * b + c,
    "flrp": lambda a, b, c: a * (1 - c) + b * c,
    "fneg": lambda a: -a,
    "fabs": lambda a: abs(a),
    "fmin": lambda a, b: min(a, b),
    "fmax": lambda a, b: max(a, b),
    "fsat": lambda a: min(max(a, mpf(0)), mpf(1)),
    "fsign": lambda a: mpmath.sign(a),
    "ffloor": lambda a: mpmath.floor(a),
    "ffract": lambda a: a - mpmath.floor(a),
    "fmod": lambda a, b: a - b * mpmath.floor(a / b),
    "ftrunc": lambda a: mpf(int(a)),
    "slt": lambda a, b: mpf(a < b),
    "fdiv": lambda a, b: a / b,
    "frcp": lambda a: 1 / a,
    "fsqrt": lambda a: mpmath.sqrt(a),
    "frsq": lambda a: 1 / mpmath.sqrt(a),
    "fexp2": lambda a: mpmath.power(2, a),
    "flog2": lambda a: mpmath.log(a, 2),
    "fpow": lambda a, b: mpmath.power(a, b),
    "fsin": lambda a: mpmath.sin(a),
    "fcos": lambda a: mpmath.cos(a),
}


@pytest.fixture(autouse=True)
def _precise():
    with mpmath.workprec(240):
        yield


def ulp(value, bits):
    return mpmath.ldexp(1, mpmath.frexp(value)[1] - 1 - MANTISSA[bits]) if value else 0


def allowed_error(name, operands, value, bits):
    """By Vulkan's precision tables, where a double's functions need only a single's accuracy."""
    rough = ulp(value, min(bits, 32))
    match name:
        case "fadd" | "fsub" | "fmul" | "ffma":
            return ulp(value, bits)
        case "fdiv" | "frcp":
            return 2.5 * rough
        case "frsq":
            return 2 * rough
        case "fsqrt":
            return 4.5 * rough
        case "fexp2":
            return (3 + 2 * abs(operands[0])) * rough
        case "flog2":
            return 2.0 ** (-7 if bits == 16 else -21) if 0.5 <= operands[0] <= 2 else 3 * rough
        case "fsin" | "fcos":
            return 2.0 ** (-7 if bits == 16 else -11)
    return 0


def real_result(steps, leaves, bits, erring):
    """`erring` gives each step's share of its allowed error, from -1 to 1."""
    values = [mpf(float(leaf)) for leaf in leaves]
    for name, sources in steps:
        operands = [values[source] for source in sources]
        value = REAL[name](*operands)
        values.append(value + erring() * allowed_error(name, operands, value, bits))
    return values[-1]


def balls(steps, bits, rows):
    """For each row of leaves that has a bounded result: the row, the midpoint and the radius."""
    size = bits // 8
    lines = [
        f"{bits} %{n} = @load_ssbo (#0, #{size * n}) (align_mul={size})" for n in range(LEAVES)
    ]
    for n, (name, sources) in enumerate(steps, LEAVES):
        lines.append(f"{bits} %{n} = {name} {', '.join(f'%{source}' for source in sources)}")
    lines.append(f"@store_ssbo (%{n}, #1, #0) (wrmask=x, access=restrict, align_mul={size})")
    source = shader("\n".join(lines))
    interface = Interface(source)
    words = (np.frombuffer(row.tobytes().ljust(24, b"\0"), np.uint32).tolist() for row in rows)
    given = [Input({"ssbo0": {4 * n: word for n, word in enumerate(row)}}) for row in words]
    run = run_source(source, Inputs.of(interface, given), Policy.BY_FLAGS)
    start = next(resource.home for resource in interface.resources if resource.name == "ssbo1")
    spans = Spans(np.arange(LANES)[:, None], np.tile(start + np.arange(size), (LANES, 1)))
    is_open = run.marks[:, start] & INDETERMINATE != 0
    found = zip(rows, spans.values(run), spans.radii(run), is_open, strict=True)
    return [(row, mpf(middle), mpf(radius)) for row, middle, radius, open_ in found if not open_]


def draw_rows(rng, bits, spread, signs=(1, 1, -1)):
    sizes = [rng.choice(signs) * 2 ** rng.uniform(-spread, spread) for _ in range(LANES * LEAVES)]
    return np.array(sizes, f"f{bits // 8}").reshape(LANES, LEAVES)


def draw_steps(rng, last):
    names = [*rng.choices(["fadd", "fmul", "fsub", *REAL], k=rng.randint(1, 3)), last]
    steps = []
    for newest, name in enumerate(names, LEAVES - 1):
        others = rng.choices(range(newest + 1), k=REAL[name].__code__.co_argcount - 1)
        steps.append((name, rng.sample([newest, *others], 1 + len(others))))
    return steps


@pytest.mark.slow
@pytest.mark.parametrize("bits", MANTISSA)
@pytest.mark.parametrize("name", REAL)
def test_a_ball_holds_the_real_result_and_what_vulkan_allows(name, bits):
    rng, bounded = random.Random(f"{name} {bits}"), 0
    for spread in (1, 1, 3, 3, 7 if bits == 16 else 40):
        steps = draw_steps(rng, name)
        for row, middle, radius in balls(steps, bits, draw_rows(rng, bits, spread)):
            bounded += 1
            for erring in (lambda: 0, lambda: 1, lambda: -1, lambda: rng.choice((1, -1))):
                right = real_result(steps, row, bits, erring)
                if radius or erring() == 0:
                    assert abs(right - middle) <= radius, (steps, row)
    assert bounded >= LANES // 2


@pytest.mark.parametrize("bits", MANTISSA)
@pytest.mark.parametrize(
    "name", ["fadd", "fmul", "ffma", "fdiv", "frcp", "fsqrt", "frsq", "fexp2", "fsin", "fcos"]
)
def test_a_ball_is_not_much_wider_than_vulkan_allows(name, bits):
    steps = [(name, list(range(REAL[name].__code__.co_argcount)))]
    found = balls(steps, bits, draw_rows(random.Random(name), bits, 1, signs=(1,)))
    assert len(found) == LANES
    for row, middle, radius in found:
        assert radius <= 16 * allowed_error(name, [mpf(float(row[0]))], middle, bits)
