"""The symbolic input, which a source and its target share."""

from collections.abc import Hashable
from dataclasses import dataclass

from ...ir.nodes import Shader
from ..interface import GLOBAL_KEY, MAX_WORKGROUPS, Interface, Resource, ResourceKey
from ..lowering import lanes_in_a_run
from ..terms import select
from .graph import Graph
from .nodes import Node
from .reading import Reading
from .space import WORD

_APART = 1 << 40
_GROWTH_BITS = 30
_ADDRESS_BITS = 48
_SIDE_BITS, _LENGTH_BITS = 16, 30
"""For a side of an image, and for one that has no other."""
_ANY_IMAGE = 1 << 61
"""An image's sides bound its accesses, so its size need not."""


@dataclass
class Placement:
    """Where a resource lies, and how large it is."""

    resource: Resource
    space: str
    """The name of its address space. Resources that may overlap have the same."""
    start: Node
    size: Node
    sides: tuple[Node, ...] = ()


class World:
    """The variables of one proof's input: its memory, where its buffers lie, and its invocation."""

    def __init__(
        self,
        graph: Graph,
        shader: Shader,
        reading: Reading | None = None,
        is_numbered: bool = False,
    ) -> None:
        """`shader` is the source. If workgroups are numbered, their count fits the number."""
        self.graph = graph
        self.reading = reading or Reading()
        self.interface = Interface(shader)
        self.junk: dict[Hashable, str] = {}
        """The name of each variable or function that stands for undefined bits."""
        self.apart: dict[Node, int] = {}
        """For the variables that place buffers, values at which none overlaps another."""
        self.growths: list[Node] = []
        self.sides: list[Node] = []
        """The variables that size images. At 0, one is as small and as plain as can be."""
        self.placements: dict[ResourceKey, Placement] = {}
        for resource in self.interface.resources:
            self.placements[resource.key] = self._place(resource)
        self.invocations = lanes_in_a_run(shader)
        self.invocation = self._below("invocation", self.invocations)
        self.workgroup = [self._below(f"workgroup {axis}", MAX_WORKGROUPS) for axis in "xyz"]
        self.workgroups = [
            graph(group + self._below(f"later workgroups {axis}", MAX_WORKGROUPS) + 1)
            for group, axis in zip(self.workgroup, "xyz", strict=True)
        ]
        if is_numbered:
            x, y, z = (count.resize(64) for count in self.workgroups)
            fits = (x * y * z).ult(1 << 32)
            self.workgroup = [graph(select(fits, group, 0)) for group in self.workgroup]
            self.workgroups = [graph(select(fits, count, 1)) for count in self.workgroups]
        self.texture_seed = graph.variable("textures", 64)
        extents = (node for p in self.placements.values() for node in (p.start, p.size, *p.sides))
        self.watched = [*extents, *self.workgroup, *self.workgroups, self.texture_seed]
        """What a model must give values to, for an input to be made from it."""

    def _below(self, name: str, limit: int) -> Node:
        """Any 32-bit number under `limit`."""
        if limit == 1:
            return self.graph.const(0, 32)
        number = self.graph.variable(name, (limit - 1).bit_length()).resize(32)
        return self.graph(select(number.ult(limit), number, 0))

    def _place(self, resource: Resource) -> Placement:
        graph, number = self.graph, len(self.placements)
        space = resource.alias_class or f"resource {number}"
        size = graph.const(resource.size, 64)
        if resource.can_grow:
            self.growths.append(growth := graph.variable(f"growth {number}", _GROWTH_BITS))
            size = graph(growth.resize(64) + size)
        kin = [other.key for other in self.interface.resources if other.alias_class == space]
        if resource.key == GLOBAL_KEY or not kin:
            start = graph.const(0, 64)
        elif resource.key == kin[0] and GLOBAL_KEY not in kin:
            # Only distances matter.
            start = graph.const(_APART * (number + 1), 64)
        else:
            word = graph.variable(f"start {number}", _ADDRESS_BITS)
            self.apart[word] = _APART * (number + 1) // WORD
            start = graph(word.resize(64) * WORD)
        if resource.usual_sides:
            size = graph.const(_ANY_IMAGE, 64)
        return Placement(resource, space, start, size, self._sides(resource, number))

    def _sides(self, image: Resource, number: int) -> tuple[Node, ...]:
        graph, axes = self.graph, len(image.usual_sides)
        if not axes:
            return ()
        bits = _LENGTH_BITS if axes == 1 else _SIDE_BITS
        free = [graph.variable(f"side {axis} of {number}", bits) for axis in range(axes)]
        sides = [graph(side.resize(64) + 1) for side in free] + [graph.const(1, 64)] * (4 - axes)
        if image.may_repeat:
            free.append(repeats := graph.variable(f"repeats of {number}", bits))
            sides[-1] = graph(repeats.eq(0).resize(64))
        self.sides += free
        return tuple(sides)

    def junk_name(self, key: Hashable) -> str:
        return self.junk.setdefault(key, f"junk {len(self.junk)}")
