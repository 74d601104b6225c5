"""Settles the layouts that text leaves open.

Most shaders behave alike under any layout. Where one views bytes through another type, a memcpy
or an offset, the layout decides the verdict, and only the most evident ones are assumed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..errors import UnsupportedError
from ..flags import Mode
from ..nodes import Alu, Call, Const, Deref, Intrinsic, Phi, Shader, as_deref
from ..type_names import type_name
from ..types import (
    Array,
    Image,
    Indexable,
    Matrix,
    Opaque,
    Struct,
    Type,
    Vector,
    laid_out,
    nested_types,
    without_arrays,
)

_BUFFER_MODES = Mode.SSBO | Mode.UBO | Mode.PUSH_CONST


def layout_assumptions(shaders: Sequence[Shader]) -> list[str]:
    """What a comparison of valid `shaders` assumes. Raises `UnsupportedError` for a wild guess."""
    notes = []
    viewed = dict.fromkeys(_viewed_types(shaders))
    for type_ in dict.fromkeys(inner for outer in viewed for inner in nested_types(outer)):
        name, example = type_name(type_), ""
        if isinstance(type_, Struct) and any(field.offset is None for field in type_.fields):
            member = f"{type_name(laid_out(type_.fields[0].type))} {type_.fields[0].name}"
            example = (
                f"'struct {name} {{', a line like '{member} (offset=0);' for each member, '}}'"
            )
        elif isinstance(without_arrays(type_), Image | Opaque):
            continue
        elif isinstance(type_, Array | Matrix) and not type_.stride:
            element = type_.element
            evident = isinstance(element, Vector) and element.width.bit_count() == 1
            if isinstance(type_, Array) and evident:
                notes.append(f"assuming that {name} has a stride of {type_.step} bytes")
            else:
                example = f"'{type_name(laid_out(type_))}', with the true strides"
        if example:
            raise UnsupportedError(
                f"the layout of {name} matters here, and the text does not give it; "
                f"declare it as {example}"
            )
    return notes


def _viewed_types(shaders: Sequence[Shader]) -> Iterator[Type]:
    instrs = [instr for shader in shaders for instr in shader.instructions()]
    passed_on = [
        src
        for instr in instrs
        if isinstance(instr, Alu | Phi | Call)
        for src in instr.srcs
        if isinstance(src, Deref)
    ]
    passed_types = {deref.type for deref in passed_on}
    by_offset = {
        _buffer_of(i) for i in instrs if isinstance(i, Intrinsic) and "offset" in i.op.sources
    }
    viewed: list[Deref] = []
    for instr in instrs:
        if isinstance(instr, Intrinsic) and instr.op.action == "memcpy":
            viewed += map(as_deref, instr.srcs[:2])
        elif isinstance(instr, Deref):
            if _is_reached_by_offset(instr, by_offset) or _reinterprets(instr):
                viewed.append(instr)
            if instr.kind == "cast" and instr is instr.root() and instr.type not in passed_types:
                related = [deref for deref in passed_on if deref.modes & instr.modes]
                viewed += [instr, *related] if related else []
    for deref in viewed:
        yield deref.type
        while deref.srcs and isinstance(deref.srcs[0], Deref):
            deref = deref.srcs[0]
            yield deref.type


def _reinterprets(deref: Deref) -> bool:
    if deref.kind != "cast":
        return deref.kind == "ptr_as_array"
    parent = deref.srcs[0]
    return isinstance(parent, Deref) and (parent.type != deref.type or deref.align_mul > 0)


def _buffer_of(access: Intrinsic) -> tuple[int, int | None]:
    block = access.source("block") if "block" in access.op.sources else None
    return access.op.mode, block.values[0] if isinstance(block, Const) else None


def _is_reached_by_offset(deref: Deref, buffers: set[tuple[int, int | None]]) -> bool:
    if not deref.modes & (_BUFFER_MODES | Mode.GLOBAL) or deref is not deref.root():
        return False
    binding = deref.var.binding if deref.var else None
    return not buffers.isdisjoint([(deref.modes, None), (deref.modes, binding)])


def make_layouts_explicit(shader: Shader) -> None:
    """Write the natural layouts into a raw dump's types, as Mesa's memory passes need them."""
    for var in shader.all_variables():
        var.type = laid_out(_as_block(var.type) if var.mode & _BUFFER_MODES else var.type)
    for deref in shader.instructions():
        if not isinstance(deref, Deref):
            continue
        if deref.var:
            deref.type = deref.var.type
        elif deref.kind == "cast":
            deref.type = laid_out(deref.type)
        elif deref.kind == "ptr_as_array":
            deref.type = as_deref(deref.srcs[0]).type
        elif isinstance(whole := as_deref(deref.srcs[0]).type, Struct):
            deref.type = whole.fields[deref.field].type
        elif isinstance(whole, Indexable):
            deref.type = whole.element


def _as_block(type_: Type) -> Type:
    """A dump does not tell structs from blocks, but a buffer's outermost one is a block."""
    if isinstance(type_, Array):
        return replace(type_, element=_as_block(type_.element))
    return replace(type_, interface=True) if isinstance(type_, Struct) else type_
