"""Adapts the desktop GLSL of a piglit test to Vulkan. Only declarations change."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

# OpenGL numbers each kind of binding apart, so each kind gets a descriptor set.
BUFFER_SET, COUNTER_SET, IMAGE_SET, ADDED_SET = range(4)
UNIFORMS_BINDING, WITNESS_BINDING = range(2)

_VULKAN_EXTENSIONS = {
    "GL_AMD_shader_trinary_minmax": ["GL_AMD_shader_trinary_minmax"],
    "GL_ARB_gpu_shader_int64": ["GL_ARB_gpu_shader_int64"],
    "GL_ARB_shader_group_vote": ["GL_ARB_shader_group_vote"],
    "GL_INTEL_shader_atomic_float_minmax": [
        "GL_EXT_shader_atomic_float",
        "GL_EXT_shader_atomic_float2",
    ],
    "GL_NV_shader_atomic_float": ["GL_EXT_shader_atomic_float"],
    "GL_NV_shader_atomic_int64": ["GL_EXT_shader_atomic_int64"],
}
_CORE_EXTENSIONS = {
    "GL_ARB_compute_shader",
    "GL_ARB_shader_atomic_counters",
    "GL_ARB_shader_image_load_store",
    "GL_ARB_shader_storage_buffer_object",
    "GL_OES_shader_image_atomic",
}
_COUNTER_FUNCTIONS = """\
#define atomicCounter(counter) atomicAdd(counter, 0u)
#define atomicCounterIncrement(counter) atomicAdd(counter, 1u)
#define atomicCounterDecrement(counter) (atomicAdd(counter, ~0u) - 1u)
#define memoryBarrierAtomicCounter memoryBarrierBuffer"""
_WITNESS = f"""\
#undef main
layout(set = {ADDED_SET}, binding = {WITNESS_BINDING}) buffer Witness {{ uint witness_count; }};
void main() {{ witnessed_main(); atomicAdd(witness_count, 1u); }}"""

_LAYOUT = r"(?:layout\s*\((?P<layout>[^)]*)\)\s*)?"
_ACCESS = r"(?P<access>(?:(?:readonly|writeonly|coherent|volatile|restrict)\s+)*)"
_UNIFORM = re.compile(
    rf"{_LAYOUT}{_ACCESS}\buniform\s+(?:highp\s+)?(?P<type>\w+)\s+(?P<name>\w+)(?P<lengths>(?:\[\d+\])*)\s*;"
)
_BUFFER = re.compile(rf"{_LAYOUT}{_ACCESS}\bbuffer(?=\s+\w+\s*{{)")

SCALARS = {
    "bool": "<u4",
    "double": "<f8",
    "float": "<f4",
    "int": "<i4",
    "int64_t": "<i8",
    "uint": "<u4",
    "uint64_t": "<u8",
}
_SCALAR_OF_PREFIX = {
    "": "float",
    "b": "bool",
    "d": "double",
    "i": "int",
    "i64": "int64_t",
    "u": "uint",
    "u64": "uint64_t",
}


class NotAdaptableError(Exception):
    """Names the construct that has no counterpart in a `Dispatch`."""


@dataclass(frozen=True)
class Uniform:
    """Its place in the std140 block that gathers the loose uniforms."""

    offset: int
    scalar: np.dtype
    columns: int
    rows: int

    @property
    def column_stride(self):
        return 16 * math.ceil(self.rows * self.scalar.itemsize / 16)

    @property
    def size(self):
        return self.columns * self.column_stride


@dataclass
class Program:
    glsl: str = ""
    uniforms: dict[str, Uniform] = field(default_factory=dict)
    """By name, and by location where the shader gives one."""
    uniform_bytes: int = 0
    image_units: dict[str, int] = field(default_factory=dict)
    """Each image's first unit. The order gives the bindings."""
    buffer_bindings: set[int] = field(default_factory=set)
    counter_bindings: set[int] = field(default_factory=set)

    def witnessed_glsl(self):
        """The same shader, but each invocation that ends counts itself in a buffer."""
        version, _, rest = self.glsl.partition("\n")
        return "\n".join([version, "#define main witnessed_main", rest, _WITNESS, ""])


def adapt(sources, image_formats):
    """Joins `sources` into one shader. `image_formats` are those that the test binds."""
    return _Adapter(image_formats).adapt("\n".join(sources))


