"""Draws a campaign's shaders, and the chains of passes to run on each."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...generators.choices import Choices, SeededChoices
from ...generators.mutators import mutate
from ...generators.profiles import Limits
from ...generators.program import generate
from ...generators.vocabulary import Vocabulary
from ...interp.lowering.conversions import CONVERSION
from ...ir.flags import Mode
from ...ir.nodes import Intrinsic, Shader
from ...ir.stages import Stage
from ...ir.traits import Trait
from ...ir.types import Struct
from ..check.checker import Checker
from ..check.oracle import Oracle
from ..check.subject import Subject
from ..check.vm.screen import Screening
from ..model.outcome import Outcome
from ..model.pass_spec import EVERY_STAGE, PassCall, PassRequest, PassSpec
from ..model.step import QUICK, THOROUGH, ChainRequest
from ..model.target import NotAcceptedError, Target
from ..passes.catalogue import LOWERINGS
from ..passes.driver_loops import CLEAN_UPS, DRIVER_LOOP, MAIN_LOOP_CLEAN_UPS, SHAPERS
from ..passes.lists import requested_passes
from .differences import Differences
from .presets import Preset
from .requested import requested_of
from .seeds import Seed
from .settings import Settings
from .stages import MOSTLY_COMPUTE, MOSTLY_GRAPHICS, Pipeline, draw_pipeline, pipelines_for

_CHAINS_FOR_A_SHADER = 64
"""Making a shader and its inputs costs as much as a dozen chains."""
_CHAINS_FOR_A_STAGE = 112
"""Its frame makes that twice as costly."""
_CHAINS_FOR_THE_INTERPRETER = 2
"""The native VM is thirty times as fast, but declines loose uniforms, large workgroups and
conversions with a rounding mode."""
_CHAINS_FOR_A_BRIEF_CASE = 4
_MOST_NATIVE_INVOCATIONS = 32
_MOST_REDRAWS, _MOST_COSTLY_REDRAWS = 12, 4
"""Of the arguments of a shader's own pass."""
_SUITED_SHARE = 0.6
_THOROUGH_SHARE = 1 / 8
"""Of the chains, how many also get the costlier contracts checked."""
_CHAIN_LENGTHS = (1, 2, 2, 3, 3, 5, 5, 5, 8)
_MUTATIONS = {0: 1, 1: 6, 2: 2, 4: 1}
"""Of a seed, each of several edits."""
_CAPTURED_SHARE = 0.1
"""Small, as the native VM declines their descriptors."""
_MENTIONS_SHARE = 0.3
_AIMED_SHARE = 0.5
_SHAPED_CHAINS = 6
"""With few passes to make chains of, a shader's own pass also runs after some that shape it."""
_LOOP_SHARE = 0.04
_LOOP_ROUNDS = 10
_SELDOM = (Trait.CALLS, Trait.RETURNS, Trait.HALTS, Trait.REGISTERS, Trait.INITIALIZERS)
"""Constructs that keep many passes from doing anything, so most shaders go without."""


class Trial(NamedTuple):
    """One case of a campaign: a shader, and the choices that its checks follow from."""

    shader: Shader
    focus: PassRequest
    """The pass that the shader was made for."""
    profile: str
    choices: Choices
    """The stream that its inputs and chains are drawn from."""
    seed: Seed | None = None
    """The shader of the user's, or of a driver's, that it is a mutant of."""
    preset: Preset | None = None
    is_brief: bool = False
    """Whether only a few chains of other passes follow those of its own."""


class _Pool(NamedTuple):
    """The passes that can run on one shader's stages."""

    passes: list[PassRequest]
    suited: list[PassRequest]
    """Those of them that suit its profile."""

    def another(self, choices: Choices, used: set[PassRequest]) -> PassRequest:
        """One that is not in `used`, and joins it."""
        while True:
            is_suited = self.suited and choices.chance(_SUITED_SHARE)
            if (request := choices.pick(self.suited if is_suited else self.passes)) not in used:
                used.add(request)
                return request


