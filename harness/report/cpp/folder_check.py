"""Finds out whether Mesa's constant folder, which the evaluator calls, is right for one run."""

from collections.abc import Sequence

from ....interp.concrete.inputs import Input
from ....interp.policy import Policy
from ....ir.builder import Builder
from ....ir.nodes import Alu, Function, Instr, Shader
from ...check.oracle import Oracle
from ...check.subject import Subject
from ...model.target import Target
from ...passes.catalogue import CONSTANT_FOLDER
from .recording import record

_SLOT_BYTES = 128
_MOVES = ("mov", "vec", "bcsel", "b32csel")
"""They compute nothing, and may carry pointers, which have no bits to record."""


def folds_rightly(
    target: Target, source: Shader, shader: Shader, given: Input, policy: Policy
) -> bool:
    """Whether the folder agrees with the interpreter on the operands that `shader` meets."""
    builder = Builder(main := Function("main", is_entrypoint=True))
    for slot, (alu, operands) in enumerate(record(source, shader, given, _operands)):
        assert isinstance(alu, Alu)
        srcs = [builder.const(s.bits, *value) for s, value in zip(alu.srcs, operands, strict=True)]
        builder.add(result := Alu(alu.bits, alu.width, [*srcs], alu.op, alu.swizzles, alu.flags))
        stored = builder.alu("b2i32", result) if result.bits == 1 else result
        place = builder.const(32, 0), builder.const(32, slot * _SLOT_BYTES)
        builder.intrinsic("store_ssbo", stored, *place, align_mul=8)
    probe = Shader(num_ssbos=1, float_controls=shader.float_controls, functions=[main])
    folded = Subject(target, probe).transform([CONSTANT_FOLDER.with_defaults()])
    return isinstance(folded, Shader) and not Oracle(probe, 0, 1).judge(folded, policy).signature


def _operands(instr: Instr) -> Sequence[Instr]:
    return instr.srcs if isinstance(instr, Alu) and not instr.op.name.startswith(_MOVES) else ()
