"""Writes the test's evaluator, with just the parts of `templates/evaluator/` that it needs."""

from collections.abc import Sequence

from ....interp.concrete.run import TARGET_FUEL_FACTOR, TARGET_FUEL_MARGIN, Run
from ....interp.interface import GLOBAL_KEY
from ....ir.flags import Mode
from ....ir.intrinsics import INTRINSICS, IntrinsicOp
from ....ir.nodes import Call, Deref, Intrinsic, Shader
from ....ir.opcodes import ALU_OPS
from .foldable import SPAN
from .recording import system_values
from .source_file import SourceFile

_WINDOWS = Mode.SHARED | Mode.FUNCTION_TEMP


def define_evaluator(file: SourceFile, shaders: Sequence[Shader], source: Run) -> None:
    """Define `class evaluator`, for these `foldable` shaders and the input of this run."""
    instrs = [instr for shader in shaders for instr in shader.instructions()]
    intrinsics = [instr for instr in instrs if isinstance(instr, Intrinsic)]
    ops, interface = _with_relatives({instr.op for instr in intrinsics}), source.inputs.interface
    actions = {op.action for op in ops}
    has_derefs = any(isinstance(instr, Deref) for instr in instrs)
    has_windows = any(op.mode & (_WINDOWS | Mode.CONSTANT) for op in ops)
    needs = {
        "allocations": has_derefs or has_windows or "decl_reg" in actions,
        "atomics": "atomic" in actions,
        "calls": any(isinstance(instr, Call) for instr in instrs),
        "copies": "copy" in actions,
        "derefs": has_derefs,
        "global": GLOBAL_KEY in interface.numbers,
        "gotos": any(not f.structured for shader in shaders for f in shader.functions),
        "memcpys": "memcpy" in actions,
        "offsets": any("offset" in op.sources for op in ops),
        "registers": "decl_reg" in actions,
        "shifts": any(instr.indices.get("offset_shift") for instr in intrinsics),
    }
    atomics = {instr.named("atomic_op") for instr in intrinsics if instr.op.action == "atomic"}
    system_ops = [op for op in ops if op.action == "system_value"]
    lines = file.render(
        "evaluator/evaluator",
        parts={part for part, is_needed in needs.items() if is_needed},
        ops=ops,
        alu_atomics=sorted(atomics & ALU_OPS.keys()),
        system_values=system_values(system_ops, source.inputs.lane(0)),
        span=SPAN,
        page_bytes=interface.page_bytes,
        undefined_is_ones=bool(source.inputs.undef[0]),
        iterations=TARGET_FUEL_FACTOR * source.work + TARGET_FUEL_MARGIN,
    )
    file.include("nir_constant_expressions.h", "algorithm", "array", "map", "string", "vector")
    file.helper("first_that_compiles")
    file.define("evaluator", "\n".join(lines))


def _with_relatives(ops: set[IntrinsicOp]) -> list[IntrinsicOp]:
    """A fixed pass may make plain accesses that neither the source nor the faulty result has."""
    names = {op.name for op in ops}
    if "memcpy_deref" in names:
        names.add("copy_deref")
    if names & {"load_deref", "store_deref", "copy_deref"}:
        names |= {"load_deref", "store_deref"}
    if "decl_reg" in names:
        names |= {op.name for op in INTRINSICS.values() if "reg" in op.sources}
    windows = {op.mode for op in ops if op.mode & _WINDOWS}
    names |= {op.name for op in INTRINSICS.values() if op.mode in windows and op.action != "atomic"}
    return [op for op in INTRINSICS.values() if op.name in names]
