"""Rewrites vendors' loads, stores and atomics as NIR's own, which differ only in addressing."""

from collections.abc import Callable
from typing import Final

from ....ir.builder import Builder
from ....ir.errors import UnsupportedError
from ....ir.flags import ATOMIC_OPS, Access
from ....ir.foreign import indices_in
from ....ir.nodes import Instr, Intrinsic, Shader
from ..graphics.code import Code
from ..rewriting import rewrite
from .indices import index, write_mask

_VEC4_BYTES = 16
_ANY_ROW = {"range": (1 << 32) - 1, "access": Access.NON_UNIFORM}
_FAR_STRIDE = 64
"""In elements, of a pair of shared accesses with `st64`."""


def _plainly(code: Code, instr: Intrinsic, name: str, *srcs: Instr, **more: int) -> Instr:
    indices: dict[str, int | str] = dict(more)
    if "atomic" in name:
        if (operation := indices_in(instr.op).get("atomic_op")) not in ATOMIC_OPS:
            raise UnsupportedError(f"no semantics for this {instr.op.name}")
        indices["atomic_op"] = operation
    else:
        indices |= {key: index(instr, key) for key in ("align_mul", "align_offset")}
    if name.startswith("store"):
        indices["write_mask"] = write_mask(instr)
    return code.builder.intrinsic(name, *srcs, bits=instr.bits, width=instr.width, **indices)


def _global_amd(code: Code, instr: Intrinsic) -> Instr:
    """The last source is an unsigned offset."""
    *srcs, offset = instr.srcs
    place = int(instr.op.name.startswith("store"))
    address = code("iadd", srcs[place], code("u2u64", offset))
    srcs[place] = code("iadd", address, index(instr, "base"))
    return _plainly(code, instr, instr.op.name.removesuffix("_amd"), *srcs)


def _shared2_amd(code: Code, instr: Intrinsic) -> Instr:
    *values, address = instr.srcs
    size = (values[0] if values else instr).bits // 8
    stride = size * (_FAR_STRIDE if index(instr, "st64") else 1)
    parts = [
        code.builder.intrinsic(
            "store_shared" if values else "load_shared",
            *(code.parts(value, number) for value in values),
            address,
            bits=instr.bits,
            base=stride * index(instr, f"offset{number}"),
            align_mul=size,
        )
        for number in range(2)
    ]
    return instr if values else code.vector(*parts)


def _ssbo_ir3(code: Code, instr: Intrinsic) -> Instr:
    """The device takes the last source for the offset, and ignores the usual one."""
    *srcs, offset = instr.srcs
    srcs[1 + instr.op.name.startswith("store")] = code("iadd", offset, index(instr, "base"))
    name, shift = instr.op.name.removesuffix("_ir3"), index(instr, "offset_shift")
    return _plainly(code, instr, name, *srcs, offset_shift=shift)


def _ubo_vec4(code: Code, instr: Intrinsic) -> Instr:
    block, row = instr.srcs
    start = _VEC4_BYTES * index(instr, "base") + index(instr, "component") * instr.bits // 8
    offset = code("iadd", code("imul", row, _VEC4_BYTES), start)
    return code.builder.intrinsic(
        "load_ubo", block, offset, bits=instr.bits, width=instr.width, **_ANY_ROW
    )


def _of_each_kind(memory: str, vendor: str) -> list[str]:
    kinds = ("load_{}", "store_{}", "{}_atomic", "{}_atomic_swap")
    return [f"{kind.format(memory)}_{vendor}" for kind in kinds]


ACCESSES: Final[dict[str, Callable[[Code, Intrinsic], Instr]]] = {
    **dict.fromkeys(_of_each_kind("global", "amd"), _global_amd),
    **dict.fromkeys(_of_each_kind("ssbo", "ir3"), _ssbo_ir3),
    **dict.fromkeys(("load_shared2_amd", "store_shared2_amd"), _shared2_amd),
    "load_ubo_vec4": _ubo_vec4,
}


def lower_vendor_accesses(stage: Shader) -> None:
    def expand(builder: Builder, instr: Instr) -> Instr | None:
        if isinstance(instr, Intrinsic) and (lower := ACCESSES.get(instr.op.name)):
            return lower(Code(builder), instr)
        return None

    rewrite(stage, expand, (Intrinsic,))
