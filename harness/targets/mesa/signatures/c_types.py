"""C's types and functions, as far as it takes to make up a pass's arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto


class Kind(StrEnum):
    """What a type is, once its typedefs are followed."""

    VOID = auto()
    BOOL = auto()
    INTEGER = auto()
    FLOAT = auto()
    ENUM = auto()
    STRUCT = auto()
    POINTER = auto()
    ARRAY = auto()
    FUNCTION = auto()
    OPAQUE = auto()
    """A union, an incomplete type, or a part of the IR: nothing that can be made up."""


@dataclass(frozen=True)
class CType:
    """One type. Which of the later fields it has depends on its kind."""

    kind: Kind
    spelling: str
    """As C writes it, without its own `const`. Empty for a type that has no name."""
    is_const: bool = False
    size: int = 0
    """The value bits of an integer or a bit-field, or the elements of an array."""
    target: "CType | None" = None
    """What it points to, holds or returns."""
    members: Mapping[str, "CType"] = field(default_factory=dict)
    """A struct's fields, or a function's parameters."""
    enumerators: Mapping[str, int] = field(default_factory=dict)
    """Empty for an enumeration that is too long to draw from, such as that of the opcodes."""

    @property
    def name(self) -> str:
        return self.spelling.rpartition(" ")[2]

    @property
    def is_scalar(self) -> bool:
        return self.kind in (Kind.BOOL, Kind.INTEGER, Kind.FLOAT, Kind.ENUM)

    def points_to(self, *kinds: Kind) -> "CType | None":
        is_such = self.kind is Kind.POINTER and self.target and self.target.kind in kinds
        return self.target if is_such else None


@dataclass(frozen=True)
class Signature:
    """An exported function whose first parameter is a shader that it may change."""

    name: str
    returns: CType
    parameters: Mapping[str, CType]
    """Those after the shader."""
    declarations: tuple[str, ...] = ()
    """What a file needs besides `nir.h` to call it."""


@dataclass(frozen=True)
class Interface:
    """What some headers, or one C file, offer."""

    functions: Mapping[str, Signature]
    compiler_options: Mapping[str, CType]
    """The fields of `nir_shader_compiler_options` that are numbers."""

    @property
    def option_flags(self) -> dict[str, int]:
        """The values of the one-bit enumerators that compiler options are made of."""
        return {
            name: value
            for option in self.compiler_options.values()
            for name, value in option.enumerators.items()
            if value.bit_count() == 1
        }
