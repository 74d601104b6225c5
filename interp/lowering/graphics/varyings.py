"""Inputs and outputs. A variable and a lowered intrinsic reach the same cells of a window."""

from typing import NamedTuple

from ....ir.errors import UnsupportedError
from ....ir.flags import AluFlag, Mode
from ....ir.locations import COMPONENTS, VARYINGS, is_arrayed, is_of_a_patch, slot_count
from ....ir.nodes import Deref, Instr, Intrinsic, Variable, as_deref
from ....ir.slots import Interpolation, Slot
from ....ir.stages import Stage
from ....ir.types import FLOAT_SCALARS, Array, Indexable, Struct, Vector
from . import emission, patches, raster
from .code import Code, Count, known
from .setting import Site
from .system_values import OF_FRAGMENT_INPUTS, shaped, system_value
from .windows import Cell, captured_cell, slot_number

_FIRST_GENERIC = VARYINGS.index("VARYING_SLOT_VAR0")
_NOT_INTERPOLATED = (Interpolation.FLAT, Interpolation.EXPLICIT)
_ALWAYS_FLAT = ("VARYING_SLOT_PRIMITIVE_ID", "VARYING_SLOT_LAYER", "VARYING_SLOT_VIEWPORT")
_SWAPS_ZEROS = AluFlag.FLOAT & ~AluFlag.PRESERVE_SIGNED_ZERO


class Place(NamedTuple):
    """What an access says of where it goes."""

    slot: Slot
    cell: Cell
    vertex: Count | None = None


def _within(code: Code, cell: Cell, cells: Count) -> Cell:
    """So many components further on, which may be in a later slot."""
    if isinstance(total := code.sum(cell.component, cells), int):
        slots: Count = total // COMPONENTS
        return cell._replace(slot=code.sum(cell.slot, slots), component=total % COMPONENTS)
    slots = code("ushr", total, 2)
    return cell._replace(slot=code.sum(cell.slot, slots), component=code("iand", total, 3))


def place_of_deref(site: Site, deref: Deref) -> Place:
    code, (root, *links) = site.code, deref.path()
    var = root.var
    if var is None or any(link.kind not in ("array", "struct") for link in links):
        raise UnsupportedError("no semantics for a cast of an input or an output")
    cell, vertex = Cell(slot_number(var.slot), var.slot.component), None
    if is_arrayed(var, site.setting.stage):
        if not links:
            raise UnsupportedError("no semantics for one access to the values of all vertices")
        vertex = known(links.pop(0).srcs[1])
    for link in links:
        whole = as_deref(link.srcs[0]).type
        if isinstance(whole, Struct):
            skipped = sum(slot_count(field.type) for field in whole.fields[: link.field])
            cell = cell._replace(slot=code.sum(cell.slot, skipped))
            continue
        assert isinstance(whole, Indexable)
        index = code.below(known(link.srcs[1]), whole.length)
        if isinstance(whole, Vector):
            cell = _within(code, cell, code.sum(0, index, 1 + (whole.bits == 64)))
        elif isinstance(whole, Array) and "compact" in var.slot.flags:
            cell = _within(code, cell, index)
        else:
            cell = cell._replace(slot=code.sum(cell.slot, index, slot_count(link.type)))
    return Place(var.slot, cell, vertex)


def place_of_intrinsic(site: Site, instr: Intrinsic) -> Place:
    io, code = instr.op.io, site.code
    if not io.slot.location or io.slot_count is None or io.has_odd_component:
        raise UnsupportedError(f"no semantics for {instr.op.name} with ({instr.op.index_text})")
    given = known(instr.source("slot"))
    offset = code.below(given, io.span(isinstance(given, int)))
    slot = code.sum(slot_number(io.slot), offset)
    cell = Cell(slot, io.slot.component, is_high="high_16bits" in io.slot.halves)
    vertex = known(instr.source("vertex")) if "vertex" in instr.op.sources else None
    return Place(io.slot, cell, vertex)


def is_interpolated(var: Variable, leaf: Vector) -> bool:
    """Of a fragment's input. Integers and doubles are always flat."""
    is_float = leaf.base in FLOAT_SCALARS and leaf.bits < 64
    is_flat = var.slot.interpolation in _NOT_INTERPOLATED or "per_vertex" in var.slot.flags
    return is_float and not is_flat


def load_input(site: Site, place: Place, like: Instr, shares: Instr | None = None) -> Instr:
    """`shares` are the barycentric coordinates, if it is interpolated."""
    code, setting, cell = site.code, site.setting, place.cell
    name = OF_FRAGMENT_INPUTS.get(str(place.slot.location))
    if name and setting.stage == Stage.FRAGMENT:
        return shaped(site, system_value(site, name), like, place.slot.component)
    bits = 32 if like.bits == 1 else like.bits
    # Drivers know these by their locations, so some passes leave them without `flat`.
    if shares and str(place.slot.location) not in _ALWAYS_FLAT:
        return raster.interpolated(site, cell, bits, like.width, shares)
    vertex, is_there = place.vertex or 0, None
    if not isinstance(vertex, int) or vertex >= setting.vertices:
        # An array may be longer than the patch or the primitive.
        is_there = code("ult", vertex, setting.vertices)
        vertex = code("umin", vertex, setting.vertices - 1)
    row = 0 if is_of_a_patch(place.slot.location) else site.row_of(vertex)
    value = site.inputs.load(code, cell._replace(row=row), bits, like.width)
    return site.truth(code.only_if(is_there, value) if is_there else value, like.bits)


