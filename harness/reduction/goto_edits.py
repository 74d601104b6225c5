"""Edits of a function that is a flat list of blocks, joined by gotos."""

from collections.abc import Iterator
from functools import partial

from ...ir.cfg import Cfg
from ...ir.edit import replace_uses
from ...ir.nodes import Block, Function, Jump, Shader, blocks
from .tidy import Edit


def drop_gotos(shader: Shader) -> Iterator[Edit]:
    """End early, always take one way of a branch, or join a block to its only predecessor."""
    for function in (function for function in shader.functions if not function.structured):
        predecessors = Cfg(function).predecessors
        for block in blocks(function.body):
            targets = block.jump.targets if block.jump else ()
            yield partial(_always_go, function, block, function.end_block)
            for target in targets:
                if len(targets) > 1:
                    yield partial(_always_go, function, block, target)
                elif target is not function.end_block and predecessors[target] == [block]:
                    yield partial(_join, function, block, target)


def _always_go(function: Function, block: Block, target: Block) -> None:
    block.instrs[-1] = Jump(0, 0, [], "goto", [target])
    reachable = set(Cfg(function).reverse_postorder)
    function.body = [node for node in function.body if node in reachable]


def _join(function: Function, first: Block, second: Block) -> None:
    phis = second.phis
    first.instrs[-1:] = second.instrs[len(phis) :]
    function.body.remove(second)
    replace_uses(function, {phi: phi.srcs[0] for phi in phis})
    for block in blocks(function.body):
        for phi in block.phis:
            phi.preds = [first if pred is second else pred for pred in phi.preds]
