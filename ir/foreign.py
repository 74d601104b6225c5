"""Intrinsics whose indices are text: those of graphics stages, and those that are mere functions.

Their indices print as the text that Mesa gave, and those of a slot are also read into `IoIndices`.
A function has no side effect, and gives the same result for the same operands. The tests hold these
names against Mesa's own flags. Any other is known only if a tree has lent it, or it is a vendor's.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from .borrowed import BORROWED_INTRINSICS, IntrinsicRecord
from .intrinsics import IMAGE_PREFIXES, IntrinsicOp
from .opcodes import is_vendor_opcode
from .slots import IoIndices
from .stage_intrinsics import (
    DERIVATIVES,
    HELPER_TESTS,
    INDEX,
    STAGE_INTRINSICS,
    Signature,
    indices_text,
    read_indices,
)

EVENT: Final = "event"
READING: Final = "reading"
"""The actions of a borrowed intrinsic that is no function. A reading may go if it is unused."""

_LOADS = """
    attribute_pan barycentric_at_offset barycentric_at_offset_nv barycentric_at_sample
    barycentric_coord_at_offset barycentric_coord_at_sample coefficients_agx const_buf_base_addr_lvp
    const_ir3 constant_agx frag_offset_ir3 frag_size_ir3 fs_input_interp_deltas
    global_constant_bounded global_constant_offset global_constant_uniform_block_intel input
    input_attachment_coord input_vertex interpolated_input kernel_input mesh_view_indices
    per_primitive_input per_vertex_input push_constant_zink push_data_intel sample_pos_from_id
    sample_positions_amd sampler_handle_agx sampler_lod_parameters smem_amd texture_handle_agx
    texture_scale ubo_uniform_block_intel ubo_vec4 uniform var_flat_pan var_pan vbo_base_agx
"""
_OTHERS = """
    alpha_to_coverage bindless_resource_ir3 convert_alu_types get_ubo_size interp_deref_at_centroid
    interp_deref_at_offset interp_deref_at_sample interp_deref_at_vertex ipa_nv
    is_sparse_texels_resident ldc_nv ldcx_nv sparse_residency_code_and
"""
_IMAGE_QUERIES = ("levels", "samples", "format", "order", "descriptor_amd")

FUNCTIONS: Final = frozenset(
    (
        *(f"load_{name}" for name in _LOADS.split()),
        *_OTHERS.split(),
        *(f"{prefix}_{query}" for prefix in IMAGE_PREFIXES for query in _IMAGE_QUERIES),
    )
)
"""Besides these, a `load_` without sources is a system value."""

_CHANGING = re.compile(
    r"load_(stack|sysval_nv|exported_agx|initial_edgeflags_amd"
    r"|(active_subgroup|helper_(op|arg))_\w+"
    r"|\w*(ray_payload|hit_attrib|return_param)\w*|(tiled_offset|shared_reg_alloc_size)_pco)"
)
"""Those without sources that may give another value each time."""

_OF_A_PREAMBLE = ("load_preamble", "store_preamble")
_ROLE_WIDTHS = dict.fromkeys(("condition", "slot", "vertex", "sample", "count"), 1) | {"shift": 2}
_NO_INDICES = IoIndices()


def is_function(name: str, source_count: int) -> bool:
    is_system_value = not source_count and name.startswith("load_")
    return name in FUNCTIONS or (is_system_value and not _CHANGING.fullmatch(name))


def foreign_op(
    name: str, source_count: int, index_text: str, record: IntrinsicRecord | None = None
) -> IntrinsicOp | None:
    """`None` if the intrinsic has no semantics here. `record` is used in place of a lent one."""
    if op := _listed_op(name, source_count, index_text):
        return op
    record = record or BORROWED_INTRINSICS.get(name)
    fits = record and len(record.source_widths) == source_count
    return _borrowed_op(record, index_text) if record and fits else None


def guessed_op(
    name: str, source_count: int, has_result: bool, index_text: str
) -> IntrinsicOp | None:
    """For a vendor's intrinsic in a text, with no tree to ask. Only a load may go if unused."""
    if not is_vendor_opcode(name) and name not in _OF_A_PREAMBLE:
        return None
    flags = ("CAN_ELIMINATE",) * (has_result and name.startswith("load_"))
    widths = (*[0] * name.startswith("store_"), *[-1] * source_count)[:source_count]
    record = IntrinsicRecord(name, widths, has_result - 1, (), -1, (), flags)
    return _borrowed_op(record, index_text)


def raw_index_text(record: IntrinsicRecord, words: Sequence[int]) -> str:
    """Indices as plain numbers, which is the one form that the bridge can take."""
    return ", ".join(
        f"{index.name}={word - (word >> 31 << 32) * (index.c_type == 'int')}"
        for index, word in zip(record.indices, words, strict=True)
    )


@lru_cache(maxsize=4096)
def _borrowed_op(record: IntrinsicRecord, index_text: str) -> IntrinsicOp:
    widths = record.source_widths
    roles = [f"source {number}" for number in range(1, len(widths) + 1)]
    if 0 in widths:
        roles[widths.index(0)] = "value"
    action = "function" if record.is_function else READING if record.is_eliminable else EVENT
    return IntrinsicOp(
        record.name,
        action,
        0,
        {role: position for position, role in enumerate(roles)},
        tuple(width if width > 0 else None for width in widths),
        record.result_width if record.result_width >= 0 else None,
        (),
        eliminable=record.is_eliminable,
        reorderable=record.is_function,
        index_text=index_text,
        io=read_indices(index_text),
        is_borrowed=True,
    )


@lru_cache(maxsize=4096)
def _listed_op(name: str, source_count: int, index_text: str) -> IntrinsicOp | None:
    signature = STAGE_INTRINSICS.get(name)
    # Older releases count fewer things for a geometry shader.
    if signature and signature.action == "emit" and 0 < source_count < len(signature.roles):
        signature = signature._replace(roles=signature.roles[:source_count])
    if signature is None:
        if not is_function(name, source_count):
            return None
        signature = Signature("function", tuple(f"source {n + 1}" for n in range(source_count)))
    is_pure = signature.action == "function" and name not in DERIVATIVES + HELPER_TESTS
    return IntrinsicOp(
        name,
        signature.action,
        0,
        {role: position for position, role in enumerate(signature.roles)},
        tuple(_ROLE_WIDTHS.get(role) for role in signature.roles),
        0 if signature.has_result else None,
        (),
        eliminable=signature.has_result,
        reorderable=is_pure,
        index_text=index_text,
        io=read_indices(index_text),
    )


@lru_cache(maxsize=4096)
def stage_op(name: str, io: IoIndices = _NO_INDICES) -> IntrinsicOp:
    """One of `STAGE_INTRINSICS`."""
    op = _listed_op(name, len(STAGE_INTRINSICS[name].roles), indices_text(name, io))
    assert op
    return op


def indices_in(op: IntrinsicOp) -> dict[str, str]:
    """The `name=value` pairs among a foreign intrinsic's indices."""
    return dict(INDEX.findall(op.index_text or ""))
