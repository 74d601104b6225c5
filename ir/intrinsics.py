"""The intrinsics that nirfuzz knows: their sources, results and named indices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from .flags import (
    ACCESS_NAMES,
    ATOMIC_OPS,
    DATA_TYPES,
    IMAGE_DIMS,
    MODE_NAMES,
    SCOPES,
    SEMANTICS_NAMES,
    Mode,
)
from .image_formats import IMAGE_FORMATS
from .slots import IoIndices

IMAGE_PREFIXES: Final = ("image_deref", "image", "bindless_image", "image_heap")
"""The ways to name an image. A handle or a heap offset counts as the image's binding."""

REDUCTION_OPS: Final = (
    "iadd", "imul", "imin", "umin", "imax", "umax", "iand", "ior", "ixor",
    "fadd", "fmul", "fmin", "fmax",
)  # fmt: skip

ENUM_INDICES: Final[Mapping[str, tuple[str, ...]]] = {
    "reduction_op": REDUCTION_OPS,
    "atomic_op": ATOMIC_OPS,
    "image_dim": IMAGE_DIMS,
    "format": tuple(IMAGE_FORMATS),
    "src_type": DATA_TYPES,
    "dest_type": DATA_TYPES,
    "execution_scope": SCOPES,
    "memory_scope": SCOPES,
    "desc_type": ("UBO", "SSBO"),
}
"""Indices that hold a position in a list of names. All others hold a number or a bit set."""

IGNORED_INDICES: Final = ("resource_type",)
"""They only help a driver to find a descriptor."""

FLAG_INDICES: Final[Mapping[str, Mapping[str, int]]] = {
    "access": ACCESS_NAMES,
    "dst_access": ACCESS_NAMES,
    "src_access": ACCESS_NAMES,
    "memory_modes": MODE_NAMES,
    "memory_semantics": SEMANTICS_NAMES,
}


@dataclass(frozen=True, eq=False, slots=True)
class IntrinsicOp:
    """The signature of an intrinsic.

    A width of 0 is the instruction's own, which its result or its stored value gives.
    """

    name: str
    action: str
    """What it does, such as `load`, `store` or `atomic`, whatever the memory."""
    mode: int
    """The memory that it touches, or 0 where a deref tells."""
    sources: Mapping[str, int]
    """The position of each source, by role."""
    source_widths: tuple[int | None, ...]
    """`None` allows any width."""
    result_width: int | None
    """`None` means no result."""
    indices: tuple[str, ...]
    eliminable: bool
    reorderable: bool
    index_text: str | None = None
    """Set only for those of `foreign`."""
    io: IoIndices = field(default_factory=IoIndices)
    """What `index_text` says of a slot."""
    is_borrowed: bool = False
    """Whether all that is known of it comes from a tree's table."""


INTRINSICS: Final[dict[str, IntrinsicOp]] = {}

_ROLE_WIDTHS: Final = {
    "deref": None,
    "dst": None,
    "src": None,
    "block": None,
    "resource": None,
    "coord": 4,
    "ballot": 4,
}


def _define(
    name: str,
    action: str,
    mode: int = 0,
    sources: str = "",
    indices: str = "",
    result: int | None = None,
    reorderable: bool = False,
) -> None:
    roles = sources.split()
    INTRINSICS[name] = IntrinsicOp(
        name,
        action,
        mode,
        {role: position for position, role in enumerate(roles)},
        tuple(0 if role in ("value", "next") else _ROLE_WIDTHS.get(role, 1) for role in roles),
        result,
        tuple(indices.split()),
        eliminable=action == "nop" or (result is not None and action != "atomic"),
        reorderable=reorderable,
    )


def _define_atomics(prefix: str, mode: int, sources: str, indices: str) -> None:
    _define(f"{prefix}_atomic", "atomic", mode, f"{sources} data", indices, 1)
    _define(f"{prefix}_atomic_swap", "atomic", mode, f"{sources} compare data", indices, 1)


def _define_derefs() -> None:
    _define("load_deref", "load", 0, "deref", "access", 0)
    _define("store_deref", "store", 0, "deref value", "write_mask access")
    _define("copy_deref", "copy", 0, "dst src", "dst_access src_access")
    _define("memcpy_deref", "memcpy", 0, "dst src size", "dst_access src_access")
    _define_atomics("deref", 0, "deref", "access atomic_op")
    _define("deref_buffer_array_length", "size", 0, "deref", "access", 1, reorderable=True)
    for name, sources, indices in (
        ("vulkan_resource_index", "index", "desc_set binding desc_type"),
        ("load_vulkan_descriptor", "resource", "desc_type"),
    ):
        _define(name, "descriptor", 0, sources, indices, 0, reorderable=True)


