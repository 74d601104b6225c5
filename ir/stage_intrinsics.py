"""The intrinsics of graphics stages: their signatures, and their indices as text."""

import re
from typing import Final, NamedTuple

from .slots import (
    HALVES,
    SEMANTICS_FLAGS,
    Capture,
    Interpolation,
    IoIndices,
    Location,
    Precision,
    Slot,
)

DERIVATIVES: Final = tuple(f"dd{axis}{how}" for axis in "xy" for how in ("", "_fine", "_coarse"))
HELPER_TESTS: Final = ("load_helper_invocation", "is_helper_invocation")
SYSTEM_VALUE_WIDTHS: Final = {
    **dict.fromkeys(("pixel_coord", "point_coord", "sample_pos", "sample_pos_or_center"), 2),
    **dict.fromkeys(("tess_coord_xy", "tess_level_inner"), 2),
    **dict.fromkeys(("tess_coord", "viewport_scale", "viewport_offset"), 3),
    **dict.fromkeys(("frag_coord", "tess_level_outer"), 4),
    **dict.fromkeys(("vertex_id", "vertex_id_zero_base", "first_vertex", "base_vertex"), 1),
    **dict.fromkeys(("is_indexed_draw", "instance_id", "base_instance", "draw_id"), 1),
    **dict.fromkeys(("invocation_id", "primitive_id", "patch_vertices_in", "view_index"), 1),
    **dict.fromkeys(("frag_coord_z", "frag_coord_w", "front_face", "front_face_fsign"), 1),
    **dict.fromkeys(("sample_id", "sample_mask_in", "layer_id"), 1),
}
"""Each is read by an intrinsic of its name, after `load_`."""


class Signature(NamedTuple):
    """What an intrinsic of a stage takes and does."""

    action: str
    """`function`, `output`, `read_back`, `discard` or `emit`."""
    roles: tuple[str, ...] = ()
    indices: tuple[str, ...] = ()

    @property
    def has_result(self) -> bool:
        return self.action in ("function", "read_back")


def _table() -> dict[str, Signature]:
    load, store = "base range component dest_type io", "base range wrmask component src_type io"
    short = load.replace("range ", "")
    rows = [
        ("function", "load_input", "slot", load),
        ("function", "load_per_vertex_input", "vertex slot", load),
        ("function", "load_input_vertex", "vertex slot", short),
        ("function", "load_interpolated_input", "barycentric slot", short),
        ("read_back", "load_output", "slot", load),
        ("read_back", "load_per_vertex_output", "vertex slot", load),
        ("output", "store_output", "value slot", f"{store} xfb"),
        ("output", "store_per_vertex_output", "value vertex slot", store),
        ("function", "interp_deref_at_centroid", "input", ""),
        ("function", "interp_deref_at_sample", "input sample", ""),
        ("function", "interp_deref_at_offset", "input shift", ""),
        ("function", "interp_deref_at_vertex", "input vertex", ""),
        ("function", "load_barycentric_pixel load_barycentric_centroid", "", "interp_mode"),
        ("function", "load_barycentric_sample", "", "interp_mode"),
        ("function", "load_barycentric_at_sample", "sample", "interp_mode"),
        ("function", "load_barycentric_at_offset", "shift", "interp_mode"),
        ("function", "load_sample_pos_from_id", "sample", ""),
        ("function", " ".join(DERIVATIVES), "value", ""),
        ("function", " ".join(HELPER_TESTS), "", ""),
        ("function", " ".join(f"load_{name}" for name in SYSTEM_VALUE_WIDTHS), "", ""),
        ("discard", "terminate demote discard", "", ""),
        ("discard", "terminate_if demote_if discard_if", "condition", ""),
        ("emit", "emit_vertex end_primitive", "", "stream_id"),
        ("emit", "emit_vertex_with_counter end_primitive_with_counter", "count part", "stream_id"),
        ("emit", "set_vertex_and_primitive_count", "count primitives pieces", "stream_id"),
    ]
    return {
        name: Signature(action, tuple(roles.split()), tuple(indices.split()))
        for action, names, roles, indices in rows
        for name in names.split()
    }


