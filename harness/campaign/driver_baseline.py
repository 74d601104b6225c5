"""Compares a patched driver with the build that it started from."""

from ..check.checker import Checker
from ..model.driver import DriverStep, Trace
from ..model.target import Target


def _change(step: DriverStep) -> tuple[object, ...]:
    changed = {state.number for state in step.after}
    states = (*(state for state in step.before if state.number in changed), *step.after)
    return step.name, step.progress, *(state.words for state in states)


def _outline(trace: Trace) -> tuple[object, ...]:
    return trace.failure, [first.words for first in trace.firsts], [*map(_change, trace.steps)]


def narrow_to_the_patch(checker: Checker, baseline: Target) -> bool:
    """Whether the builds part. The checker then passes over the steps that both take.

    Raises `NotAcceptedError` if either does not take the shader.
    """
    assert checker.of_a_driver
    mine, theirs = (
        checker.subject.runner.trace(),
        baseline.compile(checker.subject.runner.sources()),
    )
    shared = set(map(_change, theirs.steps))
    checker.of_a_driver.is_wanted = lambda step: _change(step) not in shared
    return _outline(mine) != _outline(theirs)
