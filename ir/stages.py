"""Shader stages, and all that is particular to each."""

from enum import StrEnum
from typing import Final, NamedTuple

HEADER_PREFIX: Final = "MESA_SHADER_"
"""What comes before a stage's name in a dump's header."""


class Stage(StrEnum):
    """A stage, named as in Mesa. Each equals its name, so compare stages with `==`."""

    VERTEX = "VERTEX"
    TESS_CTRL = "TESS_CTRL"
    TESS_EVAL = "TESS_EVAL"
    GEOMETRY = "GEOMETRY"
    FRAGMENT = "FRAGMENT"
    COMPUTE = "COMPUTE"
    TASK = "TASK"
    MESH = "MESH"
    RAYGEN = "RAYGEN"
    ANY_HIT = "ANY_HIT"
    CLOSEST_HIT = "CLOSEST_HIT"
    MISS = "MISS"
    INTERSECTION = "INTERSECTION"
    CALLABLE = "CALLABLE"
    KERNEL = "KERNEL"
    NONE = "NONE"


class StageFacts(NamedTuple):
    """What sets one stage apart. By default it is only read and printed."""

    has_semantics: bool = False
    """Whether its shaders can be run."""
    stands_alone: bool = False
    """Whether it is no part of a pipeline, so that no other stage reads its outputs."""
    can_discard: bool = False
    reads_vertices: bool = False
    """Whether its inputs are arrays with an element for each vertex, but for those of a patch."""
    writes_vertices: bool = False
    """The same of its outputs."""
    consumers: tuple[Stage, ...] = ()
    """The stages that may come next."""


_AFTER_TESSELLATION = (Stage.GEOMETRY, Stage.FRAGMENT)
_FACTS: Final[dict[str, StageFacts]] = {
    Stage.VERTEX: StageFacts(
        has_semantics=True, consumers=(Stage.TESS_CTRL, Stage.TESS_EVAL, *_AFTER_TESSELLATION)
    ),
    Stage.TESS_CTRL: StageFacts(
        has_semantics=True, reads_vertices=True, writes_vertices=True, consumers=(Stage.TESS_EVAL,)
    ),
    Stage.TESS_EVAL: StageFacts(
        has_semantics=True, reads_vertices=True, consumers=_AFTER_TESSELLATION
    ),
    Stage.GEOMETRY: StageFacts(
        has_semantics=True, reads_vertices=True, consumers=(Stage.FRAGMENT,)
    ),
    Stage.FRAGMENT: StageFacts(has_semantics=True, can_discard=True),
    Stage.COMPUTE: StageFacts(has_semantics=True, stands_alone=True),
    Stage.KERNEL: StageFacts(has_semantics=True, stands_alone=True),
}
GRAPHICS_STAGES: Final = (Stage.VERTEX, *_FACTS[Stage.VERTEX].consumers)
"""In the order of a pipeline."""

PRIMITIVES: Final = (
    "POINTS", "LINES", "LINE_STRIP", "TRIANGLES", "TRIANGLE_STRIP", "LINES_ADJACENCY",
    "TRIANGLES_ADJACENCY",
)  # fmt: skip
TESSELLATES_TRIANGLES: Final = 1
"""A `primitive_mode`. Quads and isolines are 2 and 3."""


class StageInfo(NamedTuple):
    """The fields of a header that only graphics stages have, under a dump's own keys."""

    io_lowered: bool = False
    clip_distance_array_size: int = 0
    cull_distance_array_size: int = 0
    primitive_mode: int = 0
    tcs_vertices_out: int = 0
    vertices_in: int = 0
    vertices_out: int = 0
    invocations: int = 0
    active_stream_mask: int = 0
    input_primitive: str = "POINTS"
    output_primitive: str = "POINTS"


def stage_named(name: str) -> Stage | str:
    """A name from a later Mesa stays text, so that its shaders can still be read and printed."""
    return Stage.__members__.get(name, name)


def facts_of(stage: Stage | str) -> StageFacts:
    return _FACTS.get(stage, StageFacts())
