"""A shader's accesses as they are written: what each may reach, and the flags that it has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Final

from ....interp.interface import GLOBAL_KEY, Interface, ResourceKey
from ....interp.lowering.addressing import offset_of
from ....interp.lowering.core import READ, UPDATE, WRITE
from ....interp.lowering.descriptors import DESCRIPTOR
from ....ir.flags import Access, Mode
from ....ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Phi, Shader, Variable, as_deref
from ....ir.types import Indexable, Struct
from .values import Bounds, bounds_of

PROMISES: Final = Access.RESTRICT | Access.NEVER_WRITTEN | Access.NON_READABLE

_ENDS = {
    "load": ((READ, "deref", "access"),),
    "store": ((WRITE, "deref", "access"),),
    "atomic": ((UPDATE, "deref", "access"),),
    "copy": ((READ, "src", "src_access"), (WRITE, "dst", "dst_access")),
    "memcpy": ((READ, "src", "src_access"), (WRITE, "dst", "dst_access")),
}


@dataclass(slots=True, eq=False)
class Site:
    """A load, a store, an atomic, or one end of a copy."""

    instr: Intrinsic
    place: int
    """Among the shader's instructions."""
    action: int
    modes: int
    deref: Deref | None
    flags: int
    """Its own, and its variable's."""

    @property
    def is_copy(self) -> bool:
        return "dst" in self.instr.op.sources

    @property
    def size(self) -> int:
        """Of the data of a load, a store or an atomic."""
        data = self.instr.source("value") if self.action == WRITE else self.instr
        return data.width * (data.bits // 8 or 4)


def declared_promises(declared: list[Variable], stand_in: Variable, are_certain: bool) -> int:
    """Of a descriptor. A dump has no sets, so several variables may have its binding."""
    flags = [v.access for v in declared if (v.mode, v.binding) == (stand_in.mode, stand_in.binding)]
    return reduce(and_ if are_certain else or_, flags) & PROMISES if flags else 0


def sites_of(core: list[Instr], declared: list[Variable], is_result: bool) -> Iterator[Site]:
    for place, instr in enumerate(core):
        if type(instr) is not Intrinsic:
            continue
        op = instr.op
        for action, role, index in _ENDS.get(op.action, ()):
            flags, deref = instr.indices.get(index, 0), None
            if role in op.sources:
                deref = as_deref(instr.source(role))
                if (var := deref.root().var) and var.name == DESCRIPTOR:
                    flags |= declared_promises(declared, var, is_result)
                elif var:
                    flags |= var.access
            elif op.reorderable and op.mode == Mode.GLOBAL:
                flags |= Access.NEVER_WRITTEN
            yield Site(instr, place, action, deref.modes if deref else op.mode, deref, flags)


def resources_of(site: Site, shader: Shader, interface: Interface) -> set[ResourceKey]:
    """The buffers and images that it may reach."""
    if site.deref and (var := site.deref.root().var):
        return {interface.key_of(var)} if var.mode & Mode.OBSERVABLE else set()
    keys = {key for key in interface.numbers if key.mode & site.modes & Mode.OBSERVABLE}
    if "block" not in site.instr.op.sources:
        return keys
    least, most, _, _ = bounds_of(site.instr.source("block"), shader)
    return {key for key in keys if least <= key.binding <= most}


def pointers_of(site: Site) -> set[Instr]:
    """The 64-bit values that a global access adds its offsets to, if they can be told."""
    found: set[Instr] = set()
    pending = [site.deref.root().srcs[0] if site.deref else site.instr.source("offset")]
    while pending:
        value = pending.pop()
        if isinstance(value, Alu) and value.op.name == "iadd":
            pending += value.srcs
        elif isinstance(value, Phi) or (isinstance(value, Alu) and value.op.name == "bcsel"):
            return set()
        elif not isinstance(value, Alu | Const) or _is_assembled(value):
            found.add(value)
    return found


def _is_assembled(value: Instr) -> bool:
    return isinstance(value, Alu) and value.op.name.startswith(("pack_64", "mov"))


def offset_bounds(site: Site, shader: Shader) -> Bounds:
    """Of an access by offset."""
    offset = offset_of(site.instr)
    bits = offset.value.bits
    scaled = bounds_of(offset.value, shader).times(Bounds.exactly(1 << offset.shift), bits)
    return scaled.plus(Bounds.exactly(offset.base), bits)


def extent_of(site: Site, shader: Shader) -> range | None:
    """The bytes of its buffer outside which it never reaches, if that can be told."""
    if site.modes & (Mode.IMAGE | GLOBAL_KEY.mode) or site.instr.op.action == "memcpy":
        return None
    if site.deref is None:
        least, most, _, _ = offset_bounds(site, shader)
        return range(least, most + site.size)
    first, *links = site.deref.path()
    if first.var is None and not (first.root().var and as_deref(first.srcs[0]).var):
        return None
    least = most = 0
    for link in links:
        whole = as_deref(link.srcs[0]).type
        if link.kind == "struct" and isinstance(whole, Struct):
            least, most = least + whole.offsets[link.field], most + whole.offsets[link.field]
        elif link.kind == "array" and isinstance(whole, Indexable):
            index = bounds_of(link.srcs[1], shader)
            last = min(index.most, whole.length - 1) if whole.length else index.most
            least, most = least + index.least * whole.step, most + last * whole.step
        else:
            return None
    return range(least, most + site.deref.type.size)
