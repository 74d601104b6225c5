"""Gives buffers the standard layouts, which every device and GLSL itself can take."""

from dataclasses import replace

from ...ir.types import Array, Field, Matrix, Struct, Type, Vector

_UNIFORM_ALIGNMENT = 16


def _rounded(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _placed(type_: Type, least: int) -> tuple[Type, int, int]:
    """With its size and its alignment. `least` is that of any array, matrix or struct."""
    if isinstance(type_, Matrix):
        line, count = (
            (type_.columns, type_.rows) if type_.row_major else (type_.rows, type_.columns)
        )
        stride = max(least, _placed(Vector(type_.base, line), least)[2])
        return replace(type_, stride=stride, explicit_align=0), stride * count, stride
    if isinstance(type_, Array):
        element, size, align = _placed(type_.element, least)
        stride = _rounded(size, align := max(align, least))
        return Array(element, type_.length, stride), stride * type_.length, align
    if isinstance(type_, Struct):
        fields, end, whole = [], 0, least
        for field in type_.fields:
            member, size, align = _placed(field.type, least)
            fields.append(Field(field.name, member, offset := _rounded(end, align)))
            end, whole = offset + size, max(whole, align)
        return replace(type_, fields=tuple(fields)), _rounded(end, whole), whole
    assert isinstance(type_, Vector)
    size = type_.scalar_size
    return (
        Vector(type_.base, type_.width),
        size * type_.width,
        size * (type_.width + (type_.width == 3)),
    )


def with_standard_layout(block: Type, is_uniform: bool) -> Type:
    """std140 for a uniform buffer, and std430 for any other."""
    return _placed(block, _UNIFORM_ALIGNMENT if is_uniform else 1)[0]
