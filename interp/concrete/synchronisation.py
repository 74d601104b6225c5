"""Whether a target still orders all that its source orders, whichever barriers it does so with.

In Vulkan's memory model a barrier reaches another invocation only through a *flag*, or through a
control barrier. A flag is an atomic, or a coherent or volatile access. A release orders the
accesses before it ahead of each flag that is written after it, and an acquire orders those after it
behind each flag that was read before it. So each flag of a run gives each access a *reach*: the
widest scope at which the two are ordered. No reach may shrink.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np

from ...ir.flags import SCOPES, WORKGROUP_SCOPE, Access, Mode, Semantics
from ...ir.nodes import Instr, Intrinsic, Shader
from ...ir.stages import facts_of
from .history import Bytes, History, Trace, is_by_offset
from .numpy_floats import Lanes
from .ordering import Violation
from .refinement import locate
from .run import Run, run_target

_MOST_PATHS = 12
_MOST_FLAGS = 64
"""In each direction, on one input."""
_NOBODY, _EVERYBODY = SCOPES.index("INVOCATION"), len(SCOPES) - 1

TOO_LONG: Final = "a run is too long to trace"
TOO_MANY_FLAGS: Final = f"a run has over {_MOST_FLAGS} atomic or coherent accesses"
OTHER_FLAGS: Final = "the result's atomic or coherent accesses do not pair up with the source's"
BY_OFFSET: Final = "the pass needs derefs, and some accesses have none"
OTHER_LAYOUT: Final = "shared memory is laid out otherwise"


@dataclass(frozen=True)
class Licence:
    """The order that it is a pass's stated job to give up."""

    unused_atomics: bool = False
    """That of atomics whose results are unused, against later and earlier flags."""
    by_offset: bool = False
    """That of accesses which have no deref."""
    modes: int = 0
    """That of all accesses to these."""


class _Direction(NamedTuple):
    """A release, or its mirror image."""

    is_release: bool
    orders: int
    publishes: int
    unordered: str
    unpublished: str
    side: str


_DIRECTIONS = (
    _Direction(
        True,
        Semantics.RELEASE,
        Semantics.MAKE_AVAILABLE,
        "an access is no longer released before a flag is written",
        "a write is no longer made available",
        "before the write of",
    ),
    _Direction(
        False,
        Semantics.ACQUIRE,
        Semantics.MAKE_VISIBLE,
        "an access no longer waits for an acquire after a flag is read",
        "a read is no longer preceded by a make-visible barrier",
        "after the read of",
    ),
)


class _Flag(NamedTuple):
    time: int
    lane: int
    place: int


class _Loss(NamedTuple):
    reason: str
    place: int
    owed: int
    kept: int
    relation: str
    flag: int | None = None


