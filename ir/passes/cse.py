"""Common-subexpression elimination, in one walk of the dominator tree."""

from ..edit import replace_uses
from ..nodes import Block, Function, Instr, Shader
from ..ownership import cfg_of, nir_pass
from .instr_set import InstrSet


class Cse:
    def run(self, shader: Shader) -> bool:
        return any([self._function(function) for function in shader.functions if function.body])  # noqa: C419

    def new_set(self) -> InstrSet:
        return InstrSet()

    def leave(self, block: Block, available: InstrSet) -> None:
        """The block's values do not reach beyond the blocks that it dominates."""
        for instr in block.instrs:
            available.remove(instr)

    def _function(self, function: Function) -> bool:
        cfg, available = cfg_of(function), self.new_set()
        survivors: dict[Instr, Instr] = {}
        pending = [(cfg.blocks[0], False)]
        while pending:
            block, is_done = pending.pop()
            if is_done:
                self.leave(block, available)
                continue
            for instr in block.instrs:
                instr.srcs = [survivors.get(src, src) for src in instr.srcs]
                if available.can_take_part(instr) and (
                    equal := available.add_or_rewrite(instr, block)
                ):
                    survivors[instr] = equal
            block.instrs = [instr for instr in block.instrs if instr not in survivors]
            pending.append((block, True))
            pending += ((child, False) for child in reversed(cfg.dominator_children[block]))
        # That leaves the conditions of ifs, phis' back edges, and unreachable code.
        replace_uses(function, survivors)
        return bool(survivors)


@nir_pass(keeps_control_flow=True)
def opt_cse(shader: Shader) -> bool:
    """Replace each instruction by an equal one that dominates it."""
    return Cse().run(shader)
