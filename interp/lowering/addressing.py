"""Lowers each deref and each access to the records of `core`.

An evaluator asks when an instruction first runs, so one that has no semantics does no harm where it
is never reached. An access is known by the action, mode and source roles of its signature, and
never by its name.
"""

from collections.abc import Callable
from functools import partial
from typing import Final

from ...ir.errors import UnsupportedError
from ...ir.flags import Access, Mode
from ...ir.nodes import Deref, Intrinsic, Phi, Undef, as_deref
from ...ir.types import Array, Indexable, Struct, Vector
from ..alu.atomics import ATOMIC_UPDATES
from .copies import planned_copy
from .core import (
    BOOL_BYTES,
    COMMUTATIVE_ATOMICS,
    UPDATE,
    Atomic,
    Base,
    Buffer,
    Cast,
    Displacement,
    Element,
    Ends,
    ImageAccess,
    ImageSize,
    Index,
    Length,
    Link,
    Load,
    Move,
    Offset,
    Operation,
    RawCopy,
    Register,
    Start,
    Store,
)
from .images import Channels, reported_size, texel_of

_WINDOWS = (Mode.GLOBAL, Mode.SHARED, Mode.FUNCTION_TEMP)
"""The modes in which a number is an offset into one allocation."""
_LEGACY_MODIFIERS = ("legacy_fabs", "legacy_fneg", "legacy_fsat")
_UNSIZED_BOUND = 1 << 31


def lower_deref(deref: Deref) -> Link:
    if deref.var is not None:
        return Start(deref.var)
    parent, kind = deref.srcs[0], deref.kind
    if kind == "cast":
        window = deref.modes if deref.modes in _WINDOWS and deref.width == 1 else 0
        # A phi gives a plain number only when every path brought it an undef or a null.
        may_be_null = isinstance(parent, Undef | Phi)
        return Cast(
            parent, window, may_be_null, deref.align_mul, deref.align_offset, deref.type.align
        )
    if kind == "ptr_as_array":
        return Index(parent, deref.srcs[1], _array_stride(as_deref(parent)), None)
    if kind == "array_wildcard":
        # The copy that uses it spans the elements.
        return Move(parent, 0)
    whole = as_deref(parent).type
    if isinstance(whole, Struct):
        return Move(parent, whole.offsets[deref.field])
    assert isinstance(whole, Indexable)
    return Index(parent, deref.srcs[1], whole.step, whole.length or _UNSIZED_BOUND)


def _array_stride(deref: Deref) -> int:
    """What a `ptr_as_array` that follows `deref` steps by."""
    while deref.kind == "ptr_as_array":
        deref = as_deref(deref.srcs[0])
    if deref.kind == "cast":
        return deref.ptr_stride
    whole = as_deref(deref.srcs[0]).type
    assert isinstance(whole, Indexable)
    return whole.step


