"""Rewrites the forms that only some drivers make as plain NIR, before any other lowering.

What is left of a vendor's intrinsics stays a function or an event.
"""

from typing import Final

from ....ir.clone import clone
from ....ir.nodes import Intrinsic, Shader
from .accesses import ACCESSES, lower_vendor_accesses
from .arguments import ARGUMENTS, lower_arguments
from .handles import HANDLE, has_paired_handles, lower_handles
from .matching import with_descriptors_of
from .preambles import OF_PREAMBLES, lower_preambles
from .waves import is_of_a_wave, lower_waves

_NAMES: Final = frozenset((*ACCESSES, *ARGUMENTS, HANDLE, *OF_PREAMBLES))


def _has_any(stage: Shader) -> bool:
    return any(
        instr.op.name in _NAMES or is_of_a_wave(instr, stage)
        if isinstance(instr, Intrinsic)
        else has_paired_handles(instr)
        for instr in stage.own_instructions()
    )


def without_vendor_forms(shader: Shader) -> Shader:
    """`shader` itself, if it has none. The result is for running, and may not be valid."""
    if not any(map(_has_any, shader.stages)):
        return shader
    for stage in (shader := clone(shader)).stages:
        lower_waves(stage)
        lower_preambles(stage)
        lower_vendor_accesses(stage)
        lower_handles(stage)
        lower_arguments(stage)
    return shader


def as_a_result_of(before: Shader, after: Shader) -> Shader:
    """As `without_vendor_forms`, for a shader to compare with `before`, which already has none."""
    plain = without_vendor_forms(after)
    return plain if plain is after else with_descriptors_of(before, plain)
