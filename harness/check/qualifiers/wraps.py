"""`nuw` and `nsw` may be added only to an operation that cannot wrap.

A wrap gives poison, and not undefined behaviour, so a flagged operation may be speculated. A flag
is false where both sides run the operation, and it wraps on defined operands.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ....interp.concrete.inputs import Inputs
from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.run import run_source
from ....interp.concrete.tracing import WATCH, Tracer
from ....ir.clone import clone
from ....ir.flags import AluFlag
from ....ir.nodes import Alu, Instr, Intrinsic
from ...model.verdict import Verdict
from ..oracle import Oracle
from .pair import Breach, Findings, Pair, Side

_FALSE = "an operation wraps, though it is newly marked not to"


def _with_and_without(flags: int, alu: Instr) -> list[Instr]:
    assert isinstance(alu, Alu)
    kept = alu.flags & ~flags
    return [replace(alu, srcs=alu.srcs[:], flags=given) for given in (kept, kept | flags)]


def _wrapping(pair: Pair, side: Side, added: dict[Instr, int], inputs: Inputs) -> Lanes:
    """For each operation, the lanes of defined runs in which it wraps."""
    watched: dict[Instr, Callable[[Instr], list[Instr]]] = {
        alu: partial(_with_and_without, flags) for alu, flags in added.items()
    }
    shader = side.watching(watched)
    # Otherwise a false flag would drop the very run that shows it.
    if side is pair.after:
        spies = {src for i in shader.instructions() if not i.width for src in _watched(i)}
        for instr in shader.instructions():
            if isinstance(instr, Alu) and instr not in spies:
                instr.flags &= ~AluFlag.NO_WRAP
    run = run_source(shader, inputs, pair.policy, pair.oracle.fuel, tracer := Tracer())
    wraps = np.zeros((len(added), inputs.count * run.invocations), bool)
    for number, mask, _, (plain, flagged) in tracer.sightings:
        wraps[number] |= mask & (flagged & ~plain).any(axis=0)
    return np.asarray(wraps & run.finished.repeat(run.invocations))


def _watched(instr: Instr) -> list[Instr]:
    return instr.srcs if isinstance(instr, Intrinsic) and WATCH in instr.indices else []


def _arithmetic(side: Side) -> list[Instr]:
    return [instr for instr in side.shader.instructions() if type(instr) is Alu]


def _flags(alu: Instr) -> int:
    return alu.flags & AluFlag.NO_WRAP if isinstance(alu, Alu) else 0


def judge(pair: Pair) -> Findings:
    old, new = _arithmetic(pair.before), _arithmetic(pair.after)
    if not (flagged := [alu for alu in new if _flags(alu)]):
        return
    twins = pair.twins(old, new)
    added = {a: more for a in flagged if a in twins and (more := _flags(a) & ~_flags(twins[a]))}
    batches = [source.inputs for source in pair.sources] if added else []
    for inputs in batches + ([pair.probes] if added and pair.terms.is_thorough else []):
        were = _wrapping(pair, pair.before, {twins[a]: f for a, f in added.items()}, inputs)
        if were.any():
            _, lanes = np.nonzero(were & _wrapping(pair, pair.after, added, inputs))
            if len(lanes):
                yield Breach(_FALSE, inputs.lane(int(lanes[0]) * inputs.count // were.shape[1]))
    if pair.terms.is_given and any(alu not in twins for alu in flagged):
        yield from _shows_in_a_result(pair)


def _shows_in_a_result(pair: Pair) -> Findings:
    """A flag on a new operation has no earlier form to run, so its poison must reach memory."""
    oracle = Oracle.on(pair.before.shader, pair.probes, pair.oracle.fuel)
    if (outcome := oracle.judge(pair.after.shader, pair.policy)).verdict is Verdict.MISCOMPILE:
        bare = clone(pair.after.shader)
        for instr in bare.instructions():
            if isinstance(instr, Alu):
                instr.flags &= ~AluFlag.NO_WRAP
        if oracle.judge(bare, pair.policy).verdict is Verdict.OK:
            yield Breach(_FALSE, outcome.witness.input if outcome.witness else None)
