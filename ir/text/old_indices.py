"""Rewrites an old intrinsic's indices, and adds those that came later, claiming the least."""

import re
from collections.abc import Sequence

from ..errors import UnsupportedError
from ..flags import Mode
from ..intrinsics import INTRINSICS

_SPELLINGS = {"mem_scope": "memory_scope", "write_mask": "wrmask"}
_KEY = re.compile(r"\b[\w-]++(?==)")
_NUMBERS = re.compile(r"[-\d,\s]++")
_POSITIONS = {
    "load_input": "base component",
    "load_interpolated_input": "base component",
    "load_per_vertex_input": "base component",
    "store_output": "base wrmask component",
    "load_uniform": "base range",
    "load_push_constant": "base range",
    "load_ubo": "access align_mul align_offset range_base range",
    "load_ssbo": "access align_mul align_offset",
    "store_ssbo": "wrmask access align_mul align_offset",
    "load_shared": "base align_mul align_offset",
    "store_shared": "base wrmask align_mul align_offset",
    "load_deref": "access",
    "store_deref": "wrmask access",
}
"""The order of a list that has lost its comments. Later releases only added to the end."""
_IMAGE_TYPE = re.compile(r"image([123]D|Cube|Buf)(Rect)?(?:fer)?(Array)?$")
_MOST_SLOTS = 32


def named(name: str, listed: str, notes: Sequence[str]) -> str:
    """Before 21.0 the list had only numbers, and comments gave the names."""
    if _NUMBERS.fullmatch(listed):
        listed = ", ".join(note for note in notes if "=" in note) or _by_position(name, listed)
    listed = re.sub(r"mem_modes=(?=\s*+(?:,|$))", "mem_modes=none", listed)
    spellings = {**_SPELLINGS, "type": "src_type" if "store" in name else "dest_type"}
    return _KEY.sub(lambda key: spellings.get(key[0], key[0].replace("-", "_")), listed)


def _by_position(name: str, listed: str) -> str:
    numbers = [int(number) for number in re.findall(r"-?\d{1,10}", listed)]
    keys = _POSITIONS.get(name, "interp_mode" * name.startswith("load_barycentric")).split()
    if name == "load_ubo" and len(numbers) == 2:
        keys = keys[1:]
    if any(numbers[len(keys) :]) and not (keys and keys[-1] in ("component", "range")):
        raise UnsupportedError(f"the indices of {name} lack the comments that name them")
    return ", ".join(
        f"{key}={_mask(number) if key == 'wrmask' else number}"
        for key, number in zip(keys, numbers, strict=False)
    )


def _mask(number: int) -> str:
    return "".join(letter for bit, letter in enumerate("xyzw") if number >> bit & 1)


def completed(name: str, indices: str, bits: int, image_type: str) -> str:
    """`bits` is the size of the data, and `image_type` the type of a first source that has one."""
    if (op := INTRINSICS.get(name)) is None:
        return indices
    indices = re.sub(r"\bformat=0\b", "format=none", indices)
    given, added = dict(re.findall(r"(\w++)=([^\s,]*+)", indices)), []
    if "align_mul" in op.indices and op.mode != Mode.PUSH_CONST:
        natural = f"align_mul={max(min(bits, 32) // 8, 1)}"
        indices = re.sub(r"\balign_mul=0\b", natural, indices)
        added += [natural] * ("align_mul" not in given)
    if op.mode == Mode.UBO and given.get("range", "0") == "0":
        added.append("range=-1")
    if "image_dim" in op.indices and (image := _IMAGE_TYPE.search(image_type)):
        added += [f"image_dim={image[2] or image[1]}", f"image_array={int(bool(image[3]))}"]
    if name == "vulkan_resource_index" and "desc_type" not in given:
        raise UnsupportedError("the dump does not say whether this descriptor is a UBO or an SSBO")
    return ", ".join(filter(None, (indices, *added)))


def with_location(indices: str, location: str) -> str:
    """For a `store_output` from before I/O semantics, whose offset may lead anywhere."""
    return f"{indices}, io location={location} slots={_MOST_SLOTS}"
