"""Peels the if at the top of a loop that only tells its first iteration from the others.

    loop { header; if (first) { entry } else { later }; rest }

becomes

    header; entry; loop { rest; header; later }
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..clone import clone_instr
from ..nodes import Block, Const, If, Instr, Jump, Loop, Node, Phi, Shader, block_at, blocks, bodies
from ..ownership import nir_pass
from .ssa_repair import Mapper, Merge, UseIndex, rewrite, users_in


def _own_blocks(body: list[Node]) -> Iterator[tuple[list[Node], int, Block]]:
    """The blocks that are in no loop of `body`, each with its list and its position there."""
    for position, node in enumerate(body):
        if isinstance(node, Block):
            yield body, position, node
        elif isinstance(node, If):
            yield from _own_blocks(node.then_body)
            yield from _own_blocks(node.else_body)


def source_from(phi: Phi, pred: Block) -> Instr:
    return phi.srcs[phi.preds.index(pred)]


@dataclass
class Peelable:
    loop: Loop
    before: Block
    after: Block
    entry_arm: list[Node]
    later_arm: list[Node]
    back_edge: Block


class Peeler:
    def run(self, shader: Shader) -> bool:
        progress = False
        for function in shader.functions:
            progress |= self._visit(function.body, UseIndex(function))
        return progress

    def _visit(self, body: list[Node], uses: UseIndex) -> bool:
        progress, position = False, 1
        while position < len(body):
            node = body[position]
            if not isinstance(node, Block):
                for inner in bodies(node):
                    progress |= self._visit(inner, uses)
            if isinstance(node, Loop) and (found := self._match(body, position, node)):
                self._peel(found, uses)
                body[position - 1 : position] = found.entry_arm
                position += len(found.entry_arm) - 1
                progress = True
            position += 1
        return progress

    def _match(self, body: list[Node], position: int, loop: Loop) -> Peelable | None:
        before, header = block_at(body, position - 1), block_at(loop.body, 0)
        first = loop.body[1] if len(loop.body) > 1 else None
        if loop.continue_body or header.jump or not isinstance(first, If):
            return None
        flag = first.condition
        if flag not in header.phis or not isinstance(flag, Phi) or before not in flag.preds:
            return None
        back_edge = self.only_back_edge([pred for pred in flag.preds if pred is not before])
        if back_edge is None or back_edge in blocks([first]):
            return None
        on_entry, later = source_from(flag, before), source_from(flag, back_edge)
        if not isinstance(on_entry, Const) or not isinstance(later, Const):
            return None
        arms = self.arms(first, bool(on_entry.values[0]), bool(later.values[0]))
        if arms is None or self.jumps_out(arms[0]) or any(block_at(arm, 0).phis for arm in arms):
            return None
        return Peelable(loop, before, block_at(body, position + 1), *arms, back_edge)

    def only_back_edge(self, back_edges: list[Block]) -> Block | None:
        return back_edges[0] if len(back_edges) == 1 else None

    def arms(self, node: If, on_entry: bool, later: bool) -> tuple[list[Node], list[Node]] | None:
        """The arm taken on entry, and the arm taken ever after."""
        if on_entry == later:
            return None
        return (node.then_body, node.else_body) if on_entry else (node.else_body, node.then_body)

    def jumps_out(self, arm: list[Node]) -> bool:
        leaves_function = any(b.jump and b.jump.kind in ("return", "halt") for b in blocks(arm))
        return leaves_function or any(block.jump for _, _, block in _own_blocks(arm))

    def _peel(self, found: Peelable, uses: UseIndex) -> None:
        """Everything but putting the entry arm in the place of the block before the loop."""
        loop, entry_arm, later_arm = found.loop, found.entry_arm, found.later_arm
        header, top = block_at(loop.body, 0), block_at(loop.body, 2)
        entered, looped = block_at(entry_arm, -1), block_at(later_arm, -1)
        phis, joins = header.phis, top.phis
        code = header.instrs[len(phis) :]
        outside = set(uses.users_of(header.instrs)) - {*users_in([loop]), *found.after.phis}

        # In the rest of the body, the header's phis stay as they are and its code gets new ones.
        in_rest = Merge(code, {})
        rewrite([user for user in users_in(loop.body[2:]) if user not in joins], in_rest)
        on_entry: dict[Instr, Instr] = {phi: self.entry_value(phi, found) for phi in phis}
        first_code = self.copy_for_entry(code, on_entry)
        coming_round = {phi: in_rest(self.later_value(phi, found)) for phi in phis}

        def in_entry(value: Instr) -> Instr:
            return on_entry.get(value, value)

        def in_later(value: Instr) -> Instr:
            return coming_round.get(value, value) if isinstance(value, Phi) else value

        in_rest.versions = {entered: in_entry} | ({} if looped.jump else {looped: in_later})
        exits = self.exit_versions(found, in_rest, in_later)
        at_exit = Merge(header.instrs, exits)
        rewrite([user for user in uses.users_of(header.instrs) if user in outside], at_exit)
        for phi in found.after.phis:
            phi.srcs = [exits[pred](src) for pred, src in zip(phi.preds, phi.srcs, strict=True)]
        added = at_exit.insert_into(found.after)

        rewrite([*first_code, *users_in(entry_arm)], in_entry)
        rewrite([*code, *users_in(later_arm)], in_later)
        for join in joins:
            join.srcs = [in_rest.versions[p](s) for p, s in zip(join.preds, join.srcs, strict=True)]
        for phi in phis:
            phi.preds = list(in_rest.versions)
            phi.srcs = [version(phi) for version in in_rest.versions.values()]
        top.instrs[:0] = phis
        in_rest.insert_into(top)

        block_at(entry_arm, 0).instrs[:0] = found.before.instrs + first_code
        del loop.body[:2]
        self._append_to_back_edge(found, code)
        uses.note([*added, *found.after.phis, *first_code, *users_in([*entry_arm[1:], loop])])
        uses.note([*outside, *block_at(entry_arm, 0).instrs[len(found.before.instrs) :]])

    def entry_value(self, phi: Phi, found: Peelable) -> Instr:
        return source_from(phi, found.before)

    def later_value(self, phi: Phi, found: Peelable) -> Instr:
        return source_from(phi, found.back_edge)

    def copy_for_entry(self, code: list[Instr], on_entry: dict[Instr, Instr]) -> list[Instr]:
        on_entry.update({instr: clone_instr(instr) for instr in code})
        return [on_entry[instr] for instr in code]

    def exit_versions(
        self, found: Peelable, in_rest: Mapper, in_later: Mapper
    ) -> dict[Block, Mapper]:
        """For each break, what the header's values are called there."""
        return {
            block: version
            for body, version in ((found.later_arm, in_later), (found.loop.body[2:], in_rest))
            for _, _, block in _own_blocks(body)
            if block.jump and block.jump.kind == "break"
        }

    def _append_to_back_edge(self, found: Peelable, code: list[Instr]) -> None:
        back_edge, arm = found.back_edge, found.later_arm
        jump = back_edge.jump
        block_at(arm, 0).instrs[:0] = back_edge.instrs[: -1 if jump else None] + code
        if jump:
            self.keep_jump(jump, block_at(arm, -1))
        body, position = next(
            (b, n) for b, n, block in _own_blocks(found.loop.body) if block is back_edge
        )
        body[position : position + 1] = arm

    def keep_jump(self, jump: Jump, last: Block) -> None:
        if not last.jump:
            last.instrs.append(jump)


@nir_pass()
def opt_if(shader: Shader) -> bool:
    """Peel each loop's initial if, inner loops first."""
    return Peeler().run(shader)
