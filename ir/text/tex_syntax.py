"""Texture instructions as text. Ours gives the dimensions, which `nir_print` loses in part."""

import re
from collections.abc import Callable

from ..flags import DATA_TYPES
from ..nodes import Instr, Tex
from ..textures import NO_GATHER_OFFSETS, TEX_DIMS, TexParams
from .scanner import Line

_OFFSET_PAIR = r"\(-?\d{1,2},\s*-?\d{1,2}\)"


def tex_text(tex: Tex, sources: list[str]) -> str:
    params = tex.params
    parts = [f"{source} ({kind})" for source, kind in zip(sources, tex.kinds, strict=True)]
    if params.op == "tg4":
        parts.append(f"{params.component} (gather_component)")
    if (offsets := params.gather_offsets) != NO_GATHER_OFFSETS:
        parts.append(
            f"{{ {', '.join(map(str, zip(offsets[::2], offsets[1::2], strict=True)))} }} (offsets)"
        )
    parts.append(f"{params.texture} (texture)")
    parts += [f"{params.sampler} (sampler)"] * params.uses_sampler
    parts += ["texture non-uniform"] * params.texture_non_uniform
    parts += ["sampler non-uniform"] * params.sampler_non_uniform
    parts += params.others
    parts.append(f"{params.dim}{' array' * params.is_array} (dim)")
    return f"({params.dest_type}){params.op} {', '.join(parts)}"


def parse_tex(
    line: Line, dest_type: str, bits: int, width: int, source: Callable[[Line], Instr]
) -> Tex:
    """Read from just after the result's type."""
    op = line.expect(r"(\w+)", "a texture op")[1]
    if dest_type not in DATA_TYPES and not dest_type.startswith("bool"):
        raise line.unsupported(f"the texture op '({dest_type}){op}'")
    line.take(r"\(pre-dispatchable\)")
    params, sources, dim = TexParams(op, dest_type), {}, None
    line.take(",")
    while True:
        if line.take("(?=%)"):
            value, kind = source(line), line.expect(r"\((\w+)\)", "a kind such as (coord)")[1]
            if kind in sources:
                raise line.error(f"the texture op has two sources of the kind {kind}")
            sources[kind] = value
        elif found := line.take(rf"({'|'.join(TEX_DIMS)})(\s+array)?\s+\(dim\)"):
            dim = (found[1], bool(found[2]))
        elif found := line.take(rf"({'|'.join(TEX_DIMS)})$"):
            # Mesa does not print whether it is an array.
            dim = (found[1], "coord" in sources and sources["coord"].width > TEX_DIMS[found[1]])
        else:
            params = _parse_parameter(line, params)
        if not line.take(","):
            break
    name, is_array = dim or _guess_dim(sources)
    params = params._replace(dim=name, is_array=is_array)
    return Tex(bits, width, list(sources.values()), tuple(sources), params)


def _parse_parameter(line: Line, params: TexParams) -> TexParams:
    if found := line.take(r"([0-3])\s+\(gather_component\)"):
        return params._replace(component=int(found[1]))
    if found := line.take(r"(\d{1,9})\s+\(texture\)"):
        return params._replace(texture=int(found[1]))
    if found := line.take(r"(\d{1,9})\s+\(sampler\)"):
        return params._replace(sampler=int(found[1]))
    if found := line.take(rf"\{{\s*(?:{_OFFSET_PAIR},?\s*){{4}}\}}\s+\(offsets\)"):
        return params._replace(gather_offsets=tuple(map(int, re.findall(r"-?\d+", found[0]))))
    if line.take(r"texture\s+non-uniform"):
        return params._replace(texture_non_uniform=True)
    if line.take(r"sampler\s+non-uniform"):
        return params._replace(sampler_non_uniform=True)
    if line.take(r"skip_helpers\b"):
        return params
    other = line.expect(r"([\w= -]{1,60})(?=,|$)", "a source or a parameter")[1]
    return params._replace(others=(*params.others, other))


def _guess_dim(sources: dict[str, Instr]) -> tuple[str, bool]:
    """One that fits the sources."""
    coordinates = sources["coord"].width if "coord" in sources else 2
    if "offset" in sources and sources["offset"].width == coordinates - 1 in (1, 2):
        return f"{coordinates - 1}D", True
    return {1: ("1D", False), 3: ("3D", False), 4: ("Cube", True)}.get(coordinates, ("2D", False))
