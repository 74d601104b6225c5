"""Loads, stores, atomics and copies through derefs."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ...ir.flags import Access, Mode, Semantics
from ...ir.nodes import Deref, Instr, as_deref
from ...ir.traits import Trait
from ...ir.types import VECTOR_WIDTHS, Array, Struct, Vector
from ..places import Place, Places, Root
from ..scope import Scope
from ..shapes import is_tight

_ATOMICS = (
    "iadd",
    "xchg",
    "cmpxchg",
    "umin",
    "imax",
    "iand",
    "ior",
    "ixor",
    "imin",
    "umax",
    "isub",
)
_RARE_ATOMICS = ("fadd", "fmin", "fmax", "fcmpxchg", "inc_wrap", "dec_wrap")
_SAME_SIZE = {"uint": "float", "int": "uint", "float": "uint", "double": "uint64_t"}
_ATOMIC_TYPES = ("uint", "int", "uint64_t")
_MOST_TABLES = 3
_SHAREABLE = Mode.SSBO | Mode.GLOBAL | Mode.SHARED


def draw_atomic_data(scope: Scope, bits: int) -> Instr:
    """Often a value that leaves the memory as it is, or that decides the result alone."""
    form, sign = scope.choices.choose(8), 1 << bits - 1
    if form >= 6:
        return scope.constant(scope.choices.pick((0, -1, 0, sign, sign - 1)), bits)
    value = scope.value(bits, safe=True, constant=0.25)
    return scope.builder.alu("ineg", value) if form == 5 else value


def draw_atomic(scope: Scope, bits: int, is_typed: bool = True) -> tuple[str, list[Instr], str]:
    """The suffix of the intrinsic's name, its data operands, and the operation."""
    is_rare = not is_typed and scope.choices.chance(0.15)
    operation = scope.choices.pick(_RARE_ATOMICS if is_rare else _ATOMICS)
    if not scope.program.limits.knows(f"atomic_{operation}"):
        operation = "iadd"
    swaps = operation.endswith("cmpxchg")
    data = [draw_atomic_data(scope, bits) for _ in range(1 + swaps)]
    return "atomic_swap" if swaps else "atomic", data, operation


def draw_write_mask(scope: Scope, width: int) -> int:
    every = (1 << width) - 1
    return scope.choices.between(1, every) if scope.choices.chance(0.35) else every


def draw_obligations(scope: Scope, mode: int) -> int:
    if mode & (Mode.SSBO | Mode.GLOBAL | Mode.IMAGE) and scope.choices.chance(0.12):
        return scope.choices.pick((Access.COHERENT, Access.VOLATILE, Access.NON_UNIFORM))
    return 0


def draw_atomicity(scope: Scope, mode: int) -> int:
    """For a load or a store of a scalar or a vector."""
    is_atomic = mode & (Mode.SSBO | Mode.GLOBAL) and scope.choices.chance(0.03)
    is_known = scope.program.limits.knows("ACCESS_ATOMIC")
    return Access.ATOMIC | Access.COHERENT if is_atomic and is_known else 0


def _is_a_writable_buffer(root: Root) -> bool:
    return _is_writable(root) and bool(root.mode & (Mode.SSBO | Mode.GLOBAL))


def _is_writable(root: Root) -> bool:
    return root.is_writable


