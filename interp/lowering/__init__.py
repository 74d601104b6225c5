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
from .descriptors import lower_descriptors
from .events import lower_events
from .scopes import lower_scopes
from .stages import lower_stage
from .texels import converts, lower_texels
from .uninterpreted import lower_uninterpreted
from .uses import lower_uses

_OUTSIDE_THE_CORE = frozenset(
    ("descriptor", "function", "output", "discard", "use", EVENT, READING)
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
    core = clone(shader)
    lower_scopes(core)
    lower_descriptors(core)
    lower_events(core)
    lower_uninterpreted(core, largest_count)
    lower_texels(core)
    lower_stage(core)
    lower_uses(core)
    return core
