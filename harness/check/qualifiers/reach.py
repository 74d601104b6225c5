"""Memory that others can see: what a result may not newly write, and what no run got to."""

import numpy as np

from ....interp.lowering.core import READ, UPDATE, WRITE
from ....ir.flags import Access, Mode
from ....ir.nodes import Instr, Loop, Shader, blocks, walk
from ..oracle import NEW_STORE
from .pair import Doubt, Findings, Pair, Side, byte_positions, joined

_OBLIGATIONS = {Access.VOLATILE: "volatile", Access.COHERENT: "coherent", Access.ATOMIC: "atomic"}


def _may_store_anew(pair: Pair) -> bool:
    """By the runs that the oracle has made anyway, which spares most steps their traced ones."""
    for batch in pair.batches:
        old, new = (
            pair.oracle.bytes_stored(side.shader, pair.policy, batch)
            for side in (pair.before, pair.after)
        )
        finished = pair.oracle.source_run(pair.policy, batch).finished
        if old is None or new is None or (new & ~old)[finished].any():
            return True
    return False


def judge_new_stores(pair: Pair) -> Findings:
    """A store that writes a byte back as it was undoes another workgroup's write to it."""
    for runs in pair.runs if _may_store_anew(pair) else ():
        old, new = (
            joined(
                byte_positions(t)
                for _, t in trace
                if t.mode & Mode.OBSERVABLE and t.action in actions
            )
            for trace, actions in ((runs.before, (WRITE, UPDATE)), (runs.after, (WRITE,)))
        )
        for byte in np.setdiff1d(new, old)[:1]:
            lane = byte // pair.interface.size * runs.source.invocations
            yield runs.breach(NEW_STORE, lane)


def judge_unreached(pair: Pair) -> Findings:
    """The other judges go by runs, and say nothing of an access that none of them makes."""
    changed = [flag for flag in _OBLIGATIONS if not pair.keeps_all(flag)]
    made = {site for runs in pair.runs for site, _ in runs.before} if changed else set()
    for flag in changed:
        kept = {old for new, old in pair.site_twins.items() if new.flags & flag}
        if {s for s in pair.before.flagged(flag) if s.modes & Mode.OBSERVABLE} - kept - made:
            yield Doubt(f"what became of a {_OBLIGATIONS[flag]} access that no input reached")
    if _polls(pair.before) and not _polls(pair.after):
        yield Doubt("whether the result still waits for the atomic load that a loop repeated")


def _in_loops(shader: Shader) -> set[Instr]:
    nodes = (node for function in shader.functions for node in walk(function.body))
    return {i for n in nodes if isinstance(n, Loop) for block in blocks([n]) for i in block.instrs}


def _polls(side: Side) -> bool:
    loads = {site.instr for site in side.flagged(Access.ATOMIC) if site.action == READ}
    return bool(loads and loads & _in_loops(side.core))
