"""Where a workgroup is one subgroup, the two scopes are one."""

from ...ir.flags import SUBGROUP_SCOPE, WORKGROUP_SCOPE
from ...ir.nodes import Shader
from ...ir.traits import subgroup_barriers_of_the_workgroup


def lower_scopes(shader: Shader) -> None:
    for barrier in subgroup_barriers_of_the_workgroup(shader):
        barrier.indices = barrier.indices | {
            name: WORKGROUP_SCOPE
            for name in ("execution_scope", "memory_scope")
            if barrier.indices[name] == SUBGROUP_SCOPE
        }
