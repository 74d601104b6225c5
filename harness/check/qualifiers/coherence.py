"""An access that is coherent or atomic must not become a plain one.

Neither flag keeps a pass from removing an access, or from forwarding a value. So a flag is lost
where a byte has both fewer accesses with it and more without it.
"""

from collections.abc import Callable

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.tracing import Touch
from ....interp.lowering.core import READ, UPDATE, WRITE
from ....ir.flags import Access, Mode, Semantics
from ....ir.nodes import Const, Deref, Instr, Intrinsic, Shader
from .accesses import Site
from .pair import Doubt, Findings, Pair, Runs, Trace, byte_positions, joined

_AS_GOOD_AS_COHERENT = Access.COHERENT | Access.VOLATILE
_KINDS = {READ: "load", WRITE: "store"}
_COVERS = {READ: Semantics.MAKE_VISIBLE, WRITE: Semantics.MAKE_AVAILABLE}
_REDIRECTED = "whether a new plain load stands for a flagged one, or for one of a copy of its bytes"

_COUNTED = Mode.OBSERVABLE | Mode.SHARED

_Test = Callable[[Site], object]
_CellTrace = list[tuple[Site, int, Lanes]]
"""Each access, with its mode and the cells that it touches."""


class _Cells:
    """Counts accesses: one cell for each external byte, and one for each input's shared memory.

    Only those that either side touches are kept, as most of a large buffer is not.
    """

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._inputs = runs.source.inputs
        self._external = self._inputs.data.size
        self._input_of = np.arange(len(runs.counted)) // runs.source.invocations
        traces = [
            [(site, t.mode, self._of(t)) for site, t in trace if t.mode & _COUNTED]
            for trace in (runs.before, runs.after)
        ]
        is_touched = np.zeros(self._external + self._inputs.count, bool)
        is_touched[joined(cells for trace in traces for *_, cells in trace)] = True
        self._touched = np.flatnonzero(is_touched)
        ranks = np.empty(len(is_touched), np.int32)
        ranks[self._touched] = np.arange(len(self._touched))
        self.before, self.after = (
            [(site, mode, ranks[cells]) for site, mode, cells in trace] for trace in traces
        )

    def _of(self, touch: Touch) -> Lanes:
        if touch.mode & Mode.OBSERVABLE:
            return byte_positions(touch)
        cells = np.broadcast_to(self._external + self._input_of, touch.inside.shape)
        return np.asarray(cells[touch.inside].repeat(touch.size))

    def counts(self, trace: _CellTrace, modes: int, test: _Test) -> Lanes:
        cells = joined(cells for site, mode, cells in trace if mode & modes and test(site))
        return np.bincount(cells, minlength=len(self._touched))

    def growth(self, modes: int, test: _Test) -> Lanes:
        old, new = (self.counts(trace, modes, test) for trace in (self.before, self.after))
        return np.asarray(new - old)

    def last_writes(self, trace: _CellTrace, test: _Test) -> Lanes:
        """1 where the last write passes the test, and -1 where it does not."""
        last = np.zeros(len(self._touched), np.int8)
        for site, mode, cells in trace:
            if mode & Mode.OBSERVABLE and site.action & WRITE:
                last[cells] = 1 if test(site) else -1
        return last

    def lane(self, cells: Lanes) -> int:
        cell, size = int(self._touched[cells.argmax()]), self._inputs.interface.size
        number = cell // size if cell < self._external else cell - self._external
        return number * self._runs.source.invocations


def _is_coherent(site: Site) -> bool:
    is_flagged = bool(site.flags & _AS_GOOD_AS_COHERENT)
    return site.action == UPDATE or (is_flagged and not _is_onto_itself(site))


def _is_onto_itself(site: Site) -> bool:
    """`nir_opt_memcpy.c` lets any pass remove such a copy, whatever its flags."""

    def uncast(end: Instr) -> Instr:
        return uncast(end.srcs[0]) if isinstance(end, Deref) and end.kind == "cast" else end

    return site.is_copy and _are_alike(*map(uncast, site.instr.srcs[:2]))


def _are_alike(first: Instr, second: Instr) -> bool:
    """Whether they are one place or index, also before `opt_cse` has merged them."""
    if isinstance(first, Deref) and isinstance(second, Deref):
        ours, theirs = ((d.kind, d.var, d.field, d.type, d.ptr_stride) for d in (first, second))
        return ours == theirs and all(map(_are_alike, first.srcs, second.srcs))
    if isinstance(first, Const) and isinstance(second, Const):
        return first.values == second.values
    return first is second


def _is_atomic(site: Site) -> bool:
    return site.action == UPDATE or bool(site.flags & Access.ATOMIC)


def _cannot_matter(site: Site) -> bool:
    """Nothing writes what it reads, or reads what it writes. Or a pass may remove it."""
    promise = Access.NEVER_WRITTEN if site.action == READ else Access.NON_READABLE
    return bool(site.flags & promise) or _is_onto_itself(site)


