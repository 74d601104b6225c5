"""The control-flow graph of a function, and dominance over it."""

from functools import cached_property

from .nodes import Block, Function, If, Loop, Node, block_at, blocks


class Cfg:
    """Tells which blocks of a function lead to which, and which dominate which.

    It is a snapshot: build a new one after changing control flow. The function's lists must be
    well formed, and its jumps must have somewhere to go.
    """

    def __init__(self, function: Function) -> None:
        self._end = function.end_block
        self.blocks = [*blocks(function.body), self._end]
        self.index = {block: position for position, block in enumerate(self.blocks)}
        self.successors: dict[Block, list[Block]] = {self._end: []}
        self._link(function.body, self._end, self._end, self._end)
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for successor in self.successors[block]:
                self.predecessors[successor].append(block)

    def _link(self, body: list[Node], after: Block, on_break: Block, on_continue: Block) -> None:
        for position, node in enumerate(body):
            if isinstance(node, If):
                for arm in (node.then_body, node.else_body):
                    self._link(arm, block_at(body, position + 1), on_break, on_continue)
            elif isinstance(node, Loop):
                exit_block = block_at(body, position + 1)
                latch = block_at(node.continue_body or node.body, 0)
                self._link(node.body, latch, exit_block, latch)
                self._link(node.continue_body, block_at(node.body, 0), exit_block, latch)
            elif jump := node.jump:
                target = {"break": on_break, "continue": on_continue}.get(jump.kind, self._end)
                self.successors[node] = list(jump.targets) or [target]
            elif position + 1 == len(body):
                self.successors[node] = [after]
            else:
                self.successors[node] = _entries(body[position + 1])

    @cached_property
    def reverse_postorder(self) -> list[Block]:
        """The reachable blocks, each before its successors except along back edges."""
        start = self.blocks[0]
        order, seen = [], {start}
        stack = [(start, list(self.successors[start]))]
        while stack:
            block, unvisited = stack[-1]
            if not unvisited:
                order.append(block)
                stack.pop()
            elif (successor := unvisited.pop()) not in seen:
                seen.add(successor)
                stack.append((successor, list(self.successors[successor])))
        return order[::-1]

    @cached_property
    def immediate_dominator(self) -> dict[Block, Block]:
        """For each reachable block. The start block is its own."""
        start, *others = self.reverse_postorder
        rank = {block: position for position, block in enumerate(self.reverse_postorder)}
        parent = {start: start}
        changed = True
        while changed:
            changed = False
            for block in others:
                # Latest first: on a long run of early exits, each step then climbs only a little.
                common, *rest = (p for p in reversed(self.predecessors[block]) if p in parent)
                for other in rest:
                    while other is not common:
                        if rank[other] > rank[common]:
                            other = parent[other]
                        else:
                            common = parent[common]
                if parent.get(block) is not common:
                    parent[block] = common
                    changed = True
        return parent

    @cached_property
    def dominator_children(self) -> dict[Block, list[Block]]:
        children: dict[Block, list[Block]] = {block: [] for block in self.reverse_postorder}
        for block in self.reverse_postorder[1:]:
            children[self.immediate_dominator[block]].append(block)
        return children

    @cached_property
    def _subtrees(self) -> dict[Block, range]:
        """Each block's span in a preorder numbering of the dominator tree."""
        sizes = dict.fromkeys(self.reverse_postorder, 1)
        for block in reversed(self.reverse_postorder[1:]):
            sizes[self.immediate_dominator[block]] += sizes[block]
        spans = {self.blocks[0]: range(len(sizes))}
        for block in self.reverse_postorder:
            first = spans[block].start + 1
            for child in self.dominator_children[block]:
                spans[child] = range(first, first + sizes[child])
                first += sizes[child]
        return spans

    def dominates(self, above: Block, below: Block) -> bool:
        """As in Mesa, a block dominates itself, and every block dominates an unreachable one."""
        spans = self._subtrees
        return below not in spans or spans[below].start in spans.get(above, ())


def _entries(node: Node) -> list[Block]:
    if isinstance(node, If):
        return [block_at(node.then_body, 0), block_at(node.else_body, 0)]
    return [block_at(node.body, 0) if isinstance(node, Loop) else node]
