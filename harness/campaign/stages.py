"""Which stages a campaign's cases have."""

from collections.abc import Iterable
from typing import Final, TypeAlias

from ...generators.choices import Choices
from ...generators.stages.header import PAIRS
from ...ir.errors import NirfuzzError, nearest_hint
from ...ir.stages import GRAPHICS_STAGES, Stage
from ..model.pass_spec import PassSpec

Pipeline: TypeAlias = tuple[Stage, ...]

_COMPUTE: Pipeline = (Stage.COMPUTE,)
_TO_FRAGMENTS = 4
"""How many times as often a vertex shader is linked to a fragment shader as others are linked."""
_PIPELINES: dict[str, list[Pipeline]] = {
    **{stage.lower(): [(stage,)] for stage in (Stage.COMPUTE, *GRAPHICS_STAGES)},
    "linked": [*PAIRS, *[(Stage.VERTEX, Stage.FRAGMENT)] * (_TO_FRAGMENTS - 1)],
}
_WITH_PEERS = _PIPELINES | {
    stage.lower(): [(stage, Stage.FRAGMENT)] for stage in (Stage.VERTEX, Stage.TESS_EVAL)
}
"""These run once for each vertex that the next stage reads."""
_TO_COMPUTE = 9
MOSTLY_COMPUTE: Final = (*["compute"] * 24, *["fragment"] * 3, "vertex", "tess_ctrl", "geometry")
"""For a few passes that suit every stage. Graphics then take about a third of the time."""
MOSTLY_GRAPHICS: Final = (*_PIPELINES, *["compute", "fragment"] * 3)
NAMES: Final = (*_PIPELINES, "all")


def read_stages(text: str) -> tuple[str, ...]:
    """As `--stage` takes them."""
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in NAMES:
            hint = nearest_hint(name, NAMES) or f"; there are: {', '.join(NAMES)}"
            raise NirfuzzError(f"unknown stage '{name}'{hint}")
    return tuple(name for name in _PIPELINES if name in names or "all" in names)


def pipelines_for(spec: PassSpec | None, names: Iterable[str]) -> list[list[Pipeline]]:
    """Those of each name that the pass can run on.

    With no names it is compute, or for a pass that is not for compute, all that it is for. One
    that compares invocations gets every stage, as each has its own rules for what they share.
    """
    if not (names := list(names)):
        names = list(_PIPELINES) if spec and not spec.suits(_COMPUTE) else ["compute"]
        if spec and spec.needs_peers:
            names = ["compute"] * _TO_COMPUTE + [name for name in _PIPELINES if name != "geometry"]
    pipelines = _WITH_PEERS if spec and spec.needs_peers else _PIPELINES
    groups = ([p for p in pipelines[name] if not spec or spec.suits(p)] for name in names)
    return [group for group in groups if group]


def is_fuzzed_by_default(spec: PassSpec, names: Iterable[str]) -> bool:
    return spec.in_default_set and bool(pipelines_for(spec, list(names) or ["compute"]))


def draw_pipeline(choices: Choices, groups: list[list[Pipeline]]) -> Pipeline:
    """It draws nothing where there is no choice."""
    group = choices.pick(groups) if groups[1:] else groups[0]
    return choices.pick(group) if group[1:] else group[0]
