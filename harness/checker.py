"""Runs chains of passes on one source, and judges each step."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..interp.liberties import can_take_liberties, with_liberties_taken
from ..interp.obligations import has_obligations
from ..interp.policy import Policy
from ..ir.clone import clone
from ..ir.errors import UnsupportedError
from ..ir.loop_forms import add_continue_constructs
from ..ir.nodes import Shader
from ..ir.traits import Trait, traits_of
from .catalogue import FLAG_DROPPERS, LOWERINGS, REPEATED
from .cycles import CycleDetector
from .oracle import Oracle
from .outcome import Outcome
from .pass_spec import Barriers, PassCall
from .settling import ENDLESS_PROGRESS, loop_on, never_settles
from .target import FALSE_PROGRESS, ChainRunner, NotAcceptedError, Step, Target
from .verdict import Verdict


def policy_after(chain: Sequence[PassCall], target: Target) -> Policy:
    if not any(call.spec.rewrites_floats for call in chain):
        return Policy.BIT_EXACT
    return Policy.BY_FLAGS if target.honours_preserve_flags else Policy.BY_EXACTNESS


def judge_step(
    oracle: Oracle, before: Shader, after: Shader, chain: Sequence[PassCall], target: Target
) -> Outcome:
    """`chain` made `after` from the oracle's source, and its last pass started from `before`."""
    policy, styles = policy_after(chain, target), {call.spec.barriers for call in chain}
    outcome = oracle.judge(after, policy)
    if outcome.verdict is not Verdict.OK:
        return outcome
    if chain[-1].spec.name in FLAG_DROPPERS and (lost := _lost_flag(oracle, before, after, policy)):
        return lost
    if chain[-1].spec.barriers is Barriers.LOWERS_MEMORY_MODEL:
        return oracle.judge_obligations(before, after, policy) or outcome
    if styles <= {Barriers.KEEPS, Barriers.UNKNOWN}:
        return oracle.judge_ordering(after, policy, Barriers.UNKNOWN not in styles) or outcome
    return outcome


def _lost_flag(oracle: Oracle, before: Shader, after: Shader, policy: Policy) -> Outcome | None:
    def fails(shader: Shader) -> Outcome | None:
        outcome = oracle.judge(with_liberties_taken(shader), policy)
        return outcome if outcome.verdict is Verdict.MISCOMPILE else None

    if not can_take_liberties(after) or (failure := fails(after)) is None or fails(before):
        return None
    message = "the pass drops a float flag that the result depends on"
    return replace(failure, verdict=Verdict.CONTRACT, message=message, signature=message)


class Subject:
    """A source as one target takes it."""

    def __init__(self, target: Target, shader: Shader) -> None:
        self.target = target
        self.traits = traits_of(shader)
        if Trait.PLAIN_CONTINUES in self.traits & target.rejects:
            add_continue_constructs(shader := clone(shader))
            self.traits = traits_of(shader)
        self.shader = shader
        self._runner: ChainRunner | None = None

    def plan(self, chain: Sequence[PassCall]) -> tuple[PassCall, ...]:
        """`chain`, with the lowerings that its passes require put in front of them."""
        planned: list[PassCall] = []
        traits = self.traits

        def add(call: PassCall) -> None:
            nonlocal traits
            spec = call.spec
            if spec.name not in self.target.passes:
                raise NotAcceptedError(self.target.why_not(spec.name))
            while blocking := traits & spec.rejects:
                lowering = LOWERINGS.get(next(iter(blocking)))
                if lowering is None or lowering.name not in self.target.passes:
                    raise NotAcceptedError(f"{spec.name} does not accept {blocking.describe()}")
                add(lowering.with_defaults())
            planned.append(call)
            traits = traits & ~spec.removes | spec.adds

        for call in chain:
            add(call)
        return tuple(planned)

    def run(self, planned: Sequence[PassCall], thorough: bool = False) -> list[Step]:
        if self._runner is None:
            self._runner = self.target.load(self.shader)
        return self._runner(planned, thorough)

    def transform(self, chain: Sequence[PassCall]) -> Shader | Outcome:
        """The shader after `chain`, or the failure that stopped it."""
        planned = self.plan(chain)
        steps = self.run(planned)
        if steps and (failure := steps[-1].failure):
            return Outcome(
                failure.verdict, failure.message, failure.signature, planned[: len(steps)]
            )
        results = [step.result for step in steps if step.result]
        return results[-1]() if results else self.shader


