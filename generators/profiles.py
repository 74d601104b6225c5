"""Profiles skew shaders toward a family of passes, and `Limits` keep them within a target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Final

from ..ir.errors import NirfuzzError, nearest_hint
from ..ir.traits import Trait

_STATEMENTS = {
    "alu": 30, "near_duplicate": 3, "vector": 4, "undef": 1,
    "load": 8, "store": 8, "atomic": 2, "copy": 2, "memcpy": 1, "copy_by_element": 1,
    "load_offset": 5, "store_offset": 4, "atomic_offset": 1, "image": 2, "register": 1,
    "texture": 1, "exchange": 0, "barrier": 1, "if": 7, "loop": 3, "call": 1,
}  # fmt: skip
_SHARED_STATEMENTS = (
    "atomic",
    "load_offset",
    "store_offset",
    "atomic_offset",
    "image",
    "barrier",
    "call",
)
"""These would race, or need uniform control flow, if several invocations ran them."""
_ROOTS = {
    "function_temp": 8, "shader_temp": 2, "shared": 3, "ssbo": 6, "global": 2, "ubo": 1,
    "push_const": 1,
}  # fmt: skip


@dataclass(frozen=True)
class Profile:
    statements: Mapping[str, int]
    """The weight of each kind of statement."""
    roots: Mapping[str, int] = field(default_factory=lambda: _ROOTS)
    """The weight of each mode that derefs reach."""
    constant_operands: float = 0.25
    first_iteration_ifs: float = 0.25
    """The share of loops that open with an if on whether this is their first iteration."""


def _skewed(**weights: int) -> dict[str, int]:
    """The named statements at these weights, and all others at a third of their usual one."""
    return {
        name: weights.get(name, weights.get(f"{name}_", 0) or -(-usual // 3))
        for name, usual in _STATEMENTS.items()
    }


PROFILES: Final = {
    "default": Profile(_STATEMENTS),
    "alu": Profile(_skewed(alu=120, near_duplicate=8, vector=16, undef=4, load_offset=8, if_=5)),
    "constants": Profile(_skewed(alu=120, vector=8, if_=4), constant_operands=0.8),
    "control": Profile(_skewed(alu=30, near_duplicate=3, store_offset=5, if_=22, loop=14, call=2)),
    "peeling": Profile(
        _skewed(alu=30, near_duplicate=3, load=6, store=6, store_offset=5, if_=12, loop=20),
        first_iteration_ifs=0.75,
    ),
    "duplicates": Profile(
        _skewed(
            alu=24,
            near_duplicate=40,
            texture=5,
            image=6,
            load=5,
            store=5,
            load_offset=10,
            store_offset=6,
            if_=8,
        )
    ),
    "workgroup": Profile(
        _STATEMENTS | dict.fromkeys(_SHARED_STATEMENTS, 0) | {"exchange": 14},
        {"function_temp": 4, "shader_temp": 1, "ubo": 1},
    ),
    "variables": Profile(
        _skewed(alu=8, load=24, store=40, atomic=10, copy=10, barrier=2, if_=6, loop=2)
    ),
    "copies": Profile(_skewed(alu=6, load=20, store=16, copy=14, memcpy=20, copy_by_element=8)),
    "buffers": Profile(
        _skewed(
            alu=8,
            load_offset=34,
            store_offset=30,
            atomic_offset=4,
            image=6,
            load=8,
            store=8,
            barrier=3,
        ),
        {"ssbo": 6, "global": 2, "shared": 3, "ubo": 1, "push_const": 1},
    ),
    "barriers": Profile(
        _skewed(
            barrier=18, load=14, store=14, load_offset=12, store_offset=12, image=8, if_=8, loop=10
        ),
        {"ssbo": 8, "global": 3, "shared": 2, "function_temp": 1},
    ),
}


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        hint = nearest_hint(name, PROFILES) or f"; there are: {', '.join(PROFILES)}"
        raise NirfuzzError(f"unknown profile '{name}'{hint}")
    return PROFILES[name]


@dataclass(frozen=True)
class Limits:
    """What the shader's consumer can take."""

    avoid: Trait = Trait.NONE
    knows: Callable[[str], bool] = lambda name: True
    """Whether it has an opcode, an intrinsic, or an atomic operation such as `atomic_isub`."""
