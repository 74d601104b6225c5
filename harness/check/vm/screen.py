"""Lets the VM pass the checks of one source, and leaves all others to the interpreter."""

import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from ....interp.concrete.inputs import Inputs
from ....interp.concrete.ordering import TOO_MANY_BARRIERS
from ....interp.concrete.synchronisation import BY_OFFSET
from ....interp.lowering.graphics.frame import Frame
from ....interp.policy import Policy
from ....ir.errors import UnsupportedError
from ....ir.stages import GRAPHICS_STAGES
from ...model.outcome import Outcome, Witness
from ...model.step import Step
from ...model.verdict import Verdict
from ..oracle import NEW_STORE, WRONG_RESULT, Oracle, unchecked_ordering
from ..rules_in_force import BarrierRule, liberties_under
from .machine import DeclinedError, Machine, NativeRun
from .protocol import Answer

AUDITED_ONE_IN: Final = 1024
"""Of the checks that the VM passes, the interpreter makes this many again."""

_NOTES = {
    Answer.PASSES: [],
    Answer.BY_OFFSET: [unchecked_ordering(BY_OFFSET)],
    Answer.TOO_MANY_BARRIERS: [unchecked_ordering(TOO_MANY_BARRIERS)],
}


@dataclass
class Screening:
    """How the VM is used, and what became of the checks that it was given."""

    is_trusted: bool = False
    """Whether its word on a miscompile is taken, by a caller that confirms its last one itself."""
    counts: Counter[str] = field(default_factory=Counter)
    """`passed`, and of those `audited`; `failed`; and `qualifiers`, for a closer look at those."""
    declined: Counter[str] = field(default_factory=Counter)
    """By what it met."""


class Claim(NamedTuple):
    """What the VM is to confirm of one step."""

    before: Step
    """The last that changed the shader. The source is one without a snapshot."""
    after: Step
    policy: Policy
    rule: BarrierRule = BarrierRule.NONE
    flag_policy: Policy | None = None
    """The one under which the result must keep the float flags that matter, if it must."""


