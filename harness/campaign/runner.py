"""Checks one shader after another, and gathers the results of a batch."""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ...generators.choices import SeededChoices
from ...generators.mutators import mutate
from ...generators.profiles import Limits
from ...interp.concrete.run import drop_reasons
from ...ir.errors import NirfuzzError
from ...ir.stages import Stage
from ..check.checker import Checker
from ..check.failing import Failing, Symptom
from ..check.oracle import NOTHING_DEFINED, ORDER_MATTERS, Oracle
from ..check.replay import REPLAY_INPUTS
from ..check.vm.screen import Screening
from ..model.outcome import Outcome
from ..model.step import NO_RETURN, QUICK, ChainRequest
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..reduction.shape import OLD, Shape, goes_by_its_signature, shape_of
from .baseline import Baseline, Blame
from .driver_baseline import narrow_to_the_patch
from .driver_trials import trials_for
from .precedent import is_regression
from .proof_budget import ProofBudget
from .recurrence import Recurrence
from .scouting import Scout
from .settings import GUIDED, Job
from .tasks import Origin, Result, Sample
from .trials import Trial

_MUTANTS = 6
"""How many variations are tried of a shader on which the target and the baseline part."""
_MOST_SAMPLES = 2
"""Of one symptom in one batch. Of one without a shape, four times as many in all."""


def _without(names: set[str], chains: list[ChainRequest]) -> list[ChainRequest]:
    if not names:
        return chains
    return [drawn for drawn in chains if not any(call.spec.name in names for call in drawn.chain)]


def _is_costly_to_repeat(failure: Outcome, trial: Trial) -> bool:
    """The interpreter takes as long over one graphics shader as the VM does over a hundred."""
    is_interpreted = failure.witness is not None and trial.shader.stage != Stage.COMPUTE
    return is_interpreted or failure.signature == NO_RETURN


