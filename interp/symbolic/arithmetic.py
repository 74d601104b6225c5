"""Executes ALU instructions and texture ops, by putting nodes into the interpreter's kernels."""

from collections.abc import Sequence
from functools import lru_cache

from ...ir.errors import UnsupportedError
from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Tex
from ...ir.opcodes import AluOp
from ..alu.evaluation import KernelKey, flag, has
from ..alu.kernels import MOVES, SELECTS, Kernel, build_kernel
from ..policy import BY_BIT, INDETERMINATE, INEXACT, LOOSE, Policy
from ..sampling import sampled
from ..terms import Term, select
from .float_steps import FloatSteps, real_mark
from .nodes import Node, operands_first
from .state import State
from .values import Scalar, Value, as_bits


@lru_cache(maxsize=256)
def _kernel(key: KernelKey) -> tuple[Kernel, list[Term]]:
    """A target's kernel with the terms of its values, or a source's with those of its marks."""
    kernel = build_kernel(key)
    return kernel, operands_first(kernel.output_marks or kernel.outputs)


def inherited_mark(state: State, marks: Sequence[Node]) -> Node:
    """The mark of a value that every bit of some others goes into."""
    combined = state.unmarked
    for mark in marks:
        if not mark.is_zero:
            may_vary = flag(has(mark, INEXACT | LOOSE), INEXACT, 8)
            combined = state.graph(combined | mark & INDETERMINATE | may_vary)
    return combined


class Arithmetic:
    """Computes the ALU and texture results of one symbolic run, and their marks."""

    def __init__(self, state: State, floats: FloatSteps) -> None:
        self.state = state
        self._floats = floats

    def execute(self, alu: Alu) -> None:
        state, op, width = self.state, alu.op, alu.width
        pairs = zip(map(state.value, alu.srcs), alu.swizzles, strict=True)
        args = [value[component] for value, swizzle in pairs for component in swizzle]
        if op in MOVES:
            state.define(alu, args)
        elif op in SELECTS:
            state.define(alu, [self._select(*args[lane::width]) for lane in range(width)])
        else:
            step = 1 if op.inputs[0].width else width
            value = [
                scalar
                for lane in range(step)
                for scalar in self.apply(op, alu.operand_bits, alu.flags, args[lane::step])
            ]
            state.define(alu, value * (width // len(value)))

    def _select(self, steering: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
        state, truth = self.state, as_bits(steering.bits)
        state.conditions[condition := state.graph(truth.ne(0))] = None
        bits, mark = state.choose(condition, if_true, if_false)
        if state.is_source:
            is_odd = (truth.ne(0) & truth.ne(-1)).resize(8)
            # Whatever an undef condition is, the result is one of the arms.
            is_undef = has(steering.mark, BY_BIT)
            inherited = inherited_mark(state, [steering.mark]) | is_odd
            known = select(has(inherited, INDETERMINATE), INDETERMINATE, mark | inherited)
            mark = state.graph(select(is_undef, mark | INEXACT, known))
        return Scalar(bits, mark)

    def apply(self, op: AluOp, bits: int, flags: int, args: Value) -> Value:
        """One lane of a lanewise opcode, or the whole of any other."""
        if op.folder and op.folder.problem:
            raise UnsupportedError(f"no proof with the opcode {op.name}, as {op.folder.problem}")
        state, graph, floats = self.state, self.state.graph, self._floats
        operands = [as_bits(arg.bits) for arg in args]
        controls = state.shader.float_controls if op.float_flags else 0
        key = KernelKey(op, bits, flags & AluFlag.NO_WRAP, False, controls, Policy.TARGET, False)
        liberties = floats.note_flags(op, flags, operands, state.is_source)
        kernel, terms = _kernel(key._replace(liberties=liberties) if liberties else key)
        given: dict[Term, Node] = dict(zip(kernel.inputs, operands, strict=True))
        if kernel.junk:
            given[kernel.junk] = state.junk((key, *operands), 64)
        mark = None
        if op.float_flags:
            mark = floats.take_steps(op, flags, args, terms, given, state.is_source)
        nodes = graph.instantiate(terms, given)
        values = [nodes[output] for output in kernel.outputs]
        if mark is not None:
            return [Scalar(value, real_mark(graph, op, value, mark)) for value in values]
        if not state.is_source:
            return [Scalar(value, state.unmarked) for value in values]
        key = key._replace(flags=flags, policy=state.policy)
        return list(map(Scalar, values, self._marks(key, operands, args)))

    def _marks(self, key: KernelKey, operands: list[Node], args: Value) -> list[Node]:
        kernel, terms = _kernel(key)
        assert kernel.input_marks and kernel.output_marks
        if not kernel.can_mark and all(arg.mark.is_zero for arg in args):
            return [self.state.unmarked] * len(kernel.outputs)
        inputs = [*operands, *(arg.mark for arg in args)]
        given = dict(zip(kernel.inputs + kernel.input_marks, inputs, strict=True))
        nodes = self.state.graph.instantiate(terms, given)
        return [nodes[mark] for mark in kernel.output_marks]

    def sample(self, tex: Tex) -> None:
        state, graph = self.state, self.state.graph
        operands = [
            (src.bits, [part.resize(64, signed=True) for part in state.bits(src)])
            for src in tex.srcs
        ]
        zero: Term = graph.const(0, 64)
        seed: Term = state.world.texture_seed
        largest = state.world.reading.largest_count
        words = [word.resize(tex.bits) for word in sampled(tex, operands, zero, seed, largest)]
        mark = inherited_mark(state, [part.mark for src in tex.srcs for part in state.value(src)])
        state.define(tex, [Scalar(word, mark) for word in graph.all(words)])
