"""The jobs of lowerings on variables, derefs and accesses by offset."""

from collections.abc import Iterator
from typing import Final

from ....ir.flags import MODE_NAMES, Access, Mode
from ....ir.nodes import Alu, Block, Const, Deref, If, Instr, Intrinsic, Tex, as_deref, walk
from ....ir.textures import COUNTS
from ....ir.type_names import type_name
from ....ir.types import Indexable, Vector, nested_types
from .order import Demand, Forms, Order, if_asked

_NAMES = {bit: name for name, bit in MODE_NAMES.items()}
_MASKED = ("store_ssbo", "store_shared", "store_global", "store_scratch")
_WORD = 4


def _is_of_the_modes(order: Order, modes: int) -> bool:
    return order.has("modes", _NAMES.get(modes, ""))


def _variables_of_other_modes(order: Order) -> Forms:
    for var in order.shader.all_variables():
        if not _is_of_the_modes(order, var.mode) and var.mode in _NAMES:
            shape = type_name(var.type, lambda struct: struct.name)
            yield f"a {_NAMES[var.mode]} variable, {shape}", Demand.STAYS


def _through_derefs(order: Order) -> Iterator[tuple[Intrinsic, Deref]]:
    for instr in order.intrinsics():
        if "deref" in instr.op.sources and instr.modes in _NAMES and not instr.op.mode:
            yield instr, as_deref(instr.source("deref"))


def _derefs_of_modes(order: Order) -> Forms:
    for instr, deref in _through_derefs(order):
        is_asked = _is_of_the_modes(order, deref.modes)
        yield f"a {instr.op.name} of {_NAMES[deref.modes]}", if_asked(is_asked)


def _indirect_accesses(order: Order) -> Forms:
    """The pass leaves one behind a cast, and goes by the compiler's options for a compact array."""
    limit = order.arguments["max_length"]
    assert isinstance(limit, int)
    for instr, deref in _through_derefs(order):
        first, *links = deref.path()
        cases = 1
        for link in (link for link in links if link.kind == "array"):
            if not isinstance(link.srcs[1], Const):
                whole = as_deref(link.srcs[0]).type
                cases *= whole.length if isinstance(whole, Indexable) else 1
        is_plain = first.var and "compact" not in first.var.slot.flags
        if cases > 1 and is_plain and instr.op.action in ("load", "store"):
            is_asked = _is_of_the_modes(order, deref.modes)
            if not is_asked or cases <= limit:
                yield f"an indirect {instr.op.name} of {_NAMES[deref.modes]}", if_asked(is_asked)


def _elements_of_vectors(order: Order) -> Forms:
    for instr, deref in _through_derefs(order):
        is_element = deref.kind == "array" and isinstance(as_deref(deref.srcs[0]).type, Vector)
        if (
            is_element
            and instr.op.action in ("load", "store")
            and not order.arguments.get("filter")
        ):
            way = "direct" if isinstance(deref.srcs[1], Const) else "indirect"
            is_asked = _is_of_the_modes(order, deref.modes) and order.has(
                "options", f"{way}_array_deref_of_vec_{instr.op.action}"
            )
            form = f"a {way} {instr.op.action} of a component, in {_NAMES[deref.modes]}"
            yield form, if_asked(is_asked)


def _triples(order: Order) -> Forms:
    for var in order.shader.all_variables():
        if any(isinstance(part, Vector) and part.width == 3 for part in nested_types(var.type)):
            name = _NAMES.get(var.mode, "")
            yield f"a {name} variable with a vec3", if_asked(_is_of_the_modes(order, var.mode))


def _data_of(access: Intrinsic) -> Instr:
    return access.source("value") if access.op.action == "store" else access


def _has_holes(store: Intrinsic) -> bool:
    return store.indices["write_mask"] != (1 << store.source("value").width) - 1


