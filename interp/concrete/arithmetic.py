"""Executes ALU instructions, through kernels that are compiled on first use."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...ir.flags import AluFlag
from ...ir.nodes import Alu
from ...ir.opcodes import AluOp
from ..alu.evaluation import KernelKey
from ..alu.kernels import MOVES, SELECTS, build_kernel, is_reflexive
from ..policy import INDETERMINATE, INEXACT, LOOSE, Policy
from .numpy_floats import Lanes
from .numpy_terms import Compiled, compile_terms
from .pointers import Pointer, as_bits, blend
from .state import Component, Marks, State, any_lane


class _Kernel(NamedTuple):
    run: Compiled
    """Takes the inputs, and then junk if `needs_junk`."""
    needs_junk: bool
    can_mark: bool
    is_lanewise: bool
    key: KernelKey


@lru_cache(maxsize=2048)
def _kernel(
    op: AluOp,
    bits: int,
    flags: int,
    reflexive: bool,
    controls: int,
    policy: int,
    liberties: int = 0,
) -> _Kernel:
    key = KernelKey(op, bits, flags, reflexive, controls, Policy(policy), liberties=liberties)
    terms = build_kernel(key)
    run = compile_terms(terms.inputs + ([terms.junk] if terms.junk else []), terms.outputs)
    return _Kernel(run, terms.junk is not None, terms.can_mark, not op.inputs[0].width, key)


@lru_cache(maxsize=1024)
def _with_marks(key: KernelKey) -> Compiled:
    """Takes the inputs and then their marks, and gives the outputs and then theirs."""
    terms = build_kernel(key)
    assert terms.input_marks and terms.output_marks
    return compile_terms(terms.inputs + terms.input_marks, terms.outputs + terms.output_marks)


def evaluate(op: AluOp, bits: int, args: list[Lanes]) -> Lanes:
    """A lanewise opcode on bare operands, for which it gives no poison."""
    kernel = _kernel(op, bits, 0, False, 0, Policy.BIT_EXACT.value)
    with np.errstate(all="ignore"):
        return kernel.run(*args)[0]


class Arithmetic:
    """Computes the ALU results of one run, and their marks, in all lanes."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._values = state.values
        self._controls = state.shader.float_controls
        self._policy: int = state.policy.value
        self._integer_policy: int = (Policy.BIT_EXACT if state.is_source else Policy.TARGET).value
        self._reads_float_flags = state.policy not in (Policy.TARGET, Policy.BIT_EXACT)

    def _kernel_for(self, op: AluOp, bits: int, flags: int, reflexive: bool) -> _Kernel:
        if not op.float_flags:
            return _kernel(op, bits, flags & AluFlag.NO_WRAP, False, 0, self._integer_policy)
        liberties = self.state.liberties & op.float_flags & ~flags
        flags &= op.float_flags if self._reads_float_flags else 0
        return _kernel(op, bits, flags, reflexive, self._controls, self._policy, liberties)

    def execute(self, alu: Alu, _mask: Lanes) -> None:
        op, values, srcs = alu.op, self._values, alu.srcs
        if op in MOVES or op in SELECTS:
            self._move(alu)
            return
        reflexive = self._reads_float_flags and is_reflexive(alu)
        bits = 0 if op.sized_by is None else srcs[op.sized_by].bits
        kernel = self._kernel_for(op, bits, alu.flags, reflexive)
        args = [values[src][n] for src, swizzle in zip(srcs, alu.swizzles) for n in swizzle]  # noqa: B905
        if Pointer in map(type, args):
            args = [as_bits(arg) for arg in args]
        marked = self.state.marks
        if kernel.can_mark or (marked and (alu in marked or any(src in marked for src in srcs))):
            self._execute_with_marks(alu, kernel, args)
            return
        junk = self.state.junk(alu, 64) if kernel.needs_junk else ()
        width = alu.width
        if width == 1:
            values[alu] = kernel.run(*args, *junk)
        elif kernel.is_lanewise:
            values[alu] = [kernel.run(*args[lane::width], *junk)[0] for lane in range(width)]
        else:
            values[alu] = kernel.run(*args, *junk) * (1 if op.output.width else width)

    def _gather_marks(self, alu: Alu) -> Marks:
        pairs = zip(map(self.state.marks_of, alu.srcs), alu.swizzles, strict=True)
        return [marks[component] for marks, swizzle in pairs for component in swizzle]

    def _execute_with_marks(self, alu: Alu, kernel: _Kernel, args: list[Lanes]) -> None:
        arg_marks = self._gather_marks(alu)
        step = alu.width if kernel.is_lanewise else 1
        values: list[Lanes] = []
        marks: Marks = []
        for lane in range(step):
            outputs, output_marks = self._run_marked(
                kernel, args[lane::step], arg_marks[lane::step]
            )
            values += outputs
            marks += output_marks
        copies = alu.width // len(values)
        self.state.define(alu, values * copies, marks * copies)

    def _run_marked(
        self, kernel: _Kernel, args: list[Lanes], marks: Marks
    ) -> tuple[list[Lanes], Marks]:
        unmarked = self.state.unmarked
        results = _with_marks(kernel.key)(*args, *(unmarked if m is None else m for m in marks))
        count = len(results) // 2
        return results[:count], [mark if any_lane(mark) else None for mark in results[count:]]

    def apply(
        self, op: AluOp, flags: int, args: list[Lanes], marks: Marks
    ) -> tuple[list[Lanes], Marks]:
        """A scalar operation that is no instruction of the shader, and cannot give poison."""
        bits = 1 if args[0].dtype == bool else args[0].itemsize * 8
        kernel = self._kernel_for(op, bits, flags, False)
        if self.state.is_source:
            return self._run_marked(kernel, args, marks)
        return kernel.run(*args), [None]

    def _move(self, alu: Alu) -> None:
        state, values = self.state, self._values
        args = [values[src][n] for src, swizzle in zip(alu.srcs, alu.swizzles) for n in swizzle]  # noqa: B905
        is_marked = state.marks and any(src in state.marks for src in alu.srcs)
        if alu.op in MOVES:
            state.define(alu, args, self._gather_marks(alu) if is_marked else None)
            return
        width, is_wide = alu.width, alu.srcs[0].bits > 1
        conditions = [arg != 0 for arg in args[:width]] if is_wide else args[:width]
        chosen: list[Component] = list(map(blend, conditions, args[width:], args[2 * width :]))
        marks: Marks = []
        if is_marked or (is_wide and state.is_source):
            given = [state.unmarked if mark is None else mark for mark in self._gather_marks(alu)]
            for lane, condition in enumerate(conditions):
                steering, if_true, if_false = given[lane::width]
                doubtful = steering & (INDETERMINATE | LOOSE) != 0
                if is_wide:
                    doubtful |= condition & (~args[lane] != 0)
                marks.append(np.where(condition, if_true, if_false) | steering & INEXACT | doubtful)
        state.define(alu, chosen, marks)
