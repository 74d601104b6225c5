"""The reference sampler.

Each channel of a texture is a linear function of the position in texels, of the layer and of the
level. Filtering such a texture gives the function itself, so a sample is plain arithmetic, which
error bounds can follow, and any slip in a coordinate changes it.
"""

from typing import Final

from ....ir.nodes import Deref, Instr, Tex
from ....ir.stages import Stage
from ....ir.textures import TEX_DEREFS, TEX_DIMS, TEX_OPS, TEX_SOURCES
from ....ir.types import Array, Opaque
from . import raster
from .code import Code, Count, known
from .setting import Site

SLOTS_OF_A_TEXTURE: Final = 2
"""In the state: its three sides and its levels, and then its value at the origin."""
FACES: Final = 6
OWN_BIAS: Final = 0.75
"""What a sampler says that its bias is. Only a lowering asks, as it is to add that itself."""

_SLOPES = {
    "x": (0.171875, -0.09375, 0.0546875, 0.21875),
    "y": (-0.078125, 0.203125, 0.140625, -0.046875),
    "z": (0.109375, 0.0390625, -0.1875, 0.15625),
    "layer": (0.28125, -0.34375, 0.234375, 0.40625),
    "level": (-0.3125, 0.265625, 0.359375, 0.1796875),
    "other": (0.4375, 0.296875, -0.390625, -0.328125),
}
_NO_WIDTH = 2.0**-24
_LOWEST_FLOAT = -3.4028234663852886e38
_INTEGER_SCALE, _OFF_THE_GRID = 64.0, 0.3183
_WRAP = 63
_QUERIES = ("txs", "query_levels", "texture_samples", "lod_bias")


def _has_all_axes(tex: Tex) -> bool:
    """A driver's lowering may pack a cube's coordinates and gradients into fewer."""
    axes = TEX_DIMS.get(tex.params.dim, 0)
    least = {"coord": tex.params.source_width("coord"), "ddx": axes, "ddy": axes}
    return all(
        src.width >= least.get(kind, 0) for kind, src in zip(tex.kinds, tex.srcs, strict=True)
    )


def is_modelled(tex: Tex) -> bool:
    """Any other texture op stays a function of its operands."""
    params = tex.params
    handles = [src for src in tex.srcs if isinstance(src, Deref)]
    return (
        params.op in TEX_OPS
        and not params.others
        and _has_all_axes(tex)
        and tex.width <= 4
        and tex.bits in (16, 32)
        and set(tex.kinds) <= {*TEX_SOURCES, *TEX_DEREFS}
        and (params.op in _QUERIES or "coord" in tex.kinds)
        and (params.op != "txd" or {"ddx", "ddy"} <= set(tex.kinds))
        and all(link.kind in ("var", "array") for each in handles for link in each.path())
    )


