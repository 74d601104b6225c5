"""Rewrites operations with no meaning here, but no side effect, as functions that the input picks.

Each function is a table in memory, which a hash of the operands indexes. So its results are drawn
like any other input, and are often floats that the tiers can follow.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Final

from ...ir.builder import Builder
from ...ir.edit import remove_dead_code
from ...ir.errors import UnsupportedError
from ...ir.flags import AluFlag, Mode
from ...ir.foreign import indices_in
from ...ir.intrinsics import INTRINSICS
from ...ir.nodes import Deref, Instr, Intrinsic, Shader, Tex, Variable, as_deref
from ...ir.stage_intrinsics import DERIVATIVES
from ...ir.stages import Stage
from ...ir.textures import COUNTS, TexParams
from ...ir.types import Array, Opaque, without_arrays
from ..alu.ieee import float_bits
from .rewriting import element, is_pointer, moved_from, rewrite, unsigned, vector
from .slots import slot_name, stable_name

_TABLE_LENGTH: Final = 64
_MOST_COMPONENTS = 16
_MEMORY_HINTS = ("access", "align_mul", "align_offset", "range", "range_base", "base", "component")
_HINTS = (*_MEMORY_HINTS, "dest_type", "slots", "flags")
"""Indices that passes may change without changing the result, or that count as operands."""


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:4]


def texture_kinds(tex: Tex) -> tuple[str, ...]:
    """Its op and the kinds of its sources, less what constant folding may drop."""
    kinds = set(tex.kinds) - {"offset", "texture_offset", "sampler_offset", "bias"}
    return ("tex" if tex.params.op == "txb" else tex.params.op, *sorted(kinds))


class _Lowering:
    def __init__(self, shader: Shader, largest_count: int) -> None:
        self._largest_count = largest_count
        self._shader = shader
        self.tables: dict[str, Variable] = {}

    def _table(self, name: str, bits: int, length: int) -> Variable:
        name += f".{bits}" * (bits != 32)
        type_ = Array(unsigned(bits), length)
        return self.tables.setdefault(name, Variable(name, Mode.SYSTEM, type_))

    def _read(self, builder: Builder, table: Variable, index: Instr, bits: int) -> Instr:
        place = element(builder, table, index)
        word = builder.intrinsic("load_deref", place, bits=32 if bits == 1 else bits)
        if bits > 1:
            return word
        one = builder.const(32, 1)
        return builder.alu("ieq", builder.alu("iand", word, one), one)

    def _system_value(self, builder: Builder, name: str, like: Instr, first: int = 0) -> Instr:
        if name in INTRINSICS:
            return builder.intrinsic(name, bits=like.bits, width=like.width)
        table = self._table(name, like.bits, _MOST_COMPONENTS)
        indices = (builder.const(32, first + n) for n in range(like.width))
        return vector(builder, [self._read(builder, table, n, like.bits) for n in indices])

    def _apply(
        self, builder: Builder, name: str, bits: int, key: Instr, components: range
    ) -> list[Instr]:
        table, last = self._table(name, bits, _TABLE_LENGTH), builder.const(32, _TABLE_LENGTH - 1)
        # An odd step keeps the components of one result apart.
        step = builder.alu("ior", builder.swizzle(key, 1), builder.const(32, 1))
        results = []
        for number in components:
            away = builder.alu("imul", step, builder.const(32, number))
            index = builder.alu("iand", builder.alu("iadd", builder.swizzle(key, 0), away), last)
            results.append(self._read(builder, table, index, bits))
        return results

    def _hash(self, builder: Builder, operands: Sequence[Instr]) -> Instr:
        sources = {str(number): operand for number, operand in enumerate(operands)}
        return builder.tex(TexParams("hash"), 2, **sources)

    def _handle(self, builder: Builder, deref: Deref) -> tuple[list[object], Instr]:
        """What names a deref's object, and its indices as one number."""
        first, *links = deref.path()
        # `spirv_to_nir` pairs a texture and its sampler in a vector.
        while first.var is None and isinstance(behind := moved_from(first.srcs[0])[0], Deref):
            first, *earlier = behind.path()
            links = earlier + links
        if first.var is None:
            raise UnsupportedError("no semantics for a texture or an input behind a cast")
        total: Instr = builder.const(32, 0)
        for link in (link for link in links if link.kind == "array"):
            scaled = builder.alu("imul", total, builder.const(32, 1021))
            total = builder.alu("iadd", scaled, builder.alu("u2u32", link.srcs[1]))
        fields = [link.field for link in links if link.kind == "struct"]
        return [stable_name(first.var, self._shader), *fields], total

    def _texture(self, builder: Builder, tex: Tex) -> Instr:
        params, sources, names = tex.params, dict(zip(tex.kinds, tex.srcs, strict=True)), []
        for kind, src in sources.items():
            if isinstance(src, Deref):
                handle, sources[kind] = self._handle(builder, src)
                names.append((kind, handle))
        # Constant folding drops a bias of zero, as it does an offset.
        if params.op in ("tex", "txb"):
            bias = sources.get("bias") or builder.const(32, 0)
            is_zero = builder.alu("feq", bias, builder.const(bias.bits, 0), flags=AluFlag.FLOAT)
            zero = builder.const(bias.bits, 0)
            sources["bias"] = builder.alu("bcsel", is_zero, zero, bias)
            params = params._replace(op="tex")
        name = f"{params.op}.{_digest([*texture_kinds(tex), *sorted(names), *params.others])}"
        key = builder.tex(params, 2, **sources)
        result = vector(builder, self._apply(builder, name, tex.bits, key, range(tex.width)))
        if params.op not in COUNTS:
            return result
        largest = min(self._largest_count, 1 << tex.bits - 1)
        small = builder.alu("iand", result, builder.const(tex.bits, largest - 1))
        return builder.alu("iadd", small, builder.const(tex.bits, 1))

    def _derivative(self, builder: Builder, instr: Intrinsic) -> Instr:
        """Passes know some of its laws, so it counts as inexact arithmetic."""
        parts, one = [], builder.const(instr.bits, float_bits(1, instr.bits))
        for number in range(instr.width):
            key = self._hash(builder, [builder.swizzle(instr.srcs[0], number)])
            (result,) = self._apply(builder, instr.op.name, instr.bits, key, range(1))
            parts.append(builder.alu("fmul", result, one))
        return vector(builder, parts)

    def _function(self, builder: Builder, instr: Intrinsic) -> Instr:
        indices, operands = indices_in(instr.op), list(instr.srcs)
        slot, base = instr.op.io.slot, instr.op.io.base
        first = slot.component
        if slot.location:
            indices["location"], base = slot_name(slot, None), slot.location.number
        hints = _MEMORY_HINTS if instr.op.is_borrowed else _HINTS
        identity: list[object] = [pair for pair in indices.items() if pair[0] not in hints]
        for position, operand in enumerate(operands):
            if isinstance(operand, Deref):
                handle, operands[position] = self._handle(builder, as_deref(operand))
                identity += handle
        if not operands:
            identity += [base] * bool(base)
        elif base:
            # Passes move constants between the base and the offset, which is the last source.
            operands[-1] = builder.alu("iadd", operands[-1], builder.const(operands[-1].bits, base))
        name = instr.op.name + f".{_digest(identity)}" * bool(identity)
        if not operands:
            return self._system_value(builder, name, instr, first)
        components = range(first, first + instr.width)
        key = self._hash(builder, operands)
        return vector(builder, self._apply(builder, name, instr.bits, key, components))

    def expand(self, builder: Builder, instr: Instr) -> Instr | None:
        # Any other one is part of the core, and must mean the same in a shader that is all core.
        if isinstance(instr, Tex) and (
            self._shader.stage != Stage.COMPUTE or any(isinstance(src, Deref) for src in instr.srcs)
        ):
            return self._texture(builder, instr)
        if not isinstance(instr, Intrinsic):
            return None
        if instr.op.name in DERIVATIVES:
            return self._derivative(builder, instr)
        if instr.op.action == "function":
            return self._function(builder, instr)
        for src in instr.srcs:
            if isinstance(src, Deref) and (var := src.root().var) and var.mode == Mode.SYSTEM:
                name = "load_" + var.location.removeprefix("SYSTEM_VALUE_").lower()
                if var.slot.location and src.var and instr.op.action == "load":
                    return self._system_value(builder, name, instr)
                if name in INTRINSICS:
                    raise UnsupportedError(f"no semantics for a copy or a part of {var.location}")
        return None


def lower_uninterpreted(shader: Shader, largest_count: int) -> None:
    lowering = _Lowering(shader, largest_count)
    rewrite(shader, lowering.expand, (Intrinsic, Tex))
    # Only pointers go: an unused access may still be out of bounds.
    spared = {instr for instr in shader.instructions() if not is_pointer(instr)}
    for function in shader.functions:
        remove_dead_code(function, spared)
    used = {instr.var for instr in shader.instructions() if isinstance(instr, Deref)}
    shader.variables = [
        var
        for var in (*shader.variables, *lowering.tables.values())
        if var in used or (var.mode != Mode.SYSTEM and type(without_arrays(var.type)) is not Opaque)
    ]
