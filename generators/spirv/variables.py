"""Declares a shader's variables, its built-ins, and arrays for the memory that offsets reach."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from ...ir.flags import Access, Mode
from ...ir.nodes import Shader, Variable
from ...ir.slots import Interpolation
from ...ir.stages import Stage
from ...ir.types import Array, Field, Matrix, Struct, Type, Vector, leaves, members
from .assembly import Assembly, NotExpressibleError, kind_of

SETS: Final = {Mode.SSBO: 0, Mode.UBO: 1, Mode.UNIFORM: 2}
"""NIR counts each kind of binding by itself, so each has a descriptor set."""
BUILT_INS: Final[dict[str, tuple[str, Type]]] = {
    "load_local_invocation_index": ("LocalInvocationIndex", Vector("uint")),
    "load_local_invocation_id": ("LocalInvocationId", Vector("uint", 3)),
    "load_global_invocation_id": ("GlobalInvocationId", Vector("uint", 3)),
    "load_workgroup_id": ("WorkgroupId", Vector("uint", 3)),
    "load_num_workgroups": ("NumWorkgroups", Vector("uint", 3)),
    "load_vertex_id": ("VertexIndex", Vector("uint")),
    "load_frag_coord": ("FragCoord", Vector("float", 4)),
    "load_point_coord": ("PointCoord", Vector("float", 2)),
    "load_front_face": ("FrontFacing", Vector("bool")),
    "load_sample_mask_in": ("SampleMask", Array(Vector("uint"), 1)),
}
BUILT_IN_SLOTS: Final = {
    "VARYING_SLOT_POS": "Position",
    "VARYING_SLOT_PSIZ": "PointSize",
    "VARYING_SLOT_CLIP_DIST0": "ClipDistance",
    "FRAG_RESULT_DEPTH": "FragDepth",
}
GENERIC_SLOTS: Final = ("VERT_ATTRIB_GENERIC", "VARYING_SLOT_VAR", "FRAG_RESULT_DATA")

_MOST_BINDINGS = 1024
"""A driver allocates a slot for each number up to the highest."""
_STORAGE = {
    Mode.FUNCTION_TEMP: "Function",
    Mode.SHADER_TEMP: "Private",
    Mode.CONSTANT: "Private",
    Mode.SHARED: "Workgroup",
    Mode.SSBO: "StorageBuffer",
    Mode.UBO: "Uniform",
    Mode.PUSH_CONST: "PushConstant",
    Mode.SHADER_IN: "Input",
    Mode.SHADER_OUT: "Output",
}
_BUFFERS = Mode.SSBO | Mode.UBO | Mode.PUSH_CONST
_NARROW_ACCESS = {
    Mode.SSBO: "StorageBuffer{}BitAccess",
    Mode.UBO: "UniformAndStorageBuffer{}BitAccess",
    Mode.PUSH_CONST: "StoragePushConstant{}",
    Mode.SHADER_IN: "StorageInputOutput{}",
    Mode.SHADER_OUT: "StorageInputOutput{}",
}
_PROMISES = {
    Access.RESTRICT: "Restrict",
    Access.COHERENT: "Coherent",
    Access.VOLATILE: "Volatile",
    Access.NON_WRITEABLE: "NonWritable",
    Access.NON_READABLE: "NonReadable",
}
_INTERPOLATIONS = {Interpolation.FLAT: "Flat", Interpolation.NOPERSPECTIVE: "NoPerspective"}
_BYTES_BY_OFFSET = 128


class Pointer(NamedTuple):
    """A variable, or a part of one."""

    name: str
    mode: int

    @property
    def storage(self) -> str:
        return _STORAGE[self.mode]

    @property
    def is_laid_out(self) -> bool:
        return bool(self.mode & _BUFFERS)


class Variables:
    """Declares each when it is first used."""

    def __init__(self, assembly: Assembly, shader: Shader) -> None:
        self._assembly, self._shader = assembly, shader
        self._pointers: dict[object, Pointer] = {}

    def pointer_to(self, var: Variable) -> Pointer:
        if var not in self._pointers:
            self._pointers[var] = self._declare(var)
        return self._pointers[var]

    def built_in(self, intrinsic: str) -> Pointer:
        if intrinsic not in self._pointers:
            name, type_ = BUILT_INS[intrinsic]
            pointer = Pointer(
                self._assembly.variable("Input", self._assembly.type_of(type_)), Mode.SHADER_IN
            )
            self._assembly.decorate(
                pointer.name, f"BuiltIn {name}", *["Flat"] * (name == "SampleMask")
            )
            self._pointers[intrinsic] = pointer
        return self._pointers[intrinsic]

    def view(self, mode: int, binding: int, bits: int) -> Pointer:
        """Of memory that offsets reach, as an array of scalars. A uniform buffer has vectors."""
        if bits != 32 and mode != Mode.SSBO:
            raise NotExpressibleError(f"an access of {bits} bits by offset")
        if (key := (mode, binding, bits)) not in self._pointers:
            self._pointers[key] = self._declare(self._viewing(mode, binding, bits))
        return self._pointers[key]

    def _viewing(self, mode: int, binding: int, bits: int) -> Variable:
        shader, scalar = self._shader, Vector("uint" if bits == 32 else f"uint{bits}_t")
        if mode & _BUFFERS:
            element = Vector("uint", 4) if mode == Mode.UBO else scalar
            length = 0 if mode == Mode.SSBO else _BYTES_BY_OFFSET // element.size
            field = Field("all", Array(element, length, element.size), 0)
            return Variable("", mode, Struct("View", (field,), True), binding=binding)
        sizes = {Mode.SHARED: shader.shared_size, Mode.CONSTANT: len(shader.constant_data)}
        var = Variable("", mode, Array(scalar, -(-sizes.get(mode, shader.scratch_size) // 4) or 1))
        if mode == Mode.CONSTANT:
            data = shader.constant_data
            words = (int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4))
            var.initializer = tuple((word,) for word in words)
        return var

    def _declare(self, var: Variable) -> Pointer:
        assembly = self._assembly
        if var.mode not in _STORAGE:
            raise NotExpressibleError(f"the variable '{var.name}'")
        if var.mode == Mode.PUSH_CONST and any(p.mode == var.mode for p in self._pointers.values()):
            raise NotExpressibleError("two blocks of push constants")
        for _, leaf in leaves(var.type) if var.mode in _NARROW_ACCESS else ():
            if leaf.bits in (8, 16):
                assembly.capabilities.add(_NARROW_ACCESS[var.mode].format(leaf.bits))
        type_ = assembly.type_of(var.type, bool(var.mode & _BUFFERS))
        value = self._constant(var.type, iter(var.initializer)) if var.initializer else ""
        name = assembly.variable(_STORAGE[var.mode], type_, value)
        if var.mode in SETS:
            if var.binding >= _MOST_BINDINGS:
                raise NotExpressibleError(f"a binding of {_MOST_BINDINGS} or more")
            assembly.decorate(name, f"DescriptorSet {SETS[var.mode]}", f"Binding {var.binding}")
        if var.mode == Mode.SSBO:
            promises = [text for flag, text in _PROMISES.items() if var.access & flag]
            assembly.decorate(name, *promises, *["Aliased"] * ("Restrict" not in promises))
        if var.mode & Mode.STAGE_IO:
            assembly.decorate(name, *self._of_a_slot(var))
        return Pointer(name, var.mode)

    def _constant(self, type_: Type, values: Iterator[tuple[int, ...]]) -> str:
        assembly = self._assembly
        if isinstance(type_, Vector) and kind_of(type_) != "f":
            return assembly.constant(type_.bits, next(values))
        if isinstance(type_, Vector):
            scalar = assembly.numeric("f", type_.bits)
            words = (
                [f"!{bits >> at & 0xFFFFFFFF}" for at in range(0, type_.bits, 32)]
                for bits in next(values)
            )
            parts = [assembly.declare(f"OpConstant {scalar} {' '.join(each)}") for each in words]
        else:
            parts = [self._constant(member, values) for _, member in members(type_)]
        if isinstance(type_, Array | Matrix | Struct) or parts[1:]:
            return assembly.declare(
                f"OpConstantComposite {assembly.type_of(type_)} {' '.join(parts)}"
            )
        return parts[0]

    def _of_a_slot(self, var: Variable) -> list[str]:
        slot, assembly = var.slot, self._assembly
        if built_in := BUILT_IN_SLOTS.get(str(slot.location)):
            assembly.capabilities |= {built_in} & {"ClipDistance"}
            assembly.modes |= {"DepthReplacing"} if built_in == "FragDepth" else set()
            return [f"BuiltIn {built_in}"]
        if not slot.location or slot.location.family not in GENERIC_SLOTS or slot.halves:
            raise NotExpressibleError(f"the slot {slot.location}")
        facts = [f"Location {slot.location.number}"]
        facts += [f"Component {slot.component}"] * bool(slot.component)
        if (self._shader.stage, var.mode) == (Stage.FRAGMENT, Mode.SHADER_IN):
            facts += filter(None, (_INTERPOLATIONS.get(slot.interpolation), slot.sampling.title()))
            assembly.capabilities |= {"SampleRateShading"} if "Sample" in facts else set()
        return facts
