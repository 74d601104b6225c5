"""Derefs, and the intrinsics that go through them, on a symbolic input."""

from collections.abc import Iterator, Sequence
from itertools import product

from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Deref, Instr, Intrinsic, Phi, Undef, as_deref
from ...ir.types import Indexable, Struct, Vector
from ..lowering.addressing import WINDOWS, array_stride, copied_bytes, wildcard_offsets
from ..terms import FALSE, Term
from .access import Accessor, Piece
from .arithmetic import inherited_mark
from .graph import MAX_NODES
from .memory import Memory
from .nodes import Node
from .space import WORD
from .state import State
from .values import Pointer, Scalar, pointer_to

MEMCPY_BOUND = 64
"""A memcpy whose size depends on the input is followed for this many bytes."""


def misaligned(offset: Node, multiple: int, remainder: int) -> Term:
    return (offset & multiple - 1).ne(remainder)


def _pieces(goals: Sequence[int], origins: Sequence[int], when: Node) -> Iterator[Piece]:
    """Bytes that follow each other on both sides, in aligned groups of up to a word."""
    start = 0
    while start < len(goals):
        size = next(
            size
            for size in (WORD, 2, 1)
            if all(
                side[start] % size == 0
                and list(side[start : start + size]) == list(range(side[start], side[start] + size))
                for side in (goals, origins)
            )
        )
        yield Piece(goals[start], origins[start], size, when)
        start += size


class Derefs:
    def __init__(self, state: State, memory: Memory, accessor: Accessor) -> None:
        self.state = state
        self.graph = state.graph
        self.memory = memory
        self.accessor = accessor

    def moved(self, pointer: Pointer, by: Term | int) -> Pointer:
        return pointer._replace(offset=self.graph(pointer.offset + by))

    def voided(self, pointer: Pointer, when: Term) -> Pointer:
        return pointer._replace(is_void=self.graph(pointer.is_void | when))

    def execute(self, deref: Deref) -> None:
        state = self.state
        bad: Term = FALSE
        if deref.var is not None:
            pointer = pointer_to(self.graph, self.memory.of_variable(deref.var))
        elif deref.kind == "cast":
            pointer, bad = self._cast(deref, state.value(deref.srcs[0])[0].bits)
        else:
            pointer, bad = self._follow(deref, self._as_pointer(state.value(deref.srcs[0])[0].bits))
        mark = state.unmarked
        if state.is_source:
            mark = inherited_mark(state, [state.value(src)[0].mark for src in deref.srcs])
            mark = self.graph(mark | bad.resize(8))
        state.define(deref, [Scalar(pointer, mark)] * deref.width)

    @staticmethod
    def _as_pointer(component: Node | Pointer) -> Pointer:
        assert isinstance(component, Pointer)
        return component

    def _follow(self, deref: Deref, pointer: Pointer) -> tuple[Pointer, Term]:
        """The pointer one link on, and when it leaves its array."""
        parent = as_deref(deref.srcs[0])
        whole = parent.type
        if deref.kind == "array_wildcard":
            return pointer, FALSE
        if deref.kind == "struct":
            assert isinstance(whole, Struct)
            return self.moved(pointer, whole.offsets[deref.field]), FALSE
        index = self.state.bits(deref.srcs[1])[0]
        index = self.graph(index.resize(64, signed=index.bits > 1))
        if deref.kind == "ptr_as_array":
            return self.moved(pointer, index * array_stride(parent)), FALSE
        assert isinstance(whole, Indexable)
        return self.moved(pointer, index * whole.step), ~index.ult(whole.length or 1 << 31)

    def _cast(self, cast: Deref, value: Node | Pointer) -> tuple[Pointer, Term]:
        if isinstance(value, Pointer):
            pointer = value
        elif cast.modes in (Mode.GLOBAL, *WINDOWS) and cast.width == 1:
            pointer = pointer_to(self.graph, self.memory.bound(cast.modes))
            pointer = self.moved(pointer, value.resize(64))
        elif isinstance(cast.srcs[0], Undef | Phi):
            pointer = pointer_to(self.graph, None)
        else:
            raise UnsupportedError("no semantics for a cast from a number to this mode")
        if cast.align_mul:
            bad = misaligned(pointer.offset, cast.align_mul, cast.align_offset)
            return self.voided(pointer, bad), bad
        return pointer, FALSE if pointer is value else misaligned(
            pointer.offset, cast.type.align, 0
        )

    def pointer(self, deref: Instr, when: Node | None = None) -> Pointer:
        return self._as_pointer(self.state.steering(deref, when=when)[0])

    def access(self, instr: Intrinsic) -> None:
        """A load or a store."""
        deref = as_deref(instr.srcs[0])
        leaf, accessor = deref.type, self.accessor
        assert isinstance(leaf, Vector)
        act = accessor.load_vector if instr.op.action == "load" else accessor.store_vector
        act(instr, self.pointer(deref), leaf.step, leaf.bits == 1)

    def copy(self, instr: Intrinsic) -> None:
        """Leaf by leaf, each side in its own layout."""
        accessor, true = self.accessor, self.graph.true
        dst, src = map(as_deref, instr.srcs)
        goal, origin = self.pointer(dst), self.pointer(src)
        goal_data, padding, goal_booleans = copied_bytes(dst.type)
        origin_data, _, origin_booleans = copied_bytes(src.type)
        goal_starts, origin_starts = wildcard_offsets(dst), wildcard_offsets(src)
        sides = _tiled(goal_data, goal_starts), _tiled(origin_data, origin_starts)
        accessor.copy(instr, goal, origin, list(_pieces(*sides, true)))
        for (goal_start, origin_start), ((to, goal_leaf), (at, leaf)) in product(
            zip(goal_starts, origin_starts, strict=True),
            zip(goal_booleans, origin_booleans, strict=True),
        ):
            offsets = (origin_start + at + n * leaf.step for n in range(leaf.width))
            truths = [accessor.load(origin, offset, 1, 0, True) for offset in offsets]
            for n, truth in enumerate(truths):
                accessor.store(goal, goal_start + to + n * goal_leaf.step, truth, 0, True)
        if self.state.is_source:
            padding = _tiled(padding, goal_starts)
            for piece in _pieces(padding, padding, true):
                accessor.forget(goal, piece.goal, piece.size)

    def memcpy(self, instr: Intrinsic) -> None:
        state, graph = self.state, self.graph
        size = graph(state.steering_bits(instr.srcs[2]).resize(64))
        if size.is_zero:
            return
        goal, origin = (self.pointer(deref, graph(size.ne(0))) for deref in instr.srcs[:2])
        if size.value and size.value <= MAX_NODES:
            followed = size.value
            pieces = list(_pieces(range(followed), range(followed), graph.true))
        else:
            followed = min(size.most, MEMCPY_BOUND)
            step = next(n for n in (WORD, 2, 1) if size.remainder(n) == 0)
            pieces = [Piece(at, at, step, graph(size.ugt(at))) for at in range(0, followed, step)]
        self.accessor.copy(instr, goal, origin, pieces)
        state.give_up(
            state.path.condition & size.ugt(followed),
            f"no memcpy of a variable size moves over {MEMCPY_BOUND} bytes",
        )


def _tiled(offsets: list[int], starts: list[int]) -> list[int]:
    return [start + offset for start in starts for offset in offsets]
