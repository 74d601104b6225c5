"""What a run must know of a shader before it starts."""

from ..ir.nodes import Block, If, Instr, Intrinsic, Loop, Node, Phi, Shader


class Survey:
    """The facts that one pass over a shader gives the walker.

    It is stale once the shader changes.
    """

    def __init__(self, shader: Shader) -> None:
        self.intrinsics: list[Intrinsic] = []
        self.lasting: set[Instr] = set()
        """Values that a lane may read after it has left their loop, while other lanes go on."""
        self.phi_sources: dict[Block, list[Instr]] = {}
        """What each block hands to the phis of its successors."""
        self._loop_of: dict[Instr, Loop] = {}
        self._open: set[Loop | None] = {None}
        self._phis: list[Phi] = []
        self._open_at: dict[Block, frozenset[Loop | None]] = {}
        for function in shader.functions:
            self._visit(function.body, None)
            if not function.structured:
                self.lasting.update(
                    i for b in function.body if isinstance(b, Block) for i in b.instrs
                )
        for phi in self._phis:
            for pred, src in zip(phi.preds, phi.srcs, strict=True):
                self.phi_sources.setdefault(pred, []).append(src)
                if self._loop_of.get(src) not in self._open_at[pred]:
                    self.lasting.add(src)

    def _visit(self, body: list[Node], loop: Loop | None) -> None:
        loop_of, still_open = self._loop_of, frozenset(self._open)
        for node in body:
            if isinstance(node, Block):
                self._open_at[node] = still_open
                for instr in node.instrs:
                    if type(instr) is Phi:
                        self._phis.append(instr)
                    elif loop_of:
                        for src in instr.srcs:
                            if loop_of.get(src) not in still_open:
                                self.lasting.add(src)
                    if type(instr) is Intrinsic:
                        self.intrinsics.append(instr)
                if loop:
                    loop_of.update(dict.fromkeys(node.instrs, loop))
            elif isinstance(node, If):
                if loop_of.get(node.condition) not in still_open:
                    self.lasting.add(node.condition)
                self._visit(node.then_body, loop)
                self._visit(node.else_body, loop)
            else:
                self._open.add(node)
                self._visit(node.body + node.continue_body, node)
                self._open.remove(node)