class Runner:
    """Runs a worker's cases, and turns their outcomes into counts and samples."""

    def __init__(self, job: Job, target: Target, baseline: Target | None) -> None:
        self.target = target
        self.trials = trials_for(target, job.settings, baseline)
        if job.interpreter != "native":
            self.trials.screening = None
        self._scout = Scout(self.trials) if job.settings.engine == GUIDED else None
        self.baseline = Baseline(target, baseline) if baseline else None
        self.release: Baseline | None = None
        """Beside the settings' release."""
        self.proofs = ProofBudget(target, 0 if target.driver else job.prove_share)
        self._recurrence = Recurrence(target)
        self.result = Result()
        self.origin = Origin(job.settings.seed, None, version("nirfuzz"))
        self.resting = frozenset[str]()
        self._hits_so_far = Counter[tuple[Symptom, Shape]]()
        self._met_in_this_case: set[Symptom] = set()
        self.keeps_every_hit = False

    def take_result(self) -> Result:
        result, self.result = self.result, Result()
        if self._scout:
            result.tally.totals["passed_over"], self._scout.passed_over = self._scout.passed_over, 0
        if screening := self.trials.screening:
            result.tally.native, result.tally.declined = screening.counts, screening.declined
            self.trials.screening = Screening()
        return result

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """A bug of nirfuzz that one shader meets must not end the night's run."""
        try:
            yield
        except (NirfuzzError, OSError):
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            self.result.tally.errors[place] += 1
            self.result.tracebacks.setdefault(place, f"in {what}:\n{traceback.format_exc()}")

    def run_numbered(self, number: int) -> None:
        if self._scout:
            # What it picks depends on all that went before, so no number leads to it.
            self.run_case(None, partial(self._scout.pick, number))
        else:
            self.run_case(number, partial(self.trials.numbered, number))

    def run_case(self, number: int | None, draw: Callable[[], Trial]) -> None:
        self.origin = self.origin._replace(case=number)
        self._met_in_this_case.clear()
        with self.surviving(f"case {number} of seed {self.origin.seed}"):
            started = time.monotonic()
            trial = draw()
            charged = self._run_trial(trial)
            tally = self.result.tally
            tally.shaders[trial.focus.spec.name] += 1
            tally.pass_seconds[trial.focus.spec.name] += time.monotonic() - started - charged
        self.result.tally.totals["cases"] += 1

    def _run_trial(self, trial: Trial) -> float:
        """Returns the seconds that it charged to passes that failed."""
        checker, tally, charged = self.trials.checker(trial), self.result.tally, 0.0
        parted: ChainRequest | None = None
        resting = set(self.resting)
        own, *others = self.trials.chains(trial, checker)
        pending = [own, *_without(resting, others)]
        checker.subject.expect(pending)
        while pending:
            request = pending.pop(0)
            started = checker.subject.clock()
            if self.baseline:
                outcomes = self.compare(checker, request, is_first=parted is None)
                parted = parted or (request if outcomes else None)
            else:
                outcomes = [self._record(checker, o) for o in checker.check(*request)]
            if request is own:
                name = trial.focus.spec.name
                tally.changed_shaders[name] += any(
                    o.compared for o in outcomes if o.pass_name == name
                )
            if outcomes and outcomes[-1].verdict.is_defect:
                charged += (seconds := checker.subject.clock() - started)
                tally.pass_seconds[outcomes[-1].pass_name] += seconds
                if _is_costly_to_repeat(outcomes[-1], trial):
                    resting.add(outcomes[-1].pass_name)
                    checker.subject.expect(pending := _without(resting, pending))
        self._count_runs(checker)
        # SPIR-V could say few of a shader's mutants.
        is_explored = parted and not self.target.driver
        if parted and is_explored and not any(call.spec.name in resting for call in parted.chain):
            self.explore(trial, parted)
        return charged

    def _count_runs(self, checker: Checker) -> None:
        oracle, tally = checker.oracle, self.result.tally
        native = checker.screen.source_runs() if checker.screen else {}
        oracles = checker.of_a_driver.oracles if checker.of_a_driver else [oracle]
        runs = [run for o in oracles for (policy, _), run in o.runs.items() if policy not in native]
        tally.totals["runs"] += sum(run.inputs.count for run in runs)
        tally.totals["runs"] += sum(batch.count for _ in native for batch in oracle.batches)
        for drops in filter(None, (drop_reasons(runs), *native.values())):
            tally.dropped += drops

    def compare(self, checker: Checker, request: ChainRequest, is_first: bool) -> list[Outcome]:
        """Only a chain on which the builds part is judged. A shader is counted for its first."""
        assert self.baseline
        tally = self.result.tally
        try:
            if checker.of_a_driver:
                parting = request.chain[:1] * narrow_to_the_patch(checker, self.baseline.baseline)
            else:
                parting = self.baseline.first_difference(checker.subject, request)
        except NotAcceptedError as refusal:
            tally.undecided[f"skipped: {str(refusal).splitlines()[0]}"] += 1
            return []
        if not parting:
            return []
        outcomes = [
            self._record(checker, outcome, may_prove=len(outcome.chain) == len(parting))
            for outcome in checker.check(*request)
        ]
        # A patch to a pass that only prepares the shader is not one to those that were named.
        if not checker.of_a_driver and parting[-1].spec.name not in self.trials.wanted:
            return []
        judged = [outcome for outcome in outcomes if len(outcome.chain) <= len(parting)]
        tally.baseline["checks"] += 1
        tally.baseline["unsupported"] += any(o.verdict is Verdict.UNSUPPORTED for o in judged)
        if is_first and outcomes:
            there = [outcome for outcome in outcomes if len(outcome.chain) == len(parting)]
            tally.differing[parting[-1].spec.name] += 1
            tally.baseline["differing"] += 1
            tally.baseline["ran"] += any(outcome.compared for outcome in there)
            for verdict in (Verdict.PROVED, Verdict.BOUNDED):
                tally.baseline[verdict] += any(outcome.verdict is verdict for outcome in there)
        return outcomes

    def explore(self, trial: Trial, request: ChainRequest) -> None:
        """Walk among the neighbours of a shader that reaches the patch."""
        # A stream of its own, which does not depend on how many chains were drawn.
        choices = SeededChoices(
            self.origin.seed, self.origin.case or trial.choices.bits(32), "near"
        )
        limits, shader = Limits(self.target.rejects, self.trials.knows), trial.shader
        for _ in range(_MUTANTS):
            mutant = mutate(choices, shader, trial.shader, limits)
            checker = self.trials.checker(trial._replace(shader=mutant, choices=choices))
            outcomes = self.compare(checker, request, is_first=True)
            self._count_runs(checker)
            if outcomes and outcomes[-1].signature == NO_RETURN:
                return
            shader = mutant if outcomes else shader

    def _record(self, checker: Checker, outcome: Outcome, may_prove: bool = True) -> Outcome:
        """Counts the check. Returns it, or what the prover made of it if that is more."""
        tally, outcome = self.result.tally, outcome.strictly()
        if outcome.notes and outcome.verdict is Verdict.OK:
            tally.undecided.update(outcome.notes)
        if outcome.is_disputed:
            self.report_dispute(Failing(checker.oracle.shader, outcome), self.origin)
        is_asked_about = self.trials.is_asked_about
        proof = self._prove(checker, outcome) if may_prove and is_asked_about(outcome) else None
        outcome = proof if proof and proof.signature else outcome
        if outcome.witness:
            outcome = self._first_wrong_step(checker, outcome)
        if not is_asked_about(outcome):
            if outcome.verdict is not Verdict.OK:
                reason = f"{outcome.pass_name}, which had to run first, gave {outcome.verdict}"
                tally.undecided[f"skipped: {reason}"] += 1
                tally.verdicts[Verdict.SKIPPED] += 1
            return outcome
        name, verdict = outcome.pass_name, outcome.verdict
        tally.checks[name] += 1
        tally.changed[name] += outcome.compared
        if verdict is Verdict.OK and not proof:
            tally.verdicts[verdict] += 1
            return outcome
        failing = Failing(checker.oracle.shader, outcome)
        # NIR lets a pass reassociate what is not exact, and atomics take any order.
        is_allowed = outcome.signature in (NOTHING_DEFINED, ORDER_MATTERS)
        if verdict.is_defect or (verdict is Verdict.SUSPECT and not is_allowed):
            if self.baseline and (blame := self.baseline.blame(failing)) is not Blame.PATCH:
                tally.baseline[blame] += 1
                return outcome
            if not self.baseline and not self.recurs(failing, checker.oracle):
                tally.verdicts[Verdict.SKIPPED] += 1
                return outcome
            self.add_hit(failing, self.origin)
        elif verdict is not Verdict.OK:
            tally.undecided[f"{verdict}: {outcome.message.splitlines()[0]}"] += 1
        tally.verdicts[verdict] += 1
        return proof if proof and not proof.verdict.exit_code else outcome

    def recurs(self, failing: Failing, finder: Oracle | None = None) -> bool:
        """A failure that does not is counted."""
        if self._recurrence.confirms(failing, finder):
            return True
        reason = f"a new process did not repeat {failing.symptom.label}; try a --sanitize build"
        self.result.tally.undecided[f"skipped: {reason}"] += 1
        return False

    def _first_wrong_step(self, checker: Checker, outcome: Outcome) -> Outcome:
        """A fault can hide on a shader's few inputs, and show only after a later, innocent pass."""
        failing = Failing(checker.oracle.shader, outcome)
        assert outcome.witness
        if len(outcome.chain) == 1 or self._is_repeat(failing.symptom, self.origin):
            return outcome
        oracle = Oracle(failing.shader, 0, REPLAY_INPUTS, [outcome.witness.input])
        if checker.screen:
            checker.screen.step_aside()
        again = Checker(self.target, oracle, Screening() if checker.screen else None)
        *_, earlier = again.check(outcome.chain[:-1], QUICK)
        if earlier.is_disputed:
            self.report_dispute(Failing(failing.shader, earlier), self.origin)
        return earlier if earlier.verdict.is_defect and earlier.witness else outcome

    def report_dispute(self, failing: Failing, origin: Origin) -> None:
        outcome = failing.outcome
        place = f"the native VM disputes the interpreter's '{outcome.verdict}'"
        self.result.tally.errors[place] += 1
        self.result.tracebacks.setdefault(place, f"in {outcome.pass_name}. {origin}")
        self.result.disputed.setdefault(place, failing.text(self.target.name, str(origin)))

    def _prove(self, checker: Checker, outcome: Outcome) -> Outcome | None:
        spent = self.proofs.spent
        if proof := self.proofs.prove(checker.oracle, outcome):
            proof.compared = True
            self.result.tally.proofs[proof.verdict] += 1
            self.result.tally.seconds["proof"] += self.proofs.spent - spent
        return proof

    def _is_repeat(self, symptom: Symptom, origin: Origin) -> bool:
        """The chains of one shader mostly fail for one cause."""
        return origin is self.origin and symptom in self._met_in_this_case

    def add_hit(self, failing: Failing, origin: Origin) -> None:
        symptom = failing.symptom
        self.result.hits[symptom] += 1
        is_wanted = self.result.hits[symptom] <= _MOST_SAMPLES
        # A richer shape may show a later hit to be another defect.
        if is_wanted and goes_by_its_signature(shape := shape_of(failing, is_reduced=False)):
            self._hits_so_far[symptom, shape] += 1
            is_wanted = self._hits_so_far[symptom, shape] <= 4 * _MOST_SAMPLES
        if self.keeps_every_hit or (is_wanted and not self._is_repeat(symptom, origin)):
            self.result.samples.append(self.sample_of(failing, origin, is_reduced=False))
        self._met_in_this_case.add(symptom)

    def sample_of(self, failing: Failing, origin: Origin, is_reduced: bool) -> Sample:
        sample = Sample.of(failing, self.target.name, origin, is_reduced)
        is_old = self.release and not is_regression(self.release, failing)
        return replace(sample, shape=sample.shape | {OLD}) if is_old else sample
