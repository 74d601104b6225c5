"""Judges each step of a real driver against the state before it.

A run of a source costs more than one of a result, so a state stays the source for as long as the
later ones refine it, and a step that keeps the outline of such a state needs no run. Any other
verdict is that of the step alone, from the state right before it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...interp.concrete.inputs import Input
from ...interp.lowering.gaps import is_of_a_borrowed_intrinsic
from ...interp.lowering.vendors import as_a_result_of, without_vendor_forms
from ...ir.clone import clone
from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.nodes import Intrinsic, Shader
from ...ir.stages import GRAPHICS_STAGES, Stage, facts_of
from ...ir.text.printer import print_shader
from ..model.driver import FRONT_END, UNTRACED, Api, DriverStep, State, Trace
from ..model.outcome import Outcome
from ..model.pass_spec import PassCall, PassSpec
from ..model.target import Target
from ..model.verdict import Verdict
from .contracts.progress import unreported_change
from .driver_doubts import reason_to_excuse
from .oracle import Oracle
from .rules_in_force import flag_policy
from .sameness import Outlines

OracleMaker = Callable[[Shader, Sequence[Input]], Oracle]
"""For a source, and the inputs to try first."""

_HEADER = re.compile(r"^shader: .*?(?=^decl_)", re.MULTILINE | re.DOTALL)
_OWN_INTRINSICS = (
    "not checked: what some of the driver's intrinsics do; each is a function of its operands, "
    "or has to keep its place among such"
)
_ONLY_FROM_AFAR = (
    "not checked: why the result differs from an earlier state, though each step since is right"
)


def fitting_oracles(seed: int, count: int, fuel: int) -> OracleMaker:
    """For a shader of the user's. A search is slow where a driver's own intrinsics steer it."""

    def make(shader: Shader, first: Sequence[Input]) -> Oracle:
        is_steered = any(i.op.is_borrowed and i.width for i in shader.every(Intrinsic))
        return (Oracle if is_steered else Oracle.fitted)(shader, seed, count, first, fuel)

    return make


def _linked(states: Sequence[State]) -> Shader:
    stages = [clone(state.fetch()) for state in states]
    for earlier, later in pairwise(stages):
        earlier.consumer = later
    return stages[0]


def _as_generated(first: State) -> Shader:
    """The generator has no descriptor sets: it counts each kind of binding by itself."""
    shader = clone(first.fetch())
    for var in shader.variables:
        var.descriptor_set = 0
    for instr in shader.every(Intrinsic):
        if "desc_set" in instr.indices:
            instr.indices["desc_set"] = 0
    return shader


def _pipeline(step: DriverStep) -> list[State]:
    """The stages around those that the step changes, in order. Empty unless they link."""
    changed = {state.number for state in step.after}
    # A driver may keep a copy of a stage. The one that it works on is the changed or the newest.
    ranked = sorted(step.before, key=lambda state: (state.number in changed, state.number))
    by_stage = {state.stage: state for state in ranked}
    states = [by_stage[stage] for stage in GRAPHICS_STAGES if stage in by_stage]
    places = [place for place, state in enumerate(states) if state.number in changed]
    if len(places) < len(changed):
        return []
    states = states[max(0, places[0] - 1) : places[-1] + 2]
    are_linked = all(b.stage in facts_of(a.stage).consumers for a, b in pairwise(states))
    return states if are_linked and states[1:] else []


class _Refining(NamedTuple):
    """What is known of a state that refines an earlier one."""

    source: Oracle
    outline: list[object] | None
    notes: list[str]


class StepJudge:
    """For the trace of one pipeline."""

    def __init__(self, target: Target, trace: Trace, make_oracle: OracleMaker) -> None:
        self._target, self._trace, self._make_oracle = target, trace, make_oracle
        self._lacks = target.driver.lacks if target.driver else ()
        self._policy = flag_policy(target)
        self._refining: dict[State, _Refining] = {}
        self._outlines = Outlines()
        self.oracles: list[Oracle] = []

    def _call(self, name: str) -> tuple[PassCall]:
        return ((self._target.passes.get(name) or PassSpec(name)).with_defaults(),)

    def outcomes(
        self, is_wanted: Callable[[DriverStep], bool] = lambda step: True
    ) -> Iterator[Outcome]:
        """One for each step, and last for any failure of the driver itself."""
        for step in filter(is_wanted, self._trace.steps):
            outcome = self._judge(step)
            if step.progress is False and not outcome.verdict.is_defect and _has_new_code(outcome):
                outcome = unreported_change().about(outcome)
            if not outcome.signature:
                outcome.notes = _without_each_name(outcome.notes)
            outcome.compared |= outcome.verdict.is_defect
            outcome.chain, outcome.place = self._call(step.name), step.place
            yield outcome
        if failure := self._trace.failure:
            yield Outcome.of(failure, self._call(self._trace.failed_pass))

    def of_the_front_end(self, written: Shader) -> Iterator[Outcome]:
        """Compares each stage that was written as SPIR-V with what the driver first has of it."""
        if not self._target.driver or self._target.driver.api is not Api.VULKAN:
            return
        firsts = {state.stage: state for state in reversed(self._trace.firsts)}
        for stage in clone(written).stages:
            stage.consumer = None
            if first := firsts.get(stage.stage):
                sides = partial(clone, stage), partial(_as_generated, first)
                outcome = self._pair(FRONT_END, *sides)[0]
                outcome.chain = self._call(FRONT_END)
                yield outcome

    def _judge(self, step: DriverStep) -> Outcome:
        before = {state.number: state for state in step.before}
        pipeline = _pipeline(step) if step.after[0].stage != Stage.COMPUTE else []
        outcomes = []
        for state in step.after if not (pipeline and step.after[1:]) else ():
            outcomes.append(self._alone(step.name, before[state.number], state))
        worst = max(outcomes, key=_gravity, default=None)
        if worst and (worst.verdict is Verdict.OK or not pipeline):
            return worst
        # What one stage no longer does, the next may do, or may never have needed.
        after = {state.number: state for state in step.after}
        later = [after.get(state.number, state) for state in pipeline]
        together = self._pair(step.name, partial(_linked, pipeline), partial(_linked, later))[0]
        if worst is None or together.verdict is Verdict.OK:
            return together
        if worst.verdict.is_defect and not together.verdict.is_defect and step.name == UNTRACED:
            return together
        return worst

    def _alone(self, name: str, before: State, after: State) -> Outcome:
        far, outline = Outcome(Verdict.UNSUPPORTED), None
        with suppress(NirfuzzError):
            outline = self._outlines.of(after.fetch())
            if known := self._refining.pop(before, None):
                far = self._from_afar(known, after, outline)
                if far.verdict is Verdict.OK and not far.is_unobserved:
                    self._refining[after] = _Refining(known.source, outline, far.notes[:])
                    far.fetch_before, far.fetch_after = before.fetch, after.fetch
                    return far
        given = [far.witness.input] if far.witness else []
        outcome, source = self._pair(name, before.fetch, after.fetch, given)
        if source and outcome.verdict is Verdict.OK:
            self._refining[after] = _Refining(source, outline, outcome.notes[:])
            outcome.notes += [_ONLY_FROM_AFAR] * far.verdict.is_defect
        return outcome

    def _from_afar(self, known: _Refining, after: State, outline: list[object] | None) -> Outcome:
        if outline and outline == known.outline:
            return Outcome(Verdict.OK, compared=True, notes=known.notes[:])
        return known.source.judge(without_vendor_forms(after.fetch()), self._policy, True)

    def _pair(
        self,
        name: str,
        before: Callable[[], Shader],
        after: Callable[[], Shader],
        given: Sequence[Input] = (),
    ) -> tuple[Outcome, Oracle | None]:
        oracle = None
        try:
            new = as_a_result_of(old := without_vendor_forms(before()), after())
            self.oracles.append(oracle := self._make_oracle(old, given))
            outcome = oracle.judge(new, self._policy).strictly()
            if outcome.signature and (
                reason := reason_to_excuse(name, old, new, outcome, self._lacks)
            ):
                outcome = Outcome(Verdict.UNSUPPORTED, reason)
            outcome = replace(outcome, reference=old)
        except NirfuzzError as error:
            outcome = Outcome(Verdict.UNSUPPORTED, str(error))
        with suppress(UnsupportedError):
            outcome.set_shaders(before(), after())
        return outcome, oracle


def _has_new_code(outcome: Outcome) -> bool:
    """A pass may set a field of the header, such as `io_lowered`, and make no progress."""
    sides = (print_shader(side) for side in (outcome.before, outcome.after) if side)
    return len({_HEADER.sub("", text) for text in sides}) > 1


def _without_each_name(notes: list[str]) -> list[str]:
    """A driver's last steps have a dozen intrinsics of its own, and each would get a note."""
    kept = [note for note in notes if not is_of_a_borrowed_intrinsic(note)]
    return kept + [_OWN_INTRINSICS] * (len(kept) < len(notes))


def _gravity(outcome: Outcome) -> tuple[bool, bool]:
    return outcome.verdict.is_defect, outcome.verdict is not Verdict.OK
