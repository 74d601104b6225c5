"""Whether a pass keeps what barriers promise to the rest of the machine."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Final

import numpy as np

from ...ir.flags import Semantics
from ...ir.nodes import Shader
from ..policy import Policy
from .agent import MAX_BARRIERS, Agent, Spared, byte_modes
from .inputs import Inputs
from .numpy_floats import Lanes
from .refinement import Severity, severities
from .run import Run, run_source, run_target

ROUNDS: Final = 8
OTHER_BARRIERS: Final = "the barriers are not the source's"
TOO_MANY_BARRIERS: Final = f"a run has over {MAX_BARRIERS} barriers"


@dataclass
class Violation:
    """A difference between a source and its target that the outside agent can see."""

    reason: str
    source: Run
    target: Run
    """Both hold memory as it was where the two differ."""
    failed: Lanes
    """Which inputs show it."""

    @property
    def lane(self) -> int:
        return int(self.failed.argmax())


class OrderingCheck:
    """Runs a source with the outside agent, and compares targets with it."""

    def __init__(self, shader: Shader, inputs: Inputs, policy: Policy, fuel: int) -> None:
        self._run_source = partial(run_source, shader, inputs, policy, fuel)
        self._agent = Agent({})
        self._source = self._run_source(self._agent)

    def violation(self, after: Shader, keeps_barriers: bool) -> Violation | str | None:
        """A string says why some inputs went unchecked, such as that their barriers differ.

        A pass may delay a store past an acquire, or drop it for a later one: a real agent that
        wrote those bytes there would race. So the agent learns to spare the bytes that the two
        shaders have not agreed on by the time of a barrier, and only what then remains counts.
        """
        source, ours = self._source, self._agent
        spared: Spared = {}
        for _ in range(ROUNDS):
            theirs = Agent(spared)
            target = run_target(after, source, theirs)
            comparable = _same_barriers(ours, theirs, source.inputs.count)
            lost = ~comparable & source.finished & target.finished & ~source.inexact_path
            if keeps_barriers and lost.any():
                return Violation("the barriers that run are not the same", source, target, lost)
            found = _first_violation(source, target, ours, theirs, comparable)
            if found is None and lost.any():
                return OTHER_BARRIERS
            if found is None:
                return TOO_MANY_BARRIERS if ours.fell_behind else None
            if not _spare_more(ours, theirs, spared):
                return found
            ours = Agent(spared)
            source = self._run_source(ours)
        return f"{ROUNDS} rounds did not settle which stores are merely delayed"


def _same_barriers(ours: Agent, theirs: Agent, count: int) -> Lanes:
    same = np.ones(count, bool)
    for number in ours.crossings.keys() | theirs.crossings.keys():
        first, second = (
            crossing.scopes << 48 | crossing.semantics << 32 | crossing.modes
            if (crossing := agent.crossings.get(number))
            else 0
            for agent in (ours, theirs)
        )
        same &= first == second
    return same


def _first_violation(
    source: Run, target: Run, ours: Agent, theirs: Agent, comparable: Lanes
) -> Violation | None:
    modes = byte_modes(source.inputs)
    moments = []
    for number in sorted(ours.crossings.keys() & theirs.crossings.keys()):
        crossing = ours.crossings[number]
        released = np.where(crossing.semantics & Semantics.RELEASE, crossing.modes, 0)
        if released.any():
            seen = np.where(
                modes & released[:, None], theirs.crossings[number].memory, crossing.memory
            )
            before = replace(
                source, memory=crossing.memory, marks=crossing.marks, details=crossing.details
            )
            after = replace(target, memory=seen, stops=[])
            moments.append(("memory differs at a release barrier", before, after))
    moments.append(("a value is reused across an acquire or make-visible barrier", source, target))
    for reason, before, after in moments:
        if (failed := comparable & (severities(before, after) > Severity.SUSPECT)).any():
            return Violation(reason, before, after, failed)
    return None


def _spare_more(ours: Agent, theirs: Agent, spared: Spared) -> bool:
    grew = False
    for number in ours.crossings.keys() & theirs.crossings.keys():
        first, second = ours.crossings[number], theirs.crossings[number]
        # A delayed store may hold the very value that is already there.
        pending = (first.memory != second.memory) | (first.write_counts > second.write_counts)
        known = spared.get(number, np.zeros_like(pending))
        grew |= bool((pending & ~known).any())
        spared[number] = pending | known
    return grew
