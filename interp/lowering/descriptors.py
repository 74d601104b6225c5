"""Rewrites Vulkan descriptors as pointers to variables, one for each buffer."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.flags import MODE_NAMES, Access, Mode
from ...ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Phi, Shader, Variable
from ...ir.types import Array, Type, Vector, without_arrays
from .addressing import offset_of
from .rewriting import chosen_by, rewrite, unsigned, vector

DESCRIPTOR: Final = "<descriptor>"
"""The name of each variable that stands for one."""

_BYTES = Array(Vector("uint8_t"), 0, 1)
_UNKNOWN_COUNT = 4
_MOST_DESCRIPTORS = 16
_WIDTHS_WITH_AN_OFFSET = (2, 3)
"""Those of the address formats that are an index and then an offset."""


class _Binding(NamedTuple):
    mode: int
    descriptor_set: int
    binding: int

    @classmethod
    def of(cls, index: Intrinsic) -> "_Binding":
        mode = MODE_NAMES[index.named("desc_type").lower()]
        return cls(mode, index.indices["desc_set"], index.indices["binding"])


def _is_descriptor(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.op.action == "descriptor"


def _origins(value: Instr) -> Iterator[Intrinsic]:
    """The resource indices that `value` may be made from."""
    pending, seen = [value], {value}
    while pending:
        instr = pending.pop()
        if isinstance(instr, Intrinsic) and instr.op.name == "vulkan_resource_index":
            yield instr
        elif isinstance(instr, Alu | Phi) or _is_descriptor(instr):
            pending += (src for src in instr.srcs if src not in seen)
            seen.update(instr.srcs)


class _Lowering:
    def __init__(self, shader: Shader) -> None:
        self._declared = [var for var in shader.variables if var.mode & (Mode.SSBO | Mode.UBO)]
        self.variables: dict[tuple[_Binding, int], Variable] = {}
        self._types: dict[_Binding, Type] = {}
        self._pointers: dict[Instr, Instr] = {}
        for cast in shader.instructions():
            if isinstance(cast, Deref) and cast.kind == "cast":
                for binding in map(_Binding.of, _origins(cast.srcs[0])):
                    known = self._types.get(binding, cast.type)
                    self._types[binding] = max(known, cast.type, key=lambda type_: type_.size)

    def _declaration(self, binding: _Binding) -> Variable | None:
        """A dump does not say which set a variable is in, so its type must tell."""
        return max(
            (v for v in self._declared if (v.mode, v.binding) == (binding.mode, binding.binding)),
            key=lambda var: (
                without_arrays(var.type) == self._types.get(binding),
                var.descriptor_set == binding.descriptor_set,
            ),
            default=None,
        )

    def _pointer(self, builder: Builder, binding: _Binding, element: int) -> Instr:
        if (binding, element) not in self.variables:
            declared = self._declaration(binding)
            type_ = without_arrays(declared.type) if declared else _BYTES
            # Which buffers may overlap is the application's to say, so none do.
            self.variables[binding, element] = Variable(
                DESCRIPTOR,
                binding.mode,
                self._types.get(binding, type_),
                Access.RESTRICT,
                binding.descriptor_set,
                binding.binding,
                element=element,
            )
        return builder.deref_var(self.variables[binding, element])

    def _resource(self, builder: Builder, instr: Intrinsic) -> Instr:
        binding, index = _Binding.of(instr), instr.srcs[0]
        if isinstance(index, Const):
            return self._pointer(builder, binding, index.values[0])
        declared, count = self._declaration(binding), _UNKNOWN_COUNT
        if declared and isinstance(declared.type, Array):
            count = min(declared.type.length or count, _MOST_DESCRIPTORS)
        return chosen_by(builder, index, [self._pointer(builder, binding, n) for n in range(count)])

    def expand(self, builder: Builder, instr: Instr) -> Instr | None:
        if isinstance(instr, Deref) and instr.kind == "cast":
            instr.srcs = [self._pointers.get(instr.srcs[0], instr.srcs[0])]
        if not isinstance(instr, Intrinsic):
            return None
        if instr.op.name == "vulkan_resource_index":
            pointer = self._resource(builder, instr)
        elif instr.op.name == "load_vulkan_descriptor":
            pointer = self._pointers.get(instr.srcs[0]) or builder.swizzle(instr.srcs[0], 0)
        elif "block" in instr.op.sources and any(_origins(instr.source("block"))):
            return _through_derefs(builder, instr)
        else:
            return None
        self._pointers[instr] = pointer
        parts = [pointer] * instr.width
        if instr.op.name == "load_vulkan_descriptor" and instr.width in _WIDTHS_WITH_AN_OFFSET:
            parts[-1] = builder.const(instr.bits, 0)
        return vector(builder, parts)


def _through_derefs(builder: Builder, access: Intrinsic) -> Instr:
    """An access by offset whose buffer is a descriptor, as `lower_explicit_io` leaves it."""
    op, indices = access.op, access.indices
    if op.mode == Mode.IMAGE:
        raise UnsupportedError(f"no semantics for this {op.name} with a descriptor as its buffer")
    whole = builder.deref_cast(builder.swizzle(access.source("block"), 0), op.mode, _BYTES)
    if op.action == "size":
        return builder.intrinsic("deref_buffer_array_length", whole, bits=access.bits)
    data = access.source("value") if op.action == "store" else access
    offset = offset_of(access)
    shift = offset.shift and builder.const(32, offset.shift)
    byte = builder.deref_array(
        whole, builder.alu("ishl", offset.value, shift) if shift else offset.value
    )
    place = builder.deref_cast(byte, op.mode, unsigned(data.bits, data.width))
    place.align_mul, place.align_offset = offset.multiple, offset.remainder
    operands = [access.source(role) for role in ("value", "compare", "data") if role in op.sources]
    name = op.name.replace("ssbo", "deref").replace("ubo", "deref")
    kept = {key: indices[key] for key in ("access", "write_mask", "atomic_op") if key in indices}
    return builder.intrinsic(name, place, *operands, bits=access.bits, width=access.width, **kept)


def lower_descriptors(shader: Shader) -> None:
    if not any(map(_is_descriptor, shader.instructions())):
        return
    lowering = _Lowering(shader)
    rewrite(shader, lowering.expand, (Deref, Intrinsic))
    used = {instr.var for instr in shader.instructions() if isinstance(instr, Deref)}
    kept = [v for v in shader.variables if v in used or not v.mode & (Mode.SSBO | Mode.UBO)]
    shader.variables = [*kept, *lowering.variables.values()]
