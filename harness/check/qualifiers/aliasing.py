"""`restrict`, `readonly`, `reorderable` and `writeonly` may be added only where they are true.

A run already fails if it breaks such a promise itself. But its buffers lie apart, and only one
workgroup runs. So a new promise is also held against each access that the application may bind to
the same memory, and against the other workgroups.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.interface import GLOBAL_KEY, ResourceKey
from ....interp.lowering.core import READ, UPDATE, WRITE
from ....interp.lowering.descriptors import DESCRIPTOR
from ....ir.flags import IMAGE_DIMS, Access, Mode
from .accesses import PROMISES, Site, extent_of, pointers_of, resources_of
from .pair import Breach, Doubt, Findings, Pair, Runs, Side, Trace, byte_positions, joined

_WORKGROUPS = ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1))
_INPUTS_FOR_EACH = 24


class _Promise(NamedTuple):
    flags: int
    name: str
    broken_by: int
    """The actions that must not reach the same memory."""
    verb: str


_PROMISES = (
    _Promise(Access.NEVER_WRITTEN, "readonly or reorderable", WRITE, "writes"),
    _Promise(Access.NON_READABLE, "writeonly", READ, "reads"),
    _Promise(Access.RESTRICT, "restrict", UPDATE, "uses"),
)


class _Overlap(Enum):
    NEVER = auto()
    PERHAPS = auto()
    """It depends on the API, on addresses, or on how far a promise about other bytes goes."""
    IF_BOUND_SO = auto()


def _is_texture(site: Site) -> bool:
    """An image that is not a view of a buffer."""
    return site.modes == Mode.IMAGE and IMAGE_DIMS[site.instr.indices["image_dim"]] != "Buf"


def _is_lowered(site: Site) -> bool:
    """Whether it goes by an offset or an image's index, and not by a deref or a handle."""
    return site.deref is None and not site.instr.op.name.startswith(("bindless", "image_heap"))


def _places(trace: Trace, sites: set[Site], runs: Runs) -> Lanes:
    """Each byte that they reach, with its input. Global pages lie elsewhere in each run."""
    parts = []
    for site, touch in trace:
        if site in sites and touch.mode == Mode.GLOBAL:
            inputs = np.nonzero(touch.inside)[1] // runs.source.invocations
            starts = (touch.offsets[touch.inside] ^ inputs << 48) | -1 << 63
            parts.append(np.ravel(starts[:, None] + np.arange(touch.size)))
        elif site in sites:
            parts.append(byte_positions(touch))
    return joined(parts)


def _inputs_that_run(trace: Trace, site: Site, runs: Runs) -> Lanes:
    lanes = np.zeros(len(runs.counted), bool)
    for touch in (touch for other, touch in trace if other is site):
        lanes |= touch.inside.any(axis=0)
    return np.asarray(lanes.reshape(-1, runs.source.invocations).any(axis=1))


