"""One tree's numbering of opcodes, modes and indices, matched to ours by name."""

from collections.abc import Iterable, Mapping
from typing import Any, Final, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from ...ir.errors import UnsupportedError
from ...ir.flags import (
    ATOMIC_OPS,
    DATA_TYPES,
    IF_HINTS,
    LOOP_HINTS,
    SCOPES,
    Access,
    Mode,
    Semantics,
)
from ...ir.image_formats import IMAGE_FORMATS
from ...ir.intrinsics import ENUM_INDICES, INTRINSICS, REDUCTION_OPS, IntrinsicOp
from ...ir.locations import ATTRIBUTES, RESULTS, SYSTEM_VALUES, VARYINGS
from ...ir.opcodes import ALU_OPS, AluOp
from ...ir.slots import Interpolation
from ...ir.stage_intrinsics import STAGE_INTRINSICS
from ...ir.stages import GRAPHICS_STAGES, PRIMITIVES, Stage
from ...ir.textures import TEX_DEREFS, TEX_DIMS, TEX_HANDLES, TEX_OPS, TEX_SOURCES
from ...ir.types import SCALARS
from ..model.target import NotAcceptedError, Target
from .borrowing import borrowed_opcode, intrinsic_record, is_ours

K = TypeVar("K")


def _named(pattern: str, names: Iterable[str]) -> dict[str, str]:
    return {name: pattern.format(name, name.upper().removesuffix("_T")) for name in names}


def _hints(prefix: str, hints: Iterable[str]) -> dict[str, str]:
    return {hint: prefix + (hint.replace("'", "").replace(" ", "_") or "none") for hint in hints}


def _bits(pattern: str, owner: type, names: str) -> dict[int, str]:
    return {getattr(owner, name): pattern.format(name, name.lower()) for name in names.split()}


ENUMS: Final = {
    "atomic_op": _named("nir_atomic_op_{0}", ATOMIC_OPS),
    "reduction_op": _named("nir_op_{0}", REDUCTION_OPS),
    "image_dim": _named("GLSL_SAMPLER_DIM_{1}", ("1D", "2D", "3D", "Cube", "Rect", "Buf")),
    "format": _named("PIPE_FORMAT_{1}", IMAGE_FORMATS),
    "src_type": _named("nir_type_{0}", DATA_TYPES),
    "dest_type": _named("nir_type_{0}", DATA_TYPES),
    "execution_scope": _named("SCOPE_{0}", SCOPES),
    "memory_scope": _named("SCOPE_{0}", SCOPES),
    "desc_type": {
        "UBO": "nir_descriptor_type_uniform_buffer",
        "SSBO": "nir_descriptor_type_storage_buffer",
    },
    "scalar": _named("GLSL_TYPE_{1}", SCALARS),
    "deref": _named(
        "nir_deref_type_{0}", ("var", "array", "array_wildcard", "ptr_as_array", "struct", "cast")
    ),
    "jump": _named("nir_jump_{0}", ("return", "halt", "break", "continue", "goto", "goto_if")),
    "texture op": _named("nir_texop_{0}", TEX_OPS),
    "texture source": _named("nir_tex_src_{0}", TEX_SOURCES + TEX_DEREFS + TEX_HANDLES),
    "texture dim": _named("GLSL_SAMPLER_DIM_{1}", TEX_DIMS) | {"2D-MSAA": "GLSL_SAMPLER_DIM_MS"},
    "stage": _named("MESA_SHADER_{0}", (Stage.COMPUTE, *GRAPHICS_STAGES)),
    "primitive": _named("MESA_PRIM_{0}", PRIMITIVES),
    "interpolation": _named("{0}", Interpolation),
    "io type": _named("nir_type_{0}", (*DATA_TYPES, "bool", "bool1", "bool32")),
    "if_hint": _hints("nir_selection_control_", IF_HINTS),
    "loop_hint": _hints("nir_loop_control_", LOOP_HINTS),
}
BIT_SETS: Final = {
    "mode": {
        Mode.SYSTEM: "nir_var_system_value",
        Mode.TASK_PAYLOAD: "nir_var_mem_task_payload",
        **_bits(
            "nir_var_{1}", Mode, "UNIFORM SHADER_IN SHADER_OUT IMAGE SHADER_TEMP FUNCTION_TEMP"
        ),
        **_bits("nir_var_mem_{1}", Mode, "UBO PUSH_CONST SSBO CONSTANT SHARED GLOBAL"),
    },
    "access": {
        Access.ISTREAM: "ACCESS_ISTREAM_PAN",
        Access.ESTREAM: "ACCESS_ESTREAM_PAN",
        **_bits("ACCESS_{0}", Access, "COHERENT RESTRICT VOLATILE NON_READABLE NON_WRITEABLE"),
        **_bits("ACCESS_{0}", Access, "NON_UNIFORM CAN_REORDER NON_TEMPORAL CAN_SPECULATE"),
        **_bits("ACCESS_{0}", Access, "IN_BOUNDS KEEP_SCALAR ATOMIC SMEM_AMD SKIP_HELPERS"),
    },
    "semantics": _bits("NIR_MEMORY_{0}", Semantics, "ACQUIRE RELEASE MAKE_AVAILABLE MAKE_VISIBLE"),
    "float_controls": {
        1 << 3 * row + column: f"FLOAT_CONTROLS_{control}_FP{bits}"
        for row, control in enumerate(
            ("DENORM_PRESERVE", "DENORM_FLUSH_TO_ZERO", "ROUNDING_MODE_RTE", "ROUNDING_MODE_RTZ")
        )
        for column, bits in enumerate((16, 32, 64))
    },
}
BIT_SET_OF_INDEX: Final = {
    "access": "access",
    "dst_access": "access",
    "src_access": "access",
    "memory_modes": "mode",
    "memory_semantics": "semantics",
}

