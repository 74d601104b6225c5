"""Releases what a shader owns but can no longer reach."""

from ..nodes import Block, If, Node, Owned, Shader
from ..ownership import nir_pass


class Sweeper:
    def __init__(self) -> None:
        self.marked: dict[Owned, None] = {}

    def run(self, shader: Shader) -> None:
        self.mark(*shader.variables)
        for function in shader.functions:
            self.mark(function, function.end_block, *function.locals)
            self.mark_list(function.body)
            function.cached_cfg = None
        for part in shader.owned:
            part.released = part not in self.marked
        shader.owned = self.marked

    def mark(self, *parts: Owned) -> None:
        self.marked.update(dict.fromkeys(parts))

    def mark_list(self, body: list[Node]) -> None:
        self.mark(*body)
        for node in body:
            if isinstance(node, Block):
                self.mark(*node.instrs)
            elif isinstance(node, If):
                self.mark_condition(node)
                self.mark_list(node.then_body)
                self.mark_list(node.else_body)
            else:
                self.mark_list(node.body)
                self.mark_list(node.continue_body)

    def mark_condition(self, node: If) -> None:
        self.mark(node.use)


@nir_pass()
def sweep(shader: Shader) -> None:
    """Release what passes have unlinked. It changes no behaviour, and so reports no progress."""
    Sweeper().run(shader)
