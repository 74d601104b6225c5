"""Rewrites what a graphics stage shares with the rest of its wave as events and readings.

Drivers merge stages into workgroups and end spare invocations, and a run here has one of one stage.
"""

from dataclasses import replace

from ....ir.flags import Mode
from ....ir.foreign import EVENT, READING
from ....ir.nodes import Intrinsic, Shader
from ....ir.stages import Stage
from ..graphics.expansions import is_of_a_quad

_IGNORED = ("access", "align_mul", "align_offset")


def is_of_a_wave(instr: Intrinsic, stage: Shader) -> bool:
    if stage.stage == Stage.COMPUTE:
        return False
    if instr.op.action == "discard":
        return stage.stage != Stage.FRAGMENT
    if instr.op.action == "subgroup":
        return not (stage.stage == Stage.FRAGMENT and is_of_a_quad(instr))
    return instr.op.mode == Mode.SHARED or instr.op.name.endswith("_shared2_amd")


def lower_waves(stage: Shader) -> None:
    for instr in stage.own_instructions():
        if isinstance(instr, Intrinsic) and is_of_a_wave(instr, stage):
            op = instr.op
            kept = (f"{key}={value}" for key, value in instr.indices.items() if key not in _IGNORED)
            action = "function" if op.reorderable else READING if op.eliminable else EVENT
            text = op.index_text or ", ".join(kept)
            instr.indices = {}
            instr.op = replace(
                op,
                name=f"{op.name} of the wave",
                action=action,
                mode=0,
                sources={
                    role if role == "value" else f"source {n + 1}": n
                    for role, n in op.sources.items()
                },
                indices=(),
                index_text=text,
                is_borrowed=True,
            )
