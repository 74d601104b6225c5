"""Spellings that the printer and the parser share."""

from collections.abc import Iterable
from typing import Final

FORMAT_VERSION: Final = 1
_MOST_LISTED = 8

COUNT_FIELDS: Final = {
    "num_ubos": "num_ubos",
    "num_ssbos": "num_ssbos",
    "num_images": "num_images",
    "shared_size": "shared_size",
    "scratch": "scratch_size",
}
"""Header keys that hold a plain number, and the field of `Shader` that each fills."""

INDEX_SPELLINGS: Final = {
    "write_mask": "wrmask",
    "memory_semantics": "mem_semantics",
    "memory_modes": "mem_modes",
}


def component_letters(width: int) -> str:
    return "xyzw" if width <= 4 else "abcdefghijklmnop"


def listed(names: Iterable[str]) -> str:
    """For a note: each name once, and only the first few."""
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_LISTED
    return ", ".join(distinct[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
