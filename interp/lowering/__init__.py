"""Reduces NIR to a small core, so that the interpreter and the prover cannot disagree on the rest.

It does so in two steps. Before a run, `to_core` rewrites descriptors, other stages, uninterpreted
functions and converting image formats into variables, plain accesses and arithmetic. During a run,
`addressing` turns each deref and access into the records of `core`. Neither changes the shader that
it is given.
"""

from collections.abc import Iterable

from ...ir.clone import clone
from ...ir.flags import Mode
from ...ir.foreign import EVENT, READING
from ...ir.nodes import Intrinsic, Shader
from ...ir.stages import Stage
from ...ir.textures import LARGEST_COUNT
from ...ir.traits import subgroup_barriers_of_the_workgroup
from ...ir.types import Opaque, without_arrays
from .derived import lower_derived
from .descriptors import lower_descriptors
from .entry import invocations
from .events import lower_events
from .graphics.frame import Frame
from .graphics.joining import joined, require_comparable
from .graphics.pipeline import is_graphics, lanes_of
from .graphics.usage import Usage
from .scopes import lower_scopes
from .texels import converts, lower_texels
from .uninterpreted import lower_uninterpreted
from .uses import lower_uses

_OUTSIDE_THE_CORE = frozenset(
    ("descriptor", "function", "output", "read_back", "emit", "discard", "use", EVENT, READING)
)


def _is_core(shader: Shader, intrinsics: Iterable[Intrinsic]) -> bool:
    return (
        shader.stage == Stage.COMPUTE
        and not subgroup_barriers_of_the_workgroup(shader)
        and not any(
            var.mode == Mode.SYSTEM
            or converts(var.format)
            or type(without_arrays(var.type)) is Opaque
            for var in shader.variables
        )
        and not any(
            i.op.action in _OUTSIDE_THE_CORE
            or (i.op.mode == Mode.IMAGE and converts(i.named("format")))
            for i in intrinsics
        )
    )


def to_core(
    shader: Shader,
    intrinsics: Iterable[Intrinsic] | None = None,
    largest_count: int = LARGEST_COUNT,
) -> Shader:
    """`shader` itself, if it needs no change. A caller that has listed its `intrinsics` saves time.

    The result is for running. Mesa's validator would reject it.
    """
    if intrinsics is None:
        intrinsics = (instr for instr in shader.instructions() if type(instr) is Intrinsic)
    if _is_core(shader, intrinsics):
        return shader
    if not is_graphics(shader):
        return _finished(clone(shader), largest_count)
    frame = Frame(shader)
    return _finished(joined(frame, frame.stages, frame.usages), largest_count)


def link(
    target: Shader,
    source: Shader,
    intrinsics: Iterable[Intrinsic] | None = None,
    largest_count: int = LARGEST_COUNT,
) -> Shader:
    """As `to_core`, for a target. Inputs and outputs are matched to the source's by slot."""
    if not is_graphics(source):
        return to_core(target, intrinsics, largest_count)
    frame = Frame(source)
    stages = frame.named(target)
    usages = [Usage(stage) for stage in stages]
    require_comparable(frame, usages)
    return _finished(joined(frame, stages, usages), largest_count)


def lanes_in_a_run(shader: Shader) -> int:
    """How many invocations run on each input of this source."""
    return lanes_of(shader) if is_graphics(shader) else invocations(shader)


def _finished(core: Shader, largest_count: int) -> Shader:
    lower_scopes(core)
    lower_derived(core)
    lower_descriptors(core)
    lower_events(core)
    lower_uninterpreted(core, largest_count)
    lower_texels(core)
    lower_uses(core)
    core.stage = Stage.COMPUTE
    return core
