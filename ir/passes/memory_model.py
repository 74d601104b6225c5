"""Replaces availability and visibility on barriers by coherence on accesses."""

from dataclasses import dataclass

from ..flags import Access, Mode, Semantics
from ..nodes import Block, If, Instr, Intrinsic, Node, Shader
from ..ownership import nir_pass

_NEEDS_NO_COHERENCE = Access.COHERENT | Access.NEVER_WRITTEN | Access.NON_READABLE


@dataclass
class Walk:
    """One direction: forward for visibility and reads, or backward for availability and writes."""

    semantics: int
    action: str
    modes: int = 0
    """Those of the barriers that it has passed."""

    @property
    def step(self) -> int:
        return 1 if self.semantics == Semantics.MAKE_VISIBLE else -1


class MemoryModelLowering:
    def run(self, shader: Shader) -> bool:
        progress = False
        for function in shader.functions:
            progress |= self.visit_list(function.body, Walk(Semantics.MAKE_VISIBLE, "load"))
            progress |= self.visit_list(function.body, Walk(Semantics.MAKE_AVAILABLE, "store"))
        return progress

    def visit_list(self, body: list[Node], walk: Walk) -> bool:
        progress = False
        for node in body[:: walk.step]:
            if isinstance(node, Block):
                progress |= self.visit_block(node, walk)
            elif isinstance(node, If):
                progress |= self.visit_if(node, walk)
            else:
                progress |= self.visit_loop(node.body + node.continue_body, walk)
        return progress

    def visit_block(self, block: Block, walk: Walk) -> bool:
        return any([self.visit_instr(instr, walk) for instr in block.instrs[:: walk.step]])  # noqa: C419

    def visit_if(self, node: If, walk: Walk) -> bool:
        other = Walk(walk.semantics, walk.action, walk.modes)
        progress = self.visit_list(node.then_body, walk) | self.visit_list(node.else_body, other)
        walk.modes |= other.modes
        return progress

    def visit_loop(self, body: list[Node], walk: Walk) -> bool:
        """A barrier late in the body reaches the accesses early in it, over the back edge."""
        progress = False
        while self.visit_list(body, walk):
            progress = True
        return progress

    def visit_instr(self, instr: Instr, walk: Walk) -> bool:
        if not isinstance(instr, Intrinsic):
            return False
        indices = instr.indices
        if instr.op.action == "barrier" and indices["memory_semantics"] & walk.semantics:
            indices["memory_semantics"] &= ~walk.semantics
            walk.modes |= indices["memory_modes"]
            return True
        if (
            instr.op.action in (walk.action, "atomic")
            and instr.modes & walk.modes & Mode.OBSERVABLE
            and not instr.op.reorderable
            and not indices.get("access", Access.COHERENT) & _NEEDS_NO_COHERENCE
        ):
            indices["access"] |= Access.COHERENT
            return True
        return False


@nir_pass(keeps_control_flow=True)
def lower_memory_model(shader: Shader) -> bool:
    """Mark as coherent the reads after a make-visible barrier, and the writes before a
    make-available one, and clear those two bits. Calls must be inlined first.
    """
    return MemoryModelLowering().run(shader)
