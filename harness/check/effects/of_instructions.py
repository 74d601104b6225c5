"""The effects that replace one instruction at a time."""

from collections.abc import Callable, Mapping
from typing import Final, NamedTuple, TypeAlias

from ....interp.lowering.graphics.code import Code, known
from ....interp.lowering.graphics.expansions import stage_variable
from ....interp.lowering.rewriting import rewrite
from ....ir.clone import clone_instr
from ....ir.flags import Mode
from ....ir.nodes import Instr, Intrinsic, Shader, Tex
from ....ir.slots import IoIndices
from ...model.parameters import Argument
from .of_textures import as_the_device_samples

_COLOURS = ("VARYING_SLOT_COL", "VARYING_SLOT_BFC", "FRAG_RESULT_COLOR", "FRAG_RESULT_D")
_NO_COLOUR = "FRAG_RESULT_DEPTH"
_LARGEST_INVERSE = 2.0**14
_OFF_CENTRE = ("centroid", "sample", "at_sample")

Effect: TypeAlias = Callable[[Shader, Mapping[str, Argument], Mapping[str, int]], None]
"""Changes one stage, by the pass's arguments and the compiler's options."""


def number_in(arguments: Mapping[str, Argument], parameter: str) -> int:
    value = arguments.get(parameter, 0)
    assert isinstance(value, int)
    return value


class _Site(NamedTuple):
    code: Code
    instr: Instr
    arguments: Mapping[str, Argument]
    options: Mapping[str, int]

    @property
    def name(self) -> str:
        return self.instr.op.name if isinstance(self.instr, Intrinsic) else ""

    def number(self, parameter: str) -> int:
        return number_in(self.arguments, parameter)

    def again(self) -> Instr:
        self.code.builder.add(twin := clone_instr(self.instr))
        return twin

    def _location(self, mode: int) -> str:
        assert isinstance(self.instr, Intrinsic)
        var = stage_variable(self.instr.srcs[0])
        return str(var.slot.location) if var and var.mode == mode else ""

    @property
    def output(self) -> str:
        """The location that it stores to, if it does."""
        if self.name == "store_output" and isinstance(self.instr, Intrinsic):
            return str(self.instr.op.io.slot.location)
        return self._location(Mode.SHADER_OUT) if self.name == "store_deref" else ""

    @property
    def is_position(self) -> bool:
        is_input = self.name == "load_deref" and self._location(Mode.SHADER_IN).endswith("_POS")
        return is_input or self.name == "load_frag_coord"

    def storing(self, change: Callable[[Instr], Instr]) -> Instr:
        assert isinstance(self.instr, Intrinsic)
        value = change(self.instr.source("value"))
        twin = self.again()
        twin.srcs[self.instr.op.sources["value"]] = value
        return twin


def _clip_halfz(site: _Site) -> Instr | None:
    """Depth goes from the range of -w to w into that of 0 to w."""
    code = site.code

    def moved(position: Instr) -> Instr:
        z, w = (code.parts(position, n) for n in (2, 3))
        return code.vector(code.parts(position, 0, 1), code("fmul", code("fadd", z, w), 0.5), w)

    return site.storing(moved) if site.output == "VARYING_SLOT_POS" else None


def _point_size(site: _Site) -> Instr | None:
    """It is clamped. A limit of 0 is none."""

    def clamped(size: Instr) -> Instr:
        for opcode, limit in (("fmax", site.number("min")), ("fmin", site.number("max"))):
            size = site.code(opcode, size, float(limit)) if limit else size
        return size

    return site.storing(clamped) if site.output == "VARYING_SLOT_PSIZ" else None


def _clamp_color_outputs(site: _Site) -> Instr | None:
    is_colour = site.output.startswith(_COLOURS) and site.output != _NO_COLOUR
    return site.storing(lambda colour: site.code("fsat", colour)) if is_colour else None


def _fragcoord_wtrans(site: _Site) -> Instr | None:
    if not site.is_position or site.instr.width < 4:
        return None
    code, position = site.code, site.again()
    return code.vector(code.parts(position, 0, 1, 2), code("frcp", code.parts(position, 3)))


def _frag_coord_to_pixel_coord(site: _Site) -> Instr | None:
    """The position is that of the pixel's corner."""
    if site.name != "load_frag_coord":
        return None
    return site.code("fadd", site.again(), (-0.5, -0.5, 0.0, 0.0)[: site.instr.width])


