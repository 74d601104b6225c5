"""Whether a pass keeps what barriers promise to the rest of the machine."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Final

import numpy as np

from ...ir.flags import Semantics
from ...ir.nodes import Intrinsic, Shader
from ..policy import Policy
from .agent import (
    FORM,
    LETS_IN,
    MAX_BARRIERS,
    PLAIN_READS,
    PLAIN_WRITES,
    READS,
    WRITES,
    Agent,
    Crossing,
    Follower,
    Spared,
    byte_modes,
    involves_agent,
)
from .inputs import Inputs
from .numpy_floats import Lanes
from .refinement import Severity, severities, wrong_bytes
from .run import Run, run_source, run_target

ROUNDS: Final = 8
OTHER_BARRIERS: Final = "both the barriers and the accesses differ, which may hide a reused value"
TOO_MANY_BARRIERS: Final = f"a run has over {MAX_BARRIERS} barriers"
NOT_THE_SAME: Final = "the barriers that run are not the same"
_REUSED = "a value is reused across an acquire or make-visible barrier"
_EARLY = "a store is moved above an acquire barrier"
_UNRELEASED = "memory differs at a release barrier"
CROSSINGS: Final = (_REUSED, _EARLY, _UNRELEASED)
"""One misplaced access may show as any of these, by the barriers that follow it."""


@dataclass
class Violation:
    """A difference between a source and its target that something outside them can see."""

    reason: str
    source: Run
    target: Run
    """Both hold memory as it was where the two differ."""
    failed: Lanes
    """Which inputs show it."""
    detail: str = ""
    """What the first of them shows, where memory does not."""

    @property
    def lane(self) -> int:
        return int(self.failed.argmax())


@dataclass
class _Round:
    """One run of each side, beside its agent."""

    source: Run
    target: Run
    ours: Agent
    theirs: Agent

    @cached_property
    def _modes(self) -> Lanes:
        return byte_modes(self.source.inputs)

    @cached_property
    def _numbers(self) -> list[int]:
        return sorted(self.ours.crossings.keys() & self.theirs.crossings.keys())

    def comparable(self) -> Lanes:
        """The inputs on which both agents acted at the same points."""
        if isinstance(self.theirs, Follower):
            return np.asarray((self.ours.history == self.theirs.history) | ~self.ours.present)
        same: Lanes = self.ours.reached == self.theirs.reached
        for number in self.ours.crossings.keys() | self.theirs.crossings.keys():
            first, second = (
                crossing.scopes << 48 | crossing.semantics << 32 | crossing.modes
                if (crossing := agent.crossings.get(number))
                else 0
                for agent in (self.ours, self.theirs)
            )
            same &= first == second
        return same

    def violation(self, among: Lanes) -> Violation | None:
        for reason, before, after in self._moments():
            if (failed := among & (severities(before, after) > Severity.SUSPECT)).any():
                return Violation(reason, before, after, failed)
        return None

    def _moments(self) -> Iterator[tuple[str, Run, Run]]:
        for number in self._numbers:
            ours, theirs = self.ours.crossings[number], self.theirs.crossings[number]
            released = ours.holds(Semantics.RELEASE, self._modes) & (ours.memory != theirs.memory)
            if released.any():
                at = np.flatnonzero(released)
                at, seen = at[~self._risen(number, at)], ours.memory.copy()
                seen.put(at, theirs.memory.take(at))
                before = replace(
                    self.source, memory=ours.memory, marks=ours.marks, details=ours.details
                )
                after = replace(self.target, memory=seen, stops=[])
                yield _UNRELEASED, before, after
        wrong = wrong_bytes(self.source, self.target)
        is_early = wrong.any() and any((wrong & self._early(n)).any() for n in self._numbers)
        yield _EARLY if is_early else _REUSED, self.source, self.target

    def _risen(self, number: int, at: Lanes) -> Lanes:
        """Whether the target makes a plain store to each byte before this release, and not after.

        An agent that read them there would race, up to the source's next acquire.
        """

        def counts(seen: Agent | Crossing) -> Lanes:
            return seen.counts.reshape(len(seen.counts), -1)[:, at]

        ours_end, theirs_end = counts(self.ours), counts(self.theirs)
        last = self.source.memory.take(at)
        for later in reversed(self._numbers[number:]):
            ours, theirs = self.ours.crossings[later], self.theirs.crossings[later]
            ends = ours.holds(Semantics.ACQUIRE, self._modes).take(at)
            ours_end = np.where(ends, counts(ours), ours_end)
            theirs_end = np.where(ends, counts(theirs), theirs_end)
            last = np.where(ends, ours.memory.take(at), last)
        ours, theirs = self.ours.crossings[number], self.theirs.crossings[number]
        owed, made = ours_end - counts(ours), theirs_end - counts(theirs)
        is_ahead = counts(theirs)[WRITES] > counts(ours)[WRITES]
        is_ahead |= theirs.memory.take(at) == last
        return np.asarray((owed[PLAIN_WRITES] > 0) & (made[WRITES] < owed[WRITES]) & is_ahead)

    def _early(self, number: int) -> Lanes:
        """The bytes that the source stores after this acquire, and the target only before it."""
        ours, theirs = self.ours.crossings[number], self.theirs.crossings[number]
        return np.asarray(
            ours.holds(Semantics.ACQUIRE, self._modes)
            & (self.ours.counts[WRITES] > ours.counts[WRITES])
            & (self.theirs.counts[WRITES] == theirs.counts[WRITES])
            & (theirs.counts[WRITES] >= ours.counts[WRITES])
            & (ours.memory != theirs.memory)
        )

    def spare_more(self, spared: Spared) -> bool:
        """Adds the bytes that an agent could write only by racing with the source."""
        grew = False
        ours_start = theirs_start = np.zeros(self.ours.counts.shape, np.uint16)
        for number in self._numbers:
            ours, theirs = self.ours.crossings[number], self.theirs.crossings[number]
            # No load sinks past a release, which hands its bytes over.
            starts = ours.holds(Semantics.RELEASE, self._modes)
            ours_start = np.where(starts, ours.counts, ours_start)
            theirs_start = np.where(starts, theirs.counts, theirs_start)
            owed, made = ours.counts - ours_start, theirs.counts - theirs_start
            is_read_later = self.theirs.counts[READS] > theirs.counts[READS]
            # A load may move, but Mesa too refuses to repeat one across an acquire.
            sunk = (owed[PLAIN_READS] > 0) & (made[READS] < owed[READS]) & is_read_later
            # A delayed store may hold the very value that is already there.
            delayed = (ours.memory != theirs.memory) | (ours.counts[WRITES] > theirs.counts[WRITES])
            pending = sunk | delayed & ~self._early(number) | self.ours.constant
            pending &= ours.holds(LETS_IN, self._modes)
            known = spared.get(number, np.zeros_like(pending))
            grew |= bool((pending & ~known).any())
            spared[number] = pending | known
        return grew


class OrderingCheck:
    """Runs a source with the outside agent, and compares targets with it."""

    def __init__(self, shader: Shader, inputs: Inputs, policy: Policy, fuel: int) -> None:
        self._run_source = partial(run_source, shader, inputs, policy, fuel)
        self._barriers = _barriers_of(shader)
        self._agent = Agent({})
        self._source = self._run_source(self._agent)

    def violation(self, after: Shader, keeps_barriers: bool) -> Violation | str | None:
        """A string says why some inputs went unchecked."""
        # Where barriers were added or removed, two runs may meet like ones by coincidence, so the
        # accesses are the better guide.
        follows = not keeps_barriers and _barriers_of(after) != self._barriers
        found, last = self._settle(after, np.ones(self._source.inputs.count, bool), follows)
        lost = _lost(last)
        if keeps_barriers and lost.any():
            return Violation(NOT_THE_SAME, last.source, last.target, lost)
        if found is None and lost.any():
            found, last = self._settle(after, lost, not follows)
            if found is None and (lost & _lost(last)).any():
                return OTHER_BARRIERS
        return found or (TOO_MANY_BARRIERS if last.ours.fell_behind else None)

    def _settle(
        self, after: Shader, among: Lanes, follows: bool
    ) -> tuple[Violation | str | None, _Round]:
        """A pass may move a load or a store past an acquire, or drop a store for a later one.

        A real agent that wrote those bytes there would race. So this one learns to spare them, and
        only what then remains counts.
        """
        source, ours = self._source, self._agent
        spared: Spared = {}
        for _ in range(ROUNDS):
            theirs = Follower(ours) if follows else Agent(spared)
            latest = _Round(source, run_target(after, source, theirs), ours, theirs)
            theirs.finish()
            comparable = latest.comparable()
            found = latest.violation(among & comparable)
            # A sunk load may also decide whether a later barrier runs.
            is_settled = found is None and not (among & _lost(latest)).any()
            if is_settled or not latest.spare_more(spared):
                return found, latest
            ours = Agent(spared)
            source = self._run_source(ours)
        return f"{ROUNDS} rounds did not settle which accesses are merely delayed", latest


def _barriers_of(shader: Shader) -> Counter[tuple[int, ...]]:
    return Counter(
        tuple(instr.indices[name] for name in FORM)
        for instr in shader.instructions()
        if isinstance(instr, Intrinsic) and involves_agent(instr)
    )


def _lost(latest: _Round) -> Lanes:
    """The inputs that should count, but on which the agents did not act alike."""
    source = latest.source
    counted = source.finished & latest.target.finished & ~source.inexact_path
    return np.asarray(counted & ~latest.comparable())