_VULKAN_DESCRIPTOR_TYPES = dict(zip(ENUMS["desc_type"].values(), (6, 7), strict=True))
"""Older releases use Vulkan's own numbers."""

_LOCATIONS = ATTRIBUTES, VARYINGS, RESULTS, SYSTEM_VALUES

ENUMERATORS: Final = sorted(
    {name for table in ENUMS.values() for name in table.values()}
    | {name for table in BIT_SETS.values() for name in table.values()}
    | {name for names in _LOCATIONS for name in names}
)
"""The C names whose values the bridge must report."""


class _ToMesa(dict[K, int]):
    def __init__(self, what: str, values: Mapping[K, int], c_names: Mapping[Any, str]) -> None:
        super().__init__(values)
        self.what, self.c_names = what, c_names

    def __missing__(self, key: K) -> int:
        name = key.name if isinstance(key, AluOp) else self.c_names.get(key, key)
        raise NotAcceptedError(f"this Mesa has no {self.what} {name!r}")


class _FromMesa(dict[int, K]):
    def __init__(self, what: str, values: Mapping[K, int], names: list[str]) -> None:
        super().__init__({number: key for key, number in values.items()})
        self.what, self.names = what, names

    def __missing__(self, number: int) -> K:
        name = f"'{self.names[number]}'" if self.names else f"with the number {number}"
        raise UnsupportedError(f"no semantics for the {self.what} {name} in the pass's output")


class Numbering(Generic[K]):
    """Translates in both directions. A lookup of what the other side lacks raises its verdict."""

    def __init__(self, what: str, values: Mapping[K, int], names: list[str] | None = None) -> None:
        self.to_mesa: dict[K, int] = _ToMesa(what, values, ENUMS.get(what, {}))
        self.from_mesa: dict[int, K] = _FromMesa(what, values, names or [])


class _Union(dict[int, int]):
    """Translates a bit set one bit at a time, and remembers the answer."""

    def __init__(self, single_bits: dict[int, int]) -> None:
        self._single_bits = single_bits

    def __missing__(self, bits: int) -> int:
        self[bits] = sum(self._single_bits[1 << n] for n in range(32) if bits >> n & 1)
        return self[bits]


MODE_OPTIONS = ("force_indirect_unrolling",)
"""Releases number their modes differently, so a shader holds these in our numbering."""


class BitSet(Numbering[int]):
    """A numbering of flags, which also translates their unions."""

    def __init__(self, what: str, values: Mapping[int, int]) -> None:
        super().__init__(f"{what} bit", values)
        self.to_mesa = _ToMesa(f"{what} bit", values, BIT_SETS[what])
        self.to_mesa, self.from_mesa = _Union(self.to_mesa), _Union(self.from_mesa)


