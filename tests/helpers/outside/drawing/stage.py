"""Runs one stage on the interpreter, for many invocations at once."""

import re
from functools import lru_cache

import numpy as np

from nirfuzz.harness.importing.reader import ImportOptions, import_spirv
from nirfuzz.interp.concrete.inputs import Inputs
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.lowering import lanes_in_a_run
from nirfuzz.interp.policy import INDETERMINATE, Policy
from nirfuzz.ir import parse, print_shader
from nirfuzz.ir.flags import Mode
from nirfuzz.ir.types import Array, Matrix, Struct

from ..dispatch import CannotRunError
from ..glslang import compile_glsl
from ..piglit_glsl import NotAdaptableError

LENIENT = ("-R", "--auto-map-bindings", "--auto-map-locations")
_FUEL = 1 << 16


@lru_cache(maxsize=16)
def stage_of(target, glsl, suffix):
    spirv = compile_glsl(glsl, suffix, LENIENT)
    return Stage(parse(print_shader(import_spirv(spirv, target, ImportOptions()))))


def _key(name):
    """The members of a block match by their own names."""
    return name.rpartition(".")[2]


class Stage:
    def __init__(self, shader):
        self.shader, self.info, self.lanes = shader, shader.info, lanes_in_a_run(shader)
        self._interface = Interface(shader)
        self._homes = {
            (r.key.mode, _key(r.key.variable) if r.key.mode != Mode.UBO else ""): r
            for r in self._interface.resources
        }
        self._ports = {(v.mode, _key(v.name)): v.type for v in self._interface.core.variables}
        self._block = next((var.type for var in shader.variables if var.mode == Mode.UBO), None)

    def ports(self, mode):
        """For each, the number of its rows and the bytes of one."""
        return {
            name: (type_.length, type_.size // type_.length)
            if self._has_rows(mode, name, type_)
            else (1, type_.size)
            for (own, name), type_ in self._ports.items()
            if own == mode and (own, name) in self._homes
        }

    def _has_rows(self, mode, name, type_):
        declared = (v for v in self.shader.variables if (v.mode, _key(v.name)) == (mode, name))
        var = next(declared, None)
        return isinstance(type_, Array) and not (var and var.type == type_ and self._is_whole(var))

    def _is_whole(self, var):
        stage, is_input = self.shader.stage, var.mode == Mode.SHADER_IN
        has_vertices = stage == "TESS_CTRL" or (is_input and stage in ("TESS_EVAL", "GEOMETRY"))
        return not has_vertices or "patch" in var.slot.flags

    def _uniform_place(self, name):
        """Its offset and type, or `None` if this stage lacks it."""
        offset, type_ = 0, self._block
        for field, index in re.findall(r"(\w+)|\[(\d+)\]", name):
            if field:
                names = [f.name for f in type_.fields] if isinstance(type_, Struct) else []
                if field not in names:
                    return None
                number = names.index(field)
                offset, type_ = offset + type_.offsets[number], type_.fields[number].type
            else:
                offset, type_ = offset + int(index) * type_.stride, type_.element
        while isinstance(type_, Array):
            type_ = type_.element
        return offset, type_

    def _uniform_bytes(self, uniforms, size):
        data = np.zeros(size, np.uint8)
        for name, numbers in uniforms.items():
            if (place := self._uniform_place(name)) is None:
                continue
            offset, type_ = place
            columns = type_.columns if isinstance(type_, Matrix) else 1
            count = type_.rows * columns if isinstance(type_, Matrix) else type_.width
            for number, column in enumerate(numbers[:count].reshape(columns, -1)):
                start = offset + number * type_.stride
                data[start : start + column.nbytes] = column.view(np.uint8)
        return data

    def run(self, calls):
        """Each call has its uniforms, its vertices' values and its system words."""
        inputs = Inputs.zeros(self._interface, len(calls))
        wanted = self.ports(Mode.SHADER_IN)
        for memory, (uniforms, vertices, system) in zip(inputs.data, calls, strict=True):
            if block := self._homes.get((Mode.UBO, "")):
                memory[block.home :][: block.size] = self._uniform_bytes(uniforms, block.size)
            for name, (rows, size) in wanted.items():
                if len(vertices) > rows > 1:
                    raise NotAdaptableError("a patch of over four vertices")
                for row, vertex in enumerate(vertices[:rows]):
                    if name not in vertex:
                        raise NotAdaptableError("an input that nothing writes")
                    value = np.frombuffer(vertex[name], np.uint8)[:size]
                    memory[self._homes[Mode.SHADER_IN, name].home + row * size :][: len(value)] = (
                        value
                    )
            for name, words in system.items():
                if resource := self._homes.get((Mode.SYSTEM, name)):
                    value = np.array(words, np.int64).astype("<u4").reshape(-1).view(np.uint8)
                    memory[resource.home :][: len(value)] = value
        run = run_source(self.shader, inputs, Policy.BIT_EXACT, _FUEL)
        for number in range(len(calls)):
            if reason := run.stop_reason(number):
                raise CannotRunError(f"dropped: {reason}")
        return [Results(self, *each) for each in zip(run.memory, run.marks, strict=True)]


class Results:
    def __init__(self, stage, memory, marks):
        self._stage, self._memory, self._marks = stage, memory, marks

    def words(self, name):
        resource = self._stage._homes[Mode.SYSTEM, name]
        return self._memory[resource.home :][: resource.size].view("<u4")

    def _span(self, name, row):
        rows, size = self._stage.ports(Mode.SHADER_OUT)[name]
        start = self._stage._homes[Mode.SHADER_OUT, name].home + size * row * (rows > 1)
        return slice(start, start + size)

    def vertex(self, row=0):
        names = self._stage.ports(Mode.SHADER_OUT)
        return {name: self._memory[self._span(name, row)].tobytes() for name in names}

    def is_defined(self, name, row, count):
        return not (self._marks[self._span(name, row)][:count] & INDETERMINATE).any()
