"""Copies of instructions and of whole shaders."""

from collections.abc import Callable
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, TypeVar

from .nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Shader,
    Tex,
    Undef,
    Variable,
    blocks,
)

_AnyInstr = TypeVar("_AnyInstr", bound=Instr)
_FIELDS: dict[type, Callable[[Instr], tuple[Any, ...]]] = {
    kind: attrgetter(*(field.name for field in fields(kind) if not field.kw_only))
    for kind in (Alu, Call, Const, Deref, Intrinsic, Jump, Phi, Tex, Undef)
}


def clone_instr(instr: _AnyInstr) -> _AnyInstr:
    """A copy that refers to the same sources, and shares no mutable part with `instr`."""
    # `copy.copy` and `dataclasses.replace` each take several times as long.
    copy = type(instr)(*_FIELDS[type(instr)](instr))
    copy.srcs = instr.srcs.copy()
    if isinstance(copy, Alu):
        copy.swizzles = copy.swizzles.copy()
    elif isinstance(copy, Intrinsic):
        copy.indices = copy.indices.copy()
    elif isinstance(copy, Phi):
        copy.preds = copy.preds.copy()
    elif isinstance(copy, Jump):
        copy.targets = copy.targets.copy()
    return copy


def clone(shader: Shader) -> Shader:
    """A deep copy of a valid shader."""
    variables = {var: replace(var) for var in shader.all_variables()}
    functions = {
        function: replace(
            function,
            params=list(function.params),
            locals=[variables[var] for var in function.locals],
            end_block=Block(),
            cached_cfg=None,
        )
        for function in shader.functions
    }
    for function in shader.functions:
        _clone_body(function, variables, functions)
    return replace(
        shader,
        options=dict(shader.options),
        owned={},
        consumer=shader.consumer and clone(shader.consumer),
        variables=[variables[var] for var in shader.variables],
        functions=list(functions.values()),
    )


def _clone_body(
    function: Function, variables: dict[Variable, Variable], functions: dict[Function, Function]
) -> None:
    originals = blocks(function.body)
    values = {instr: clone_instr(instr) for block in originals for instr in block.instrs}
    copies = {block: Block([values[instr] for instr in block.instrs]) for block in originals}
    copies[function.end_block] = functions[function].end_block
    for instr in values.values():
        instr.srcs = [values[src] for src in instr.srcs]
        if isinstance(instr, Deref) and instr.var:
            instr.var = variables[instr.var]
        elif isinstance(instr, Phi):
            instr.preds = [copies[pred] for pred in instr.preds]
        elif isinstance(instr, Jump):
            instr.targets = [copies[target] for target in instr.targets]
        elif isinstance(instr, Call):
            instr.callee = functions[instr.callee]

    def copy(body: list[Node]) -> list[Node]:
        nodes: list[Node] = []
        for node in body:
            if isinstance(node, If):
                arms = copy(node.then_body), copy(node.else_body)
                nodes.append(If(values[node.condition], *arms, node.hint))
            elif isinstance(node, Loop):
                nodes.append(Loop(copy(node.body), copy(node.continue_body), node.hint))
            else:
                nodes.append(copies[node])
        return nodes

    functions[function].body = copy(function.body)
