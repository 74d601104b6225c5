"""Types for variables. A few bare shapes serve a whole shader, so that many copies are possible."""

from ..ir.types import Array, Field, Matrix, Struct, Type, Vector, leaves
from .choices import Choices
from .profiles import Limits

_BASES = {"uint": 16, "int": 3, "float": 3, "uint64_t": 2, "uint16_t": 2, "uint8_t": 1, "double": 1}
_WIDTHS = {1: 32, 2: 12, 4: 12, 3: 4, 8: 1, 16: 1}


def draw_shape(choices: Choices, name: str, limits: Limits, depth: int = 0) -> Type:
    """A type without layout."""
    if not depth and choices.chance(0.06):
        # Mesa keeps a path of up to seven derefs on the stack.
        shape = draw_shape(choices, name, limits, 1)
        for level in range(choices.pick((1, 1, 1, 7))):
            wrapper = Struct(f"{name}w{level}", (Field("only", shape),))
            shape = wrapper if choices.chance(0.5) else Array(shape, 1)
        return shape
    kind = choices.weighted({"leaf": 3 + 8 * depth, "array": 6, "struct": 3, "matrix": 1})
    if kind == "leaf" or depth == 2:
        leaf = Vector(choices.weighted(_BASES), min(choices.weighted(_WIDTHS), limits.widest))
        return leaf if leaf.bits in limits.sizes else Vector("uint", leaf.width)
    if kind == "matrix":
        return Matrix("float", choices.between(2, 3), choices.between(2, 3))
    if kind == "array":
        return Array(
            draw_shape(choices, f"{name}e", limits, depth + 1),
            choices.between(2, 4 - 2 * depth or 2),
        )
    count = choices.between(1, 3 - depth)
    return Struct(
        name,
        tuple(
            Field(f"f{n}", draw_shape(choices, f"{name}f{n}", limits, depth + 1))
            for n in range(count)
        ),
    )


def _aligned(value: int, align: int) -> int:
    return -(-value // align) * align


def with_layout(choices: Choices, shape: Type, padding: float) -> Type:
    """`shape` with explicit strides and offsets. `padding` is the chance of each gap."""

    def gap(align: int) -> int:
        return max(4, align) * choices.chance(padding)

    if isinstance(shape, Matrix):
        row_major = choices.chance(padding)
        stride = 4 * (shape.columns if row_major else shape.rows) + gap(4)
        return Matrix(shape.base, shape.columns, shape.rows, stride, 0, row_major)
    if isinstance(shape, Array):
        element = with_layout(choices, shape.element, padding)
        return Array(
            element, shape.length, _aligned(element.size, element.align) + gap(element.align)
        )
    if isinstance(shape, Struct):
        fields: list[Field] = []
        end = 0
        for field in shape.fields:
            member = with_layout(choices, field.type, padding)
            offset = _aligned(end, member.align) + gap(member.align) * bool(fields)
            fields.append(Field(field.name, member, offset))
            end = offset + member.size
        return Struct(shape.name, tuple(fields), shape.interface)
    return shape


def is_tight(type_: Type) -> bool:
    """Whether every byte of it belongs to a number."""
    parts = [leaf for _, leaf in leaves(type_)]
    return all(leaf.bits > 1 for leaf in parts) and type_.size == sum(
        leaf.width * leaf.scalar_size for leaf in parts
    )
