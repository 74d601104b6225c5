"""Rewrites images whose format converts its values as images of whole words, and arithmetic.

A texel of under 32 bits takes a word of its own.
"""

from functools import partial
from itertools import accumulate

from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.flags import AluFlag, Mode
from ...ir.image_formats import IMAGE_FORMATS, ImageFormat
from ...ir.intrinsics import ENUM_INDICES
from ...ir.nodes import Instr, Intrinsic, Shader, as_deref
from ..alu.ieee import float_bits
from .rewriting import rewrite, vector

_HALF_INFINITY = 0x7C00
_HALF_MAGNITUDE = 15
"""The bits of a 16-bit float but for its sign. The smaller floats are the upper ones of these."""


def converts(format_name: str) -> bool:
    return format_name in IMAGE_FORMATS and not IMAGE_FORMATS[format_name].is_plain


class _Channel:
    """Converts between a 32-bit value and its code, which is in the low bits of a word."""

    def __init__(self, builder: Builder, kind: str, size: int) -> None:
        self._builder, self._kind, self._size = builder, kind, size
        self._is_signed = kind in ("sint", "snorm")
        self._largest = (1 << size - self._is_signed) - 1

    def _op(self, name: str, *operands: Instr | float) -> Instr:
        def value(operand: Instr | float) -> Instr:
            if isinstance(operand, Instr):
                return operand
            bits = operand if isinstance(operand, int) else float_bits(operand, 32)
            return self._builder.const(32, bits)

        return self._builder.alu(name, *map(value, operands), flags=AluFlag.FLOAT)

    def extract(self, word: Instr, position: int) -> Instr:
        op = self._op
        high = op("ishl", word, 32 - position - self._size)
        code = op("ishr" if self._is_signed else "ushr", high, 32 - self._size)
        if self._kind == "float":
            half = op("ishl", code, max(0, _HALF_MAGNITUDE - self._size))
            return op("f2f32", op("u2u16", half))
        if self._kind.endswith("norm"):
            return op("fmax", op("fmul", op("i2f32", code), 1 / self._largest), -1.0)
        return code

    def insert(self, value: Instr, position: int) -> Instr:
        op = self._op
        return op("ishl", op("iand", self._code(value), (1 << self._size) - 1), position)

    def _code(self, value: Instr) -> Instr:
        op, largest = self._op, self._largest
        if self._kind == "uint":
            return op("umin", value, largest)
        if self._kind == "sint":
            return op("imax", op("imin", value, largest), -largest - 1)
        is_nan = op("fneu", value, value)
        if self._kind != "float":
            unit = op("fmin", op("fmax", value, -1.0 if self._is_signed else 0.0), 1.0)
            whole = op("fround_even", op("fmul", op("bcsel", is_nan, 0.0, unit), float(largest)))
            return op("f2i32", whole)
        if self._size == 16:
            half = op("u2u32", op("f2f16_rtne", value))
            return op("bcsel", is_nan, _HALF_INFINITY | 0x200, half)
        half = op("bcsel", op("flt", 0.0, value), op("u2u32", op("f2f16_rtz", value)), 0)
        return op("bcsel", is_nan, largest, op("ushr", half, _HALF_MAGNITUDE - self._size))


def _word_count(form: ImageFormat) -> int:
    return -(-sum(form.sizes) // 32)


def _words_for(format_name: str) -> str:
    return ("r32_uint", "r32g32_uint")[_word_count(IMAGE_FORMATS[format_name]) - 1]


def _format_of(access: Intrinsic, choices: set[str]) -> str:
    if access.indices["format"] or "deref" not in access.op.sources:
        return access.named("format")
    if var := as_deref(access.srcs[0]).root().var:
        return var.format
    if len(choices) > 1 and any(map(converts, choices)):
        raise UnsupportedError("no semantics for a choice between images of different formats")
    return next(iter(choices), "none")


def _expand(formats: set[str], builder: Builder, access: Instr) -> Instr | None:
    if not isinstance(access, Intrinsic) or access.op.mode != Mode.IMAGE:
        return None
    if not converts(name := _format_of(access, formats)):
        return None
    access.indices["format"] = ENUM_INDICES["format"].index(_words_for(name))
    if access.op.action not in ("load", "store"):
        return None
    form, data = IMAGE_FORMATS[name], access if access.width else access.source("value")
    if data.bits != 32:
        raise UnsupportedError("no semantics for an image access that converts its data's size")
    starts = [0, *accumulate(form.sizes)]
    channels = [
        (_Channel(builder, form.kind, size), *divmod(start, 32))
        for size, start in zip(form.sizes, starts, strict=False)
    ]
    if access.op.action == "load":
        builder.add(raw := Intrinsic(32, 2, access.srcs, access.op, access.indices))
        parts = [channel.extract(builder.swizzle(raw, word), at) for channel, word, at in channels]
        one = 1 if form.kind.endswith("int") else float_bits(1, 32)
        parts += [builder.const(32, one if n == 3 else 0) for n in range(len(parts), access.width)]
        return vector(builder, parts[: access.width])
    words: list[Instr] = [builder.const(32, 0)] * _word_count(form)
    for number, (channel, word, at) in enumerate(channels):
        value = builder.swizzle(data, number) if number < data.width else builder.undef(32)
        words[word] = builder.alu("ior", words[word], channel.insert(value, at))
    access.srcs[access.op.sources["value"]] = vector(builder, words)
    return None


def lower_texels(shader: Shader) -> None:
    images = [var for var in shader.variables if var.mode == Mode.IMAGE]
    rewrite(shader, partial(_expand, {var.format for var in images}), (Intrinsic,))
    for var in images:
        var.format = _words_for(var.format) if converts(var.format) else var.format