class _Adapter:
    def __init__(self, image_formats):
        self._image_formats = image_formats
        self._program = Program()
        self._members = []
        self._counters = defaultdict(list)
        self._next_counter_offset = defaultdict(int)

    def adapt(self, source):
        source = re.sub(r"/\*.*?\*/|//[^\n]*", " ", source, flags=re.DOTALL)
        header = ["#version 460", *_extension_directives(source), _COUNTER_FUNCTIONS]
        source = re.sub(r"#\s*(version|extension)\b.*", "", source)
        source = _UNIFORM.sub(self._uniform, _BUFFER.sub(self._buffer, source))
        if self._members:
            where = f"set = {ADDED_SET}, binding = {UNIFORMS_BINDING}"
            header += [f"layout(std140, {where}) uniform LooseUniforms {{", *self._members, "};"]
        for binding, members in self._counters.items():
            where = f"set = {COUNTER_SET}, binding = {binding}"
            header += [f"layout(std430, {where}) coherent buffer Counters{binding} {{"]
            header += [*members, "};"]
        self._program.glsl = "\n".join([*header, source])
        return self._program

    def _buffer(self, match):
        binding = _qualifier(match, "binding", 0)
        self._program.buffer_bindings.add(binding)
        layout = [f"set = {BUFFER_SET}", f"binding = {binding}", *_plain_qualifiers(match)]
        return f"layout({', '.join(layout)}) {match['access']}buffer"

    def _uniform(self, match):
        if "sampler" in match["type"]:
            raise NotAdaptableError("a sampler")
        if "image" in match["type"]:
            return self._image(match)
        if match["type"] == "atomic_uint":
            self._counter(match)
        else:
            self._loose_uniform(match)
        return ""

    def _image(self, match):
        formats = _plain_qualifiers(match) or self._image_formats
        if len(formats) != 1 or match["lengths"] or not match["type"].endswith("image2D"):
            raise NotAdaptableError("an image that is not 2D with one known format")
        units = self._program.image_units
        layout = f"set = {IMAGE_SET}, binding = {len(units)}, {min(formats)}"
        units[match["name"]] = _qualifier(match, "binding", 0)
        return f"layout({layout}) {match['access']}uniform {match['type']} {match['name']};"

    def _counter(self, match):
        binding = _qualifier(match, "binding", 0)
        offset = _qualifier(match, "offset", self._next_counter_offset[binding])
        self._next_counter_offset[binding] = offset + 4 * _elements(match)
        self._counters[binding].append(_member(match, "uint", offset))
        self._program.counter_bindings.add(binding)

    def _loose_uniform(self, match):
        program, shape = self._program, _shape(match["type"])
        first = Uniform(32 * math.ceil(program.uniform_bytes / 32), *shape)
        program.uniforms[match["name"]] = first
        if (location := _qualifier(match, "location", None)) is not None:
            for i in range(_elements(match)):
                program.uniforms[str(location + i)] = Uniform(first.offset + i * first.size, *shape)
        program.uniform_bytes = first.offset + _elements(match) * first.size
        self._members.append(_member(match, match["type"], first.offset))


def _extension_directives(source):
    names = dict.fromkeys(re.findall(r"#\s*extension\s+(\w+)", source))
    for name in names:
        if name in _VULKAN_EXTENSIONS:
            yield from (f"#extension {needed} : require" for needed in _VULKAN_EXTENSIONS[name])
        elif name not in _CORE_EXTENSIONS:
            raise NotAdaptableError(f"the extension {name}")


def _qualifier(match, name, default):
    found = re.search(rf"\b{name}\s*=\s*(\d+)", match["layout"] or "")
    return int(found[1]) if found else default


def _plain_qualifiers(match):
    return [part.strip() for part in (match["layout"] or "=").split(",") if "=" not in part]


def _elements(match):
    return math.prod(map(int, re.findall(r"\d+", match["lengths"])))


def _member(match, type, offset):
    return f"    layout(offset = {offset}) {type} {match['name']}{match['lengths']};"


def _shape(type):
    """The scalar type, the columns and the rows."""
    if type in SCALARS:
        return np.dtype(SCALARS[type]), 1, 1
    match = re.fullmatch(r"(|[bdiu]|[iu]64)(vec|mat)([234])(?:x([234]))?", type)
    if not match:
        raise NotAdaptableError(f"a uniform of type {type}")
    prefix, kind, first, second = match.groups()
    columns = int(first) if kind == "mat" else 1
    return np.dtype(SCALARS[_SCALAR_OF_PREFIX[prefix]]), columns, int(second or first)
