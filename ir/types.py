"""Types of variables and derefs, and their layout in memory.

A stride of 0 or an offset of `None` means that the type has no explicit layout. Such a type still
has a size: it gets the natural layout, where each scalar is aligned to its own size.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple, TypeAlias

VECTOR_WIDTHS: Final = (1, 2, 3, 4, 5, 8, 16)
BIT_SIZES: Final = (1, 8, 16, 32, 64)

RUNTIME_ARRAY_LENGTH: Final = 16
"""How many elements an unsized array counts for in the size of its type."""


class Scalar(NamedTuple):
    """A base type's size, and the prefix of its vectors' names."""

    bits: int
    vector_prefix: str

    @property
    def size(self) -> int:
        return 4 if self.bits == 1 else self.bits // 8


SCALARS: Final = {
    "uint": Scalar(32, "u"),
    "int": Scalar(32, "i"),
    "float": Scalar(32, ""),
    "bool": Scalar(1, "b"),
    "uint8_t": Scalar(8, "u8"),
    "int8_t": Scalar(8, "i8"),
    "uint16_t": Scalar(16, "u16"),
    "int16_t": Scalar(16, "i16"),
    "float16_t": Scalar(16, "f16"),
    "uint64_t": Scalar(64, "u64"),
    "int64_t": Scalar(64, "i64"),
    "double": Scalar(64, "d"),
}
FLOAT_SCALARS: Final = ("float16_t", "float", "double")


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Vector:
    """A scalar, when `width` is 1, or a vector."""

    base: str
    width: int = 1
    stride: int = 0
    explicit_align: int = 0

    @cached_property
    def bits(self) -> int:
        return SCALARS[self.base].bits

    @cached_property
    def scalar_size(self) -> int:
        return SCALARS[self.base].size

    @cached_property
    def element(self) -> Vector:
        return Vector(self.base)

    @property
    def length(self) -> int:
        return self.width

    @cached_property
    def step(self) -> int:
        return self.stride or self.scalar_size

    @cached_property
    def size(self) -> int:
        return self.step * (self.width - 1) + self.scalar_size

    @property
    def align(self) -> int:
        return self.explicit_align or self.scalar_size


@dataclass(frozen=True)
class Matrix:
    """Columns of vectors. Indexing gives a column.

    In a row-major matrix, `stride` separates the rows.
    """

    base: str
    columns: int
    rows: int
    stride: int = 0
    explicit_align: int = 0
    row_major: bool = False

    @cached_property
    def element(self) -> Vector:
        if self.row_major:
            return Vector(self.base, self.rows, self.stride)
        return Vector(self.base, self.rows, 0, self.explicit_align)

    @property
    def length(self) -> int:
        return self.columns

    @cached_property
    def step(self) -> int:
        return self.element.scalar_size if self.row_major else self.stride or self.element.size

    @cached_property
    def size(self) -> int:
        return self.step * (self.columns - 1) + self.element.size

    @property
    def align(self) -> int:
        return self.explicit_align or self.element.scalar_size


@dataclass(frozen=True)
class Array:
    """Elements of one type. A `length` of 0 makes an unsized array."""

    element: Type
    length: int
    stride: int = 0

    @cached_property
    def step(self) -> int:
        is_usable = self.stride and not _is_crowded(self)
        return self.stride if is_usable else _round_up(self.element.size, self.element.align)

    @cached_property
    def size(self) -> int:
        return self.step * ((self.length or RUNTIME_ARRAY_LENGTH) - 1) + self.element.size

    @property
    def align(self) -> int:
        return self.element.align


@dataclass(frozen=True)
class Field:
    """A member of a struct."""

    name: str
    type: Type
    offset: int | None = None


@dataclass(frozen=True)
class Struct:
    """A struct or, with `interface`, a buffer block."""

    name: str
    fields: tuple[Field, ...]
    interface: bool = False
    packed: bool = False
    explicit_align: int = 0

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        offsets, end, is_crowded = [], 0, _is_crowded(self)
        for field in self.fields:
            natural = _round_up(end, 1 if self.packed else field.type.align)
            offsets.append(natural if field.offset is None or is_crowded else field.offset)
            end = max(end, offsets[-1] + field.type.size)
        return tuple(offsets)

    @cached_property
    def size(self) -> int:
        ends = (at + field.type.size for at, field in zip(self.offsets, self.fields, strict=True))
        return max(ends, default=0)

    @cached_property
    def align(self) -> int:
        natural = 1 if self.packed else max((f.type.align for f in self.fields), default=1)
        return self.explicit_align or natural


@dataclass(frozen=True)
class Image:
    """A handle to a storage image. Its size is that of the handle."""

    dim: str
    arrayed: bool
    base: str

    size = 8
    align = 8


@dataclass(frozen=True)
class Opaque:
    """A type known only by its name, such as a sampler's."""

    name: str

    size = 8
    align = 8


Type: TypeAlias = Vector | Matrix | Array | Struct | Image | Opaque
Indexable: TypeAlias = Vector | Matrix | Array


def _is_crowded(type_: Type) -> bool:
    """Whether a stride in it would make vectors overlap, as Mesa leaves in some temporaries.

    Such a stride is ignored, and so is the layout around it, which had no room for the change.
    """
    if isinstance(type_, Struct):
        return any(_is_crowded(field.type) for field in type_.fields)
    if isinstance(type_, Array) and isinstance(type_.element, Vector):
        return 0 < type_.stride < type_.element.size
    return isinstance(type_, Array) and _is_crowded(type_.element)


def members(type_: Type) -> list[tuple[int, Type]]:
    """The offset and type of each field, array element or column."""
    if isinstance(type_, Struct):
        return [(at, field.type) for at, field in zip(type_.offsets, type_.fields, strict=True)]
    if isinstance(type_, Array | Matrix):
        return [(index * type_.step, type_.element) for index in range(type_.length)]
    return []


def leaves(type_: Type, offset: int = 0) -> Iterator[tuple[int, Vector]]:
    """The offset and type of each scalar or vector inside `type_`, in declaration order."""
    if isinstance(type_, Vector):
        yield offset, type_
    for at, member in members(type_):
        yield from leaves(member, offset + at)


def nested_types(type_: Type) -> Iterator[Type]:
    """Every array element type and field type inside `type_`, innermost first, then `type_`."""
    if isinstance(type_, Array):
        yield from nested_types(type_.element)
    elif isinstance(type_, Struct):
        for field in type_.fields:
            yield from nested_types(field.type)
    yield type_


def without_arrays(type_: Type) -> Type:
    while isinstance(type_, Array):
        type_ = type_.element
    return type_


def bare(type_: Type) -> Type:
    """`type_` with all layout removed. A copy needs equal bare types on its two sides."""
    match type_:
        case Vector():
            return Vector(type_.base, type_.width)
        case Matrix():
            return Matrix(type_.base, type_.columns, type_.rows)
        case Array():
            return Array(bare(type_.element), type_.length)
        case Struct():
            return Struct(type_.name, tuple(Field(f.name, bare(f.type)) for f in type_.fields))
    return type_


def laid_out(type_: Type) -> Type:
    """`type_` with the natural layout made explicit wherever it had none."""
    match type_:
        case Matrix() if not type_.stride:
            return replace(type_, stride=type_.step)
        case Array() if not isinstance(without_arrays(type_), Image | Opaque):
            return Array(laid_out(type_.element), type_.length, type_.step)
        case Struct():
            placed = zip(type_.fields, type_.offsets, strict=True)
            return replace(
                type_, fields=tuple(Field(f.name, laid_out(f.type), at) for f, at in placed)
            )
    return type_
