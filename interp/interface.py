"""The memory that a shader shares with the outside: which buffers and images, and how large."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from ..ir.errors import NirfuzzError, UnsupportedError
from ..ir.flags import MODE_NAMES, Access, Mode, flag_names
from ..ir.limits import MAX_MEMORY_BYTES
from ..ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Shader, Variable, as_deref
from ..ir.types import Array, Image, bare, without_arrays
from .lowering import to_core
from .lowering.addressing import offset_of
from .lowering.descriptors import DESCRIPTOR
from .lowering.images import IMAGE_BYTES, image_bytes, usual_sides

PAGE_BYTES: Final = 256
GLOBAL_PAGES: Final = 8
"""Any global address is valid, but one run may touch only this many pages."""
SIDES: Final = ("width", "height", "depth")
DISTINCT: Final = "distinct"
"""The size that, if it is 1, binds one image to every element of an array of images."""
WORKGROUPS: Final = 2
"""The size of the dispatch along each axis, unless the workgroup that runs needs more."""
MAX_WORKGROUPS: Final = 65535

_BY_NAME = Mode.UNIFORM | Mode.STAGE_IO
_EXTERNAL = Mode.OBSERVABLE | Mode.UBO | Mode.PUSH_CONST | Mode.CONSTANT | _BY_NAME
_BOUND = Mode.SSBO | Mode.UBO | Mode.IMAGE
_UNSHARED = Access.RESTRICT | Access.NEVER_WRITTEN
_NOT_IN_A_NAME = re.compile(r"[\s+=]")
_SMALLEST = 32
_UNKNOWN_OFFSET = 240
_LARGEST_GUESS = 1 << 16


class ResourceKey(NamedTuple):
    """What identifies a resource, in a source and in its targets."""

    mode: int
    descriptor_set: int = 0
    binding: int = 0
    variable: str = ""
    """Set where the binding does not tell variables apart."""
    element: int = 0


GLOBAL_KEY: Final = ResourceKey(Mode.GLOBAL)


@dataclass(eq=False)
class Resource:
    """One buffer, image or other piece of external memory, and where it lies."""

    key: ResourceKey
    size: int = _SMALLEST
    home: int = 0
    """Where it lies in a lane's memory, unless an input lays it over another."""
    access: int = 0
    styles: set[str] = field(default_factory=set)
    """Whether it is reached by `deref`, by `offset`, or both."""
    sides: tuple[int, ...] = ()
    """Of an image that does not have the usual size, as `lowering.images` describes them."""
    shapes: set[tuple[str, bool]] = field(default_factory=set)
    """Each dimensionality that an image is used with, and whether as an array of layers."""
    images: int = 1
    """How many an image variable holds."""
    is_read: bool = False
    places: list[int | Deref] = field(default_factory=list)
    """For each access, a guess at where it ends, or its pointer."""
    alias_class: str = ""
    """Resources of one class may overlap. The empty class may not."""

    @property
    def name(self) -> str:
        mode, descriptor_set, binding, variable, element = self.key
        name = flag_names(mode, MODE_NAMES)[0]
        if mode & _BOUND:
            name += f"{descriptor_set}.{binding}" if descriptor_set else str(binding)
        name += f"[{element}]" if element else ""
        return f"{name}:{_NOT_IN_A_NAME.sub('_', variable)}" if variable else name

    @property
    def padded_size(self) -> int:
        return -(-self.size // 16) * 16

    @property
    def can_grow(self) -> bool:
        """Whether a larger one may be bound than the shader suggests."""
        return bool(self.key.mode & (Mode.SSBO | Mode.UBO | Mode.PUSH_CONST))

    @property
    def usual_sides(self) -> tuple[int, ...]:
        """One for each coordinate of an image. Nothing else has any."""
        return max((usual_sides(*shape) for shape in self.shapes), key=len, default=())

    @property
    def may_repeat(self) -> bool:
        """Whether it is an array of images whose elements may be one image."""
        return self.images > 1 and not self.access & Access.RESTRICT


def _kind(resource: Resource) -> str:
    """What it may share memory with, unless `writeonly` forbids that. Empty if with nothing.

    Passes over derefs ignore offset intrinsics, so the two styles never share memory. Mesa's
    `nir_opt_access` takes buffer images to lie apart from all other images.
    """
    if len(resource.styles) != 1 or resource.access & _UNSHARED:
        return ""
    (style,) = resource.styles
    if resource.key == GLOBAL_KEY or resource.key.mode == Mode.SSBO:
        return style
    kinds = {"buffer images" if dim == "Buf" else "images" for dim, _ in resource.shapes}
    return f"{style} {kinds.pop()}" if len(kinds) == 1 else ""


def _classified(resources: list[Resource]) -> list[Resource]:
    """With their alias classes set, and each class in one stretch."""
    kinds = {resource: _kind(resource) for resource in resources}
    writeonly = {resource for resource in resources if resource.access & Access.NON_READABLE}
    read = {kind for r, kind in kinds.items() if kind and r.is_read and r not in writeonly}
    for resource, kind in kinds.items():
        resource.alias_class = kind + ", unread" * (resource in writeonly and kind in read)
    # A saved overlap counts from the usual places, so writeonly ones must not come between others.
    return sorted(
        resources, key=lambda r: (r.alias_class, bool(kinds[r]) and r in writeonly, r.key)
    )


def is_external(var: Variable) -> bool:
    return bool(var.mode & _EXTERNAL) and var.initializer is None


def offset_reach(value: Instr, shader: Shader, depth: int = 0, lane: int = 0) -> int:
    """A guess at the largest value of an offset. It only sizes buffers: too low means drops."""
    if isinstance(value, Const):
        return min(value.values[lane], MAX_MEMORY_BYTES)
    if isinstance(value, Intrinsic) and value.op.action == "system_value":
        return WORKGROUPS * math.prod(shader.workgroup_size)
    if not isinstance(value, Alu) or depth > 4:
        return _UNKNOWN_OFFSET
    name, operands = value.op.name, list(zip(value.srcs, value.swizzles, strict=True))
    if name.startswith("vec"):
        return offset_reach(operands[lane][0], shader, depth, operands[lane][1][0])
    reach = [
        offset_reach(src, shader, depth + 1, lanes[lane % len(lanes)]) for src, lanes in operands
    ]
    limits = [r for r, src in zip(reach, value.srcs, strict=True) if isinstance(src, Const)]
    if name in ("iand", "umin", "umod") and limits and limits[-1] < _LARGEST_GUESS:
        return limits[-1]
    if name == "iadd":
        guess = sum(part for part in reach if part < MAX_MEMORY_BYTES)
    elif name in ("imul", "amul"):
        guess = reach[0] * reach[1]
    elif name == "ishl" and isinstance(value.srcs[1], Const):
        guess = reach[0] << reach[1] % 32
    else:
        guess = max(reach[1:] if name == "bcsel" else reach)
    return min(guess, _LARGEST_GUESS)


def access_reach(access: Intrinsic, shader: Shader) -> int:
    """How many bytes a buffer needs for an offset intrinsic."""
    data = access.source("value") if "value" in access.op.sources else access
    offset = offset_of(access)
    start = (offset_reach(offset.value, shader) << offset.shift) + offset.base
    end = start + data.width * data.bits // 8
    return end if end <= MAX_MEMORY_BYTES // 4 else 0


class Interface:
    """The resources of a source, laid out in one row of bytes.

    A target runs against its source's interface, so that their memories can be compared byte by
    byte.
    """

    def __init__(self, shader: Shader, sizes: Mapping[str, int] | None = None) -> None:
        """`sizes` has those of buffers, of images' sides and of the dispatch, by name."""
        self._by_key: dict[ResourceKey, Resource] = {}
        self.source = shader
        self._shader = core = to_core(shader)
        self.is_core, shader = core is shader, core
        """Whether the shader runs as it is."""
        self._add_variables()
        for instr in shader.instructions():
            if isinstance(instr, Intrinsic):
                self._add_access(instr)
        if any(i.op.action == "size" and i.op.mode == Mode.SSBO for i in shader.every(Intrinsic)):
            # SPIR-V can ask for a size only in elements, so the two agree only on whole words.
            for resource in (r for r in self._by_key.values() if r.key.mode == Mode.SSBO):
                resource.size += -resource.size % 4
        self._unsized = _classified(list(self._by_key.values()))
        self.numbers = {resource.key: number for number, resource in enumerate(self._unsized)}
        self._lay_out(sizes or {})

    def with_sizes(self, sizes: Mapping[str, int]) -> "Interface":
        """As if it had been made with these, but without reading the shader again."""
        other = copy(self)
        other._lay_out(sizes)
        return other

    def _lay_out(self, sizes: Mapping[str, int]) -> None:
        self.resources = [replace(r) for r in self._unsized] if sizes else self._unsized
        self.size = 0
        self.resized: dict[str, int] = {}
        """Those of `sizes` that make a difference."""
        self.page_bytes = PAGE_BYTES
        self.dispatch = [self._size(sizes, f"dispatch.{axis}", WORKGROUPS) for axis in "xyz"]
        for resource in self.resources:
            if sizes:
                self._resize(resource, sizes)
            resource.home = self.size
            self.size += resource.padded_size
        if self.size > MAX_MEMORY_BYTES:
            raise NirfuzzError(
                f"the shader's buffers are over the limit of {MAX_MEMORY_BYTES >> 20} MiB"
            )

    @property
    def core(self) -> Shader:
        """The source as it runs."""
        return self._shader

    @property
    def images(self) -> list[Resource]:
        return [resource for resource in self.resources if resource.usual_sides]

    @property
    def variables(self) -> list[Variable]:
        """The external ones, with one for each descriptor."""
        return [var for var in self._shader.variables if is_external(var)]

    def _size(self, sizes: Mapping[str, int], name: str, usual: int) -> int:
        if (size := sizes.get(name) or usual) != usual:
            self.resized[name] = size
        return size

    def _resize(self, resource: Resource, sizes: Mapping[str, int]) -> None:
        name = resource.name
        if resource.can_grow:
            resource.size = self._size(sizes, name, resource.size)
        elif resource.key == GLOBAL_KEY:
            page = -(-self._size(sizes, name, resource.size) // GLOBAL_PAGES)
            self.page_bytes = max(PAGE_BYTES, 1 << (page - 1).bit_length())
            resource.size = self.page_bytes * GLOBAL_PAGES
        elif resource.key.mode == Mode.IMAGE:
            sides = [self._size(sizes, f"{name}.{side}", 0) for side in SIDES]
            is_one = resource.may_repeat and sizes.get(f"{name}.{DISTINCT}") == 1
            if is_one:
                self.resized[f"{name}.{DISTINCT}"] = 1
                sides = sides if any(sides) else [*resource.usual_sides, 1, 1, 1][:3]
            if any(sides):
                extent = tuple(side or 1 for side in sides)
                resource.sides = (*extent, int(not is_one))
                resource.size = resource.size // IMAGE_BYTES * image_bytes(extent)

    def class_end(self, resource: Resource) -> int:
        """Where the last resource that `resource` may overlap ends."""
        last = next(r for r in reversed(self.resources) if r.alias_class == resource.alias_class)
        return last.home + last.padded_size

    def _need(self, key: ResourceKey, size: int, style: str = "", access: int = 0) -> Resource:
        resource = self._by_key.get(key) or self._by_key.setdefault(key, Resource(key))
        resource.size = max(resource.size, size)
        resource.access |= access
        if style:
            resource.styles.add(style)
        return resource

    def _add_variables(self) -> None:
        external = self.variables
        sharers = Counter(_binding_key(var) for var in external)
        for var in external:
            key = _binding_key(var)
            # Dumps lose descriptor sets, so two variables with one binding may well be distinct.
            distinct = sharers[key] > 1 and var.mode != Mode.UBO
            if var.mode != Mode.PUSH_CONST and (distinct or not var.mode & _BOUND):
                key = key._replace(variable=var.name)
            scale = IMAGE_BYTES // Image.size if var.mode == Mode.IMAGE else 1
            resource = self._need(key, var.type.size * scale, "deref", var.access)
            if var.mode == Mode.IMAGE and isinstance(image := without_arrays(var.type), Image):
                resource.shapes.add((image.dim, image.arrayed))
                resource.images = resource.size // IMAGE_BYTES

    def key_of(self, var: Variable) -> ResourceKey:
        key = _binding_key(var)
        named = key._replace(variable=var.name)
        return named if named in self._by_key else key

    def match(self, var: Variable, owner: Shader) -> ResourceKey:
        """The resource of a variable of the source, or of a target."""
        key = self.key_of(var)
        if owner is self._shader:
            return key
        ours, theirs = (
            {other.name for other in shader.variables if _binding_key(other) == _binding_key(var)}
            for shader in (self._shader, owner)
        )
        # A dump numbers unnamed variables and namesakes afresh, so such a name is no identity.
        is_renumbered = (
            key.variable and ours != theirs and any(re.search(r"#\d+$", n) for n in ours)
        )
        if var.mode == Mode.SYSTEM and key not in self._by_key:
            name = var.name.partition(".")[0]
            raise UnsupportedError(f"no semantics for {name}, which the source does not use so")
        is_retyped = var.mode & _BY_NAME and any(
            other.name == var.name and other.mode == var.mode and bare(other.type) != bare(var.type)
            for other in self._shader.variables
        )
        if var.mode & Mode.STAGE_IO and (is_retyped or key not in self._by_key):
            raise UnsupportedError(
                f"the source has no input or output like '{var.name}'; "
                "passes that lower them or change their types are not checked"
            )
        if is_renumbered or is_retyped or key not in self._by_key:
            raise UnsupportedError(
                f"cannot tell which memory of the source the variable '{var.name}' is; "
                "give it one name, type and binding in both shaders"
            )
        return key

    def check_lowered_access(self, mode: int, binding: int) -> None:
        """A target may reach by number what its source has a variable for, if it is plain which."""
        resource = self._by_key.get(ResourceKey(mode, 0, binding))
        modes = mode | Mode.UNIFORM if mode == Mode.UBO else mode
        variables = [var for var in self._shader.variables if var.mode & modes]
        if not variables or (resource and "offset" in resource.styles):
            return
        if (
            not resource
            or mode == Mode.IMAGE
            or any(var.name == DESCRIPTOR for var in variables)
            or any(isinstance(var.type, Array) for var in variables)
        ):
            name = Resource(ResourceKey(mode, 0, binding)).name
            raise UnsupportedError(f"cannot tell which variable of the source became {name}")

    def _add_access(self, instr: Intrinsic) -> None:
        op, indices = instr.op, instr.indices
        reads = op.action not in ("store", "size")
        for role, index in (("deref", "access"), ("dst", "dst_access"), ("src", "src_access")):
            if role in op.sources:
                deref = as_deref(instr.source(role))
                self._add_deref(deref, indices[index], reads and role != "dst")
        if "deref" in op.sources or not op.mode & _EXTERNAL or op.mode == Mode.CONSTANT:
            return
        access = indices.get("access", 0)
        if op.mode == Mode.GLOBAL:
            constant = Access.NON_WRITEABLE * op.reorderable
            size = PAGE_BYTES * GLOBAL_PAGES
            self._need(GLOBAL_KEY, size, "offset", access | constant).is_read |= reads
            return
        size = access_reach(instr, self._shader) if "offset" in op.sources else 0
        for binding in self._bindings(instr):
            key = ResourceKey(op.mode, 0, binding)
            is_image = op.mode == Mode.IMAGE
            resource = self._need(key, IMAGE_BYTES if is_image else size, "offset", access)
            resource.is_read |= reads
            if is_image:
                resource.shapes.add((instr.named("image_dim"), bool(indices["image_array"])))
            else:
                resource.places.append(size)

    def _runtime_array_reach(self, deref: Deref) -> int:
        while deref.srcs and isinstance(parent := deref.srcs[0], Deref):
            if deref.kind == "array" and isinstance(parent.type, Array) and not parent.type.length:
                reach = parent.type.step * offset_reach(deref.srcs[1], self._shader)
                return min(reach, _LARGEST_GUESS)
            deref = parent
        return 0

    def _add_deref(self, deref: Deref, access: int, reads: bool) -> None:
        root = deref.root()
        if root.var and is_external(root.var):
            size = root.var.type.size + self._runtime_array_reach(deref)
            resource = self._need(self.key_of(root.var), size, "deref", access)
            resource.is_read |= reads
            resource.places.append(deref)
        elif not root.var and root.modes & Mode.GLOBAL:
            self._need(GLOBAL_KEY, PAGE_BYTES * GLOBAL_PAGES, "deref", access).is_read |= reads
        elif not root.var:
            # The pointer came through a phi or a call, so it may concern any of these.
            for resource in self._by_key.values():
                if resource.key.mode & root.modes:
                    resource.access |= access
                    resource.is_read |= reads
            for var in self._shader.variables:
                if var.name == DESCRIPTOR and var.mode & root.modes:
                    self._need(self.key_of(var), var.type.size + self._runtime_array_reach(deref))

    def _bindings(self, instr: Intrinsic) -> range:
        if "block" not in instr.op.sources:
            return range(1)
        block, shader = instr.source("block"), self._shader
        if isinstance(block, Const):
            return range(block.values[0], block.values[0] + 1)
        if _is_constant(block) and (reach := offset_reach(block, shader)) < _UNKNOWN_OFFSET:
            return range(reach + 1)
        counts = {Mode.SSBO: shader.num_ssbos, Mode.UBO: shader.num_ubos}
        return range(counts.get(instr.op.mode, shader.num_images) or 4)


def _is_constant(value: Instr, depth: int = 0) -> bool:
    if isinstance(value, Alu) and depth < 3:
        return all(_is_constant(src, depth + 1) for src in value.srcs)
    return isinstance(value, Const)


def _binding_key(var: Variable) -> ResourceKey:
    if var.mode & _BOUND:
        return ResourceKey(var.mode, var.descriptor_set, var.binding, "", var.element)
    return ResourceKey(var.mode)
