"""The effects that give a stage more inputs or outputs.

They use lowered I/O, which reaches the same cells as a variable does.
"""

from collections.abc import Mapping
from functools import partial, reduce
from typing import Final

from ....interp.lowering.entry import entrypoint_of
from ....interp.lowering.graphics.code import Code
from ....interp.lowering.graphics.usage import used_variables
from ....interp.lowering.rewriting import rewrite
from ....ir.builder import Builder
from ....ir.clone import clone_instr
from ....ir.flags import Mode
from ....ir.locations import COMPONENTS
from ....ir.nodes import Instr, Intrinsic, Shader, Variable, as_deref, block_at
from ....ir.slots import IoIndices, Location, Slot
from ....ir.types import Vector
from ...model.parameters import Argument
from .of_instructions import Effect, number_in

_Arguments = Mapping[str, Argument]
_Options = Mapping[str, int]
_CLIP_VERTEX = "VARYING_SLOT_CLIP_VERTEX"
_IN_EACH_COMPONENT = 0b01010101
_ONE_COLOUR = Location("FRAG_RESULT_COLOR")
_BLENDED = ("FRAG_RESULT_DATA", "FRAG_RESULT_DUAL_SRC_BLEND")


def _at(location: str, component: int = 0) -> IoIndices:
    return IoIndices(Slot(Location.named(location), component), range=1, type="float32")


def _distance(plane: int) -> IoIndices:
    return _at(f"VARYING_SLOT_CLIP_DIST{plane // COMPONENTS}", plane % COMPONENTS)


def _store(code: Code, value: Instr, io: IoIndices) -> None:
    whole = io._replace(write_mask=(1 << value.width) - 1)
    code.builder.stage_intrinsic("store_output", value, code.value(0), io=whole)


def _named(instrs: list[Instr], *names: str) -> list[Intrinsic]:
    return [i for i in instrs if isinstance(i, Intrinsic) and i.op.name in names]


def _outputs(stage: Shader) -> set[str]:
    """The locations that it stores to or, before I/O is lowered, declares."""
    slots = [store.op.io.slot for store in _named([*stage.own_instructions()], "store_output")]
    if not stage.info.io_lowered:
        slots += (var.slot for var in stage.variables if var.mode == Mode.SHADER_OUT)
    return {str(slot.location) for slot in slots}


def _at_the_end(stage: Shader) -> Code:
    return Code(Builder(entrypoint_of(stage))).inexact


def _output(stage: Shader, code: Code, location: str) -> Instr:
    """Through its variable if it has one, as only that is undefined after an emission."""
    builder = code.builder
    for var in () if stage.info.io_lowered else stage.variables:
        is_there = var.mode == Mode.SHADER_OUT and str(var.slot.location) == location
        if is_there and var.type == Vector("float", 4):
            return builder.intrinsic("load_deref", builder.deref_var(var), bits=32, width=4)
    return builder.stage_intrinsic("load_output", code.value(0), width=4, io=_at(location))


def _clip(stage: Shader, arguments: _Arguments, _: _Options) -> None:
    """A stage with no distances of its own gets those to the planes of `fix_clip_planes.h`."""
    planes, outputs = number_in(arguments, "ucp_enables") & 0xFF, _outputs(stage)
    origin = _CLIP_VERTEX if _CLIP_VERTEX in outputs else "VARYING_SLOT_POS"
    if not planes or origin not in outputs or any("CLIP_DIST" in name for name in outputs):
        return
    # The clip vertex is no longer an output, of whichever stream it was.
    count = max(1, stage.info.active_stream_mask.bit_length()) * (origin == _CLIP_VERTEX)
    clip_vertex_streams = [stream * _IN_EACH_COMPONENT for stream in range(count)]

    def measure(code: Code) -> None:
        point = _output(stage, code, origin)
        for n in range(planes.bit_length()):
            plane = (n + 1.0, -0.5, n / 4, 2.0)
            distance = code("fdot4", point, plane) if planes >> n & 1 else code.value(0.0)
            _store(code, distance, _distance(n))
        for streams in clip_vertex_streams:
            _store(code, code.builder.undef(32, 4), _at(origin)._replace(streams=streams))

    def before_an_emit(builder: Builder, instr: Instr) -> None:
        if _named([instr], "emit_vertex", "emit_vertex_with_counter"):
            measure(Code(builder).inexact)

    rewrite(stage, before_an_emit)
    measure(_at_the_end(stage))


def _clip_fs(stage: Shader, arguments: _Arguments, options: _Options) -> None:
    """A fragment is discarded at once if one of its distances is negative."""
    planes, count = number_in(arguments, "ucp_enables"), stage.info.clip_distance_array_size or 8
    builder = Builder.detached()
    code = Code(builder).inexact
    centre = builder.stage_intrinsic("load_barycentric_pixel", width=2)
    distances = (
        builder.stage_intrinsic("load_interpolated_input", centre, code.value(0), io=_distance(n))
        for n in range(count)
        if planes >> n & 1
    )
    if are_outside := [code("flt", distance, 0.0) for distance in distances]:
        discard = "demote_if" if options.get("discard_is_demote") else "terminate_if"
        builder.stage_intrinsic(discard, reduce(partial(code, "ior"), are_outside))
        block_at(entrypoint_of(stage).body, 0).instrs[:0] = builder.block.instrs


def _default_point_size(stage: Shader, _: _Arguments, __: _Options) -> None:
    if "VARYING_SLOT_PSIZ" not in _outputs(stage):
        code = _at_the_end(stage)
        _store(code, code.value(1.0), _at("VARYING_SLOT_PSIZ"))


def _alpha_to_one(stage: Shader, _: _Arguments, __: _Options) -> None:
    """Mesa's source takes every colour to be stored in the last block, and as a whole."""
    stores = _named(block_at(entrypoint_of(stage).body, -1).instrs, "store_output")

    def opaque(builder: Builder, instr: Instr) -> Instr | None:
        store = next((store for store in stores if store is instr), None)
        if not store or not str(store.op.io.slot.location).startswith(_BLENDED):
            return None
        if (colour := store.srcs[0]).width < 4:
            return None
        code, twin = Code(builder), clone_instr(store)
        twin.srcs[0] = code.vector(code.parts(colour, 0, 1, 2), 1.0)
        builder.add(twin)
        return twin

    rewrite(stage, opaque)


def _fragcolor(stage: Shader, arguments: _Arguments, _: _Options) -> None:
    """The one colour goes to each of the render targets."""
    stores = _named([*stage.own_instructions()], "store_deref")
    stored = {as_deref(store.srcs[0]).root().var for store in stores}
    builder = Builder(entrypoint_of(stage))
    for var in (v for v in used_variables(stage) if v in stored and v.slot.location == _ONE_COLOUR):
        var.slot = var.slot._replace(location=Location.named("FRAG_RESULT_DATA0"))
        for number in range(1, number_in(arguments, "max_draw_buffers")):
            slot = var.slot._replace(location=Location.named(f"FRAG_RESULT_DATA{number}"))
            stage.variables.append(
                twin := Variable(f"{var.name}.{number}", var.mode, var.type, slot=slot)
            )
            builder.intrinsic("copy_deref", builder.deref_var(twin), builder.deref_var(var))


OF_INTERFACES: Final[dict[str, Effect]] = {
    "clip_vs": _clip,
    "clip_gs": _clip,
    "clip_fs": _clip_fs,
    "default_point_size": _default_point_size,
    "alpha_to_one": _alpha_to_one,
    "fragcolor": _fragcolor,
}
