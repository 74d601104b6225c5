"""A range, an alignment or leave to speculate may be added only where it holds.

A false alignment spoils the value that a target loads, so refinement finds most of those. This
finds the ones whose value goes unused, and the ones that hold only in a small dispatch, or only
where nirfuzz puts a variable.
"""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.tracing import Touch
from ....interp.lowering.addressing import offset_of
from ....interp.lowering.core import READ
from ....interp.storage import is_shared_block
from ....ir.flags import Access, Mode
from ....ir.nodes import Block, Call, Deref, Instr, Jump, Shader, Variable, blocks
from .accesses import Site, extent_of, offset_bounds, resources_of
from .pair import Breach, Doubt, Findings, Pair, Runs, Side, Trace
from .volatility import feeding_effects

_UNBOUNDED = (0, 0xFFFFFFFF)
_VOIDED = 1 << 62
"""What `interp.concrete.addresses` adds to a target's pointer that breaks its alignment."""
_PLACED_BY_THE_DRIVER = Mode.SHARED | Mode.TEMPS


def _range_of(site: Site) -> range | None:
    indices = site.instr.indices
    if indices.get("range", 0) in _UNBOUNDED:
        return None
    start = indices.get("range_base", indices.get("base", 0))
    return range(start, start + indices["range"])


def _covers(outer: range | None, inner: range | None) -> bool:
    return outer is None or (
        inner is not None and outer.start <= inner.start and inner.stop <= outer.stop
    )


def _beyond_range(site: Site, touch: Touch) -> Lanes:
    if (claimed := _range_of(site)) is None:
        return np.zeros_like(touch.inside)
    beyond = (touch.offsets < claimed.start) | (touch.offsets + touch.size > claimed.stop)
    return np.asarray(beyond & touch.inside)


def _reads(trace: Trace, mode: int) -> list[Touch]:
    return [touch for _, touch in trace if touch.action == READ and touch.mode == mode]


def _lanes_that_also_read(runs: Runs, touch: Touch, offsets: Lanes, words: Lanes) -> Lanes:
    """Where the earlier shader reads one of these words. Others are speculated, or padding."""
    found = np.zeros(len(runs.counted), bool)
    for old in _reads(runs.before, touch.mode):
        for row, inside in zip(old.offsets, old.inside, strict=True):
            found |= (inside & words & (row <= offsets) & (offsets < row + old.size)).any(axis=0)
    return found


def _lanes_where(trace: Trace, lanes: int, test: Callable[[Site, Touch], Lanes]) -> Lanes:
    found = np.zeros(lanes, bool)
    for site, touch in trace:
        found |= test(site, touch).any(axis=0)
    return found


def judge_ranges(pair: Pair) -> Findings:
    def is_inherited(site: Site) -> bool:
        twin = pair.site_twins.get(site)
        olds = [twin] if twin else [s for s in pair.before.sites if s.modes == site.modes]
        return any(_covers(_range_of(site), _range_of(old)) for old in olds)

    unproved = {
        site
        for site in pair.after.sites
        if (claimed := _range_of(site))
        and not _covers(claimed, extent_of(site, pair.after.core))
        and not (site in pair.site_twins and is_inherited(site))
    }
    for runs in pair.probed_runs if unproved else ():
        excused = _lanes_where(runs.before, len(runs.counted), _beyond_range)
        for site, touch in runs.after:
            if site in unproved and (beyond := _beyond_range(site, touch) & ~excused).any():
                lanes = _lanes_that_also_read(runs, touch, touch.offsets, beyond)
                for lane in np.flatnonzero(lanes)[:1]:
                    yield runs.breach("a load reads outside the range that it claims", lane)
    if any(site in pair.site_twins for site in unproved):
        yield Doubt("whether a load stays within its new range")


def _casts(site: Site) -> Iterator[Deref]:
    link: Instr | None = site.deref
    while isinstance(link, Deref):
        if link.kind == "cast" and link.align_mul:
            yield link
        link = link.srcs[0] if link.srcs else None


def _alignments(site: Site) -> list[tuple[int, int, int]]:
    if "offset" not in site.instr.op.sources:
        return [(site.modes, cast.align_mul, cast.align_offset) for cast in _casts(site)]
    offset = offset_of(site.instr)
    return [(site.modes, offset.multiple, offset.remainder)]


def _is_voided(_site: Site, touch: Touch) -> Lanes:
    """A global address may have any bits, so there any stray counts."""
    is_far = (touch.offsets & _VOIDED != 0) & (touch.offsets > 0) | (touch.mode == Mode.GLOBAL)
    return np.asarray(touch.mask & ~touch.inside & is_far)


def _is_shown_aligned(pair: Pair, site: Site) -> bool:
    twin, claims = pair.site_twins.get(site), _alignments(site)
    known = [(multiple, rest) for _, multiple, rest in (_alignments(twin) if twin else ())]
    if site.deref is None:
        known += [offset_bounds(site, pair.after.core)[2:], (1, 0)]
    return all(
        any(multiple >= claimed and rest % claimed == remainder for multiple, rest in known)
        for _, claimed, remainder in claims
    )