def _define_offsets() -> None:
    align = "align_mul align_offset"
    for name, mode, sources, indices in (
        ("ssbo", Mode.SSBO, "block offset", f"access {align} offset_shift"),
        ("global", Mode.GLOBAL, "offset", f"access {align}"),
        ("shared", Mode.SHARED, "offset", f"base access {align}"),
    ):
        _define(f"load_{name}", "load", mode, sources, indices, 0)
        stored = indices.replace("access", "write_mask access")
        _define(f"store_{name}", "store", mode, f"value {sources}", stored)
    _define("load_scratch", "load", Mode.FUNCTION_TEMP, "offset", f"access {align}", 0)
    _define("store_scratch", "store", Mode.FUNCTION_TEMP, "value offset", f"{align} write_mask")
    for name, mode, sources, indices in (
        ("ubo", Mode.UBO, "block offset", f"access {align} range_base range"),
        ("push_constant", Mode.PUSH_CONST, "offset", f"base range {align}"),
        ("constant", Mode.CONSTANT, "offset", f"base range access {align}"),
        ("global_constant", Mode.GLOBAL, "offset", f"access {align}"),
    ):
        _define(f"load_{name}", "load", mode, sources, indices, 0, reorderable=True)
    _define_atomics("ssbo", Mode.SSBO, "block offset", "access atomic_op offset_shift")
    _define_atomics("global", Mode.GLOBAL, "offset", "atomic_op")
    _define_atomics("shared", Mode.SHARED, "offset", "base atomic_op")
    _define("get_ssbo_size", "size", Mode.SSBO, "block", "access", 1, reorderable=True)


def _define_images() -> None:
    for prefix in IMAGE_PREFIXES:
        handle = "deref" if prefix == "image_deref" else "block"
        base = "range_base" if prefix == "image" else ""
        indices = f"image_dim image_array format access {base}"
        texel = f"{handle} coord sample"
        _define(f"{prefix}_load", "load", Mode.IMAGE, f"{texel} lod", f"{indices} dest_type", 0)
        _define(f"{prefix}_store", "store", Mode.IMAGE, f"{texel} value lod", f"{indices} src_type")
        _define_atomics(prefix, Mode.IMAGE, texel, f"{indices} atomic_op")
        _define(f"{prefix}_size", "size", Mode.IMAGE, f"{handle} lod", indices, 0, reorderable=True)


def _define_registers() -> None:
    _define("decl_reg", "decl_reg", 0, "", "num_components num_array_elems bit_size divergent", 1)
    for suffix, sources in (("", "reg"), ("_indirect", "reg index")):
        _define(f"load_reg{suffix}", "load_reg", 0, sources, "base legacy_fabs legacy_fneg", 0)
        _define(
            f"store_reg{suffix}", "store_reg", 0, f"value {sources}", "base write_mask legacy_fsat"
        )


def _define_subgroups() -> None:
    for names, sources, indices, result in (
        ("read_first_invocation as_uniform", "value", "", 0),
        ("rotate", "value lane", "cluster_size", 0),
        ("quad_swap_horizontal quad_swap_vertical quad_swap_diagonal", "value", "", 0),
        ("read_invocation shuffle shuffle_xor", "value lane", "", 0),
        ("shuffle_up shuffle_down quad_broadcast", "value lane", "", 0),
        ("shuffle_up_intel shuffle_down_intel", "value next lane", "", 0),
        ("reduce", "value", "reduction_op cluster_size", 0),
        ("inclusive_scan exclusive_scan", "value", "reduction_op", 0),
        ("vote_any vote_all quad_vote_any quad_vote_all", "truth", "", 1),
        ("vote_ieq vote_feq inverse_ballot", "value", "", 1),
        ("ballot ballot_relaxed", "truth", "", 0),
        ("ballot_bit_count_reduce ballot_bit_count_inclusive", "ballot", "", 1),
        ("ballot_bit_count_exclusive ballot_find_lsb ballot_find_msb", "ballot", "", 1),
        ("ballot_bitfield_extract", "ballot lane", "", 1),
        ("elect first_invocation last_invocation", "", "", 1),
    ):
        for name in names.split():
            _define(name, "subgroup", 0, sources, indices, result)
    for name in ("subgroup_invocation", "subgroup_size", "subgroup_id", "num_subgroups"):
        _define(f"load_{name}", "subgroup", result=1, reorderable=True)
    for relation in ("eq", "lt", "le", "gt", "ge"):
        _define(f"load_subgroup_{relation}_mask", "subgroup", result=0, reorderable=True)


_define_derefs()
_define_subgroups()
_define_offsets()
_define_images()
_define_registers()
_define("nop", "nop")
_define("use", "use", sources="value")
_define("load_param", "param", indices="param_idx", result=0)
_define("barrier", "barrier", indices="execution_scope memory_scope memory_semantics memory_modes")
for _name, _width in (
    ("local_invocation_id", 3),
    ("local_invocation_index", 1),
    ("global_invocation_id", 3),
    ("workgroup_id", 3),
    ("workgroup_size", 3),
    ("num_workgroups", 3),
    ("base_workgroup_id", 3),
    ("base_global_invocation_id", 3),
):
    _define(f"load_{_name}", "system_value", result=_width, reorderable=True)