class DerefAccess:
    """Adds loads, stores, atomics and copies of one function's places."""

    def __init__(self, scope: Scope, places: Places) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.places = places

    def _access(self, place: Place) -> int:
        return place.root.access | draw_obligations(self.scope, place.root.mode)

    def _may_cast(self, place: Place) -> bool:
        is_variable = place.root.mode & (Mode.TEMPS | Mode.SHARED)
        if self.scope.program.limits.is_for_spirv:
            return False
        return place.root.has_layout and (
            not is_variable or self.scope.program.allows(Trait.REINTERPRETATION)
        )

    def _pointer(self, place: Place) -> Deref:
        """A deref of a leaf: mostly the plain chain, but sometimes through a cast or a select."""
        deref, choices = self.places.deref(place), self.choices
        leaf = place.type
        assert isinstance(leaf, Vector)
        if not choices.chance(0.1) or not self._may_cast(place) or leaf.stride:
            return deref
        form, modes = choices.choose(4), deref.modes
        if form == 0:
            width = choices.pick([n for n in VECTOR_WIDTHS if n <= leaf.width])
            other = Vector(_SAME_SIZE.get(leaf.base, leaf.base), width)
            return self.builder.deref_cast(deref, modes, other)
        if form == 1 and self.scope.program.allows(Trait.POINTER_VALUES):
            twin = self.places.matching(place, lambda root: root is place.root)
            if twin and twin.type == leaf:
                condition = self.scope.value(1, safe=True, constant=0)
                either = self.builder.alu("bcsel", condition, deref, self.places.deref(twin))
                return self.builder.deref_cast(either, modes, leaf)
        if form == 2 and deref.kind == "array" and isinstance(step := place.steps[-1], int):
            whole = as_deref(deref.srcs[0]).type
            if isinstance(whole, Array):
                cast = self.builder.deref_cast(deref, modes, leaf, ptr_stride=whole.stride)
                distance = self.places.index(choices.choose(whole.length or 4) - step, deref)
                return self.builder.deref_ptr_as_array(cast, distance)
        return self.builder.deref_cast(
            deref, modes, leaf, align_mul=choices.pick((0, leaf.scalar_size))
        )

    def _load(self, place: Place, pointer: Deref) -> Instr:
        leaf = pointer.type
        assert isinstance(leaf, Vector)
        access = self._access(place) | draw_atomicity(self.scope, place.root.mode)
        return self.builder.intrinsic(
            "load_deref", pointer, bits=leaf.bits, width=leaf.width, access=access
        )

    def load(self) -> None:
        if place := self.places.leaf(lambda root: True):
            self.scope.add(self._load(place, self._pointer(place)), place.root.is_risky)

    def read_back(self, first_root: int) -> None:
        """Load from the variables about to go out of scope, so that what was stored can show."""
        for root in self.places.roots[first_root:]:
            is_read = self.choices.chance(self.scope.program.profile.read_back)
            if (
                is_read
                and root.mode != Mode.GLOBAL
                and (place := self.places.leaf(partial(operator.is_, root)))
            ):
                self.scope.add(self._load(place, self.places.deref(place)), root.is_risky)

    def stray(self) -> None:
        """Constant indices past the end, in a branch that no input takes. Unrolling leaves such."""
        scope = self.scope
        with self.builder.inside(self.builder.add_if(scope.never()).then_body), scope.nested():
            self.places.may_stray = True
            for _ in range(self.choices.between(1, 3)):
                self.choices.pick((self.load, self.store, self.copy, self.copy_by_element))()
            self.places.may_stray = False
            scope.publish_unused()

    def table(self) -> None:
        """A local that holds only constants, as a look-up table does."""
        if len(self.places.roots) < _MOST_TABLES:
            root = self.places.add_table()
            for _ in range(self.choices.between(1, 2)):
                if place := self.places.leaf(partial(operator.is_, root)):
                    self.scope.add(self._load(place, self.places.deref(place)))

    def store(self) -> None:
        if place := self.places.leaf(_is_writable):
            self._store(place, self._pointer(place))

    def _store(self, place: Place, pointer: Deref) -> None:
        leaf = pointer.type
        assert isinstance(leaf, Vector)
        value = self.scope.value(leaf.bits, leaf.width, safe=not place.root.is_risky)
        write_mask = draw_write_mask(self.scope, leaf.width)
        self.builder.intrinsic(
            "store_deref", pointer, value, write_mask=write_mask, access=self._access(place)
        )

    @contextmanager
    def overwriting(self) -> Iterator[None]:
        """Sometimes, store to one place of a buffer both before something and after it."""
        is_wanted = self.choices.chance(0.3)
        place = self.places.leaf(_is_a_writable_buffer) if is_wanted else None
        if place:
            self._store(place, self.places.deref(place))
        yield
        if place:
            self._store(place, self.places.deref(place))

    @contextmanager
    def _watching(self, goal: Place) -> Iterator[None]:
        """Sometimes, store to one leaf before a write of all of `goal`, and load it afterwards."""
        leaves = [place for place in goal.subtree() if isinstance(place.type, Vector)]
        leaf = self.choices.pick(leaves) if self.choices.chance(0.35) else None
        if leaf:
            self._store(leaf, self.places.deref(leaf))
        yield
        if leaf:
            self.scope.add(self._load(leaf, self.places.deref(leaf)), leaf.root.is_risky)

    def atomic(self, is_ordered: bool = False) -> None:
        place = self.places.leaf(
            lambda root: root.is_writable and bool(root.mode & _SHAREABLE), scalar=True
        )
        if (
            not place
            or not isinstance(leaf := place.type, Vector)
            or leaf.base not in _ATOMIC_TYPES
        ):
            return
        suffix, data, operation = draw_atomic(self.scope, leaf.bits)
        pointer, access = self.places.deref(place), self._access(place)
        # Few drawn values equal the old one, so a swap that does not expect that would never write.
        if is_watched := len(data) > 1 and self.choices.chance(0.6):
            data[0] = self._load(place, pointer)
        if is_ordered:
            self._fence(Semantics.RELEASE, place.root.mode)
        old = self.builder.intrinsic(
            f"deref_{suffix}", pointer, *data, bits=leaf.bits, access=access, atomic_op=operation
        )
        if is_ordered:
            self._fence(Semantics.ACQUIRE, place.root.mode)
        if self.choices.chance(0.2 if is_ordered else 0.8):
            self.scope.add(old, place.root.is_risky)
        if is_watched:
            self.scope.add(self._load(place, pointer), place.root.is_risky)

    def _fence(self, semantics: int, mode: int) -> None:
        """A workgroup's scope would order nothing where it has one invocation."""
        scope = "WORKGROUP" if mode == Mode.SHARED else "DEVICE"
        self.builder.intrinsic(
            "barrier", memory_scope=scope, memory_semantics=semantics, memory_modes=mode
        )

    def ordered_atomics(self) -> None:
        """SPIR-V's acquire-release atomics, which arrive between two barriers."""
        for _ in range(self.choices.between(1, 3)):
            self.atomic(is_ordered=True)

    def _copy_ends(self) -> tuple[Place, Place] | None:
        """The destination and the source."""
        places = self.places
        if (origin := places.part(lambda root: True)) is None:
            return None
        goal = places.matching(
            origin, lambda root: root.is_writable and root.is_risky >= origin.root.is_risky
        )
        is_strided = isinstance(origin.type, Vector) and origin.type.stride
        if (goal is None or self.choices.chance(0.2)) and not is_strided:
            goal = places.add_blank(origin)
        if goal is None:
            return None
        places.recent.append(goal)
        return goal, origin

    def copy(self) -> None:
        if self.scope.program.allows(Trait.COPIES) and (ends := self._copy_ends()):
            goal, origin = ends
            derefs = self.places.deref(goal), self.places.deref(origin)
            with self._watching(goal):
                self.places.copy(*derefs, self._access(goal), self._access(origin))

    def copy_by_element(self) -> None:
        if not (ends := self._copy_ends()):
            return
        rival = self._rival(*ends) if self.choices.chance(0.25) else ends[1]
        for goal, origin, twin in zip(*(end.subtree() for end in (*ends, rival)), strict=True):
            if isinstance(leaf := goal.type, Vector):
                if self.choices.chance(0.06):
                    origin = self._another(origin, goal)
                elif rival is not ends[1] and self.choices.chance(0.35):
                    origin = twin
                value = self._load(origin, self.places.deref(origin))
                if self.choices.chance(0.05):
                    self.scope.add(value, origin.root.is_risky)
                    value = self.scope.value(leaf.bits, leaf.width, safe=True)
                self.builder.intrinsic(
                    "store_deref", self.places.deref(goal), value, access=goal.root.access
                )

    def _rival(self, goal: Place, origin: Place) -> Place:
        """A second source of the same type, so that some elements may come from each."""
        if (found := self._another(origin, goal)) is not origin:
            return found
        is_strided = isinstance(origin.type, Vector) and origin.type.stride
        if is_strided or (blank := self.places.add_blank(origin)) is None:
            return origin
        for part in blank.subtree():
            if isinstance(leaf := part.type, Vector):
                value = self.scope.value(leaf.bits, leaf.width, safe=True)
                self.builder.intrinsic("store_deref", self.places.deref(part), value)
        return blank

    def _another(self, origin: Place, goal: Place) -> Place:
        """A place of the same type, which holds nothing that `goal` may not."""

        def fits(root: Root) -> bool:
            # The goal may be a blank that is still being filled.
            return root is not goal.root and root.is_risky <= goal.root.is_risky

        return self.places.matching(origin, fits) or origin

    def memcpy(self) -> None:
        choices, places = self.choices, self.places
        goal = places.part(lambda root: root.is_writable and root.has_layout)
        if not self.scope.program.allows(Trait.MEMCPYS) or goal is None:
            return

        def fits(root: Root) -> bool:
            return root.has_layout and goal.root.is_risky >= root.is_risky and root is not goal.root

        origin = (places.matching(goal, fits) if choices.chance(0.5) else None) or places.part(fits)
        if origin is None or choices.chance(0.04):
            origin = goal
        # Padding is indeterminate, so it may only land on padding. A strided vector has others'.
        if any(isinstance(end.type, Vector) and end.type.stride for end in (goal, origin)) or not (
            is_tight(origin.type) or origin.type == goal.type
        ):
            return
        size = min(goal.type.size, origin.type.size)
        if choices.chance(0.2):
            size = choices.choose(size // 4 + 1) * 4
        ends = [self._memcpy_end(place, size) for place in (goal, origin)]
        length: Instr = self.scope.constant(size)
        if choices.chance(0.08):
            length = self.scope.below(size + 1)
        accesses = {"dst_access": self._access(goal), "src_access": self._access(origin)}
        with self._watching(goal):
            self.builder.intrinsic("memcpy_deref", *ends, length, **accesses)

    def _memcpy_end(self, place: Place, size: int) -> Deref:
        """As OpenCL front ends do, it may cast the place, or its first part, to another type."""
        choices = self.choices
        if not choices.chance(0.35):
            return self.places.deref(place)
        views = [Vector("uint8_t"), place.type]
        if size % 4 == 0 < size and place.type.align >= 4:
            views.append(Array(Vector("uint"), size // 4, 4))
        if isinstance(place.type, Array | Struct) and choices.chance(0.4):
            place = place.inside(0)
        deref = self.places.deref(place)
        align = choices.pick((0, 0, 0, 1))
        return self.builder.deref_cast(deref, deref.modes, choices.pick(views), align_mul=align)
