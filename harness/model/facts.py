"""What an analysis claims of a shader. `passes/helpers/claims.h` has the same kinds."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Final, NamedTuple, TypeAlias

from ...ir.nodes import Block, Instr, Shader, blocks

_CLAIM = struct.Struct("4I2Q")

FLOAT_CLASSES: Final = (
    "-inf", "below -1", "-1", "between -1 and 0", "-0", "+0", "between 0 and 1", "1", "above 1",
    "+inf", "NaN", "not whole",
)  # fmt: skip
"""The bits of a claim about a float. The last goes with the others."""
SUMMARIES: Final = (
    "writes_memory", "uses_discard", "uses_control_barrier", "uses_memory_barrier",
    "uses_wide_subgroup_intrinsics", "uses_resource_info_query", "uses_texture_gather",
    "bit_sizes_float", "bit_sizes_int", "inputs_read", "inputs_read_indirectly", "outputs_read",
    "outputs_written", "patch_inputs_read", "patch_inputs_read_indirectly", "patch_outputs_read",
    "patch_outputs_written", "system_values_read",
)  # fmt: skip
"""The fields of `shader_info` that are checked."""

Part: TypeAlias = Block | Instr


class Kind(IntEnum):
    """What a fact says of its subject, with its two numbers `first` and `second`."""

    AT_MOST = 0
    """Unsigned, the component is at most `first`."""
    KNOWN_BITS = auto()
    """Its bits under the mask `first` are `second`."""
    FLOAT_CLASS = auto()
    """It is in one of the `FLOAT_CLASSES` of the mask `first`."""
    BITS_USED = auto()
    """Only the bits of `first` matter to its users."""
    UNIFORM = auto()
    """The active invocations of a subgroup agree on it, or with `first` those of a workgroup.

    That is where it is defined, or else in the block `other`.
    """
    CONVERGED = auto()
    """Such invocations run the block together."""
    TRIPS = auto()
    """This loop header runs at most `first` times in a row, and with `second` just so often."""
    ALIGNED = auto()
    """Dividing the pointer by `first` leaves `second`."""
    DISJOINT = auto()
    """The pointer shares no byte with `other`."""
    CONTAINS = auto()
    """It has all the bytes of `other`."""
    SUMMARY = auto()
    """In this block's stage, the field `SUMMARIES[component]` is `first`."""


class Fact(NamedTuple):
    """One claim."""

    kind: Kind
    subject: Part
    other: Part | None
    component: int
    first: int
    second: int


def parts_of(shader: Shader) -> list[Part]:
    """As the bridge numbers them, from 1."""
    functions = (function for stage in shader.stages for function in stage.functions)
    parts: list[Part] = []
    for block in (block for function in functions for block in blocks(function.body)):
        parts += [block, *block.instrs]
    return parts


@dataclass(frozen=True)
class Facts:
    """All that one run of an analysis claims, as the bridge sent it."""

    words: bytes
    fetch_shader: Callable[[], Shader]

    def about(self, shader: Shader) -> list[Fact]:
        """`shader` is theirs, or a copy of it."""
        parts = parts_of(shader)
        return [
            Fact(Kind(kind), parts[subject - 1], parts[other - 1] if other else None, *numbers)
            for kind, subject, other, *numbers in _CLAIM.iter_unpack(self.words)
        ]

    def only(self, place: int) -> "Facts":
        return Facts(self.words[place * _CLAIM.size :][: _CLAIM.size], self.fetch_shader)

    @property
    def numbers(self) -> list[tuple[int, ...]]:
        return list(_CLAIM.iter_unpack(self.words))
