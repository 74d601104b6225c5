"""Profiles skew shaders toward a family of passes, and `Limits` keep them within a target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Final

from ..ir.errors import NirfuzzError, nearest_hint
from ..ir.nodes import Instr, Shader
from ..ir.traits import Trait
from .choices import Choices

_STATEMENTS = {
    "alu": 30, "near_duplicate": 3, "vector": 4, "undef": 1,
    "load": 8, "store": 8, "atomic": 2, "copy": 2, "memcpy": 1, "copy_by_element": 1,
    "load_offset": 5, "store_offset": 4, "atomic_offset": 1, "image": 2, "register": 1,
    "texture": 1, "exchange": 0, "barrier": 1, "if": 7, "loop": 3, "call": 1,
    "integer_range": 2, "float_range": 1, "idiom": 1, "chain": 1, "rule": 2, "table": 1,
    "system_value": 1, "subgroup": 0, "count": 0, "size": 1, "ordered_atomics": 1,
    "stray": 1, "binding": 0, "distant_test": 0, "partial_read": 0, "gather": 0, "formula": 3,
    "conversion": 0,
}  # fmt: skip
_SHARED_STATEMENTS = (
    "atomic",
    "load_offset",
    "store_offset",
    "atomic_offset",
    "size",
    "ordered_atomics",
    "image",
    "barrier",
    "call",
)
"""These would race, or need uniform control flow, if several invocations ran them."""
_ROOTS = {
    "function_temp": 8, "shader_temp": 2, "shared": 3, "ssbo": 6, "global": 2, "ubo": 1,
    "push_const": 1, "constant": 1,
}  # fmt: skip
_PRIVATE_ROOTS = {"function_temp": 4, "shader_temp": 1, "ubo": 1}
_OF_A_WORKGROUP = ("exchange", "subgroup", "count", "binding", "barrier", "ordered_atomics", "call")
_NOT_OF_SPIRV = (
    "memcpy", "image", "register", "texture", "call", "rule", "subgroup", "count", "stray",
    "binding",
    "near_duplicate", "partial_read",
)  # fmt: skip
_OF_A_STAGE = {"input": 10, "output": 6, "read_back": 1, "sample": 2, "special": 5}


@dataclass(frozen=True)
class Profile:
    """The weights and chances that skew shaders toward one family of passes."""

    statements: Mapping[str, int]
    """The weight of each kind of statement."""
    roots: Mapping[str, int] = field(default_factory=lambda: _ROOTS)
    """The weight of each mode that derefs reach."""
    constant_operands: float = 0.25
    first_iteration_ifs: float = 0.25
    """The share of loops that open with an if on whether this is their first iteration."""
    opcodes: Mapping[str, int] = field(default_factory=dict)
    """The groups of opcodes whose weight is not the usual one."""
    odd_sizes: int = 1
    """Multiplies the weight of the bit sizes other than 32."""
    shaped_phis: float = 0.25
    """The share of phis whose sources or uses are all of one kind."""
    sibling_phis: float = 0.01
    """The share of joins whose phis each take a part of one vector."""
    bare_ifs: float = 0.08
    """The share of ifs whose arms publish nothing."""
    read_back: float = 0.95
    """The share of variables that are read once more before they go out of scope."""
    sizes: Mapping[int, int] = field(default_factory=dict)
    """The bit sizes that every shader has, with their weights."""
    subgroup_share: float = 0
    """The share of shaders that follow `with_subgroups`."""
    varying_inputs: float = 0.3
    """Where there are several invocations, the share of inputs of which each reads its own."""
    of_a_stage: Mapping[str, int] = field(default_factory=lambda: _OF_A_STAGE)
    """The statements of graphics stages, each as a percentage of all the others together.

    A `special` one is a discard or a derivative, an emitted vertex, or a barrier in a patch."""

    def for_graphics(self, is_alone: bool) -> "Profile":
        """`is_alone` if a run has one invocation, which may then write what it likes."""
        gone = _OF_A_WORKGROUP if is_alone else (*_OF_A_WORKGROUP, *_SHARED_STATEMENTS)
        statements = {**self.statements, **dict.fromkeys(gone, 0)}
        total = sum(statements.values())
        statements |= {kind: -(-total * share // 100) for kind, share in self.of_a_stage.items()}
        roots = {mode: weight for mode, weight in self.roots.items() if mode != "shared"}
        return replace(self, statements=statements, roots=roots if is_alone else _PRIVATE_ROOTS)

    def for_spirv(self) -> "Profile":
        roots = {mode: weight for mode, weight in self.roots.items() if mode != "global"}
        statements = {**self.statements, **dict.fromkeys(_NOT_OF_SPIRV, 0)}
        return replace(self, statements=statements, roots=roots, subgroup_share=0)

    def with_subgroups(self) -> "Profile":
        """The same for several invocations, with subgroup operations as a third of the whole."""
        statements = {**self.statements, **dict.fromkeys(_SHARED_STATEMENTS, 0)}
        total = sum(statements.values())
        statements |= {
            "subgroup": total // 2,
            "count": 2 * self.statements["atomic"],
            "exchange": 1,
        }
        return replace(self, statements=statements, roots=_PRIVATE_ROOTS)


def _skewed(**weights: int) -> dict[str, int]:
    """The named statements at these weights, and all others at a third of their usual one."""
    return {
        name: weights.get(name, weights.get(f"{name}_", 0) or -(-usual // 3))
        for name, usual in _STATEMENTS.items()
    }


PROFILES: Final = {
    "default": Profile(_STATEMENTS),
    "alu": Profile(_skewed(alu=120, near_duplicate=8, vector=16, undef=4, load_offset=8, if_=5)),
    "constants": Profile(
        _skewed(alu=120, vector=8, texture=4, load=6, load_offset=6, if_=4),
        _ROOTS | {"constant": 20},
        constant_operands=0.8,
        # The folder has code of its own for each opcode at each size.
        opcodes={"any": 120, "bits": 40},
        sizes={8: 6, 16: 8, 64: 6},
        subgroup_share=0.1,
    ),
    "control": Profile(
        _skewed(alu=30, near_duplicate=3, store_offset=5, if_=22, loop=14, call=2),
        subgroup_share=0.1,
    ),
    "flattening": Profile(
        _skewed(alu=50, load_offset=8, texture=2, if_=30), bare_ifs=0.7, subgroup_share=0.2
    ),
    "lanes": Profile(
        _skewed(alu=60, near_duplicate=30, vector=10, if_=12, loop=6), sibling_phis=0.6
    ),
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
        _PRIVATE_ROOTS,
    ),
    "subgroups": Profile(
        _skewed(alu=12, if_=6, subgroup=30, count=14, exchange=2)
        | dict.fromkeys(_SHARED_STATEMENTS, 0),
        _PRIVATE_ROOTS,
    ),
    "bindings": Profile(
        _skewed(alu=12, binding=24, texture=10, if_=6, loop=3, subgroup=2, exchange=1)
        | dict.fromkeys(_SHARED_STATEMENTS, 0),
        _PRIVATE_ROOTS,
    ),
    "atomics": Profile(
        _skewed(alu=12, atomic=14, atomic_offset=14, image=14, load=4, load_offset=4, if_=4),
        {"ssbo": 6, "global": 2, "shared": 3},
        subgroup_share=0.7,
    ),
    "loops": Profile(_skewed(alu=20, load=10, store=10, table=3, store_offset=4, if_=12, loop=30)),
    "phis": Profile(_skewed(alu=20, if_=30, loop=8), shaped_phis=0.8, odd_sizes=2),
    "ranges": Profile(
        _skewed(alu=10, integer_range=60, float_range=12, if_=4, loop=3), subgroup_share=0.15
    ),
    "rules": Profile(_skewed(alu=14, rule=90, float_range=14, integer_range=6, partial_read=6)),
    "idioms": Profile(_skewed(alu=16, idiom=40, if_=4)),
    "floats": Profile(
        _skewed(alu=60, chain=24, formula=24, float_range=14, vector=6), opcodes={"floats": 120}
    ),
    "integers": Profile(
        _skewed(alu=120, vector=6, if_=4),
        opcodes={"divisions": 30, "bits": 40, "packing": 12, "floats": 4},
        odd_sizes=4,
    ),
    "expansions": Profile(_skewed(alu=120, vector=6), opcodes={"expansions": 60}, odd_sizes=2),
    "wide": Profile(
        _skewed(alu=120, vector=6, if_=4),
        opcodes={"divisions": 5, "bits": 50, "expansions": 8, "float_conversions": 16, "floats": 1},
        sizes={64: 60},
        subgroup_share=0.25,
    ),
    "narrow": Profile(
        _skewed(alu=120, vector=6, if_=8),
        opcodes={"divisions": 20, "bits": 50, "floats": 1},
        sizes={8: 30, 16: 30},
        subgroup_share=0.3,
    ),
    "undefs": Profile(_skewed(alu=30, undef=30, vector=8, if_=8)),
    "locals": Profile(
        _skewed(
            alu=8, load=20, store=24, copy=6, copy_by_element=24, gather=4, table=4, stray=3, if_=4
        ),
        {"function_temp": 10, "shader_temp": 3, "ssbo": 3, "ubo": 1},
        read_back=0.4,
    ),
    "textures": Profile(_skewed(alu=24, texture=24, image=12, near_duplicate=8)),
    "selects": Profile(_skewed(alu=40, if_=24, loop=4, distant_test=12), opcodes={"tests": 80}),
    "tables": Profile(_skewed(alu=10, table=20, load=24, store=4, if_=6, loop=3)),
    "variables": Profile(
        _skewed(alu=8, load=24, store=40, atomic=10, copy=10, stray=2, barrier=2, if_=6, loop=2)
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
            barrier=18,
            atomic_offset=4,
            ordered_atomics=14,
            load=14,
            store=14,
            load_offset=12,
            store_offset=12,
            image=8,
            if_=8,
            loop=10,
        ),
        {"ssbo": 8, "global": 3, "shared": 2, "function_temp": 1},
    ),
    "divergence": Profile(
        _skewed(alu=24, if_=24, loop=16, subgroup=8, load=8, store=6, binding=2, exchange=1)
        | dict.fromkeys(_SHARED_STATEMENTS, 0),
        _PRIVATE_ROOTS,
        varying_inputs=0.15,
    ),
    "bounds": Profile(
        _skewed(alu=30, integer_range=40, float_range=3, system_value=3, if_=8, loop=6),
        odd_sizes=3,
        subgroup_share=0.3,
    ),
    "classes": Profile(
        _skewed(alu=50, float_range=50, vector=4), opcodes={"floats": 100, "roundings": 50}
    ),
    "fields": Profile(_skewed(alu=20, partial_read=50, if_=4, loop=2), subgroup_share=0.2),
    "multiples": Profile(
        _skewed(alu=120, integer_range=6), constant_operands=0.45, opcodes={"multiples": 400}
    ),
    "lerps": Profile(_skewed(alu=80, near_duplicate=20, formula=6), opcodes={"lerps": 300}),
    "roundings": Profile(_skewed(alu=120, vector=4), opcodes={"roundings": 300}, sizes={64: 20}),
    "halves": Profile(
        _skewed(alu=100, conversion=6),
        opcodes={"halves": 150, "float_conversions": 60, "conversions": 40},
        sizes={16: 6, 64: 10, 8: 3},
    ),
    "conversions": Profile(_skewed(alu=10, conversion=60)),
    "bytes": Profile(
        _skewed(alu=8, load_offset=50, store_offset=40, atomic_offset=4),
        sizes={8: 12, 16: 12, 64: 5},
    ),
    "varyings": Profile(
        _skewed(alu=16, formula=4, load=6, if_=6, loop=2, system_value=2),
        {"ubo": 6, "function_temp": 2},
        opcodes={"floats": 80},
        of_a_stage={"input": 60, "output": 30, "read_back": 5, "sample": 1, "special": 14},
    ),
    "dispatch": Profile(
        _skewed(system_value=40, alu=12, exchange=2) | dict.fromkeys(_SHARED_STATEMENTS, 0),
        _PRIVATE_ROOTS,
    ),
    "sampling": Profile(
        _skewed(alu=12, near_duplicate=2, if_=3), of_a_stage=_OF_A_STAGE | {"sample": 90}
    ),
    "stages": Profile(
        _skewed(alu=16, if_=10, loop=4, store_offset=4, atomic_offset=2, system_value=12),
        of_a_stage=_OF_A_STAGE | {"sample": 6, "special": 45},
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
    """Whether it has an opcode, an intrinsic, an option, or an operation such as `atomic_isub`."""
    template: Callable[[Choices, Shader], Instr | None] = lambda choices, shader: None
    """Draws an expression that one of its rules looks for."""
    wanted: Trait = Trait.NONE
    """What it exists to remove, and so should get plenty of. Only this brings gotos."""
    options: tuple[str, ...] = ()
    """Compiler options that it needs."""
    recorded_options: tuple[tuple[str, int], ...] = ()
    """Those of a real driver, in place of drawn ones."""
    favoured: tuple[str, ...] = ()
    """Kinds of statement that it wants many of, whatever the profile."""
    needs_peers: bool = False
    """Whether a fragment shader must run as a quad, so that invocations can be compared."""
    requested: tuple[str, ...] = ()
    """Opcodes and intrinsics to add, which may be borrowed ones."""
    requested_weight: float = 0
    """Beside that of all other statements together."""
    is_for_spirv: bool = False
    """Whether it takes only what SPIR-V for Vulkan has: short vectors, and no addresses."""
    sizes: frozenset[int] = frozenset((8, 16, 32, 64))
    """The bit sizes that it has. A few values may still have others."""

    @property
    def widest(self) -> int:
        return 4 if self.is_for_spirv else 16