class _Judge:
    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self._reach: dict[Site, set[ResourceKey]] = {}

    def reach(self, site: Site, side: Side) -> set[ResourceKey]:
        if site not in self._reach:
            self._reach[site] = resources_of(site, side.core, self.pair.interface)
        return self._reach[site]

    @cached_property
    def _promised(self) -> dict[ResourceKey, tuple[int, int]]:
        """What the earlier shader promises of a whole resource, and of any of it."""
        before, interface = self.pair.before, self.pair.interface
        whole, some = dict.fromkeys(interface.numbers, 0), dict.fromkeys(interface.numbers, 0)
        every: dict[ResourceKey, int] = {}
        for var in before.core.variables:
            if var.mode & Mode.OBSERVABLE and var.name != DESCRIPTOR:
                key = interface.key_of(var)
                whole[key] = whole.get(key, 0) | var.access
        for site in before.sites:
            flags = site.flags | Access.NEVER_WRITTEN * bool(site.flags & Access.NEVER_WRITTEN)
            for key in self.reach(site, before) & whole.keys() - {GLOBAL_KEY}:
                every[key] = every.get(key, PROMISES) & flags
                some[key] = some.get(key, 0) | flags
        return {
            key: (flags | every.get(key, 0) | some.get(key, 0) & Access.RESTRICT, some.get(key, 0))
            for key, flags in whole.items()
        }

    def known(self, site: Site, of_any_part: bool = False) -> int:
        """What was promised of this access's memory before the step."""
        flags, keys = PROMISES, self.reach(site, self.pair.after)
        for key in keys:
            flags &= self._promised.get(key, (0, 0))[of_any_part]
        twin = self.pair.site_twins.get(site)
        return flags * bool(keys) | (twin.flags if twin else 0)

    def overlap(self, site: Site, rival: Site, promise: _Promise) -> _Overlap:
        after, terms = self.pair.after, self.pair.terms
        ours, theirs = self.reach(site, after), self.reach(rival, after)
        if promise.flags == Access.RESTRICT:
            if not (site.action | rival.action) & WRITE:
                return _Overlap.NEVER
            if len(ours | theirs) == 1 and GLOBAL_KEY not in ours:
                return _Overlap.NEVER
            if self._pointers(site) and self._pointers(site) == self._pointers(rival):
                return _Overlap.NEVER
        elif len(ours | theirs) == 1:
            a, b = extent_of(site, after.core), extent_of(rival, after.core)
            are_apart = a and b and (a.stop <= b.start or b.stop <= a.start)
            return _Overlap.NEVER if are_apart else _Overlap.PERHAPS
        if self._are_parted(site, rival) and (not ours & theirs or GLOBAL_KEY in ours):
            return _Overlap.NEVER
        is_sure = not ours & theirs and not self._are_parted(site, rival, of_any_part=True)
        if terms.ignores_lowered_accesses and _is_lowered(rival):
            return _Overlap.NEVER
        # Passes over derefs take the two styles never to share memory.
        is_sure &= _is_lowered(site) == _is_lowered(rival)
        if _is_texture(site) != _is_texture(rival):
            if terms.images_alias_buffers is False:
                return _Overlap.NEVER
            is_sure &= bool(terms.images_alias_buffers)
        return _Overlap.IF_BOUND_SO if is_sure else _Overlap.PERHAPS

    def _pointers(self, site: Site) -> set[int]:
        is_global = site.modes == Mode.GLOBAL and not (site.deref and site.deref.root().var)
        return (
            {self.pair.after.numbers[value] for value in pointers_of(site)} if is_global else set()
        )

    def meets_another_pointer(self, site: Site, rivals: set[Site]) -> bool:
        ours = self._pointers(site)
        others = {r for r in rivals if ours and self._pointers(r) and not ours & self._pointers(r)}
        return any(
            np.isin(_places(runs.after, {site}, runs), _places(runs.after, others, runs)).any()
            for runs in (self.pair.probed_runs if others else ())
        )

    def _are_parted(self, site: Site, rival: Site, of_any_part: bool = False) -> bool:
        """Whether an earlier promise forbids binding the two to the same memory."""
        for one, other in permutations((site, rival)):
            forbidden = Access.NEVER_WRITTEN * bool(other.action & WRITE)
            forbidden |= Access.NON_READABLE * bool(other.action & READ)
            if self.known(one, of_any_part) & (Access.RESTRICT | forbidden):
                return True
        return False

    def is_new_in_a_run(self, site: Site, promise: _Promise) -> bool:
        """Whether it makes the promise of a byte that the earlier shader used without it."""
        for runs in self.pair.runs:
            claims = set(self.pair.before.flagged(promise.flags))
            plain = set(self.pair.before.sites) - claims
            fresh = np.setdiff1d(
                _places(runs.after, {site}, runs), _places(runs.before, claims, runs)
            )
            if np.isin(fresh, _places(runs.before, plain, runs)).any():
                return True
        return False

    @cached_property
    def _workgroups(self) -> list[Runs]:
        """The same first memory, with no buffer over another, run as each of several workgroups."""
        if not self.pair.sources:
            return []
        first = self.pair.sources[-1]
        lanes, runs = np.flatnonzero(first.finished)[:_INPUTS_FOR_EACH].tolist(), []
        for group in _WORKGROUPS:
            inputs = first.inputs.take(lanes)
            inputs.starts[:] = [[resource.home] for resource in inputs.interface.resources]
            inputs.workgroup[:] = np.array(group)[:, None]
            runs.append(self.pair.traced(self.pair.source_on(inputs)))
        return runs

    def bound_together(self, site: Site, rival: Site) -> Iterator[tuple[Runs, int]]:
        """Inputs on which both run, in any workgroups."""
        for runs in self.pair.runs:
            both = _inputs_that_run(runs.after, site, runs) & _inputs_that_run(
                runs.after, rival, runs
            )
            if both.any():
                yield runs, int(both.argmax()) * runs.source.invocations
        for ours, theirs in permutations(self._workgroups, 2):
            both = _inputs_that_run(ours.after, site, ours)
            if (both := both & _inputs_that_run(theirs.after, rival, theirs)).any():
                yield ours, int(both.argmax()) * ours.source.invocations

    def meets_another_workgroup(self, site: Site, rivals: set[Site]) -> bool:
        return any(
            np.isin(_places(ours.after, {site}, ours), _places(theirs.after, rivals, theirs)).any()
            for ours, theirs in permutations(self._workgroups, 2)
        )

    def judge(self, promise: _Promise) -> Findings:
        pair = self.pair
        claims = [s for s in pair.after.flagged(promise.flags) if s.modes & Mode.OBSERVABLE]
        rivals = [s for s in pair.after.sites if s.action & promise.broken_by]
        for site in (site for site in claims if not self.known(site) & promise.flags):
            overlaps: dict[Site, _Overlap] = {
                rival: overlap
                for rival in rivals
                if (rival is not site or promise.flags != Access.RESTRICT)
                and self.reach(rival, pair.after)
                and (overlap := self.overlap(site, rival, promise)) is not _Overlap.NEVER
            }
            if not overlaps:
                continue
            if self.is_new_in_a_run(site, promise):
                yield from self._refute(site, promise, overlaps)
            elif site not in pair.site_twins:
                continue
            yield Doubt(f"whether the memory that is newly marked {promise.name} is so")

    def _refute(self, site: Site, promise: _Promise, overlaps: dict[Site, _Overlap]) -> Findings:
        marked = f"memory is newly marked {promise.name}, though"
        for rival in (r for r, overlap in overlaps.items() if overlap is _Overlap.IF_BOUND_SO):
            for runs, lane in self.bound_together(site, rival):
                yield runs.breach(f"{marked} the shader {promise.verb} a possible alias", lane)
        if promise.flags == Access.RESTRICT:
            if self.meets_another_pointer(site, set(overlaps)):
                yield Breach(f"{marked} another pointer reaches it")
        elif self.meets_another_workgroup(site, set(overlaps)):
            yield Breach(f"{marked} another workgroup {promise.verb} it")


def _internal_claims(pair: Pair) -> Findings:
    """No run checks the promises made of shared memory and temporaries."""
    internal = Mode.SHARED | Mode.TEMPS
    had, has = (
        {s for s in side.flagged(Access.NEVER_WRITTEN) if s.action == READ and s.modes & internal}
        for side in (pair.before, pair.after)
    )
    for runs in pair.runs if len(has) > len(had) else ():
        broken = []
        for trace, claims in ((runs.before, had), (runs.after, has)):
            writes = {s for s, t in trace if t.action & WRITE and t.mode & internal}
            read, written = _places(trace, claims, runs), _places(trace, writes, runs)
            broken.append(np.isin(read, written).any())
        if broken[1] and not broken[0]:
            yield Breach(
                "a variable that the shader writes is newly marked readonly or reorderable"
            )


def judge(pair: Pair) -> Findings:
    one = _Judge(pair)
    for promise in _PROMISES:
        yield from one.judge(promise)
    yield from _internal_claims(pair)