class Screen:
    """The VM as a filter for one source. Where the two differ, the interpreter is right."""

    def __init__(self, machine: Machine, oracle: Oracle, words: bytes, record: Screening) -> None:
        """`words` are the oracle's shader, as the target takes it."""
        self._machine = machine
        self._oracle = oracle
        self._words = words
        self._record = record
        self._answers: dict[tuple[bytes, Policy, BarrierRule, bytes], Answer] = {}
        self._tallies: dict[bytes, bytes] = {}
        self._flags_kept: set[tuple[bytes, Policy]] = set()
        self._source_runs: dict[Policy, Counter[str]] = {}

    def _loaded(self) -> Machine:
        try:
            return self._load()
        except UnsupportedError as error:
            raise DeclinedError("a source that has no semantics") from error

    def _load(self) -> Machine:
        if not self._machine.holds(self._answers):
            interface = self._oracle.batches[0].interface
            resized = {name.rpartition(".")[0] for name in interface.resized}
            shader = self._oracle.shader
            frame = Frame(shader) if shader.stage in GRAPHICS_STAGES else None
            if frame and frame.goes_by_names:
                raise DeclinedError("variables that only their names tell apart")
            if not (interface.is_core or frame) or resized - {
                image.name for image in interface.images
            }:
                raise DeclinedError("descriptors, texel conversions or resized resources")
            if any("#" in resource.key.variable for resource in interface.resources):
                raise DeclinedError("variables that a dump has numbered")
            inputs = Inputs.joined(self._oracle.batches)
            self._machine.load(self._words, inputs, self._oracle.fuel, self._answers, frame)
        return self._machine

    def _answer(self, claim: Claim) -> Answer:
        before, after, policy, rule, _ = claim
        earlier = b"" if rule is BarrierRule.SAME_BARRIERS else before.snapshot or self._words
        # Different passes often give the same result.
        key = after.snapshot, policy, rule, earlier
        if (answer := self._answers.get(key)) not in _NOTES:
            answer = self._answers[key] = self._loaded().judge(*key)
            self._tallies[after.snapshot] = self._machine.latest_tally()
        return answer

    def _miscompile(self, claim: Claim) -> Outcome:
        failing = Inputs.joined(self._oracle.batches).lane(self._machine.wrong_input())
        witness = Witness(failing, None, claim.policy)
        return Outcome(Verdict.MISCOMPILE, "", WRONG_RESULT, compared=True, witness=witness)

    def _require_flags_kept(self, claim: Claim) -> None:
        """A result that fails with liberties taken may be no worse than its source."""
        assert claim.flag_policy
        if (key := (claim.after.snapshot, claim.flag_policy)) in self._flags_kept:
            return
        if not self._loaded().survives_liberties(*key, liberties_under(claim.flag_policy)):
            raise DeclinedError("a result that depends on float flags that it lacks")
        self._flags_kept.add(key)

    def _is_vacuous(self) -> bool:
        """Running each target of such a graphics source would take a third of a campaign."""
        if self._oracle.shader.stage not in GRAPHICS_STAGES:
            return False
        with suppress(UnsupportedError):
            return not self._oracle.observes(Policy.BIT_EXACT)
        return False

    def judge(self, claim: Claim, interpret: Callable[[], Outcome]) -> Outcome:
        """`interpret` makes the same check, and where it is asked, its word stands."""
        try:
            answer = self._answer(claim)
            if claim.flag_policy and answer in _NOTES:
                self._require_flags_kept(claim)
        except DeclinedError as declined:
            self._record.declined[str(declined)] += 1
            if self._is_vacuous():
                return Outcome(Verdict.OK, compared=True, is_unobserved=True)
            return interpret()
        if answer is Answer.WRONG and self._record.is_trusted:
            return self._miscompile(claim)
        counts, notes = self._record.counts, _NOTES.get(answer)
        counts["failed" if notes is None else "passed"] += 1
        if notes is not None:
            if zlib.crc32(claim.after.snapshot) % AUDITED_ONE_IN:
                return Outcome(Verdict.OK, compared=True, notes=notes[:])
            counts["audited"] += 1
        outcome = interpret()
        outcome.is_disputed = (outcome.verdict is Verdict.OK) != (notes is not None)
        # In a frame the two give undefined values other bits, so a failure may show in only one.
        is_framed = outcome.is_disputed and self._oracle.shader.stage in GRAPHICS_STAGES
        if is_framed and notes is None:
            self._record.declined["a difference that the interpreter does not see"] += 1
            outcome.is_disputed = False
        # The VM compares the cells of slots, and the interpreter also wants the same sizes in them.
        elif is_framed and outcome.verdict is Verdict.UNSUPPORTED:
            outcome.is_disputed = False
        if outcome.is_disputed and answer is Answer.WRONG:
            outcome.witness = self._miscompile(claim).witness
        return outcome

    def _keeps_qualifiers(self, claim: Claim, is_thorough: bool) -> bool:
        machine, tallies = self._loaded(), self._tallies
        before, after = claim.before.snapshot or self._words, claim.after.snapshot
        for is_stale in (False, True):
            for words in (before, after):
                if is_stale or words not in tallies:
                    tallies[words] = machine.tally(words, claim.policy)
            answer = machine.compare_tallies(tallies[before], tallies[after], is_thorough)
            if answer is not Answer.WRONG:
                break
        return answer is Answer.PASSES

    def judge_qualifiers(
        self, claim: Claim, is_thorough: bool, interpret: Callable[[], Outcome | None]
    ) -> Outcome | None:
        """The VM finds no breach itself. It tells where there is none to look for."""
        try:
            is_kept = self._keeps_qualifiers(claim, is_thorough)
        except DeclinedError:
            return interpret()
        if not is_kept:
            self._record.counts["qualifiers"] += 1
        elif zlib.crc32(claim.after.snapshot) % AUDITED_ONE_IN:
            return None
        if (outcome := interpret()) and is_kept:
            # The VM makes no claim about those.
            outcome.is_disputed = outcome.verdict.is_defect and outcome.signature != NEW_STORE
        return outcome

    def is_lowered(self, words: bytes) -> bool:
        """Whether no barrier is left with obligations to lower. False if the VM cannot tell."""
        with suppress(DeclinedError):
            # A stage is read with the routines of its own frame.
            is_framed = self._oracle.shader.stage in GRAPHICS_STAGES
            machine = self._loaded() if is_framed else self._machine
            return not machine.has_obligations(words or self._words)
        return False

    def source_runs(self) -> dict[Policy, Counter[str]]:
        """For each policy that the VM has run the source under, why inputs were dropped."""
        self.step_aside()
        return self._source_runs

    def step_aside(self) -> None:
        """Keeps the counts that the VM will lose when it is given another source."""
        if self._machine.holds(self._answers):
            self._source_runs |= self._machine.source_runs()

    def source_run(self) -> NativeRun | None:
        with suppress(DeclinedError):
            return self._loaded().run(next(iter(self.source_runs()), Policy.BIT_EXACT))
        return None
