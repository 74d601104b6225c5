"""Gives each descriptor that a driver has lowered a binding of its own, by where it lies."""

from typing import Final

from ....ir.builder import Builder
from ....ir.errors import UnsupportedError
from ....ir.flags import Access, Mode
from ....ir.nodes import Deref, Instr, Intrinsic, Shader, Tex
from ..rewriting import rewrite
from .indices import index
from .tracing import as_sum, origin

HANDLE: Final = "bindless_resource_ir3"
_PLACES_IN_A_SET = 1000
LEAST_BINDING: Final = _PLACES_IN_A_SET
"""Of those that are given here."""
_AMD_DESCRIPTOR_BYTES = 16
"""Of the smallest kind."""
_BOUND = Mode.SSBO | Mode.UBO | Mode.IMAGE


def _binding_of(access: Intrinsic) -> int | None:
    """`None` if its buffer or image is no such descriptor."""
    if "block" not in access.op.sources:
        return None
    descriptor, word = origin(access.source("block"))
    if not isinstance(descriptor, Intrinsic):
        return None
    if descriptor.op.name == HANDLE:
        table, place = index(descriptor, "desc_set"), as_sum(descriptor.srcs[0]).constant
    elif descriptor.op.name == "load_global":
        argument, offset = as_sum(descriptor.source("offset"))
        if argument is None:
            return None
        start = None if offset is None else offset + word * descriptor.bits // 8
        table, place = argument, start and start // _AMD_DESCRIPTOR_BYTES
    else:
        return None
    if place is None or place >= _PLACES_IN_A_SET:
        raise UnsupportedError("no semantics for a lowered descriptor that is picked at run time")
    return LEAST_BINDING + table * _PLACES_IN_A_SET + place


def _paired(handle: Instr) -> Instr | None:
    """`spirv_to_nir` puts a texture and its sampler in a vector, and casts each part back."""
    if not isinstance(handle, Deref) or handle.kind != "cast":
        return None
    behind = origin(handle.srcs[0])[0]
    return (_paired(behind) or behind) if isinstance(behind, Deref) else None


def has_paired_handles(instr: Instr) -> bool:
    return isinstance(instr, Tex) and any(map(_paired, instr.srcs))


def lower_handles(stage: Shader) -> None:
    bound = 0

    def expand(builder: Builder, instr: Instr) -> Instr | None:
        nonlocal bound
        if isinstance(instr, Tex):
            instr.srcs = [_paired(src) or src for src in instr.srcs]
        elif isinstance(instr, Intrinsic) and (binding := _binding_of(instr)):
            instr.srcs[instr.op.sources["block"]] = builder.const(32, binding)
            # Which buffers may overlap is the application's to say, so none do.
            instr.indices["access"] |= Access.RESTRICT
            bound |= instr.op.mode
        return None

    rewrite(stage, expand, (Intrinsic, Tex))
    used = {instr.var for instr in stage.own_instructions() if isinstance(instr, Deref)}
    stage.variables = [v for v in stage.variables if v in used or not (bound and v.mode & _BOUND)]
