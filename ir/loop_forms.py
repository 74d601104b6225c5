"""Converts loops to the form that Mesa 26.1 demands: `continue` needs a continue construct."""

from .nodes import Block, Loop, Phi, Shader, block_at, blocks, walk
from .traits import has_continue


def add_continue_constructs(shader: Shader) -> None:
    """Give each plain loop that has a `continue` a construct that gathers its back edges."""
    for function in (each for stage in shader.stages for each in stage.functions):
        for loop in list(walk(function.body)):
            if isinstance(loop, Loop) and not loop.continue_body and has_continue(loop):
                _gather_back_edges(loop)


def _gather_back_edges(loop: Loop) -> None:
    inside = set(blocks(loop.body))
    latch = Block()
    loop.continue_body = [latch]
    for phi in block_at(loop.body, 0).phis:
        gathered = Phi(phi.bits, phi.width, [], [])
        sources = list(zip(phi.preds, phi.srcs, strict=True))
        phi.preds, phi.srcs = [latch], [gathered]
        for pred, src in sources:
            owner = gathered if pred in inside else phi
            owner.preds.append(pred)
            owner.srcs.append(src)
        latch.instrs.append(gathered)
