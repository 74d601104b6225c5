"""Reads the files of a pipeline for a driver, which takes only a whole one."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.stages import Stage
from ..model.driver import Driver, StageSource, Trace
from ..model.target import NotAcceptedError
from ..support.spirv_tools import capabilities_of, reflection_of
from ..targets.drivers.pipelines import kinds_by_location
from .glsl import compile_glsl
from .linking import require_order
from .reader import read_for_a_driver

_MOST_VARYINGS, _MOST_INVOCATIONS = 32, 1024
_MOST_BYTES = {Mode.SHARED: 32 << 10, Mode.PUSH_CONST: 256}
"""What each device that ships has."""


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


def require_usual_limits(trace: Trace) -> None:
    """A driver may die of a shader that is too large for its device, and is not to blame."""
    for first in trace.firsts if trace.failure else ():
        with suppress(UnsupportedError):
            shader = first.fetch()
            sizes = dict.fromkeys(_MOST_BYTES, 0) | {Mode.SHARED: shader.shared_size}
            for var in (var for var in shader.variables if var.mode in sizes):
                sizes[var.mode] += var.type.size
            is_wide = math.prod(shader.workgroup_size) > _MOST_INVOCATIONS
            if is_wide or any(sizes[mode] > most for mode, most in _MOST_BYTES.items()):
                raise NotAcceptedError(
                    "the driver died, but the workgroup, its shared memory or the push constants "
                    "may be beyond the device's limits"
                )


def read_whole_pipeline(paths: Sequence[Path], driver: Driver) -> list[StageSource]:
    sources = [read_for_a_driver(path, driver.api) for path in paths]
    for (earlier, later), path in zip(pairwise(sources), paths[1:], strict=True):
        require_order(earlier.stage, later.stage, path)
    return completed(sources, driver)
