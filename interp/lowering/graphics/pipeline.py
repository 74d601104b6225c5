"""How many invocations of each stage run, and the setting that each has."""

from collections.abc import Sequence
from typing import Final

from ....ir.errors import UnsupportedError
from ....ir.nodes import Intrinsic, Shader
from ....ir.stages import Stage, facts_of
from .expansions import is_of_a_quad
from .setting import Setting

USUAL_PATCH: Final = 4
LARGEST_PATCH: Final = 32
MOST_EMITTED: Final = 64
TRIANGLE, QUAD = 3, 4


def is_graphics(shader: Shader) -> bool:
    """Mesa's unit tests also store outputs in a compute shader."""
    return not facts_of(shader.stage).stands_alone or any(
        isinstance(instr, Intrinsic)
        and instr.op.action in ("output", "discard", "emit", "read_back")
        for instr in shader.instructions()
    )


def _patch(shader: Shader) -> int:
    if (size := shader.info.tcs_vertices_out or 1) > LARGEST_PATCH:
        raise UnsupportedError(f"no semantics for a patch of over {LARGEST_PATCH} vertices")
    return size


def _vertices_read(shader: Shader, producer: Shader | None) -> int:
    if shader.stage == Stage.FRAGMENT:
        return TRIANGLE
    if shader.stage == Stage.GEOMETRY:
        return min(shader.info.vertices_in or TRIANGLE, LARGEST_PATCH)
    if not facts_of(shader.stage).reads_vertices:
        return 1
    if producer and Stage.TESS_CTRL in (shader.stage, producer.stage):
        # All invocations of a run meet at a barrier, so no stage may have more than the patch.
        return _patch(shader if shader.stage == Stage.TESS_CTRL else producer)
    return max(USUAL_PATCH, _patch(shader))


def _lanes(shader: Shader) -> int:
    if shader.stage == Stage.FRAGMENT:
        return QUAD if any(map(is_of_a_quad, shader.own_instructions())) else 1
    if shader.stage == Stage.TESS_CTRL:
        return _patch(shader)
    if shader.stage == Stage.GEOMETRY or not shader.consumer:
        return 1
    return _vertices_read(shader.consumer, shader)


def lanes_of(shader: Shader) -> int:
    """Of the whole pipeline."""
    lanes = max(map(_lanes, shader.stages))
    if any(each.stage == Stage.TESS_CTRL and _lanes(each) < lanes for each in shader.stages):
        raise UnsupportedError(
            "no semantics for a patch that has fewer vertices than a later stage"
        )
    return lanes


def settings_of(stages: Sequence[Shader], streams: Sequence[int]) -> list[Setting]:
    """`streams` are how many each stage emits to."""
    settings: list[Setting] = []
    for number, shader in enumerate(stages):
        if not facts_of(shader.stage).has_semantics:
            raise UnsupportedError(f"no semantics for {shader.stage.lower()} shaders")
        vertices = _vertices_read(shader, stages[number - 1] if number else None)
        setting = Setting(
            shader.stage,
            number,
            _lanes(shader),
            shader.consumer.stage if shader.consumer else None,
            vertices,
            settings[-1].passed_rows if number else vertices,
            settings[-1].streams if number else 0,
        )
        if shader.stage == Stage.GEOMETRY:
            setting = setting._replace(
                streams=streams[number],
                most_emitted=min(shader.info.vertices_out or MOST_EMITTED, MOST_EMITTED),
                makes_points=shader.info.output_primitive == "POINTS",
            )
        settings.append(setting)
    return settings
