"""Edits that take away control flow, effects and declarations."""

from collections.abc import Collection, Iterator
from functools import partial

from ...ir.edit import has_effect, join_blocks, replace_uses
from ...ir.nodes import (
    Alu,
    Block,
    Call,
    Deref,
    Function,
    If,
    Instr,
    Jump,
    Loop,
    Node,
    Shader,
    block_at,
    blocks,
    bodies,
    walk,
)
from .tidy import Edit, dead_ends, defined, placed


def flatten_nodes(shader: Shader) -> Iterator[Edit]:
    for function in defined(shader):
        nested = (
            body
            for node in walk(function.body)
            if not isinstance(node, Block)
            for body in bodies(node)
        )
        for body in (function.body, *nested):
            for position, node in enumerate(body):
                if isinstance(node, If | Loop):
                    for kept in bodies(node) if isinstance(node, If) else ([], node.body):
                        yield partial(_replace_node, function, body, position, kept)


def _replace_node(function: Function, body: list[Node], position: int, kept: list[Node]) -> None:
    before, after = block_at(body, position - 1), block_at(body, position + 1)
    replacements: dict[Instr, Instr] = {}
    entries = (
        [(after, block_at(kept, -1)), (block_at(kept, 0), before)] if kept else [(after, None)]
    )
    for block, pred in entries:
        for phi in block.phis:
            block.instrs.remove(phi)
            if pred in phi.preds and pred:
                replacements[phi] = phi.srcs[phi.preds.index(pred)]
    renamed: dict[Block, Block] = {}
    body[:] = join_blocks(body[:position] + kept + body[position + 1 :], renamed)
    for block in blocks(function.body):
        jumps = [n for n, instr in enumerate(block.instrs) if isinstance(instr, Jump)]
        del block.instrs[jumps[0] + 1 if jumps else len(block.instrs) :]
        for phi in block.phis:
            phi.preds = [renamed.get(pred, pred) for pred in phi.preds]
    replace_uses(
        function, {phi: src for phi, src in replacements.items() if src not in replacements}
    )


def drop_effects(shader: Shader) -> Iterator[Edit]:
    """Dead code all at once, and then effects and dead code in ever smaller runs."""
    unused = dead_ends(shader)
    effects = [
        (block, instr)
        for function, block, instr in placed(shader)
        if (has_effect(instr) or instr in unused)
        and (function.structured or instr is not block.jump)
    ]

    def drop(chosen: list[tuple[Block, Instr]]) -> None:
        for block, instr in chosen:
            block.instrs.remove(instr)

    yield partial(drop, [(block, instr) for block, instr in effects if not has_effect(instr)])
    for size in (8, 3, 1):
        for start in range(0, len(effects) if len(effects) >= size else 0, size):
            yield partial(drop, effects[start : start + size])


def drop_unused(shader: Shader) -> Iterator[Edit]:
    """Even a function that nothing calls, or a variable that nothing uses, may be what it takes."""
    used: set[object] = {shader.entrypoint}
    used.update(i.callee for i in shader.instructions() if isinstance(i, Call))
    used.update(i.var for i in shader.instructions() if isinstance(i, Deref))
    unused = [part for part in (*shader.functions, *shader.all_variables()) if part not in used]
    if len(unused) > 1:
        yield partial(_drop_parts, shader, unused)
    yield from (partial(_drop_parts, shader, [part]) for part in unused)


def _drop_parts(shader: Shader, parts: Collection[object]) -> None:
    shader.functions = [function for function in shader.functions if function not in parts]
    shader.variables = [var for var in shader.variables if var not in parts]
    for function in shader.functions:
        function.locals = [var for var in function.locals if var not in parts]


def straighten(shader: Shader) -> Iterator[Edit]:
    """Start in a callee, or swap the arms of an `if` whose condition is negated."""
    for function in defined(shader):
        if function is not shader.entrypoint:
            yield partial(_start_in, shader, function)
        for node in walk(function.body):
            if isinstance(node, If) and _is_negation(node.condition):
                yield partial(_swap_arms, node)


def _start_in(shader: Shader, entrypoint: Function) -> None:
    entrypoint.params = []
    _drop_parts(shader, [shader.entrypoint])
    entrypoint.is_entrypoint = True


def _swap_arms(node: If) -> None:
    node.condition = node.condition.srcs[0]
    node.then_body, node.else_body = node.else_body, node.then_body


def _is_negation(value: Instr) -> bool:
    return isinstance(value, Alu) and value.op.name == "inot"
