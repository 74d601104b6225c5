"""Turns an opcode's definition into the terms that one instruction computes under a policy."""

from dataclasses import dataclass
from typing import Final

from ...ir.nodes import Alu
from ...ir.opcodes import ALU_OPS
from ..policy import Policy
from ..terms import FALSE, Term, select
from .evaluation import Evaluation, KernelKey
from .tiers import FloatMarks
from .undefined_bits import plain_marks

MOVES: Final = {op for name, op in ALU_OPS.items() if name == "mov" or name.startswith("vec")}
SELECTS: Final = {ALU_OPS[name] for name in ("bcsel", "b8csel", "b16csel", "b32csel")}
"""Moves and selects need no kernel. They keep bits and marks as they are, and carry pointers."""


@dataclass
class Kernel:
    """The terms that an instruction computes, and their marks.

    It is one lane of a lanewise opcode, or the whole of any other.
    """

    inputs: list[Term]
    """Each component of each source."""
    outputs: list[Term]
    junk: Term | None = None
    """In a target, 64 arbitrary bits, if the result can be poison."""
    input_marks: list[Term] | None = None
    output_marks: list[Term] | None = None
    can_mark: bool = False
    """Whether unmarked inputs can give a marked result."""


def is_reflexive(alu: Alu) -> bool:
    """Whether it compares a value with itself, as a test for NaN does."""
    srcs, swizzles = alu.srcs, alu.swizzles
    is_test = len(srcs) == 2 and alu.op.output.kind == "b"
    return is_test and srcs[0] is srcs[1] and swizzles[0] == swizzles[1]


def build_kernel(key: KernelKey) -> Kernel:
    it = Evaluation(key)
    kernel = Kernel([component.term for component in it.components], it.outputs)
    assert all(v.bits == (key.op.output.bits or key.bits) for v in kernel.outputs), key.op.name
    if key.policy is not Policy.TARGET:
        is_tiered = key.policy is not Policy.BIT_EXACT and bool(key.op.float_flags)
        kernel.can_mark = is_tiered or it.undefined is not FALSE
        kernel.input_marks = [component.mark for component in it.components]
        kernel.output_marks = FloatMarks(it).marks() if is_tiered else plain_marks(it)
    elif it.poison.op != "const":
        junk = kernel.junk = Term("input", 64, detail="junk")
        kernel.outputs = [select(it.poison, junk.resize(v.bits), v) for v in kernel.outputs]
    return kernel
