"""Judges two dumps whose text can be read in more than one way.

The likeliest reading is tried first. A defect stands only if no other reading excuses it: another
way to pair the results of two snippets, or other bits behind a rounded decimal.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ...interp.concrete.inputs import Input, Inputs
from ...interp.concrete.refinement import stored_by
from ...interp.concrete.run import run_source
from ...interp.interface import Interface
from ...interp.lowering.vendors import as_a_result_of
from ...interp.policy import Policy
from ...ir.nodes import Shader
from ...ir.text.decimals import with_error_bounds
from ...ir.text.leftovers import HOW_TO_PAIR, MOST_PAIRINGS
from ...ir.text.loader import Loaded
from ..model.outcome import Outcome
from ..model.verdict import Verdict
from .oracle import WRONG_RESULT, Oracle

_LAXEST = Policy.BY_EXACTNESS
_WITHIN_ROUNDING = "the results differ by no more than the text's rounding of floats allows"
_ONLY_VALUES = "not checked: anything but the stored values, as the result's floats are rounded"
_ROUNDING_DECIDES = "the results differ, but that may come from the text's rounding of floats"


class Judged(NamedTuple):
    """An outcome, and the oracle that gave it."""

    outcome: Outcome
    oracle: Oracle


Judge = Callable[[Shader, Shader], Judged]


def judge_dumps(loaded: Loaded, judge: Judge, reload: Callable[[int], Loaded]) -> Judged:
    """`reload` gives the pair again, with another of its pairings."""
    outcome, oracle = _with_any_bits(loaded, judge)
    others = (_with_any_bits(reload(number), judge) for number in range(1, loaded.pairings))
    if outcome.verdict.is_defect and (
        loaded.pairings > MOST_PAIRINGS or not all(o.outcome.verdict.is_defect for o in others)
    ):
        reason = f"cannot tell which results of the two snippets belong together; {HOW_TO_PAIR}"
        outcome = Outcome(Verdict.UNSUPPORTED, reason)
    outcome.notes += loaded.assumptions
    return Judged(outcome, oracle)


def _with_any_bits(loaded: Loaded, judge: Judge) -> Judged:
    first = judge(*loaded.shaders)
    if not any(loaded.decimals) or not (witness := first.outcome.witness):
        return first
    before, after = map(with_error_bounds, loaded.shaders, loaded.decimals)
    ours, theirs = ({value.decimal for value in values} for values in loaded.decimals)
    wide, policy = judge(before, after) if ours else first, witness.policy
    if not wide.outcome.verdict.is_defect and policy is Policy.BIT_EXACT:
        # Arithmetic carries no bounds under that policy. What fails a laxer one fails it too.
        laxer = _values_only(wide.oracle, before, after)
        wide = laxer if laxer.outcome.verdict.is_defect else wide
    if wide.outcome.signature == WRONG_RESULT and theirs - ours:
        # Only a source's values carry bounds, so the result takes its place.
        reverse = _values_only(judge(after, before).oracle, after, before)
        if not reverse.outcome.verdict.is_defect:
            reverse.outcome.notes.append(_ONLY_VALUES)
            reverse.outcome.set_shaders(before, after)
            wide, policy = reverse, _LAXEST
    if wide.outcome.verdict.is_defect:
        return wide
    # A bound that straddles a comparison leaves its result open, which would hide a real defect.
    if wide.outcome.verdict is Verdict.OK and (
        _compared(wide.oracle, witness.input, policy)
        >= _compared(first.oracle, witness.input, policy)
    ):
        wide.outcome.notes.append(_WITHIN_ROUNDING)
        return wide
    if not first.outcome.verdict.is_defect:
        return first
    doubt = replace(first.outcome, verdict=Verdict.SUSPECT, message=_ROUNDING_DECIDES)
    return Judged(doubt, first.oracle)


def _values_only(oracle: Oracle, source: Shader, result: Shader) -> Judged:
    outcome = oracle.judge(as_a_result_of(oracle.shader, result), _LAXEST).strictly()
    outcome.set_shaders(source, result)
    return Judged(outcome, oracle)


def _compared(oracle: Oracle, given: Input, policy: Policy) -> int:
    """How many of the bytes that the source stores on that input a result must match."""
    inputs = Inputs.of(Interface(oracle.shader, given.sizes), [given])
    stored = stored_by(run_source(oracle.shader, inputs, policy, oracle.fuel))
    return stored.bytes - stored.left_open
