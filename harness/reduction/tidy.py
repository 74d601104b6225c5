"""What every edit shares: its type, and the repairs that follow it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from ...ir.cfg import Cfg
from ...ir.edit import remove_dead_code
from ...ir.nodes import (
    Block,
    Const,
    Function,
    If,
    Instr,
    Shader,
    block_at,
    blocks,
    walk,
)

Edit: TypeAlias = Callable[[], object]
Edits: TypeAlias = Callable[[Shader], Iterator[Edit]]
"""Lists the edits of one kind that a shader allows. One of them is then applied to it.

An edit may leave the shader invalid or no smaller. The reducer then throws it away.
"""


def defined(shader: Shader) -> list[Function]:
    return [function for function in shader.functions if function.body]


def placed(shader: Shader) -> Iterator[tuple[Function, Block, Instr]]:
    """Last first, since an edit near the output makes the most code dead."""
    for function in defined(shader):
        for block in reversed(blocks(function.body)):
            yield from ((function, block, instr) for instr in reversed(block.instrs))


def at_entry(function: Function, *instrs: Instr) -> None:
    block_at(function.body, 0).instrs[:0] = instrs


def dead_ends(shader: Shader) -> set[Instr]:
    """What nothing uses. Some failures need dead code, so it goes only by an edit of its own."""
    return set(shader.instructions()) - shader.used_values()


def tidy(shader: Shader, spared: set[Instr]) -> None:
    """Mend what an edit broke, where that is easy, and delete the code that it left dead."""
    for function in (function for stage in shader.stages for function in defined(stage)):
        _mend(function)
        remove_dead_code(function, spared)


def _mend(function: Function) -> None:
    cfg = Cfg(function)
    present = {instr for block in cfg.blocks for instr in block.instrs}
    zeros: list[Instr] = []

    def zero(like: Instr) -> Instr:
        zeros.append(Const(like.bits, like.width, [], (0,) * like.width))
        return zeros[-1]

    for node in walk(function.body):
        if isinstance(node, If) and node.condition not in present:
            node.condition = zero(node.condition)
        elif isinstance(node, Block):
            for phi in node.phis:
                sources = dict(zip(phi.preds, phi.srcs, strict=True))
                phi.preds = list(cfg.predecessors[node])
                phi.srcs = [sources.get(pred, phi) for pred in phi.preds]
            for instr in node.instrs:
                instr.srcs = [src if src in present else zero(src) for src in instr.srcs]
    at_entry(function, *zeros)
