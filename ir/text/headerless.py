"""Makes up for the header of a dump that was pasted without it."""

from collections.abc import Sequence

from ..errors import UnsupportedError
from ..flags import Mode
from ..intrinsics import IntrinsicOp
from ..nodes import Intrinsic, Shader
from ..stages import Stage
from .parser import Parsed
from .syntax import COUNT_FIELDS

_HEADER_FIELDS = {
    "shader": "stage",
    "workgroup_size": "workgroup_size",
    "float_controls_execution_mode": "float_controls",
    **COUNT_FIELDS,
}
_FOLLOW_FROM_THE_SIZE = {"load_workgroup_size", "load_global_invocation_id", "load_num_subgroups"}


def _lacks_header(version: Parsed) -> bool:
    return version.is_raw_dump and "shader" not in version.header_keys


def _intrinsics(shader: Shader) -> set[IntrinsicOp]:
    return {instr.op for instr in shader.instructions() if isinstance(instr, Intrinsic)}


def fill_in_headers(versions: Sequence[Parsed]) -> None:
    """People often paste the header of only one version. Without any, the code shows the stage."""
    if not (lacking := list(filter(_lacks_header, versions))):
        return
    whole = next((version for version in versions if not _lacks_header(version)), None)
    if whole is None:
        stage = _evident_stage([version.shader for version in versions])
        for version in lacking:
            version.shader.stage = stage
        return
    for version in lacking:
        for key in _HEADER_FIELDS.keys() - version.header_keys:
            setattr(version.shader, _HEADER_FIELDS[key], getattr(whole.shader, _HEADER_FIELDS[key]))


def _evident_stage(shaders: Sequence[Shader]) -> Stage:
    ops = {op for shader in shaders for op in _intrinsics(shader)}
    variables = [var for shader in shaders for var in shader.variables]
    slots = [*(var.slot for var in variables), *(op.io.slot for op in ops)]
    has_results = any(slot.location and slot.location.is_fragment_result for slot in slots)
    has_results |= any(var.name.startswith("gl_Frag") for var in variables)
    if has_results or any(op.action == "discard" for op in ops):
        return Stage.FRAGMENT
    has_outputs = any(op.action == "output" for op in ops) or any(
        var.mode == Mode.SHADER_OUT for var in variables
    )
    return Stage.VERTEX if has_outputs else Stage.COMPUTE


def header_assumptions(versions: Sequence[Parsed]) -> list[str]:
    """Raises `UnsupportedError` where a pass may have used the size that the text does not give."""
    if not all(_lacks_header(v) and "workgroup_size" not in v.header_keys for v in versions):
        return []
    first, *others = (_intrinsics(version.shader) for version in versions)
    if changed := _FOLLOW_FROM_THE_SIZE & {op.name for ops in others for op in first ^ ops}:
        raise UnsupportedError(
            f"the text has no header, and {min(changed)} depends on it; "
            "add a line such as 'workgroup_size: 64, 1, 1'"
        )
    if any(op.action in ("system_value", "subgroup", "barrier") for op in first):
        return ["the text has no header, so a workgroup of one invocation is assumed"]
    return []
