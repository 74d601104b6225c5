"""The two sides of one step, with the analyses and traced runs that all judges share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ....interp.concrete.inputs import Input, Inputs
from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.run import Run, run_source, run_target
from ....interp.concrete.tracing import WATCH, Touch, Tracer
from ....interp.lowering import link
from ....interp.policy import Policy
from ....ir.clone import clone
from ....ir.intrinsics import INTRINSICS
from ....ir.nodes import Instr, Intrinsic, Shader, blocks
from ..oracle import Oracle
from .accesses import Site, sites_of
from .probes import probe_inputs
from .values import Numbering

_MOST_BATCHES = 2
_MOST_PROBES = 384
_LANES_OF_PROBES = 4096


class Breach(NamedTuple):
    """A qualifier that a run shows to be lost, or false."""

    reason: str
    """It is the finding's signature too."""
    input: Input | None = None


class Doubt(NamedTuple):
    """What could be shown neither right nor wrong."""

    subject: str


Findings: TypeAlias = Iterator[Breach | Doubt]


@dataclass(frozen=True)
class Terms:
    """What a pass's declaration and arguments add to the rule."""

    removes_unused_loads: bool = False
    leaves_loads_unused: bool = False
    """Whether it first removes their uses itself, so that any load may go."""
    splits_accesses: bool = False
    images_alias_buffers: bool | None = None
    """`None` where the API is not known."""
    ignores_lowered_accesses: bool = False
    """Whether it runs before there are any, so that it need not look for them."""
    robust_modes: int = 0
    is_given: bool = False
    """Whether the two shaders were given, and no pass has run."""
    is_thorough: bool = True
    """Whether to try inputs beyond the oracle's."""


class Side:
    """One shader of the two."""

    def __init__(
        self, shader: Shader, source: Shader, numbering: Numbering, is_result: bool
    ) -> None:
        self.shader = shader
        self.core = link(shader, source)
        self._numbering = numbering
        self.sites = list(sites_of([*self.core.instructions()], shader.variables, is_result))
        self._by_place = {(site.place, site.action): site for site in self.sites}

    @cached_property
    def numbers(self) -> dict[Instr, int]:
        """Of the instructions of the shader, and of its core."""
        own = self._numbering.of(self.shader)
        return own if self.core is self.shader else own | self._numbering.of(self.core)

    def site_of(self, touch: Touch) -> Site | None:
        """A register has none."""
        return self._by_place.get((touch.site, touch.action))

    def flagged(self, flags: int) -> list[Site]:
        return [site for site in self.sites if site.flags & flags]

    def watching(self, watched: Mapping[Instr, Callable[[Instr], list[Instr]]]) -> Shader:
        """A copy that reports, after each of these instructions, the values picked from its copy.

        They are numbered in the order given. A picked value that is new is computed there too.
        """
        copy = clone(self.shader)
        originals = dict(zip(copy.instructions(), self.shader.instructions(), strict=True))
        numbers = {instr: number for number, instr in enumerate(watched)}
        for block in (
            block
            for stage in copy.stages
            for function in stage.functions
            for block in blocks(function.body)
        ):
            instrs = []
            for instr in block.instrs:
                instrs.append(instr)
                if (original := originals[instr]) in watched:
                    values = watched[original](instr)
                    instrs += (value for value in values if value not in originals)
                    indices = {WATCH: numbers[original]}
                    instrs.append(Intrinsic(0, 0, values, INTRINSICS["nop"], indices))
            block.instrs = instrs
        return copy


Trace: TypeAlias = list[tuple[Site, Touch]]


