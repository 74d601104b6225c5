"""The worker of a review's campaign, whose cases are steered toward the change."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...generators.choices import Choices, SeededChoices
from ...generators.mutators import mutate
from ...generators.options import draw_options
from ...generators.profiles import PROFILES, Limits
from ...generators.program import generate
from ...generators.stages.header import OF_THE_INTERFACE
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Intrinsic, Shader
from ..campaign.runner import Runner
from ..campaign.settings import Job
from ..campaign.stages import Pipeline, draw_pipeline, pipelines_for, read_stages
from ..campaign.trials import Trial, Trials
from ..campaign.worker import Worker
from ..check.checker import Checker
from ..model.outcome import Outcome
from ..model.pass_spec import Chain, PassCall, PassRequest
from ..model.step import QUICK, THOROUGH, ChainRequest
from ..model.target import NotAcceptedError, Target
from ..passes.driver_loops import DRIVER_LOOP
from ..targets.mesa.tracing import Tracer
from .aim import Aim
from .steering import Steering

_MUTANT_SHARE = 0.45
_SIZES = (16, 30, 60, 60, 120)
_COMPUTE_PRIOR = 40
_OWN_PROFILE_PRIOR = 16
_CANDIDATES = 4
"""Of this many drawn calls or preparations, the steering picks one."""
_MOST_OTHER_PASSES = 8
_MOST_INSTRUCTIONS = 400


class _Kept(NamedTuple):
    shader: Shader
    chain: Chain
    profile: str


def _arguments(call: PassCall) -> list[Hashable]:
    return [(call.spec.name, *argument) for argument in call.named_arguments.items()]


def _operations_in(shader: Shader) -> set[str]:
    return {i.op.name for i in shader.instructions() if isinstance(i, Alu | Intrinsic)}


class SteeredTrials(Trials):
    """Draws cases by what the steering has learnt, so a case's number does not lead to it."""

    def __init__(self, target: Target, job: Job, baseline: Target, aim: Aim) -> None:
        super().__init__(target, job.settings, baseline)
        self.aim = aim
        # After the blocks, each pass has a mark for the chains on which the builds part.
        parting = max(1.0, sum(aim.weights) / 8) / len(self.passes) ** 0.5
        self.steering = Steering[_Kept]([*aim.weights, *[parting] * len(self.passes)])
        self.made_of: list[Hashable] = []
        """The choices behind the latest shader."""
        self.profile = ""
        self._kept: _Kept | None = None
        self._preparations = [
            PassRequest(spec)
            for spec in target.passes.values()
            if spec.in_default_set and spec.name in baseline.passes and not spec.effect
        ]

    def knows(self, name: str) -> bool:
        return self.target.knows(name)

    def numbered(self, number: int) -> Trial:
        choices, steering = SeededChoices(self.settings.seed, number), self.steering
        self._kept = steering.rare_case(choices) if choices.chance(_MUTANT_SHARE) else None
        if self._kept and sum(1 for _ in self._kept.shader.instructions()) < _MOST_INSTRUCTIONS:
            trial = self._mutant(choices, self._kept)
        else:
            self._kept, trial = None, self._fresh(choices, self._a_pass(choices))
        self.profile = trial.profile
        return trial

    def _a_pass(self, choices: Choices) -> PassRequest:
        priors = self.aim.priors
        return self.steering.choose(
            choices, self.passes, lambda r: [r.spec.name], lambda r: priors[r.spec.name]
        )

    def _one_of(self, choices: Choices, kind: str, options: tuple[int, ...]) -> int:
        chosen = self.steering.choose(choices, options, lambda option: [(kind, option)])
        self.made_of.append((kind, chosen))
        return chosen

    def _fresh(self, choices: Choices, focus: PassRequest) -> Trial:
        aim, limits = self.aim, self.limits(choices, focus)
        profile = self.steering.choose(
            choices,
            list(PROFILES),
            lambda name: [("profile", name)],
            lambda name: _OWN_PROFILE_PRIOR if name == focus.spec.profile else 1,
        )
        self.made_of = [("profile", profile)]
        has_words = aim.vocabulary.near or aim.vocabulary.far
        if has_words and self._one_of(choices, "vocabulary", (0, 1)):
            limits = replace(
                limits, template=lambda c, _: aim.vocabulary.expression(c), favoured=("rule",)
            )
        elif aim.rules:
            limits = replace(limits, favoured=("rule",))
        size = self._one_of(choices, "size", _SIZES)
        limits, stages = self._with_options(choices, limits), self._stages(choices, focus)
        return Trial(
            generate(choices, profile, size, limits, stages=stages), focus, profile, choices
        )

    def _stages(self, choices: Choices, focus: PassRequest) -> Pipeline:
        """Mostly compute, which is fastest, until another stage reaches lines that it does not."""
        name = self.steering.choose(
            choices,
            [name for name in read_stages("all") if pipelines_for(focus.spec, [name])],
            lambda name: [("stage", name)],
            lambda name: _COMPUTE_PRIOR if name == "compute" else 1,
        )
        self.made_of.append(("stage", name))
        return draw_pipeline(choices, pipelines_for(focus.spec, [name]))

    def _with_options(self, choices: Choices, limits: Limits) -> Limits:
        chosen = [name for name in self.aim.options if self._one_of(choices, name, (0, 1))]
        return replace(limits, options=(*limits.options, *chosen))

    def _mutant(self, choices: Choices, kept: _Kept) -> Trial:
        focus = next(request for request in self.passes if request.spec is kept.chain[-1].spec)
        limits, donor = self.limits(choices, focus), self.steering.rare_case(choices) or kept
        self.made_of = []
        if choices.chance(0.15):
            shader = copy(kept.shader)
            needed = {
                name: on
                for name, on in shader.options.items()
                if "pack_unorm" in name or name in OF_THE_INTERFACE
            }
            shader.options = draw_options(choices, self._with_options(choices, limits)) | needed
        else:
            shader = mutate(choices, kept.shader, donor.shader, limits)
        return Trial(shader, focus, kept.profile, choices)

    def chains(self, trial: Trial, checker: Checker) -> Iterator[ChainRequest]:
        choices, focus = trial.choices, trial.focus
        chains = [self._kept.chain] if self._kept else [tuple(self.own_chain(choices, focus))]
        chains += [(self._call(choices, focus),) for _ in range(3)]
        chains += [(*self._prepared(choices), self._call(choices, focus)) for _ in range(2)]
        others = min(_MOST_OTHER_PASSES, len(self.passes) - 1)
        chains += [(self._call(choices, self._a_pass(choices)),) for _ in range(others)]
        for number, chain in enumerate(dict.fromkeys(chains)):
            # The refusal of a shader's own chain is worth counting.
            with suppress(NotAcceptedError):
                if number:
                    checker.subject.plan(chain, looks=False)
                yield ChainRequest(chain, THOROUGH if choices.chance(1 / 8) else QUICK)

    def _call(self, choices: Choices, request: PassRequest) -> PassCall:
        calls = [
            request.call(choices) for _ in range(_CANDIDATES if request.spec.parameters else 1)
        ]
        return self.steering.choose(choices, calls, _arguments)

    def _prepared(self, choices: Choices) -> Chain:
        """Some passes to run first, as a driver would: many shapes arise only so."""
        steps = [
            self.steering.choose(
                choices,
                self._preparations,
                lambda request: [("after", request.spec.name)],
                lambda request: 6 if request.spec.name in DRIVER_LOOP else 1,
            )
            for _ in range(choices.between(1, 3))
        ]
        return tuple(request.call(choices) for request in steps)


