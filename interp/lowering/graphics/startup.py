"""Fills an invocation's state from the input: system values, the primitive and the textures.

Any bits make a state that a device could be in, and zeros make the plainest one.
"""

from collections.abc import Callable
from typing import Final

from ....ir.flags import Mode
from ....ir.nodes import Instr, Variable
from ....ir.stages import TESSELLATES_TRIANGLES, Stage, StageInfo
from ....ir.types import Array
from ..rewriting import element, unsigned
from .code import Code, Count
from .raster import with_perspective
from .sampler import FACES, SLOTS_OF_A_TEXTURE
from .setting import Site
from .usage import Usage

SCRAMBLE: Final = 0x9E3779B1
ONE: Final = 1 << 16
"""A fraction is the top 17 bits of its word times `SCRAMBLE`, folded at this."""
STEEPEST: Final = 0.25
"""The most that a barycentric coordinate changes from one pixel to the next."""

_SMALL = 0xFFFFFF
_SAMPLES = 4
_OF_A_DRAW = {
    "vertex_id", "vertex_id_zero_base", "first_vertex", "base_vertex", "is_indexed_draw",
    "instance_id", "instance_index", "base_instance",
}  # fmt: skip
_OF_A_POSITION = {"frag_coord", "pixel_coord", "frag_coord_z", "frag_coord_w"}


def _fraction(code: Code, words: Instr) -> Instr:
    """From 0 to 1."""
    top = code("ushr", code("imul", words, SCRAMBLE), 15)
    return code("fmul", code("u2f32", code("umin", top, code("isub", 2 * ONE, top))), 1 / ONE)


def _slope(code: Code, words: Instr, most: float) -> Instr:
    top = code("ishr", code("imul", words, SCRAMBLE), 16)
    return code("fmul", code("i2f32", top), 2 * most / ONE)


def _in_a_triangle(code: Code, pair: Instr) -> Instr:
    is_outside = code("flt", 1.0, code("fadd", code.parts(pair, 0), code.parts(pair, 1)))
    return code("bcsel", is_outside, code("fsub", 1.0, pair), pair)