def _patch_vertices(site: _Site) -> Instr | None:
    count = site.number("static_count")
    return site.code.value(count) if count and site.name == "load_patch_vertices_in" else None


def _single_sampled(site: _Site) -> Instr | None:
    """A pixel has one sample, at its centre."""
    code, instr, name = site.code, site.instr, site.name
    if name in ("load_sample_id", "load_sample_pos"):
        return code.value(0 if name.endswith("id") else (0.5, 0.5))
    if name == "load_sample_mask_in":
        if site.options.get("lower_helper_invocation"):
            return None
        is_helper = code.builder.stage_intrinsic("load_helper_invocation", bits=1)
        return code("b2i32", code("inot", is_helper))
    if name in ("interp_deref_at_centroid", "interp_deref_at_sample"):
        return code.builder.intrinsic(
            "load_deref", instr.srcs[0], bits=instr.bits, width=instr.width
        )
    if name.removeprefix("load_barycentric_") in _OFF_CENTRE and isinstance(instr, Intrinsic):
        io = IoIndices(instr.op.io.slot)
        return code.builder.stage_intrinsic("load_barycentric_pixel", width=2, io=io)
    return None


def _wpos_center(site: _Site) -> Instr | None:
    """The position moves by that of the sample."""
    if site.name != "load_frag_coord":
        return None
    code, position = site.code, site.again()
    sample = code.builder.stage_intrinsic("load_sample_pos_or_center", width=2)
    return code("fadd", position, code.parts(code.vector(sample, 0.0, 0.0), *range(position.width)))


def _viewport_transform(site: _Site) -> Instr | None:
    """The position is divided by w, scaled and moved. Releases differ where w is tiny."""
    code = site.code

    def on_screen(position: Instr) -> Instr:
        scale, offset = (
            code.builder.stage_intrinsic(f"load_viewport_{part}", width=3)
            for part in ("scale", "offset")
        )
        inverse = code("frcp", code.parts(position, 3))
        inverse = code.only_if(code("flt", code("fabs", inverse), _LARGEST_INVERSE), inverse)
        divided = code("fmul", code.parts(position, 0, 1, 2), inverse)
        return code.vector(code("fadd", code("fmul", divided, scale), offset), inverse)

    return site.storing(on_screen) if site.output == "VARYING_SLOT_POS" else None


def _sysval(site: _Site) -> Instr | None:
    names = site.arguments["op"]
    is_inlined = isinstance(names, frozenset) and site.name.removeprefix("load_") in names
    return site.code.value(site.number("imm"), site.instr.bits) if is_inlined else None


def _uniforms(site: _Site) -> Instr | None:
    """A load of words from a constant place in the first buffer gets those that are known."""
    code, load = site.code, site.instr
    if site.name != "load_ubo" or load.bits != 32:
        return None
    buffer, offset = map(known, load.srcs)
    if buffer != 0 or not isinstance(offset, int):
        return None
    words, value, loaded = site.number("words"), site.number("value"), site.again()
    return code.vector(
        *(
            (value + place) % 2**32 if words >> place & 1 else code.parts(loaded, lane)
            for lane, place in enumerate(range(offset // 4, offset // 4 + load.width))
        )
    )


def _tex(site: _Site) -> Instr | None:
    if not isinstance(site.instr, Tex):
        return None
    return as_the_device_samples(site.code, site.instr, site.number)


def _everywhere(effect: Callable[[_Site], Instr | None]) -> Effect:
    def apply(stage: Shader, arguments: Mapping[str, Argument], options: Mapping[str, int]) -> None:
        rewrite(stage, lambda b, i: effect(_Site(Code(b).inexact, i, arguments, options)))
        for var in stage.variables if effect is _single_sampled else ():
            var.slot = var.slot._replace(sampling="")

    return apply


OF_INSTRUCTIONS: Final = {
    effect.__name__.removeprefix("_"): _everywhere(effect)
    for effect in (
        _clip_halfz,
        _point_size,
        _clamp_color_outputs,
        _fragcoord_wtrans,
        _frag_coord_to_pixel_coord,
        _patch_vertices,
        _single_sampled,
        _wpos_center,
        _viewport_transform,
        _sysval,
        _uniforms,
        _tex,
    )
}
