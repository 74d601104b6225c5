"""Takes a shader through a long chain, where a step without a verdict must not hide the rest."""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from typing import Final

from ...interp.concrete.run import DEFAULT_FUEL
from ...ir.errors import UnsupportedError
from ...ir.nodes import Shader
from ..model.driver import WHOLE_DRIVER, Trace
from ..model.outcome import Outcome
from ..model.pass_spec import PassCall
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.driver_loops import DEFAULT_CHAIN
from .checker import Checker
from .driver_steps import StepJudge, fitting_oracles
from .oracle import Oracle
from .subject import Subject

PIPELINE_INPUTS: Final = 128
"""Fewer than `check` tries, as there are dozens of steps."""


def default_chain(shader: Shader, target: Target) -> list[PassCall]:
    return chain_of_those_that_run(DEFAULT_CHAIN, Subject(target, shader))


def chain_of_those_that_run(names: Iterable[str], subject: Subject) -> list[PassCall]:
    """It leaves out a pass that the target lacks, or that could not run on the shader."""
    chain: list[PassCall] = []
    for spec in filter(None, map(subject.target.passes.get, names)):
        with suppress(NotAcceptedError):
            subject.plan([*chain, call := spec.with_defaults()])
            chain += [call] * (spec.in_default_set and not call.has_effect)
    return chain


def steps_in_a_driver(
    target: Target,
    trace: Trace,
    names: Set[str],
    seed: int = 0,
    inputs: int = PIPELINE_INPUTS,
    fuel: int = DEFAULT_FUEL,
) -> Iterator[Outcome]:
    """Those of the named passes, and last any failure of the driver itself."""
    judge = StepJudge(target, trace, fitting_oracles(seed, inputs, fuel))
    return judge.outcomes(lambda step: not names.isdisjoint((step.name, WHOLE_DRIVER)))


def each_step(
    target: Target, oracle: Oracle, chain: Sequence[PassCall]
) -> Iterator[tuple[Oracle, Outcome]]:
    """After a step that is not `ok`, its result is the source of those that follow."""
    rest = list(chain)
    while rest:
        checker = Checker(target, oracle)
        try:
            rest = list(checker.subject.plan(rest))
        except NotAcceptedError:
            # One by one, so that the refusal names its own pass.
            steps = _accepted_start(checker.subject, rest) or rest[:1]
            with suppress(NotAcceptedError):
                rest[: len(steps)] = steps = list(checker.subject.plan(steps))
        else:
            steps = rest
        shader, done = oracle.shader, len(steps)
        for outcome in checker.check(steps, repeats=True):
            yield oracle, outcome.strictly()
            done = len(outcome.chain)
            with suppress(UnsupportedError):
                is_usable = outcome.verdict not in (Verdict.INVALID, Verdict.CRASH)
                shader = (is_usable and outcome.after) or shader
        oracle, rest = oracle.like(shader), rest[done:]


def _accepted_start(subject: Subject, chain: list[PassCall]) -> list[PassCall]:
    for length in range(len(chain) - 1, 0, -1):
        with suppress(NotAcceptedError):
            subject.plan(chain[:length])
            return chain[:length]
    return []
