"""What Mesa before 25.0 called things, and what they are today."""

import re
from typing import Final

from ..opcodes import ALU_OPS

_OPCODES = {
    "imov": "mov",
    "fmov": "mov",
    "fne": "fneu",
    "fne32": "fneu32",
    **{f"fdot_replicated{width}": f"fdot{width}_replicated" for width in (2, 3, 4)},
    **{
        f"{verb}_{kind}_2x32{part}": f"{verb}_64_2x32{part}"
        for verb, parts in (("pack", ("", "_split")), ("unpack", ("", "_split_x", "_split_y")))
        for part in parts
        for kind in ("double", "int")
    },
}
_UNSIZED_CONVERSION = re.compile(r"([fdiub])2([fdiub])")

_TESTS_FOR_ZERO = {
    f"{kind}2b{bits}": comparison + ("" if bits == 1 else str(bits))
    for kind, comparison in (("i", "ine"), ("f", "fneu"))
    for bits in (1, 8, 16, 32)
}
"""Conversions to a boolean, which became comparisons with zero."""

DERIVATIVES: Final = {
    f"fdd{axis}{grain}": f"dd{axis}{grain}" for axis in "xy" for grain in ("", "_fine", "_coarse")
}
"""Opcodes that became intrinsics."""

OPCODES_WITHOUT_HEIR: Final = re.compile(
    r"sad_u8x4|unpack_half_2x16_\w*flush_to_zero|f(?:not|and|or|xor)|fnoise\d_\d"
)

MODES: Final = {
    "shader_storage": "ssbo",
    "local": "function_temp",
    "function": "function_temp",
    "private": "shader_temp",
}

IMAGE_FORMATS: Final = {
    f"{channels}{bits}{suffix}": "".join(f"{channel}{bits}" for channel in channels) + f"_{kind}"
    for channels in ("r", "rg", "rgba")
    for bits in (8, 16, 32)
    for suffix, kind in (
        ("", "unorm"), ("_snorm", "snorm"), ("f", "float"), ("i", "sint"), ("ui", "uint"),
    )
}  # fmt: skip
"""They had GLSL's names."""

HEADER_KEYS: Final = {
    "workgroup-size": "workgroup_size",
    "local-size": "workgroup_size",
    "shared-size": "shared_size",
    "ubos": "num_ubos",
}

SYSTEM_VALUES: Final = {
    "gl_LocalInvocationID": "LOCAL_INVOCATION_ID",
    "gl_LocalInvocationIndex": "LOCAL_INVOCATION_INDEX",
    "gl_GlobalInvocationID": "GLOBAL_INVOCATION_ID",
    "gl_WorkGroupID": "WORKGROUP_ID",
    "gl_WorkGroupSize": "WORKGROUP_SIZE",
    "gl_NumWorkGroups": "NUM_WORKGROUPS",
    "gl_SubgroupInvocationID": "SUBGROUP_INVOCATION",
    "gl_SubgroupSize": "SUBGROUP_SIZE",
    "gl_SubgroupID": "SUBGROUP_ID",
    "gl_NumSubgroups": "NUM_SUBGROUPS",
}
"""A system variable was printed without its location, so only its name says which it is."""

_INTRINSICS = {
    "scoped_barrier": "barrier",
    "scoped_memory_barrier": "barrier",
    "get_buffer_size": "get_ssbo_size",
    "discard": "terminate",
    "discard_if": "terminate_if",
    "load_work_group_id": "load_workgroup_id",
    "load_num_work_groups": "load_num_workgroups",
    "load_local_group_size": "load_workgroup_size",
}
_ATOMIC = re.compile(r"(deref|ssbo|shared|global|image|image_deref|bindless_image)_atomic_(\w+)")
_ATOMIC_OPS = {
    **{name: f"i{name}" for name in ("add", "and", "or", "xor")},
    **{
        name: name
        for name in ["imin", "umin", "imax", "umax", "fadd", "fmin", "fmax", "inc_wrap", "dec_wrap"]
    },
    "exchange": "xchg",
    "comp_swap": "cmpxchg",
    "fcomp_swap": "fcmpxchg",
}
_ALL_MEMORY = "ssbo|shared|global|image"
_MEMORY_BARRIERS = {
    "memory_barrier": ("DEVICE", _ALL_MEMORY),
    "group_memory_barrier": ("WORKGROUP", _ALL_MEMORY),
    "memory_barrier_buffer": ("DEVICE", "ssbo|global"),
    "memory_barrier_image": ("DEVICE", "image"),
    "memory_barrier_shared": ("WORKGROUP", "shared"),
    "memory_barrier_atomic_counter": ("DEVICE", "uniform"),
    "memory_barrier_tcs_patch": ("WORKGROUP", "shader_out"),
}


def opcode_today(old: str, bits: int, first_bits: int, is_early: bool) -> tuple[str, bool]:
    """Its name, and whether it now takes a zero to compare with.

    `bits` is the result's size, and `first_bits` the first source's. In a dump that `is_early`,
    every boolean has 32 bits, under the names that now mean 1 bit.
    """
    if unsized := _UNSIZED_CONVERSION.fullmatch(old):
        old = f"{unsized[1]}2{unsized[2]}".replace("d", "f") + str(bits)
    if old in _TESTS_FOR_ZERO:
        return _TESTS_FOR_ZERO[old], True
    name = _OPCODES.get(old, old)
    op = ALU_OPS.get(name) if is_early else None
    if op and (first_bits if name == "bcsel" else bits * (op.output[:2] == ("b", 1))) == 32:
        wide = f"b32{name[1:]}" if name.startswith(("bcsel", "ball", "bany")) else f"{name}32"
        name = wide if wide in ALU_OPS else name
    return name, False


def intrinsic_today(name: str, has_variables: bool, has_indices: bool) -> tuple[str, str]:
    """Its name, and the indices that now say what the old name did."""
    if has_variables:
        name = re.sub(r"^image_(?!var_)", "image_var_", name)
        name = re.sub(r"(?<![^_])var(?![^_])", "deref", name)
    if name == "barrier" and not has_indices:
        # Until 20.0 it stood for all of GLSL's barrier(), which orders shared memory too.
        scopes = "execution_scope=WORKGROUP, memory_scope=WORKGROUP"
        return name, f"{scopes}, mem_semantics=ACQ|REL, mem_modes=shared"
    if name == "control_barrier":
        return "barrier", "execution_scope=WORKGROUP"
    if name in _MEMORY_BARRIERS:
        scope, modes = _MEMORY_BARRIERS[name]
        return "barrier", f"memory_scope={scope}, mem_semantics=ACQ|REL, mem_modes={modes}"
    if (atomic := _ATOMIC.fullmatch(name)) and atomic[2] in _ATOMIC_OPS:
        swap = "_swap" * atomic[2].endswith("comp_swap")
        return f"{atomic[1]}_atomic{swap}", f"atomic_op={_ATOMIC_OPS[atomic[2]]}"
    return _INTRINSICS.get(name, name), ""
