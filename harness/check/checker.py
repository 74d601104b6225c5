"""Runs chains of passes on one source, and has the contracts judge each step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, reduce
from itertools import takewhile

from ...ir.errors import UnsupportedError, ValidationError
from ...ir.nodes import Shader
from ...ir.text.printer import print_shader
from ...ir.validator import validate
from ..model.outcome import Outcome
from ..model.pass_spec import Chain, PassCall, PassSpec
from ..model.step import THOROUGH, CheckSettings, Failure, Step
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.declaring import UNKNOWN_PASS
from .contracts import contracts_of
from .contracts.contract import Contract, Evidence, LiveRun
from .driver_check import DriverCheck
from .effects import with_effect
from .oracle import Oracle
from .subject import Subject
from .vm.machine import machine_of
from .vm.screen import Claim, Screen, Screening


class Checker:
    """Checks any number of chains on one source, which share its runs and their common steps."""

    def __init__(self, target: Target, oracle: Oracle, screening: Screening | None = None) -> None:
        """With `screening`, checks that the native VM can read go there first, and count there."""
        self.oracle = oracle
        self.subject = Subject(target, oracle.shader)
        self._screening = screening
        shader = self.subject.shader
        self._source = Step(result=lambda: shader)
        self._judged: dict[Chain, Outcome] = {}
        self.of_a_driver = DriverCheck(self.subject, oracle) if target.driver else None

    @cached_property
    def screen(self) -> Screen | None:
        if self._screening is None or (machine := machine_of(self.subject.target)) is None:
            return None
        try:
            return Screen(machine, self.oracle, self.subject.runner.words, self._screening)
        except NotAcceptedError:
            return None

    def check(
        self, chain: Sequence[PassCall], settings: CheckSettings = THOROUGH, repeats: bool = False
    ) -> Iterator[Outcome]:
        """An outcome for each step, up to the first that is not `ok`.

        A step that an earlier chain of this checker took from the same state is left out, unless
        it `repeats` those.
        """
        if self.of_a_driver:
            yield from self.of_a_driver.check(tuple(chain))
            return
        subject = self.subject
        try:
            planned = subject.plan(chain)
            steps = subject.run(planned, settings)
        except NotAcceptedError as refusal:
            yield Outcome(Verdict.SKIPPED, str(refusal), chain=tuple(chain))
            return
        live, current = LiveRun(subject, planned, settings, self.screen), self._source
        effective: Chain = ()
        for number, step in enumerate(steps, 1):
            key, live.number = (*effective, planned[number - 1]), number
            if key[-1].has_effect and not step.failure:
                yield from self._across_an_effect(key, current, step, live, repeats)
                return
            outcome = None if repeats else self._judged.get(key)
            is_changed = step.result is not None
            if outcome is None or (outcome.fetch_after is not None) != is_changed or step.failure:
                evidence = Evidence(self.oracle, subject.target, key, current, step, live)
                outcome = self._judged[key] = _judge_live(evidence, live)
                if is_changed:
                    live.changes.append((number, step))
                yield outcome
            if outcome.verdict is not Verdict.OK:
                return
            if is_changed:
                current, effective = step, key

    def _across_an_effect(
        self, key: Chain, earlier: Step, step: Step, live: LiveRun, repeats: bool
    ) -> Iterator[Outcome]:
        """The step is judged against its effect, and its result is the source of the rest."""
        assert earlier.result
        done, target = live.planned[: live.number], self.subject.target
        before, after = earlier.result, step.result or earlier.result
        outcome = None if repeats else self._judged.get(key)
        if outcome is None or (outcome.fetch_after is not None) != bool(step.result):
            outcome = self._judged[key] = self._of_an_effect(before(), step, key[-1])
            outcome.chain, outcome.fetch_before, outcome.fetch_after = done, before, after
            if outcome.verdict is Verdict.OK and not step.result:
                outcome.compared, outcome.fetch_after = False, None
            yield outcome
        if outcome.verdict is Verdict.OK and (rest := live.planned[live.number :]):
            for later in Checker(target, self.oracle.like(after())).check(
                rest, live.settings, repeats
            ):
                later.chain, later.reference = done + later.chain, later.reference or after()
                yield later

    def _of_an_effect(self, before: Shader, step: Step, call: PassCall) -> Outcome:
        try:
            if not step.result and print_shader(with_effect(before, call)) == print_shader(before):
                return Outcome(Verdict.OK)
            after = step.result() if step.result else before
            return judge_pair(self.oracle.like(before), before, after, [call], self.subject.target)
        except UnsupportedError as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))


def judge_pair(
    oracle: Oracle,
    before: Shader,
    after: Shader,
    chain: Sequence[PassCall] = (),
    target: Target | None = None,
) -> Outcome:
    """For two shaders that were given: `chain` made `after`, and its last pass began at `before`.

    Without a chain, the pass is unknown. Raises `UnsupportedError` if either cannot run.
    """
    if effects := [call for call in chain if call.has_effect]:
        before = reduce(with_effect, effects, oracle.shader)
        oracle = oracle.like(before)
    steps = Step(result=lambda: before), Step(result=lambda: after)
    evidence = Evidence(oracle, target, tuple(chain) or (UNKNOWN_PASS.with_defaults(),), *steps)
    outcome = _ask(contracts_of(evidence.spec), evidence, Outcome(Verdict.OK))
    outcome.reference = before if effects else None
    return outcome


def _ask(contracts: Iterable[Contract], evidence: Evidence, so_far: Outcome) -> Outcome:
    """Each contract in turn. The first defect stands, and a doubt stops most of the later ones."""
    for contract in contracts:
        if so_far.verdict is Verdict.OK or (
            contract.outranks_doubt and not so_far.verdict.is_defect
        ):
            found = contract.judge(evidence)
            so_far = found.following(so_far) if found else so_far
    return so_far


@lru_cache(maxsize=1024)
def _by_screening(spec: PassSpec) -> list[tuple[bool, list[Contract]]]:
    """The pass's contracts, with all that the VM checks as one group at the place of its first."""
    contracts = contracts_of(spec)
    first = list(takewhile(lambda contract: not contract.is_screened, contracts))
    last = [contract for contract in contracts[len(first) :] if not contract.is_screened]
    return [(False, first), (True, [c for c in contracts if c.is_screened]), (False, last)]


