"""The assertion for a wrong result: on the witness's input, the shader stores what it should."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....interp.concrete.inputs import UNDEF_ONES, UNDEF_ZEROS, Inputs
from ....interp.concrete.run import run_source, run_target
from ....interp.interface import Interface
from ....ir.errors import UnsupportedError
from ....ir.flags import Mode
from ....ir.nodes import Deref, Intrinsic, Shader
from ...check.oracle import Oracle
from ...model.outcome import Outcome, Witness
from ...model.target import Target
from ...model.verdict import Verdict
from ...passes.catalogue import CONSTANT_FOLDER
from .evaluator import define_evaluator
from .expectations import Expectation, broken_expectations
from .foldable import CannotFoldError, check_buffers, check_shader
from .folder_check import folds_rightly
from .pass_calls import PassCalls
from .source_file import SourceFile
from .text import identifier


class _Buffer(NamedTuple):
    name: str
    mode: int
    binding: int
    start: int
    size: int


class StoredValues:
    """Writes the test that folds the passes' result, and compares it with the interpreter's run.

    Making one raises `CannotFoldError`, and writes nothing, unless that test would show the defect.
    """

    def __init__(self, target: Target, shader: Shader, outcome: Outcome) -> None:
        witness, after = outcome.witness, outcome.after
        if outcome.verdict is Verdict.CONTRACT:
            raise CannotFoldError("the defect is not in what one run stores")
        if witness is None or after is None:
            raise CannotFoldError("the outcome has no input")
        self._chain = outcome.chain
        self._shaders = [shader, outcome.before or shader, after]
        for each in self._shaders:
            check_shader(each)
        inputs, verdict = _failing_input(shader, after, witness)
        self._source = run_source(shader, inputs, witness.policy)
        self._expectations = [] if verdict is Verdict.HANG else self._broken_by(shader, after)
        try:
            self._folds_source, folds_result = (
                folds_rightly(target, shader, each, inputs.lane(0), witness.policy)
                for each in (shader, after)
            )
        except UnsupportedError as error:
            raise CannotFoldError("the operands of its arithmetic cannot be recorded") from error
        # With no run of the source to vouch for the evaluator, its layouts must not matter.
        is_excused = outcome.pass_name == CONSTANT_FOLDER.name and not any(
            isinstance(instr, Deref) for instr in shader.instructions()
        )
        if not folds_result or not (self._folds_source or is_excused):
            raise CannotFoldError("Mesa's constant folder gets one of its operations wrong")

    def _broken_by(self, shader: Shader, after: Shader) -> list[Expectation]:
        """None are needed if the result stops in a way that the evaluator sees by itself."""
        result = run_target(after, self._source)
        if stop := result.stop_reason(0):
            if not _is_visible(stop, after):
                raise CannotFoldError(f"its fault is that {stop}")
            return []
        if expectations := broken_expectations(self._source, result):
            return expectations
        raise CannotFoldError("its wrong value is a NaN or a zero of unclear size")

    def assertion(self, file: SourceFile, passes: PassCalls) -> list[str]:
        """The rest of the test's body, once the source is built."""
        define_evaluator(file, self._shaders, self._source)
        self._define_mistakes(file)
        *earlier, last = self._chain
        run = [line for call in earlier for line in passes.run(call)]
        if self._folds_source:
            run += passes.run(last)
        else:
            run += passes.run_for_progress(last, "progress |=")
        return file.render("assertions/stored_values", run=run, folds_source=self._folds_source)

    def _define_mistakes(self, file: SourceFile) -> None:
        inputs = self._source.inputs
        placed = zip(inputs.interface.resources, inputs.starts[:, 0].tolist(), strict=True)
        buffers = [
            _Buffer(identifier(r.name, "at"), r.key.mode, r.key.binding, start, r.size)
            for r, start in placed
        ]

        def place(position: int) -> str:
            holders = (b for b in buffers if 0 <= position - b.start < b.size)
            return next((f"{b.name} + {position - b.start}" for b in holders), str(position))

        words = inputs.data[0].view("<u4")
        lines = file.render(
            "evaluator/mistakes",
            size=inputs.interface.size,
            buffers=buffers,
            place=place,
            pages=[page for page in self._source.pages[:, 0].tolist() if page >= 0],
            words={4 * at: int(words[at]) for at in np.flatnonzero(words).tolist()},
            expectations=self._expectations,
        )
        file.include("sstream")
        file.define("mistakes", "\n".join(lines))


def _failing_input(shader: Shader, after: Shader, witness: Witness) -> tuple[Inputs, Verdict]:
    """The witness's input, with undefined values that the evaluator can reproduce."""
    interface = Interface(shader, witness.input.sizes)
    check_buffers(interface)
    for undef in (UNDEF_ZEROS, UNDEF_ONES):
        inputs = Inputs.of(interface, [replace(witness.input, undef=undef)])
        if (verdict := Oracle.on(shader, inputs).judge(after, witness.policy).verdict).is_defect:
            return inputs, verdict
    raise CannotFoldError("the defect needs particular bits in undefined values")


def _is_visible(stop: str, shader: Shader) -> bool:
    """The evaluator checks no atomic's alignment, and no bound that the shader leaves unstated."""
    if stop.endswith("breaks its alignment"):
        return stop.startswith("store")
    windows = {Mode.SHARED: shader.shared_size, Mode.FUNCTION_TEMP: shader.scratch_size}
    modes = {instr.op.mode for instr in shader.instructions() if isinstance(instr, Intrinsic)}
    is_bounded = all(size for mode, size in windows.items() if mode in modes)
    return stop == "a store is out of bounds" and is_bounded
