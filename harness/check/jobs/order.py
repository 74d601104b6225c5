"""What a lowering is told to do, and what that demands of each kind of instruction."""

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeAlias, TypeVar

from ....ir.nodes import Instr, Intrinsic, Shader
from ...model.parameters import Argument

_Kind = TypeVar("_Kind", bound=Instr)


class Demand(IntEnum):
    """What must become of one kind of instruction."""

    FREE = 0
    GOES = 1
    STAYS = 2


Form: TypeAlias = tuple[str, Demand]
"""A kind of instruction, in words."""
Forms: TypeAlias = Iterator[Form]


class Order(NamedTuple):
    """One stage, and what a pass is told to do with it."""

    shader: Shader
    arguments: Mapping[str, Argument]
    options: Mapping[str, int]
    has_effect: bool
    source: Shader
    """All that the pass was given."""

    def has(self, parameter: str, flag: str) -> bool:
        flags = self.arguments.get(parameter)
        return isinstance(flags, frozenset) and flag in flags

    def every(self, kind: type[_Kind]) -> Iterator[_Kind]:
        return (instr for instr in self.shader.own_instructions() if isinstance(instr, kind))

    def intrinsics(self) -> Iterator[Intrinsic]:
        return self.every(Intrinsic)

    def named(self, **demands: Demand) -> Forms:
        """The intrinsics of these names."""
        names = (instr.op.name for instr in self.intrinsics())
        return ((f"a {name}", demands[name]) for name in names if name in demands)


def if_asked(is_asked: object, otherwise: Demand = Demand.STAYS) -> Demand:
    return Demand.GOES if is_asked else otherwise


Job: TypeAlias = Callable[[Order], Forms]