def _most_chains(shader: Shader) -> int:
    if any(instr.op.name == CONVERSION for instr in shader.every(Intrinsic)):
        return _CHAINS_FOR_THE_INTERPRETER
    if shader.stage == Stage.COMPUTE:
        is_large = math.prod(shader.workgroup_size) > _MOST_NATIVE_INVOCATIONS
        return _CHAINS_FOR_THE_INTERPRETER if is_large else _CHAINS_FOR_A_SHADER
    variables = (var for stage in shader.stages for var in stage.variables)
    has_loose = any(v.mode == Mode.UNIFORM and isinstance(v.type, Struct) for v in variables)
    return _CHAINS_FOR_THE_INTERPRETER if has_loose else _CHAINS_FOR_A_STAGE


class Trials:
    """Makes a campaign's cases. The same settings and number always give the same one."""

    def __init__(self, target: Target, settings: Settings, baseline: Target | None = None) -> None:
        self.screening: Screening | None = Screening()
        """Without it, its checkers do not use the native VM."""
        self.target = target
        self.settings = settings
        self.passes = requested_passes(settings.passes, target)
        self.wanted = {request.spec.name for request in self.passes}
        self._baseline = baseline or target
        self._requested, self._requested_weight = requested_of(target, settings.opcodes)
        self._differences = Differences.read(settings.differences)
        self._pools: dict[tuple[str, tuple[str, ...]], _Pool] = {}
        self._looped = [r for name in DRIVER_LOOP for r in self.passes if r.spec.name == name]
        shapers = (target.passes.get(name) for name in SHAPERS if target.origin)
        self._shapers = [PassRequest(spec) for spec in shapers if spec]
        self._seeds = [Seed(text) for text in settings.seeds]
        self._presets = {text: Preset.read(text) for text in settings.presets}
        self._captured = {k: [*map(Seed, p.captured)] for k, p in self._presets.items()}
        self._may_meet_released_memory = {
            litterer.name for request in self.passes for litterer in self._litterers(request.spec)
        }

    def knows(self, name: str) -> bool:
        return self.target.knows(name) and (self._baseline.knows(name) or name in self._requested)

    def is_asked_about(self, outcome: Outcome) -> bool:
        """A lowering that only prepared the shader is not."""
        name = outcome.pass_name
        return name in self.wanted or (
            outcome.verdict.is_defect and name in self._may_meet_released_memory
        )

    def focus_of(self, number: int) -> PassRequest:
        return self.passes[number % len(self.passes)]

    def numbered(self, number: int) -> Trial:
        """Everything about one case follows from the settings and its number."""
        return self.draw(SeededChoices(self.settings.seed, number), self.focus_of(number))

    def draw(self, choices: Choices, focus: PassRequest) -> Trial:
        profile = self.settings.profile or choices.weighted(
            {"workgroup": 1, "subgroups": 1, "default": 3} | {focus.spec.profile: 16}
        )
        limits = self.limits(choices, focus)
        if self._seeds:
            return self._mutant_of_a_seed(choices, focus, self._seeds, limits)
        stages, preset = draw_pipeline(choices, self._pipelines(focus.spec)), None
        if self._presets:
            preset = self._presets[key := choices.pick(self.settings.presets)]
            captured = self._captured[key] if Stage.COMPUTE in stages else []
            if captured and choices.chance(_CAPTURED_SHARE):
                return self._mutant_of_a_seed(choices, focus, captured, limits)._replace(
                    preset=preset
                )
            limits = replace(limits, recorded_options=tuple(preset.options_for(stages[0]).items()))
        shader = generate(choices, profile, self.settings.size, limits, stages=stages)
        return Trial(shader, focus, profile, choices, preset=preset)

    def _pipelines(self, spec: PassSpec) -> list[list[Pipeline]]:
        """Whoever names a few of Mesa's passes wants their faults, in whichever stage."""
        is_few = self.target.origin and len(self.passes) <= max(_CHAIN_LENGTHS)
        is_for_any = spec.stages == EVERY_STAGE and not spec.needs_peers
        is_aimed = self.settings.profile or self.settings.rules or self.settings.opcodes
        mix = MOSTLY_GRAPHICS if self._differences.is_about_stages else MOSTLY_COMPUTE
        unasked = mix if is_few and is_for_any and not is_aimed else ()
        return pipelines_for(spec, self.settings.stages or unasked)

    @staticmethod
    def _mutant_of_a_seed(
        choices: Choices, focus: PassRequest, seeds: list[Seed], limits: Limits
    ) -> Trial:
        seed, donor = choices.pick(seeds), choices.pick(seeds)
        shader = seed.shader
        for _ in range(choices.weighted(_MUTATIONS)):
            shader = mutate(choices, shader, donor.shader, limits)
        return Trial(shader, focus, "default", choices, seed)

    def checker(self, trial: Trial) -> Checker:
        make = trial.seed.oracle if trial.seed else Oracle
        oracle = make(trial.shader, trial.choices.bits(32), self.settings.inputs)
        return Checker(self.target, oracle, self.screening)

    def chains(self, trial: Trial, checker: Checker) -> Iterator[ChainRequest]:
        """The first is that of the shader's own pass."""
        for chain in self._chains(trial, checker):
            settings = THOROUGH if trial.choices.chance(_THOROUGH_SHARE) else QUICK
            yield ChainRequest(tuple(chain), settings)

    def outcomes(self, number: int) -> Iterator[tuple[Checker, Outcome]]:
        return self.outcomes_of(self.numbered(number))

    def outcomes_of(self, trial: Trial) -> Iterator[tuple[Checker, Outcome]]:
        checker = self.checker(trial)
        checker.subject.expect(chains := list(self.chains(trial, checker)))
        for request in chains:
            yield from ((checker, outcome) for outcome in checker.check(*request))

    def _litterers(self, spec: PassSpec) -> list[PassSpec]:
        return [
            self.target.passes[name] for name in spec.cleans_up_after if name in self.target.passes
        ]

    def own_chain(self, choices: Choices, focus: PassRequest) -> list[PassCall]:
        """A pass that only releases memory needs some to release, and a later pass to trip up."""
        call = focus.call(choices, bool(focus.spec.effect_parameters) and choices.chance(0.3))
        litterers = [spec.with_defaults() for spec in self._litterers(call.spec)]
        return [step for litterer in litterers for step in (litterer, call)] or [call]

    def limits(self, choices: Choices, focus: PassRequest) -> Limits:
        avoid = self.target.rejects
        for trait in _SELDOM:
            avoid |= Trait.NONE if choices.chance(0.2) else trait
        # Lowering a continue construct gives shapes that the generator does not make by itself.
        lowering = LOWERINGS[Trait.CONTINUE_CONSTRUCTS]
        lowers = lowering.name in self.target.passes and choices.chance(0.25)
        for name, _ in focus.spec.runs_after[:1]:
            avoid |= earlier.rejects if (earlier := self.target.passes.get(name)) else Trait.NONE
        avoid = (avoid | focus.spec.rejects | Trait.CONTINUE_CONSTRUCTS) & ~focus.spec.removes
        avoid = avoid & ~Trait.CONTINUE_CONSTRUCTS if lowers else avoid
        template = (
            self.target.aimed_template(self.settings.rules, focus.spec.name, choices)
            if self.settings.rules
            else partial(self.target.template, focus.spec.name)
        )
        limits = Limits(avoid, self.knows, template, focus.spec.removes, focus.spec.enabled_by)
        limits = replace(limits, needs_peers=focus.spec.needs_peers)
        if focus.spec.mentions and not self.settings.rules and choices.chance(_MENTIONS_SHARE):
            words = Vocabulary(focus.spec.mentions)
            limits = replace(limits, template=lambda c, _: words.expression(c), favoured=("rule",))
        limits = replace(limits, requested=self._requested, requested_weight=self._requested_weight)
        is_aimed = self.settings.differences and choices.chance(_AIMED_SHARE)
        return self._aimed(limits, choices, focus.spec) if is_aimed else limits

    def _aimed(self, limits: Limits, choices: Choices, spec: PassSpec) -> Limits:
        aim = self._differences
        limits = replace(limits, options=(*limits.options, *aim.options))
        if aim.operations and not self.settings.opcodes:
            requested, weight = requested_of(self.target, aim.operations)
            limits = replace(limits, requested=requested, requested_weight=weight)
        if aim.rules and not (aim.opcodes and choices.chance(0.3)):
            template = self.target.aimed_template(aim.rules, spec.name, choices)
            return replace(limits, template=template, favoured=("rule",))
        if aim.opcodes:
            words = Vocabulary(aim.opcodes, spec.mentions, aim.numbers)
            return replace(limits, template=lambda c, _: words.expression(c), favoured=("rule",))
        return limits

    def own_chain_count(self, trial: Trial, subject: Subject) -> int:
        """How many of its first chains are its own pass alone, each with other arguments."""
        focus, passes = trial.focus, self._pool(trial.profile, subject.stages).passes
        most_redraws = _MOST_REDRAWS if focus in passes else _MOST_COSTLY_REDRAWS
        return 1 + min(most_redraws, 2 * (len(focus.spec.parameters) - len(focus.given)))

    def _chains(self, trial: Trial, checker: Checker) -> Iterator[list[PassCall]]:
        """One shader and its runs serve several chains, mostly of the passes that suit it.

        A short list of passes also runs in the order that the user gave.
        """
        choices, focus = trial.choices, trial.focus
        pool = self._pool(trial.profile, checker.subject.stages)
        passes = pool.passes
        for _ in range(self.own_chain_count(trial, checker.subject)):
            yield self.own_chain(choices, focus)
        if len(self.passes) <= max(_CHAIN_LENGTHS):
            named = [r for r in self.passes if r.spec.suits(checker.subject.stages)]
            # One that is slow to check joins only on its own shaders.
            if (in_order := [r for r in named if r in passes or r is focus])[1:]:
                yield from self._if_accepted([r.call(choices) for r in in_order], checker)
        if len(self.passes) <= max(_CHAIN_LENGTHS) and self._shapers:
            for _ in range(1 if focus.spec.is_costly else _SHAPED_CHAINS):
                count = choices.between(1, 4)
                shaping = [choices.pick(self._shapers).call(choices) for _ in range(count)]
                yield from self._if_accepted(shaping + self.own_chain(choices, focus), checker)
        # A step that has been taken before checks nothing, so no pass leads twice or runs twice.
        led = {focus}
        # A pass that joins no other's chains has only its own shaders, and needs their time.
        most = _most_chains(trial.shader) if focus in passes else _CHAINS_FOR_THE_INTERPRETER
        most = min(most, _CHAINS_FOR_A_BRIEF_CASE) if trial.is_brief else most
        for _ in range(min(most, len(passes) - (focus in passes))):
            leader = pool.another(choices, led)
            if chain := self._chain_from(leader, trial, pool, checker.subject):
                yield chain
        if self.wanted >= CLEAN_UPS and choices.chance(_LOOP_SHARE):
            # Once it has settled, the later rounds cost only the passes' own time.
            kept = [
                r for r in self._looped if r.spec.name in MAIN_LOOP_CLEAN_UPS or choices.chance(0.8)
            ]
            yield from self._if_accepted([r.call(choices) for r in kept] * _LOOP_ROUNDS, checker)

    def _pool(self, profile: str, stages: tuple[str, ...]) -> _Pool:
        if (pool := self._pools.get((profile, stages))) is None:
            # An effect needs a source of its own, which costs more than all other chains together.
            passes = [
                r
                for r in self.passes
                if r.spec.suits(stages) and not r.call().has_effect and not r.spec.is_costly
            ]
            suited = [r for r in passes if r.spec.profile in (profile, "default")]
            pool = self._pools[profile, stages] = _Pool(passes, suited)
        return pool

    @staticmethod
    def _chain_from(
        leader: PassRequest, trial: Trial, pool: _Pool, subject: Subject
    ) -> list[PassCall]:
        """Empty if `leader` cannot run."""
        if (traits := subject.traits_after(leader.spec, subject.traits)) is None:
            return []
        choices, used = trial.choices, {leader}
        chain = [leader.call(choices)]
        if trial.preset:
            names = trial.preset.stretch(choices, subject.stages[0], leader.spec.name)
            followers = (r for name in names for r in pool.passes if r.spec.name == name)
        else:
            count = min(len(pool.passes), choices.pick(_CHAIN_LENGTHS)) - 1
            followers = (pool.another(choices, used) for _ in range(count))
        for request in followers:
            if (later := subject.traits_after(request.spec, traits)) is not None:
                chain.append(request.call(choices))
                traits = later
        return chain

    @staticmethod
    def _if_accepted(chain: list[PassCall], checker: Checker) -> Iterator[list[PassCall]]:
        with suppress(NotAcceptedError):
            checker.subject.plan(chain, looks=False)
            yield chain
