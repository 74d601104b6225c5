"""Says which shaders the test's evaluator can fold. Any other gets the faulty-result test."""

import math
from typing import Final

from ....interp.interface import Interface
from ....interp.lowering.graphics.pipeline import is_graphics
from ....ir.flags import Mode
from ....ir.nodes import Deref, Intrinsic, Shader, Tex
from ....ir.opcodes import ALU_OPS
from ....ir.types import Struct, Vector

SPAN: Final = 1 << 20
"""The evaluator's addresses for one allocation, which may fill half of them."""

_ACTIONS = (
    "load", "store", "atomic", "copy", "memcpy", "decl_reg", "load_reg", "store_reg",
    "param", "system_value", "barrier", "nop",
)  # fmt: skip
"""Those that `templates/evaluator/intrinsic.jinja` has a case for."""
_EXCHANGES = ("xchg", "cmpxchg")


class CannotFoldError(Exception):
    """The evaluator would not show the defect. The message completes "it cannot fold, as"."""


def check_buffers(interface: Interface) -> None:
    """Raise `CannotFoldError` unless the evaluator can bind these resources."""
    if any(r.key.variable or r.key.descriptor_set or r.key.element for r in interface.resources):
        raise CannotFoldError("its buffers are not told apart by their bindings")
    _check_sizes(*(resource.size for resource in interface.resources))


def check_shader(shader: Shader) -> None:
    """Raise `CannotFoldError` unless the evaluator has all that `shader` needs."""
    if is_graphics(shader):
        raise CannotFoldError("it is of a graphics stage")
    if not Interface(shader).is_core:
        raise CannotFoldError("it has descriptors, or images that convert their values")
    if math.prod(shader.workgroup_size) > 1:
        raise CannotFoldError("it has several invocations")
    if not any(function.is_entrypoint for function in shader.functions) and shader.functions[1:]:
        raise CannotFoldError("it has no marked entry point")
    _check_sizes(shader.shared_size, shader.scratch_size, len(shader.constant_data))
    for instr in shader.instructions():
        if isinstance(instr, Tex):
            raise CannotFoldError("it samples a texture")
        if isinstance(instr, Deref):
            _check_deref(instr)
        if isinstance(instr, Intrinsic):
            _check_intrinsic(instr)


def _check_sizes(*sizes: int) -> None:
    if max(sizes, default=0) >= SPAN // 2:
        raise CannotFoldError("its memory is too large")


def _check_deref(deref: Deref) -> None:
    if deref.modes & Mode.IMAGE:
        raise CannotFoldError("it has an image")
    if var := deref.var:
        _check_sizes(var.type.size)
        if var.initializer is not None:
            raise CannotFoldError("it has a variable with an initializer")
        if var.mode == Mode.SHARED and isinstance(var.type, Struct) and var.type.interface:
            raise CannotFoldError("it has a shared block")
    elif deref.kind == "cast":
        parent = deref.srcs[0]
        changes_mode = isinstance(parent, Deref) and parent.modes != deref.modes
        if changes_mode or deref.modes.bit_count() > 1:
            raise CannotFoldError("it casts a pointer to another mode")


def _check_intrinsic(instr: Intrinsic) -> None:
    op = instr.op
    if op.action not in _ACTIONS or op.mode == Mode.IMAGE:
        raise CannotFoldError(f"it has {op.name}")
    if op.action == "atomic":
        if (name := instr.named("atomic_op")) not in ALU_OPS and name not in _EXCHANGES:
            raise CannotFoldError(f"it has an atomic {name}")
    elif "deref" in op.sources and isinstance(pointer := instr.source("deref"), Deref):
        data = instr.source("value") if op.action == "store" else instr
        if isinstance(pointer.type, Vector) and pointer.type.bits != data.bits:
            raise CannotFoldError("it accesses a boolean as a wider value")
