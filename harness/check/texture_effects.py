"""The effect of `lower_tex`, whose options make up for what a sampler or a device does."""

from collections.abc import Callable
from typing import TypeAlias

from ...interp.lowering.graphics.code import Code
from ...interp.lowering.graphics.sampler import FACES
from ...ir.clone import clone_instr
from ...ir.errors import UnsupportedError
from ...ir.nodes import Instr, Tex
from ...ir.textures import COUNTS
from ..passes.textures import PLANES

Options: TypeAlias = Callable[[str], int]
"""The value of each of the pass's options. Most are masks of textures or of samplers."""

_BROADCOM_ORDER = (2, 3, 1, 0)
_RED_AND_BLUE = {"bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593), "bt601": (0.299, 0.114)}
"""Their shares of the luma, by ITU-R recommendation."""
_SLACK = 32.0
"""Added and taken away again, it widens a bound by what the rounding of coefficients may do."""


def _from_srgb(code: Code, colour: Instr) -> Instr:
    curved = code("fpow", code("fdiv", code("fadd", colour, 0.055), 1.055), 2.4)
    linear = code("bcsel", code("fge", 0.04045, colour), code("fdiv", colour, 12.92), curved)
    return code("fsat", linear)


def _from_video(code: Code, tex: Tex, layout: str, has: Callable[[str], bool]) -> Instr:
    def channel(place: str) -> Instr:
        sources = dict(zip(tex.kinds, tex.srcs, strict=True))
        plane = code.builder.tex(tex.params, 4, **sources, plane=code.value(int(place[0])))
        return code.parts(plane, "xyzw".index(place[1]))

    luma, blue, red, *alpha = map(channel, PLANES[layout].split())
    of_red, of_blue = next(
        shares
        for name, shares in _RED_AND_BLUE.items()
        if name == "bt601" or has(f"{name}_external")
    )
    is_full = has("yuv_full_range_external")
    luma = luma if is_full else code("fmul", code("fadd", luma, -16 / 255), 255 / 219)
    blue, red = (
        code(
            "fmul",
            code("fadd", chroma, -128 / 255),
            2 * (1 - share) * (1 if is_full else 255 / 224),
        )
        for chroma, share in ((blue, of_blue), (red, of_red))
    )
    of_green = 1 - of_red - of_blue
    green = code("ffma", blue, -of_blue / of_green, code("fmul", red, -of_red / of_green))
    colour = code("fadd", code.vector(red, green, blue), luma)
    colour = code("fadd", code("fadd", colour, _SLACK), -_SLACK)
    # No real texel is infinite, as ours are for such coordinates. There the alpha is left open too.
    opacity = code("ffma", code.parts(colour, 1), 0.0, alpha[0] if alpha else 1.0)
    return code.vector(colour, opacity)


def as_the_device_samples(code: Code, tex: Tex, option: Options) -> Instr:
    params = tex.params

    def has(mask: str) -> bool:
        if option(mask) and "texture_offset" in tex.kinds:
            raise UnsupportedError(f"{mask} goes by a texture's index, and one is computed")
        return bool(option(mask) >> params.texture & 1)

    if "texture_offset" not in tex.kinds:
        for layout in (layout for layout in PLANES if has(f"lower_{layout}_external")):
            return _from_video(code, tex, layout, has)
    code.builder.add(twin := clone_instr(tex))
    if params.uses_sampler:
        masks = (option(f"saturate_{axis}") >> params.sampler & 1 for axis in "str")
        twin.params = params._replace(clamped=sum(bit << n for n, bit in enumerate(masks)))
    value: Instr = twin
    is_gather, is_texel = params.op == "tg4", params.op not in (*COUNTS, "lod")
    is_colour = is_texel and "comparator" not in tex.kinds
    # The swizzles themselves are never drawn, so each channel becomes the first.
    is_swizzled = is_colour and has("swizzle_result")
    if is_gather and is_swizzled:
        twin.params = twin.params._replace(component=0)
    if is_gather and option("lower_tg4_broadcom_swizzle"):
        value = code.parts(value, *_BROADCOM_ORDER)
    if is_colour and has("lower_srgb"):
        if not is_gather:
            value = code.vector(_from_srgb(code, code.parts(value, 0, 1, 2)), code.parts(value, 3))
        elif twin.params.component < 3:
            value = _from_srgb(code, value)
    if is_swizzled and not is_gather:
        value = code.parts(value, 0, 0, 0, 0)
    is_of_cubes = (params.op, params.dim, params.is_array) == ("txs", "Cube", True)
    if is_of_cubes and option("lower_txs_cube_array"):
        value = code("udiv", value, (1, 1, FACES))
    return value
