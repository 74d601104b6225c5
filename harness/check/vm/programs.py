"""Compiles the interpreter's kernels for the VM, in the layout of `native/kernels.h`."""

import struct
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from ....interp.alu import ieee
from ....interp.alu.evaluation import KernelKey
from ....interp.alu.kernels import Kernel, build_kernel
from ....interp.lowering.liberties import STAND_IN, spoilt_in_operands
from ....interp.policy import INDETERMINATE, INEXACT, LOOSE, Policy
from ....interp.sampling import sampled
from ....interp.terms import Term, const, select
from ....ir.flags import AluFlag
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
        return _compile(_texture_kernel(key, dialect), {})
    _, number, bits, flags, is_reflexive, controls, policy, liberties = key
    op = opcodes[number]
    kernel = build_kernel(KernelKey(op, bits, flags, bool(is_reflexive), controls, Policy(policy)))
    return _compile(kernel, _take_liberties(kernel, op, liberties) if liberties else {})


def _take_liberties(kernel: Kernel, op: AluOp, missing: int) -> dict[Term, Term]:
    """Spoils the kernel's results. Returns what its old inputs become, in terms of new ones."""
    kinds = [operand.kind for operand in op.inputs for _ in range(operand.width or 1)]
    old, of_operands = kernel.inputs, spoilt_in_operands(op, missing)
    kernel.inputs = [Term("input", term.bits) for term in old]
    if op.output.kind == "f":
        kernel.outputs = [_spoilt(term, missing) for term in kernel.outputs]
    return {
        was: _spoilt(term, of_operands * (kind == "f"))
        for was, term, kind in zip(old, kernel.inputs, kinds, strict=True)
    }


def _spoilt(value: Term, missing: int) -> Term:
    if missing & AluFlag.PRESERVE_SIGNED_ZERO:
        value = select(ieee.is_zero(value), ieee.negate(value), value)
    for flag, is_lost in ((AluFlag.PRESERVE_INF, ieee.is_inf), (AluFlag.PRESERVE_NAN, ieee.is_nan)):
        if missing & flag:
            value = select(is_lost(value), ieee.literal(STAND_IN, value), value)
    return value


def _texture_kernel(key: Sequence[int], dialect: Dialect) -> Kernel:
    """In place of junk, it takes the input's seed."""
    _, is_source, opcode, bits, width, *rest = key
    parameters, sources = rest[:TEX_PARAMETER_WORDS], rest[TEX_PARAMETER_WORDS:]
    kinds = tuple(dialect.enums["texture source"].from_mesa[kind] for kind in sources[::3])
    tex = Tex(bits, width, [], kinds, tex_parameters(opcode, parameters, dialect))
    shapes = zip(sources[1::3], sources[2::3], strict=True)
    operands = [[Term("input", size) for _ in range(count)] for size, count in shapes]
    extended = [[part.resize(64, part.bits > 1) for part in operand] for operand in operands]
    words = sampled(tex, extended, const(0, 64), seed := Term("input", 64))
    parts = [part for operand in operands for part in operand]
    kernel = Kernel(parts, [word.resize(bits) for word in words], seed)
    if is_source:
        kernel.input_marks = [Term("input", 64) for _ in parts]
        seen = reduce(or_, kernel.input_marks, const(0, 64))
        mark = seen & INEXACT | (seen & (INDETERMINATE | LOOSE)).ne(0).resize(64)
        kernel.output_marks = [mark] * width
    return kernel


def _compile(kernel: Kernel, replaced: Mapping[Term, Term]) -> bytes:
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

    registers |= {old: register_of(new) for old, new in replaced.items()}
    results = list(map(register_of, kernel.outputs))
    value_steps = len(steps)
    results += map(register_of, kernel.output_marks or ())
    flags = kernel.can_mark, kernel.junk is not None
    head = _HEAD.pack(count, len(kernel.outputs), value_steps, len(steps), *flags)
    return b"".join([head, *steps, struct.pack(f"{len(results)}H", *results)])