class Startup:
    """Writes the start of one stage. `variables` gets the words of the input that it reads."""

    def __init__(self, site: Site, usage: Usage, variables: dict[str, Variable]) -> None:
        self._site, self._code, self._state = site, site.code, site.state
        self._usage, self._variables = usage, variables

    def _raw(self, name: str, width: int = 1, row: Count = 0, rows: int = 1) -> Instr:
        type_ = Array(unsigned(32, width), rows)
        var = self._variables.setdefault(name, Variable(name, Mode.SYSTEM, type_))
        place = element(self._site.builder, var, self._code.value(row))
        return self._site.builder.intrinsic("load_deref", place, width=width)

    def _set(self, name: str, make: Callable[[Instr], Count], width: int = 1) -> None:
        self._state.set(name, make(self._raw(f"load_{name}", width)))

    def _flag(self, word: Instr) -> Instr:
        return self._code("ineg", self._code("iand", word, 1))

    def write(self, info: StageInfo) -> None:
        code, setting, used = self._code, self._site.setting, self._usage.system_values
        small = {"draw_id", "primitive_id", "view_index"} & used
        if used & _OF_A_DRAW:
            small |= {"first_vertex", "instance_id", "base_instance"}
            self._set("is_indexed_draw", self._flag)
            self._set(
                "vertex_id_zero_base", lambda w: code.sum(code("iand", w, _SMALL), self._site.lane)
            )
        for name in sorted(small):
            self._set(name, lambda word: code("iand", word, _SMALL))
        if "invocation_id" in used and not setting.shares_outputs:
            self._set("invocation_id", lambda word: code("umod", word, info.invocations or 1))
        if "patch_vertices_in" in used:
            # A linked producer makes whole patches.
            most = 1 if setting.number else setting.vertices
            self._set(
                "patch_vertices_in", lambda w: code("isub", setting.vertices, code("umod", w, most))
            )
        for name in sorted({"viewport_scale", "viewport_offset"} & used):
            self._set(name, lambda words: _slope(code, words, 64), 3)
        if used & {"tess_coord", "tess_coord_xy"}:
            self._tess_coord(info.primitive_mode == TESSELLATES_TRIANGLES)
        if setting.stage == Stage.FRAGMENT:
            self._coverage()
            self._primitive()
        if setting.streams:
            for name in ("emitted", "counts", "cuts", "miscounts"):
                self._state.set(name, code.value((0, 0, 0, 0)))
        for index, kinds in sorted(self._usage.textures.items()):
            self._texture(index, kinds)

    def _tess_coord(self, is_triangle: bool) -> None:
        code, lanes = self._code, self._site.setting.lanes
        pair = _fraction(code, self._raw("load_tess_coord", 2, self._site.lane, lanes))
        rest = code.value(0.0)
        if is_triangle:
            pair = _in_a_triangle(code, pair)
            # Lowerings work it out so, with no float flags.
            loose = code.inexact
            rest = loose("fsub", loose("fsub", 1.0, code.parts(pair, 0)), code.parts(pair, 1))
        self._state.set("tess_coord", code.vector(pair, rest))

    def _coverage(self) -> None:
        """Nothing that a helper does can be seen without a quad, so a lone invocation is none."""
        code, state, helper = self._code, self._state, self._code.value(0)
        if self._site.setting.lanes > 1:
            own = code("ushr", self._raw("helpers"), code("imul", self._site.lane, 2))
            helper = self._flag(code("iand", own, code("ushr", own, 1)))
        state.set("helper", helper)
        state.set("was_helper", helper)
        sample = code("iand", self._raw("load_sample_id"), _SAMPLES - 1)
        state.set("sample_id", sample)
        others = code("iand", self._raw("load_sample_mask_in"), (1 << _SAMPLES) - 1)
        covered = code("ior", others, code("ishl", 1, sample))
        state.set("coverage", code("iand", covered, code("inot", helper)))
        if self._usage.system_values & {"front_face", "front_face_fsign"}:
            self._set("front_face", self._flag)

    def _primitive(self) -> None:
        code, state, used = self._code, self._state, self._usage.system_values
        corner = code("iand", code("ushr", self._site.lane, (0, 1)), 1)
        steps = _slope(code, self._raw("barycentric_steps", 4), STEEPEST)
        moves = code("fmul", steps, code.parts(code("u2f32", corner), 0, 0, 1, 1))
        moved = code("fadd", code.parts(moves, 0, 1), code.parts(moves, 2, 3))
        first = _in_a_triangle(code, _fraction(code, self._raw("barycentric", 2)))
        centre = code("fadd", first, moved)
        weights = code("fadd", _slope(code, self._raw("perspective", 2), 0.25), 1.0)
        for name, value in {"steps": steps, "centre": centre, "weights": weights}.items():
            state.set(name, value)
        state.set("smooth", with_perspective(code, centre, weights))
        state.set("centroid", _slope(code, self._raw("centroid", 2), 0.5))
        if used & _OF_A_POSITION:
            pixel = code("iand", self._raw("pixel", 2), 0xFFF & -min(2, self._site.setting.lanes))
            state.set("pixel", code("iadd", pixel, corner))
            depth = code(
                "fmul",
                code("fadd", _fraction(code, self._raw("depth", 2)), code("fabs", moved)),
                0.5,
            )
            state.set("depth", code("fadd", depth, (0.0, 0.5)))
        if "point_coord" in used:
            self._set("point_coord", lambda w: code("fadd", _fraction(code, w), moved), 2)

    def make_sure_of_texture(self, index: int) -> None:
        """One that only a target reads has no input, and is the same in every run."""
        if index not in self._usage.textures:
            for row, value in enumerate(((2, 2, FACES, 2), (-1.0,) * 4)):
                self._state.set(
                    "textures", self._code.value(value), 0, SLOTS_OF_A_TEXTURE * index + row
                )

    def _texture(self, index: int, kinds: set[str]) -> None:
        """`nir_normalize_cubemap_coords` keeps a cube's level only in the limit of small steps."""
        code, words = self._code, self._raw(f"texture{index}", 4)
        width, height, depth, levels = (
            code.parts(sizes, n)
            for sizes in [code("iadd", code("iand", words, (15, 15, 7, 7)), (1, 1, 1, 2))]
            for n in range(4)
        )
        if "Cube" in kinds:
            height, depth = width, code("imul", depth, FACES)
        is_flat = kinds & {"Rect", "Buf", "2D-MSAA"} or {"Cube", "implicit"} <= kinds
        shape = code.vector(width, 1 if "1D" in kinds else height, depth, 1 if is_flat else levels)
        self._state.set("textures", shape, after=SLOTS_OF_A_TEXTURE * index)
        origin = _fraction(code, code("iadd", words, [4 * index + n + 1 for n in range(4)]))
        self._state.set("textures", origin, after=SLOTS_OF_A_TEXTURE * index + 1)