class Runs(NamedTuple):
    """Both sides' accesses on one batch of inputs."""

    source: Run
    counted: Lanes
    """The lanes in which both must take the source's path. No touch has any other."""
    before: Trace
    after: Trace
    stops: list[tuple[Lanes, str]]
    """The inputs that only the result does not finish, with the reason."""

    def breach(self, reason: str, lane: int) -> Breach:
        return Breach(reason, self.source.inputs.lane(int(lane) // self.source.invocations))


class Pair:
    """One step that has changed the shader, and whose result refines the source."""

    def __init__(
        self, oracle: Oracle, policy: Policy, before: Shader, after: Shader, terms: Terms
    ) -> None:
        self.oracle, self.policy, self.terms = oracle, policy, terms
        self.interface = oracle.batches[0].interface
        numbering = Numbering()
        self.before, self.after = (
            Side(side, oracle.shader, numbering, side is after) for side in (before, after)
        )

    def twins(self, before: Iterable[Instr], after: Iterable[Instr]) -> dict[Instr, Instr]:
        """For those of `after` that can be told, what each was before the step."""
        old, new = defaultdict[int, list[Instr]](list), defaultdict[int, list[Instr]](list)
        for groups, side, instrs in ((old, self.before, before), (new, self.after, after)):
            for instr in instrs:
                groups[side.numbers[instr]].append(instr)
        return {
            instr: twin
            for number, group in new.items()
            if len(group) == len(old[number])
            for instr, twin in zip(group, old[number], strict=True)
        }

    @cached_property
    def site_twins(self) -> dict[Site, Site]:
        sites = {(site.instr, site.action): site for site in self.before.sites}
        twins = self.twins(
            *(dict.fromkeys(s.instr for s in side.sites) for side in (self.before, self.after))
        )
        return {
            site: twin
            for site in self.after.sites
            if isinstance(old := twins.get(site.instr), Intrinsic)
            and (twin := sites.get((old, site.action)))
        }

    def keeps_all(self, flags: int) -> bool:
        """Whether each access that has any of these flags is still there, with them."""
        if not self.before.flagged(flags):
            return True
        old, new = (
            Counter(
                (side.numbers[site.instr], site.action, site.flags & flags, n)
                for n, site in enumerate(side.sites)
                if site.flags & flags
            )
            for side in (self.before, self.after)
        )
        return old == new

    def source_on(self, inputs: Inputs) -> Run:
        return run_source(self.oracle.shader, inputs, self.policy, self.oracle.fuel)

    def traced(self, source: Run) -> Runs:
        counted = source.finished & ~source.inexact_path
        tracers = Tracer(), Tracer()
        counted = counted & run_target(self.before.shader, source, tracers[0]).finished
        result = run_target(self.after.shader, source, tracers[1])
        stops = [(inputs & counted, reason) for inputs, reason in result.stops]
        lanes = (counted & result.finished).repeat(source.invocations)
        before, after = (
            [
                (site, touch._replace(mask=touch.mask & lanes, inside=touch.inside & lanes))
                for touch in tracer.touches
                if (site := side.site_of(touch)) and np.count_nonzero(touch.mask & lanes)
            ]
            for side, tracer in zip((self.before, self.after), tracers, strict=True)
        )
        return Runs(source, lanes, before, after, stops)

    @property
    def batches(self) -> range:
        """Those of the oracle's that are traced."""
        return range(min(_MOST_BATCHES, len(self.oracle.batches)))

    @cached_property
    def sources(self) -> list[Run]:
        runs = (self.oracle.source_run(self.policy, batch) for batch in self.batches)
        return [run for run in runs if run.finished.any()]

    @cached_property
    def runs(self) -> Sequence[Runs]:
        return [self.traced(source) for source in self.sources]

    @cached_property
    def probes(self) -> Inputs:
        source = self.oracle.source_run(self.policy, 0)
        # The batches of a campaign and of a large shader are small, to bound the time.
        room = (
            _MOST_PROBES
            if self.terms.is_given and self.interface.size < 1 << 16
            else source.inputs.count
        )
        count = min(room, max(12, _LANES_OF_PROBES // source.invocations))
        return probe_inputs(self.before.shader, self.after.shader, self.interface, count)

    @cached_property
    def probed_runs(self) -> Sequence[Runs]:
        """`runs` and, in a thorough check, those on the probes."""
        if not self.terms.is_thorough:
            return self.runs
        return [*self.runs, self.traced(self.source_on(self.probes))]


def byte_positions(touch: Touch, chosen: Lanes | None = None) -> Lanes:
    """Of the words that are inside, or of the `chosen` ones among them."""
    starts = touch.positions[touch.inside if chosen is None else touch.inside & chosen]
    return np.ravel(starts[:, None] + np.arange(touch.size))


def joined(parts: Iterable[Lanes]) -> Lanes:
    return np.concatenate([np.zeros(0, np.int64), *parts])
