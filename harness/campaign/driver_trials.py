"""Draws the cases of a campaign on a driver: shaders that SPIR-V can say."""

from collections.abc import Iterator

from ...generators.choices import Choices
from ...generators.spirv.drawing import PIPELINES, PROFILES, draw_for_spirv, draw_profile
from ...ir.errors import NirfuzzError
from ..check.checker import Checker
from ..model.outcome import Outcome
from ..model.pass_spec import PassRequest
from ..model.step import QUICK, ChainRequest
from ..model.target import Target
from .settings import Settings
from .stages import Pipeline
from .trials import Trial, Trials

_COMPUTE, _GRAPHICS = PIPELINES
_BY_STAGE = {"compute": _COMPUTE, "vertex": _GRAPHICS, "fragment": _GRAPHICS, "linked": _GRAPHICS}
_GRAPHICS_SHARE = 0.25
"""Without `--stage`. They then take about half of the time."""


def spirv_pipelines(stages: tuple[str, ...]) -> list[Pipeline]:
    """Those that `--stage` asks for. Raises an error if that is none."""
    if pipelines := list(
        dict.fromkeys(_BY_STAGE[s] for s in stages or _BY_STAGE if s in _BY_STAGE)
    ):
        return pipelines
    raise NirfuzzError("SPIR-V is written for compute shaders, and for vertex with fragment")


def require_spirv_profile(profile: str | None) -> None:
    if profile not in (None, *PROFILES):
        raise NirfuzzError(f"SPIR-V is written only of the profiles {', '.join(PROFILES)}")


class DriverTrials(Trials):
    """Each shader has one check, of all the steps that `--pass` names."""

    def draw(self, choices: Choices, focus: PassRequest) -> Trial:
        assert self.target.driver
        pipelines = spirv_pipelines(self.settings.stages)
        pipeline = pipelines[choices.chance(_GRAPHICS_SHARE)] if pipelines[1:] else pipelines[0]
        profile = self.settings.profile or draw_profile(choices, pipeline)
        lacks = self.target.driver.lacks
        shader = draw_for_spirv(choices, profile, self.settings.size, pipeline, lacks)
        return Trial(shader, focus, profile, choices)

    def chains(self, trial: Trial, checker: Checker) -> Iterator[ChainRequest]:
        yield ChainRequest(tuple(request.call() for request in self.passes), QUICK)

    def is_asked_about(self, outcome: Outcome) -> bool:
        return True


def trials_for(target: Target, settings: Settings, baseline: Target | None = None) -> Trials:
    return (DriverTrials if target.driver else Trials)(target, settings, baseline)
