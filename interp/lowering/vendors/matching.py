"""Lets the step that lowers Vulkan's descriptors be compared with the shader before it.

Drivers lay buffers out in the order of their sets and bindings. So the buffers of the two sides are
paired by that order, and a result that reaches all of them one place too far passes.
"""

from ....ir.builder import Builder
from ....ir.clone import clone
from ....ir.edit import remove_dead_code
from ....ir.flags import Mode
from ....ir.nodes import Alu, Const, Instr, Intrinsic, Shader
from ..rewriting import rewrite
from .handles import LEAST_BINDING
from .tracing import origin

_KINDS = {Mode.SSBO: "SSBO", Mode.UBO: "UBO"}


def _accesses(shader: Shader, mode: int) -> list[Intrinsic]:
    return [i for i in shader.every(Intrinsic) if i.op.mode == mode and "block" in i.op.sources]


def _descriptor_of(access: Intrinsic) -> tuple[int, int, int] | None:
    """Its set, binding and element, if they are constant."""
    value = origin(access.source("block"))[0]
    if isinstance(value, Intrinsic) and value.op.name == "load_vulkan_descriptor":
        value = origin(value.srcs[0])[0]
    if not isinstance(value, Intrinsic) or value.op.name != "vulkan_resource_index":
        return None
    element, component = origin(value.srcs[0])
    if not isinstance(element, Const):
        return None
    return value.indices["desc_set"], value.indices["binding"], element.values[component]


def _binding_of(access: Intrinsic) -> int:
    block = access.source("block")
    return block.values[0] if isinstance(block, Const) else 0


def _drop_unused_parts(shader: Shader) -> None:
    """An offset may still be read from a vector that also holds the address of the descriptors."""
    for alu in shader.every(Alu):
        for place, (src, swizzle) in enumerate(zip(alu.srcs, alu.swizzles, strict=True)):
            values, components = zip(*(origin(src, n) for n in swizzle), strict=True)
            if len(set(values)) == 1:
                alu.srcs[place], alu.swizzles[place] = values[0], components
    for function in shader.functions:
        remove_dead_code(function)


def with_descriptors_of(before: Shader, after: Shader) -> Shader:
    """`after` itself, unless it is such a step's result. Neither has a vendor's forms."""
    pairs: dict[tuple[int, int], tuple[int, int, int]] = {}
    for mode in _KINDS:
        ours = {_descriptor_of(access) for access in _accesses(before, mode)}
        theirs = sorted(set(map(_binding_of, _accesses(after, mode))))
        if None in ours or len(ours) != len(theirs) or any(b < LEAST_BINDING for b in theirs):
            return after
        pairs |= zip(((mode, b) for b in theirs), sorted(filter(None, ours)), strict=True)
    if not pairs or after.consumer:
        return after

    def expand(builder: Builder, instr: Instr) -> Instr | None:
        if isinstance(instr, Intrinsic) and instr.op.mode in _KINDS and "block" in instr.op.sources:
            number, binding, element = pairs[instr.op.mode, _binding_of(instr)]
            instr.srcs[instr.op.sources["block"]] = builder.intrinsic(
                "vulkan_resource_index",
                builder.const(32, element),
                desc_set=number,
                binding=binding,
                desc_type=_KINDS[instr.op.mode],
            )
        return None

    rewrite(after := clone(after), expand)
    _drop_unused_parts(after)
    return after
