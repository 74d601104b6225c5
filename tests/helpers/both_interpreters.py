"""Runs generated shaders on the native VM and on the interpreter, and names any difference."""

import numpy as np

from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.inputs.image_sizes import reshaped
from nirfuzz.harness.check.vm.machine import machine_of
from nirfuzz.interp.concrete.run import DEFAULT_FUEL, run_source, run_target
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.lowering.graphics.frame import Frame
from nirfuzz.interp.marks import SHAPE
from nirfuzz.interp.policy import INDETERMINATE, LOOSE, Policy
from nirfuzz.ir.stages import GRAPHICS_STAGES

POLICIES = (Policy.BIT_EXACT, Policy.BY_FLAGS, Policy.BY_EXACTNESS)
LEFT_TO_THE_INTERPRETER = {"a reduction of floats", "a workgroup of over 32 invocations"}
"""The only reasons for which the VM may decline a generated shader."""


def _parting(ours, native, is_framed=False):
    """All that a verdict can depend on. The bits under an indeterminate mark are no part of it."""
    stops = [ours.stop_reason(lane) for lane in range(ours.inputs.count)]
    if stops != native.stops:
        return f"stops: {set(zip(stops, native.stops, strict=True))}"
    differs = ours.memory != native.memory
    if ours.marks.size:
        if is_framed:
            # There the two give other bits to the undefined part of a byte.
            undefined = np.where(ours.marks & SHAPE == LOOSE, ours.details, 0)
            differs = (ours.memory ^ native.memory) & ~undefined != 0
        is_open = ours.marks & INDETERMINATE != 0
        differs = np.where(
            is_open, native.marks & INDETERMINATE == 0, differs | (ours.marks != native.marks)
        )
        differs |= (ours.marks & (INDETERMINATE | LOOSE) == LOOSE) & (
            ours.details != native.details
        )
        if (ours.inexact_path != native.inexact_path)[ours.finished].any():
            return "inexact paths"
    if (differs := differs & ours.finished[:, None]).any():
        return f"memory, at input and byte {np.argwhere(differs)[0].tolist()}"
    return None if ours.work == native.work else f"work: {ours.work} and {native.work}"


def disagreement(target, shader, seed, policy, as_target=True, count=32):
    """Of the shader as a source, and then as its own target.

    A graphics stage runs as a source only: the two give its target's undefined values other bits.
    """
    inputs = draw_inputs(shader, reshaped(Interface(shader), seed), count, seed)
    machine, words = machine_of(target), target.client.encode(shader)
    frame = Frame(shader) if shader.stage in GRAPHICS_STAGES else None
    machine.load(words, inputs, DEFAULT_FUEL, frame=frame)
    source = run_source(shader, inputs, policy)
    if parting := _parting(source, machine.run(policy), bool(frame)):
        return f"as a source under {policy.name}: {parting}"
    parting = (
        as_target and not frame and _parting(run_target(shader, source), machine.run(policy, words))
    )
    return f"as a target: {parting}" if parting else None
