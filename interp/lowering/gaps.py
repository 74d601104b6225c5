"""Tells when a difference may come from what a pass knows, and nirfuzz does not."""

import re
from collections import Counter

from ...ir.clone import clone
from ...ir.edit import remove_dead_code
from ...ir.flags import Mode
from ...ir.foreign import FUNCTIONS, READING, indices_in
from ...ir.intrinsics import IntrinsicOp
from ...ir.nodes import Alu, Deref, Instr, Intrinsic, Shader, Tex
from ...ir.opcodes import Folder
from ...ir.stage_intrinsics import DERIVATIVES, STAGE_INTRINSICS
from ...ir.traits import uses_subgroups
from ..alu.kernels import MOVES
from . import link, to_core
from .derived import DERIVED
from .graphics.frame import Frame
from .graphics.joining import strays_of
from .graphics.pipeline import is_graphics
from .graphics.sampler import is_modelled
from .graphics.usage import Usage
from .uninterpreted import texture_kinds

_UNKNOWABLE = ("load_input", "load_uniform", "tex.", "txl.")
"""A pass may know a system value or a derivative, but not what these hold."""
_IS_A_FUNCTION = "is a function of its operands, by the tree's table"
_IS_AN_EVENT = "does to memory; it only has to keep its place among such"
_OF_HALVES = re.compile("half|16|mp$|e[45]m[23]")


def _functions(core: Shader) -> set[str]:
    """The uninterpreted ones whose results are used."""
    for function in (core := clone(core)).functions:
        remove_dead_code(function)
    derefs = (instr for instr in core.instructions() if isinstance(instr, Deref))
    return {d.var.name for d in derefs if d.var and d.var.mode == Mode.SYSTEM}


def _texture_forms(shader: Shader) -> set[tuple[str, ...]]:
    """Of the ops that are mere functions."""
    has_sampler = is_graphics(shader)
    return {
        texture_kinds(tex) for tex in shader.every(Tex) if not (has_sampler and is_modelled(tex))
    }


def _driver_loads(shader: Shader) -> Counter[tuple[str, int, int]]:
    """By name and shape. The components of one may be what another reads at a later offset."""
    return Counter(
        (i.op.name, i.bits, i.width)
        for i in shader.instructions()
        if isinstance(i, Intrinsic)
        and i.op.name in FUNCTIONS
        and i.op.name not in DERIVED
        and not (i.op.name in STAGE_INTRINSICS and is_graphics(shader))
        and (i.bits == 64 or "component" not in indices_in(i.op))
    )


def _borrowed_intrinsics(shader: Shader) -> list[IntrinsicOp]:
    return [i.op for i in shader.instructions() if isinstance(i, Intrinsic) and i.op.is_borrowed]


def _folders(*shaders: Shader) -> dict[str, Folder]:
    instrs = (instr for shader in shaders for instr in shader.instructions())
    return {i.op.name: i.op.folder for i in instrs if type(i) is Alu and i.op.folder}


def borrowed_notes(*shaders: Shader) -> list[str]:
    """Says which of their opcodes and intrinsics have no meaning of ours."""
    notes = [
        f"{name} takes its meaning from the tree's folder"
        + f", which is called for each value, as {folder.problem}" * bool(folder.problem)
        for name, folder in sorted(_folders(*shaders).items())
    ]
    ops = {op.name: op for shader in shaders for op in _borrowed_intrinsics(shader)}
    return notes + [
        f"{name} {_IS_A_FUNCTION}" if op.reorderable else f"not checked: what {name} {_IS_AN_EVENT}"
        for name, op in sorted(ops.items())
    ]


def is_of_a_borrowed_intrinsic(note: str) -> bool:
    return note.endswith((_IS_A_FUNCTION, _IS_AN_EVENT))


