"""What each system value is, from the state that the frame has filled in.

Lowerings trade one for another, so related ones are worked out from the same state.
"""

from collections.abc import Callable
from typing import Final

from ....ir.errors import UnsupportedError
from ....ir.locations import number_of
from ....ir.nodes import Instr, Variable
from ....ir.stage_intrinsics import SYSTEM_VALUE_WIDTHS
from ....ir.stages import Stage
from .raster import sample_position
from .setting import Site
from .windows import STATE, Cell

AS_INPUTS: Final = {
    Stage.FRAGMENT: {
        "layer_id": "VARYING_SLOT_LAYER",
        "primitive_id": "VARYING_SLOT_PRIMITIVE_ID",
    },
    Stage.TESS_EVAL: {
        "tess_level_outer": "VARYING_SLOT_TESS_LEVEL_OUTER",
        "tess_level_inner": "VARYING_SLOT_TESS_LEVEL_INNER",
    },
}
"""Those that an earlier stage may write, and so lie among the inputs."""
OF_FRAGMENT_INPUTS: Final = {
    "VARYING_SLOT_POS": "frag_coord",
    "VARYING_SLOT_FACE": "front_face",
    "VARYING_SLOT_PNTC": "point_coord",
    "VARYING_SLOT_VIEW_INDEX": "view_index",
}
"""The inputs that no earlier stage writes."""
_RENAMED = {"vertices_in": "patch_vertices_in"}


def _position(site: Site) -> Instr:
    code, state = site.code, site.state
    return code.vector(
        code("fadd", code("u2f32", state.get("pixel", 2)), 0.5), state.get("depth", 2)
    )


def _sum_of(first: str, second: str) -> Callable[[Site], Instr]:
    return lambda site: site.code("iadd", site.state.get(first), site.state.get(second))


_DERIVED: dict[str, Callable[[Site], Instr]] = {
    "vertex_id": _sum_of("vertex_id_zero_base", "first_vertex"),
    "instance_index": _sum_of("instance_id", "base_instance"),
    "base_vertex": lambda s: s.code(
        "iand", s.state.get("is_indexed_draw"), s.state.get("first_vertex")
    ),
    "tess_coord_xy": lambda s: s.state.get("tess_coord", 2),
    "frag_coord": _position,
    "pixel_coord": lambda s: s.code("u2u16", s.state.get("pixel", 2)),
    "frag_coord_z": lambda s: s.state.get("depth"),
    "frag_coord_w": lambda s: s.state.get("depth", 1, 1),
    "front_face_fsign": lambda s: s.code("bcsel", s.truth(s.state.get("front_face"), 1), 1.0, -1.0),
    "sample_pos": lambda s: sample_position(s.code, s.state.get("sample_id")),
    "sample_pos_or_center": lambda s: s.code.value((0.5, 0.5)),
    "sample_mask_in": lambda s: s.state.get("coverage"),
    "helper_invocation": lambda s: s.state.get("was_helper"),
    "is_helper_invocation": lambda s: s.state.get("helper"),
}
NAMES: Final = frozenset((*SYSTEM_VALUE_WIDTHS, *_DERIVED))


def name_of_variable(var: Variable) -> str | None:
    """`None` if it is no system value with a meaning here."""
    name = str(var.slot.location).removeprefix("SYSTEM_VALUE_").lower()
    return name if (name := _RENAMED.get(name, name)) in NAMES else None


def input_slot(stage: Stage | str, name: str) -> int | None:
    return number_of(AS_INPUTS.get(Stage(stage), {}).get(name))


def system_value(site: Site, name: str) -> Instr:
    """All its components. A boolean is a word."""
    width = SYSTEM_VALUE_WIDTHS.get(name, 1)
    if (slot := input_slot(site.setting.stage, name)) is not None:
        return site.inputs.load(site.code, Cell(slot, 0, site.row_of(0)), 32, width)
    if name == "invocation_id" and site.setting.shares_outputs:
        return site.code.value(site.lane)
    if name not in _DERIVED and name not in STATE:
        raise UnsupportedError(f"no semantics for {name} in a {site.setting.stage.lower()} shader")
    return _DERIVED[name](site) if name in _DERIVED else site.state.get(name, width)


def shaped(site: Site, whole: Instr, like: Instr, first: int = 0) -> Instr:
    """Some components of a system value, at the size of `like`."""
    last = whole.width - 1
    value = site.code.parts(whole, *(min(first + n, last) for n in range(like.width)))
    if like.bits in (1, value.bits):
        return site.truth(value, like.bits)
    return site.code(f"u2u{like.bits}", value)