def _own_row(site: Site, place: Place) -> Count:
    """In the window that the next stage reads."""
    if site.setting.shares_outputs:
        return site.code.below(place.vertex or 0, site.setting.lanes)
    return 0 if site.setting.streams or site.setting.lanes == 1 else site.lane


def load_output(site: Site, place: Place, like: Instr, stream: int | None = None) -> Instr:
    """A geometry shader reads its next vertex. A lowered load does not say of which `stream`."""
    if place.slot.flags & {"fb_fetch_output", "fbfetch"}:
        raise UnsupportedError("no semantics for a read of the framebuffer")
    window, cell = site.published, place.cell
    if site.setting.consumer or site.setting.shares_outputs:
        window, cell = site.passed, cell._replace(row=_own_row(site, place))
    if site.setting.streams and stream is not None:
        cell = cell._replace(row=_rows(site, stream, 0)[-1])
    bits = 32 if like.bits == 1 else like.bits
    return site.truth(window.load(site.code, cell, bits, like.width), like.bits)


def is_published(slot: Slot, is_linked: bool) -> bool:
    """Whether a store to it also goes to the window that the frame copies out."""
    is_built_in = slot_number(slot) < _FIRST_GENERIC and "no_sysval_output" not in slot.flags
    return not is_linked or is_built_in or "always_active" in slot.flags


def _rows(site: Site, stream: int, own: Count) -> list[Count]:
    """A geometry shader writes its next vertex too."""
    if not site.setting.streams:
        return [own]
    if stream >= site.setting.streams:
        return [0]
    return [0, emission.row_of(site, site.state.get("emitted"), stream)]


def _store(site: Site, place: Place, value: Instr, mask: int, stream: int) -> None:
    code, setting, flags = site.code, site.setting, place.slot.flags
    # The rasteriser hands the layer on as a system value, whether or not it is a varying.
    is_passed = "no_varying" not in flags or str(place.slot.location) == "VARYING_SLOT_LAYER"
    if setting.shares_outputs and place.vertex is None and setting.lanes > 1:
        patches.store_once(site, place.cell, value, mask)
    elif setting.shares_outputs or (setting.consumer and is_passed):
        for row in _rows(site, stream, _own_row(site, place)):
            site.passed.store(code, place.cell._replace(row=row), value, mask)
    if not setting.shares_outputs and is_published(place.slot, bool(setting.consumer)):
        for row in _rows(site, stream, 0):
            site.published.store(code, place.cell._replace(row=row), value, mask)


def store_variable(site: Site, deref: Deref, value: Instr, mask: int) -> None:
    place = place_of_deref(site, deref)
    if value.bits == 1:
        value = site.code("ineg", site.code("b2i32", value))
    _store(site, place, value, mask, place.slot.stream)


def store_lowered(site: Site, store: Intrinsic) -> None:
    io, value, code = store.op.io, store.source("value"), site.code
    if io.write_mask is None or io.write_mask >> value.width:
        raise UnsupportedError(f"no semantics for {store.op.name} with ({store.op.index_text})")
    place = place_of_intrinsic(site, store)
    if "no_signed_zero" in io.slot.flags and io.type.startswith("float"):
        value = Code(site.builder, _SWAPS_ZEROS)("fmul", value, 1.0)
    lanes = [lane for lane in range(value.width) if io.write_mask >> lane & 1]
    streams = {lane: io.streams >> 2 * lane & emission.STREAM_MASK for lane in lanes}
    for stream in sorted(set(streams.values())):
        _store(site, place, value, sum(1 << n for n in lanes if streams[n] == stream), stream)
    for capture in io.captures:
        for component in range(capture.component, capture.component + capture.width):
            if (lane := component - io.slot.component) in lanes:
                if value.bits != 32 or site.setting.shares_outputs:
                    raise UnsupportedError("no semantics for capturing this output")
                cell, part = Cell(*captured_cell(capture, component)), code.parts(value, lane)
                for row in _rows(site, streams[lane], 0):
                    site.published.store(code, cell._replace(row=row), part)


def load_variable(
    site: Site, deref: Deref, like: Instr, where: str = "", operand: Instr | None = None
) -> Instr:
    """`where` and `operand` are those of an `interp_deref`."""
    var, leaf = deref.root().var, deref.type
    assert var and isinstance(leaf, Vector)
    place = place_of_deref(site, deref)
    if var.mode == Mode.SHADER_OUT:
        return load_output(site, place, like, place.slot.stream)
    if where == "at_vertex" and operand:
        return load_input(site, place._replace(vertex=known(operand)), like)
    shares = None
    if site.setting.stage == Stage.FRAGMENT and is_interpolated(var, leaf):
        where = where.replace("at_centroid", "centroid") or var.slot.sampling or "pixel"
        shares = raster.barycentric(site, var.slot.interpolation, where, operand)
    return load_input(site, place, like, shares)
