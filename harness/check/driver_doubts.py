"""Why a step of a driver may change what a shader does, and still be right."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Final

from ...interp.lowering.graphics.usage import used_variables
from ...ir.flags import AluFlag, Mode
from ...ir.nodes import Alu, Const, Intrinsic, Shader
from ...ir.stages import Stage
from ...ir.types import Type
from ..model.driver import FRONT_END, FUSION, UNTRACED
from ..model.outcome import Outcome
from ..model.verdict import Verdict
from ..passes.catalogue import BY_ANY_NAME
from ..passes.fixed_function import reason_not_to_blame

OPTIMISATION: Final = re.compile(r"^(?!.*lower)(.*_)?opt(imi[sz]e)?(_|$)")
"""The name of a pass that has no reason to change a shader's meaning."""
_OF_THE_API = Mode.SSBO | Mode.UBO | Mode.IMAGE | Mode.UNIFORM
_DIFFER = "the results differ, but "


def _bindings(shader: Shader) -> set[tuple[int, int]]:
    accesses = (instr for instr in shader.every(Intrinsic) if "block" in instr.op.sources)
    blocks = ((access.op.mode, access.source("block")) for access in accesses)
    return {(mode, block.values[0] if isinstance(block, Const) else -1) for mode, block in blocks}


def _layouts(shader: Shader) -> set[tuple[int, int, Type]]:
    variables = (var for stage in shader.stages for var in stage.variables)
    return {(var.mode, var.binding, var.type) for var in variables if var.mode & _OF_THE_API}


def _uses_of_sizes(shader: Shader) -> Counter[str]:
    sizes = {instr for instr in shader.every(Intrinsic) if instr.op.action == "size"}
    return Counter(alu.op.name for alu in shader.every(Alu) if not sizes.isdisjoint(alu.srcs))


def _loose_arrays(shader: Shader) -> set[tuple[str, int, str]]:
    """The slots with distances that are not yet packed, as OpenGL's front end declares them."""
    return {
        (stage.stage, var.mode, str(var.slot.location))
        for stage in shader.stages
        for var in used_variables(stage)
        if "_DIST" in str(var.slot.location) and "compact" not in var.slot.flags
    }


def _reason(name: str, before: Shader, after: Shader) -> str | None:
    if name == FRONT_END:
        return None
    if reason := reason_not_to_blame(name):
        return reason
    if spec := BY_ANY_NAME.get(name):
        return (
            spec.effect and "the pass may be meant to change them, by arguments that are not seen"
        )
    if OPTIMISATION.search(name):
        return None
    if _bindings(after) - _bindings(before) or _layouts(after) - _layouts(before):
        return "the pass numbers or lays out resources, and only the driver knows how"
    if _loose_arrays(before) - _loose_arrays(after):
        return "the pass packs an array of distances, whose slots meant nothing before"
    if _uses_of_sizes(after) - _uses_of_sizes(before):
        return "the pass computes with a resource's size, which the device may give in other units"
    if before.stage != Stage.COMPUTE and not (name == UNTRACED and before.consumer):
        return "a driver's lowering may apply the state of the pipeline"
    return None


def _exact_fusions(shader: Shader) -> int:
    return sum(
        alu.op.name == "ffma" and bool(alu.flags & AluFlag.EXACT) for alu in shader.every(Alu)
    )


def reason_to_excuse(
    name: str, before: Shader, after: Shader, failure: Outcome, lacks: Collection[str] = ()
) -> str | None:
    """`None` if the pass is to blame. `lacks` is that of the `Driver`."""
    if FUSION in lacks and _exact_fusions(before) != _exact_fusions(after):
        return f"{_DIFFER}the pass makes or splits an exact ffma, which this device does not fuse"
    if failure.verdict is Verdict.SUSPECT and failure.message.startswith(_DIFFER):
        return failure.message
    reason = _reason(name, before, after)
    return _DIFFER + reason if reason else None
