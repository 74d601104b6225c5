"""Turns a `memcpy_deref` into something that other passes understand."""

from ..builder import Builder
from ..flags import Access
from ..nodes import Const, Deref, Instr, Intrinsic, Shader, as_deref, blocks
from ..ownership import nir_pass
from ..types import Array, Matrix, Struct, Type, Vector, nested_types


def bitcast(builder: Builder, value: Instr, bits: int) -> Instr:
    """The same bytes, as components of another size."""
    assert value.bits >= 8, "a boolean has no bytes to cast"
    assert bits >= 8, "a boolean has no bytes to cast"
    if value.bits == bits:
        return value
    parts: list[Instr] = []
    for first in range(0, value.bits * value.width, bits):
        pieces: list[Instr] = []
        for position in range(first, first + bits, min(bits, value.bits)):
            piece: Instr = builder.swizzle(value, position // value.bits)
            if down := position % value.bits:
                piece = builder.alu("ushr", piece, builder.const(32, down))
            piece = builder.alu(f"u2u{bits}", piece)
            if up := position - first:
                piece = builder.alu(
                    "ior", pieces.pop(), builder.alu("ishl", piece, builder.const(32, up))
                )
            pieces.append(piece)
        parts += pieces
    return builder.alu(f"vec{len(parts)}", *parts) if parts[1:] else parts[0]


class MemcpyOptimizer:
    def run(self, shader: Shader) -> bool:
        progress = False
        for block in (block for function in shader.functions for block in blocks(function.body)):
            instrs: list[Instr] = []
            for instr in block.instrs:
                replacement = None
                if isinstance(instr, Intrinsic) and instr.op.action == "memcpy":
                    progress |= self._strip_casts(instr)
                    replacement = self._lower(instr)
                progress |= replacement is not None
                instrs += [instr] if replacement is None else replacement
            block.instrs = instrs
        return progress

    def size_of(self, memcpy: Intrinsic) -> int | None:
        size = memcpy.source("size")
        return size.values[0] if isinstance(size, Const) else None

    def _strip_casts(self, memcpy: Intrinsic) -> bool:
        operands = list(memcpy.srcs)
        for position in (0, 1):
            cast = as_deref(memcpy.srcs[position])
            while (
                cast.kind == "cast"
                and isinstance(parent := cast.srcs[0], Deref)
                and not cast.align_mul
                and self.cast_adds_nothing(cast, parent, self.size_of(memcpy))
            ):
                memcpy.srcs[position] = cast = parent
        return memcpy.srcs != operands

    def cast_adds_nothing(self, cast: Deref, parent: Deref, size: int | None) -> bool:
        """Later passes take a memcpy to stay within its derefs' types."""
        is_sized = not any(isinstance(t, Array) and not t.length for t in nested_types(parent.type))
        return size is not None and is_sized and size <= parent.type.size

    def does_nothing(self, dst: Deref, src: Deref, size: int | None) -> bool:
        return dst is src or size == 0

    def is_one_value(self, type_: Type, size: int) -> bool:
        return isinstance(type_, Vector) and self.is_tightly_packed(type_) and type_.size == size

    def is_whole_copy(self, dst: Type, src: Type, size: int) -> bool:
        return dst == src and self.is_tightly_packed(dst) and dst.size == size

    def is_tightly_packed(self, type_: Type) -> bool:
        if isinstance(type_, Vector):
            return type_.bits > 1 and not type_.stride
        if isinstance(type_, Array | Matrix):
            element = type_.element
            return (
                type_.length > 0
                and type_.stride == element.size
                and self.is_tightly_packed(element)
            )
        if not isinstance(type_, Struct):
            return False
        end = 0
        for field in type_.fields:
            if field.offset != end or not self.is_tightly_packed(field.type):
                return False
            end += field.type.size
        return True

    def _lower(self, memcpy: Intrinsic) -> list[Instr] | None:
        dst, src = map(as_deref, memcpy.srcs[:2])
        size, builder = self.size_of(memcpy), Builder.detached()
        flags = memcpy.indices["dst_access"] | memcpy.indices["src_access"]
        is_observable = size != 0 and flags & (Access.VOLATILE | Access.COHERENT)
        if self.does_nothing(dst, src, size) and not is_observable:
            return []
        if size is None:
            return None
        if self.is_one_value(dst.type, size) and self.is_one_value(src.type, size):
            self.store(builder, memcpy, self.load(builder, memcpy))
        elif self.is_whole_copy(dst.type, src.type, size):
            self.copy(builder, memcpy)
        return builder.block.instrs or None

    def load(self, builder: Builder, memcpy: Intrinsic) -> Instr:
        src, access = as_deref(memcpy.source("src")), memcpy.indices["src_access"]
        assert isinstance(src.type, Vector)
        return builder.intrinsic(
            "load_deref", src, bits=src.type.bits, width=src.type.width, access=access
        )

    def destination(self, memcpy: Intrinsic) -> Deref:
        return as_deref(memcpy.source("dst"))

    def store(self, builder: Builder, memcpy: Intrinsic, value: Instr) -> None:
        dst = self.destination(memcpy)
        assert isinstance(dst.type, Vector)
        value = bitcast(builder, value, dst.type.bits)
        builder.intrinsic("store_deref", dst, value, access=memcpy.indices["dst_access"])

    def copy(self, builder: Builder, memcpy: Intrinsic) -> None:
        builder.intrinsic("copy_deref", *memcpy.srcs[:2], bits=0, width=0, **memcpy.indices)


@nir_pass(keeps_control_flow=True)
def opt_memcpy(shader: Shader) -> bool:
    """Delete a memcpy, or make it a load and a store or a `copy_deref`, where its size allows."""
    return MemcpyOptimizer().run(shader)
