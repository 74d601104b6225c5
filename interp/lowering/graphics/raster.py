"""What is particular to fragments: interpolation, derivatives, helpers and discards.

The four invocations of a quad are its top left and right, and then its bottom left and right.
"""

from collections.abc import Callable

from ....ir.nodes import Block, Instr
from ....ir.slots import Interpolation
from .code import Code
from .setting import Site
from .windows import Cell

_CORNERS = 4
_RECIPROCAL_STEPS = 3


def sample_position(code: Code, sample: Instr) -> Instr:
    """Within the pixel, on a grid of sixteenths."""
    places = code("iand", code("iadd", code("imul", sample, (5, 11)), (6, 2)), 15)
    return code("fmul", code("u2f32", places), 1 / 16)


def _reciprocal(code: Code, value: Instr) -> Instr:
    """Of a value near 1. `frcp` has no exact result, and would leave every input inexact."""
    guess = code("fsub", 2.0, value)
    for _ in range(_RECIPROCAL_STEPS):
        guess = code("fmul", guess, code("fsub", 2.0, code("fmul", value, guess)))
    return guess


def with_perspective(code: Code, linear: Instr, weights: Instr) -> Instr:
    """`weights` are the reciprocals of the second and third vertex's `w`, over the first one's."""
    scaled = code("fmul", linear, weights)
    excess = code("fsub", scaled, linear)
    total = code("fadd", code("fadd", code.parts(excess, 0), code.parts(excess, 1)), 1.0)
    return code("fmul", scaled, _reciprocal(code, total))


def barycentric(site: Site, mode: Interpolation, where: str, operand: Instr | None) -> Instr:
    """The shares of the second and the third vertex. `where` is how the intrinsic's name ends."""
    code, state = site.code, site.state
    is_linear = mode == Interpolation.NOPERSPECTIVE
    if where == "pixel":
        return state.get("centre" if is_linear else "smooth", 2)
    if where == "centroid":
        shift = state.get("centroid", 2)
    elif where == "at_offset":
        assert operand
        # No device must go further than half a pixel.
        shift = code("fmin", code("fmax", code("f2f32", operand), -0.5), 0.5)
    else:
        sample = code("u2u32", operand) if operand else state.get("sample_id")
        shift = code("fadd", sample_position(code, sample), -0.5)
    moves = code("fmul", state.get("steps", 4), code.parts(shift, 0, 0, 1, 1))
    across, down = code.parts(moves, 0, 1), code.parts(moves, 2, 3)
    linear = code("fadd", state.get("centre", 2), code("fadd", across, down))
    return linear if is_linear else with_perspective(code, linear, state.get("weights", 2))


def interpolated(site: Site, cell: Cell, bits: int, width: int, shares: Instr) -> Instr:
    """Between linked stages it is inexact, as a linker may move sums and products across it."""
    code = site.code.inexact if site.setting.number else site.code
    if shares.bits != bits:
        shares = code(f"f2f{bits}", shares)
    first, *others = (
        site.inputs.load(code, cell._replace(row=site.row_of(vertex)), bits, width)
        for vertex in range(3)
    )
    total = first
    for number, other in enumerate(others):
        step = code("fmul", code("fsub", other, first), code.parts(shares, number))
        total = code("fadd", total, step)
    return total


def derivative(site: Site, name: str, value: Instr) -> Instr:
    """One that does not say which it is, is coarse. It is undefined unless the whole quad runs."""
    code, builder = site.code, site.builder
    step = 1 if name.startswith("ddx") else 2
    lane = site.lane

    def read(corner: Instr | int, of: Instr = value) -> Instr:
        return builder.intrinsic(
            "quad_broadcast", of, code.value(corner), bits=of.bits, width=of.width
        )

    first = code("iand", lane, _CORNERS - 1 - step) if name.endswith("_fine") else 0
    difference = code.inexact("fsub", read(code.sum(first, step)), read(first))
    running = builder.intrinsic("ballot", code.value(1, 1))
    return code.only_if(code("ieq", running, (1 << _CORNERS) - 1), difference)


def discard(site: Site, name: str, condition: Instr | None) -> None:
    with site.code.when(condition):
        site.state.set("helper", -1)
        if not name.startswith("demote"):
            with site.code.when(None if condition else site.code.value(1, 1)):
                site.builder.jump("halt")


def unless_a_helper(site: Site, write: Callable[[], Instr]) -> Instr:
    """A helper writes nothing, and its atomics give any value."""
    builder = site.builder
    choice = builder.add_if(site.truth(site.state.get("helper"), 1))
    with builder.inside(choice.else_body):
        result = write()
        results: dict[Block, Instr] = {builder.block: result}
    if not result.width:
        return result
    with builder.inside(choice.then_body):
        results[builder.block] = builder.undef(result.bits, result.width)
    return builder.phi(result.bits, result.width, results)
