"""What an access says of its address before it runs. The interpreter and the prover share it."""

from itertools import product
from typing import Final

from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Deref, Instr, Intrinsic, Shader, as_deref
from ...ir.types import Array, Indexable, Type, Vector, leaves

WINDOWS: Final = (Mode.SHARED, Mode.FUNCTION_TEMP)
"""The modes in which a number is an offset into one allocation."""

_LEGACY_MODIFIERS = ("legacy_fabs", "legacy_fneg", "legacy_fsat")


def array_stride(deref: Deref) -> int:
    """What a `ptr_as_array` that follows `deref` steps by."""
    while deref.kind == "ptr_as_array":
        deref = as_deref(deref.srcs[0])
    if deref.kind == "cast":
        return deref.ptr_stride
    whole = as_deref(deref.srcs[0]).type
    assert isinstance(whole, Indexable)
    return whole.step


def wildcard_offsets(deref: Deref) -> list[int]:
    arrays = [as_deref(link.srcs[0]).type for link in deref.path() if link.kind == "array_wildcard"]
    spans = [range(0, a.length * a.step, a.step) for a in arrays if isinstance(a, Indexable)]
    return [sum(offsets) for offsets in product(*spans)]


def copied_bytes(type_: Type) -> tuple[list[int], list[int], list[tuple[int, Vector]]]:
    """The bytes that hold numbers, the padding, and the boolean leaves."""
    parts = list(leaves(type_))
    scalars = [(at + n * leaf.step, leaf) for at, leaf in parts for n in range(leaf.width)]
    data = [at + n for at, leaf in scalars if leaf.bits > 1 for n in range(leaf.scalar_size)]
    used = {at + n for at, leaf in scalars for n in range(leaf.scalar_size)}
    # The gaps in a column of a row-major matrix are the other columns.
    padded_size = 0 if isinstance(type_, Vector) else max(used, default=0)
    padding = [at for at in range(padded_size) if at not in used]
    return data, padding, [(at, leaf) for at, leaf in parts if leaf.bits == 1]


def claimed_alignment(access: Intrinsic) -> tuple[int, int]:
    """The multiple and the remainder that an access by offset promises."""
    indices = access.indices
    multiple = indices.get("align_mul") or (access.bits // 8 if access.op.action == "atomic" else 1)
    return multiple, indices.get("align_offset", 0) % multiple


def counted_unit(query: Intrinsic) -> int:
    """In how many bytes a query for a buffer's size or an array's length counts."""
    array = query.srcs[0].type if isinstance(query.srcs[0], Deref) else None
    return array.step or 1 if isinstance(array, Array) else 1


def binding_of(access: Intrinsic) -> Instr:
    if (block := access.source("block")).width > 1:
        raise UnsupportedError(f"no semantics for {access.op.name} with a descriptor as its buffer")
    return block


def register_of(access: Intrinsic) -> Intrinsic:
    if any(access.indices.get(modifier) for modifier in _LEGACY_MODIFIERS):
        raise UnsupportedError("no semantics for a register access with a legacy modifier")
    register = access.source("reg")
    assert isinstance(register, Intrinsic)
    return register


def check_window(shader: Shader, mode: int) -> None:
    if mode == Mode.CONSTANT and not shader.constant_data:
        raise UnsupportedError(
            "no semantics for load_constant without its data, which a dump leaves out; "
            "declare it with a header line such as 'constant_data: 01000000'"
        )
