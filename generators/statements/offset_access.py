"""Memory that is addressed by a number: buffers by offset, and registers."""

from dataclasses import dataclass
from typing import NamedTuple

from ...ir.flags import Access, AluFlag, Mode, Semantics
from ...ir.intrinsics import INTRINSICS
from ...ir.nodes import Instr, Intrinsic, block_at
from ...ir.traits import Trait
from ..places import Declarations, global_address
from ..scope import INPUT_BINDING, Scope
from .deref_access import draw_atomic, draw_atomicity, draw_obligations, draw_write_mask
from .expressions import Expressions

_SPAN = 48
"""Every access lies within this many bytes of its buffer's start."""
_DYNAMIC_SPAN = 16
_KINDS = {
    "ssbo": 10,
    "global": 3,
    "shared": 3,
    "scratch": 2,
    "ubo": 3,
    "push_constant": 2,
    "constant": 1,
}
_CONSTANT_ALIGNMENTS = (16, 16, 8, 64, 1 << 30)
_READ_ONLY = ("ubo", "push_constant", "constant")
_BARRIER_SEMANTICS = (
    Semantics.ORDERING,
    Semantics.ACQUIRE,
    Semantics.RELEASE,
    Semantics.MAKE_VISIBLE,
    Semantics.MAKE_AVAILABLE,
    Semantics.ACQUIRE | Semantics.MAKE_VISIBLE,
    Semantics.RELEASE | Semantics.MAKE_AVAILABLE,
    Semantics.ORDERING | Semantics.MAKE_VISIBLE | Semantics.MAKE_AVAILABLE,
)


@dataclass(eq=False)
class _Buffer:
    kind: str
    binding: int = 0
    address: Instr | None = None
    access: int = 0

    @property
    def is_writable(self) -> bool:
        return self.kind not in _READ_ONLY and not self.access & Access.NEVER_WRITTEN


class _Base(NamedTuple):
    """An offset below `_DYNAMIC_SPAN`: `unscaled` times `align`."""

    value: Instr
    align: int
    unscaled: Instr
    scaling: tuple[str, Instr]


