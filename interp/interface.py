"""The memory that a shader shares with the outside: which buffers and images, and how large."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from ..ir.errors import NirfuzzError, UnsupportedError
from ..ir.flags import MODE_NAMES, Access, Mode, flag_names
from ..ir.limits import MAX_MEMORY_BYTES
from ..ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Shader, Variable, as_deref
from ..ir.types import Array, Image, bare
from .lowering import to_core
from .lowering.addressing import offset_of
from .lowering.descriptors import DESCRIPTOR
from .lowering.images import IMAGE_BYTES, image_bytes

PAGE_BYTES: Final = 256
GLOBAL_PAGES: Final = 8
"""Any global address is valid, but one run may touch only this many pages."""
SIDES: Final = ("width", "height", "depth")
WORKGROUPS: Final = 2
"""The size of the dispatch along each axis, unless the workgroup that runs needs more."""
MAX_WORKGROUPS: Final = 65535

_BY_NAME = Mode.UNIFORM | Mode.STAGE_IO
_EXTERNAL = Mode.OBSERVABLE | Mode.UBO | Mode.PUSH_CONST | Mode.CONSTANT | _BY_NAME
_BOUND = Mode.SSBO | Mode.UBO | Mode.IMAGE
_UNSHARED = Access.RESTRICT | Access.NEVER_WRITTEN | Access.NON_READABLE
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
    """Of an image that does not have the usual size."""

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
    def alias_class(self) -> str:
        """Resources of one class may overlap. The empty class may not.

        Passes over derefs ignore offset intrinsics, so the two styles never share memory.
        """
        is_buffer = self.key == GLOBAL_KEY or self.key.mode == Mode.SSBO
        shareable = is_buffer and len(self.styles) == 1 and not self.access & _UNSHARED
        return next(iter(self.styles)) if shareable else ""


def is_external(var: Variable) -> bool:
    return bool(var.mode & _EXTERNAL) and var.initializer is None


def offset_reach(value: Instr, shader: Shader, depth: int = 0) -> int:
    """A guess at the largest value of an offset. It only sizes buffers: too low means drops."""
    if isinstance(value, Const):
        return min(max(value.values), MAX_MEMORY_BYTES)
    if isinstance(value, Intrinsic) and value.op.action == "system_value":
        return WORKGROUPS * math.prod(shader.workgroup_size)
    if not isinstance(value, Alu) or depth > 4:
        return _UNKNOWN_OFFSET
    name, reach = value.op.name, [offset_reach(src, shader, depth + 1) for src in value.srcs]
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
        self._shader = core = to_core(shader)
        self.is_core, shader = core is shader, core
        """Whether the shader runs as it is."""
        self._add_variables()
        for instr in shader.instructions():
            if isinstance(instr, Intrinsic):
                self._add_access(instr)
        self.resources = sorted(self._by_key.values(), key=lambda r: (r.alias_class, r.key))
        self.size = 0
        self.resized: dict[str, int] = {}
        """Those of `sizes` that make a difference."""
        self.page_bytes = PAGE_BYTES
        self.dispatch = [self._size(sizes or {}, f"dispatch.{axis}", WORKGROUPS) for axis in "xyz"]
        for resource in self.resources:
            if sizes:
                self._resize(resource, sizes)
            resource.home = self.size
            self.size += resource.padded_size
        if self.size > MAX_MEMORY_BYTES:
            raise NirfuzzError(
                f"the shader's buffers are over the limit of {MAX_MEMORY_BYTES >> 20} MiB"
            )
        self.numbers = {resource.key: number for number, resource in enumerate(self.resources)}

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
            if any(sides):
                resource.sides = tuple(side or 1 for side in sides)
                resource.size = resource.size // IMAGE_BYTES * image_bytes(resource.sides)

    def class_end(self, resource: Resource) -> int:
        """Where the last resource that `resource` may overlap ends."""
        last = next(r for r in reversed(self.resources) if r.alias_class == resource.alias_class)
        return last.home + last.padded_size

    def _need(self, key: ResourceKey, size: int, style: str = "", access: int = 0) -> None:
        resource = self._by_key.get(key) or self._by_key.setdefault(key, Resource(key))
        resource.size = max(resource.size, size)
        resource.access |= access
        if style:
            resource.styles.add(style)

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
            self._need(key, var.type.size * scale, "deref", var.access)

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
                "passes that lower, split or rename them are not checked"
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
        for role, index in (("deref", "access"), ("dst", "dst_access"), ("src", "src_access")):
            if role in op.sources:
                self._add_deref(as_deref(instr.source(role)), indices[index])
        if "deref" in op.sources or not op.mode & _EXTERNAL or op.mode == Mode.CONSTANT:
            return
        access = indices.get("access", 0)
        if op.mode == Mode.GLOBAL:
            constant = Access.NON_WRITEABLE * op.reorderable
            self._need(GLOBAL_KEY, PAGE_BYTES * GLOBAL_PAGES, "offset", access | constant)
            return
        size = access_reach(instr, self._shader) if "offset" in op.sources else 0
        for binding in self._bindings(instr):
            key = ResourceKey(op.mode, 0, binding)
            self._need(key, IMAGE_BYTES if op.mode == Mode.IMAGE else size, "offset", access)

    def _runtime_array_reach(self, deref: Deref) -> int:
        while deref.srcs and isinstance(parent := deref.srcs[0], Deref):
            if deref.kind == "array" and isinstance(parent.type, Array) and not parent.type.length:
                reach = parent.type.step * offset_reach(deref.srcs[1], self._shader)
                return min(reach, _LARGEST_GUESS)
            deref = parent
        return 0

    def _add_deref(self, deref: Deref, access: int) -> None:
        root = deref.root()
        if root.var and is_external(root.var):
            size = root.var.type.size + self._runtime_array_reach(deref)
            self._need(self.key_of(root.var), size, "deref", access)
        elif not root.var and root.modes & Mode.GLOBAL:
            self._need(GLOBAL_KEY, PAGE_BYTES * GLOBAL_PAGES, "deref", access)
        elif not root.var:
            # The pointer came through a phi or a call, so it may concern any of these.
            for resource in self._by_key.values():
                resource.access |= access if resource.key.mode & root.modes else 0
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
