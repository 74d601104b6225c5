"""Writes what only graphics stages have: their headers, slots and intrinsics' indices."""

from ....ir.flags import Mode
from ....ir.locations import locations_of
from ....ir.nodes import Intrinsic, Shader, Variable
from ....ir.slots import Interpolation, IoIndices, Precision
from ....ir.stages import Stage, StageInfo
from ...wire.dialect import Dialect
from .source_file import enumerator

_INFO_PARTS = {
    "primitive_mode": "tess._",
    "tcs_vertices_out": "tess.",
    **dict.fromkeys(StageInfo._fields[StageInfo._fields.index("vertices_in") :], "gs."),
}
_FIELDS = {
    "always_active": "always_active_io",
    "dualsrc": "dual_source_blend_index",
    "explicit_strict": "interp_explicit_strict",
    "fbfetch": "fb_fetch_output",
    "perview": "per_view",
}
"""Mesa's names, where a dump has others."""


def header_lines(shader: Shader) -> list[str]:
    """The fixture has made a compute shader."""
    if shader.stage == Stage.COMPUTE:
        return []
    fields: dict[str, object] = {"stage": enumerator("stage", shader.stage)}
    for (name, value), usual in zip(shader.info._asdict().items(), StageInfo(), strict=True):
        if value != usual:
            value = enumerator("primitive", value) if isinstance(value, str) else int(value)
            cast = "(tess_primitive_mode)" * (name == "primitive_mode")
            fields[_INFO_PARTS.get(name, "") + name] = f"{cast}{value}"
    return [f"b->shader->info.{name} = {value};" for name, value in fields.items()]


def closing_lines(shader: Shader) -> list[str]:
    """Passes on a stage trust the summaries that a driver has gathered."""
    if shader.stage == Stage.COMPUTE:
        return []
    mask = shader.info.active_stream_mask
    return ["nir_shader_gather_info(b->shader, nir_shader_get_entrypoint(b->shader));"] + [
        f"b->shader->info.gs.active_stream_mask = {mask};"
    ] * (shader.stage == Stage.GEOMETRY)


def slot_fields(var: Variable, stage: Stage | str) -> dict[str, object]:
    if not var.mode & Mode.STAGE_IO:
        return {}
    slot, location = var.slot, str(var.slot.location)
    flags = [*sorted(slot.flags), *filter(None, [slot.sampling]), *["index"] * bool(slot.halves)]
    fields: dict[str, object] = {
        "location": location if location in locations_of(stage, var.mode) else -1,
        "location_frac": slot.component,
        "interpolation": slot.interpolation != Interpolation.NONE and slot.interpolation,
        "precision": slot.precision and f"GLSL_PRECISION_{slot.precision.name}",
        "stream": slot.stream,
        **{_FIELDS.get(flag, flag): 1 for flag in flags},
    }
    return {f"data.{name}": value for name, value in fields.items()}


def index_settings(instr: Intrinsic, dialect: Dialect) -> list[str]:
    """Statements that set the indices of one of `STAGE_INTRINSICS`, which they call @."""
    io, slot = instr.op.io, instr.op.io.slot
    semantics = {
        "location": slot.location,
        "num_slots": io.slot_count,
        "gs_streams": io.streams,
        "medium_precision": int(slot.precision != Precision.NONE),
        **{_FIELDS.get(flag, flag): 1 for flag in (*slot.halves, *sorted(slot.flags))},
    }
    settings = " ".join(f"s.{name} = {value};" for name, value in semantics.items() if value)
    values = {
        "base": io.base,
        "range": io.range,
        "write_mask": io.write_mask,
        "component": slot.component,
        "interp_mode": slot.interpolation,
        "stream_id": io.streams,
        "io_semantics": f"[] {{ nir_io_semantics s = {{}}; {settings} return s; }}()",
        **dict.fromkeys(("src_type", "dest_type"), f"nir_type_{io.type}"),
    }
    names = [index.name for index in dialect.records[instr.op.name].indices]
    values |= _capture_values(io, is_split="io_xfb2" in names)
    return [f"nir_intrinsic_set_{name}(@, {values[name]})" for name in names if values.get(name)]


def _capture_values(io: IoIndices, is_split: bool) -> dict[str, str]:
    """Older releases have a second index for the last two components."""
    settings = {"io_xfb": "", "io_xfb2": ""}
    for first, width, buffer, offset in io.captures:
        half, place = divmod(first, 2) if is_split else (0, first)
        fields = {"num_components": width, "buffer": buffer, "offset": offset // 4}
        for name, value in fields.items():
            settings["io_xfb2" if half else "io_xfb"] += f"x.out[{place}].{name} = {value}; "
    return {
        index: f"[] {{ nir_io_xfb x = {{}}; {text}return x; }}()"
        for index, text in settings.items()
        if text
    }
