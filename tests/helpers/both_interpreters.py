"""Runs generated shaders on the native VM and on the interpreter, and names any difference."""

import numpy as np

from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.inputs.image_sizes import reshaped
from nirfuzz.harness.check.vm.machine import machine_of
from nirfuzz.interp.concrete.run import DEFAULT_FUEL, run_source, run_target
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import INDETERMINATE, LOOSE, Policy

POLICIES = (Policy.BIT_EXACT, Policy.BY_FLAGS, Policy.BY_EXACTNESS)
LEFT_TO_THE_INTERPRETER = {"a reduction of floats", "a workgroup of over 32 invocations"}
"""The only reasons for which the VM may decline a generated shader."""


def _parting(ours, native):
    """All that a verdict can depend on. The bits under an indeterminate mark are no part of it."""
    stops = [ours.stop_reason(lane) for lane in range(ours.inputs.count)]
    if stops != native.stops:
        return f"stops: {set(zip(stops, native.stops, strict=True))}"
    differs = ours.memory != native.memory
    if ours.marks.size:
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
    """Of the shader as a source, and then as its own target."""
    inputs = draw_inputs(shader, reshaped(Interface(shader), seed), count, seed)
    machine, words = machine_of(target), target.client.encode(shader)
    machine.load(words, inputs, DEFAULT_FUEL)
    source = run_source(shader, inputs, policy)
    if parting := _parting(source, machine.run(policy)):
        return f"as a source under {policy.name}: {parting}"
    parting = as_target and _parting(run_target(shader, source), machine.run(policy, words))
    return f"as a target: {parting}" if parting else None
