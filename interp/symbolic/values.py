"""What an instruction holds in a symbolic run: bits or a pointer, and marks."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ...ir.errors import UnsupportedError
from ..terms import select
from .graph import Graph
from .nodes import Node
from .space import Space


@dataclass(eq=False)
class Region:
    """One allocation."""

    space: Space
    start: Node
    size: Node
    mode: int
    access: int = 0
    """The flags of its variable."""
    format: str = "none"
    is_global: bool = False
    """Whether it is all of global memory, so that an offset into it is an address."""
    sides: tuple[Node, ...] = ()
    """Of an image."""


class Pointer(NamedTuple):
    """An offset into one of several regions."""

    regions: tuple[tuple[Node, Region], ...]
    """What it points into, and when. Where no condition holds, it points at nothing."""
    offset: Node
    """Signed 64-bit."""
    is_void: Node
    """When it breaks a claim of alignment, or is past the edge of an image."""

    @property
    def is_global(self) -> bool:
        return any(region.is_global for _, region in self.regions)


class Scalar(NamedTuple):
    """One component of a value, with its mark."""

    bits: Node | Pointer
    mark: Node


Value: TypeAlias = list[Scalar]


def pointer_to(graph: Graph, region: Region | None) -> Pointer:
    return Pointer(((graph.true, region),) if region else (), graph.const(0, 64), graph.false)


def as_bits(component: Node | Pointer) -> Node:
    """Only a global pointer has bits that mean something."""
    if isinstance(component, Node):
        return component
    if not component.is_global:
        raise UnsupportedError("no semantics for the bits of a pointer that is not global")
    return component.offset


def blend(graph: Graph, condition: Node, a: Node | Pointer, b: Node | Pointer) -> Node | Pointer:
    """`a` if `condition` holds, and otherwise `b`."""
    pointers = [part for part in (a, b) if isinstance(part, Pointer)]
    if not pointers or any(pointer.is_global for pointer in pointers):
        bits = graph(select(condition, as_bits(a), as_bits(b)))
        if len(pointers) < 2:
            return bits
    # A number in place of any other pointer is a null or an undef, and points at nothing.
    a, b = (part if isinstance(part, Pointer) else pointer_to(graph, None) for part in (a, b))
    first, second = ({region: when for when, region in part.regions} for part in (a, b))
    regions = (
        (graph(select(condition, first.get(r, graph.false), second.get(r, graph.false))), r)
        for r in first | second
    )
    return Pointer(
        tuple(choice for choice in regions if not choice[0].is_zero),
        graph(select(condition, a.offset, b.offset)),
        graph(select(condition, a.is_void, b.is_void)),
    )
