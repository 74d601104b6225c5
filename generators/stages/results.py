"""Gives each invocation of a graphics stage its own stretch of the output buffer."""

from ...ir.nodes import Instr
from ...ir.stages import Stage
from ..scope import Scope
from .header import StagePlan
from .system_values import SystemValues

_ALIGNMENT = 16


class Results:
    """For the values that no output of the stage has room for."""

    def __init__(self, scope: Scope, plan: StagePlan, system_values: SystemValues) -> None:
        self.scope, self._room = scope, None
        if plan.is_alone:
            return
        # A linked stage before the last leaves its work in its outputs alone.
        if plan.stage == Stage.FRAGMENT and not plan.is_linked:
            index = self._corner(system_values.load("frag_coord"))
        elif plan.stage == Stage.TESS_CTRL and not plan.is_linked:
            index = system_values.load("invocation_id")
        else:
            scope.has_own_results = False
            return
        self._room = scope.builder.const(32, 0)
        scope.output_base = scope.builder.alu("imul", index, self._room)

    def _corner(self, position: Instr) -> Instr:
        builder = self.scope.builder
        pixel = builder.alu("f2u32", builder.swizzle(position, 0, 1))
        odd = builder.alu("iand", pixel, builder.const(32, 1, 1))
        row = builder.alu("ishl", builder.swizzle(odd, 1), self.scope.constant(1))
        return builder.alu("ior", builder.swizzle(odd, 0), row)

    def fit(self) -> None:
        """Once all are stored."""
        if self._room:
            self._room.values = ((self.scope.program.output_bytes // _ALIGNMENT + 1) * _ALIGNMENT,)
