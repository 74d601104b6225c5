"""Stores that fill an array with one member of each record of another."""

from ...ir.flags import Mode
from ...ir.nodes import Instr
from ...ir.types import Array, Field, Struct, Type, Vector
from ..places import Place, Places
from ..scope import Scope
from ..shapes import with_layout

_NEAR_MISS = 0.15


def gather(scope: Scope, places: Places) -> None:
    choices, builder = scope.choices, scope.builder
    leaf = Vector("uint", choices.pick((1, 1, 2)))
    member: Type = Array(leaf, 2) if choices.chance(0.3) else leaf
    twins = Struct(scope.program.name("Twins"), (Field("a", member), Field("b", member)))
    length = choices.between(2, 3)

    def array_of(element: Type) -> Place:
        type_ = with_layout(choices, Array(element, length), 0)
        return Place(places.add_variable(Mode.FUNCTION_TEMP, type_), (), type_)

    def load(place: Place) -> Instr:
        return builder.intrinsic("load_deref", places.deref(place), width=leaf.width)

    record: Type = twins if choices.chance(0.5) else Array(member, 2)
    records, goal = array_of(record), array_of(member)
    which = choices.choose(2)
    for index in range(length - choices.chance(_NEAR_MISS)):
        origin = records.inside(index).inside(which ^ choices.chance(_NEAR_MISS))
        for to, part in zip(_leaves(goal.inside(index)), _leaves(origin), strict=True):
            value = load(part)
            builder.intrinsic("store_deref", places.deref(to), value)
    scope.add(load(_leaves(goal)[-1]))


def _leaves(whole: Place) -> list[Place]:
    return [place for place in whole.subtree() if isinstance(place.type, Vector)]
