"""Our opcode definitions against Mesa's constant folder, which was written independently."""

import os
from collections import defaultdict

import numpy as np
import pytest

from folder_disagreements import Sample, excuse
from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.edge_values import float_edges, integer_edges, tame_floats
from nirfuzz.harness.check.subject import Subject
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.interp.alu import DEFINITIONS
from nirfuzz.interp.alu.kernels import KernelKey, build_kernel
from nirfuzz.interp.concrete.numpy_floats import FLOAT, UNSIGNED
from nirfuzz.interp.concrete.numpy_terms import compile_terms
from nirfuzz.interp.policy import Policy
from nirfuzz.ir.builder import Builder
from nirfuzz.ir.flags import FloatControl
from nirfuzz.ir.nodes import Function, Intrinsic, Shader
from nirfuzz.ir.opcodes import ALU_OPS, is_vendor_opcode

SAMPLES = int(os.environ.get("FOLDER_SAMPLES", "192"))
MODES = {
    "default": 0,
    "flush": FloatControl.FLUSH_DENORMALS * 7,
    "rtz": FloatControl.ROUND_TO_ZERO * 7,
}


def draw_operand(choices, operand, bits, shape, is_count):
    def one():
        if operand.kind == "b":
            return choices.pick((0, (1 << bits) - 1))
        if choices.chance(0.25):
            return choices.bits(bits)
        if operand.kind == "f":
            return choices.pick(float_edges(bits))
        small = is_count and choices.chance(0.7)
        return (
            choices.choose(min(choices.pick((4, 34)), 1 << bits))
            if small
            else choices.pick(integer_edges(bits))
        )

    return np.array([one() for _ in range(shape[0] * shape[1])], UNSIGNED[bits]).reshape(shape)


def draw_operands(op, size):
    """For each source, an array with a row for each component and a column for each sample."""
    choices = SeededChoices(op.name, size)
    count = SAMPLES // min(4, op.inputs[0].width or 1)
    operands = [
        draw_operand(choices, part, part.bits or size, (part.width or 1, count), number > 0)
        for number, part in enumerate(op.inputs)
    ]
    for part, values in zip(op.inputs, operands, strict=True):
        if part.kind == "f":
            tame = tame_floats(part.bits or size)
            values[:, ::4] = [[choices.pick(tame) for _ in row[::4]] for row in values]
    if "equal" in op.name:
        operands[1][:, ::2] = operands[0][:, ::2]
    return operands


def fold(mesa, op, size, controls, operands):
    main = Function("main", is_entrypoint=True)
    builder = Builder(main)
    lanewise = not op.inputs[0].width
    step = 16 if lanewise else 1
    for first in range(0, operands[0].shape[1], step):
        srcs = [
            builder.const(part.bits or size, *map(int, values[:, first : first + step].ravel()))
            for part, values in zip(op.inputs, operands, strict=True)
        ]
        result = builder.alu(op.name, *srcs)
        register = builder.intrinsic("decl_reg", num_components=result.width, bit_size=result.bits)
        builder.intrinsic("store_reg", result, register)
    shader = Shader(functions=[main], float_controls=controls)
    folded = Subject(mesa, shader).transform([CATALOGUE["opt_constant_folding"].with_defaults()])
    assert isinstance(folded, Shader), folded
    stores = [i for i in folded.instructions() if isinstance(i, Intrinsic) and i.srcs]
    values = np.array([store.srcs[0].values for store in stores], UNSIGNED[result.bits])
    return values.reshape(1, -1) if lanewise else values.T


def evaluate(op, size, controls, operands):
    """Our values, and where they are poison."""
    kernel = build_kernel(KernelKey(op, size, 0, (), controls, Policy.TARGET))
    run = compile_terms(kernel.inputs + [kernel.junk] * bool(kernel.junk), kernel.outputs)
    rows = [row for values in operands for row in values]
    zeros, ones = (
        np.array(run(*rows, *[np.full(len(rows[0]), junk, np.uint64)] * bool(kernel.junk)))
        for junk in (0, 2**64 - 1)
    )
    return zeros, zeros != ones


def disagreements(mesa, op, size, controls):
    """The operands, our result and Mesa's, for each sample on which they differ."""
    operands = draw_operands(op, size)
    with np.errstate(all="ignore"):
        ours, poison = evaluate(op, size, controls, operands)
    theirs = fold(mesa, op, size, controls, operands)
    differs = (ours != theirs) & ~poison
    if op.output.kind == "f":
        floats = FLOAT[ours.itemsize * 8]
        differs &= ~(np.isnan(ours.view(floats)) & np.isnan(theirs.view(floats)))
    return [
        ([values[:, n] for values in operands], ours[:, n], theirs[:, n])
        for n in np.flatnonzero(differs.any(axis=0))
    ]


def test_every_opcode_has_a_definition():
    assert ALU_OPS.keys() <= DEFINITIONS.keys()


def test_signatures_are_mesas(new_mesa):
    theirs = {entry["name"]: entry for entry in new_mesa.manifest.description["opcodes"]}
    assert {name for name in theirs if not is_vendor_opcode(name)} <= ALU_OPS.keys()
    for name in theirs.keys() & ALU_OPS.keys():
        op, entry = ALU_OPS[name], theirs[name]
        assert [list(part) for part in (*op.inputs, op.output)] == entry["operands"], name
        assert (op.commutative, op.float_flags) == (entry["commutative"], entry["float_flags"]), (
            name
        )


@pytest.mark.parametrize("share", range(4))
@pytest.mark.parametrize("mode", MODES)
def test_definitions_agree_with_the_folder(new_mesa, mode, share):
    unexplained, tested = defaultdict(list), 0
    for op in list(ALU_OPS.values())[share::4]:
        if not new_mesa.knows(op.name) or (MODES[mode] and not op.float_flags):
            continue
        for size in op.sizes:
            tested += 1
            for operands, ours, theirs in disagreements(new_mesa, op, size, MODES[mode]):
                if not excuse(Sample(op, size, MODES[mode], operands, ours, theirs)):
                    rows = [*operands, ours, theirs]
                    unexplained[op.name, size].append(
                        " | ".join(
                            " ".join(f"{v:x}" for v in row.astype(np.uint64)) for row in rows
                        )
                    )
    assert tested > 100
    assert not unexplained, "\n".join(
        f"{key}: {len(rows)}x, as {rows[0]}" for key, rows in unexplained.items()
    )


def test_opcodes_that_only_older_releases_have(old_mesa, new_mesa):
    retired = [op for name, op in ALU_OPS.items() if old_mesa.knows(name) > new_mesa.knows(name)]
    assert retired
    for op in retired:
        assert not disagreements(old_mesa, op, op.sizes[0], 0), op.name


def test_a_folding_defect_shows(old_mesa):
    assert disagreements(old_mesa, ALU_OPS["uadd_sat"], 16, 0)