def _write_masks(order: Order) -> Forms:
    for instr in () if order.arguments.get("cb") else order.intrinsics():
        if instr.op.name in _MASKED and _has_holes(instr):
            yield f"a {instr.op.name} with holes", Demand.GOES


def _fits_the_style(access: Intrinsic, style: object) -> bool:
    """As `legal_access` answers."""
    data, indices = _data_of(access), access.indices
    rest = indices["align_offset"]
    size, align = data.bits // 8, rest & -rest or indices["align_mul"]
    if indices.get("access", 0) & (Access.ATOMIC | Access.VOLATILE):
        return True
    if size > align or (access.op.action == "store" and _has_holes(access)):
        return False
    if style in (1, 2):
        return data.width <= (1 if style == 1 else 2)
    is_load = access.op.action == "load"
    takes_words = style != 0 if is_load else style == 6 and access.op.mode == Mode.SHARED
    return data.width <= 4 and (size == _WORD if takes_words else size <= _WORD)


def _access_sizes(order: Order) -> Forms:
    for instr in order.intrinsics():
        if "align_mul" not in instr.indices or instr.op.action not in ("load", "store"):
            continue
        modes = Mode.CONSTANT if instr.op.name == "load_global_constant" else instr.op.mode
        is_asked = _is_of_the_modes(order, modes) or (
            modes == Mode.FUNCTION_TEMP and order.has("modes", "shader_temp")
        )
        data = _data_of(instr)
        form = f"a {instr.op.name} of {data.width} times {data.bits} bits"
        if not is_asked:
            yield form, Demand.STAYS
        # Older releases leave constant data alone.
        elif modes != Mode.CONSTANT and not _fits_the_style(instr, order.arguments["style"]):
            yield form, Demand.GOES


def _unchecked_accesses(order: Order) -> Forms:
    """A buffer's offset is picked by a test, and an image is reached inside one."""
    nodes = [node for function in order.shader.functions for node in walk(function.body)]
    guarded = {node.then_body[0] for node in nodes if isinstance(node, If)}
    for block in (node for node in nodes if isinstance(node, Block)):
        for instr in (i for i in block.instrs if isinstance(i, Intrinsic)):
            op = instr.op
            if op.action not in ("load", "store", "atomic"):
                continue
            if op.mode & (Mode.SSBO | Mode.SHARED):
                offset = instr.source("offset")
                is_checked = isinstance(offset, Alu) and offset.op.name == "bcsel"
            else:
                is_asked = op.mode == Mode.IMAGE and not op.name.startswith(
                    ("bindless", "image_heap")
                )
                is_checked = not is_asked or block in guarded
            yield f"an unchecked {op.name}", if_asked(not is_checked, Demand.FREE)


def _loads_by_byte(order: Order) -> Forms:
    return order.named(load_ubo=Demand.GOES)


def _scratch_accesses(order: Order) -> Forms:
    return order.named(load_scratch=Demand.GOES, store_scratch=Demand.GOES)


def _non_uniform_accesses(order: Order) -> Forms:
    for instr in order.intrinsics():
        op = instr.op
        if op.mode & (Mode.SSBO | Mode.UBO | Mode.IMAGE) and op.action != "size":
            is_asked = order.has("types", f"{_NAMES[op.mode]}_access")
            if instr.indices["access"] & Access.NON_UNIFORM:
                yield f"a non-uniform {op.name}", if_asked(is_asked)
    for params in (tex.params for tex in order.every(Tex) if tex.params.op not in COUNTS):
        if params.texture_non_uniform or params.sampler_non_uniform:
            is_asked = order.has("types", "texture_access")
            yield f"a non-uniform {params.op}", if_asked(is_asked, Demand.FREE)


JOBS: Final = (
    _variables_of_other_modes, _derefs_of_modes, _indirect_accesses, _elements_of_vectors, _triples,
    _write_masks, _access_sizes, _unchecked_accesses, _loads_by_byte, _scratch_accesses,
    _non_uniform_accesses,
)  # fmt: skip
