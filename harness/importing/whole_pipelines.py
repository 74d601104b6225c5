"""Reads the files of a pipeline for a driver, which takes only a whole one."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ...ir.stages import Stage
from ..model.driver import Driver, StageSource
from ..model.target import NotAcceptedError
from ..support.spirv_tools import capabilities_of, reflection_of
from ..targets.drivers.pipelines import kinds_by_location
from .glsl import compile_glsl
from .linking import require_order
from .reader import read_for_a_driver

_MOST_VARYINGS = 32


def _vertex_shader_for(fragment: StageSource) -> StageSource:
    """It fills each input with a value that no linker can foresee."""
    inputs = json.loads(reflection_of(fragment.spirv)).get("inputs", ())
    lines, body = ["#version 450", "layout(location = 0) in vec4 given;"], ["gl_Position = given;"]
    for location, kind in dict(kinds_by_location(inputs, _MOST_VARYINGS)).items():
        type_ = f"{kind}vec4".removeprefix("f")
        lines.append(f"layout(location = {location}) out {type_} varying{location};")
        body.append(
            f"varying{location} = {type_}(abs(given) * {location + 2}.0 + given.yzwx * given.yzwx);"
        )
    text = "\n".join([*lines, "void main() {", *body, "}"])
    return StageSource(Stage.VERTEX, compile_glsl(Path("made-up.vert"), text))


def completed(sources: Sequence[StageSource], driver: Driver) -> list[StageSource]:
    """With a vertex shader, if they are a fragment shader alone. OpenGL's own GLSL needs none.

    Raises `NotAcceptedError` for a module that no application may give this device.
    """
    for source in (source for source in sources if source.spirv and driver.lacks):
        for name in sorted(capabilities_of(source.spirv).intersection(driver.lacks)):
            raise NotAcceptedError(f"the device of {driver.name} lacks the capability {name}")
    is_alone = sources[0].stage == Stage.FRAGMENT and sources[0].spirv
    return [_vertex_shader_for(sources[0]), *sources] if is_alone else [*sources]


def read_whole_pipeline(paths: Sequence[Path], driver: Driver) -> list[StageSource]:
    sources = [read_for_a_driver(path, driver.api) for path in paths]
    for (earlier, later), path in zip(pairwise(sources), paths[1:], strict=True):
        require_order(earlier.stage, later.stage, path)
    return completed(sources, driver)
