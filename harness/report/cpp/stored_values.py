"""The assertion for a wrong result: on the witness's input, the shader stores what it should."""

from dataclasses import replace

import numpy as np

from ....interp.alu.ieee import infinity_bits
from ....interp.concrete.inputs import UNDEF_ONES, UNDEF_ZEROS, Inputs
from ....interp.concrete.lane_masks import OUT_OF_FUEL
from ....interp.concrete.memory import NO_PAGE
from ....interp.concrete.refinement import Severity, severities, wrong_bytes
from ....interp.concrete.run import run_source, run_target
from ....interp.interface import GLOBAL_KEY, Interface, Resource
from ....interp.lowering import to_core
from ....interp.lowering.entry import invocations
from ....interp.marks import loose_extent
from ....interp.policy import INEXACT, LOOSE, Policy
from ....interp.storage import internal_sizes
from ....ir.flags import WORKGROUP_SCOPE
from ....ir.nodes import Deref, Intrinsic, Shader, Tex
from ....ir.types import Vector
from ...model.outcome import Outcome
from ...model.verdict import Verdict
from ...targets.mesa.target import MesaTarget
from .evaluator import SPAN, CannotFoldError, Evaluator
from .folder_check import OperandLog, folds_rightly
from .pass_calls import PassCalls
from .source_file import SourceFile
from .text import INDENT, braced, comment, identifier, number

_MOST_EXPECTATIONS = 8
_VISIBLE_STOPS = (OUT_OF_FUEL, "a store is out of bounds")