def offset_of(access: Intrinsic) -> Offset:
    """Of an intrinsic with an `offset` source."""
    index = access.indices.get
    multiple = index("align_mul") or (access.bits // 8 if access.op.action == "atomic" else 1)
    remainder = index("align_offset", 0) % multiple
    value = access.srcs[access.op.sources["offset"]]
    return Offset(value, index("offset_shift", 0), index("base", 0), multiple, remainder)


def register_size(declaration: Intrinsic) -> int:
    """Of one element."""
    indices = declaration.indices
    return indices["num_components"] * (indices["bit_size"] // 8 or BOOL_BYTES)


def _base(access: Intrinsic) -> Base:
    op = access.op
    if "deref" in op.sources:
        return access.source("deref")
    if "block" not in op.sources:
        return Buffer(op.mode)
    if (block := access.source("block")).width > 1:
        raise UnsupportedError(f"no semantics for {op.name} with a descriptor as its buffer")
    return Buffer(op.mode, block, not access.indices["access"] & Access.NON_UNIFORM)


def _vector(access: Intrinsic, bits: int) -> tuple[Base, Displacement, int, bool]:
    """Where a load's or a store's components lie, how far apart, and whether they are booleans."""
    sources = access.op.sources
    if "deref" in sources:
        deref = as_deref(access.source("deref"))
        assert isinstance(deref.type, Vector)
        return deref, None, deref.type.step, deref.type.bits == 1
    if "reg" not in sources:
        return _base(access), offset_of(access), bits // 8, False
    if any(access.indices.get(modifier) for modifier in _LEGACY_MODIFIERS):
        raise UnsupportedError("no semantics for a register access with a legacy modifier")
    register = access.source("reg")
    assert isinstance(register, Intrinsic)
    size, shape = register_size(register), register.indices
    index = access.source("index") if "index" in sources else None
    element = Element(access.indices["base"], index, size)
    return Register(register), element, size // shape["num_components"], shape["bit_size"] == 1


def _load(load: Intrinsic) -> Operation:
    if load.op.mode == Mode.IMAGE:
        return _on_image(load)
    base, displacement, step, is_boolean = _vector(load, load.bits)
    return Load(base, displacement, step, load.width, is_boolean, load.indices.get("access", 0))


def _store(store: Intrinsic) -> Operation:
    if store.op.mode == Mode.IMAGE:
        return _on_image(store)
    value, indices = store.source("value"), store.indices
    base, displacement, step, is_boolean = _vector(store, value.bits)
    write_mask, access = indices["write_mask"], indices.get("access", 0)
    return Store(base, displacement, step, value, write_mask, is_boolean, access)


def _atomic(atomic: Intrinsic) -> Operation:
    if atomic.op.mode == Mode.IMAGE:
        return _on_image(atomic)
    return _atomic_at(atomic, _base(atomic), offset_of(atomic) if atomic.op.mode else None)


def _atomic_at(atomic: Intrinsic, base: Base, displacement: Displacement) -> Atomic:
    name, action = atomic.named("atomic_op"), UPDATE
    if name in COMMUTATIVE_ATOMICS:
        action += 1 + COMMUTATIVE_ATOMICS.index(name) + atomic.bits
    update = None if name == "xchg" else ATOMIC_UPDATES[name]
    operands = [atomic.source(role) for role in ("compare", "data") if role in atomic.op.sources]
    return Atomic(base, displacement, update, operands, atomic.indices.get("access", 0), action)


def _on_image(access: Intrinsic) -> ImageAccess:
    base = _base(access)
    return ImageAccess(base, partial(_on_texel, access, base))


def _on_texel(
    access: Intrinsic, base: Base, image_format: str, sides: tuple[int, ...]
) -> Load | Store | Atomic:
    channels = Channels.of(access, image_format)
    texel, flags = texel_of(access, channels, sides), access.indices["access"]
    count, step = channels.number, channels.bits // 8
    if access.op.action == "load":
        rest = channels.absent(access.width)
        return Load(base, texel, step, min(count, access.width), False, flags, rest)
    if access.op.action == "store":
        value = access.source("value")
        missing = max(0, count - value.width)
        return Store(base, texel, step, value, (1 << count) - 1, False, flags, missing)
    return _atomic_at(access, base, texel)


def _size(query: Intrinsic) -> Operation:
    base = _base(query)
    if query.op.mode == Mode.IMAGE:
        return ImageSize(base, partial(reported_size, query))
    array = base.type if isinstance(base, Deref) else None
    return Length(base, array.step or 1 if isinstance(array, Array) else 1)


def _ends(copy: Intrinsic) -> Ends:
    indices = copy.indices
    return Ends(
        copy.source("dst"), copy.source("src"), indices["dst_access"], indices["src_access"]
    )


ACCESS_LOWERINGS: Final[dict[str, Callable[[Intrinsic], Operation]]] = {
    "load": _load,
    "load_reg": _load,
    "store": _store,
    "store_reg": _store,
    "atomic": _atomic,
    "size": _size,
    "copy": lambda copy: planned_copy(_ends(copy)),
    "memcpy": lambda copy: RawCopy(_ends(copy), copy.source("size")),
}
"""By action. An evaluator implements every other action itself."""


def lower_access(access: Intrinsic) -> Operation:
    return ACCESS_LOWERINGS[access.op.action](access)
