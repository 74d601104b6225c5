"""The locations of inputs and outputs, in Mesa's order, and how many of them a type takes."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from .flags import Mode
from .nodes import Variable
from .slots import Location
from .stages import Stage, facts_of
from .types import Array, Matrix, Struct, Type, Vector

COMPONENTS: Final = 4
"""Of 32 bits, in one slot."""


def _family(prefix: str, names: str) -> tuple[str, ...]:
    """`TEX*8` stands for `TEX0` to `TEX7`."""
    parts = (name.partition("*") for name in names.split())
    return tuple(
        f"{prefix}{stem}{number if count else ''}"
        for stem, _, count in parts
        for number in range(int(count or 1))
    )


ATTRIBUTES: Final = _family(
    "VERT_ATTRIB_", "POS NORMAL COLOR*2 FOG COLOR_INDEX TEX*8 POINT_SIZE GENERIC*16 EDGEFLAG"
)
VARYINGS: Final = _family(
    "VARYING_SLOT_",
    "POS COL*2 FOGC TEX*8 PSIZ BFC*2 EDGE CLIP_VERTEX CLIP_DIST*2 CULL_DIST*2 PRIMITIVE_ID LAYER "
    "VIEWPORT FACE PNTC TESS_LEVEL_OUTER TESS_LEVEL_INNER BOUNDING_BOX*2 VIEW_INDEX VIEWPORT_MASK "
    "VAR*32 PATCH*32",
) + tuple(f"VARYING_SLOT_VAR{number}_16BIT" for number in range(16))
RESULTS: Final = _family("FRAG_RESULT_", "DEPTH STENCIL COLOR SAMPLE_MASK DATA*8 DUAL_SRC_BLEND")
SYSTEM_VALUES: Final = _family(
    "SYSTEM_VALUE_",
    "VERTEX_ID VERTEX_ID_ZERO_BASE FIRST_VERTEX BASE_VERTEX IS_INDEXED_DRAW INSTANCE_ID "
    "INSTANCE_INDEX BASE_INSTANCE DRAW_ID INVOCATION_ID PRIMITIVE_ID VERTICES_IN TESS_COORD "
    "TESS_LEVEL_OUTER TESS_LEVEL_INNER FRAG_COORD POINT_COORD FRONT_FACE SAMPLE_ID SAMPLE_POS "
    "SAMPLE_MASK_IN HELPER_INVOCATION LAYER_ID VIEW_INDEX DEVICE_INDEX",
)
"""Those that nirfuzz gives a meaning as variables."""

_NUMBERS = {
    name: number for names in (ATTRIBUTES, VARYINGS, RESULTS) for number, name in enumerate(names)
}
_OF_A_PATCH = ("VARYING_SLOT_PATCH", "VARYING_SLOT_TESS_LEVEL", "VARYING_SLOT_BOUNDING_BOX")


def locations_of(stage: Stage | str, mode: int) -> tuple[str, ...]:
    """Those of the stage's inputs, outputs or system values."""
    if mode == Mode.SYSTEM:
        return SYSTEM_VALUES
    if (stage, mode) == (Stage.VERTEX, Mode.SHADER_IN):
        return ATTRIBUTES
    return RESULTS if (stage, mode) == (Stage.FRAGMENT, Mode.SHADER_OUT) else VARYINGS


def number_of(location: Location | str | None) -> int | None:
    """Its place among those of its kind."""
    return _NUMBERS.get(str(location))


def is_of_a_patch(location: Location | str | None) -> bool:
    return str(location).startswith(_OF_A_PATCH)


def is_arrayed(var: Variable, stage: Stage | str) -> bool:
    """Whether its outermost array has an element for each vertex."""
    facts, slot = facts_of(stage), var.slot
    by_stage = facts.reads_vertices if var.mode == Mode.SHADER_IN else facts.writes_vertices
    is_shared = "patch" in slot.flags or is_of_a_patch(slot.location)
    return (
        isinstance(var.type, Array) and not is_shared and (by_stage or "per_vertex" in slot.flags)
    )


def slot_count(type_: Type) -> int:
    """Of a variable that is not compact. Three or four 64-bit values take two."""
    if isinstance(type_, Vector):
        return 1 + (type_.bits == 64 and type_.width > 2)
    if isinstance(type_, Struct):
        return sum(slot_count(field.type) for field in type_.fields)
    return type_.length * slot_count(type_.element) if isinstance(type_, Array | Matrix) else 1


class Span(NamedTuple):
    """Components that lie side by side. They may run on into the next slot."""

    slot: int
    """Counted from the variable's location."""
    component: int
    length: int
    bits: int
    """Of the values that they hold."""


def type_of_one_vertex(var: Variable, stage: Stage | str) -> Type:
    return var.type.element if isinstance(var.type, Array) and is_arrayed(var, stage) else var.type


def spans_of(var: Variable, stage: Stage | str) -> Iterator[Span]:
    """All that one vertex of an input or an output takes."""
    type_, first = type_of_one_vertex(var, stage), var.slot.component
    if "compact" in var.slot.flags and isinstance(type_, Array):
        yield Span(0, first, type_.length, 32)
        return
    slot, pending = 0, [type_]
    while pending:
        if isinstance(part := pending.pop(), Vector):
            yield Span(slot, first, part.width * (1 + (part.bits == 64)), part.bits)
            slot += slot_count(part)
        elif isinstance(part, Struct):
            pending += (field.type for field in reversed(part.fields))
        elif isinstance(part, Array | Matrix):
            pending += [part.element] * part.length
