"""Assertions for a pass author's own tests."""

import warnings

from ..interp.policy import Policy
from ..ir.errors import UnsupportedError, ValidationError
from ..ir.nodes import Shader
from ..ir.ownership import Pass
from ..ir.text.printer import print_shader
from ..ir.validator import validate
from .check.checker import Checker, judge_pair
from .check.oracle import Oracle
from .check.render import outcome_lines
from .model.outcome import Outcome
from .model.verdict import Verdict
from .targets.python.target import PythonTarget

_INPUTS = 64


class CheckFailedError(AssertionError):
    """The check gave anything but `ok`. The message is the report that `nirfuzz check` prints."""

    def __init__(self, message: str, verdict: str = "") -> None:
        super().__init__(message)
        self.verdict = verdict
        """Such as `miscompile`, `crash` or `vacuous`."""


def _require_ok(outcome: Outcome, oracle: Oracle) -> None:
    outcome = outcome.strictly()
    if outcome.verdict in (Verdict.SKIPPED, Verdict.VACUOUS):
        # Slow to import, and the command line never needs it.
        import hypothesis

        # Such an example says nothing of the pass. Hypothesis fails a test that has too many.
        if hypothesis.currently_in_test_context():
            hypothesis.reject()
    if outcome.verdict is not Verdict.OK:
        oracle.simplify(outcome)
        lines = [*outcome_lines(outcome), "", "source:", print_shader(oracle.shader)]
        raise CheckFailedError("\n".join(lines), str(outcome.verdict))
    for note in outcome.notes:
        warnings.warn(note, stacklevel=3)


def assert_refines(
    before: Shader,
    after: Shader,
    *,
    exact_floats: bool = False,
    inputs: int = _INPUTS,
    seed: int = 0,
) -> None:
    """Raise `CheckFailedError` unless `after` is valid and does all that `before` defines.

    Floats are compared as each instruction's flags allow or, with `exact_floats`, bit for bit. A
    check that reaches no result, such as on a source with no defined run, fails too.
    """
    validate(before)
    oracle = Oracle.fitted(before, seed, inputs, rival=after)
    try:
        validate(after)
        outcome = (
            oracle.judge(after, Policy.BIT_EXACT)
            if exact_floats
            else judge_pair(oracle, before, after)
        )
        outcome.set_shaders(before, after)
    except ValidationError as error:
        outcome = Outcome(Verdict.INVALID, str(error))
    except UnsupportedError as error:
        outcome = Outcome(Verdict.UNSUPPORTED, str(error))
    _require_ok(outcome, oracle)


def assert_pass_correct(
    function: Pass, shader: Shader, *, inputs: int = _INPUTS, seed: int = 0
) -> None:
    """Run a pass on a copy of `shader`, and raise `CheckFailedError` unless all is well.

    That is: it returns, its result is valid and refines `shader`, and it keeps every contract.
    """
    validate(shader)
    name = getattr(function, "__name__", "pass")
    target = PythonTarget(name, name, {name: function})
    oracle = Oracle.fitted(shader, seed, inputs)
    *_, outcome = Checker(target, oracle).check([target.passes[name].with_defaults()])
    _require_ok(outcome, oracle)
