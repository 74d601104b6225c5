"""Tells when a difference may come from what a pass knows, and nirfuzz does not."""

from collections import Counter

from ...ir.clone import clone
from ...ir.edit import remove_dead_code
from ...ir.flags import Mode
from ...ir.foreign import DERIVATIVES, FUNCTIONS, indices_in
from ...ir.nodes import Alu, Deref, Instr, Intrinsic, Shader, Tex
from ...ir.stages import facts_of
from ...ir.traits import uses_subgroups
from ..alu.kernels import MOVES
from . import to_core
from .linking import link
from .uninterpreted import PLAIN_INPUTS, texture_kinds

_UNKNOWABLE = (*PLAIN_INPUTS, "load_uniform", "tex.", "txl.", "discarded")
"""A pass may know a system value or a derivative, but not what these hold."""


def _functions(core: Shader) -> set[str]:
    """The uninterpreted ones whose results are used."""
    for function in (core := clone(core)).functions:
        remove_dead_code(function)
    derefs = (instr for instr in core.instructions() if isinstance(instr, Deref))
    return {d.var.name for d in derefs if d.var and d.var.mode == Mode.SYSTEM}


def _texture_forms(shader: Shader) -> set[tuple[str, ...]]:
    return {texture_kinds(instr) for instr in shader.instructions() if isinstance(instr, Tex)}


def _driver_loads(shader: Shader) -> Counter[tuple[str, int, int]]:
    """By name and shape. The components of one may be what another reads at a later offset."""
    return Counter(
        (i.op.name, i.bits, i.width)
        for i in shader.instructions()
        if isinstance(i, Intrinsic)
        and i.op.name in FUNCTIONS
        and (i.bits == 64 or "component" not in indices_in(i.op))
    )


def _outputs(core: Shader) -> set[str]:
    return {var.name for var in core.variables if var.mode == Mode.SHADER_OUT and var.slot.location}


def reason_for_doubt(before: Shader, after: Shader) -> str | None:
    for op, *kinds in sorted(_texture_forms(after) - _texture_forms(before)):
        return f"the result has a new texture op, {op} with {', '.join(kinds) or 'no source'}"
    if before.subgroup_size != after.subgroup_size and uses_subgroups(before):
        return "the result has another subgroup size"
    for name, *_ in sorted(_driver_loads(after) - _driver_loads(before)):
        return f"the result reshapes a {name}, whose offsets have no known unit"
    if (ours := to_core(before)) is before:
        return None
    theirs = link(after, before).core
    for name in sorted(_functions(ours) - _functions(theirs)):
        if not name.startswith(_UNKNOWABLE):
            return f"the result does without {name.partition('.')[0]}, whose meaning is unknown"
    for name in sorted(_outputs(ours) - _outputs(theirs)):
        return f"the result does not declare the output '{name}', which linking may have removed"
    return None


def new_slots(before: Shader, after: Shader) -> tuple[list[str], list[str]]:
    """The inputs and the outputs that only `after` uses, each as a sentence."""
    if facts_of(before.stage).stands_alone:
        return [], []
    _, inputs, outputs = link(after, before)
    return (
        [f"the result reads {name}, and the source does not" for name in inputs],
        [f"the result writes {name}, and the source does not" for name in outputs],
    )


def derivatives_in(shader: Shader) -> set[tuple[str, str]]:
    """Each kind of derivative with the kind of its operand, which any law of them would change."""
    operands = (
        (instr.op.name, _unmoved(instr.srcs[0]))
        for instr in shader.instructions()
        if isinstance(instr, Intrinsic) and instr.op.name in DERIVATIVES
    )
    return {(name, x.op.name if isinstance(x, Alu) else type(x).__name__) for name, x in operands}


def _unmoved(value: Instr) -> Instr:
    while isinstance(value, Alu) and value.op in MOVES:
        value = value.srcs[0]
    return value
