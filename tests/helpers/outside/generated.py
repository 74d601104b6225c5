"""Runs a generated compute shader on the interpreter, and its SPIR-V on another runner."""

import numpy as np

from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.spirv.variables import SETS
from nirfuzz.generators.spirv.writer import write_spirv
from nirfuzz.harness.support.spirv_tools import assemble
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import Policy
from nirfuzz.ir.flags import Mode

from .dispatch import CannotRunError, Dispatch, Slot, StorageBuffer, UniformBuffer

AGREES = "agrees"
_ONE_WORKGROUP = {f"dispatch.{axis}": 1 for axis in "xyz"}
_INPUTS, _MOST_RUNS = 24, 3


def _dispatch(spirv, interface, row):
    resources, pushed = {}, b""
    for resource in interface.resources:
        mode, data = resource.key.mode, row[resource.home :][: resource.size].tobytes()
        if mode == Mode.PUSH_CONST:
            pushed = data
        elif mode in (Mode.SSBO, Mode.UBO):
            kind = StorageBuffer if mode == Mode.SSBO else UniformBuffer
            resources[Slot(SETS[mode], resource.key.binding)] = kind(data)
        else:
            raise CannotRunError(f"it has {resource.name.partition(':')[0]}")
    return Dispatch(spirv, (1, 1, 1), resources, pushed)


def compare_with(runner, shader, seed):
    """`AGREES` if all bytes that the interpreter gives an exact value are the same, on some inputs."""
    interface = Interface(shader, _ONE_WORKGROUP)
    inputs = draw_inputs(shader, interface, _INPUTS, seed)
    inputs.workgroup[:] = 0
    run = run_source(shader, inputs, Policy.BY_FLAGS)
    homes = np.array([resource.home for resource in interface.resources])
    exact = run.marks == 0
    usable = run.finished & ~run.order_matters & ~run.inexact_path
    usable &= (inputs.starts == homes[:, None]).all(axis=0) & (run.written() & exact).any(axis=1)
    if not usable.any():
        return "no input gives an exact result"
    spirv = assemble(write_spirv(shader))
    for lane in np.flatnonzero(usable)[-_MOST_RUNS:]:
        try:
            results = runner(_dispatch(spirv, interface, inputs.data[lane]))
        except CannotRunError as error:
            return f"cannot run: {error}"
        for resource in (r for r in interface.resources if r.key.mode == Mode.SSBO):
            theirs = np.frombuffer(results[Slot(SETS[Mode.SSBO], resource.key.binding)], np.uint8)
            place = slice(resource.home, resource.home + resource.size)
            if ((theirs != run.memory[lane, place]) & exact[lane, place]).any():
                return "differs"
    return AGREES
