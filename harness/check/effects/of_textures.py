"""The effect of `lower_tex`, whose options make up for what a sampler or a device does."""

from collections.abc import Callable
from typing import TypeAlias

from ....interp.lowering.graphics.code import Code
from ....interp.lowering.graphics.sampler import FACES, OWN_BIAS
from ....ir.clone import clone_instr
from ....ir.errors import UnsupportedError
from ....ir.nodes import Instr, Tex
from ....ir.textures import COUNTS, NO_GATHER_OFFSETS
from ...passes.textures import PLANES, SWIZZLES

Options: TypeAlias = Callable[[str], int]
"""The value of each of the pass's options. Most are masks of textures or of samplers."""

_ZERO = 4
"""Of a swizzle. One follows it."""
_BROADCOM_ORDER = (2, 3, 1, 0)
_RED_AND_BLUE = {"bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593), "bt601": (0.299, 0.114)}
"""Their shares of the luma, by ITU-R recommendation."""
_SLACK = 32.0
"""Added and taken away again, it widens a bound by what the rounding of coefficients may do."""


def _from_srgb(code: Code, colour: Instr) -> Instr:
    curved = code("fpow", code("fdiv", code("fadd", colour, 0.055), 1.055), 2.4)
    linear = code("bcsel", code("fge", 0.04045, colour), code("fdiv", colour, 12.92), curved)
    return code("fsat", linear)


def _from_video(code: Code, tex: Tex, layout: str, has: Callable[[str], bool], scale: int) -> Instr:
    def channel(place: str) -> Instr:
        sources = dict(zip(tex.kinds, tex.srcs, strict=True))
        plane = code.builder.tex(tex.params, 4, **sources, plane=code.value(int(place[0])))
        return code("fmul", code.parts(plane, "xyzw".index(place[1])), float(scale or 1))

    luma, blue, red, *alpha = map(channel, PLANES[layout].split())
    of_red, of_blue = next(
        shares
        for name, shares in _RED_AND_BLUE.items()
        if name == "bt601" or has(f"{name}_external")
    )
    # Codes of over 8 bits lie in the low bits of 16.
    depth = next((bits for bits in (10, 12) if has(f"lower_sx{bits}_external")), 8)
    step, top, stored_top = 1 << depth - 8, (1 << depth) - 1, 0xFF if depth == 8 else 0xFFFF
    is_full = has("yuv_full_range_external")

    def decoded(value: Instr, origin: int, span: int, factor: float = 1) -> Instr:
        shifted = code("ffma", value, float(stored_top), float(-origin * step))
        return code("fmul", shifted, factor / (top if is_full else span * step))

    luma = decoded(luma, 0 if is_full else 16, 219)
    blue, red = decoded(blue, 128, 224, 2 - 2 * of_blue), decoded(red, 128, 224, 2 - 2 * of_red)
    of_green = 1 - of_red - of_blue
    green = code("ffma", blue, -of_blue / of_green, code("fmul", red, -of_red / of_green))
    colour = code("fadd", code.vector(red, green, blue), luma)
    colour = code("fadd", code("fadd", colour, _SLACK), -_SLACK)
    # No real texel is infinite, as ours are for such coordinates. There the alpha is left open too.
    opacity = code("ffma", code.parts(colour, 1), 0.0, alpha[0] if alpha else 1.0)
    return code.vector(colour, opacity)


def _biased(code: Code, tex: Tex) -> Tex:
    """A copy that adds the sampler's own bias. A level may then have only 16 bits."""
    sources, params = dict(zip(tex.kinds, tex.srcs, strict=True)), tex.params
    if params.op == "txd":
        sources |= {kind: code("fmul", sources[kind], 2**OWN_BIAS) for kind in ("ddx", "ddy")}
    else:
        kind = "lod" if params.op == "txl" else "bias"
        given = code("f2f16", sources[kind]) if kind in sources else code.value(0.0, 16)
        sources[kind] = code("fadd", given, OWN_BIAS)
        params = params._replace(op="txb") if params.op == "tex" else params
    return code.builder.tex(params, tex.width, **sources)


def _in_broadcom_order(code: Code, gather: Tex, splits_offsets: bool) -> Instr:
    """One with four offsets may first become four gathers, each of which gives its last texel."""
    offsets = gather.params.gather_offsets
    if not splits_offsets or offsets == NO_GATHER_OFFSETS:
        return code.parts(gather, *_BROADCOM_ORDER)
    params = gather.params._replace(gather_offsets=NO_GATHER_OFFSETS)
    sources = dict(zip(gather.kinds, gather.srcs, strict=True))
    pairs = (code.vector(*map(code.value, offsets[n : n + 2])) for n in range(0, len(offsets), 2))
    gathers = (code.builder.tex(params, gather.width, **sources, offset=pair) for pair in pairs)
    return code.vector(*(code.parts(one, _BROADCOM_ORDER[-1]) for one in gathers))


def _swizzled(code: Code, tex: Tex, value: Instr, choice: int) -> Instr:
    """One channel, by its place or as a constant."""
    if choice < _ZERO:
        return code.parts(value, choice)
    constant = choice - _ZERO
    return code.value(float(constant) if tex.params.dest_type.startswith("float") else constant)


def as_the_device_samples(code: Code, tex: Tex, option: Options) -> Instr:
    params = tex.params

    is_computed = bool({"texture_offset", "texture_deref"}.intersection(tex.kinds))

    def has(mask: str) -> bool:
        if option(mask) and is_computed:
            raise UnsupportedError(f"{mask} goes by a texture's index, and one is computed")
        return bool(option(mask) >> params.texture & 1)

    for layout in () if is_computed else PLANES:
        if has(f"lower_{layout}_external"):
            return _from_video(code, tex, layout, has, option("scale_factor"))
    if option("lower_sampler_lod_bias") and params.uses_sampler and params.op != "tg4":
        twin = _biased(code, tex)
    else:
        code.builder.add(twin := clone_instr(tex))
    if params.uses_sampler:
        masks = (option(f"saturate_{axis}") >> params.sampler & 1 for axis in "str")
        twin.params = twin.params._replace(clamped=sum(bit << n for n, bit in enumerate(masks)))
    value: Instr = twin
    is_gather, is_texel = params.op == "tg4", params.op not in (*COUNTS, "lod")
    is_colour = is_texel and "comparator" not in tex.kinds
    swizzle = [option(name) for name in SWIZZLES] if is_colour and has("swizzle_result") else []
    if is_gather and swizzle:
        if (choice := swizzle[params.component]) >= _ZERO:
            return code.vector(*[_swizzled(code, tex, value, choice)] * 4)
        twin.params = twin.params._replace(component=choice)
    if is_gather and option("lower_tg4_broadcom_swizzle"):
        value = _in_broadcom_order(code, twin, bool(option("lower_tg4_offsets")))
    if is_colour and has("lower_srgb"):
        if not is_gather:
            value = code.vector(_from_srgb(code, code.parts(value, 0, 1, 2)), code.parts(value, 3))
        elif twin.params.component < 3:
            value = _from_srgb(code, value)
    if swizzle and not is_gather:
        value = code.vector(*(_swizzled(code, tex, value, choice) for choice in swizzle))
    is_of_cubes = (params.op, params.dim, params.is_array) == ("txs", "Cube", True)
    if is_of_cubes and option("lower_txs_cube_array"):
        value = code("udiv", value, (1, 1, FACES))
    return value
