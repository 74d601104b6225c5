"""Forms the pointers that the links, bases and displacements of `lowering.core` describe."""

from ...ir.nodes import Deref, Instr
from ..lowering.addressing import lower_deref
from ..lowering.core import (
    Base,
    Buffer,
    Cast,
    Displacement,
    Element,
    Index,
    Move,
    Offset,
    Register,
    Start,
    Texel,
)
from ..terms import FALSE, Term, any_of
from .arithmetic import inherited_mark
from .memory import Memory
from .nodes import Node
from .state import State
from .values import Pointer, Scalar, as_bits, pointer_to


def _misaligned(offset: Node, multiple: int, remainder: int) -> Term:
    return (offset & multiple - 1).ne(remainder)


def _as_pointer(component: Node | Pointer) -> Pointer:
    assert isinstance(component, Pointer)
    return component


class Addresses:
    """The pointers of one symbolic run.

    An invalid link marks a source's pointer indeterminate. A broken claim of alignment, or a texel
    past the edge, makes any pointer void.
    """

    def __init__(self, state: State, memory: Memory) -> None:
        self.state = state
        self.graph = state.graph
        self.memory = memory

    def _moved(self, pointer: Pointer, by: Term | int) -> Pointer:
        return pointer._replace(offset=self.graph(pointer.offset + by))

    def _voided(self, pointer: Pointer, when: Term) -> Pointer:
        return pointer._replace(is_void=self.graph(pointer.is_void | when))

    def follow(self, deref: Deref) -> None:
        state, link = self.state, lower_deref(deref)
        bad: Term = FALSE
        if isinstance(link, Start):
            pointer = pointer_to(self.graph, self.memory.of_variable(link.variable))
        elif isinstance(link, Move):
            pointer = self._moved(_as_pointer(state.value(link.parent)[0].bits), link.by)
        elif isinstance(link, Index):
            pointer, bad = self._index(link)
        else:
            pointer, bad = self._cast(link)
        mark = state.unmarked
        if state.is_source:
            mark = inherited_mark(state, [state.value(src)[0].mark for src in deref.srcs])
            mark = self.graph(mark | bad.resize(8))
        state.define(deref, [Scalar(pointer, mark)] * deref.width)

    def _index(self, link: Index) -> tuple[Pointer, Term]:
        parent = _as_pointer(self.state.value(link.parent)[0].bits)
        index = self.state.bits(link.index)[0]
        index = self.graph(index.resize(64, signed=index.bits > 1))
        pointer = self._moved(parent, index * link.stride)
        return pointer, FALSE if link.bound is None else ~index.ult(link.bound)

    def _cast(self, cast: Cast) -> tuple[Pointer, Term]:
        value = self.state.value(cast.source)[0].bits
        if isinstance(value, Pointer):
            pointer = value
        elif mode := cast.window_of_number():
            pointer = self._moved(pointer_to(self.graph, self.memory.bound(mode)), value.resize(64))
        else:
            pointer = pointer_to(self.graph, None)
        if cast.multiple:
            bad = _misaligned(pointer.offset, cast.multiple, cast.remainder)
            return self._voided(pointer, bad), bad
        return pointer, FALSE if pointer is value else _misaligned(pointer.offset, cast.natural, 0)

    def held(self, instr: Instr, when: Node | None = None) -> Pointer:
        """For a use on this path, where `when` holds. The run stops if it is not defined."""
        return _as_pointer(self.state.steering(instr, when=when)[0])

    def base(self, base: Base) -> Pointer:
        if isinstance(base, Instr):
            return self.held(base)
        if isinstance(base, Register):
            return pointer_to(self.graph, self.memory.internal(base.owner))
        return self._buffer(base)

    def _buffer(self, buffer: Buffer) -> Pointer:
        graph, mode = self.graph, buffer.mode
        if buffer.binding is None:
            return pointer_to(graph, self.memory.bound(mode))
        binding = self.state.steering_bits(buffer.binding)
        if binding.value is not None:
            return pointer_to(graph, self.memory.bound(mode, binding.value))
        numbers = {key.binding for key in self.state.world.placements if key.mode == mode}
        regions = ((graph(binding.eq(n)), self.memory.bound(mode, n)) for n in sorted(numbers))
        chosen = tuple((when, region) for when, region in regions if region and not when.is_zero)
        return pointer_to(graph, None)._replace(regions=chosen)

    def displaced(self, base: Pointer, by: Displacement) -> Pointer:
        if by is None:
            return base
        if isinstance(by, Element):
            return self._element(base, by)
        return self._texel(base, by) if isinstance(by, Texel) else self._offset(base, by)

    def _offset(self, base: Pointer, by: Offset) -> Pointer:
        offset = self.state.steering_bits(by.value).resize(64) << by.shift
        if by.base:
            offset = (offset.resize(32) + by.base).resize(64)
        pointer = self._moved(base, offset)
        return self._voided(pointer, _misaligned(pointer.offset, by.multiple, by.remainder))

    def _element(self, base: Pointer, by: Element) -> Pointer:
        element: Term = self.graph.const(by.first, 32)
        if by.index is not None:
            element += self.state.steering_bits(by.index).resize(32)
        return self._moved(base, element.resize(64) * by.stride)

    def _texel(self, image: Pointer, texel: Texel) -> Pointer:
        state, graph, extent = self.state, self.graph, texel.extent
        coordinates = list(map(as_bits, state.steering(texel.coordinates, len(extent))))
        index: Term = graph.const(0, 64)
        for size, coordinate in zip(extent[::-1], coordinates[::-1], strict=True):
            index = index * size + coordinate.resize(64)
        pairs = zip(extent, coordinates, strict=True)
        outside = any_of(~at.resize(64).ult(size) for size, at in pairs)
        if texel.level is not None:
            outside |= state.steering_bits(texel.level).ne(0)
        start = image.offset // texel.handle_bytes * texel.image_bytes
        return self._voided(image._replace(offset=graph(start + index * texel.stride)), outside)