class OffsetAccess:
    """Adds accesses by offset, register accesses and barriers to one function."""

    def __init__(self, scope: Scope, expressions: Expressions, declarations: Declarations) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.expressions = expressions
        self.declarations = declarations
        self._buffers: list[_Buffer] = []
        self._bases: list[_Base] = []
        self._registers: list[Intrinsic] = []
        self._next_offset = 0
        limits = scope.program.limits
        is_known = limits.knows("offset_shift") and not limits.is_for_spirv
        self._may_shift = is_known and scope.program.allows(Trait.SHIFTED_OFFSETS)
        scope.scoped(self._buffers, self._bases, self._registers)

    def _buffer(self, kinds: tuple[str, ...], writable: bool) -> _Buffer | None:
        choices = self.choices
        if not self._buffers or (len(self._buffers) < 3 and choices.chance(0.25)):
            self._buffers.append(self._new_buffer(choices.weighted(_KINDS)))
        usable = [b for b in self._buffers if b.kind in kinds and b.is_writable >= writable]
        return choices.pick(usable) if usable else None

    def _new_buffer(self, kind: str) -> _Buffer:
        scope, choices, shader = self.scope, self.choices, self.scope.program.shader
        if kind == "shared" and not scope.program.is_compute:
            kind = "scratch"
        if kind == "global" and not self.declarations.global_by_deref:
            return _Buffer(kind, address=global_address(scope))
        if kind in ("shared", "scratch"):
            setattr(shader, f"{kind}_size", _SPAN)
            contents = scope.value(32, 4, safe=True)
            for offset in range(0, _SPAN, 16):
                self.builder.intrinsic(
                    f"store_{kind}", contents, scope.constant(offset), align_mul=16
                )
            return _Buffer(kind)
        if kind == "constant":
            shader.constant_data = shader.constant_data or choices.bits(8 * _SPAN).to_bytes(_SPAN)
        if kind in ("push_constant", "constant"):
            return _Buffer(kind)
        if kind == "ubo":
            shader.num_ubos += 1
            return _Buffer(kind, shader.num_ubos - 1)
        if choices.chance(0.4):
            return _Buffer("ssbo", INPUT_BINDING)
        shader.num_ssbos += 1
        promise = choices.weighted(
            {
                0: 6,
                Access.RESTRICT: 2,
                Access.NEVER_WRITTEN: 1,
                Access.NEVER_WRITTEN | Access.CAN_SPECULATE: 1,
            }
        )
        return _Buffer("ssbo", shader.num_ssbos - 1, access=promise)

    def _base(self, size: int) -> _Base:
        scope, choices = self.scope, self.choices
        aligned = [base for base in self._bases if base.align >= size]
        if aligned and not choices.chance(0.25):
            return choices.pick(aligned)
        align = size if choices.chance(0.4) else max(size, choices.pick((4, 4, 8, 16)))
        align = max(align, 4) if scope.program.limits.is_for_spirv else align
        index, scaling = scope.below(_DYNAMIC_SPAN // align), ("imul", scope.constant(align))
        if choices.chance(0.6):
            scaling = "ishl", scope.constant(align.bit_length() - 1 + 32 * choices.chance(0.25))
        value = self.builder.alu(scaling[0], index, scaling[1])
        self._bases.append(base := _Base(value, align, index, scaling))
        return base

    def _sum(self, base: _Base, offset: int) -> Instr:
        """In one of the ways that front ends and other passes write it."""
        scope, choices, builder = self.scope, self.choices, self.builder
        if not offset:
            return base.value
        flags, form = AluFlag.NO_UNSIGNED_WRAP * choices.chance(0.3), choices.choose(6)
        if form >= 4 and offset % base.align == 0:
            index = builder.alu(
                "iadd", base.unscaled, scope.constant(offset // base.align), flags=flags
            )
            return builder.alu(base.scaling[0], index, base.scaling[1])
        if form == 3:
            beyond = builder.alu("iadd", base.value, scope.constant(offset + 8), flags=flags)
            return builder.alu("iadd", beyond, scope.constant(-8))
        operands = (base.value, scope.constant(offset))[:: -1 if form == 2 else 1]
        return builder.alu("iadd", *operands, flags=flags)

    def _where(
        self, buffer: _Buffer, name: str, size: int, width: int
    ) -> tuple[list[Instr], dict[str, int]]:
        """The sources that give an address, and the indices that are true of it."""
        scope, choices, builder = self.scope, self.choices, self.builder
        room = _SPAN - _DYNAMIC_SPAN - size * width
        offset = self._next_offset if choices.chance(0.55) else choices.choose(room + 1)
        offset = offset // size * size if offset <= room else 0
        self._next_offset = offset + size * width
        base = self._base(size) if choices.chance(0.45) else None
        align = base.align if base else 16 if buffer.address else choices.pick(_CONSTANT_ALIGNMENTS)
        known = INTRINSICS[name].indices
        align = align if choices.chance(0.5) else size
        indices = {"align_mul": align, "align_offset": offset % align, "range": _SPAN, "base": 0}
        if "base" in known and choices.chance(0.3):
            indices["base"], indices["range"], offset = offset, _SPAN - offset, 0
        if "range" in known and choices.chance(0.4):
            # No more than the access needs.
            indices["range_base"] = offset
            reach = size * width + (_DYNAMIC_SPAN if base else 0)
            indices["range"] = reach if "range_base" in known else offset + reach
        if buffer.kind in ("ssbo", "global"):
            indices["access"] = buffer.access | draw_obligations(scope, Mode.SSBO)
            if "atomic_op" not in known:
                indices["access"] |= draw_atomicity(scope, Mode.SSBO)
        address: Instr
        if buffer.address and base and choices.chance(0.4):
            wide = builder.alu("u2u64", self._sum(base, offset))
            address = builder.alu("iadd", buffer.address, wide)
        elif buffer.address:
            address = buffer.address
            for part in (
                base and builder.alu("u2u64", base.value),
                offset and scope.constant(offset, 64),
            ):
                address = builder.alu("iadd", address, part) if isinstance(part, Instr) else address
        else:
            address = self._sum(base, offset) if base else scope.constant(offset)
        may_shift = size > 1 and self._may_shift
        if "offset_shift" in known and may_shift and choices.chance(0.06):
            shift = indices["offset_shift"] = choices.between(1, size.bit_length() - 1)
            address = (
                builder.alu("ushr", address, scope.constant(shift))
                if base
                else scope.constant(offset >> shift)
            )
        block = [scope.constant(buffer.binding)] if buffer.kind in ("ssbo", "ubo") else []
        return [*block, address], {key: value for key, value in indices.items() if key in known}

    def _shape(self, buffer: _Buffer) -> tuple[int, int]:
        bits, width = self.expressions.shape()
        if self.scope.program.limits.is_for_spirv and buffer.kind != "ssbo":
            bits = 32
        return bits, width if bits * width <= 8 * (_SPAN - _DYNAMIC_SPAN) else 4

    def load(self) -> None:
        if buffer := self._buffer(tuple(_KINDS), writable=False):
            if buffer.kind == "ssbo" and self.choices.chance(0.03):
                self._below_zero(buffer)
            name, (bits, width) = f"load_{buffer.kind}", self._shape(buffer)
            where, indices = self._where(buffer, name, bits // 8, width)
            self.scope.add(self.builder.intrinsic(name, *where, bits=bits, width=width, **indices))

    def _below_zero(self, buffer: _Buffer) -> None:
        """Two neighbours, the first of which a rare input puts just before the buffer."""
        scope, builder = self.scope, self.builder
        is_rare = builder.alu("ieq", scope.value(32, safe=True, constant=0), scope.constant(-4))
        first = builder.alu("bcsel", is_rare, scope.constant(-4), scope.constant(8))
        for offset in (first, builder.alu("iadd", first, scope.constant(4))):
            where = scope.constant(buffer.binding), offset
            scope.publish(builder.intrinsic("load_ssbo", *where, access=buffer.access, align_mul=4))

    def store(self) -> None:
        if buffer := self._buffer(tuple(_KINDS), writable=True):
            name, (bits, width) = f"store_{buffer.kind}", self._shape(buffer)
            value = self.scope.value(bits, width, safe=True)
            where, indices = self._where(buffer, name, bits // 8, width)
            indices["write_mask"] = draw_write_mask(self.scope, width)
            self.builder.intrinsic(name, value, *where, **indices)

    def atomic(self) -> None:
        if buffer := self._buffer(("ssbo", "global", "shared"), writable=True):
            bits = self.choices.pick((32, 32, 32, 64))
            suffix, data, operation = draw_atomic(self.scope, bits, is_typed=False)
            name = f"{buffer.kind}_{suffix}"
            where, indices = self._where(buffer, name, bits // 8, 1)
            old = self.builder.intrinsic(
                name, *where, *data, bits=bits, atomic_op=operation, **indices
            )
            if self.choices.chance(0.8):
                self.scope.add(old)

    def size(self) -> None:
        if buffer := self._buffer(("ssbo",), writable=False):
            binding, access = (
                self.scope.constant(buffer.binding),
                draw_obligations(self.scope, Mode.SSBO),
            )
            self.scope.add(self.builder.intrinsic("get_ssbo_size", binding, access=access))

    def _declare_register(self, bits: int, width: int, elements: int) -> Intrinsic:
        builder = self.builder
        declaration = builder.intrinsic(
            "decl_reg", num_components=width, num_array_elems=elements, bit_size=bits, divergent=1
        )
        block_at(builder.function.body, 0).instrs.insert(0, builder.block.instrs.pop())
        return declaration

    def _register_array(self) -> None:
        scope, builder, (bits, width) = self.scope, self.builder, self.expressions.shape(4)
        array = self._declare_register(bits, width, 2)
        for base in range(2):
            builder.intrinsic("store_reg", scope.value(bits, width, safe=True), array, base=base)
        index = [scope.below(2)] if self.choices.chance(0.5) else []
        name = "load_reg_indirect" if index else "load_reg"
        scope.add(builder.intrinsic(name, array, *index, bits=bits, width=width))

    def register(self) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        if not scope.program.allows(Trait.REGISTERS):
            return
        has_arrays = scope.program.wants(Trait.REGISTERS)
        if has_arrays and scope.program.allows(Trait.REGISTER_ARRAYS) and choices.chance(0.1):
            self._register_array()
            return
        is_new = not self._registers
        if is_new:
            bits, width = self.expressions.shape(4)
            self._registers.append(self._declare_register(bits, width, 0))
        register = self._registers[0]
        bits, width = register.indices["bit_size"], register.indices["num_components"]
        if is_new or choices.chance(0.5):
            write_mask = (1 << width) - 1 if is_new else draw_write_mask(scope, width)
            builder.intrinsic(
                "store_reg", scope.value(bits, width, safe=True), register, write_mask=write_mask
            )
        scope.add(builder.intrinsic("load_reg", register, bits=bits, width=width))

    def barrier(self) -> None:
        choices = self.choices
        modes = (Mode.SSBO, Mode.GLOBAL, Mode.IMAGE, Mode.SHARED)
        self.builder.intrinsic(
            "barrier",
            execution_scope=choices.pick(("NONE", "WORKGROUP")),
            memory_scope=choices.pick(("DEVICE", "WORKGROUP", "QUEUE_FAMILY")),
            memory_semantics=choices.pick(_BARRIER_SEMANTICS),
            memory_modes=sum(mode for mode in modes if choices.chance(0.6)) or Mode.SSBO,
        )
