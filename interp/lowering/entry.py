"""Where a run of a shader starts, and how many invocations make it."""

import math
from typing import Final

from ...ir.errors import UnsupportedError
from ...ir.nodes import Function, Shader

MAX_INVOCATIONS: Final = 1024


def entrypoint_of(shader: Shader) -> Function:
    if (entrypoint := shader.entrypoint) is None:
        raise UnsupportedError("no semantics for a shader without exactly one entry point")
    return entrypoint


def invocations(shader: Shader) -> int:
    count = math.prod(shader.workgroup_size) or 1
    if count > MAX_INVOCATIONS:
        raise UnsupportedError(
            f"no semantics for over {MAX_INVOCATIONS} invocations in a workgroup"
        )
    return count
