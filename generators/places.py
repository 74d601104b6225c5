"""Variables, and paths into them. A shader has few of both, and comes back to them often."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..ir.flags import MODE_NAMES, Access, Mode
from ..ir.intrinsics import IMAGE_PREFIXES
from ..ir.nodes import Deref, Instr, Variable
from ..ir.traits import Trait
from ..ir.types import Array, Field, Indexable, Struct, Type, Vector, bare, leaves
from .scope import Program, Scope
from .shapes import draw_shape, with_layout

_SSBO_PROMISES = {
    0: 40,
    Access.RESTRICT: 12,
    Access.COHERENT: 8,
    Access.NEVER_WRITTEN: 4,
    Access.VOLATILE: 1,
}
_INDEXABLE_RUNTIME_ELEMENTS = 4
_TABLE_ELEMENTS = ("uint", "int", "float", "bool", "uint16_t", "uint8_t", "uint64_t")


@dataclass(eq=False)
class Root:
    """A variable, or a pointer that is cast to `type`."""

    origin: Variable | Instr
    mode: int
    type: Type
    has_layout: bool = True
    is_risky: bool = False
    """Whether it may hold indeterminate values."""
    access: int = 0

    @property
    def is_writable(self) -> bool:
        return not (
            self.mode & (Mode.READ_ONLY | Mode.PUSH_CONST) or self.access & Access.NEVER_WRITTEN
        )


class Place(NamedTuple):
    """A part of a root, with the field numbers and indices that lead to it."""

    root: Root
    steps: tuple[int | Instr, ...]
    type: Type

    def inside(self, step: int | Instr) -> "Place":
        whole = self.type
        if isinstance(whole, Struct):
            assert isinstance(step, int)
            return Place(self.root, (*self.steps, step), whole.fields[step].type)
        assert isinstance(whole, Indexable)
        return Place(self.root, (*self.steps, step), whole.element)

    def children(self) -> list["Place"]:
        return [self.inside(step) for step in range(_child_count(self.type))]

    def subtree(self) -> Iterator["Place"]:
        """This place and those below it, down to whole vectors."""
        yield self
        if not isinstance(self.type, Vector):
            for child in self.children():
                yield from child.subtree()


def _child_count(type_: Type) -> int:
    if isinstance(type_, Struct):
        return len(type_.fields)
    assert isinstance(type_, Indexable)
    return type_.length or _INDEXABLE_RUNTIME_ELEMENTS


def global_address(scope: Scope) -> Instr:
    """A 16-byte-aligned address, which two draws may or may not share."""
    if scope.choices.chance(0.4):
        return scope.constant(scope.choices.pick((0x1000, 0x1010, 0xFFFFFFF0, 1 << 40)), 64)
    mask = scope.constant(scope.choices.pick((0x30, 0xFFFF_FFFF_FFF0)), 64)
    return scope.builder.alu("iand", scope.value(64, safe=True, constant=0), mask)


class Declarations:
    """The types and buffer variables that all the functions of a shader share."""

    def __init__(self, program: Program) -> None:
        self.program = program
        choices = program.choices
        self.shapes = [
            draw_shape(choices, f"S{n}", program.limits) for n in range(choices.between(1, 3))
        ]
        self.buffers: list[Root] = []
        self.global_by_deref = choices.chance(0.5) or program.limits.is_for_spirv
        """Passes over derefs ignore offset intrinsics, so global memory gets only one style."""
        prefix = choices.pick(("image_deref", "image_deref", *IMAGE_PREFIXES))
        self.image_prefix = prefix if program.limits.knows(f"{prefix}_load") else "image_deref"
        self.images: list[Variable] = []

    def explicit_type(self) -> Type:
        choices = self.program.choices
        return with_layout(choices, choices.pick(self.shapes), choices.pick((0, 0, 0.4)))

    def add_buffer(self, mode: int) -> Root:
        program = self.program
        choices, shader = program.choices, program.shader
        members = [choices.pick(self.shapes) for _ in range(choices.between(1, 2))]
        if mode == Mode.SSBO and choices.chance(0.5):
            members.append(Array(Vector("uint"), 0) if choices.chance(0.4) else Vector("uint"))
        fields = tuple(Field(f"m{n}", member) for n, member in enumerate(members))
        block = with_layout(
            choices, Struct(program.name("Block"), fields, True), choices.pick((0, 0.4))
        )
        var = Variable(program.name("buf"), mode, block)
        if mode == Mode.SSBO:
            var.access = choices.weighted(_SSBO_PROMISES)
            var.binding, shader.num_ssbos = shader.num_ssbos, shader.num_ssbos + 1
        elif mode == Mode.UBO:
            var.binding, shader.num_ubos = shader.num_ubos, shader.num_ubos + 1
        shader.variables.append(var)
        self.buffers.append(root := Root(var, mode, block, access=var.access))
        return root


class Places:
    """Picks places for one function's accesses, and builds their derefs.

    It offers only roots and derefs that are in scope.
    """

    def __init__(self, scope: Scope, declarations: Declarations) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.declarations = declarations
        self.roots: list[Root] = []
        """Those that are only usable in the scope that set them up."""
        self.recent: list[Place] = []
        self.may_stray = False
        """Whether an index may be out of bounds."""
        self._derefs: dict[tuple[Root, tuple[int | Instr, ...]], Deref] = {}
        self._root_limit = self.choices.between(2, 4)
        scope.scoped(self.roots, self.recent, self._derefs)

    def all_roots(self) -> list[Root]:
        return self.roots + self.declarations.buffers

    def deref(self, place: Place) -> Deref:
        """A chain to `place`. It shares links with earlier chains, though not always."""
        builder, (root, steps, _) = self.scope.builder, place
        share = not self.choices.chance(0.2)
        link = None
        for depth in range(len(steps) + 1):
            key = (root, steps[:depth])
            if share and key in self._derefs:
                link = self._derefs[key]
                continue
            if link is None:
                link = self._root_deref(root)
            elif isinstance(step := steps[depth - 1], int) and isinstance(link.type, Struct):
                link = builder.deref_struct(link, step)
            else:
                link = builder.deref_array(link, self.index(step, link))
                link.in_bounds = self.choices.chance(0.1)
            self._derefs.setdefault(key, link)
        assert link
        return link

    def _root_deref(self, root: Root) -> Deref:
        if isinstance(root.origin, Variable):
            return self.scope.builder.deref_var(root.origin)
        align = self.choices.pick((0, 16)) if root.mode == Mode.GLOBAL else 0
        return self.scope.builder.deref_cast(root.origin, root.mode, root.type, align_mul=align)

    def index(self, step: int | Instr, pointer: Deref) -> Instr:
        if isinstance(step, int):
            return self.scope.constant(step, pointer.bits)
        return step if pointer.bits == 32 else self.scope.builder.alu("u2u64", step)

    def _child(self, place: Place) -> Place:
        count = _child_count(place.type)
        if self.may_stray and not isinstance(place.type, Struct) and self.choices.chance(0.6):
            return place.inside(count + self.choices.pick((0, 0, 0, 1, 16)))
        counters = [c for c in self.scope.counters if self.scope.bounds[c] <= count]
        if counters and not isinstance(place.type, Struct) and self.choices.chance(0.6):
            return place.inside(counters[-1])
        dynamic = not isinstance(place.type, Struct) and self.choices.chance(0.25)
        return place.inside(self.scope.below(count) if dynamic else self.choices.choose(count))

    def _start(self, wanted: Callable[[Root], bool]) -> Place | None:
        choices = self.choices
        recent = [place for place in self.recent[-4:] if wanted(place.root)]
        if recent and not choices.chance(0.4):
            return choices.pick(recent)
        roots = [root for root in self.all_roots() if wanted(root)]
        if len(self.all_roots()) < self._root_limit + (not roots) and (
            not roots or choices.chance(0.5)
        ):
            roots = [root for root in [self.add_root()] if wanted(root)] or roots
        return Place(root := choices.pick(roots), (), root.type) if roots else None

    def leaf(self, wanted: Callable[[Root], bool], scalar: bool = False) -> Place | None:
        """A scalar or a vector, or sometimes one component of a vector."""
        if (place := self._start(wanted)) is None:
            return None
        while not isinstance(place.type, Vector):
            place = self._child(place)
        self.recent.append(place)
        assert isinstance(place.type, Vector)
        has_elements = place.type.width > 1 and place.root.mode != Mode.CONSTANT
        if has_elements and (scalar or self.choices.chance(0.15)):
            return self._child(place)
        return place

    def part(self, wanted: Callable[[Root], bool]) -> Place | None:
        """A place at any depth that a copy can cover."""
        if (place := self._start(wanted)) is None:
            return None
        if place.steps and self.choices.chance(0.6):
            place = Place(place.root, (), place.root.type)
        while not isinstance(place.type, Vector) and (
            not _is_copyable(place.type) or self.choices.chance(0.25)
        ):
            place = self._child(place)
        self.recent.append(place)
        return place

    def matching(self, other: Place, wanted: Callable[[Root], bool]) -> Place | None:
        """A place with the same bare type as `other`. It is `other` itself only rarely."""
        shape = bare(other.type)
        found = [
            place
            for root in self.all_roots()
            if wanted(root) and (root is not other.root or self.choices.chance(0.3))
            for place in Place(root, (), root.type).subtree()
            if type(place.type) is type(shape) and bare(place.type) == shape
        ]
        return self.choices.pick(found) if found else None

    def copy(self, goal: Deref, origin: Deref, dst_access: int, src_access: int) -> None:
        """One copy or, split into its members and wildcards, several."""
        builder, whole = self.scope.builder, goal.type
        may_stay_whole = self.scope.program.allows(Trait.WHOLE_COPIES)
        must_stay_whole = isinstance(whole, Vector) or self.scope.program.limits.is_for_spirv
        if must_stay_whole or (may_stay_whole and not self.choices.chance(0.25)):
            builder.intrinsic(
                "copy_deref", goal, origin, dst_access=dst_access, src_access=src_access
            )
        elif isinstance(whole, Struct):
            for field in range(len(whole.fields)):
                self.copy(
                    builder.deref_struct(goal, field),
                    builder.deref_struct(origin, field),
                    dst_access,
                    src_access,
                )
        else:
            self.copy(
                builder.deref_array(goal, None),
                builder.deref_array(origin, None),
                dst_access,
                src_access,
            )

    def add_root(self) -> Root:
        scope, declarations = self.scope, self.declarations
        mode = MODE_NAMES[self.choices.weighted(scope.program.profile.roots)]
        if mode == Mode.GLOBAL and declarations.global_by_deref:
            self.roots.append(
                root := Root(global_address(scope), mode, declarations.explicit_type())
            )
            return root
        if mode & (Mode.TEMPS | Mode.SHARED | Mode.CONSTANT):
            return self.add_variable(mode)
        taken = any(root.mode == mode == Mode.PUSH_CONST for root in declarations.buffers)
        return declarations.add_buffer(Mode.SSBO if mode == Mode.GLOBAL or taken else mode)

    def add_variable(self, mode: int, type_: Type | None = None) -> Root:
        """With a `type_`, it is sure to be initialised."""
        scope, choices, program = self.scope, self.choices, self.scope.program
        may_stay_undefined = type_ is None
        needs_layout = mode == Mode.SHARED and not program.allows(Trait.SHARED_WITHOUT_LAYOUT)
        has_layout = (
            type_ is not None or needs_layout or mode == Mode.CONSTANT or not choices.chance(0.3)
        )
        if type_ is None:
            shapes = [*self.declarations.shapes * 4, Vector("bool")]
            type_ = self.declarations.explicit_type() if has_layout else choices.pick(shapes)
        var = Variable(program.name("v"), mode, type_)
        (
            scope.builder.function.locals
            if mode == Mode.FUNCTION_TEMP
            else program.shader.variables
        ).append(var)
        root = Root(var, mode, type_, has_layout)
        self._initialise(root, var, may_stay_undefined)
        self.roots.append(root)
        return root

    def add_table(self) -> Root:
        scope, choices = self.scope, self.choices
        element = Vector(choices.pick(_TABLE_ELEMENTS), choices.pick((1, 1, 1, 2)))
        # A long one is just past what fits into a word, or into a pass's scratch array.
        length = choices.pick((9, 17, 33, 65)) if choices.chance(0.04) else choices.between(2, 6)
        type_ = Array(element, length)
        var = Variable(scope.program.name("v"), Mode.FUNCTION_TEMP, type_)
        scope.builder.function.locals.append(var)
        root, step = Root(var, var.mode, type_, has_layout=False), choices.pick((0, 0, 1, 3, 16))
        kind = "t" if element.base == "float" else "i"
        for number, place in enumerate(Place(root, (), type_).children()):
            value = scope.any_constant(element.bits, element.width, kind)
            if step and kind == "i":
                value = scope.builder.const(
                    element.bits, *[step * (number * 5 % 7)] * element.width
                )
            scope.builder.intrinsic("store_deref", self.deref(place), value)
        self.roots.append(root)
        return root

    def add_blank(self, like: Place) -> Place:
        """A local of the same type as `like`, which the caller must fill at once."""
        var = Variable(self.scope.program.name("v"), Mode.FUNCTION_TEMP, like.type)
        self.scope.builder.function.locals.append(var)
        self.roots.append(
            root := Root(var, var.mode, var.type, like.root.has_layout, like.root.is_risky)
        )
        return Place(root, (), root.type)

    def _initialise(self, root: Root, var: Variable, may_stay_undefined: bool) -> None:
        scope, choices, program = self.scope, self.choices, self.scope.program
        whole, parts = Place(root, (), root.type), [leaf for _, leaf in leaves(root.type)]
        may_have_initializer = root.mode != Mode.SHARED and program.allows(Trait.INITIALIZERS)
        is_constant = root.mode == Mode.CONSTANT
        if (
            not is_constant
            and may_stay_undefined
            and choices.chance(0.2 if len(parts) < 5 else 0.5)
        ):
            root.is_risky = True
        elif is_constant or (
            may_have_initializer
            and choices.chance(0.9 if program.wants(Trait.INITIALIZERS) else 0.25)
        ):
            var.initializer = tuple(
                tuple(scope.draw_bits(t.bits) for _ in range(t.width)) for t in parts
            )
        elif (
            program.allows(Trait.COPIES)
            and choices.chance(0.6)
            and (source := self.matching(whole, lambda other: not other.is_risky))
        ):
            self.copy(self.deref(whole), self.deref(source), 0, source.root.access)
        else:
            for place in whole.subtree():
                if isinstance(place.type, Vector):
                    value = scope.value(place.type.bits, place.type.width, safe=True, constant=0.25)
                    scope.builder.intrinsic("store_deref", self.deref(place), value)


def _is_copyable(type_: Type) -> bool:
    if isinstance(type_, Struct):
        return not type_.interface
    return not isinstance(type_, Array) or type_.length > 0
