"""Runs chains of passes on one source, and judges each step."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ...interp.concrete.obligations import has_obligations
from ...interp.lowering.liberties import can_take_liberties, with_liberties_taken
from ...interp.policy import Policy
from ...ir.errors import UnsupportedError, ValidationError
from ...ir.nodes import Shader
from ...ir.validator import validate
from ..model.outcome import Outcome
from ..model.pass_spec import Barriers, Contract, PassCall
from ..model.target import FALSE_PROGRESS, Chain, Failure, NotAcceptedError, Step, Target
from ..model.verdict import Verdict
from ..passes.catalogue import FLAG_DROPPERS, ZEROES_AT_THE_END
from ..passes.driver_loops import REPEATED
from ..targets.mesa.target import MesaTarget
from .contracts.cycles import CycleDetector
from .contracts.settling import ENDLESS_PROGRESS, ROUNDS, never_settles, rounds_with
from .contracts.zeroing import unzeroed_memory
from .oracle import Oracle
from .subject import Subject
from .vm.screen import Claim, Screen, Screening


def policy_after(chain: Sequence[PassCall], target: Target) -> Policy:
    for call in chain:
        if call.spec.rewrites_floats:
            return Policy.BY_FLAGS if target.honours_preserve_flags else Policy.BY_EXACTNESS
    return Policy.BIT_EXACT


def _contract_of(chain: Sequence[PassCall]) -> Contract:
    if chain[-1].spec.barriers is Barriers.LOWERS_MEMORY_MODEL:
        return Contract.OBLIGATIONS
    contract = Contract.SAME_BARRIERS
    for call in chain:
        if call.spec.barriers is Barriers.UNKNOWN:
            contract = Contract.ORDERING
        elif call.spec.barriers is not Barriers.KEEPS:
            return Contract.NONE
    return contract


def judge_step(
    oracle: Oracle, before: Shader, after: Shader, chain: Sequence[PassCall], target: Target
) -> Outcome:
    """`chain` made `after` from the oracle's source, and its last pass started from `before`."""
    policy = policy_after(chain, target)
    outcome = _judge_contract(oracle, before, after, policy, _contract_of(chain))
    if outcome.verdict is Verdict.OK and chain[-1].spec.name in FLAG_DROPPERS:
        return _lost_flag(oracle, before, after, policy) or outcome
    return outcome


def _judge_contract(
    oracle: Oracle, before: Shader, after: Shader, policy: Policy, contract: Contract
) -> Outcome:
    outcome = oracle.judge(after, policy)
    if outcome.verdict is not Verdict.OK or contract is Contract.NONE:
        return outcome
    if contract is Contract.OBLIGATIONS:
        return oracle.judge_obligations(before, after, policy) or outcome
    return oracle.judge_ordering(after, policy, contract is Contract.SAME_BARRIERS) or outcome


def _lost_flag(oracle: Oracle, before: Shader, after: Shader, policy: Policy) -> Outcome | None:
    def fails(judge: Oracle, shader: Shader) -> Outcome | None:
        outcome = judge.judge(with_liberties_taken(shader), policy)
        return outcome if outcome.verdict is Verdict.MISCOMPILE else None

    if not can_take_liberties(after) or (failure := fails(oracle, after)) is None:
        return None
    # An earlier pass may have dropped the flag that mattered.
    assert failure.witness
    if fails(oracle, before) or not fails(Oracle(before, 0, 0, [failure.witness.input]), after):
        return None
    message = "the pass drops a float flag that the result depends on"
    return replace(failure, verdict=Verdict.CONTRACT, message=message, signature=message)


