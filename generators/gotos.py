"""Flattens a function's ifs and loops into gotos, as OpenCL kernels arrive."""

from ..ir.cfg import Cfg
from ..ir.nodes import Block, Function, If, Jump, bodies, walk


def flatten_to_gotos(function: Function) -> None:
    """It stays as it is if it has a halt or an unreachable block."""
    cfg = Cfg(function)
    order = cfg.blocks[:-1]
    jumps = [block.jump.kind for block in order if block.jump]
    if "halt" in jumps or not set(order) <= set(cfg.reverse_postorder):
        return
    lists = [function.body]
    lists += (body for n in walk(function.body) if not isinstance(n, Block) for body in bodies(n))
    conditions = {
        body[position - 1]: [node.condition]
        for body in lists
        for position, node in enumerate(body)
        if isinstance(node, If)
    }
    for block in order:
        if block.jump:
            block.instrs.pop()
        kind = "goto_if" if block in conditions else "goto"
        block.instrs.append(Jump(0, 0, conditions.get(block, []), kind, cfg.successors[block]))
    function.body, function.structured = list(order), False
