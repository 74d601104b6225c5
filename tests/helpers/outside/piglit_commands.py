"""Plays the commands of a piglit test's [test] section, on a model of OpenGL's state."""

import operator
import re
from dataclasses import replace

import numpy as np

from .dispatch import Dispatch, Slot, StorageBuffer, StorageImage, UniformBuffer
from .piglit_glsl import (
    ADDED_SET,
    BUFFER_SET,
    COUNTER_SET,
    IMAGE_SET,
    SCALARS,
    UNIFORMS_BINDING,
    WITNESS_BINDING,
    NotAdaptableError,
)

_COLOUR_TOLERANCE = 0.01
_RED, _GREEN, _BLUE, _WHITE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255,) * 4
_BUFFER_SCALARS = SCALARS | {"int64": SCALARS["int64_t"], "uint64": SCALARS["uint64_t"]}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TEST = r"(==|!=|<=?|>=?) (\S+)"
_PAIR = r"\((\d+), ?(\d+)\)"
_WITNESS = Slot(ADDED_SET, WITNESS_BINDING)

_HANDLERS = {}


class ProbeError(Exception):
    """A probe saw another value than the test expects."""


def _command(pattern):
    def register(method):
        _HANDLERS[re.compile(pattern)] = method
        return method

    return register


def parse_command(line):
    """The method of `Player` that plays the line, and its arguments."""
    for pattern, method in _HANDLERS.items():
        if match := pattern.fullmatch(line):
            return method, match.groups()
    raise NotAdaptableError(f"the command '{re.match(r'[a-z_ ]*', line)[0].strip()}'")