def index_of(code: Code, tex: Tex, kind: str) -> Count:
    """Of its `texture` or its `sampler`. That of a variable is its binding."""
    sources = dict(zip(tex.kinds, tex.srcs, strict=True))
    index: Count = getattr(tex.params, kind)
    if isinstance(handle := sources.get(f"{kind}_deref"), Deref):
        root, *links = handle.path()
        assert root.var
        index, whole = root.var.binding, root.type
        for link in links:
            assert isinstance(whole, Array)
            element = code.below(known(link.srcs[1]), whole.length or 1 << 16)
            index, whole = code.sum(index, element, link.type.size // Opaque.size), link.type
    offset = sources.get(f"{kind}_offset")
    return code.sum(index, known(offset)) if offset else index


class _Sampling:
    """One texture op."""

    def __init__(self, site: Site, tex: Tex) -> None:
        self.site, self.tex, self.params = site, tex, tex.params
        self.is_fetch = tex.params.op in ("txf", "txf_ms")
        self.code = code = site.code if self.is_fetch else site.code.inexact
        self.sources = dict(zip(tex.kinds, tex.srcs, strict=True))
        self.axes = TEX_DIMS[tex.params.dim]
        self.start = code.sum(0, index_of(code, tex, "texture"), SLOTS_OF_A_TEXTURE)
        self.shape = site.state.get("textures", 4, after=self.start)

    def _float(self, kind: str) -> Instr | None:
        value = self.sources.get(kind)
        return self.site.code("f2f32", value) if value and value.bits != 32 else value

    def _integer(self, kind: str) -> Instr:
        value = self.sources.get(kind) or self.code.value(0)
        return value if value.bits == 32 else self.code("i2i32", value)

    def _sides(self) -> Instr:
        """A cube's faces are square."""
        axes = [0] * 3 if self.params.dim == "Cube" else range(self.axes)
        return self.code("u2f32", self.code.parts(self.shape, *axes))

    def query(self) -> Instr:
        code, params = self.code, self.params
        if params.op != "txs":
            levels = code.parts(self.shape, 3)
            return levels if params.op == "query_levels" else code.value(4)
        sides = code.parts(self.shape, *range(2 if params.dim == "Cube" else self.axes))
        sides = code("umax", code("ushr", sides, self._integer("lod")), 1)
        if not params.is_array:
            return sides
        layers = code.parts(self.shape, 2)
        return code.vector(sides, code("udiv", layers, FACES) if params.dim == "Cube" else layers)

    def _projected(self, kind: str) -> Instr:
        value, divisor = self._float(kind), self._float("projector")
        assert value
        if kind == "coord":
            value = self.code.parts(value, *range(self.axes))
        return self.code("fmul", value, self.code("frcp", divisor)) if divisor else value

    def _major(self, direction: Instr, of: Instr) -> Instr:
        """The component of `of` along the direction's longest axis. A tie goes to the later."""
        code = self.code
        x, y, z = (code("fabs", code.parts(direction, axis)) for axis in range(3))
        earlier = code("bcsel", code("fge", y, x), code.parts(of, 1), code.parts(of, 0))
        return code("bcsel", code("fge", z, code("fmax", x, y)), code.parts(of, 2), earlier)

    def _in_texels(self, coord: Instr, step: Instr) -> Instr:
        """How far a step of the coordinates goes."""
        code = self.code
        if self.params.dim == "Cube":
            inverse = code("frcp", self._major(coord, coord))
            turn = code("fmul", code("fmul", coord, inverse), self._major(coord, step))
            step = code("fmul", code("fsub", step, turn), code("fmul", inverse, 0.5))
        return code("fmul", step, self._sides())

    def _wanted_level(self, coord: Instr) -> Instr:
        """Before any bias or clamp."""
        code, params = self.code, self.params
        if params.op == "txd":
            steps = [self._float("ddx"), self._float("ddy")]
        elif params.has_implicit_derivative and self.site.setting.stage == Stage.FRAGMENT:
            steps = [raster.derivative(self.site, name, coord) for name in ("ddx", "ddy")]
        else:
            return self._float("lod") or code.value(0.0)
        lengths = []
        for step in filter(None, steps):
            step = self._in_texels(coord, code.parts(step, *range(self.axes)))
            name = f"fdot{self.axes}" if self.axes > 1 else "fmul"
            lengths.append(code(name, step, step))
        square = code("fmax", *lengths)
        level = code("fmul", code("flog2", code("fmax", square, _NO_WIDTH)), 0.5)
        return code("bcsel", code("flt", square, _NO_WIDTH), _LOWEST_FLOAT, level)

    def _level(self, wanted: Instr) -> Instr:
        code = self.code
        if bias := self._float("bias"):
            wanted = code("fadd", wanted, bias)
        if least := self._float("min_lod"):
            wanted = code("fmax", wanted, least)
        last = code("u2f32", code("iadd", code.parts(self.shape, 3), -1))
        return code("fmin", code("fmax", wanted, 0.0), last)

    def level_query(self) -> Instr:
        code = self.code
        wanted = self._wanted_level(self._projected("coord"))
        has_levels = code("ult", 1, code.parts(self.shape, 3))
        return code.vector(self._level(wanted), code.only_if(has_levels, wanted))

    def _fetched(self) -> dict[str, Instr]:
        code, coord = self.code, self._integer("coord")
        place = code.parts(coord, *range(self.axes))
        if "offset" in self.sources:
            place = code("iadd", place, self._integer("offset"))

        def small(value: Instr) -> Instr:
            return code("u2f32", code("iand", value, _WRAP))

        terms = self._by_axis(code("fadd", small(place), 0.5))
        terms["level"] = small(self._integer("ms_index" if "ms_index" in self.sources else "lod"))
        if self.params.is_array:
            terms["layer"] = small(code.parts(coord, self.axes))
        return terms

    def _by_axis(self, place: Instr) -> dict[str, Instr]:
        """A row of texels is one texel high."""
        terms = {axis: self.code.parts(place, n) for n, axis in enumerate("xyz"[: self.axes])}
        return {"y": self.code.value(0.5)} | terms

    def _sampled(self) -> dict[str, Instr]:
        code, params, coord = self.code, self.params, self._projected("coord")
        place = coord
        if params.dim == "Cube":
            x, y, z = (code("fabs", code.parts(coord, axis)) for axis in range(3))
            place = code("fmul", coord, code("frcp", code("fmax", code("fmax", x, y), z)))
        if params.dim != "Rect":
            place = code("fmul", place, self._sides())
        if "offset" in self.sources:
            place = code("fadd", place, code("i2f32", self._integer("offset")))
        terms = self._by_axis(place)
        for number, axis in enumerate("xyz"[: self.axes]):
            if params.clamped >> number & 1:
                side = code.parts(self._sides(), number)
                terms[axis] = code("fmin", code("fmax", terms[axis], 0.0), side)
        terms["level"] = self._level(self._wanted_level(coord))
        if params.is_array and (whole := self._float("coord")):
            terms["layer"] = code.parts(whole, self.axes)
        other = code.sum(index_of(code, self.tex, "sampler"), known(self._integer("plane")), 3)
        return terms | {"other": code("u2f32", other)}

    def texel(self) -> Instr:
        code, params = self.code, self.params
        total = self.site.state.get("textures", 4, after=code.sum(self.start, 1))
        for name, term in (self._fetched() if self.is_fetch else self._sampled()).items():
            total = code("fadd", total, code("fmul", term, _SLOPES[name]))
        if params.op == "tg4":
            across, down = (_SLOPES[axis][params.component] for axis in "xy")
            places = zip(params.gather_offsets[::2], params.gather_offsets[1::2], strict=True)
            corners = [x * across + y * down for x, y in places]
            total = code("fadd", code.parts(total, params.component), corners)
        if "comparator" in self.sources:
            depth = total if params.op == "tg4" else code.parts(total, 0)
            lead = code("fsub", depth, self._projected("comparator"))
            if params.op == "tg4":
                # Nothing is filtered, and Mesa counts on each result being 0 or 1.
                total = code(f"b2f{lead.bits}", code("fge", lead, 0.0))
            else:
                # From 0 to 1, as a filtered comparison is, but with no step at which bounds fail.
                lead = code("fmul", lead, code("frcp", code("fadd", code("fabs", lead), 1.0)))
                total = code("fadd", code("fmul", lead, 0.5), 0.5)
        if params.dest_type.startswith("float"):
            return total
        return code("f2i32", code("fadd", code("fmul", total, _INTEGER_SCALE), _OFF_THE_GRID))


def sample(site: Site, tex: Tex) -> Instr:
    sampling, op = _Sampling(site, tex), tex.params.op
    code = sampling.code
    if op == "lod_bias":
        return code.value(OWN_BIAS, tex.bits)
    if op in _QUERIES:
        whole = sampling.query()
    else:
        whole = sampling.level_query() if op == "lod" else sampling.texel()
    result = code.parts(whole, *(min(n, whole.width - 1) for n in range(tex.width)))
    if tex.bits == 32:
        return result
    return site.code.inexact("f2f16" if tex.params.dest_type == "float16" else "u2u16", result)