def _doubt_of_the_borrowed(before: Shader, after: Shader) -> str | None:
    for name, folder in sorted(_folders(before, after).items()):
        if folder.problem:
            return f"it is not known where {name} is undefined"
    old, new = map(_borrowed_intrinsics, (before, after))
    had, has = (Counter((op.name, op.index_text) for op in ops) for ops in (old, new))
    for name, _ in sorted((had - has) + (has - had), key=str):
        return f"the pass has added, removed or changed a {name}, whose meaning it may know"
    for op in old:
        if op.action == READING:
            return f"the pass may know what {op.name} reads"
    return None


def reason_for_doubt(before: Shader, after: Shader, is_declared: bool = False) -> str | None:
    if doubt := _doubt_of_the_borrowed(before, after):
        return doubt
    for op, *kinds in sorted(_texture_forms(after) - _texture_forms(before)):
        return f"the result has a new texture op, {op} with {', '.join(kinds) or 'no source'}"
    if before.subgroup_size != after.subgroup_size and uses_subgroups(before):
        return "the result has another subgroup size"
    for name, *_ in sorted(_driver_loads(after) - _driver_loads(before)):
        return f"the result reshapes a {name}, whose offsets have no known unit"
    if (is_declared and is_graphics(before)) or (ours := to_core(before)) is before:
        return None
    theirs = link(after, before)
    for name in sorted(_functions(ours) - _functions(theirs)):
        if not name.startswith(_UNKNOWABLE):
            return f"the result does without {name.partition('.')[0]}, whose meaning is unknown"
    return _doubt_of_the_pipeline(before, after) if is_graphics(before) else None


def _doubt_of_the_pipeline(before: Shader, after: Shader) -> str | None:
    """What a pass may know of the device's state, or of the stages that are not there."""
    frame = Frame(before)
    for ours, stage in zip(frame.usages, frame.named(after), strict=True):
        theirs = Usage(stage)
        # Those that stand in for one another are judged as such.
        if not theirs.system_values - ours.system_values or "instance_index" in ours.system_values:
            for name in sorted(ours.system_values - theirs.system_values):
                return f"the result does without load_{name}, whose value the driver may know"
        declared = {var.name for var in stage.variables if var.mode == Mode.SHADER_OUT}
        if not stage.consumer and theirs.outputs.slots < ours.outputs.slots:
            for var in ours.outputs.variables:
                if var.name not in declared and not theirs.outputs.lowered:
                    return f"the result lacks '{var.name}', an output that linking may have removed"
    had, has = ({kind for tex in s.every(Tex) for kind in tex.kinds} for s in (before, after))
    if "texture_deref" in had - has and after.every(Tex):
        return "the result numbers its textures, and only the driver knows how"
    return None


def lowers_precision_unasked(before: Shader, after: Shader) -> bool:
    """Whether only `after` computes in half floats, though nothing in `before` allows that."""
    if not any(alu.bits == 16 and alu.op.output.kind == "f" for alu in after.every(Alu)):
        return False
    is_allowed = any(var.slot.precision for var in before.all_variables()) or any(
        "mediump" in (i.op.index_text or "")
        for i in before.instructions()
        if isinstance(i, Intrinsic)
    )
    return not is_allowed and not any(
        16 in (alu.bits, alu.srcs[0].bits) or _OF_HALVES.search(alu.op.name)
        for alu in before.every(Alu)
    )


def new_slots(before: Shader, after: Shader) -> tuple[list[str], list[str]]:
    """The inputs and the outputs that only `after` uses, each as a sentence."""
    if not is_graphics(before):
        return [], []
    frame = Frame(before)
    inputs, outputs = strays_of(frame, [Usage(stage) for stage in frame.named(after)])
    return (
        [f"the result reads {name}, and the source does not" for name in inputs],
        [f"the result writes {name}, and the source does not" for name in outputs],
    )


def derivatives_in(shader: Shader) -> set[tuple[str, str]]:
    """Each kind of derivative with the kind of its operand, which any law of them would change.

    Only outside a fragment shader, where they are mere functions.
    """
    if is_graphics(shader):
        return set()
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
