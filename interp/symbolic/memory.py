"""Gives each variable, register, window and resource of a symbolic run its region."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache

from ...ir.flags import Mode
from ...ir.nodes import Function, Intrinsic, Variable
from ..interface import GLOBAL_KEY, ResourceKey, is_external
from ..policy import INDETERMINATE
from ..storage import (
    check_window,
    initial_bytes,
    internal_sizes,
    is_shared_block,
    owned_by_call,
    unsupported_variable,
)
from .nodes import Node
from .space import WORD, Bytes, Space, Words, either, unknown_words
from .state import State
from .values import Region


class Memory:
    """The regions of one symbolic run. Each is made when it is first reached."""

    def __init__(self, state: State, intrinsics: Sequence[Intrinsic]) -> None:
        self.state = state
        self.external = {
            placement.space: Space(state.graph, unknown_words(state.graph, placement.space))
            for placement in state.world.placements.values()
        }
        self._sizes = internal_sizes(state.shader, intrinsics)
        self._regions: dict[object, Region | None] = {}

    def _first_words(self, key: Hashable, known: dict[int, int]) -> Words:
        """For an allocation whose bytes are undefined, but for those that are `known`."""
        state, graph = self.state, self.state.graph
        unknown = unknown_words(graph, state.junk_name(key), INDETERMINATE * state.is_source)

        @cache
        def word_at(start: int) -> Bytes:
            data, marks = unknown(graph.const(start, 64))
            places = [place for place in range(WORD) if start + place in known]
            others = ~sum(0xFF << 8 * place for place in places)
            bits = sum(known[start + place] << 8 * place for place in places)
            return Bytes(graph(data & others | bits), graph(marks & others))

        def first_word(address: Node) -> Bytes:
            if address.value is not None:
                return word_at(address.value)
            result = unknown(address)
            for start in sorted({at - at % WORD for at in known}):
                result = either(graph, address.eq(start), word_at(start), result)
            return result

        return first_word

    def internal(self, owner: object) -> Region:
        """The region of a variable, of a register's declaration, or of a mode's window."""
        if (region := self._regions.get(owner)) is None:
            graph, (size, mode) = self.state.graph, self._sizes[owner]
            key: Hashable = mode
            known = dict(enumerate(self.state.shader.constant_data * (owner == Mode.CONSTANT)))
            if isinstance(owner, Variable):
                key = owner.name
                known = {} if owner.initializer is None else dict(initial_bytes(owner))
            space = Space(graph, self._first_words(key, known))
            region = Region(space, graph.const(0, 64), graph.const(size, 64), mode)
            self._regions[owner] = region
        return region

    def _resource(self, key: ResourceKey) -> Region | None:
        if (placement := self.state.world.placements.get(key)) is None:
            return None
        space = self.external[placement.space]
        region = Region(space, placement.start, placement.size, key.mode, sides=placement.sides)
        region.is_global = key == GLOBAL_KEY
        return region

    def bound(self, mode: int, binding: int = 0) -> Region | None:
        """What an access by offset reaches. `None` if the source has no such resource."""
        state, key = self.state, ResourceKey(mode, 0, binding)
        check_window(state.shader, mode)
        if mode in self._sizes:
            return self.internal(mode)
        if key not in self._regions:
            if not state.is_source and key != GLOBAL_KEY:
                state.world.interface.check_lowered_access(mode, binding)
            self._regions[key] = self._resource(key)
        return self._regions[key]

    def of_variable(self, var: Variable) -> Region | None:
        if var in self._sizes:
            return self.internal(var)
        if var not in self._regions:
            state = self.state
            if is_shared_block(var):
                size = state.graph.const(var.type.size, 64)
                region: Region | None = replace(self.internal(Mode.SHARED), size=size)
            elif not is_external(var):
                raise unsupported_variable(var)
            elif region := self._resource(state.world.interface.match(var, state.shader)):
                region.access, region.format = var.access, var.format
            self._regions[var] = region
        return self._regions[var]

    def common_spaces(self) -> dict[str, tuple[Space, int]]:
        """Those that other invocations may write, each with its modes, by name."""
        modes: dict[str, int] = {}
        for key, placement in self.state.world.placements.items():
            modes[placement.space] = modes.get(placement.space, 0) | key.mode & Mode.OBSERVABLE
        spaces = {name: (self.external[name], mode) for name, mode in modes.items() if mode}
        for owner, (_, mode) in self._sizes.items():
            if mode == Mode.SHARED:
                name = f"shared {owner.name}" if isinstance(owner, Variable) else "shared"
                while name in spaces:
                    name += "'"
                spaces[name] = self.internal(owner).space, mode
        return spaces

    def enter(self, function: Function) -> None:
        for owner in owned_by_call(function):
            self._regions.pop(owner, None)
