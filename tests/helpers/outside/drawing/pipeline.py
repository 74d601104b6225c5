"""The fixed functions between the stages: assembly, tessellation and rasterisation."""

from typing import NamedTuple

import numpy as np

from nirfuzz.interp.lowering.graphics.startup import ONE, SCRAMBLE, STEEPEST
from nirfuzz.ir.stages import TESSELLATES_TRIANGLES

from ..dispatch import CannotRunError
from ..piglit_glsl import NotAdaptableError
from .glsl import CLAMPED

WINDOW = 250
_UNSCRAMBLE = pow(SCRAMBLE, -1, 1 << 32)
_STRIP = ((0, 1, 2), (2, 1, 3))
_CUT = 4
_CORNERS = {True: ((1, 0), (0, 1), (0, 0)), False: ((0, 0), (1, 0), (0, 1), (1, 1))}


class Draw(NamedTuple):
    uniforms: dict
    corners: list
    """Four positions, in the order of a strip."""


class Triangle(NamedTuple):
    draw: Draw
    vertices: list
    number: int


def _fractions(values):
    """The words of an input that stand for these, from 0 to 1."""
    return [(round(value * ONE) << 15) * _UNSCRAMBLE % 2**32 for value in values]


def _slopes(values):
    if max(map(abs, values)) >= STEEPEST:
        raise NotAdaptableError("derivatives in a triangle of a few pixels")
    return [(round(value * ONE / (2 * STEEPEST)) << 16) * _UNSCRAMBLE % 2**32 for value in values]


def _floats(data):
    return np.frombuffer(data, "<f4")


def triangles_of(stages, draws):
    calls = [
        (draw.uniforms, [{"piglit_vertex": corner.tobytes()}], {"load_vertex_id_zero_base": [n]})
        for draw in draws
        for n, corner in enumerate(draw.corners)
    ]
    vertices = [results.vertex() for results in stages["vert"].run(calls)]
    strips = [(draw, vertices[4 * n : 4 * n + 4]) for n, draw in enumerate(draws)]
    if "tese" in stages:
        strips = _tessellated(stages, strips)
    triangles = [
        Triangle(draw, [strip[n] for n in corners], number)
        for draw, strip in strips
        for number, corners in enumerate(_STRIP[: len(strip) - 2])
    ]
    return _emitted(stages["geom"], triangles) if "geom" in stages else triangles


def _tessellated(stages, patches):
    if control := stages.get("tesc"):
        results = control.run([(draw.uniforms, patch, {}) for draw, patch in patches])
        patches = [
            (draw, [each.vertex(row) for row in range(control.lanes)])
            for (draw, _), each in zip(patches, results, strict=True)
        ]
        for _, (first, *_) in patches:
            if (_floats(first.get("gl_TessLevelOuter", bytes(12)))[:3] != 1).any():
                raise NotAdaptableError("tessellation levels other than 1")
    evaluation = stages["tese"]
    corners = _CORNERS[evaluation.info.primitive_mode == TESSELLATES_TRIANGLES]
    calls = [
        (draw.uniforms, patch, {"load_tess_coord": _fractions(corner)})
        for draw, patch in patches
        for corner in corners
    ]
    made = iter(evaluation.run(calls))
    return [(draw, [next(made).vertex() for _ in corners]) for draw, _ in patches]


def _emitted(stage, triangles):
    info = stage.info
    if (info.input_primitive, info.output_primitive) != ("TRIANGLES", "TRIANGLE_STRIP"):
        raise NotAdaptableError("points or lines")
    each = [(t, n) for t in triangles for n in range(info.invocations or 1)]
    calls = [
        (t.draw.uniforms, t.vertices, {"load_invocation_id": [n], "load_primitive_id": [t.number]})
        for t, n in each
    ]
    made = []
    for (triangle, _), results in zip(each, stage.run(calls), strict=True):
        count, _, *notes = results.words("emitted")
        strip = []
        for number in range(count):
            strip = [*([] if notes[number] & _CUT else strip), results.vertex(number)]
            if len(strip) >= 3:
                made.append(triangle._replace(vertices=strip[-3:]))
    return made


def _basis(triangle):
    """The first vertex in pixels, and what takes a step from it to barycentric coordinates."""
    if any("gl_Position" not in vertex for vertex in triangle.vertices):
        raise NotAdaptableError("no position")
    positions = np.array([_floats(vertex["gl_Position"]) for vertex in triangle.vertices], float)
    if (abs(positions[:, 3] - 1) > 1e-5).any() or (abs(positions[:, 2]) > 1).any():
        raise NotAdaptableError("perspective, or clipping by depth")
    first, *others = (positions[:, :2] + 1) * WINDOW / 2
    edges = (np.array(others) - first).T
    return (first, np.linalg.inv(edges)) if abs(np.linalg.det(edges)) > 1e-6 else None


def _is_inside(shares):
    return min(*shares, 1 - shares.sum()) >= -1e-9


def _fragment(stage, triangle, basis, pixel):
    """The call that shades the pixel, and which of its invocations that is."""
    first, inverse = basis
    corner = np.array(pixel) & -2 if stage.lanes > 1 else np.array(pixel)
    shares = inverse @ (corner + 0.5 - first)
    if not _is_inside(shares):
        return None
    system = {
        "barycentric": _fractions(np.clip(shares, 0, 1) * (1 - 2 / ONE)),
        "pixel": corner,
        "load_front_face": [int(np.linalg.det(inverse) > 0)],
    }
    if stage.lanes > 1:
        system["barycentric_steps"] = _slopes(inverse.T.reshape(-1))
    # OpenGL's flat inputs come from the last vertex, and nirfuzz's from the first.
    flat = {
        v.name.rpartition(".")[2] for v in stage.shader.variables if "FLAT" in v.slot.interpolation
    }
    last = {name: value for name, value in triangle.vertices[-1].items() if name in flat}
    vertices = [vertex | last | _clamped(vertex) for vertex in triangle.vertices]
    x, y = np.array(pixel) - corner
    return (triangle.draw.uniforms, vertices, system), x + 2 * y


def _clamped(vertex):
    return {CLAMPED: _floats(vertex[CLAMPED]).clip(0, 1).tobytes()} if CLAMPED in vertex else {}


def colours_at(stage, triangles, probes):
    """Each probe is a pixel, and the draws before it. `None` is where nothing is drawn."""
    bases = {id(t): _basis(t) for t in triangles}
    by_draw = {}
    for triangle in triangles:
        by_draw.setdefault(id(triangle.draw), []).append(triangle)
    hits = []
    for number, (pixel, draws) in enumerate(probes):
        for triangle in (t for draw in draws for t in by_draw.get(id(draw), ())):
            basis = bases[id(triangle)]
            if basis and _is_inside(basis[1] @ (np.array(pixel) + 0.5 - basis[0])):
                if not (fragment := _fragment(stage, triangle, basis, pixel)):
                    raise NotAdaptableError("a probe in a quad that two triangles share")
                hits.append((number, *fragment))
    colours = [None] * len(probes)
    shaded = stage.run([call for _, call, _ in hits]) if hits else []
    for (number, _, lane), results in zip(hits, shaded, strict=True):
        if not results.words("discarded")[lane]:
            if len(outputs := results.vertex(lane)) != 1:
                raise NotAdaptableError("no colour, or several")
            ((name, value),) = outputs.items()
            if not results.is_defined(name, lane, 12):
                raise CannotRunError("undefined: it stores a colour that NIR leaves open")
            colours[number] = _floats(value).clip(0, 1)
    return colours