class Checker:
    """Each step is compared with the first source, so that a fault made of two passes shows."""

    def __init__(self, target: Target, oracle: Oracle, screening: Screening | None = None) -> None:
        """With `screening`, a Mesa target's checks go to the native VM first, and count there."""
        self.oracle = oracle
        self.subject = Subject(target, oracle.shader)
        self._screening = screening
        shader = self.subject.shader
        self._source = Step(result=lambda: shader)
        self._judged: dict[Chain, Outcome] = {}

    @cached_property
    def screen(self) -> Screen | None:
        target = self.subject.target
        if self._screening is None or not isinstance(target, MesaTarget):
            return None
        try:
            return Screen(target.machine, self.oracle, self.subject.runner.words, self._screening)
        except NotAcceptedError:
            return None

    def check(self, chain: Sequence[PassCall], thorough: bool = True) -> Iterator[Outcome]:
        """An outcome for each step, up to the first that is not `ok`.

        A step that an earlier chain of this checker took from the same state is left out. Unless
        `thorough`, round trips, kept metadata, zeroing and most endless progress go unchecked.
        """
        try:
            planned = self.subject.plan(chain)
            steps = self.subject.run(planned, thorough)
        except NotAcceptedError as refusal:
            yield Outcome(Verdict.SKIPPED, str(refusal), chain=tuple(chain))
            return
        current = self._source
        effective: Chain = ()
        repeats = len(set(planned)) < len(planned)
        cycles = CycleDetector(planned, self.subject.target) if repeats else None
        for number, step in enumerate(steps, 1):
            key = (*effective, planned[number - 1])
            outcome = self._judged.get(key)
            is_changed = step.result is not None
            if outcome is None or (outcome.fetch_after is not None) != is_changed or step.failure:
                outcome = self._judge(step, current, key)
                outcome.chain, outcome.fetch_before = planned[:number], current.result
                # The first pass stands for all, as this costs as much as several checks.
                if step.progress and (not is_changed or (thorough and not effective)):
                    outcome = self._judge_settling(outcome)
                if thorough and outcome.pass_name in ZEROES_AT_THE_END:
                    outcome = self._judge_zeroing(outcome)
                if cycles:
                    outcome = cycles.judge(number, step, outcome)
                if step.unchecked:
                    outcome.notes.append(f"not checked: {step.unchecked}")
                self._judged[key] = outcome
                yield outcome
            if outcome.verdict is not Verdict.OK:
                return
            if is_changed:
                current, effective = step, key

    def _judge_settling(self, outcome: Outcome) -> Outcome:
        if outcome.verdict is not Verdict.OK or outcome.pass_name not in REPEATED:
            return outcome
        subject, (*earlier, call) = self.subject, outcome.chain
        with suppress(NotAcceptedError, UnsupportedError):
            if all(
                never_settles(subject.run(subject.plan([*earlier, *one * ROUNDS])), len(one))
                for one in rounds_with(call, subject.target)
            ):
                cause = ENDLESS_PROGRESS
                return replace(outcome, verdict=Verdict.HANG, message=cause, signature=cause)
        return outcome

    def _judge_zeroing(self, outcome: Outcome) -> Outcome:
        if outcome.verdict is not Verdict.OK:
            return outcome
        source = outcome.before or self.subject.shader
        return unzeroed_memory(outcome, source, self.subject.target) or outcome

    def _judge(self, step: Step, before: Step, effective: Chain) -> Outcome:
        if step.failure:
            return _outcome_of(step.failure)
        if step.result is None:
            return self._judge_unchanged(step, before, effective)
        outcome = self._judge_change(before, step, effective)
        if step.progress is False and not outcome.verdict.is_defect:
            message = "the pass changed the shader, but reported no progress"
            outcome = replace(
                outcome, verdict=Verdict.CONTRACT, message=message, signature=FALSE_PROGRESS
            )
            outcome.witness = None
        if outcome.compared or _can_decode(step):
            outcome.fetch_after = step.result
        return outcome

    def _judge_unchanged(self, step: Step, before: Step, effective: Chain) -> Outcome:
        spec = effective[-1].spec
        if spec.barriers is Barriers.LOWERS_MEMORY_MODEL:
            is_lowered = self.screen and self.screen.is_lowered(before.snapshot)
            if not is_lowered and has_obligations(shader := _shader_of(before)):
                return judge_step(self.oracle, shader, shader, effective, self.subject.target)
        swept = bool(spec.cleans_up_after and step.released and effective[:-1])
        return Outcome(Verdict.OK, compared=swept)

    def _judge_change(self, before: Step, after: Step, effective: Chain) -> Outcome:
        target = self.subject.target

        def interpret() -> Outcome:
            try:
                shaders = _shader_of(before), _shader_of(after)
                return judge_step(self.oracle, *shaders, effective, target)
            except UnsupportedError as error:
                return Outcome(Verdict.UNSUPPORTED, str(error))
            except (ValueError, LookupError, AssertionError):
                # Mesa's validator lets some shaders pass that have no meaning.
                try:
                    validate(_shader_of(after))
                except ValidationError as error:
                    return _outcome_of(Failure.of_broken_rule(error))
                raise

        if (screen := self.screen) is None:
            return interpret()
        claim = Claim(before, after, policy_after(effective, target), _contract_of(effective))
        return screen.judge(claim, effective[-1].spec.name in FLAG_DROPPERS, interpret)


def _outcome_of(failure: Failure) -> Outcome:
    return Outcome(failure.verdict, failure.message, failure.signature)


def _shader_of(step: Step) -> Shader:
    assert step.result
    return step.result()


def _can_decode(step: Step) -> bool:
    with suppress(UnsupportedError):
        return bool(_shader_of(step))
    return False
