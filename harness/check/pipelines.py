"""Takes a shader through a long chain, where a step without a verdict must not hide the rest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...ir.errors import UnsupportedError
from ...ir.nodes import Shader
from ..model.outcome import Outcome
from ..model.pass_spec import PassCall
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.driver_loops import DEFAULT_CHAIN
from .checker import Checker
from .oracle import Oracle
from .subject import Subject


def default_chain(shader: Shader, target: Target) -> list[PassCall]:
    """Those of `DEFAULT_CHAIN` that the target has, and that can run on the shader."""
    subject = Subject(target, shader)
    chain: list[PassCall] = []
    for spec in (target.passes[name] for name in DEFAULT_CHAIN if name in target.passes):
        with suppress(NotAcceptedError):
            subject.plan([*chain, call := spec.with_defaults()])
            chain.append(call)
    return chain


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
