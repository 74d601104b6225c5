"""Puts the stages of a source, or of one of its targets, into the source's frame."""

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.builder import Builder
from ....ir.edit import remove_dead_code
from ....ir.errors import UnsupportedError
from ....ir.flags import Mode
from ....ir.locations import locations_of, number_of, slot_count
from ....ir.nodes import Deref, Instr, Intrinsic, Shader, Variable
from ....ir.slots import Slot
from ....ir.stages import Stage
from ....ir.types import Vector
from ..entry import entrypoint_of
from ..rewriting import is_pointer, rewrite
from . import raster, varyings
from .expansions import expand, stage_variable
from .frame import Frame
from .naming import declared_interpolation, unclear
from .setting import Setting, Site
from .usage import Side, Usage

_BROADCAST, _FIRST_TARGET = number_of("FRAG_RESULT_COLOR"), number_of("FRAG_RESULT_DATA0")


class Strays(NamedTuple):
    """The slots that a target uses and its source does not, in words."""

    inputs: list[str]
    outputs: list[str]


def _name(stage: Stage | str, mode: int, slot: int) -> str:
    names = locations_of(stage, mode)
    return names[slot] if slot < len(names) else "a place in a transform feedback buffer"


def _require_same_sizes(ours: Side, theirs: Side, stage: Stage | str, mode: int) -> None:
    """What half a word means for a whole one is a matter of precision, which no slot shows."""
    for cell, sizes in theirs.cells.items():
        if cell in ours.cells and (16 in sizes) != (16 in ours.cells[cell]):
            raise unclear(f"'{_name(stage, mode, cell[0])}' at that size")


def _require_plain_doubles(ours: Usage, theirs: Usage) -> None:
    """OpenGL counts one location for each wide element, and Vulkan two."""
    slots: list[Slot] = list(theirs.inputs.lowered.values())
    if any("high_dvec2" in slot.halves for slot in slots) and any(
        slot_count(var.type) > 1 and not isinstance(var.type, Vector) and 64 in _sizes(ours, var)
        for var in ours.inputs.variables
    ):
        raise unclear("an array of doubles whose elements each take one location")


def _sizes(usage: Usage, var: Variable) -> set[int]:
    return usage.inputs.cells.get((number_of(var.slot.location) or 0, var.slot.component), set())


def require_comparable(frame: Frame, usages: list[Usage]) -> None:
    """Raises `UnsupportedError` where only the driver knows how the two correspond."""
    first, last = frame.stages[0].stage, frame.stages[-1].stage
    _require_same_sizes(frame.usages[0].inputs, usages[0].inputs, first, Mode.SHADER_IN)
    _require_plain_doubles(frame.usages[0], usages[0])
    for earlier, later in zip(frame.usages[:-1], usages, strict=False):
        is_kept = ("always_active" in var.slot.flags for var in earlier.outputs.variables)
        if later.outputs.lowered and any(is_kept):
            raise UnsupportedError("lowered stores do not say which outputs are always active")
    ours, theirs = frame.usages[-1].outputs, usages[-1].outputs
    _require_same_sizes(ours, theirs, last, Mode.SHADER_OUT)
    if (
        last == Stage.FRAGMENT
        and _BROADCAST in ours.slots
        and _FIRST_TARGET in theirs.slots - ours.slots
    ):
        raise UnsupportedError("only the driver knows how many targets one colour stands for")


def strays_of(frame: Frame, usages: list[Usage]) -> Strays:
    new = sorted(usages[0].inputs.slots - frame.usages[0].inputs.slots)
    strays = Strays([_name(frame.stages[0].stage, Mode.SHADER_IN, slot) for slot in new], [])
    for number, (ours, theirs) in enumerate(zip(frame.usages, usages, strict=True)):
        strays.outputs.extend(
            _name(frame.stages[number].stage, Mode.SHADER_OUT, slot)
            for slot in sorted(theirs.outputs.slots - ours.outputs.slots)
            if frame.is_compared(number, slot)
        )
    return strays


def _expand_stage(shader: Shader, setting: Setting, own: list[Variable]) -> None:
    declared = declared_interpolation(shader)

    def expand_one(builder: Builder, instr: Instr) -> Instr | None:
        site = Site(builder, setting, own)
        if isinstance(instr, Intrinsic) and instr.op.name == "load_input" and declared:
            slot = instr.op.io.slot
            if var := declared.get((str(slot.location), slot.component)):
                where = var.slot.sampling or "pixel"
                shares = raster.barycentric(site, var.slot.interpolation, where, None)
                return varyings.load_input(
                    site, varyings.place_of_intrinsic(site, instr), instr, shares
                )
        return expand(site, instr)

    rewrite(shader, expand_one)
    # Only pointers go: an unused access may still be out of bounds.
    spared = {i for i in shader.own_instructions() if not (is_pointer(i) and stage_variable(i))}
    for function in shader.functions:
        remove_dead_code(function, spared)


def _variables(stages: list[Shader]) -> Iterator[Variable]:
    """Linked stages that declare one buffer get one variable for it."""
    used = {i.var for stage in stages for i in stage.own_instructions() if isinstance(i, Deref)}
    firsts: dict[object, Variable] = {}
    for stage in stages:
        merged = {}
        for var in stage.variables:
            if var.mode & Mode.STAGE_IO and var not in used:
                continue
            key = var if var.mode & Mode.TEMPS else (var.mode, var.name, var.binding, var.type)
            if (first := firsts.setdefault(key, var)) is var or first in stage.variables:
                yield var
            else:
                merged[var] = first
        for deref in (
            i for i in stage.own_instructions() if isinstance(i, Deref) and i.var in merged
        ):
            deref.var = deref.var and merged[deref.var]


def joined(frame: Frame, stages: list[Shader], usages: list[Usage]) -> Shader:
    """`stages` are from `Frame.named`, and are used up. The result keeps the first one's stage."""
    own, mains = frame.own_variables(usages), [entrypoint_of(stage) for stage in stages]
    whole = frame.around(mains, own, usages)
    if len({(stage.float_controls, stage.constant_data) for stage in stages}) > 1:
        raise UnsupportedError("no semantics for stages with different float controls or constants")
    for stage, setting, main in zip(stages, frame.settings, mains, strict=True):
        if main.params:
            raise UnsupportedError("no semantics for a parameter of the entry point")
        if stage.stage != setting.stage:
            raise UnsupportedError("no semantics for a change of stage")
        _expand_stage(stage, setting, own)
        main.is_entrypoint, main.ends_halts = False, True
    core = stages[0]
    core.variables = [*_variables(stages), *whole.variables]
    core.functions = [*(f for stage in stages for f in stage.functions), *whole.functions]
    for count in ("num_ubos", "num_ssbos", "num_images", "scratch_size"):
        setattr(core, count, max(getattr(stage, count) for stage in stages))
    core.workgroup_size, core.consumer = whole.workgroup_size, None
    return core