class SteeredRunner(Runner):
    """Traces each chain, and tells the steering what it reached."""

    trials: SteeredTrials

    def __init__(self, job: Job, target: Target, baseline: Target, aim: Aim) -> None:
        super().__init__(job, target, baseline)
        self.trials = SteeredTrials(target, job, baseline, aim)
        self.tracer = Tracer(target.name, aim.slots) if aim.slots else None
        self._operations = frozenset(aim.operations)
        self._names = np.array([request.spec.name for request in self.trials.passes])
        self._keys = np.array([key for key, blocks in aim.lines.items() for _ in blocks])
        self._blocks = np.array([n for blocks in aim.lines.values() for n in blocks], np.intp)

    def run_case(self, number: int | None, draw: Callable[[], Trial]) -> None:
        super().run_case(None, draw)

    def compare(self, checker: Checker, request: ChainRequest, is_first: bool) -> list[Outcome]:
        trials, tally, (*before, call) = self.trials, self.result.tally, request.chain
        outcomes = super().compare(checker, request, is_first)
        if self._operations and any(outcome.compared for outcome in outcomes):
            tally.operations.update(self._operations & _operations_in(checker.oracle.shader))
        ran = np.zeros(0, bool)
        try:
            planned = request._replace(chain=checker.subject.plan(request.chain))
            if self.tracer:
                ran = self.tracer.run(checker.subject.shader, planned)
        except (NotAcceptedError, UnsupportedError):
            return outcomes
        name = call.spec.name
        tally.traced[name] += 1
        for key in set(self._keys[ran[self._blocks]].tolist()):
            tally.lines[key] += 1
            # A line may have run in one of the passes before.
            tally.lines_by_pass[f"{name} {key}"] += not before
        made_of = [name, *trials.made_of, *_arguments(call)]
        made_of += [("after", earlier.spec.name) for earlier in before]
        parts = (self._names == name) & any(o.pass_name == name for o in outcomes)
        kept = _Kept(checker.oracle.shader, request.chain, trials.profile)
        trials.steering.learn(made_of, np.concatenate([ran, parts]), kept)
        return outcomes

    def explore(self, trial: Trial, request: ChainRequest) -> None:
        """The steering does that."""


class SteeredWorker(Worker):
    """A campaign's worker with the steered runner."""

    def __init__(self, job: Job, aim: Aim) -> None:
        self._aim = aim
        super().__init__(job)

    def make_runner(self, baseline: Target | None) -> Runner:
        assert baseline
        runner = SteeredRunner(self.job, self.target, baseline, self._aim)
        if runner.tracer:
            self._resources.callback(runner.tracer.close)
        return runner
