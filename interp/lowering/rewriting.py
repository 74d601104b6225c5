"""Replaces each instruction of a shader by any code."""

from collections.abc import Callable, Sequence

from ...ir.builder import Builder
from ...ir.edit import replace_uses
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Block, Deref, Instr, Node, Shader, Variable, bodies
from ...ir.types import Vector
from ..alu.kernels import MOVES

Expander = Callable[[Builder, Instr], Instr | None]
"""Adds what takes an instruction's place, and gives the new result. `None` keeps it as it is."""


def rewrite(shader: Shader, expand: Expander, kinds: tuple[type, ...] = (Instr,)) -> None:
    """Only `kinds` are expanded. While it goes on, sources are still the old instructions."""
    for function in shader.functions:
        replacements: dict[Instr, Instr] = {}
        count = len(function.body)
        _rewrite_list(function.body, expand, kinds, replacements)
        if not function.structured and len(function.body) > count:
            raise UnsupportedError("no semantics for a discard in unstructured code")
        replace_uses(function, replacements)


def _rewrite_list(
    body: list[Node], expand: Expander, kinds: tuple[type, ...], replacements: dict[Instr, Instr]
) -> None:
    nodes: list[Node] = []
    for node in body:
        if isinstance(node, Block):
            builder = Builder.detached()
            for instr in node.instrs:
                if not isinstance(instr, kinds) or (result := expand(builder, instr)) is None:
                    builder.block.instrs.append(instr)
                elif result is not instr:
                    replacements[instr] = result
            # Phis name the block that they come from, so the old one stays the last.
            node.instrs = builder.block.instrs
            nodes += builder.function.body[:-1]
        else:
            for inner in bodies(node):
                _rewrite_list(inner, expand, kinds, replacements)
        nodes.append(node)
    body[:] = nodes


def is_pointer(instr: Instr) -> bool:
    """Or a move of pointers."""
    is_move = isinstance(instr, Alu) and instr.op in MOVES
    return isinstance(instr, Deref) or (is_move and all(map(is_pointer, instr.srcs)))


def moved_from(value: Instr, component: int = 0) -> tuple[Instr, int]:
    """The value and the component that lie behind any moves."""
    while isinstance(value, Alu) and value.op in MOVES:
        position, lane = (0, component) if value.op.name == "mov" else (component, 0)
        component, value = value.swizzles[position][lane], value.srcs[position]
    return value, component


def unsigned(bits: int, width: int = 1) -> Vector:
    """A boolean takes a word."""
    return Vector("uint" if bits in (1, 32) else f"uint{bits}_t", width)


def vector(builder: Builder, parts: Sequence[Instr]) -> Instr:
    return builder.alu(f"vec{len(parts)}", *parts) if parts[1:] else parts[0]


def element(builder: Builder, variable: Variable, index: Instr) -> Deref:
    return builder.deref_array(builder.deref_var(variable), index)


def chosen_by(builder: Builder, index: Instr, pointers: Sequence[Instr]) -> Instr:
    """One of `pointers`, or a pointer to nothing if `index` is out of range."""
    choice: Instr = builder.const(pointers[0].bits, 0)
    for number, pointer in enumerate(pointers):
        is_chosen = builder.alu("ieq", index, builder.const(index.bits, number))
        choice = builder.alu("bcsel", is_chosen, pointer, choice)
    return choice