class IntrinsicForm(NamedTuple):
    """An intrinsic as one tree has it."""

    number: int
    op: IntrinsicOp
    slots: tuple[tuple[str, Numbering[int] | None], ...]
    """The tree's indices, in its order, each with its translation if it needs one."""
    missing: tuple[str, ...]
    """Our indices that the tree lacks. They must be 0."""


class Dialect:
    """All that it takes to write a shader for one tree, and to read one from it."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self.description = description
        self.constants: Mapping[str, int] = _VULKAN_DESCRIPTOR_TYPES | description["constants"]
        self.enums = {what: Numbering(what, self._values(table)) for what, table in ENUMS.items()}
        self.bit_sets = {
            what: BitSet(what, self._values(table)) for what, table in BIT_SETS.items()
        }
        self.locations = {
            names: Numbering("location", self._values({name: name for name in names}))
            for names in _LOCATIONS
        }
        opcodes = description["opcodes"]
        shared = {
            ALU_OPS[entry["name"]]: number
            for number, entry in enumerate(opcodes)
            if is_ours(entry["name"]) and _has_our_shape(entry)
        }
        borrowed = {
            op: number
            for number, entry in enumerate(opcodes)
            if not is_ours(entry["name"])
            and (op := borrowed_opcode(entry, description.get("helpers", {})))
        }
        self.borrowed_opcodes = list(borrowed)
        self.opcodes = Numbering("opcode", shared | borrowed, [entry["name"] for entry in opcodes])
        intrinsics = description["intrinsics"]
        self.forms = {
            entry["name"]: self._form(number, entry)
            for number, entry in enumerate(intrinsics)
            if entry["name"] in INTRINSICS
            and entry["sources"] == len(INTRINSICS[entry["name"]].sources)
        }
        self.intrinsics = Numbering(
            "intrinsic",
            {name: form.number for name, form in self.forms.items()},
            [entry["name"] for entry in intrinsics],
        )
        self.records = {
            entry["name"]: intrinsic_record(entry["name"], entry["record"])
            for entry in intrinsics
            if entry.get("record")
        }
        self.intrinsic_names: list[str] = [entry["name"] for entry in intrinsics]
        self.intrinsic_numbers = {name: n for n, name in enumerate(self.intrinsic_names)}
        same_signature = (op for op, number in shared.items() if _has_our_sizes(opcodes[number]))
        self.names = {
            *(op.name for op in same_signature),
            *(op.name for op in borrowed),
            *self.forms,
            *(name for name in self.records if name in STAGE_INTRINSICS),
            *(f"atomic_{name}" for name in self.enums["atomic_op"].to_mesa),
            *(name for name in self.constants if name.startswith("ACCESS_")),
            *(index for form in self.forms.values() for index, _ in form.slots),
        }
        """The opcodes, intrinsics, indices, atomics and access flags that it has as we do."""

    def _values(self, enumerators: Mapping[K, str]) -> dict[K, int]:
        known = self.constants
        return {key: known[name] for key, name in enumerators.items() if name in known}

    def _form(self, number: int, entry: Mapping[str, Any]) -> IntrinsicForm:
        op = INTRINSICS[entry["name"]]
        slots = tuple((index, self._translation(index)) for index in entry["indices"])
        missing = tuple(index for index in op.indices if index not in entry["indices"])
        return IntrinsicForm(number, op, slots, missing)

    def _translation(self, index: str) -> Numbering[int] | None:
        if index in ENUM_INDICES:
            by_name = self.enums[index].to_mesa.items()
            return Numbering(index, {ENUM_INDICES[index].index(k): v for k, v in by_name})
        return self.bit_sets.get(BIT_SET_OF_INDEX.get(index, ""))


_dialects = WeakKeyDictionary[Target, Dialect]()


def dialect_of(target: Target) -> Dialect | None:
    """`None` for a target whose shaders are not word streams."""
    if target not in _dialects and target.tables is not None:
        _dialects[target] = Dialect(target.tables)
    return _dialects.get(target)


def _has_our_shape(entry: Mapping[str, Any]) -> bool:
    op = ALU_OPS.get(entry["name"])
    widths = [width for _, _, width in entry["operands"]]
    return op is not None and widths == [operand.width for operand in (*op.inputs, op.output)]


def _has_our_sizes(entry: Mapping[str, Any]) -> bool:
    op = ALU_OPS[entry["name"]]
    pairs = zip(entry["operands"], (*op.inputs, op.output), strict=True)
    return all(bits in (0, ours.bits) for (_, bits, _), ours in pairs)
