"""Writes the request for one pipeline, with a layout and state that fit its shaders."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ....ir.stages import GRAPHICS_STAGES, Stage
from ...model.driver import Api, StageSource
from ...model.target import NotAcceptedError
from ...support.spirv_tools import RejectedError, as_glsl, reflection_of
from ...wire import stream

_GL_STAGES = dict(zip(GRAPHICS_STAGES, (0x8B31, 0x8E88, 0x8E87, 0x8DD9, 0x8B30), strict=True))
_GL_STAGES[Stage.COMPUTE] = 0x91B9
_VULKAN_STAGES = {stage: 1 << n for n, stage in enumerate((*GRAPHICS_STAGES, Stage.COMPUTE))}
_DESCRIPTOR_TYPES = {
    "separate_samplers": 0, "textures": 1, "separate_images": 2, "images": 3, "ubos": 6, "ssbos": 7,
}  # fmt: skip
_OF_TEXEL_BUFFERS = {"textures": 4, "separate_images": 4, "images": 5}
_FORMATS = {"u": 107, "i": 108, "f": 109}
"""Of four channels with 32 bits each."""
_BLOCK_NAME = re.compile(r"\b(uniform|buffer) (\w+)(?=\n\{)")
_UNSIZED_COUNT = 16
_PUSH_CONSTANT_BYTES = 256
_MOST_SETS, _MOST_BINDINGS, _MOST_ATTRIBUTES, _MOST_TARGETS = 4, 64, 16, 8
_POINTS, _LINES, _TRIANGLES, _LINES_ADJACENCY, _TRIANGLES_ADJACENCY, _PATCHES = 0, 1, 3, 6, 8, 10
_TOPOLOGIES = {19: _POINTS, 20: _LINES, 21: _LINES_ADJACENCY, 23: _TRIANGLES_ADJACENCY}
"""By a geometry shader's execution mode."""
_EXECUTION_MODE = 3 << 16 | 16


def request_for(api: Api, sources: Sequence[StageSource]) -> list[int]:
    """Raises `NotAcceptedError` for shaders that make no pipeline here."""
    stands_alone = sources[0].stage == Stage.FRAGMENT and sources[0].glsl
    if sources[0].stage not in (Stage.COMPUTE, Stage.VERTEX) and not stands_alone:
        raise NotAcceptedError("a driver needs a whole pipeline: give a vertex shader first")
    stages = {source.stage for source in sources}
    has_control, has_evaluation = Stage.TESS_CTRL in stages, Stage.TESS_EVAL in stages
    if has_control != has_evaluation and (has_control or api is Api.VULKAN):
        raise NotAcceptedError("a driver needs a whole pipeline: give both tessellation stages")
    try:
        return _for_opengl(sources) if api is Api.OPENGL else _for_vulkan(sources)
    except RejectedError as error:
        raise NotAcceptedError(str(error)) from error


def _for_opengl(sources: Sequence[StageSource]) -> list[int]:
    words = [len(sources)]
    for source in sources:
        # OpenGL's linker takes blocks of one name for one block, and SPIR-V's names mean nothing.
        text = source.glsl or _BLOCK_NAME.sub(rf"\1 {source.stage}\2", as_glsl(source.spirv))
        words += (_GL_STAGES[source.stage], *stream.text(text.encode()))
    return words


def _for_vulkan(sources: Sequence[StageSource]) -> list[int]:
    words, reflections = [len(sources)], [json.loads(reflection_of(s.spirv)) for s in sources]
    for stage, module, entry_point, _ in sources:
        words += (_VULKAN_STAGES[stage], *stream.text(entry_point.encode()), *stream.text(module))
    words += _layout(reflections)
    if sources[0].stage == Stage.COMPUTE:
        return words
    attributes = _formats(reflections[0].get("inputs", ()), _MOST_ATTRIBUTES)
    words += (len(attributes), *(word for pair in attributes.items() for word in pair))
    outputs = reflections[-1].get("outputs", ()) if sources[-1].stage == Stage.FRAGMENT else ()
    targets = _formats(outputs, _MOST_TARGETS)
    count = max(targets, default=-1) + 1
    return [*words, count, *(targets.get(n, 0) for n in range(count)), _topology(sources)]


def _count(resource: dict[str, Any]) -> int:
    return math.prod(length or _UNSIZED_COUNT for length in resource.get("array", ()))


def _layout(reflections: Sequence[dict[str, Any]]) -> list[int]:
    sets = defaultdict[int, dict[int, tuple[int, int]]](dict)
    for reflection in reflections:
        if reflection.keys() & {"subpass_inputs", "acceleration_structures"}:
            raise NotAcceptedError("no pipeline here has input attachments or rays")
        for kind, usual in _DESCRIPTOR_TYPES.items():
            for resource in reflection.get(kind, ()):
                type_ = (
                    _OF_TEXEL_BUFFERS.get(kind, usual) if "Buffer" in resource["type"] else usual
                )
                bindings, entry = sets[resource.get("set", 0)], (type_, _count(resource))
                if bindings.setdefault(number := resource.get("binding", 0), entry) != entry:
                    raise NotAcceptedError(f"the shaders use binding {number} in two ways")
    count = max(sets, default=-1) + 1
    if count > _MOST_SETS or any(len(bindings) > _MOST_BINDINGS for bindings in sets.values()):
        raise NotAcceptedError(
            f"a pipeline has {_MOST_SETS} sets of up to {_MOST_BINDINGS} bindings"
        )
    words = [count]
    for entries in (sorted(sets[number].items()) for number in range(count)):
        words += (len(entries), *(w for number, entry in entries for w in (number, *entry)))
    has_constants = any("push_constants" in reflection for reflection in reflections)
    return [*words, _PUSH_CONSTANT_BYTES * has_constants]


def _formats(variables: Sequence[dict[str, Any]], most: int) -> dict[int, int]:
    return {location: _FORMATS[kind] for location, kind in kinds_by_location(variables, most)}


def kinds_by_location(variables: Sequence[dict[str, Any]], most: int) -> Iterator[tuple[int, str]]:
    """For each location that these reflected inputs or outputs take: `f`, `i` or `u`."""
    for variable in variables:
        name = variable["type"]
        if not re.fullmatch(r"u?int|float|[iu]?vec\d|mat\d(x\d)?", name):
            what = "block or struct; give the stage before it too" if name[0] == "_" else name
            raise NotAcceptedError(f"no pipeline here begins or ends with a {what}")
        columns = int(name[3]) if name.startswith("mat") else 1
        first, count = variable.get("location", 0), columns * _count(variable)
        if first + count > most:
            raise NotAcceptedError(f"a pipeline has only {most} locations there")
        yield from ((first + n, name[0] if name[0] in "iu" else "f") for n in range(count))


def _topology(sources: Sequence[StageSource]) -> int:
    if sources[1:] and sources[1].stage == Stage.TESS_CTRL:
        return _PATCHES
    words = next((stream.unpack(s.spirv) for s in sources if s.stage == Stage.GEOMETRY), [])
    modes = (words[n + 2] for n, word in enumerate(words[:-2]) if word == _EXECUTION_MODE)
    return next((_TOPOLOGIES[mode] for mode in modes if mode in _TOPOLOGIES), _TRIANGLES)
