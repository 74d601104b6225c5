"""The names of types, in both directions."""

import re
from collections.abc import Callable
from typing import Final

from .types import (
    FLOAT_SCALARS,
    SCALARS,
    VECTOR_WIDTHS,
    Array,
    Image,
    Matrix,
    Opaque,
    Struct,
    Type,
    Vector,
)

_IMAGE_PREFIXES = {"float": "", "int": "i", "uint": "u", "int64_t": "i64", "uint64_t": "u64"}
_IMAGE_DIMS = {
    "1D": "1D",
    "2D": "2D",
    "3D": "3D",
    "Cube": "Cube",
    "Rect": "2DRect",
    "Buf": "Buffer",
}
_EXPLICIT = re.compile(r"(\w+?)x(\d{1,9})a(\d{1,9})B(RM)?")
_OPAQUE = re.compile(
    r"[iuv]?(64)?(sampler|texture|image|subpassInput)([123]D|Cube|Buffer|External|MS|Shadow|$)\w*"
    r"|atomic_uint|void|bfloat16_t|(bf16|e4m3fn|e5m2)vec\d+|e4m3fn_t|e5m2_t"
)


def type_name(type_: Type, struct_name: Callable[[Struct], str] = lambda s: s.name) -> str:
    match type_:
        case Vector():
            prefix = SCALARS[type_.base].vector_prefix
            plain = type_.base if type_.width == 1 else f"{prefix}vec{type_.width}"
            return plain + _layout_suffix(type_)
        case Matrix():
            rows = "" if type_.rows == type_.columns else f"x{type_.rows}"
            plain = f"{SCALARS[type_.base].vector_prefix}mat{type_.columns}{rows}"
            return plain + _layout_suffix(type_) + "RM" * type_.row_major
        case Array():
            element: Type = type_
            dimensions = ""
            while isinstance(element, Array):
                stride = f",stride={element.stride}" if element.stride else ""
                dimensions += f"[{element.length or ''}{stride}]"
                element = element.element
            return type_name(element, struct_name) + dimensions
        case Struct():
            return struct_name(type_)
        case Image():
            dim = _IMAGE_DIMS[type_.dim]
            return f"{_IMAGE_PREFIXES[type_.base]}image{dim}{'Array' * type_.arrayed}"
    return type_.name


def _layout_suffix(type_: Vector | Matrix) -> str:
    explicit = type_.stride or type_.explicit_align
    return f"x{type_.stride}a{type_.explicit_align}B" if explicit else ""


_BUILTINS: list[Type] = [
    *(Vector(base, width) for base in SCALARS for width in VECTOR_WIDTHS),
    *(Matrix(base, c, r) for base in FLOAT_SCALARS for c in (2, 3, 4) for r in (2, 3, 4)),
    *(Image(dim, False, base) for dim in _IMAGE_DIMS for base in _IMAGE_PREFIXES),
    *(Image(dim, True, base) for dim in ("1D", "2D", "Cube") for base in _IMAGE_PREFIXES),
]
BUILTIN_TYPES: Final = {type_name(type_): type_ for type_ in _BUILTINS}


def builtin_type(name: str) -> Type | None:
    """The type called `name`, unless that is a struct or an array."""
    if name in BUILTIN_TYPES:
        return BUILTIN_TYPES[name]
    if explicit := _EXPLICIT.fullmatch(name):
        plain, stride, align = BUILTIN_TYPES.get(explicit[1]), int(explicit[2]), int(explicit[3])
        if align.bit_count() > 1 or (align and stride % align):
            return None
        if isinstance(plain, Matrix) and (stride or not explicit[4]):
            return Matrix(plain.base, plain.columns, plain.rows, stride, align, bool(explicit[4]))
        if isinstance(plain, Vector) and plain.width > 1 and not explicit[4]:
            return Vector(plain.base, plain.width, stride, align)
    return Opaque(name) if _OPAQUE.fullmatch(name) else None
