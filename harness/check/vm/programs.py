"""Compiles the interpreter's kernels for the VM, in the layout of `native/kernels.h`."""

import struct
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from ....interp.alu.evaluation import KernelKey
from ....interp.alu.kernels import Kernel, build_kernel
from ....interp.policy import INDETERMINATE, INEXACT, LOOSE, Policy
from ....interp.sampling import sampled
from ....interp.terms import Term, const
from ....ir.nodes import Tex
from ....ir.opcodes import AluOp
from ...wire.decode import TEX_PARAMETER_WORDS, tex_parameters
from ...wire.dialect import Dialect
from .protocol import DETAILS, PRIMITIVES, Key

_HEAD = struct.Struct("6H4x")
_STEP = struct.Struct("4B3H6xQ")
_PRIMITIVES = {name: number for number, name in enumerate(PRIMITIVES)}
_DETAILS = {0: 0} | {name: number for number, name in enumerate(DETAILS)}


def program_for(key: Sequence[int], opcodes: Mapping[int, AluOp], dialect: Dialect) -> bytes:
    """`native/arithmetic.c` makes the keys. Raises `UnsupportedError` for an unknown texture op."""
    if key[0] == Key.TEX:
        return _compile(_texture_kernel(key, dialect))
    _, number, bits, flags, is_reflexive, controls, policy, liberties = key
    op = opcodes[number]
    return _compile(
        build_kernel(
            KernelKey(
                op, bits, flags, bool(is_reflexive), controls, Policy(policy), True, liberties
            )
        )
    )


def _texture_kernel(key: Sequence[int], dialect: Dialect) -> Kernel:
    """In place of junk, it takes the input's seed."""
    _, is_source, opcode, bits, width, *rest = key
    parameters, sources = rest[:TEX_PARAMETER_WORDS], rest[TEX_PARAMETER_WORDS:]
    kinds = tuple(dialect.enums["texture source"].from_mesa[kind] for kind in sources[::3])
    tex = Tex(bits, width, [], kinds, tex_parameters(opcode, parameters, dialect))
    shapes = zip(sources[1::3], sources[2::3], strict=True)
    operands = [[Term("input", size) for _ in range(count)] for size, count in shapes]
    extended = [[part.resize(64, part.bits > 1) for part in operand] for operand in operands]
    words = sampled(
        tex,
        list(zip(sources[1::3], extended, strict=True)),
        const(0, 64),
        seed := Term("input", 64),
    )
    parts = [part for operand in operands for part in operand]
    kernel = Kernel(parts, [word.resize(bits) for word in words], seed)
    if is_source:
        kernel.input_marks = [Term("input", 64) for _ in parts]
        seen = reduce(or_, kernel.input_marks, const(0, 64))
        mark = seen & INEXACT | (seen & (INDETERMINATE | LOOSE)).ne(0).resize(64)
        kernel.output_marks = [mark] * width
    return kernel


def _compile(kernel: Kernel) -> bytes:
    """The steps that the values need come first, so that the others can be left out."""
    count = len(kernel.inputs)
    registers = {term: n for n, term in enumerate(kernel.inputs + (kernel.input_marks or []))}
    if kernel.junk:
        registers[kernel.junk] = 2 * count
    steps: dict[bytes, int] = {}

    def register_of(term: Term) -> int:
        if (register := registers.get(term)) is None:
            if term.op == "const":
                step = _STEP.pack(0, term.bits, term.bits, 0, *[2 * count] * 3, term.detail)
            else:
                args = [*map(register_of, term.args)] * 3
                shape = _PRIMITIVES[term.op], term.bits, term.args[0].bits, _DETAILS[term.detail]
                step = _STEP.pack(*shape, *args[:3], 0)
            register = registers[term] = steps.setdefault(step, 2 * count + 1 + len(steps))
        return register

    results = list(map(register_of, kernel.outputs))
    value_steps = len(steps)
    results += map(register_of, kernel.output_marks or ())
    flags = kernel.can_mark, kernel.junk is not None
    head = _HEAD.pack(count, len(kernel.outputs), value_steps, len(steps), *flags)
    return b"".join([head, *steps, struct.pack(f"{len(results)}H", *results)])
