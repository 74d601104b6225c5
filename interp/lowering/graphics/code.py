"""A terse way to write core NIR, in which Python's numbers stand for constants."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from ....ir.builder import Builder
from ....ir.flags import AluFlag
from ....ir.nodes import Const, Instr
from ....ir.opcodes import ALU_OPS
from ...alu.ieee import float_bits
from ..rewriting import vector

Operand: TypeAlias = Instr | int | float | Sequence[float]
Count: TypeAlias = Instr | int
"""A 32-bit scalar, which stays a plain number for as long as it is known."""

_MOST_UNROLLED = 4


def known(value: Instr) -> Count:
    return value.values[0] if isinstance(value, Const) else value


class Code:
    """Appends arithmetic to a builder. Its float operations are exact, unless it is `inexact`."""

    def __init__(self, builder: Builder, flags: int = AluFlag.FLOAT) -> None:
        self.builder = builder
        self.flags = flags

    @property
    def inexact(self) -> "Code":
        return Code(self.builder, 0)

    def __call__(self, name: str, *operands: Operand) -> Instr:
        op = ALU_OPS[name]
        pairs = list(zip(operands, op.inputs, strict=True))
        size = next((v.bits for v, kind in pairs if isinstance(v, Instr) and not kind.bits), 32)
        srcs = (self.value(operand, kind.bits or size) for operand, kind in pairs)
        return self.builder.alu(name, *srcs, flags=self.flags & op.float_flags)

    def value(self, operand: Operand, bits: int = 32) -> Instr:
        if isinstance(operand, Instr):
            return operand
        parts = operand if isinstance(operand, Sequence) else [operand]
        return self.builder.const(
            bits, *(part if isinstance(part, int) else float_bits(part, bits) for part in parts)
        )

    def parts(self, value: Instr, *components: int) -> Instr:
        if components == tuple(range(value.width)):
            return value
        return self.builder.swizzle(value, *components)

    def vector(self, *parts: Operand) -> Instr:
        """Each part gives all its components."""
        bits = next((part.bits for part in parts if isinstance(part, Instr)), 32)
        values = [self.value(part, bits) for part in parts]
        return vector(self.builder, [self.parts(v, n) for v in values for n in range(v.width)])

    def sum(self, first: Count, second: Count, scale: int = 1) -> Count:
        """`first`, plus `second` times `scale`."""
        if isinstance(second, int):
            if isinstance(first, int):
                return first + second * scale
            return self("iadd", first, second * scale) if second * scale else first
        scaled = second if scale == 1 else self("imul", second, scale)
        return scaled if isinstance(first, int) and not first else self("iadd", scaled, first)

    def only_if(self, condition: Instr, value: Instr) -> Instr:
        """Where the condition fails, the value is undefined."""
        return self("bcsel", condition, value, self.builder.undef(value.bits, value.width))

    def below(self, index: Count, limit: int) -> Count:
        """An index that is out of range becomes undefined, which drops a run that uses it."""
        if isinstance(index, int):
            return index if index < limit else self.builder.undef(32)
        index = index if index.bits == 32 else self("u2u32", index)
        return self.only_if(self("ult", index, limit), index)

    @contextmanager
    def when(self, condition: Instr | None) -> Iterator[None]:
        """`None` is always true."""
        if condition is None:
            yield
            return
        with self.builder.inside(self.builder.add_if(condition).then_body):
            yield

    def repeat(self, count: Count, body: Callable[[Count], None]) -> None:
        """`body` gets each number below `count`."""
        builder = self.builder
        if isinstance(count, int) and count <= _MOST_UNROLLED:
            for number in range(count):
                body(number)
            return
        zero, before = self.value(0), builder.block
        with builder.inside(builder.add_loop().body):
            counter = builder.phi(32, 1, {before: zero})
            with self.when(self("uge", counter, count)):
                builder.jump("break")
            body(counter)
            counter.srcs.append(self("iadd", counter, 1))
            counter.preds.append(builder.block)
