"""Each invocation must make the same volatile accesses, in the same order.

An access may become volatile. Temporaries do not count, as nothing else can see them. Passes move
shared variables, so there only the number of bytes tells one access from another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.tracing import Touch
from ....interp.lowering.core import READ, UPDATE, WRITE
from ....ir.flags import Access, Mode
from ....ir.nodes import Call, Instr, Intrinsic, Shader
from .accesses import Site
from .pair import Doubt, Findings, Pair, Runs, Trace

_MODES = Mode.OBSERVABLE | Mode.SHARED
_LANES_LOOKED_AT = 64
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FLAGLESS = {"access", "atomic_op"}
_SPLIT, _WIDENED = "a volatile access is split", "a volatile load is widened"

_Bytes = Counter[tuple[int, int]]
"""Each with its action. All of shared memory has the position -1."""


class _Event(NamedTuple):
    site: Site
    bytes: _Bytes
    is_idle: bool = False
    """Whether it is an end of a copy onto itself, which `nir_opt_memcpy.c` lets any pass remove."""

    @property
    def is_volatile(self) -> bool:
        return bool(self.site.flags & Access.VOLATILE)

    @property
    def kind(self) -> str:
        return ("load", "store", "atomic")[self.site.action - 1]


def _positions(touch: Touch) -> Lanes:
    return np.full_like(touch.positions, -1) if touch.mode == Mode.SHARED else touch.positions


def _digests(trace: Trace, lanes: int) -> Lanes:
    """Equal in the lanes that make the same volatile accesses."""
    digests = np.zeros(lanes, np.uint64)
    for site, touch in trace:
        if site.flags & Access.VOLATILE and touch.mode & _MODES:
            words = _positions(touch).astype(np.uint64) * np.uint64(64) + np.uint64(touch.size * 4)
            total = ((words + np.uint64(touch.action)) * _ODD * touch.inside).sum(0, np.uint64)
            mixed = (digests ^ digests >> np.uint64(29)) * _ODD + total
            digests = np.where(touch.inside.any(axis=0), mixed, digests)
    return digests


def _events(trace: Trace, lane: int) -> list[_Event]:
    events, ends = [], defaultdict[tuple[Instr, int], set[tuple[int, int]]](set)
    for site, touch in (pair for pair in trace if pair[0].is_copy):
        starts = touch.positions[touch.inside[:, lane], lane].tolist()
        ends[site.instr, site.action] |= {(touch.mode, at) for at in starts}
    for site, touch in trace:
        if touch.mode & _MODES and (inside := touch.inside[:, lane]).any():
            starts = _positions(touch)[inside, lane].tolist()
            each = (at if at < 0 else at + n for at in starts for n in range(touch.size))
            is_idle = site.is_copy and ends[site.instr, READ] == ends[site.instr, WRITE]
            events.append(_Event(site, Counter((touch.action, at) for at in each), is_idle))
    return events


def _owed(events: list[_Event]) -> Iterator[_Event]:
    """The reads and writes of one copy may come in any order."""
    volatile = (event for event in events if event.is_volatile and not event.is_idle)
    for _, group in groupby(volatile, lambda event: event.site.is_copy or object()):
        first, *rest = group
        yield _Event(first.site, sum((event.bytes for event in rest), first.bytes))


def _match(owed: list[_Event], made: list[_Event]) -> _Event | str | None:
    """The first of `owed` that `made` lacks, or else whether it splits any."""
    remaining, is_split = iter(made), False
    for event in owed:
        left = event.bytes
        while left:
            if (part := next(remaining, None)) is None:
                return event
            if part.bytes <= left:
                is_split |= part.bytes != event.bytes and not event.site.is_copy
                left = left - part.bytes
    return _SPLIT if is_split else None


def _only_widens_loads(owed: list[_Event], made: list[_Event]) -> bool:
    """`shader_enums.h` forbids removing, repeating and combining, and says nothing of this."""
    return len(owed) == len(made) and all(
        old.bytes == new.bytes or (old.site.action == READ and old.bytes <= new.bytes)
        for old, new in zip(owed, made, strict=True)
    )


def _total(events: list[_Event]) -> _Bytes:
    total = _Bytes()
    for event in events:
        total.update(event.bytes)
    return total


def _reason(lost: _Event, before: list[_Event], after: list[_Event]) -> str:
    old, new = ([event for event in events if event.is_volatile] for events in (before, after))
    missing = _total(old) - _total(new)
    lost = next((event for event in old if event.bytes & missing), lost)
    wider = (e for e in new if e.bytes & lost.bytes and not any(e.bytes <= o.bytes for o in old))
    if not missing:
        how = "merged with another, or widened" if any(wider) else "moved past another"
    elif (_total(after) - _total(new) - (_total(before) - _total(old))) & missing:
        how = "no longer volatile"
    else:
        how = "narrowed" if lost.bytes.keys() - missing.keys() else "removed"
    return f"a volatile {lost.kind} is {how}"


def feeding_effects(shader: Shader) -> set[Instr]:
    """The values that a store, an atomic or a call depends on, other than through a branch."""
    pending: list[Instr] = [
        instr
        for instr in shader.instructions()
        if isinstance(instr, Call) or (isinstance(instr, Intrinsic) and not instr.op.eliminable)
    ]
    live = set(pending)
    while pending:
        pending += (fresh := set(pending.pop().srcs) - live)
        live |= fresh
    return live


def _as_updates(events: list[_Event], updated: set[int]) -> list[_Event]:
    """An atomic that only reads or only writes may become an atomic load or store."""

    def action(event: _Event, own: int, at: int) -> int:
        return UPDATE if event.site.flags & Access.ATOMIC and at in updated else own

    return [
        e._replace(bytes=Counter((action(e, own, at), at) for own, at in e.bytes.elements()))
        for e in events
    ]


def _judge_lane(pair: Pair, runs: Runs, lane: int, used: set[Instr]) -> str | None:
    before, after = _events(runs.before, lane), _events(runs.after, lane)
    updated = {at for event in before if event.site.action == UPDATE for _, at in event.bytes}
    before, after = _as_updates(before, updated), _as_updates(after, updated)
    # A global or shared atomic has no place for the flag, and nothing merges or removes one.
    made = [
        e
        for e in after
        if e.is_volatile or e.site.instr.indices.keys() & _FLAGLESS == {"atomic_op"}
    ]
    found = _match(list(_owed(before)), made)
    if isinstance(found, _Event) and pair.terms.removes_unused_loads:
        needed = [e for e in before if e.site.action != READ or e.site.instr in used]
        made = [e for e in made if e.site.action != READ or e.bytes & _total(needed)]
        found = _match(list(_owed(needed)), made)
    if isinstance(found, _Event) and _only_widens_loads(list(_owed(before)), made):
        return _WIDENED
    if isinstance(found, _Event):
        return _reason(found, before, after)
    is_invented = _total([event for event in made if event.is_volatile]) - _total(before)
    return "a volatile access is invented" if is_invented else found


def judge(pair: Pair) -> Findings:
    sides = pair.before, pair.after
    if not any(site.modes & _MODES for side in sides for site in side.flagged(Access.VOLATILE)):
        return
    for runs in pair.runs:
        old, new = (_digests(trace, len(runs.counted)) for trace in (runs.before, runs.after))
        if not len(differing := np.flatnonzero(old != new)):
            continue
        used = set() if pair.terms.leaves_loads_unused else feeding_effects(pair.before.core)
        for lane in differing[:: -(-len(differing) // _LANES_LOOKED_AT)]:
            if (reason := _judge_lane(pair, runs, lane, used)) is _WIDENED:
                yield Doubt("whether a volatile load may be widened")
            elif reason is not _SPLIT:
                yield from [runs.breach(reason, lane)] if reason else ()
            elif not pair.terms.splits_accesses:
                yield Doubt("whether a volatile access may be split")