def judge_alignments(pair: Pair) -> Findings:
    yield from _variable_alignments(pair)
    old, new = (
        Counter(claim for site in side.sites for claim in _alignments(site))
        for side in (pair.before, pair.after)
    )
    more = new - old
    fresh = {
        site
        for site in pair.after.sites
        if any(claim in more for claim in _alignments(site)) and not _is_shown_aligned(pair, site)
    }
    # A store through a pointer that breaks its cast's alignment is out of bounds.
    signs = {"out of bounds" if s.deref else "alignment" for s in fresh if s.action != READ}
    for runs in pair.probed_runs if fresh else ():
        for inputs, reason in runs.stops:
            if inputs.any() and reason.endswith(tuple(signs)):
                lane = int(inputs.argmax()) * runs.source.invocations
                yield runs.breach("a store breaks its new alignment", lane)
        excused = _lanes_where(runs.before, len(runs.counted), _is_voided)
        for site, touch in runs.after:
            if site in fresh and (voided := _is_voided(site, touch) & ~excused).any():
                lanes = _lanes_that_also_read(runs, touch, touch.offsets ^ _VOIDED, voided)
                for lane in np.flatnonzero(lanes)[:1]:
                    yield runs.breach("a load breaks its new alignment", lane)
    twinned = {site.instr for site in fresh if site in pair.site_twins and site.action == READ}
    if twinned and twinned - feeding_effects(pair.after.core):
        yield Doubt("the new alignment of a load whose result is not stored")


def _claims_on_variables(side: Side) -> dict[Variable, int]:
    claims: dict[Variable, int] = {}
    for cast in (cast for site in side.sites for cast in _casts(site)):
        if (var := cast.root().var) and var.mode & _PLACED_BY_THE_DRIVER:
            claims[var] = max(claims.get(var, 0), cast.align_mul)
    return claims


def _variable_alignments(pair: Pair) -> Findings:
    """nirfuzz counts offsets from a variable's start, which a driver aligns only for its type."""
    known = {var.name: multiple for var, multiple in _claims_on_variables(pair.before).items()}
    for var, multiple in _claims_on_variables(pair.after).items():
        if multiple <= max(var.type.align, known.get(var.name, 0)):
            continue
        places = [v.driver_location for v in pair.after.core.all_variables() if v.mode == var.mode]
        if len(set(places)) == len(places) or is_shared_block(var):
            if var.driver_location % multiple:
                yield Breach("a cast claims an alignment that its variable's place does not have")
        else:
            yield Breach("a cast claims more alignment than its variable is sure to get")


def _always_run(shader: Shader) -> set[Instr]:
    """The entry point's instructions that lie in no branch or loop, and follow no way out."""
    found: set[Instr] = set()
    for node in shader.entrypoint.body if shader.entrypoint else ():
        for instr in (instr for block in blocks([node]) for instr in block.instrs):
            if isinstance(instr, Call) or (
                isinstance(instr, Jump) and instr.kind not in ("break", "continue")
            ):
                return found
            if isinstance(node, Block):
                found.add(instr)
    return found


def _always_ran(pair: Pair, site: Site) -> bool:
    """Before the step. One that it has hoisted always runs only now."""
    twin, always = pair.site_twins.get(site), _always_run(pair.before.core)
    olds = (
        [twin]
        if twin
        else [s for s in pair.before.sites if s.action == READ and s.modes & site.modes]
    )
    return bool(olds) and all(old.instr in always for old in olds)


def judge_speculation(pair: Pair) -> Findings:
    """Whether a stray load is harmless is a fact of the hardware, so no run can refute it."""
    before, after = pair.before, pair.after
    for flag, name in ((Access.CAN_SPECULATE, "speculatable"), (Access.IN_BOUNDS, "in-bounds")):
        claims, known = after.flagged(flag), before.flagged(flag)
        twins = pair.site_twins if claims else {}
        # A bounds check in hardware goes with the buffer, and not with one access.
        checked = set().union(*(resources_of(s, before.core, pair.interface) for s in known))
        for site in claims:
            if (
                twins[site].flags & flag
                if site in twins
                else any(site.modes & s.modes for s in known)
            ):
                continue
            if flag == Access.CAN_SPECULATE and (
                _always_ran(pair, site)
                or (
                    site.modes & (Mode.SSBO | Mode.IMAGE)
                    and resources_of(site, after.core, pair.interface) <= checked
                )
            ):
                continue
            yield Doubt(f"whether an access that is newly marked {name} is so")
    if pair.terms.is_given:
        yield from _speculated_pointers(pair)


def _speculated_pointers(pair: Pair) -> Findings:
    """Buffers may have bounds checks, but a load through a bad address can fault."""

    def strays(site: Site, touch: Touch) -> Lanes:
        is_risky = touch.mode == Mode.GLOBAL and not site.flags & Access.CAN_SPECULATE
        return np.asarray(touch.mask & ~touch.inside.any(axis=0) & is_risky)[None]

    if any(site.action == READ and site.modes & Mode.GLOBAL for site in pair.after.sites):
        for runs in pair.runs:
            old, new = (
                _lanes_where(t, len(runs.counted), strays) for t in (runs.before, runs.after)
            )
            if (new & ~old).any():
                yield Doubt("whether a global load that the source does not make can fault")
