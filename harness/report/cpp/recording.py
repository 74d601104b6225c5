"""Learns from the interpreter which values a shader's instructions take on one input.

It adds stores of those values to a buffer of its own, and reads that buffer after an ordinary run.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ....interp.concrete.inputs import Input, Inputs
from ....interp.concrete.run import run_source, run_target
from ....interp.interface import Interface, Resource, ResourceKey
from ....interp.policy import Policy
from ....ir.builder import Builder
from ....ir.clone import clone
from ....ir.flags import Access, Mode
from ....ir.intrinsics import IntrinsicOp
from ....ir.nodes import Function, Instr, Intrinsic, Shader, blocks

Sample = tuple[tuple[int, ...], ...]
"""The components of each watched value, at one execution of an instruction."""
Watch = Callable[[Instr], Sequence[Instr]]
"""The values to record after an instruction."""

_LOG = ResourceKey(Mode.SSBO, binding=0xFFFF)
_SAMPLES = 32
"""For each instruction: its first executions, and its last."""
_WORD = 8
_Site = tuple[Instr, int, list[int]]
"""An instruction, the word that counts its samples, and the widths of the values in each."""


def record(
    source: Shader, shader: Shader, given: Input, watch: Watch
) -> list[tuple[Instr, Sample]]:
    """The distinct samples of `shader`, which is `source` or what some passes made of it.

    Each comes with a copy of its instruction. The workgroup must have one invocation.
    """
    logged_source, _, _ = _instrumented(source, lambda _: ())
    logged, sites, words = _instrumented(shader, watch)
    interface = Interface(logged_source, given.sizes | {Resource(_LOG).name: words * _WORD})
    inputs = Inputs.of(interface, [given])
    run = run_target(logged, run_source(logged_source, inputs, Policy.BIT_EXACT))
    start = int(inputs.starts[interface.numbers[_LOG], 0])
    log = run.memory[0, start : start + words * _WORD].view("<u8").tolist()
    samples: dict[tuple[Instr, Sample], None] = {}
    for instr, counter, widths in sites:
        rest = iter(log[counter + 1 : counter + 1 + _SAMPLES * sum(widths)])
        for _ in range(min(log[counter], _SAMPLES)):
            samples[instr, tuple(tuple(next(rest) for _ in range(n)) for n in widths)] = None
    return list(samples)


def system_values(ops: Collection[IntrinsicOp], given: Input) -> dict[IntrinsicOp, tuple[int, ...]]:
    """What each of these intrinsics gives a lone invocation."""
    builder = Builder(main := Function("main", is_entrypoint=True))
    for op in ops:
        builder.intrinsic(op.name)
    probe = Shader(functions=[main])
    samples = record(probe, probe, replace(given, words={}, aliases={}), lambda instr: [instr])
    return {instr.op: value for instr, (value,) in samples if isinstance(instr, Intrinsic)}


def _instrumented(shader: Shader, watch: Watch) -> tuple[Shader, list[_Site], int]:
    """A copy that fills the log, where each instruction's samples lie, and the log's length."""
    copy, sites, words = clone(shader), list[_Site](), 1
    for block in (block for function in copy.functions for block in blocks(function.body)):
        for instr in list(block.instrs):
            if values := watch(instr):
                after = block.instrs.index(instr) + 1
                block.instrs[after:after] = _logging(values, words)
                sites.append((instr, words, [value.width for value in values]))
                words += 1 + _SAMPLES * sum(value.width for value in values)
    # The interface has a place only for a buffer that the source uses.
    assert copy.entrypoint
    next(iter(blocks(copy.entrypoint.body))).instrs[:0] = _logging((), 0)
    return copy, sites, words


def _logging(values: Sequence[Instr], counter: int) -> list[Instr]:
    """Code that counts its executions in the log's word `counter`, and puts `values` after it."""
    b = Builder(Function("log"))
    log, head = b.const(32, _LOG.binding), b.const(32, counter * _WORD)
    count = b.intrinsic("load_ssbo", log, head, access=Access.RESTRICT)
    b.intrinsic("store_ssbo", b.alu("iadd", count, b.const(32, 1)), log, head)
    slot = b.alu("umin", count, b.const(32, _SAMPLES - 1))
    start = b.alu("imul", slot, b.const(32, _WORD * sum(value.width for value in values)))
    word = counter + 1
    for value in values:
        wide = b.alu("b2i64" if value.bits == 1 else "u2u64", value)
        b.intrinsic("store_ssbo", wide, log, b.alu("iadd", start, b.const(32, word * _WORD)))
        word += value.width
    return b.block.instrs
