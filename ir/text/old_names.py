"""What Mesa before 25.0 called things, and what they are today."""

import re
from typing import Final

OPCODES: Final = {"imov": "mov", "fmov": "mov", "fne": "fneu", "fne32": "fneu32"}

TESTS_FOR_ZERO: Final = {
    f"{kind}2b{bits}": comparison + ("" if bits == 1 else str(bits))
    for kind, comparison in (("i", "ine"), ("f", "fneu"))
    for bits in (1, 8, 16, 32)
}
"""Conversions to a boolean, which became comparisons with zero."""

DERIVATIVES: Final = {
    f"fdd{axis}{grain}": f"dd{axis}{grain}" for axis in "xy" for grain in ("", "_fine", "_coarse")
}
"""Opcodes that became intrinsics."""

OPCODES_WITHOUT_HEIR: Final = re.compile(r"sad_u8x4|unpack_half_2x16_\w*flush_to_zero")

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


def intrinsic_today(name: str) -> tuple[str, str]:
    """Its name, and the indices that now say what the old name did."""
    if name == "control_barrier":
        return "barrier", "execution_scope=WORKGROUP"
    if name in _MEMORY_BARRIERS:
        scope, modes = _MEMORY_BARRIERS[name]
        return "barrier", f"memory_scope={scope}, mem_semantics=ACQ|REL, mem_modes={modes}"
    if (atomic := _ATOMIC.fullmatch(name)) and atomic[2] in _ATOMIC_OPS:
        swap = "_swap" * atomic[2].endswith("comp_swap")
        return f"{atomic[1]}_atomic{swap}", f"atomic_op={_ATOMIC_OPS[atomic[2]]}"
    return _INTRINSICS.get(name, name), ""
