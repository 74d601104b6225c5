"""Asks a target's compiled constant folder for values, and sets them beside an opcode's meaning."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from ...generators.choices import SeededChoices
from ...generators.operands import draw_operands
from ...interp.alu.evaluation import Evaluation, KernelKey
from ...interp.alu.kernels import build_kernel
from ...interp.concrete.numpy_floats import FLOAT, UNSIGNED, Lanes
from ...interp.concrete.numpy_terms import compile_terms
from ...interp.policy import FLAG_BITS, INDETERMINATE, LOOSE, Policy
from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.flags import FloatControl
from ...ir.nodes import Alu, Const, Function, Instr, Intrinsic, Shader
from ...ir.opcodes import AluOp
from ..model.step import QUICK, ChainRequest
from ..model.target import ChainRunner, NotAcceptedError
from ..passes.catalogue import CONSTANT_FOLDER

Load = Callable[[Shader], ChainRunner]

_EVERY_SIZE = 0b111
CONTROLS: Final = {
    0: "",
    FloatControl.KEEP_DENORMALS * _EVERY_SIZE: ", keeping denormals",
    FloatControl.FLUSH_DENORMALS * _EVERY_SIZE: ", flushing denormals",
    FloatControl.ROUND_TO_ZERO * _EVERY_SIZE: ", rounding toward zero",
}
_LANES = 16


class FolderDiedError(Exception):
    """The folder crashed, hung or did not fold."""


def add_operation(builder: Builder, op: AluOp, size: int, srcs: Sequence[Instr]) -> Alu:
    """With every float flag set. Unlike `Builder.alu`, it does not go by the opcode's name."""
    width = op.output.width or (1 if op.inputs[0].width else srcs[0].width)
    swizzles = [tuple(range(src.width)) for src in srcs]
    builder.add(alu := Alu(op.output.bits or size, width, list(srcs), op, swizzles, op.float_flags))
    return alu


def fold(load: Load, op: AluOp, size: int, controls: int, operands: Sequence[Lanes]) -> Lanes:
    """Operands and result have a row for each component, and a column for each sample."""
    builder, count = Builder(Function("main", is_entrypoint=True)), operands[0].shape[1]
    step = 1 if op.inputs[0].width else _LANES
    for first in range(0, count, step):
        columns = np.minimum(np.arange(first, first + step), count - 1)
        srcs = [
            builder.const(part.bits or size, *map(int, values[:, columns].ravel()))
            for part, values in zip(op.inputs, operands, strict=True)
        ]
        result = add_operation(builder, op, size, srcs)
        register = builder.intrinsic("decl_reg", num_components=result.width, bit_size=result.bits)
        builder.intrinsic("store_reg", result, register)
    shader = Shader(functions=[builder.function], float_controls=controls)
    (done,) = load(shader).run(ChainRequest((CONSTANT_FOLDER.with_defaults(),), QUICK))
    if done.failure:
        raise FolderDiedError(done.failure.message)
    instrs = (done.result() if done.result else shader).instructions()
    stored = [instr.srcs[0] for instr in instrs if isinstance(instr, Intrinsic) and instr.srcs]
    if not all(isinstance(value, Const) for value in stored):
        raise FolderDiedError("it was not folded")
    rows = [value.values for value in stored if isinstance(value, Const)]
    values: Lanes = np.array(rows, UNSIGNED[op.output.bits or size])
    return values.reshape(1, -1)[:, :count] if step > 1 else values.T


def ask(load: Load, op: AluOp, size: int, controls: int, lane: int, *args: Lanes) -> Lanes:
    """For the interpreter, which has an array for each component, and booleans of one bit."""
    rows, operands = iter(np.broadcast_arrays(*args)), []
    for part in op.inputs:
        values = np.array([next(rows).ravel() for _ in range(part.width or 1)])
        operands.append(-values.astype(np.int64) if part.kind == "b" else values)
    try:
        result = fold(load, op, size, controls, operands)[lane]
    except (FolderDiedError, NotAcceptedError) as error:
        raise UnsupportedError(f"the folder of {op.name} gave no value: {error}") from error
    return (result != 0 if op.output.kind == "b" else result).reshape(np.broadcast(*args).shape)  # type: ignore[no-any-return]


class Expected(NamedTuple):
    """What an opcode's meaning says of some samples."""

    values: Lanes
    marks: Lanes
    is_poison: Lanes

    @classmethod
    def of(cls, op: AluOp, size: int, controls: int, operands: Sequence[Lanes]) -> "Expected":
        policy = Policy.BY_FLAGS if op.float_flags else Policy.BIT_EXACT
        key = KernelKey(op, size, op.float_flags, False, controls, policy)
        kernel, it = build_kernel(key), Evaluation(key)
        assert kernel.input_marks and kernel.output_marks
        rows = [row for values in operands for row in values]
        run = compile_terms(
            kernel.inputs + kernel.input_marks, kernel.outputs + kernel.output_marks
        )
        with np.errstate(all="ignore"):
            results = run(*rows, *[np.zeros(len(rows[0]), np.uint64)] * len(rows))
            (poison,) = compile_terms([part.term for part in it.components], [it.poison])(*rows)
        half = len(results) // 2
        return cls(np.array(results[:half]), np.array(results[half:]), poison)

    @property
    def is_defined(self) -> Lanes:
        return (self.marks & INDETERMINATE == 0).any(axis=0)  # type: ignore[no-any-return]

    def refuses(self, values: Lanes) -> Lanes:
        """For each sample, whether some component lies outside what its mark allows."""
        values = values[: len(self.values)]
        is_allowed = (values == self.values) | (self.marks & INDETERMINATE != 0)
        if (is_loose := self.marks & LOOSE != 0).any():
            radius = (self.marks >> FLAG_BITS << FLAG_BITS).view(np.float64)
            with np.errstate(all="ignore"):
                floats = FLOAT[values.itemsize * 8]
                ours, theirs = (x.view(floats).astype(np.float64) for x in (self.values, values))
                is_near = (abs(ours - theirs) <= radius) | np.isnan(ours) & np.isnan(theirs)
            is_allowed |= is_loose & is_near
        return ~is_allowed.all(axis=0)  # type: ignore[no-any-return]


class Comparison(NamedTuple):
    """The folder and the meaning, on samples at one size and under one set of float controls."""

    size: int
    controls: int
    operands: list[Lanes]
    folded: Lanes
    is_defined: Lanes
    differing: Lanes

    @property
    def where(self) -> str:
        return (f"{self.size} bits" if self.size else "its one size") + CONTROLS[self.controls]


def samples(op: AluOp, seed: int, count: int) -> Iterator[tuple[int, int, list[Lanes]]]:
    """Each size and each set of float controls, with operands."""
    count //= min(4, op.inputs[0].width or 1)
    for size in op.sizes:
        operands = draw_operands(SeededChoices(seed, op.name, size), op, size, count)
        yield from (
            (size, controls, operands) for controls in CONTROLS if op.float_flags or not controls
        )


def compare(load: Load, op: AluOp, size: int, controls: int, operands: list[Lanes]) -> Comparison:
    """Samples that give poison are left out, as a folder may trap on them."""
    expected = Expected.of(op, size, controls, operands)
    kept = ~expected.is_poison
    operands = [values[:, kept] for values in operands]
    expected = Expected(*(part[..., kept] for part in expected))
    folded = fold(load, op, size, controls, operands) if kept.any() else expected.values
    return Comparison(
        size, controls, operands, folded, expected.is_defined, expected.refuses(folded)
    )
