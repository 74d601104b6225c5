"""Joins the stages that a user gives into one pipeline."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ...ir.errors import NirfuzzError
from ...ir.flags import Mode
from ...ir.locations import VARYINGS, number_of, slot_count, type_of_one_vertex
from ...ir.nodes import Shader, Variable
from ...ir.slots import Location
from ...ir.stages import facts_of


def _varyings(shader: Shader, mode: int) -> dict[str, Variable]:
    """Those that are not built in. The members of a block go by their own names."""
    return {
        var.name.rpartition(".")[2]: var
        for var in shader.variables
        if var.mode == mode and str(var.slot.location).startswith(_GENERIC)
    }


_GENERIC = ("VARYING_SLOT_VAR", "VARYING_SLOT_PATCH")


def match_by_name(producer: Shader, consumer: Shader) -> None:
    """As OpenGL links GLSL that gives no locations. An input without a match gets a free one."""
    outputs = _varyings(producer, Mode.SHADER_OUT)
    for family in _GENERIC:
        ours = [var for var in outputs.values() if str(var.slot.location).startswith(family)]
        ends = (
            (number_of(var.slot.location) or 0)
            + slot_count(type_of_one_vertex(var, producer.stage))
            for var in ours
        )
        free = max(ends, default=VARYINGS.index(f"{family}0"))
        for name, var in _varyings(consumer, Mode.SHADER_IN).items():
            if not str(var.slot.location).startswith(family):
                continue
            if name in outputs:
                location = outputs[name].slot.location
            else:
                location = Location.named(VARYINGS[min(free, len(VARYINGS) - 1)])
                free += slot_count(type_of_one_vertex(var, consumer.stage))
            var.slot = var.slot._replace(location=location)


def require_order(earlier: str, later: str, path: Path) -> None:
    """`path` is the file of the later stage."""
    if later not in facts_of(earlier).consumers:
        raise NirfuzzError(
            f"{path}: a {later.lower()} shader cannot follow a {earlier.lower()} "
            "shader; give the stages of one pipeline, in order"
        )


def link_stages(shaders: Sequence[Shader], paths: Sequence[Path]) -> Shader:
    """The first of `shaders`, which then holds them all."""
    for (earlier, later), path in zip(pairwise(shaders), paths[1:], strict=True):
        producer = earlier.stages[-1]
        require_order(producer.stage, later.stage, path)
        producer.consumer = later
    return shaders[0]