STAGE_INTRINSICS: Final = _table()

INDEX: Final = re.compile(r"(\w+)=([^\s,()]+)")
_LOCATION = re.compile(r"\blocation=(\w*)")
_STREAMS = re.compile(r"gs_streams\(x=([0-3]) y=([0-3]) z=([0-3]) w=([0-3])\)")
_CAPTURE = re.compile(r"components?=([0-3])(?:\.\.([0-3]))? buffer=([0-3]) offset=(\d{1,4})")


def _number(text: str) -> int:
    return int(text) if re.fullmatch(r"-?\d{1,10}", text) else 0


def read_indices(text: str) -> IoIndices:
    """Of any intrinsic. What the text lacks has its default."""
    captures = tuple(
        Capture(int(first), int(last or first) - int(first) + 1, int(buffer), int(offset))
        for first, last, buffer, offset in _CAPTURE.findall(text)
    )
    text = _CAPTURE.sub("", text)
    indices, found, words = (
        dict(INDEX.findall(text)),
        _LOCATION.search(text),
        re.findall(r"\w+", text),
    )
    component, count = indices.get("component", "0"), indices.get("slots", "1")[:9]
    lanes = {"xyzw".find(letter) for letter in indices.get("wrmask", "")}
    mode = indices.get("interp_mode", "").removeprefix("INTERP_MODE_")
    slot = Slot(
        Location.named(found[1]) if found else None,
        _number(component),
        interpolation=Interpolation.__members__.get(mode, Interpolation.NONE),
        precision=Precision.MEDIUM if "mediump" in words else Precision.NONE,
        halves=tuple(word for word in words if word in HALVES),
        flags=frozenset(words).intersection(SEMANTICS_FLAGS),
    )
    streams = each.groups() if (each := _STREAMS.search(text)) else [indices.get("stream_id", "")]
    return IoIndices(
        slot,
        _number(indices.get("base", "0")),
        int(count) if count.isdecimal() else None,
        None if -1 in lanes else sum(1 << lane for lane in lanes),
        component != str(slot.component),
        _number(indices.get("range", "")),
        indices.get("dest_type") or indices.get("src_type", "invalid"),
        sum(_number(stream) << 2 * lane for lane, stream in enumerate(streams)),
        captures,
    )


def _semantics_text(io: IoIndices) -> str:
    slot = io.slot
    words = [f"io location={slot.location} slots={io.slot_count}", *slot.halves]
    words += ["mediump"] * (slot.precision in (Precision.MEDIUM, Precision.LOW))
    words += (flag for flag in SEMANTICS_FLAGS if flag in slot.flags)
    streams = (f"{letter}={io.streams >> 2 * lane & 3}" for lane, letter in enumerate("xyzw"))
    return " ".join(words + [f"gs_streams({' '.join(streams)})"] * bool(io.streams))


def _capture_text(capture: Capture) -> str:
    first, count, buffer, offset = capture
    which = f"components={first}..{first + count - 1}" if count > 1 else f"component={first}"
    return f"{which} buffer={buffer} offset={offset}"


def indices_text(name: str, io: IoIndices) -> str:
    """As Mesa prints them. `read_indices` reads it back."""
    lanes = (letter for lane, letter in enumerate("xyzw") if (io.write_mask or 0) >> lane & 1)
    values = {
        "base": io.base,
        "range": io.range,
        "wrmask": "".join(lanes),
        "component": io.slot.component,
        "dest_type": io.type,
        "src_type": io.type,
        "interp_mode": io.slot.interpolation,
        "stream_id": io.streams,
    }
    whole = {"io": _semantics_text(io), "xfb": f"xfb({', '.join(map(_capture_text, io.captures))})"}
    return ", ".join(
        whole.get(index) or f"{index}={values[index]}" for index in STAGE_INTRINSICS[name].indices
    )