def _weakened(cells: _Cells, modes: int, action: int, is_strong: _Test) -> Lanes:
    strong = cells.growth(modes, lambda s: s.action & action and is_strong(s))
    excused = cells.growth(modes, lambda s: s.action == action and _cannot_matter(s))
    plain = cells.growth(
        modes, lambda s: s.action == action and not is_strong(s) and not _cannot_matter(s)
    )
    return np.asarray((strong < 0) & (plain > 0) & (plain + excused > 0))


def _sure_losses(
    cells: _Cells, modes: int, action: int, is_strong: _Test
) -> tuple[Lanes, list[Doubt]]:
    """A load of what a plain copy wrote may be made from its origin, as `opt_copy_prop_vars` does.

    So those bytes may gain plain loads, while a flagged one is removed for a reason of its own.
    """
    lost = _weakened(cells, modes, action, is_strong)
    if action != READ or not lost.any():
        return lost, []
    copies = cells.counts(
        cells.before, modes, lambda s: s.action == READ and s.is_copy and not is_strong(s)
    )
    unclear = lost & (copies > 0)
    return lost & ~unclear, [Doubt(_REDIRECTED)] if unclear.any() else []


def _covering_barriers(shader: Shader, action: int) -> int:
    barriers = (instr for instr in shader.instructions() if isinstance(instr, Intrinsic))
    return sum(bool(b.indices.get("memory_semantics", 0) & _COVERS[action]) for b in barriers)


def _is_ever_written(pair: Pair) -> bool:
    return any(site.action & WRITE and site.modes & Mode.OBSERVABLE for site in pair.after.sites)


def judge_coherence(pair: Pair) -> Findings:
    if pair.keeps_all(Access.COHERENT) or not _is_ever_written(pair):
        return
    for runs in pair.runs:
        cells = _Cells(runs)
        for action, kind in _KINDS.items():
            lost, doubts = _sure_losses(cells, Mode.OBSERVABLE, action, _is_coherent)
            yield from doubts
            if action == WRITE:
                old = cells.last_writes(cells.before, lambda s: s.flags & Access.COHERENT)
                new = cells.last_writes(cells.after, lambda s: _is_coherent(s) or _cannot_matter(s))
                fewer = (
                    cells.growth(Mode.OBSERVABLE, lambda s: s.action & WRITE and _is_coherent(s))
                    < 0
                )
                lost |= (old > 0) & (new < 0) & fewer
            if not lost.any():
                continue
            had, has = (_covering_barriers(s.shader, action) for s in (pair.before, pair.after))
            if has > had:
                yield Doubt(f"whether a new barrier does all that a coherent {kind} did")
            else:
                yield runs.breach(f"a coherent {kind} is no longer coherent", cells.lane(lost))


def _atomic_words(trace: Trace) -> Lanes:
    """Each as its position and its size, in one number."""
    return np.unique(
        joined(
            touch.positions[touch.inside] * 16 + touch.size
            for site, touch in trace
            if touch.mode & Mode.OBSERVABLE and _is_atomic(site)
        )
    )


def _bytes_of(words: Lanes) -> Lanes:
    steps = np.arange(8)
    return np.asarray((words[:, None] // 16 + steps)[steps < words[:, None] % 16])


def _shared_sizes(trace: Trace) -> set[int]:
    return {t.size for site, t in trace if t.mode == Mode.SHARED and _is_atomic(site)}


def judge_atomicity(pair: Pair) -> Findings:
    old, new = (
        [(side.numbers[s.instr], n) for n, s in enumerate(side.sites) if _is_atomic(s)]
        for side in (pair.before, pair.after)
    )
    if not old or old == new:
        return
    for runs in pair.runs:
        # Only other invocations of the workgroup can see shared memory.
        cells, modes = _Cells(runs), Mode.OBSERVABLE | Mode.SHARED * (runs.source.invocations > 1)
        updates = cells.growth(modes, lambda site: site.action == UPDATE)
        loads = cells.growth(modes, lambda site: site.action == READ)
        stores = cells.growth(modes, lambda site: site.action == WRITE)
        if (
            apart := (updates < 0) & (loads > 0) & (stores > 0) & (loads + stores > -updates)
        ).any():
            yield runs.breach("an atomic becomes a load and a store", cells.lane(apart))
        for action, kind in _KINDS.items():
            lost, doubts = _sure_losses(cells, modes, action, _is_atomic)
            yield from doubts
            if lost.any():
                yield runs.breach(f"an atomic access becomes a plain {kind}", cells.lane(lost))
        had, has = _atomic_words(runs.before), _atomic_words(runs.after)
        gone, fresh = _bytes_of(np.setdiff1d(had, has)), _bytes_of(np.setdiff1d(has, had))
        resized = "an atomic access is split or widened"
        if len(both := np.intersect1d(gone, fresh)):
            yield runs.breach(resized, both[0] // pair.interface.size * runs.source.invocations)
        was, now = _shared_sizes(runs.before), _shared_sizes(runs.after)
        if modes & Mode.SHARED and was - now and now - was:
            yield runs.breach(resized, int(runs.counted.argmax()))
