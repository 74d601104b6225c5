"""Which stages a case has, and what their headers and compiler options say."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from ...ir.slots import Interpolation
from ...ir.stages import GRAPHICS_STAGES, Stage, StageInfo, facts_of
from ...ir.traits import MIXES_INTERPOLATION, Trait
from ..choices import Choices
from ..profiles import Limits
from .interface import (
    Varying,
    draw_inputs,
    draw_outputs,
    for_vulkan,
    some_always_active,
    with_high_halves,
)

PAIRS: Final = tuple(
    (producer, consumer)
    for producer in GRAPHICS_STAGES
    for consumer in facts_of(producer).consumers
)
"""The stages that can be linked."""

OF_THE_INTERFACE: Final = ("compact_arrays", "io_options")
"""The options that say how a shader's own inputs and outputs are laid out."""

_PRIMITIVES = {"POINTS": 1, "LINES": 2, "TRIANGLES": 3, "LINES_ADJACENCY": 4}
_PATCH = 4
_EVERY_STAGE = 0x1F
_SWITCHES = (
    "vertex_id_zero_based lower_base_vertex lower_helper_invocation lower_layer_fs_input_to_sysval "
    "coarse_ddx"
)
_HAS_IO_INTRINSICS = 1 << 16
_FREE_IO_OPTIONS = 0b11_1011_1111_0111
"""All of `nir_io_options` that only say how a device likes its slots packed."""


@dataclass
class StagePlan:
    """All that is settled of a graphics stage before its code is drawn."""

    stage: Stage
    info: StageInfo
    vertices: int
    """How many its inputs are of, or 0 if they are no arrays of vertices."""
    is_linked: bool
    has_quads: bool
    inputs: list[Varying] = field(default_factory=list)
    outputs: list[Varying] = field(default_factory=list)
    has_a_producer: bool = False
    feeds_fragments: bool = False

    @property
    def is_alone(self) -> bool:
        """Whether a run has just one invocation, so that nothing can race."""
        return not (self.is_linked or self.has_quads or self.stage == Stage.TESS_CTRL)


def draw_io_options(choices: Choices, limits: Limits) -> dict[str, int]:
    options = {name: int(choices.chance(0.4)) for name in _SWITCHES.split()}
    options |= {
        "compact_arrays": 1,
        "support_indirect_inputs": _EVERY_STAGE * choices.chance(0.7),
        "support_indirect_outputs": _EVERY_STAGE * choices.chance(0.7),
        "io_options": _HAS_IO_INTRINSICS | choices.bits(14) & _FREE_IO_OPTIONS,
        "max_varying_expression_cost": choices.pick((2, 12, 0, 100)),
    }
    if Trait.MIXED_INTERPOLATION in limits.avoid:
        options["io_options"] &= ~MIXES_INTERPOLATION
    return {name: value for name, value in options.items() if value and limits.knows(name)}


def _is_lowered(choices: Choices, limits: Limits) -> bool:
    if Trait.LOWERED_IO in limits.avoid or Trait.IO_VARIABLES in limits.wanted:
        return False
    return Trait.IO_VARIABLES in limits.avoid or choices.chance(0.5)


def _marked(
    choices: Choices, varyings: list[Varying], is_lowered: bool, limits: Limits
) -> list[Varying]:
    if limits.is_for_spirv:
        return for_vulkan(varyings)
    if Trait.EXPLICIT_INPUTS in limits.avoid:
        flat = Interpolation.FLAT
        varyings = [v.with_slot(interpolation=flat) if v.is_explicit else v for v in varyings]
    if Trait.CAPTURES in limits.avoid:
        varyings = [replace(varying, is_captured=False) for varying in varyings]
    if is_lowered:
        return (
            varyings if Trait.HIGH_HALVES in limits.avoid else with_high_halves(choices, varyings)
        )
    return some_always_active(choices, varyings) if choices.chance(0.1) else varyings


def plan_stages(choices: Choices, stages: Sequence[Stage], limits: Limits) -> list[StagePlan]:
    is_lowered, is_linked = _is_lowered(choices, limits), len(stages) > 1
    patch = _PATCH if is_linked else choices.pick((_PATCH, 3, 2))
    plans: list[StagePlan] = []
    for stage, consumer in zip(stages, [*stages[1:], None], strict=True):
        info, vertices = StageInfo(io_lowered=is_lowered), 0
        if stage in (Stage.TESS_CTRL, Stage.TESS_EVAL):
            vertices = _PATCH
            info = info._replace(tcs_vertices_out=patch, primitive_mode=choices.between(1, 3))
        elif stage == Stage.GEOMETRY:
            primitive = choices.pick(list(_PRIMITIVES))
            vertices, strips = _PRIMITIVES[primitive], ("TRIANGLE_STRIP", "LINE_STRIP", "POINTS")
            info = info._replace(
                vertices_in=vertices,
                invocations=choices.pick((1, 1, 3)),
                input_primitive=primitive,
                output_primitive=choices.pick(strips[:1] if consumer else strips),
            )
        share = 1 if limits.needs_peers else 0.4 if is_linked else 0.6
        has_quads = stage == Stage.FRAGMENT and choices.chance(share)
        plan = StagePlan(stage, info, vertices, is_linked, has_quads)
        plan.has_a_producer, plan.feeds_fragments = bool(plans), consumer == Stage.FRAGMENT
        plan.inputs = draw_inputs(choices, stage, is_lowered, plans[-1].outputs if plans else None)
        has_streams = (stage, info.output_primitive) == (Stage.GEOMETRY, "POINTS")
        plan.outputs = draw_outputs(choices, stage, is_lowered, consumer, has_streams)
        plan.outputs = _marked(choices, plan.outputs, is_lowered, limits)
        if not plans:
            plan.inputs = _marked(choices, plan.inputs, is_lowered, limits)
        plans.append(plan)
    return plans