class Player:
    def __init__(self, program, spirv, run, witnessed=False):
        self._program, self._spirv, self._run = program, spirv, run
        self._witnessed = witnessed
        self._uniforms = bytearray(program.uniform_bytes)
        self._image_units = dict(program.image_units)
        self._buffers = {}
        self._textures = {}
        self._images = {}
        """The texture unit of each image unit."""
        self._active_texture = None
        self._framebuffer = None
        self._clear_texel = bytes(4)

    def play(self, lines):
        for number, line in enumerate(lines, 1):
            method, arguments = parse_command(line)
            try:
                method(self, *arguments)
            except ProbeError as error:
                raise ProbeError(f"command {number}, '{line}': {error}") from None

    @_command(r"uniform \w+ (\w+) (.+)")
    def _set_uniform(self, name, values):
        if name in self._image_units:
            self._image_units[name] = int(values)
            return
        uniform = self._program.uniforms[name]
        numbers = _numbers(values, uniform.scalar)[: uniform.columns * uniform.rows]
        for i, column in enumerate(numbers.reshape(uniform.columns, uniform.rows)):
            _write(self._uniforms, uniform.offset + i * uniform.column_stride, column)

    @_command(r"ssbo (\d+) (\d+)")
    def _create_buffer(self, binding, size):
        self._buffers[Slot(BUFFER_SET, int(binding))] = bytearray(int(size))

    @_command(r"ssbo (\d+) subdata (\w+) (\d+) (.+)")
    def _fill_buffer(self, binding, type, offset, values):
        buffer = self._buffers[Slot(BUFFER_SET, int(binding))]
        _write(buffer, int(offset), _numbers(values, _BUFFER_SCALARS[type]))

    @_command(r"atomic counter(?:s| buffer (\d+)) (\d+)")
    def _create_counters(self, binding, count):
        self._buffers[Slot(COUNTER_SET, int(binding or 0))] = bytearray(4 * int(count))

    @_command(r"atomic counter (\d+) (\d+) (\d+)")
    def _set_counter(self, binding, index, value):
        buffer = self._buffers[Slot(COUNTER_SET, int(binding))]
        _write(buffer, 4 * int(index), _numbers(value, "<u4"))

    @_command(rf"texture rgbw (\d+) {_PAIR}(?: GL_RGBA8)?")
    def _create_quadrant_texture(self, unit, width, height):
        y, x = np.indices((int(height), int(width)))
        quadrant = 2 * (y >= int(height) // 2) + (x >= int(width) // 2)
        self._create_texture(unit, "rgba8", np.uint8([_RED, _GREEN, _BLUE, _WHITE])[quadrant])

    @_command(rf"texture integer (\d+) {_PAIR} {_PAIR} GL_R32I")
    def _create_counting_texture(self, unit, width, height, row_step, first):
        """The texels are inferred from the results that the tests with this command expect."""
        y, x = np.indices((int(height), int(width)))
        self._create_texture(unit, "r32i", (int(first) + int(row_step) * y + x).astype("<i4"))

    def _create_texture(self, unit, format, texels):
        height, width = texels.shape[:2]
        self._active_texture = int(unit)
        self._textures[int(unit)] = StorageImage(texels.tobytes(), format, width, height)

    @_command(r"image texture (\d+) GL_(?:RGBA8|R32I)")
    def _bind_image(self, unit):
        self._images[int(unit)] = self._active_texture

    @_command(r"fb tex 2d (\d+)")
    def _bind_framebuffer(self, unit):
        self._framebuffer = int(unit)

    @_command(r"clear color (.+)")
    def _set_clear_colour(self, colour):
        self._clear_texel = np.rint(255 * _numbers(colour, "<f8")).astype(np.uint8).tobytes()

    @_command(r"clear")
    def _clear(self):
        """A clear of the window is lost, as no probe here reads the window."""
        if self._framebuffer is not None:
            texture = self._textures[self._framebuffer]
            data = self._clear_texel * texture.width * texture.height
            self._textures[self._framebuffer] = replace(texture, data=data)

    @_command(r"memory barrier \w+|link success")
    def _already_holds(self):
        """The shader has compiled, and each dispatch ends before the next command."""

    @_command(r"verify program_query .*")
    def _query_program(self):
        """It tests OpenGL's reflection, and says nothing of what the shader computes."""

    @_command(r"compute (\d+) (\d+) (\d+)")
    def _compute(self, *workgroups):
        program = self._program
        buffers = [Slot(BUFFER_SET, binding) for binding in sorted(program.buffer_bindings)]
        buffers += [Slot(COUNTER_SET, binding) for binding in sorted(program.counter_bindings)]
        if not self._buffers.keys() >= set(buffers):
            raise NotAdaptableError("a buffer that is never bound")
        textures = {
            Slot(IMAGE_SET, binding): self._images[unit]
            for binding, unit in enumerate(self._image_units.values())
        }
        resources = {slot: StorageBuffer(bytes(self._buffers[slot])) for slot in buffers}
        resources |= {slot: self._textures[unit] for slot, unit in textures.items()}
        if self._uniforms:
            resources[Slot(ADDED_SET, UNIFORMS_BINDING)] = UniformBuffer(bytes(self._uniforms))
        if self._witnessed:
            resources[_WITNESS] = StorageBuffer(bytes(4))
        after = self._run(Dispatch(self._spirv, tuple(map(int, workgroups)), resources))
        if self._witnessed and not any(after[_WITNESS]):
            raise ProbeError("no invocation reached the shader's end")
        for slot in buffers:
            self._buffers[slot] = bytearray(after[slot])
        for slot, unit in textures.items():
            self._textures[unit] = replace(self._textures[unit], data=after[slot])

    @_command(r"probe (rgba?) (\d+) (\d+) (.+)")
    def _probe_pixel(self, channels, x, y, colour):
        _compare_colours(self._pixels()[int(y), int(x)], channels, colour)

    @_command(r"probe all (rgba?) (.+)")
    def _probe_all_pixels(self, channels, colour):
        _compare_colours(self._pixels(), channels, colour)

    def _pixels(self):
        if self._framebuffer is None:
            raise NotAdaptableError("a probe of the window")
        texture = self._textures[self._framebuffer]
        return np.frombuffer(texture.data, np.uint8).reshape(texture.height, texture.width, 4)

    @_command(rf"probe ssbo (u?int(?:64)?) (\d+) (\d+) {_TEST}")
    def _probe_buffer(self, type, binding, offset, *test):
        buffer = self._buffers[Slot(BUFFER_SET, int(binding))]
        _compare_integer(buffer, int(offset), _BUFFER_SCALARS[type], *test)

    @_command(rf"probe atomic counter (\d+) {_TEST}")
    def _probe_counter(self, index, *test):
        self._probe_counter_buffer(0, 4 * int(index), *test)

    @_command(rf"probe atomic counter buffer (\d+) (\d+) {_TEST}")
    def _probe_counter_buffer(self, binding, offset, *test):
        _compare_integer(self._buffers[Slot(COUNTER_SET, int(binding))], int(offset), "<u4", *test)


def _numbers(text, scalar):
    """Integers wrap to their type, as they do in piglit."""
    scalar = np.dtype(scalar)
    if scalar.kind == "f":
        return np.array([float(word) for word in text.split()], scalar)
    return np.array([int(word, 0) % 2**64 for word in text.split()], np.uint64).astype(scalar)


def _write(buffer, offset, numbers):
    np.frombuffer(buffer, numbers.dtype, len(numbers), offset)[:] = numbers


def _compare_colours(pixels, channels, colour):
    seen = pixels.reshape(-1, 4)[:, : len(channels)] / 255
    wrong = (abs(seen - _numbers(colour, "<f8")[: len(channels)]) > _COLOUR_TOLERANCE).any(axis=1)
    if wrong.any():
        raise ProbeError("saw " + " ".join(f"{value:.3f}" for value in seen[wrong.argmax()]))


def _compare_integer(buffer, offset, scalar, comparison, expected):
    (seen,) = np.frombuffer(buffer, scalar, 1, offset)
    if not _COMPARISONS[comparison](seen, _numbers(expected, scalar)[0]):
        raise ProbeError(f"saw {seen}")
