"""A pass that numbers inputs and outputs for a driver gives each slot a number of its own.

Runs go by location, so refinement cannot tell.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ....interp.lowering.graphics.windows import slot_number
from ....ir.flags import Mode
from ....ir.locations import COMPONENTS, spans_of
from ....ir.nodes import Intrinsic, Shader
from ...model.outcome import Outcome
from ...model.pass_spec import PassSpec
from .contract import Contract, Evidence, breach

_SIDES = {Mode.SHADER_IN: "in", Mode.SHADER_OUT: "out"}


class _Numbered(NamedTuple):
    side: str
    slot: int
    base: int


def _of_intrinsics(stage: Shader) -> Iterator[_Numbered]:
    for op in (i.op for i in stage.own_instructions() if isinstance(i, Intrinsic)):
        if op.io.slot.location:
            side, first = "in" if op.action == "function" else "out", slot_number(op.io.slot)
            yield from (
                _Numbered(side, first + n, op.io.base + n) for n in range(op.io.slot_count or 1)
            )


def _of_variables(stage: Shader) -> Iterator[_Numbered]:
    for var in (var for var in stage.variables if var.mode in _SIDES):
        for slot, component, length, _ in spans_of(var, stage.stage):
            for n in range(slot, slot + -(-(component + length) // COMPONENTS)):
                yield _Numbered(
                    _SIDES[var.mode], slot_number(var.slot) + n, var.driver_location + n
                )


class Bases(Contract):
    """On the sides that the pass's `modes` name, or on both."""

    def binds(self, spec: PassSpec) -> bool:
        return "bases" in spec.contracts

    def judge(self, evidence: Evidence) -> Outcome | None:
        if evidence.live is None or not evidence.live.settings.is_thorough:
            return None
        sides = evidence.chain[-1].named_arguments.get("modes", frozenset(_SIDES.values()))
        assert isinstance(sides, frozenset)
        for stage in evidence.after.stages:
            numbered = (_of_intrinsics if stage.info.io_lowered else _of_variables)(stage)
            asked = {each for each in numbered if each.side in sides}
            if len({(side, base) for side, _, base in asked}) < len(asked):
                return breach("the pass gives two slots one base")
            if len({(side, slot) for side, slot, _ in asked}) < len(asked):
                return breach("the pass gives one slot two bases")
        return None


CONTRACT = Bases()
