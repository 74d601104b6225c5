"""Checks a shader of nirfuzz's own on a target that is a driver."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain as joined

from ..model.driver import FRONT_END, WHOLE_DRIVER, DriverStep
from ..model.outcome import Outcome
from ..model.pass_spec import Chain
from ..model.target import ChainRunner, NotAcceptedError
from ..model.verdict import Verdict
from ..support.spirv_tools import RejectedError, require_valid
from .driver_steps import StepJudge
from .oracle import Oracle
from .subject import Subject

StepFilter = Callable[[DriverStep], bool]


def _require_valid(runner: ChainRunner) -> None:
    """A driver may do anything with a module that is not. Only a failure is worth the time."""
    try:
        for source in runner.sources():
            require_valid(source.spirv)
    except RejectedError as error:
        raise NotAcceptedError(str(error)) from error


class DriverCheck:
    """The chain names the steps to judge, and all others go unchecked."""

    def __init__(self, subject: Subject, oracle: Oracle) -> None:
        self._subject, self._oracle = subject, oracle
        self.oracles: Sequence[Oracle] = ()
        """Those of the states that the last check took as sources."""
        self.is_wanted: StepFilter = lambda step: True

    def _all(self, chain: Chain) -> Iterator[Outcome]:
        names = {call.spec.name for call in chain}
        for name in names - self._subject.target.passes.keys():
            raise NotAcceptedError(self._subject.target.why_not(name))

        def is_named(name: str) -> bool:
            return not names.isdisjoint((name, WHOLE_DRIVER))

        trace = self._subject.runner.trace()
        judge = StepJudge(self._subject.target, trace, self._oracle.like)
        self.oracles = judge.oracles
        if trace.failure and is_named(trace.failed_pass):
            # Hundreds of steps may lead up to it, and reduction would judge them all each time.
            return judge.outcomes(lambda step: False)
        return joined(
            judge.of_the_front_end(self._subject.shader) if is_named(FRONT_END) else (),
            judge.outcomes(lambda step: is_named(step.name) and self.is_wanted(step)),
        )

    def check(self, chain: Chain) -> Iterator[Outcome]:
        """The steps that pass come first. It ends with the first defect, or else with a suspect."""
        others, is_silent = list[Outcome](), True
        try:
            for outcome in self._all(chain):
                is_silent = False
                if outcome.verdict is Verdict.OK:
                    yield outcome
                    continue
                others.append(outcome)
                if outcome.signature:
                    _require_valid(self._subject.runner)
                    outcome.sources = self._subject.runner.sources()
                if outcome.verdict.is_defect:
                    break
        except NotAcceptedError as refusal:
            others, is_silent = [Outcome(Verdict.SKIPPED, str(refusal), chain=chain)], False
        others.sort(key=lambda outcome: (outcome.verdict.is_defect, bool(outcome.signature)))
        yield from [Outcome(Verdict.OK, chain=chain)] if is_silent else others
