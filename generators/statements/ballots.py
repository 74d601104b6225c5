"""Sets of invocations as bits: ballots, masks, and the operations that read them."""

from collections.abc import Callable

from ...ir.nodes import Instr
from ...ir.traits import Trait
from ..scope import Scope

_OF_SPIRV = 32, 4
_SHAPES = ((32, 1), (32, 1), (64, 1), (32, 2), (64, 2), _OF_SPIRV, _OF_SPIRV)
_RELATIONS = ("eq", "lt", "le", "gt", "ge")
_COUNTS = ("reduce", "inclusive", "exclusive")


def draw_shape(scope: Scope, is_operand: bool = False) -> tuple[int, int]:
    """It has a bit for each place of the subgroup."""
    if is_operand and not scope.program.allows(Trait.SHORT_BALLOTS):
        return _OF_SPIRV
    size = scope.program.shader.subgroup_size
    return scope.choices.pick([(bits, width) for bits, width in _SHAPES if bits * width >= size])


def constant_ballot(scope: Scope, members: int) -> Instr:
    bits, width = draw_shape(scope, is_operand=True)
    return scope.builder.const(bits, *(members >> bits * word for word in range(width)))


class Ballots:
    """Adds ballots and what reads them."""

    def __init__(self, scope: Scope, truth: Callable[[], Instr]) -> None:
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self._truth = truth

    def _ballot(self, bits: int, width: int) -> Instr:
        choices, builder = self.choices, self.builder
        if choices.chance(0.25):
            name = f"load_subgroup_{choices.pick(_RELATIONS)}_mask"
            return builder.intrinsic(name, bits=bits, width=width)
        truth = self.scope.constant(1, 1) if choices.chance(0.15) else self._truth()
        return builder.intrinsic("ballot", truth, bits=bits, width=width)

    def word(self) -> Instr:
        ballot = self._ballot(32, max(1, self.scope.program.shader.subgroup_size // 32))
        return self.builder.swizzle(ballot, 0) if ballot.width > 1 else ballot

    def _operand(self, bits: int, width: int) -> Instr:
        """The same in all invocations, as `inverse_ballot` needs. Bits past the end are free."""
        choices, form = self.choices, self.choices.choose(6)
        if form == 0:
            members = choices.pick((0, -1, 1, 2, 5, -2, choices.bits(128)))
            return self.builder.const(bits, *(members >> bits * word for word in range(width)))
        if form == 1:
            return self.scope.uniform(bits, width)
        ballot = self.builder.intrinsic("ballot", self._truth(), bits=bits, width=width)
        return self.builder.alu("inot", ballot) if form == 2 else ballot

    def add(self) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        form = choices.choose(8)
        if form < 2:
            scope.add(self._ballot(*draw_shape(scope)))
            return
        if form < 4:
            is_set = builder.intrinsic(
                "inverse_ballot", self._operand(*draw_shape(scope, is_operand=True)), bits=1
            )
            if choices.chance(0.3):
                scope.add(is_set)
            scope.add(builder.alu("inot", is_set))
            return
        ballot = (self._ballot if choices.chance(0.4) else self._operand)(*_OF_SPIRV)
        if form < 6:
            scope.add(builder.intrinsic(f"ballot_bit_count_{choices.pick(_COUNTS)}", ballot))
        elif form == 6:
            # An empty one has no such bit.
            scope.add(builder.intrinsic(f"ballot_find_{choices.pick('lm')}sb", ballot), risky=True)
        else:
            lane = scope.below(scope.program.shader.subgroup_size)
            scope.add(builder.intrinsic("ballot_bitfield_extract", ballot, lane, bits=1))
