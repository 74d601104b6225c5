"""The part of a loop that decides whether it goes on."""

from ..ir.flags import Mode
from ..ir.nodes import (
    Alu,
    Block,
    Call,
    Deref,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Variable,
    block_at,
    bodies,
)

_WRITES = ("store", "store_reg", "atomic", "copy", "memcpy")
_READS = ("load", "load_reg", "atomic", "copy", "memcpy")
_BUFFERS = Mode.SSBO | Mode.GLOBAL

Owner = Variable | Intrinsic | None
"""A temporary variable, a register's declaration, or `None` for any memory of some modes."""


def _place(access: Intrinsic, role: str) -> tuple[int, Owner]:
    """The modes that it may reach, and their owner. `role` picks one end of a copy."""
    sources = access.op.sources
    if "reg" in sources and isinstance(register := access.source("reg"), Intrinsic):
        return Mode.FUNCTION_TEMP, register
    modes, role = access.op.mode, role if role in sources else "deref"
    if role in sources and isinstance(pointer := access.source(role), Deref):
        if (var := pointer.root().var) and var.mode & Mode.TEMPS:
            return var.mode, var
        modes = pointer.modes
    return modes | _BUFFERS if modes & _BUFFERS else modes, None


class Steering:
    """All that a loop's jumps depend on, from one iteration to the next.

    If `phis` and the memory of `places` hold what they held in an earlier iteration, then the loop
    never ends, whatever else it changes.
    """

    def __init__(self, loop: Loop) -> None:
        self._around: dict[Instr | Block, tuple[If | Loop, ...]] = {}
        self._jumps: dict[Loop, list[Jump]] = {loop: []}
        self._index(loop.body + loop.continue_body, (), loop, loop)
        instrs = [instr for instr in self._around if isinstance(instr, Instr)]
        self._writes = [i for i in instrs if isinstance(i, Intrinsic) and i.op.action in _WRITES]
        has_calls = any(isinstance(instr, Call) for instr in instrs)
        needed = self._closure([*instrs] if has_calls else [*self._jumps[loop]])
        self.phis = [phi for phi in block_at(loop.body, 0).phis if phi in needed]
        self.places = {_place(write, "dst") for write in self._writes if write in needed}
        self.places |= {(-1, None)} if has_calls else set()
        self.comparisons = [
            instr
            for instr in instrs
            if instr in needed and isinstance(instr, Alu) and instr.bits == 1 == instr.width
            if len(instr.srcs) == 2 and instr.srcs[0].bits > 1
        ]

    def _index(
        self, body: list[Node], around: tuple[If | Loop, ...], nearest: Loop, outer: Loop
    ) -> None:
        for node in body:
            if isinstance(node, Block):
                self._around |= dict.fromkeys([node, *node.instrs], around)
                if jump := node.jump:
                    is_local = jump.kind in ("break", "continue")
                    self._jumps.setdefault(nearest if is_local else outer, []).append(jump)
                continue
            for inner in bodies(node):
                self._index(inner, (*around, node), node if type(node) is Loop else nearest, outer)

    def _closure(self, pending: list[Instr | Node]) -> set[Instr | Node]:
        needed: set[Instr | Node] = set()
        while pending:
            if (item := pending.pop()) in needed:
                continue
            needed.add(item)
            if isinstance(item, If):
                pending.append(item.condition)
            elif isinstance(item, Loop):
                pending += self._jumps.get(item, ())
            elif item in self._around:
                pending += self._around[item]
                pending += item.srcs if isinstance(item, Instr) else ()
                pending += item.preds if isinstance(item, Phi) else ()
                if isinstance(item, Intrinsic) and item.op.action in _READS:
                    pending += self._writes_seen_by(item)
        return needed

    def _writes_seen_by(self, read: Intrinsic) -> list[Intrinsic]:
        modes, owner = _place(read, "src")
        places = ((write, *_place(write, "dst")) for write in self._writes)
        return [
            write
            for write, written, other in places
            if modes & written and (owner is other or owner is None or other is None)
        ]