class StoredValues:
    def __init__(
        self, file: SourceFile, target: MesaTarget, shader: Shader, outcome: Outcome
    ) -> None:
        """Raises `CannotFoldError` unless nirfuzz's own run says that the evaluator will do."""
        witness, after = outcome.witness, outcome.after
        if outcome.verdict is Verdict.CONTRACT:
            raise CannotFoldError("the defect is not in what one run stores")
        if witness is None or after is None:
            raise CannotFoldError("the outcome has no input")
        self.file = file
        self.interface = Interface(shader, witness.input.sizes)
        shaders = [shader, outcome.before or shader, after]
        if any(to_core(each) is not each for each in shaders):
            raise CannotFoldError("it has descriptors, or images that convert their values")
        if any(name == "global" or "." in name for name in self.interface.resized):
            raise CannotFoldError("its images or its dispatch are not of the usual size")
        _check_memory(self.interface, shaders)
        for each in shaders:
            _check_instructions(each)
        self._evaluator = Evaluator(file, shaders, witness.input.workgroup)
        for undef in (UNDEF_ZEROS, UNDEF_ONES):
            self.inputs = Inputs.of(self.interface, [replace(witness.input, undef=undef)])
            self.source = run_source(shader, self.inputs, witness.policy)
            self.result = run_target(after, self.source)
            if severities(self.source, self.result)[0] > Severity.SUSPECT:
                break
        else:
            raise CannotFoldError("the defect needs particular bits in undefined values")
        stop = self.result.stop_reason(0)
        if stop and stop not in _VISIBLE_STOPS and not stop.endswith("breaks its alignment"):
            raise CannotFoldError(f"its fault is that {stop}")
        if invocations(shader) > 1 and not stop:
            run = run_source(after, self.inputs, Policy.BIT_EXACT)
            if "race" in (run.stop_reason(0) or ""):
                raise CannotFoldError("its invocations race")
        self._chain = outcome.chain
        self._blames_folder = outcome.pass_name == "opt_constant_folding"
        for each in [after] if self._blames_folder else [after, shader]:
            run_target(each, self.source, log := OperandLog(each))
            if not folds_rightly(target, log, witness.policy):
                raise CannotFoldError("Mesa's constant folder gets one of its operations wrong")

    def assertion(self, passes: PassCalls) -> list[str]:
        self._evaluator.define(int(self.inputs.undef[0]), 16 * self.source.work + 1024)
        body = [
            "SCOPED_TRACE(when);",
            f"evaluator folded(shader, {self.interface.size});",
            *self._input(),
            'ASSERT_EQ(folded.run(), "");',
            *([] if self.result.stops else self._expectations()),
        ]
        parameters = "nir_shader *shader, const char *when"
        name = self.file.add_function("expect_right_values", parameters, body)
        *earlier, last = self._chain
        lead = [line for call in earlier for line in passes.run(call)]
        check = f'{name}(b->shader, "after the passes");'
        if not self._blames_folder:
            control = f'{name}(b->shader, "before the passes, so the test itself is at fault");'
            return [control, "", *lead, *passes.run(last), check]
        return [
            *lead,
            "bool progress = false;",
            *passes.run_for_progress(last, "progress |="),
            *comment("The evaluator shares this pass's arithmetic, so it cannot judge the source."),
            "if (progress)",
            INDENT + check,
        ]

    def _starts(self) -> list[tuple[Resource, int]]:
        return list(zip(self.interface.resources, self.inputs.starts[:, 0].tolist(), strict=True))

    def _place(self, position: int) -> str:
        for resource, start in self._starts():
            if 0 <= position - start < resource.padded_size:
                return f"{identifier(resource.name, 'at')} + {position - start}"
        return str(position)

    def _input(self) -> list[str]:
        lines = []
        for resource, start in self._starts():
            mode, name = (
                self.file.bit_set("mode", resource.key.mode),
                identifier(resource.name, "at"),
            )
            arguments = f"{mode}, {resource.key.binding}, {start}, {resource.size}"
            lines.append(f"UNUSED unsigned {name} = folded.bind({arguments});")
        if pages := [number(page) for page in self.source.pages[:, 0].tolist() if page != NO_PAGE]:
            assert GLOBAL_KEY in self.interface.numbers
            lines.append(f"folded.global_pages = {braced(pages)};")
        words = self.inputs.data[0].view("<u4")
        return lines + [
            f"folded.set_word({self._place(4 * at)}, {number(int(words[at]))});"
            for at in np.flatnonzero(words).tolist()
        ]

    def _expectations(self) -> list[str]:
        """One for each wrong word, which asks only for what the source defines of it."""
        marks = self.source.marks[0]
        wrong = wrong_bytes(self.source, self.result)[0] & (marks & INEXACT == 0)
        lines = (
            self._loose_float(at) if marks[at] & LOOSE else self._word(at // 4 * 4)
            for at in np.flatnonzero(wrong).tolist()
        )
        return list(dict.fromkeys(lines))[:_MOST_EXPECTATIONS]

    def _right_value(self, position: int, size: int) -> int:
        return int.from_bytes(self.source.memory[0, position : position + size].tobytes(), "little")

    def _word(self, position: int) -> str:
        mask = sum(0xFF << 8 * n for n in range(4) if not self.source.marks[0, position + n])
        stored = f"folded.stored({self._place(position)})"
        stored += f" & {mask:#x}" * (mask != 0xFFFFFFFF)
        return f"EXPECT_EQ({stored}, {number(self._right_value(position, 4) & mask)}u);"

    def _loose_float(self, position: int) -> str:
        size, place = loose_extent(int(self.source.marks[0, position]))
        unsigned = (1 << 8 * size - 1) - 1
        magnitude = f"folded.stored({self._place(position - place)}, {size}) & {number(unsigned)}"
        if self._right_value(position - place, size) & unsigned:
            return f'EXPECT_GT({magnitude}, {infinity_bits(8 * size):#x}u) << "any NaN is right";'
        return f'EXPECT_EQ({magnitude}, 0u) << "either zero is right";'


def _check_memory(interface: Interface, shaders: list[Shader]) -> None:
    sizes = [resource.size for resource in interface.resources]
    for shader in shaders:
        intrinsics = [instr for instr in shader.instructions() if isinstance(instr, Intrinsic)]
        sizes += [size for size, _ in internal_sizes(shader, intrinsics).values()]
    if max(sizes, default=0) >= SPAN // 2:
        raise CannotFoldError("its memory is too large")
    if any(r.key.variable or r.key.descriptor_set for r in interface.resources):
        raise CannotFoldError("its buffers are not told apart by their bindings")


def _check_instructions(shader: Shader) -> None:
    if not any(function.is_entrypoint for function in shader.functions) and shader.functions[1:]:
        raise CannotFoldError("it has no marked entry point")
    for instr in shader.instructions():
        if isinstance(instr, Tex):
            raise CannotFoldError("it samples a texture")
        if isinstance(instr, Deref) and instr.kind == "cast":
            parent = instr.srcs[0]
            changes_mode = isinstance(parent, Deref) and parent.modes != instr.modes
            if changes_mode or instr.modes.bit_count() > 1:
                raise CannotFoldError("it casts a pointer to another mode")
        if isinstance(instr, Intrinsic):
            if (
                invocations(shader) > 1
                and instr.indices.get("execution_scope", 0) >= WORKGROUP_SCOPE
            ):
                raise CannotFoldError("its invocations wait for each other")
            pointer = instr.srcs[0] if instr.op.name in ("load_deref", "store_deref") else None
            leaf = pointer.type if isinstance(pointer, Deref) else None
            data = instr.srcs[1] if instr.op.action == "store" and pointer else instr
            if isinstance(leaf, Vector) and leaf.bits != data.bits:
                raise CannotFoldError("it accesses a boolean as a wider value")
