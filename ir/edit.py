"""Changes to a function that reach beyond one instruction."""

from collections.abc import Container, Mapping

from .flags import Access
from .nodes import Block, Call, Function, If, Instr, Intrinsic, Jump, Node, blocks, walk


def replace_uses(function: Function, replacements: Mapping[Instr, Instr]) -> None:
    """Redirect every use in one sweep. A replacement may itself be replaced, but not in a ring."""
    if not replacements:
        return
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


def live_instructions(function: Function, spared: Container[Instr] = ()) -> set[Instr]:
    """Those that an effect, a branch or anything `spared` depends on."""
    pending: list[Instr] = []
    for node in walk(function.body):
        if isinstance(node, Block):
            pending += [i for i in node.instrs if i in spared or has_effect(i)]
        elif isinstance(node, If):
            pending.append(node.condition)
    live = set(pending)
    while pending:
        for src in pending.pop().srcs:
            if src not in live:
                live.add(src)
                pending.append(src)
    return live


def remove_dead_code(function: Function, spared: Container[Instr] = ()) -> bool:
    """Delete all but the `live_instructions`."""
    live, progress = live_instructions(function, spared), False
    for block in blocks(function.body):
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
