"""What a real driver does, recorded for the fast campaigns on NIR alone to draw from."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Self

from ...generators.choices import Choices, SeededChoices
from ...generators.options import EXACTNESS_OPTIONS
from ...generators.program import DEFAULT_SIZE
from ...generators.spirv.drawing import PIPELINES, draw_for_spirv, draw_profile
from ...generators.stages.header import OF_THE_INTERFACE
from ...ir.clone import clone
from ...ir.errors import NirfuzzError
from ...ir.stages import Stage
from ...ir.text.loader import parse
from ...ir.text.printer import print_shader
from ..importing.preparation import give_plain_names
from ..model.driver import Trace
from ..model.target import NotAcceptedError, Target
from .seeds import usable_text

_PIPELINES = (PIPELINES[0],) * 10 + (PIPELINES[1],) * 2
_STEPS_BETWEEN_CAPTURES = 9
_LONGEST_STRETCH = 8


@dataclass(frozen=True)
class Preset:
    """One driver's options, the order of its passes, and shaders as it has them midway."""

    options: Mapping[str, Mapping[str, int]]
    """By stage."""
    orders: Mapping[str, Sequence[Sequence[str]]]
    """By the first stage of the pipelines that they are from."""
    captured: Sequence[str]
    """Compute shaders."""

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def text(self) -> str:
        return json.dumps(asdict(self))

    def options_for(self, stage: str) -> Mapping[str, int]:
        return self.options.get(stage) or self.options[Stage.VERTEX]

    def stretch(self, choices: Choices, stage: str, first: str) -> Sequence[str]:
        """The passes that the driver runs after one of its calls of `first`, if it has any."""
        order = choices.pick(self.orders[Stage.COMPUTE if stage == Stage.COMPUTE else Stage.VERTEX])
        if not (places := [place for place, name in enumerate(order) if name == first]):
            return ()
        return order[choices.pick(places) + 1 :][: choices.between(1, 2 * _LONGEST_STRETCH)]


def _drawable(options: Mapping[str, int]) -> dict[str, int]:
    """The generator lays out a shader's inputs and outputs, and so keeps the options on those."""
    left_out = EXACTNESS_OPTIONS.union(OF_THE_INTERFACE)
    return {name: value for name, value in options.items() if name not in left_out}


def _captures(trace: Trace, number: int, target: Target) -> list[str]:
    """Those that the bridge can take back, which the driver's own intrinsics rule out."""
    texts = []
    for step in trace.steps[number % _STEPS_BETWEEN_CAPTURES :: _STEPS_BETWEEN_CAPTURES]:
        with suppress(NirfuzzError, NotAcceptedError):
            give_plain_names(shader := clone(step.after[0].fetch()))
            shader.options = _drawable(trace.options[Stage.COMPUTE])
            texts.append(usable_text(parse(print_shader(shader)), target))
    return texts


def record_preset(of_a_driver: Target, target: Target) -> Preset:
    """It has the driver compile a dozen shaders, which are the same each time."""
    assert of_a_driver.driver
    options: dict[str, Mapping[str, int]] = {}
    orders: dict[str, list[Sequence[str]]] = {}
    captured: list[str] = []
    names = {alias: spec.name for spec in target.passes.values() for alias in spec.aliases}
    for number, stages in enumerate(_PIPELINES):
        choices, lacks = SeededChoices(0, number), of_a_driver.driver.lacks
        shader = draw_for_spirv(choices, draw_profile(choices, stages), DEFAULT_SIZE, stages, lacks)
        with suppress(NotAcceptedError):
            trace = of_a_driver.load(shader).trace()
            options |= {stage: _drawable(given) for stage, given in trace.options.items()}
            orders.setdefault(stages[0], []).append([names.get(n, n) for n in trace.passes])
            captured += _captures(trace, number, target) if Stage.COMPUTE in stages else ()
    if len(orders) < len(PIPELINES):
        raise NirfuzzError(f"{of_a_driver.name} compiles too few shaders to record a preset")
    return Preset(options, orders, captured)
