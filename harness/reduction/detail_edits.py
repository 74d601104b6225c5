"""Edits that simplify variables, flags and the shader's header."""

from collections.abc import Iterator
from functools import partial

from ...generators.stages.header import OF_THE_INTERFACE
from ...ir.edit import replace_uses
from ...ir.flags import Mode
from ...ir.foreign import stage_op
from ...ir.nodes import Alu, Block, Deref, Intrinsic, Shader, Variable, walk
from ...ir.types import Type
from .tidy import Edit, defined, placed

_HEADER_DEFAULTS = {
    "workgroup_size": (1, 1, 1),
    "float_controls": 0,
    "shared_size": 0,
    "scratch_size": 0,
    "constant_data": b"",
    "num_ubos": 0,
    "num_images": 0,
}
_ACCESS_INDICES = ("access", "dst_access", "src_access")


def shorten_derefs(shader: Shader) -> Iterator[Edit]:
    """Replace a deref by another of its type, or a variable by the part of it that is used."""
    derefs = [(f, instr) for f, _, instr in placed(shader) if isinstance(instr, Deref)]
    for number, (function, deref) in enumerate(derefs):
        for owner, earlier in reversed(derefs[number + 1 :]):
            if owner is function and (earlier.type, earlier.modes) == (deref.type, deref.modes):
                yield partial(replace_uses, function, {deref: earlier})
        parent = deref.srcs[0] if deref.srcs else None
        if isinstance(parent, Deref) and parent.var and parent.modes & (Mode.TEMPS | Mode.SHARED):
            yield partial(_unwrap, shader, parent.var, deref.type)


def _unwrap(shader: Shader, var: Variable, part: Type) -> None:
    var.type, var.initializer = part, None
    for function, _, deref in list(placed(shader)):
        if isinstance(deref, Deref) and deref.var is var:
            deref.type = part
        elif isinstance(deref, Deref) and deref.srcs and getattr(deref.srcs[0], "var", None) is var:
            replace_uses(function, {deref: deref.srcs[0]})


def drop_details(shader: Shader) -> Iterator[Edit]:
    for name, default in _HEADER_DEFAULTS.items():
        # Mesa's passes assert that a load's range lies in the data, and its validator does not.
        is_needed = name == "constant_data" and any(
            instr.op.mode == Mode.CONSTANT for instr in shader.every(Intrinsic)
        )
        if getattr(shader, name) != default and not is_needed:
            yield partial(setattr, shader, name, default)
    if len(optional := [name for name in shader.options if name not in OF_THE_INTERFACE]) > 1:
        yield lambda: [shader.options.pop(name) for name in optional]
    yield from (partial(shader.options.pop, option) for option in optional)
    for var in shader.all_variables():
        if var.initializer is not None:
            yield partial(setattr, var, "initializer", None)
        if var.access:
            yield partial(setattr, var, "access", 0)
    for node in (node for function in defined(shader) for node in walk(function.body)):
        if not isinstance(node, Block) and node.hint:
            yield partial(setattr, node, "hint", "")
    for instr in shader.instructions():
        if isinstance(instr, Alu) and instr.flags and not instr.op.float_flags:
            yield partial(setattr, instr, "flags", 0)
        elif isinstance(instr, Deref) and instr.in_bounds:
            yield partial(setattr, instr, "in_bounds", False)
        elif isinstance(instr, Intrinsic):
            used = [index for index in _ACCESS_INDICES if instr.indices.get(index)]
            yield from (partial(instr.indices.update, {index: 0}) for index in used)
            if instr.op.io.captures:
                plain = stage_op(instr.op.name, instr.op.io._replace(captures=()))
                yield partial(setattr, instr, "op", plain)
