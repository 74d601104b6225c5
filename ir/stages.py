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


_FACTS: Final[dict[str, StageFacts]] = {
    Stage.VERTEX: StageFacts(has_semantics=True),
    Stage.FRAGMENT: StageFacts(has_semantics=True, can_discard=True),
    Stage.COMPUTE: StageFacts(has_semantics=True, stands_alone=True),
    Stage.KERNEL: StageFacts(has_semantics=True, stands_alone=True),
}


def stage_named(name: str) -> Stage | str:
    """A name from a later Mesa stays text, so that its shaders can still be read and printed."""
    return Stage.__members__.get(name, name)


def facts_of(stage: Stage | str) -> StageFacts:
    return _FACTS.get(stage, StageFacts())
