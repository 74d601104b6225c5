"""Runs z3's inputs in the interpreter, which alone can call one a defect."""

from dataclasses import replace

from ....generators.inputs.around import with_ordinary_floats
from ....generators.inputs.drawn import inputs_near
from ....interp.concrete.inputs import Input, Inputs
from ....interp.concrete.run import drop_reasons
from ....interp.interface import Interface
from ....interp.lowering.gaps import reason_for_doubt
from ...model.outcome import Outcome
from ...model.verdict import Verdict
from ..oracle import ORDER_MATTERS, Oracle
from .claim import Claim

_INPUTS_PAST_THE_BOUND = 64
_INPUTS_AROUND_A_GUESS = 256
_BYTES_IN_A_REPLAY = 16 << 20


def _fitting(count: int, interface: Interface) -> int:
    return max(2, min(count, _BYTES_IN_A_REPLAY // (interface.size + 1)))


def _judged(claim: Claim, oracle: Oracle) -> Outcome:
    """It has a signature only if it shows a failure. The want of an error bound is none."""
    outcome = oracle.judge(claim.after, claim.policy)
    if outcome.verdict is Verdict.VACUOUS:
        outcome.message = next(iter(drop_reasons(oracle.runs.values())), outcome.message)
    elif outcome.verdict is Verdict.SUSPECT and outcome.signature != ORDER_MATTERS:
        doubt = reason_for_doubt(claim.before, claim.after)
        if not (doubt and doubt in outcome.message):
            return Outcome(Verdict.UNKNOWN, "floats differ that have no error bound")
    return outcome


def replay(claim: Claim, given: Input, undefs: int) -> Outcome:
    """Tries `given`, with that many choices of the target's undefined bits."""
    interface = Interface(claim.before, given.sizes)
    seeds = range(given.undef, given.undef + min(undefs, _fitting(undefs, interface)))
    inputs = Inputs.of(interface, [replace(given, undef=seed % 2**64) for seed in seeds])
    return _judged(claim, Oracle.on(claim.before, inputs, claim.fuel))


def replay_around(claim: Claim, given: Input) -> Outcome:
    """Keeps some words of `given`, which may meet a rare condition, and varies the others."""
    interface = Interface(claim.before, given.sizes)
    inputs = with_ordinary_floats(given, interface, _fitting(_INPUTS_AROUND_A_GUESS, interface))
    return _judged(claim, Oracle.on(claim.before, inputs, claim.fuel))


def replay_past_the_bound(claim: Claim, given: Input) -> Outcome | str:
    """A failure, or else a note of what was tried."""
    count = _fitting(_INPUTS_PAST_THE_BOUND, Interface(claim.before, given.sizes))
    oracle = Oracle.on(claim.before, inputs_near(given, claim.before, count), claim.fuel)
    if (outcome := _judged(claim, oracle)).signature:
        return outcome
    run = next(iter(oracle.runs.values()))
    if reason := run.stop_reason(0):
        return f"the solver's input that goes past the bound was dropped: {reason}"
    if outcome.verdict is Verdict.UNKNOWN or outcome.notes:
        return f"past the bound, {'; '.join(outcome.notes) or outcome.message}"
    return f"no difference on an input past the bound, or on {int(run.finished.sum()) - 1} near it"