def _judge_live(evidence: Evidence, live: LiveRun) -> Outcome:
    step, outcome = evidence.step, Outcome(Verdict.OK)
    for is_screened, contracts in _by_screening(evidence.spec):
        if is_screened and live.screen and step.result and outcome.verdict is Verdict.OK:
            outcome = _screened(contracts, evidence, live.screen).following(outcome)
        else:
            outcome = _interpreted(contracts, evidence, outcome)
    outcome.chain, outcome.fetch_before = live.planned[: live.number], evidence.earlier.result
    if step.result and (outcome.compared or _can_decode(evidence)):
        outcome.fetch_after = step.result
    if step.unchecked:
        outcome.notes.append(f"not checked: {step.unchecked}")
    return outcome


def _screened(contracts: list[Contract], evidence: Evidence, screen: Screen) -> Outcome:
    claim = Claim(evidence.earlier, evidence.step, evidence.policy)
    for contract in contracts:
        claim = contract.extend(claim, evidence)
    return screen.judge(claim, lambda: _interpreted(contracts, evidence, Outcome(Verdict.OK)))


def _interpreted(contracts: list[Contract], evidence: Evidence, so_far: Outcome) -> Outcome:
    """As `_ask`, for a result that may have no meaning."""
    try:
        return _ask(contracts, evidence, so_far)
    except UnsupportedError as error:
        return Outcome(Verdict.UNSUPPORTED, str(error))
    except (ValueError, LookupError, AssertionError):
        # Mesa's validator lets some shaders pass that have no meaning.
        try:
            validate(evidence.after)
        except ValidationError as error:
            return Outcome.of(Failure.of_broken_rule(error))
        raise


def _can_decode(evidence: Evidence) -> bool:
    with suppress(UnsupportedError):
        return bool(evidence.after)
    return False