class Checker:
    """Each step is compared with the first source, so that a fault made of two passes shows."""

    def __init__(self, target: Target, oracle: Oracle) -> None:
        self.oracle = oracle
        self.subject = Subject(target, oracle.shader)
        self._judged: dict[tuple[PassCall, ...], Outcome] = {}

    def check(self, chain: Sequence[PassCall], thorough: bool = True) -> Iterator[Outcome]:
        """An outcome for each step, up to the first that is not `ok`.

        A step that an earlier chain of this checker took from the same state is left out. Unless
        `thorough`, round trips, kept metadata and most endless progress go unchecked.
        """
        try:
            planned = self.subject.plan(chain)
            steps = self.subject.run(planned, thorough)
        except NotAcceptedError as refusal:
            yield Outcome(Verdict.SKIPPED, str(refusal), chain=tuple(chain))
            return
        current = self.subject.shader
        effective: tuple[PassCall, ...] = ()
        cycles = CycleDetector(planned)
        for number, (call, step) in enumerate(zip(planned, steps, strict=False), 1):
            key = (*effective, call)
            outcome = self._judged.get(key)
            if outcome is None or (outcome.after is None) != (step.result is None) or step.failure:
                outcome = self._judge(step, current, key)
                outcome.chain, outcome.before = planned[:number], current
                # The first pass stands for all, as this costs as much as several checks.
                if step.progress and (step.result is None or (thorough and not effective)):
                    outcome = self._judge_settling(outcome)
                outcome = self._judged[key] = cycles.judge(number, outcome)
                outcome.notes += [f"not checked: {step.unchecked}"] if step.unchecked else []
                yield outcome
            if outcome.verdict is not Verdict.OK:
                return
            if outcome.after:
                current, effective = outcome.after, key

    def _judge_settling(self, outcome: Outcome) -> Outcome:
        if outcome.verdict is not Verdict.OK or outcome.pass_name not in REPEATED:
            return outcome
        *earlier, call = outcome.chain
        with suppress(NotAcceptedError, UnsupportedError):
            steps = self.subject.run(self.subject.plan([*earlier, *loop_on(call)]))
            if not steps[-1].failure and never_settles(steps):
                cause = ENDLESS_PROGRESS
                return replace(outcome, verdict=Verdict.HANG, message=cause, signature=cause)
        return outcome

    def _judge(self, step: Step, before: Shader, effective: tuple[PassCall, ...]) -> Outcome:
        if step.failure:
            return Outcome(step.failure.verdict, step.failure.message, step.failure.signature)
        spec = effective[-1].spec
        if step.result is None:
            if spec.barriers is Barriers.LOWERS_MEMORY_MODEL and has_obligations(before):
                return judge_step(self.oracle, before, before, effective, self.subject.target)
            swept = bool(spec.cleans_up_after and step.released and effective[:-1])
            return Outcome(Verdict.OK, compared=swept)
        after = None
        try:
            after = step.result()
            outcome = judge_step(self.oracle, before, after, effective, self.subject.target)
        except UnsupportedError as error:
            outcome = Outcome(Verdict.UNSUPPORTED, str(error))
        if step.progress is False and not outcome.verdict.is_defect:
            message = "the pass changed the shader, but reported no progress"
            outcome = Outcome(Verdict.CONTRACT, message, FALSE_PROGRESS, compared=outcome.compared)
        outcome.after = after
        return outcome