def is_barrier(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.op.action == "barrier"


def _reach(history: History, flag: _Flag, semantics: int) -> Lanes:
    """For each byte touched, the widest scope of such a barrier between it and the flag.

    Another invocation's barrier counts if the two meet afterwards. A barrier after that meeting
    passes on, at a wider scope, what the other has released to the workgroup.
    """
    touched = history.touched
    reach, widest, passed_on = np.zeros((3, len(touched.time)), np.int64)
    is_own, have_met = touched.lane == flag.lane, False
    for fence in reversed(history.fences):
        if fence.time > flag.time:
            continue
        applies = touched.mode & (fence.modes if fence.semantics & semantics else 0) != 0
        have_met |= (meets := fence.meeting >= WORKGROUP_SCOPE)
        if have_met or fence.lanes[flag.lane]:
            widest = np.maximum(widest, applies * fence.scope)
        passed_on = widest if meets else passed_on
        applies &= fence.lanes[touched.lane] & (touched.time < fence.time)
        reach = np.maximum(reach, (applies & is_own) * fence.scope)
        if have_met and fence.scope >= WORKGROUP_SCOPE:
            reach = np.maximum(reach, applies * np.maximum(passed_on, fence.scope))
    return reach


def _shrunk(old: Lanes, owed: Lanes, new: Lanes, kept: Lanes) -> tuple[int, int, int] | None:
    """A key of `old` whose reach is less in `new`, and both reaches.

    A pass may also add, merge and remove accesses. So one counts as having lost its order only if
    the result has both fewer ordered accesses to the byte and more unordered ones.
    """
    size = max(old.max(initial=0), new.max(initial=0)) + 1
    for scope in np.unique(owed[owed > 0])[::-1].tolist():
        had, has = (
            np.bincount(k[r >= scope], minlength=size) for k, r in ((old, owed), (new, kept))
        )
        was, now = (
            np.bincount(k[r < scope], minlength=size) for k, r in ((old, owed), (new, kept))
        )
        if (lost := (has < had) & (now > was)).any():
            key = int(lost.argmax())
            return key, scope, int(kept[(new == key) & (kept < scope)].max())
    return None


class _Comparison:
    """The histories of a source and of its target on one input."""

    def __init__(self, old: History, new: History, licence: Licence, is_alone: bool) -> None:
        """`is_alone` says that the workgroup has one invocation."""
        self._licence, self._is_alone = licence, is_alone
        self.unchecked: str | None = None
        # A lowering may change the mode of an access, and leave its barriers as they are.
        modes = np.zeros(max(h.touched.place.max(initial=0) for h in (old, new)) + 1, np.int64)
        modes[old.touched.place] = old.touched.mode
        mode = new.touched.mode | modes[new.touched.place] * (
            new.touched.mode & np.bitwise_or.reduce(old.touched.mode, initial=0) == 0
        )
        self._histories = old, new._replace(touched=replace(new.touched, mode=mode))
        self._modes = modes
        ran = np.array([fence.lanes for fence in (*old.fences, *new.fences)])
        self._kinds = np.unique(ran, axis=1, return_inverse=True)[1].ravel()
        self._constant = np.zeros(len(modes), bool)
        for touched in (old.touched, new.touched):
            self._constant[touched.place[touched.access & Access.NEVER_WRITTEN != 0]] = True

    def losses(self) -> Iterator[_Loss]:
        for direction in _DIRECTIONS:
            old, new = (h if direction.is_release else h.backwards() for h in self._histories)
            for ours, theirs in self._flags(old.touched, new.touched, direction):
                yield from self._around_flag(old, ours, new, theirs, direction)
            if not self._is_alone:
                yield from self._in_workgroup(old, new, direction)

    def _flags(
        self, old: Bytes, new: Bytes, direction: _Direction
    ) -> Iterator[tuple[_Flag, _Flag]]:
        """Each flag of the source, with the access that stands for it in the target."""
        old, new = (b.where(b.writes if direction.is_release else b.reads) for b in (old, new))
        flags = np.flatnonzero(old.is_flag)
        # One invocation stands for all that run the same barriers.
        keys = old.time[flags] * len(self._kinds) + self._kinds[old.lane[flags]]
        firsts = flags[np.unique(keys, return_index=True)[1]].tolist()
        if len(firsts) > _MOST_FLAGS:
            self.unchecked = TOO_MANY_FLAGS
            del firsts[_MOST_FLAGS // 2 : -_MOST_FLAGS // 2]
        for at in firsts:
            flag = _Flag(int(old.time[at]), int(old.lane[at]), int(old.place[at]))
            ours, theirs = (
                np.sort(b.time[(b.lane == flag.lane) & (b.place == flag.place)]).tolist()
                for b in (old, new)
            )
            if len(ours) == len(theirs):
                yield flag, flag._replace(time=theirs[ours.index(flag.time)])
            elif theirs:
                self.unchecked = OTHER_FLAGS

    def _around_flag(
        self, old: History, ours: _Flag, new: History, theirs: _Flag, direction: _Direction
    ) -> Iterator[_Loss]:
        touched = old.touched
        # One location's accesses are in order with or without a barrier.
        own = touched.place[(touched.time == ours.time) & (touched.lane == ours.lane)]
        counts = self._counts(touched) & ~np.isin(touched.place, own)
        is_local = (touched.mode | self._modes[ours.place]) & Mode.SHARED != 0
        owed = self._mattering(_reach(old, ours, direction.orders) * counts, is_local)
        if not owed.any():
            return
        kept = _reach(new, theirs, direction.orders)
        if loss := self._loss(old, owed, new, kept, direction.unordered):
            yield loss._replace(relation=direction.side, flag=ours.place)
        published = np.minimum(owed, _reach(old, ours, direction.publishes))
        owed = self._mattering(published * _needs_publishing(touched, direction), is_local)
        if owed.any():
            kept = _reach(new, theirs, direction.publishes)
            kept[~_needs_publishing(new.touched, direction)] = _EVERYBODY
            if loss := self._loss(old, owed, new, kept, direction.unpublished):
                yield loss._replace(relation=direction.side, flag=ours.place)

    def _in_workgroup(self, old: History, new: History, direction: _Direction) -> Iterator[_Loss]:
        """Bytes that invocations hand each other must stay published. Races show the rest."""
        owed = _handed_over(old, direction) & self._counts(old.touched)
        if (owed := owed & _needs_publishing(old.touched, direction)).any():
            kept = _handed_over(new, direction) | ~_needs_publishing(new.touched, direction)
            reaches = owed * WORKGROUP_SCOPE, kept * WORKGROUP_SCOPE
            if loss := self._loss(old, reaches[0], new, reaches[1], direction.unpublished):
                yield loss._replace(relation="against another invocation's access to it")

    def _counts(self, touched: Bytes) -> Lanes:
        """The accesses whose order somebody could observe, and the pass is to keep."""
        counts = touched.writes | touched.reads & ~self._constant[touched.place]
        if self._licence.unused_atomics:
            counts &= touched.reads | ~touched.is_atomic
        return np.asarray(counts & (touched.mode & self._licence.modes == 0))

    def _mattering(self, reach: Lanes, is_local: Lanes) -> Lanes:
        """Shared memory ends at the workgroup, and a scope of one invocation orders nothing."""
        reach = np.where(is_local, np.minimum(reach, WORKGROUP_SCOPE), reach)
        return np.asarray(reach * (reach > (WORKGROUP_SCOPE if self._is_alone else _NOBODY)))

    @staticmethod
    def _loss(old: History, owed: Lanes, new: History, kept: Lanes, reason: str) -> _Loss | None:
        before, after = (h.touched.place * 2 + h.touched.writes for h in (old, new))
        found = _shrunk(before, owed, after, kept)
        return found and _Loss(reason, found[0] // 2, found[1], found[2], "")


def _needs_publishing(touched: Bytes, direction: _Direction) -> Lanes:
    """Flags and shared memory are coherent, and memory that nobody reads has no audience."""
    is_cached = ~touched.is_flag & (touched.mode != Mode.SHARED)
    is_cached &= touched.access & Access.NON_READABLE == 0
    return np.asarray(is_cached & (touched.writes == direction.is_release))


def _handed_over(history: History, direction: _Direction) -> Lanes:
    """The accesses that are published to the workgroup before another invocation has their byte."""
    touched = history.touched
    handed = np.zeros(len(touched.time), bool)
    size = touched.place.max(initial=0) + 1
    for fence in history.fences:
        if fence.semantics & direction.publishes and fence.scope >= WORKGROUP_SCOPE:
            later = (touched.time > fence.time) & (touched.writes | direction.is_release)
            lowest, highest = np.full(size, len(fence.lanes)), np.full(size, -1)
            np.minimum.at(lowest, touched.place[later], touched.lane[later])
            np.maximum.at(highest, touched.place[later], touched.lane[later])
            shared = (lowest[touched.place] < touched.lane) | (
                highest[touched.place] > touched.lane
            )
            covered = fence.lanes[touched.lane] & (touched.mode & fence.modes != 0)
            handed |= shared & covered & (touched.time < fence.time)
    return handed


def _varied(paths: Lanes, candidates: Lanes) -> list[int]:
    """A few inputs that, between them, go each way at each branch."""
    rows = np.flatnonzero(candidates)
    if len(rows) <= _MOST_PATHS // 2:
        return list(rows.tolist())
    chosen, unseen = [int(rows[0])], paths[rows] & ~paths[rows[0]]
    while len(chosen) < _MOST_PATHS and unseen.any():
        best = int(unseen.sum(axis=1).argmax())
        chosen.append(int(rows[best]))
        unseen = unseen & ~unseen[best]
    return chosen


def lost_order(
    before: Shader, after: Shader, source: Run, licence: Licence
) -> Violation | str | None:
    """On the inputs that `source` finishes. A string says why some order went unchecked."""
    ours, theirs = Trace(licence.by_offset), Trace(licence.by_offset)
    old, new = run_target(before, source, ours), run_target(after, source, theirs)
    if not (ours.is_whole and theirs.is_whole):
        return TOO_LONG
    unchecked = None
    if licence.by_offset and any(map(is_by_offset, before.instructions())):
        unchecked = BY_OFFSET
    if ours.shared_size != theirs.shared_size and ours.shared_size and theirs.shared_size:
        licence, unchecked = replace(licence, modes=licence.modes | Mode.SHARED), OTHER_LAYOUT
    is_alone = facts_of(before.stage).stands_alone and before.workgroup_size == (1, 1, 1)
    paths = np.concatenate([ours.paths(), theirs.paths()], axis=1)
    counted = old.finished & new.finished & ~source.inexact_path
    for number in _varied(paths, counted):
        if not (history := ours.history(number)).fences:
            continue
        comparison = _Comparison(history, theirs.history(number), licence, is_alone)
        for loss in comparison.losses():
            # Later inputs on the same path are taken to fail too, which helps to simplify this one.
            failed = counted & (paths == paths[number]).all(axis=1)
            failed[:number] = False
            return Violation(loss.reason, source, source, failed, _described(loss, source, number))
        unchecked = unchecked or comparison.unchecked
    return unchecked


def _described(loss: _Loss, source: Run, number: int) -> str:
    def named(place: int) -> str:
        shared = place - source.inputs.interface.size
        return f"shared+{shared}" if shared >= 0 else locate(source, number, place)

    relation = loss.relation if loss.flag is None else f"{loss.relation} {named(loss.flag)}"
    kept = f"only at {SCOPES[loss.kept]} scope" if loss.kept > _NOBODY else "not"
    return (
        f"the source orders {named(loss.place)} {relation} at {SCOPES[loss.owed]} scope, "
        f"and the result does {'so ' * (loss.kept > _NOBODY)}{kept}"
    )
