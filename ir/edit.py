"""Changes to a function that reach beyond one instruction."""

from collections.abc import Container, Mapping

from .flags import Access
from .nodes import Block, Call, Function, If, Instr, Intrinsic, Jump, Node, blocks, walk


def replace_uses(function: Function, replacements: Mapping[Instr, Instr]) -> None:
    """Redirect every use in one sweep. A replacement may itself be replaced, but not in a ring."""
    final: dict[Instr, Instr] = {}

    def resolved(value: Instr) -> Instr:
        trail = []
        while value in replacements and value not in final:
            trail.append(value)
            value = replacements[value]
        value = final.get(value, value)
        final.update(dict.fromkeys(trail, value))
        return value

    for node in walk(function.body):
        if isinstance(node, If):
            node.condition = resolved(node.condition)
        elif isinstance(node, Block):
            for instr in node.instrs:
                instr.srcs = [resolved(src) if src in replacements else src for src in instr.srcs]


def has_effect(instr: Instr) -> bool:
    if isinstance(instr, Intrinsic):
        return not instr.op.eliminable or bool(instr.indices.get("access", 0) & Access.VOLATILE)
    return isinstance(instr, Call | Jump)


def remove_dead_code(function: Function, spared: Container[Instr] = ()) -> bool:
    """Delete the instructions that no effect, no branch and nothing `spared` depends on."""
    all_blocks = blocks(function.body)
    pending = [node.condition for node in walk(function.body) if isinstance(node, If)]
    pending += (i for block in all_blocks for i in block.instrs if has_effect(i) or i in spared)
    live = set(pending)
    while pending:
        fresh = set(pending.pop().srcs) - live
        live |= fresh
        pending += fresh
    progress = False
    for block in all_blocks:
        kept = [instr for instr in block.instrs if instr in live]
        progress |= len(kept) != len(block.instrs)
        block.instrs = kept
    return progress


def join_blocks(nodes: list[Node], renamed: dict[Block, Block]) -> list[Node]:
    """`nodes` with each run of blocks made one. `renamed` learns what became of the later ones."""
    joined: list[Node] = []
    for node in nodes:
        if isinstance(node, Block) and joined and isinstance(last := joined[-1], Block):
            last.instrs += node.instrs
            renamed[node] = last
        else:
            joined.append(node)
    return joined
