"""The guided engine: of several shaders, it checks the one that takes a pass somewhere rare.

To run a shader's own pass and judge nothing costs a small part of a whole case.
"""

from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ...generators.choices import Choices, SectionedChoices, SeededChoices
from ...generators.mutators import mutate
from ...generators.profiles import Limits
from ...generators.recipes import Recipe
from ...ir.errors import NirfuzzError, UnsupportedError
from ..model.pass_spec import PassRequest
from ..model.rarity import Rarity
from ..model.target import NotAcceptedError, Target
from .trials import Trial, Trials

_KEPT_FOR_A_PASS = 48
_FRESH_SHARE = 0.5
_LEAST_TRIES, _MOST_TRIES = 2, 32
_PASSES_FOR_A_TRY = 24
"""A whole case grows with the passes that can join it, and a try does not."""
_PATIENCE_LEFT_BY_A_MISS = 0.5


def rarity_of(target: Target) -> Rarity:
    if (rarity := target.rarity) is None:
        raise NirfuzzError(
            f"--engine guided needs a Mesa build with --coverage, which {target.name} is not"
        )
    return rarity


@dataclass
class _Ground:
    """What is known of one pass."""

    recipes: deque[Recipe] = field(default_factory=lambda: deque(maxlen=_KEPT_FOR_A_PASS))
    """The latest that met a rare feature."""
    more_tries: float = 0
    """It grows while looking pays, so that a pass with nothing left costs little."""


class Scout:
    """Picks the shaders of one worker."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._rarity = rarity_of(trials.target)
        self._grounds = defaultdict[PassRequest, _Ground](_Ground)
        self._least_tries = _LEAST_TRIES + len(trials.passes) // _PASSES_FOR_A_TRY
        self.passed_over = 0
        """Shaders that were run and not checked."""

    def pick(self, number: int) -> Trial:
        """If none stands out, it is a fresh one, as the blind engine would draw."""
        choices = SeededChoices(self._trials.settings.seed, number, "scouting")
        ground = self._grounds[focus := self._trials.focus_of(number)]
        for _ in range(self._least_tries + round(ground.more_tries) - 1):
            trial, has_failed = self._try(self._next_recipe(ground, choices), focus)
            if self._rarity.rare:
                ground.more_tries = min(_MOST_TRIES, ground.more_tries + 1)
            if self._rarity.rare or has_failed:
                return trial._replace(is_brief=True)
            self.passed_over += 1
        ground.more_tries *= _PATIENCE_LEFT_BY_A_MISS
        return self._try(Recipe.fresh(choices), focus)[0]

    def _try(self, recipe: Recipe, focus: PassRequest) -> tuple[Trial, bool]:
        """Its case, and whether the pass fails on it."""
        recipe, trial = self._make(recipe, focus)
        self._rarity.begin_case()
        has_failed = self._run_own_chains(trial._replace(choices=_arguments(recipe)))
        if self._rarity.rare:
            self._grounds[focus].recipes.append(recipe)
        return trial._replace(choices=_arguments(recipe)), has_failed

    @staticmethod
    def _next_recipe(ground: _Ground, choices: Choices) -> Recipe:
        if not ground.recipes or choices.chance(_FRESH_SHARE):
            return Recipe.fresh(choices)
        # Of two, the later has met what was harder to meet.
        place = max(choices.choose(len(ground.recipes)) for _ in range(2))
        return ground.recipes[place].varied(choices, choices.pick(ground.recipes))

    def _make(self, recipe: Recipe, focus: PassRequest) -> tuple[Recipe, Trial]:
        trials = self._trials
        trial = trials.draw(choices := SectionedChoices(recipe.sections), focus)
        shader, limits = trial.shader, Limits(trials.target.rejects, trials.knows)
        for seed in recipe.edits:
            shader = mutate(SeededChoices(seed), shader, trial.shader, limits)
        return recipe._replace(sections=tuple(choices.used)), trial._replace(shader=shader)

    def _run_own_chains(self, trial: Trial) -> bool:
        """Whether one fails, without a look at its result. The check starts with the same ones."""
        trials = self._trials
        subject = (checker := trials.checker(trial)).subject
        count = trials.own_chain_count(trial, subject)
        subject.expect(requests := list(islice(trials.chains(trial, checker), count)))
        for chain, settings in requests:
            with suppress(NotAcceptedError, UnsupportedError):
                if any(step.failure for step in subject.run(subject.plan(chain), settings)):
                    return True
        return False


def _arguments(recipe: Recipe) -> Choices:
    return SeededChoices(recipe.arguments)
